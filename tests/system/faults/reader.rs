//! A WebSocket client that never reads.

use shogun_proto::v1::CreateThreadRequest;
use shogun_tests::{Army, Workspace};

use crate::scripts::archived;

const MEBIBYTE: usize = 1 << 20;
const WARM_UP: usize = 16;
const FLOOD: usize = 64;

async fn resident_bytes(army: &Army, service: &str) -> usize {
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", army.service(service).await.pid));
    let status = status.unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<usize>().unwrap() * 1024
}

#[tokio::test]
async fn a_client_that_never_reads_holds_up_nobody_costs_no_memory_and_misses_nothing() {
    let workspace = Workspace::drill();
    let army = workspace.up().await;
    let created = army.thread_service().create_thread(CreateThreadRequest::default()).await;
    let thread = created.unwrap().into_inner().thread.unwrap().id;
    let mut deaf = army.socket("/ws?after=0").await;
    let used = async || {
        resident_bytes(&army, "gateway").await + resident_bytes(&army, "thread-registry").await
    };

    let mut before = 0;
    for number in 0..WARM_UP + FLOOD {
        if number == WARM_UP {
            before = used().await;
        }
        let name = format!("{thread}__{number}.md");
        workspace.drop_mail("shogun", "king", &name, "x".repeat(MEBIBYTE));
        archived(&workspace, &thread, number + 1).await;
    }
    let growth = used().await.saturating_sub(before);
    assert!(growth < FLOOD * MEBIBYTE / 2, "{} MiB more are in use", growth / MEBIBYTE);

    let mut attentive = army.socket("/ws").await;
    attentive.until("its place in the log", |event| event["type"] == "synced").await;
    army.order("Is anyone there?").await;
    attentive.until("the answer", |event| event["message"]["to"] == "king").await;

    // It is dropped after a minute of this, so it resumes where it had got to.
    let first = deaf.until("the first message", |event| event["type"] == "message").await;
    let mut resumed = army.socket(&format!("/ws?after={}", first["seq"])).await;
    let next = resumed.until("the next message", |event| event["type"] == "message").await;
    assert_eq!([&first["message"]["title"], &next["message"]["title"]], ["0", "1"]);
}
