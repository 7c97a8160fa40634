//! Isolated threads on real git: worktrees, the merge queue, review and apply.

mod faults;
mod queue;
mod repositories;
mod review;

use serde_json::{Value, json};
use shogun_proto::v1::{SendMessageRequest, SendMessageResponse};
use shogun_tests::{Army, Workspace, eventually};

const POEM: &str = "poem.txt";

/// A repository with a file of thirty numbered lines, and `drill` agents.
async fn project(isolation: Value) -> Workspace {
    with_poem(Workspace::drill().configure(json!({ "isolation": isolation }))).await
}

async fn with_poem(workspace: Workspace) -> Workspace {
    workspace.write(POEM, poem(&[]));
    workspace.commit_all().await
}

fn poem(changes: &[(usize, &str)]) -> String {
    let line = |number| match changes.iter().find(|(changed, _)| *changed == number) {
        Some((_, text)) => format!("{text}\n"),
        None => format!("line {number}\n"),
    };
    (1..=30).map(line).collect()
}

/// A shell command that replaces a line of the poem.
fn rewrite(number: usize, text: &str) -> String {
    format!("sed '{number}s/.*/{text}/' {POEM} > new && mv new {POEM}")
}

/// Shell commands by which agents in different worktrees, and the test, wait for each other.
fn raise(flag: &str) -> String {
    format!("touch ~/{flag}")
}

fn wait_for(flag: &str) -> String {
    format!("until [ -e ~/{flag} ]; do sleep 0.05; done")
}

async fn raised(workspace: &Workspace, flag: &str) {
    eventually(flag, async || workspace.home().join(flag).exists().then_some(())).await;
}

/// Starts an isolated thread.
async fn isolated(army: &Army, to: &str, body: &str) -> SendMessageResponse {
    let (to, body) = (to.into(), body.into());
    let request = SendMessageRequest { to, body, isolate: Some(true), ..Default::default() };
    army.thread_service().send_message(request).await.unwrap().into_inner()
}

/// Runs an order in a new isolated thread to its end, and returns the thread's id.
async fn finished(army: &Army, body: &str) -> String {
    let sent = isolated(army, "", body).await;
    army.done(&sent).await;
    sent.thread_id
}

/// A file as it is on one of a thread's branches.
async fn on_branch(workspace: &Workspace, thread: &str, branch: &str, file: &str) -> String {
    workspace.git(&["show", &format!("shogun/{thread}/{branch}:{file}")]).await + "\n"
}

async fn changes(army: &Army, thread: &str) -> Value {
    army.get(&format!("/api/threads/{thread}/changes")).await
}

async fn apply(army: &Army, thread: &str) -> Value {
    army.post(&format!("/api/threads/{thread}/apply"), json!({})).await
}

/// One field of each object in a list.
fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

/// What ashigaru sent to karou, oldest first.
async fn reports(army: &Army, thread: &str) -> Vec<String> {
    let mail = army.mail_to(thread, "karou").await.into_iter();
    mail.filter(|mail| mail.from.starts_with("ashigaru")).map(|mail| mail.body).collect()
}

/// All of git's state that belongs to the user, but for their files.
async fn users_git(workspace: &Workspace) -> (Vec<u8>, String, String) {
    let index = std::fs::read(workspace.path(".git/index")).unwrap_or_default();
    let refs = workspace.git(&["for-each-ref", "refs/heads/main", "refs/stash"]).await;
    (index, workspace.read(".git/HEAD"), refs)
}
