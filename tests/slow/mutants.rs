//! The fault harness must fail a shogun that lacks a safeguard. `scripts/slow/mutants.sh` builds one
//! for each patch in `mutants/`, and names it in `SHOGUN_BIN`.

use shogun_tests::faults::{self, Promise};

const FAULTS: usize = 40;
/// Where a fault lands is up to the scheduler, so one run may miss.
const SEEDS: u64 = 8;

#[expect(clippy::print_stdout, reason = "the violations are the demonstration")]
async fn is_caught(promise: Promise, words: &str) {
    for seed in 1..=SEEDS {
        let report = faults::run(seed, FAULTS).await;
        println!("{report}");
        if report.violations.iter().any(|(broken, how)| *broken == promise && how.contains(words)) {
            return;
        }
    }
    panic!("{SEEDS} runs found no breach of {promise:?}");
}

#[tokio::test]
async fn no_deduplication() {
    is_caught(Promise::Once, "was delivered twice").await;
}

#[tokio::test]
async fn no_lease_check() {
    is_caught(Promise::OneTurnAtATime, "which it did not complete").await;
}
