//! Worktrees and the merge queue on a repository of 10,000 files, against the bare git commands.

use std::time::{Duration, Instant};

use serde_json::json;
use shogun_proto::time::{Timestamp, from_wire};
use shogun_proto::v1::GetTurnRequest;
use shogun_tests::{Army, Workspace};

use crate::figure::Figure;

const FILES: usize = 10_000;
const WARM_UP: usize = 4;
const SAMPLES: usize = 30;
const TARGET: f64 = 1.5;

pub(crate) async fn measure() -> Vec<Figure> {
    let workspace = Workspace::drill().configure(json!({ "isolation": { "default": true } }));
    for number in 0..FILES {
        workspace.write(file(number), format!("file {number}\n").repeat(40));
    }
    workspace.commit_all().await;
    let bare = |name: &str| workspace.home().join(name).display().to_string();
    for name in ["thread", "worker0", "worker1"] {
        workspace.git(&["worktree", "add", "--quiet", "-b", name, &bare(name)]).await;
    }
    let army = workspace.up().await;
    let thread = army.post("/api/threads", json!({})).await;
    let thread = thread["id"].as_str().expect("a thread has an id");

    // Two workers take turns, so each assignment has the other's change to catch up with.
    let mut samples = [const { Vec::new() }; 4];
    for round in 0..WARM_UP + SAMPLES {
        let (worker, changed) = (format!("worker{}", round % 2), file(round * 211));
        let timed = async |commands: &[(&str, &[&str])]| {
            let start = Instant::now();
            for (name, args) in commands {
                workspace
                    .git(&[&["-C", &bare(name), "-c", "maintenance.auto=false"], *args].concat())
                    .await;
            }
            start.elapsed()
        };
        let bare_ready = timed(&[(&worker, &["merge", "--quiet", "thread"])]).await;
        workspace.write(workspace.home().join(&worker).join(&changed), "changed\n");
        let bare_landed = timed(&[
            (&worker, &["add", "--all"]),
            (&worker, &["commit", "--quiet", "--message=Change"]),
            ("thread", &["merge", "--quiet", "--no-ff", "--no-edit", &worker]),
        ])
        .await;
        let (ready, landed) = assignment(&army, thread, round % 2 + 1, &changed).await;
        if round >= WARM_UP {
            let taken = [ready, bare_ready, landed, bare_landed];
            samples.iter_mut().zip(taken).for_each(|(all, one)| all.push(one));
        }
    }
    let changes = army.get(&format!("/api/threads/{thread}/changes")).await;
    assert_eq!(changes["files"].as_array().map(Vec::len), Some(WARM_UP + SAMPLES));

    let [ready, bare_ready, landed, bare_landed] = samples;
    let both = [("worktree ready", ready, bare_ready), ("change landed", landed, bare_landed)];
    both.into_iter().flat_map(|(label, ours, bare)| compare(label, ours, bare)).collect()
}

/// From the start of the ashigaru's turn to that of its command, and from the end of its turn to
/// that of the merge.
async fn assignment(army: &Army, thread: &str, number: usize, file: &str) -> (Duration, Duration) {
    let agent = format!("ashigaru{number}");
    let sent = army.send(thread, &agent, &format!("$ echo changed > {file}")).await;
    army.done(&sent).await;
    let turns = army.turns(thread).await;
    let last =
        |name: &str| turns.iter().rfind(|turn| turn.agent_id == name).expect("it had a turn");
    let (work, merge) = (last(&agent), last("merge"));
    let shown = army.agent_service().get_turn(GetTurnRequest { turn_id: work.id }).await;
    let command = shown.expect("the turn is stored").into_inner().output.remove(0);
    (between(work.started_at, command.started_at), between(work.ended_at, merge.ended_at))
}

fn between(start: Option<Timestamp>, end: Option<Timestamp>) -> Duration {
    let (start, end) = from_wire(start).zip(from_wire(end)).expect("both have a time");
    (end - start).to_std().expect("they are in order")
}

fn compare(label: &str, mut ours: Vec<Duration>, mut bare: Vec<Duration>) -> [Figure; 3] {
    ours.sort();
    bare.sort();
    let ratio = ours[(SAMPLES - 1) / 2].div_duration_f64(bare[(SAMPLES - 1) / 2]);
    [
        Figure::median(label, ours),
        Figure::median(&format!("{label}, bare git"), bare),
        Figure::new(format!("{label}, ratio"), ratio, "x").under(TARGET),
    ]
}

fn file(number: usize) -> String {
    format!("src/{:02}/{number}.txt", number % 100)
}
