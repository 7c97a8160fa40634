//! Tasks over REST and gRPC, on the gateway's port.

use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use shogun_proto::v1::{self, TaskState, TaskStatus, task_service_client::TaskServiceClient};
use shogun_tests::{Workspace, eventually};

use super::{at_rest, text};

#[tokio::test]
async fn rest_starts_a_task_once_and_shows_its_verdicts() {
    let army = Workspace::drill().up().await;
    let post = async |path: &str, key: &str, body: Value| {
        let request = army.request(Method::POST, path).header("Idempotency-Key", key);
        let answer = request.json(&body).send().await.unwrap();
        (answer.status(), answer.json::<Value>().await.unwrap())
    };
    let criteria = json!([{ "text": "twice", "command": "test $(wc -l < n) -ge 2" }]);
    let new = json!({ "task": "$ echo x >> n", "criteria": criteria });

    let (_, task) = post("/api/tasks", "one", new.clone()).await;
    assert_eq!(post("/api/tasks", "one", new).await.1["id"], task["id"]);
    let task = at_rest(&army, task).await;
    assert_eq!(
        task["iterations"][0]["verdicts"],
        json!([{ "criterion": 0, "met": false, "evidence": "exit_code=1", "confidence": 1.0 }])
    );
    assert_eq!((text(&task["status"]), &task["iterationsUsed"]), ("completed", &json!(2)));
    assert_eq!(army.get("/api/tasks").await["tasks"].as_array().unwrap().len(), 1);

    let answer = format!("/api/tasks/{}/answer", text(&task["id"]));
    let refusals = [
        ("/api/tasks", "", json!({ "task": "no criteria" }), StatusCode::BAD_REQUEST),
        ("/api/tasks", "", json!({ "config": "max_iterations: 0" }), StatusCode::BAD_REQUEST),
        (
            "/api/tasks",
            "one",
            json!({ "task": "other", "criteria": criteria }),
            StatusCode::CONFLICT,
        ),
        ("/api/tasks/absent/cancel", "", json!({}), StatusCode::NOT_FOUND),
        (&answer, "", json!({ "answer": "unasked" }), StatusCode::CONFLICT),
    ];
    for (path, key, body, expected) in refusals {
        let (status, answer) = post(path, key, body).await;
        assert!(status == expected && answer["error"].is_string(), "{path}: {status} {answer}");
    }
}

#[tokio::test]
async fn grpc_cancels_one_of_two_tasks_made_in_the_same_moment() {
    let workspace = Workspace::drill();
    let army = workspace.up().await;
    let create = async |name: &str| {
        let request = v1::CreateTaskRequest {
            text: format!("$ touch {name}; until [ -e go ]; do sleep 0.05; done # {name}"),
            criteria: vec![v1::Criterion { command: "true".into(), ..Default::default() }],
            ..Default::default()
        };
        let created = TaskServiceClient::new(army.channel()).create_task(request).await;
        created.unwrap().into_inner().task.unwrap().id
    };
    let (doomed, spared) = tokio::join!(create("doomed"), create("spared"));
    assert_ne!(doomed, spared);
    eventually("the work to begin", async || workspace.path("doomed").exists().then_some(())).await;

    let mut tasks = TaskServiceClient::new(army.channel());
    let cancelled = tasks.cancel_task(v1::CancelTaskRequest { task_id: doomed }).await.unwrap();
    assert_eq!(cancelled.into_inner().task.unwrap().status(), TaskStatus::Cancelled);
    assert!(workspace.processes().iter().all(|process| !process.command.contains("doomed")));

    let watching = tasks.watch_task(v1::WatchTaskRequest { task_id: spared }).await;
    let mut changes = watching.unwrap().into_inner();
    workspace.write("go", "");
    let ended = loop {
        let task = changes.message().await.unwrap().unwrap().task.unwrap();
        if task.state() == TaskState::Ended {
            break task;
        }
    };
    assert_eq!(ended.status(), TaskStatus::Completed);
}
