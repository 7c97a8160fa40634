//! From a file renamed into the mailbox to its event on a WebSocket.

use std::time::{Duration, Instant};

use serde_json::json;
use shogun_tests::Workspace;

use crate::figure::Figure;

const WARM_UP: usize = 20;
const SAMPLES: usize = 300;
/// Lets the services finish with one file and fall asleep before the next.
const GAP: Duration = Duration::from_millis(10);

pub(crate) async fn measure() -> Vec<Figure> {
    let standard =
        samples(|thread, n| format!("{thread}__2026-01-01T00-00-00-000Z-{n:06}__note.md"));
    let hand_named = samples(|_, n| format!("note-{n}.md"));
    vec![
        Figure::median("standard name", standard.await).under(5.0),
        Figure::median("any other name", hand_named.await).under(5.0),
    ]
}

async fn samples(name: fn(&str, usize) -> String) -> Vec<Duration> {
    let workspace = Workspace::drill();
    // Mail to the king starts no turn, so only delivery is timed.
    let folder = workspace.path(".shogun/message_to/king/from/shogun");
    std::fs::create_dir_all(&folder).expect("the workspace is writable");
    let army = workspace.up().await;
    let thread = army.post("/api/threads", json!({})).await;
    let thread = thread["id"].as_str().expect("a thread has an id");
    let mut socket = army.socket("/ws").await;

    let mut samples = Vec::new();
    for n in 0..WARM_UP + SAMPLES {
        let body = format!("Note {n}");
        workspace.write("draft", &body);
        tokio::time::sleep(GAP).await;
        let start = Instant::now();
        std::fs::rename(workspace.path("draft"), folder.join(name(thread, n))).expect("a rename");
        socket.until(&body, |event| event["message"]["body"] == *body).await;
        samples.push(start.elapsed());
    }
    samples.split_off(WARM_UP)
}
