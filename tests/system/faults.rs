//! A short run of the fault harness, and the faults that are not a process's death.

mod reader;
mod storage;

use shogun_tests::faults;

#[tokio::test]
async fn every_promise_holds_through_a_short_run_of_faults() {
    let report = faults::run(1, 24).await;
    assert!(report.violations.is_empty(), "{report}");
    assert!(report.faults == 24 && report.orders > 6, "{report}");
}
