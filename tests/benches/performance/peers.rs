//! The standard round on LangGraph and AutoGen, timed by `peer_round.py`.

use std::process::Command;

use serde_json::Value;
use shogun_tests::tools_dir;

use crate::figure::Figure;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peer_round.py");

/// LangGraph's median, then AutoGen's.
pub(crate) fn measure() -> [Figure; 2] {
    let python = tools_dir().join("peers/bin/python");
    let output = Command::new(&python).arg(SCRIPT).output().unwrap_or_else(|error| {
        panic!("{}: {error}; `scripts/bench` installs the peers", python.display())
    });
    let medians: Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{SCRIPT}: {}", String::from_utf8_lossy(&output.stderr)));
    [("LangGraph, one process, SQLite", "langgraph_ms"), ("AutoGen, storing nothing", "autogen_ms")]
        .map(|(label, key)| Figure::new(label, medians[key].as_f64().expect("a median"), "ms"))
}
