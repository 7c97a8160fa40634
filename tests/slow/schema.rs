//! Schemathesis against the OpenAPI document of a running system.

use shogun_proto::v1::{DrainRunnerRequest, ListRunnersRequest};
use shogun_tests::{Workspace, eventually};

#[tokio::test]
async fn every_route_behaves_as_the_document_says() {
    let workspace = Workspace::drill().commit_all().await;
    let army = workspace.up().await;
    army.done(&army.order("Something to list.").await).await;
    workspace.run(&["run", "--task", "Something to list.", "--check", "true"]).await.success();
    // Generated orders must never run as commands. The runner that stays has git and that one task.
    let listed = army.agent_service().list_runners(ListRunnersRequest {}).await.unwrap();
    for runner in listed.into_inner().runners.into_iter().filter(|runner| runner.role != "task") {
        let request = DrainRunnerRequest { name: runner.name, undo: false };
        army.agent_service().drain_runner(request).await.unwrap();
    }
    let before = workspace.processes();

    let program = std::env::var("SHOGUN_SCHEMATHESIS").expect("use `scripts/test-slow schema`");
    let mut run = workspace.program(program);
    run.args(["--config-file", concat!(env!("CARGO_MANIFEST_DIR"), "/slow/schemathesis.toml")]);
    run.args(["run", &format!("{}/api/openapi.json", army.url), "--url", &army.url]);
    run.args(["--header", &format!("Authorization: Bearer {}", army.token)]);
    run.args(["--seed", &std::env::var("SHOGUN_SEED").unwrap_or_else(|_| "1".into())]);
    assert!(run.status().await.unwrap().success());

    let is_same = || before.iter().all(|process| workspace.processes().contains(process));
    eventually("the services that it began with", async || is_same().then_some(())).await;
}
