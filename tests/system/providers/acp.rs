//! ACP agents that the configuration names, and the life of a warm process.

use serde_json::json;
use shogun_proto::v1::{FailureKind, OutputKind};
use shogun_tests::{Provider, Reply, Speaker, Workspace, eventually};

use super::trial::{Trial, replies};

fn pids(trial: &Trial) -> Vec<u32> {
    trial.clis().iter().map(|process| process.pid).collect()
}

#[tokio::test]
async fn a_configured_agent_is_kept_warm_and_ends_with_the_system() {
    let trial = Trial::start(Provider::Gemini, |workspace| {
        let args = ["--acp", "--skip-trust", "--model=gemini-2.5-pro"];
        let env = json!({ "GEMINI_CLI_NO_RELAUNCH": "true" });
        workspace.configure(json!({
            "provider": "ronin",
            "models": { "default": "" },
            "acp": { "ronin": { "command": "gemini", "args": args, "env": env } },
        }));
    })
    .await;
    let first = trial.order("", "Speak.", replies([Reply::text("One.")])).await.says("One.");
    assert_eq!(first.turn.provider, "ronin");
    let warm = pids(&trial);
    assert_eq!(warm.len(), 1);

    for thread in [&*first.thread, ""] {
        let outcome = trial.order(thread, "Again.", replies([Reply::text("Two.")])).await;
        assert_eq!(outcome.says("Two.").asked().remembers("One."), !thread.is_empty());
        assert_eq!(pids(&trial), warm);
    }

    let workspace = trial.workspace().clone();
    trial.army.down().await;
    assert!(workspace.processes().is_empty());
}

#[tokio::test]
async fn an_idle_agent_is_ended_and_its_session_resumed_later() {
    let trial = Trial::start(Provider::Gemini, |workspace| {
        workspace.configure(json!({ "limits": { "warmSeconds": 1 } }));
        // As for someone who has a key and has never logged in.
        let no_login = json!({ "security": { "auth": { "selectedType": "" } } });
        workspace.merge_json(workspace.home().join(".gemini/settings.json"), no_login);
    })
    .await;
    let first = trial.order("", "Speak.", replies([Reply::text("One.")]));
    let first = first.await.says("One.");
    eventually("the idle CLI to end", async || pids(&trial).is_empty().then_some(())).await;

    let second = trial.order(&first.thread, "Again.", replies([Reply::text("Two.")])).await;
    let second = second.says("Two.");
    let mut said = second.asked().history.iter().filter(|it| it.speaker == Speaker::Assistant);
    assert!(said.any(|entry| entry.text.ends_with("One.")), "the session was not resumed");
    assert_eq!(second.asked().headers["x-goog-api-key"], "dummy");
}

#[tokio::test]
async fn an_agent_that_dies_at_once_is_a_crash_with_its_words() {
    let prepare = |workspace: &Workspace| {
        workspace.install_script("ronin", "echo 'no such flag' >&2; exit 7");
        workspace
            .configure(json!({ "provider": "ronin", "acp": { "ronin": { "command": "ronin" } } }));
    };
    let trial = Trial::start(Provider::OpenAi, prepare).await;

    let outcome = trial.order("", "Speak.", replies([Reply::hang()])).await;
    let told = outcome.fails_with(FailureKind::Crash).told;
    assert!(told.contains("exit code 7: no such flag"), "{told}");
}

/// Says "Aye." to every prompt, and has forgotten every session that it is asked to load.
const FORGETFUL: &str = r#"echo started >> starts
while read -r line; do
  id=$(echo "$line" | grep -o '"id":[^,}]*' | head -n 1)
  case "$line" in
    *'"initialize"'*) answer='"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}' ;;
    *'"session/new"'*) answer='"result":{"sessionId":"s"}' ;;
    *'"session/prompt"'*) answer='"result":{"stopReason":"end_turn"}'
      echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Aye."}}}}' ;;
    *) answer='"error":{"code":-32603,"message":"no such session"}' ;;
  esac
  echo "{\"jsonrpc\":\"2.0\",$id,$answer}"
done"#;

#[tokio::test]
async fn a_new_process_that_cannot_load_the_session_lives_to_open_the_next() {
    let prepare = |workspace: &Workspace| {
        workspace.install_script("ronin", FORGETFUL);
        workspace.configure(json!({
            "provider": "ronin",
            "models": { "default": "" },
            "acp": { "ronin": { "command": "ronin" } },
        }));
    };
    let mut trial = Trial::start(Provider::OpenAi, prepare).await;
    let first = trial.order("", "Speak.", replies([Reply::hang()])).await.says("Aye.");
    trial.army = trial.army.restart().await;

    let second = trial.order(&first.thread, "Again.", replies([Reply::hang()])).await.says("Aye.");
    assert!(second.item(OutputKind::Notice).text.contains("no such session"));
    assert_eq!(trial.workspace().read("starts").lines().count(), 2);
}
