//! The standard round on `drill`, from the king's request to the answer on a WebSocket.

use std::time::{Duration, Instant};

use serde_json::json;
use shogun_tests::{Army, Workspace};

use crate::figure::Figure;
use crate::peers;

pub(crate) const WARM_UP: usize = 5;
pub(crate) const SAMPLES: usize = 100;
const GAP: Duration = Duration::from_millis(20);

pub(crate) async fn measure() -> Vec<Figure> {
    let army = Workspace::drill().up().await;
    let mut samples = Vec::new();
    for _ in 0..WARM_UP + SAMPLES {
        samples.push(standard_round(&army).await);
    }
    army.down().await;

    let ours = Figure::median("14 messages, 9 turns", samples.split_off(WARM_UP)).under(50.0);
    let [langgraph, autogen] = peers::measure();
    let against_langgraph = ours.against(&langgraph, "LangGraph").under(1.0);
    let against_autogen = ours.against(&autogen, "AutoGen").under(1.0);
    vec![ours, against_langgraph, against_autogen, langgraph, autogen]
}

/// Runs one in a new thread, and checks that it was whole.
pub(crate) async fn standard_round(army: &Army) -> Duration {
    let thread = army.post("/api/threads", json!({})).await;
    let thread = thread["id"].as_str().expect("a thread has an id");
    let mut socket = army.greeted_socket().await;
    tokio::time::sleep(GAP).await;

    let start = Instant::now();
    let order = json!({ "body": "east\nwest\nsouth\nnorth\nkeep" });
    army.post(&format!("/api/threads/{thread}/king-message"), order).await;
    socket.until("the answer", |event| event["message"]["to"] == "king").await;
    let took = start.elapsed();

    assert_eq!((army.messages(thread).await.len(), army.turns(thread).await.len()), (14, 9));
    took
}
