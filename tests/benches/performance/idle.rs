//! The memory of `up` and all its services while nothing happens. Linux only.

use std::time::Duration;

use shogun_tests::{SERVICES, Workspace};

use crate::figure::Figure;
use crate::round::standard_round;

const REST: Duration = Duration::from_secs(2);

pub(crate) async fn measure() -> Vec<Figure> {
    let workspace = Workspace::drill();
    let army = workspace.up().await;
    let mut named = vec![("up", army.up.pid())];
    for name in SERVICES {
        named.push((name, army.service(name).await.pid));
    }
    standard_round(&army).await;
    tokio::time::sleep(REST).await;

    let all = workspace.processes();
    let total = all.iter().map(|process| pss_mb(process.pid)).sum();
    let total = Figure::new(format!("PSS of all {} processes", all.len()), total, "MB").under(60.0);
    let shares =
        named.iter().map(|(name, pid)| Figure::new(format!("  {name}"), pss_mb(*pid), "MB"));
    [total].into_iter().chain(shares).collect()
}

/// Proportional set size, in which a shared page is divided among the processes that map it.
pub(crate) fn pss_mb(pid: u32) -> f64 {
    let rollup = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup"))
        .expect("memory is read from Linux's /proc");
    let kib = rollup.lines().find_map(|line| line.strip_prefix("Pss:")?.strip_suffix("kB"));
    let kib: f64 = kib.and_then(|kib| kib.trim().parse().ok()).expect("smaps_rollup states Pss");
    kib * 1024.0 / 1e6
}
