//! An order goes down the chain and its reports come back up.

use serde_json::json;
use shogun_proto::v1::{GetTurnRequest, OutputKind, TurnOutcome};
use shogun_tests::{Gate, Model, Provider, Reply, Workspace};

use crate::scripts::*;

#[tokio::test]
async fn five_codex_ashigaru_write_five_files_at_once_in_nine_turns() {
    let all_at_work = Gate::barrier(5);
    let model = Model::start(move |request| match request.role() {
        "ashigaru" if request.tool_results.is_empty() => {
            Reply::write(format!("{}.txt", request.agent), &request.agent).after(&all_at_work)
        }
        _ => obedient(request, 5),
    })
    .await;
    let workspace = Workspace::scripted(Provider::Codex, &model);
    let army = workspace.up().await;

    let sent = army.order("Take the castle by dawn.").await;

    assert_eq!(told_once(&army, &sent).await, VICTORY);
    assert_eq!(routes(&army.messages(&sent.thread_id).await), round_routes(5));
    archived(&workspace, &sent.thread_id, 14).await;
    let turns = army.turns(&sent.thread_id).await;
    assert_eq!(
        turns.iter().map(|turn| turn.outcome()).collect::<Vec<_>>(),
        [TurnOutcome::Completed; 9]
    );
    assert_eq!(model.requests().len(), 9 + 5, "one call a turn, and one after each edit");

    let first = &model.requests_of("shogun")[0].prompt;
    assert!(first.contains("FROM: king\nDATE: "), "{first}");
    assert!(first.contains("\nTITLE: king-message\n\nTake the castle by dawn."), "{first}");
    let reports = &model.requests_of("karou")[1].prompt;
    for n in 1..=5 {
        assert_eq!(workspace.read(format!("ashigaru{n}.txt")), format!("ashigaru{n}\n"));
        assert!(reports.contains(&format!("ashigaru{n} holds its gate.")), "{reports}");
    }
    let turn_id = turns.iter().find(|turn| turn.agent_id == "ashigaru1").unwrap().id;
    let turn =
        army.agent_service().get_turn(GetTurnRequest { turn_id }).await.unwrap().into_inner();
    let edit = turn.output.iter().find(|item| item.kind() == OutputKind::FileChange);
    assert!(edit.is_some_and(|item| item.title.ends_with("ashigaru1.txt")), "{turn:#?}");
}

#[tokio::test]
async fn a_thread_keeps_its_sessions_across_orders_and_restarts() {
    let model = Model::start(|request| obedient(request, 1)).await;
    let army = on_codex(&model).up().await;
    // How many earlier prompts each agent's session held in its latest call.
    let memory = || {
        [("shogun", "FROM: king"), ("karou", "FROM: shogun"), ("ashigaru1", "FROM: karou")].map(
            |(agent, mark)| {
                let latest = model.requests_of(agent).pop().unwrap();
                latest.history.iter().filter(|entry| entry.text.contains(mark)).count()
            },
        )
    };

    let first = army.order("first").await;
    army.done(&first).await;
    assert_eq!(memory(), [1; 3]);

    army.done(&army.order("in another thread").await).await;
    assert_eq!(memory(), [1; 3]);

    army.done(&army.send(&first.thread_id, "", "second").await).await;
    assert_eq!(memory(), [2; 3]);

    let army = army.restart().await;
    army.done(&army.send(&first.thread_id, "", "third").await).await;
    assert_eq!(memory(), [3; 3]);
    assert!(!model.requests_of("shogun").pop().unwrap().remembers("in another thread"));
}

#[tokio::test]
async fn ask_runs_the_round_on_drill_with_no_model_and_no_node() {
    let workspace = Workspace::new();

    let asked = workspace.run(&["ask", FIVE_LINES]).await.success();

    for line in FIVE_LINES.lines() {
        assert!(asked.stdout.contains(line), "{asked:#?}");
    }
    assert!(asked.stderr.contains("drill"), "{asked:#?}");
    assert_eq!(workspace.processes(), []);
    let army = workspace.up().await;
    let turns = army.turns("").await;
    assert_eq!(turns.iter().map(|turn| turn.provider.as_str()).collect::<Vec<_>>(), ["drill"; 9]);
    assert_eq!(routes(&army.messages(&turns[0].thread_id).await), round_routes(5));
}

#[tokio::test]
async fn providers_are_interchangeable_within_one_round() {
    let model = Model::start(|request| obedient(request, 2)).await;
    let workspace = on_codex(&model)
        .configure(json!({ "provider": "drill", "providers": { "ashigaru2": "codex" } }));
    let army = workspace.up().await;

    let sent = army.order("$ echo from-$((6 * 7))\nhold the gate").await;

    let told = told_once(&army, &sent).await;
    assert!(told.contains("from-42") && told.contains("ashigaru2 holds its gate."), "{told}");
    for turn in army.turns(&sent.thread_id).await {
        assert_eq!(turn.provider, if turn.agent_id == "ashigaru2" { "codex" } else { "drill" });
    }
    assert_eq!(model.requests().len(), 1);
}

#[tokio::test]
async fn model_effort_permission_and_rules_reach_each_agent() {
    let model = Model::start(|request| match request.tool_results.is_empty() {
        true => Reply::shell(format!("touch by-{}; echo token=[$SHOGUN_TOKEN]", request.agent)),
        false => obedient(request, 1),
    })
    .await;
    let workspace = on_codex(&model).configure(json!({
        "models": { "default": "gpt-5.5", "karou": "model-of-karou" },
        "codex": { "reasoningEffort": { "default": "low", "ashigaru1": "high" } },
    }));
    workspace.write(".shogun/rules/index.md", "<!-- A note. -->Never march at night.");
    let army = workspace.up().await;

    army.done(&army.order("go").await).await;

    for request in model.requests() {
        let agent = request.agent.as_str();
        assert_eq!(request.model, if agent == "karou" { "model-of-karou" } else { "gpt-5.5" });
        assert!(request.instructions.contains("Never march at night."), "{agent}");
        assert!(!request.instructions.contains("<!--"), "an editor's note reached {agent}");
        assert_eq!(workspace.path(format!("by-{agent}")).exists(), agent == "ashigaru1", "{agent}");
        assert!(request.tool_results.iter().all(|result| result.contains("token=[]")), "{agent}");
    }
    let effort = |agent| model.requests_of(agent).pop().unwrap().raw["reasoning"]["effort"].take();
    assert_eq!([effort("shogun"), effort("ashigaru1")], ["low", "high"]);
}
