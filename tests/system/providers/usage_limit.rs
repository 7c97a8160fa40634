//! A usage limit parks a provider's agents, and loses none of their mail.

use std::sync::atomic::{AtomicBool, Ordering};

use chrono::{TimeDelta, Utc};
use serde_json::json;
use shogun_proto::time::from_wire;
use shogun_proto::v1::{
    AgentState, ContinueThreadRequest, OrderStatus, SendMessageResponse, TurnOutcome,
};
use shogun_tests::{Army, Model, Provider, Reply, Workspace};

use crate::scripts::*;

/// Karou and the ashigaru share a provider whose first call meets a limit of so many seconds.
async fn limited_for(seconds: &'static str) -> (Model, Workspace) {
    let is_first = AtomicBool::new(true);
    let model = Model::start(move |request| match is_first.swap(false, Ordering::Relaxed) {
        true => Reply::error(429, "You have hit your usage limit.").header("retry-after", seconds),
        false => obedient(request, 1),
    })
    .await;
    let workspace = Workspace::scripted(Provider::OpenAi, &model)
        .configure(json!({ "ashigaruCount": 2, "providers": { "shogun": "drill" } }));
    (model, workspace)
}

async fn park(army: &Army) -> SendMessageResponse {
    let sent = army.order("Take the castle.").await;
    army.wait_order(&sent, &[OrderStatus::Limited]).await;
    sent
}

async fn assert_whole_round(army: &Army, sent: &SendMessageResponse) {
    army.done(sent).await;
    let mut messages = army.messages(&sent.thread_id).await;
    messages.retain(|mail| mail.from != "system");
    assert_eq!(routes(&messages), round_routes(1));
}

async fn go_on(army: &Army, sent: &SendMessageResponse) {
    let request = ContinueThreadRequest { thread_id: sent.thread_id.clone() };
    army.thread_service().continue_thread(request).await.unwrap();
}

#[tokio::test]
async fn peers_wait_too_and_the_reset_time_is_shown_across_a_restart() {
    let (model, workspace) = limited_for("3600").await;
    let army = workspace.up().await;
    let sent = park(&army).await;
    let to_peer = army.send("", "ashigaru2", "Scout.").await;
    army.wait_order(&to_peer, &[OrderStatus::Limited]).await;
    let army = army.restart().await;

    let until = from_wire(army.wait_state("ashigaru2", AgentState::Limited).await.limited_until);
    let until = until.unwrap();
    assert!((50..=60).contains(&(until - Utc::now()).num_minutes()), "{until}");
    let is_notice = |mail: &shogun_proto::v1::Message| mail.to == "king" && mail.from == "system";
    let notice = army.wait_message("word of the limit", is_notice).await.body;
    assert!(notice.contains(&until.format("%H:%M").to_string()), "{notice}");
    assert_eq!(model.requests().len(), 1, "a retry or a peer's call was spent");

    army.stop(&to_peer.thread_id, "").await;
    go_on(&army, &sent).await;
    assert_whole_round(&army, &sent).await;
}

#[tokio::test]
async fn work_resumes_when_the_limit_resets() {
    let (_model, workspace) = limited_for("2").await;
    let army = workspace.up().await;
    let sent = army.order("Take the castle.").await;

    assert_whole_round(&army, &sent).await;
    let turns = army.turns(&sent.thread_id).await;
    let [limited, resumed] = [&turns[1], &turns[2]];
    assert_eq!((limited.outcome(), resumed.agent_id.as_str()), (TurnOutcome::Limited, "karou"));
    let waited = from_wire(resumed.started_at).unwrap() - from_wire(limited.started_at).unwrap();
    assert!(waited >= TimeDelta::milliseconds(1990), "{waited}");
}

#[tokio::test]
async fn work_moves_to_the_fallback_provider() {
    let (model, workspace) = limited_for("3600").await;
    workspace.aim(Provider::Claude, &model).configure(json!({"fallbacks": {"default": "claude"}}));
    let army = workspace.up().await;
    let sent = army.order("Take the castle.").await;

    assert_whole_round(&army, &sent).await;
    let turns = army.turns(&sent.thread_id).await;
    let providers: Vec<_> = turns.iter().map(|turn| turn.provider.as_str()).collect();
    assert_eq!(providers, ["drill", "openai", "claude", "claude", "claude", "drill"]);
}

#[tokio::test]
async fn a_stop_while_parked_holds_after_the_reset() {
    let (model, workspace) = limited_for("5").await;
    let army = workspace.up().await;
    let stopped = park(&army).await;
    army.stop("", "").await;

    // It waits for the reset behind the stopped mail, in the same queue.
    let later = army.order("Take another castle.").await;
    assert_whole_round(&army, &later).await;
    let turns = army.turns(&stopped.thread_id).await;
    assert_eq!(outcomes(&turns, "karou"), [TurnOutcome::Limited]);
    assert_eq!(army.ended(&stopped).await.status(), OrderStatus::Stopped);
    assert_eq!(model.requests().len(), 4);
}

#[tokio::test]
async fn without_auto_resume_the_king_decides() {
    let (model, workspace) = limited_for("2").await;
    let army = workspace.configure(json!({ "limits": { "autoResume": false } })).up().await;
    let sent = army.order("Take the castle.").await;

    let order = army.wait_order(&sent, &[OrderStatus::Paused, OrderStatus::Done]).await;
    assert!(order.reason.contains("autoResume"), "{order:#?}");
    assert_eq!(model.requests().len(), 1);
    go_on(&army, &sent).await;
    assert_whole_round(&army, &sent).await;
}
