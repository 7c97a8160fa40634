//! Usage is counted, and budgets and the loop breaker pause a thread without losing its mail.

use serde_json::{Value, json};
use shogun_proto::v1::event::Kind;
use shogun_proto::v1::{
    ContinueThreadRequest, GetStatusRequest, GetThreadRequest, Order, OrderStatus,
    SendMessageResponse, TurnOutcome, Usage,
};
use shogun_tests::{Army, Gate, Model, Provider, Reply, Request, Workspace};

use crate::scripts::*;

/// Waits for the pause, and checks that the king is told once, and why.
async fn paused(army: &Army, sent: &SendMessageResponse, cause: &str) -> Order {
    let order = army.wait_order(sent, &[OrderStatus::Paused, OrderStatus::Done]).await;
    assert!(order.status() == OrderStatus::Paused && order.reason.contains(cause), "{order:#?}");
    army.wait_message("word of the pause", |mail| {
        mail.to == "king" && mail.thread_id == sent.thread_id
    })
    .await;
    let told = army.mail_to(&sent.thread_id, "king").await;
    assert!(told.len() == 1 && told[0].body.contains(cause), "{told:#?}");
    order
}

async fn go_on(army: &Army, sent: &SendMessageResponse) {
    let request = ContinueThreadRequest { thread_id: sent.thread_id.clone() };
    army.thread_service().continue_thread(request).await.unwrap();
}

/// The key of each budget of a kind, and how a pause names it.
fn budgets(kind: &str, amount: &str) -> [(String, String); 2] {
    [("Order", "order"), ("Day", "day")]
        .map(|(key, span)| (format!("{kind}Per{key}"), format!("the {span}'s budget of {amount}")))
}

/// A round of one ashigaru is five turns, one after another. The budget must last three.
async fn pauses_after_three_turns(workspace: Workspace, key: &str, limit: Value, cause: &str) {
    let army = workspace.configure(json!({ "limits": { key: limit } })).up().await;
    let sent = army.order("Take the castle.").await;

    paused(&army, &sent, cause).await;
    let army = army.restart().await;
    assert_eq!(army.turns("").await.len(), 3);
    go_on(&army, &sent).await;

    army.done(&sent).await;
    let mut messages = army.messages(&sent.thread_id).await;
    assert_eq!(messages.iter().filter(|mail| mail.from == "system").count(), 1);
    messages.retain(|mail| mail.from != "system");
    assert_eq!(routes(&messages), round_routes(1));
}

#[tokio::test]
async fn a_budget_of_turns_pauses_the_thread_until_the_king_continues() {
    for (key, cause) in budgets("turns", "3 turns") {
        pauses_after_three_turns(Workspace::drill(), &key, json!(3), &cause).await;
    }
}

#[tokio::test]
async fn a_budget_of_tokens_holds_where_the_provider_states_no_cost() {
    let model = Model::start(|request| obedient(request, 1).tokens(900, 100)).await;
    for (key, cause) in budgets("tokens", "2500 tokens") {
        pauses_after_three_turns(on_codex(&model), &key, json!(2500), &cause).await;
    }
}

#[tokio::test]
async fn a_budget_of_cost_holds_where_the_provider_states_one() {
    let model = Model::start(|request| match request.role() {
        "ashigaru" => obedient(request, 1).tokens(100_000, 30_000),
        _ => obedient(request, 1).tokens(1, 1),
    })
    .await;
    for (key, cause) in budgets("cost", "$0.1") {
        let workspace = Workspace::scripted(Provider::Claude, &model);
        pauses_after_three_turns(workspace, &key, json!(0.1), &cause).await;
    }
}

#[tokio::test]
async fn a_budget_of_time_pauses_the_thread() {
    for (key, cause) in budgets("seconds", "1 second") {
        let army = Workspace::drill().configure(json!({ "limits": { key: 1 } })).up().await;

        let order = paused(&army, &army.order("$ sleep 1.1").await, &cause).await;

        assert!(order.usage.unwrap().duration_ms >= 1000, "{order:#?}");
    }
}

#[tokio::test]
async fn the_budget_of_an_order_starts_afresh_and_that_of_the_day_does_not() {
    let limits = json!({ "limits": { "turnsPerOrder": 5, "turnsPerDay": 12 } });
    let army = Workspace::drill().configure(limits).up().await;
    let first = army.order("one").await;
    told_once(&army, &first).await;
    told_once(&army, &army.send(&first.thread_id, "", "two").await).await;
    let army = army.restart().await;

    paused(&army, &army.order("three").await, "the day's budget").await;

    assert_eq!(army.turns("").await.len(), 12);
}

/// Karou sends ashigaru1 back to work for ever.
fn never_satisfied(request: &Request) -> Reply {
    match request.role() {
        "karou" => Reply::send("ashigaru1", "Once more."),
        _ => obedient(request, 1),
    }
}

#[tokio::test]
async fn talk_without_progress_trips_the_loop_breaker_and_other_threads_go_on() {
    let model = Model::start(|request| match request.prompt.contains("Are you there?") {
        true => Reply::send("king", "Here."),
        false => never_satisfied(request),
    })
    .await;
    let army = Workspace::scripted(Provider::OpenAi, &model).up().await;
    let sent = army.order("Take the castle.").await;

    paused(&army, &sent, "no progress").await;

    assert_eq!(told_once(&army, &army.order("Are you there?").await).await, "Here.");
    // The third turn made ashigaru1's first report, which counts as progress.
    assert_eq!(army.turns(&sent.thread_id).await.len(), 3 + 30);
    army.stop(&sent.thread_id, "").await;
    assert_eq!(army.ended(&sent).await.status(), OrderStatus::Stopped);
}

#[tokio::test]
async fn running_commands_is_progress() {
    let model = Model::start(|request| match request.role() {
        "ashigaru" if request.tool_results.is_empty() => Reply::shell("true"),
        _ => never_satisfied(request),
    })
    .await;
    let limits = json!({ "limits": { "turnsWithoutProgress": 3, "turnsPerOrder": 9 } });
    let army = on_codex(&model).configure(limits).up().await;

    paused(&army, &army.order("Take the castle.").await, "9 turns").await;
}

#[tokio::test]
async fn no_more_clis_run_at_once_than_the_cap_allows() {
    let two_at_work = Gate::barrier(2);
    let model = Model::start(move |request| match request.role() {
        "ashigaru" => obedient(request, 3).after(&two_at_work),
        _ => obedient(request, 3),
    })
    .await;
    let army = on_codex(&model).configure(json!({ "limits": { "concurrentClis": 2 } })).up().await;

    told_once(&army, &army.order("Take the castle.").await).await;

    let (mut running, mut most) = (0, 0);
    for event in army.events().await {
        if let Some(Kind::Turn(turn)) = event.kind {
            running += if turn.outcome() == TurnOutcome::Unspecified { 1 } else { -1 };
            most = most.max(running);
        }
    }
    assert_eq!((running, most), (0, 2));
}

/// Codex reports running totals for a session, so a resumed turn's share must be worked out.
#[tokio::test]
async fn usage_adds_up_by_turn_agent_order_thread_and_day() {
    let model = Model::start(|request| obedient(request, 1)).await;
    let army = on_codex(&model).up().await;
    let first = army.order("one").await;
    let first_order = army.done(&first).await;
    let army = army.restart().await;
    let second_order = army.done(&army.send(&first.thread_id, "", "two").await).await;

    #[track_caller]
    fn assert_turns(usage: Option<Usage>, turns: u64) {
        let usage = usage.unwrap();
        let expected = Usage {
            turns,
            input_tokens: 100 * turns,
            cached_input_tokens: 40 * turns,
            output_tokens: 10 * turns,
            cost_usd: None,
            duration_ms: usage.duration_ms.max(1),
        };
        assert_eq!(usage, expected);
    }
    army.turns("").await.into_iter().for_each(|turn| assert_turns(turn.usage, 1));
    for (agent, turns) in [("shogun", 4), ("karou", 4), ("ashigaru1", 2)] {
        assert_turns(army.wait_agent(agent, |_| true).await.usage, turns);
    }
    assert_turns(first_order.usage, 5);
    assert_turns(second_order.usage, 5);
    let thread =
        army.thread_service().get_thread(GetThreadRequest { thread_id: first.thread_id }).await;
    assert_turns(thread.unwrap().into_inner().thread.unwrap().usage, 10);
    let status = army.system_service().get_status(GetStatusRequest {}).await;
    assert_turns(status.unwrap().into_inner().usage_today, 10);

    let shown = army.workspace.run(&["status"]).await.success().stdout;
    let line = |start| shown.lines().find(|line| line.starts_with(start)).unwrap();
    assert!(line("karou").contains("4 turns, 440 tokens"), "{shown}");
    assert!(line("Used today").contains("10 turns, 1.1k tokens"), "{shown}");
    let order = line(&second_order.thread_id[..8]);
    assert!(order.contains("5 turns, 550 tokens") && order.contains("10 turns, 1.1k"), "{shown}");
    let report = army.workspace.run(&["status", "--json"]).await.json();
    assert_eq!(["orders", "threads"].map(|list| &report[list][0]["usage"]["turns"]), [5, 10]);
}
