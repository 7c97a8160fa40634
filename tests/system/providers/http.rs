//! What the `openai` provider does in place of a CLI.

use serde_json::json;
use shogun_tests::{Provider, Reply, Request};

use super::trial::{Trial, replies, running};

#[tokio::test]
async fn the_key_goes_to_the_server_and_not_to_the_shell() {
    let trial = Trial::start(Provider::OpenAi, |_| {}).await;
    let outcome = trial.order("", "Look.", running("env; exit 3")).await.says("Done.");

    assert_eq!(outcome.asked().headers["authorization"], "Bearer dummy");
    let shown = outcome.results();
    assert!(shown.starts_with("Exit code 3\n") && shown.contains("PATH="), "{shown}");
    assert!(!shown.contains("SCRIPTED_API_KEY") && !shown.contains("SHOGUN_TOKEN"), "{shown}");
}

#[tokio::test]
async fn a_mistaken_tool_call_is_explained_to_the_model() {
    let trial = Trial::start(Provider::OpenAi, |workspace| {
        workspace.write("plan.txt", "east gate");
        workspace.write(workspace.home().join("diary"), "private");
    })
    .await;
    let calls = [
        ("edit", json!({ "path": "plan.txt", "old": "east", "new": "west" }), "Edited."),
        ("read", json!({ "path": "plan.txt" }), "west gate"),
        ("read", json!({ "path": "../home/diary" }), "outside the workspace"),
        ("write", json!({ "path": "plan.txt" }), "missing field `content`"),
        ("fly", json!({}), "no tool `fly`; you have read, write, edit, shell, sendMessage"),
        ("shell", json!({ "command": "sleep 7003", "timeoutSeconds": 0 }), "ended after 0 s"),
    ];
    let script = calls.iter().map(|(tool, arguments, _)| Reply::tool(tool, arguments.clone()));
    let script: Vec<_> = script.chain([Reply::text("Done.")]).collect();
    let outcome = trial.order("", "Work.", replies(script)).await.says("Done.");

    assert_eq!(outcome.asked().tool_results.len(), calls.len());
    for (result, (.., expected)) in outcome.asked().tool_results.iter().zip(calls) {
        assert!(result.contains(expected), "{result}");
    }
}

#[tokio::test]
async fn a_long_conversation_is_trimmed_to_fit_and_survives_a_restart() {
    let small = json!({ "openai": { "contextTokens": 8192 } });
    let mut trial = Trial::start(Provider::OpenAi, |at| drop(at.configure(small))).await;
    let mut thread = String::new();
    for number in 0..12 {
        let body = format!("Order {number}. {}", "Onward! ".repeat(250));
        thread = trial.order(&thread, &body, replies([Reply::text("Aye.")])).await.thread;
    }
    trial.army = trial.army.restart().await;

    let outcome = trial.order(&thread, "Halt.", replies([Reply::text("Aye.")])).await.says("Aye.");
    let asked = outcome.asked();
    assert!(
        asked.agent == "shogun" && asked.remembers("Order 11.") && !asked.remembers("Order 0.")
    );
    assert!(trial.model.requests().iter().all(|asked| asked.raw.to_string().len() < 8192 * 3));
}

#[tokio::test]
async fn a_model_that_takes_no_tools_can_still_write_mail() {
    let trial = Trial::start(Provider::OpenAi, |_| {}).await;
    let script = |request: &Request| match request.tools.len() {
        0 => Reply::send("king", "By line."),
        _ => Reply::error(400, "registry.ollama.ai/library/tiny does not support tools"),
    };
    trial.order("", "Speak.", script).await.says("By line.");
}
