//! From files renamed into the mailbox to their events on a WebSocket: one by one, and in a burst.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::json;
use shogun_tests::{Army, Socket, Workspace};

use crate::figure::Figure;
use crate::floor::Floor;

pub(crate) const WARM_UP: usize = 20;
pub(crate) const SAMPLES: usize = 300;
pub(crate) const BURST: u16 = 10_000;
pub(crate) const BURSTS: usize = 5;
/// Lets the services finish with one file and fall asleep before the next.
const GAP: Duration = Duration::from_millis(10);

pub(crate) async fn measure() -> Vec<Figure> {
    let army = Workspace::drill().up().await;
    let mut sender = Sender::new(&army).await;
    let mut floor = Floor::new().expect("a temporary folder");
    let [mut floors, mut standard, mut hand_named] = [const { Vec::new() }; 3];
    // In turns, so that a change in the disk's speed reaches all three alike.
    for _ in 0..WARM_UP + SAMPLES {
        floors.push(floor.sample(GAP).await.expect("the floor's folder is writable"));
        standard.push(sender.one(Naming::Standard).await);
        hand_named.push(sender.one(Naming::ByHand).await);
    }

    let floor = Figure::median("the floor", floors.split_off(WARM_UP));
    let standard = Figure::median("standard name", standard.split_off(WARM_UP)).under(5.0);
    let ratio = standard.against(&floor, "the floor").under(3.0);
    let hand_named = Figure::median("any other name", hand_named.split_off(WARM_UP)).under(5.0);
    vec![floor, standard, ratio, hand_named]
}

pub(crate) async fn measure_burst() -> Vec<Figure> {
    let army = Workspace::drill().up().await;
    let mut samples = Vec::new();
    for _ in 0..BURSTS {
        samples.push(Sender::new(&army).await.burst().await);
    }
    let time = Figure::median("10,000 files, in order", samples);
    let rate = Figure::new("  rate", f64::from(BURST) / time.value() * 1e3, "files/s");
    vec![time, rate.at_least(10_000.0)]
}

#[derive(Clone, Copy)]
pub(crate) enum Naming {
    Standard,
    ByHand,
}

/// Sends files to the king in a thread of its own. They start no turn, so only delivery is timed.
pub(crate) struct Sender {
    workspace: Workspace,
    thread: String,
    socket: Socket,
    written: usize,
}

struct Draft {
    body: String,
    at: PathBuf,
    destination: PathBuf,
}

impl Sender {
    pub(crate) async fn new(army: &Army) -> Self {
        let thread = army.post("/api/threads", json!({})).await;
        let thread = thread["id"].as_str().expect("a thread has an id").to_owned();
        let socket = army.greeted_socket().await;
        Self { workspace: army.workspace.clone(), thread, socket, written: 0 }
    }

    pub(crate) async fn one(&mut self, naming: Naming) -> Duration {
        let draft = self.draft(naming);
        tokio::time::sleep(GAP).await;
        let start = Instant::now();
        fs::rename(draft.at, draft.destination).expect("a rename");
        self.expect(&draft.body).await;
        start.elapsed()
    }

    /// From the first rename to the last event.
    pub(crate) async fn burst(&mut self) -> Duration {
        let drafts: Vec<_> = (0..BURST).map(|_| self.draft(Naming::Standard)).collect();
        let bodies: Vec<_> = drafts.iter().map(|draft| draft.body.clone()).collect();
        // Writing the drafts out is not the mailbox's work.
        rustix::fs::sync();

        let start = Instant::now();
        let renaming = tokio::task::spawn_blocking(move || {
            drafts.into_iter().try_for_each(|draft| fs::rename(draft.at, draft.destination))
        });
        for body in &bodies {
            self.expect(body).await;
        }
        let took = start.elapsed();
        renaming.await.expect("renaming does not panic").expect("the renames");
        took
    }

    fn draft(&mut self, naming: Naming) -> Draft {
        self.written += 1;
        let (thread, n) = (&self.thread, self.written);
        let name = match naming {
            Naming::Standard => format!("{thread}__2026-01-01T00-00-00-000Z-{n:06}__note.md"),
            Naming::ByHand => format!("note-{n}.md"),
        };
        let draft = Draft {
            body: format!("Note {n}"),
            at: self.workspace.path("drafts").join(&name),
            destination: self.workspace.path(".shogun/message_to/king/from/shogun").join(name),
        };
        self.workspace.write(&draft.at, &draft.body);
        draft
    }

    async fn expect(&mut self, body: &str) {
        let event = self.socket.until(body, |event| event["type"] == "message").await;
        assert_eq!(event["message"]["body"], body, "mail arrives once and in order");
    }
}
