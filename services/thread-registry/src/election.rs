//! Waits for the right to write. On SQLite there is nothing to wait for.

use std::time::Duration;

use tokio::{task::spawn_blocking, time::sleep};

use crate::store::{Candidate, Outcome, Store};

/// The lock is polled, because a query that waited for it would hold back the server's vacuuming.
const INTERVAL: Duration = Duration::from_millis(200);

pub(crate) async fn win(mut candidate: Candidate) -> anyhow::Result<Store> {
    let mut told = String::new();
    loop {
        let outcome;
        (outcome, candidate) = spawn_blocking(move || (candidate.attempt(), candidate)).await?;
        let reason = match outcome? {
            Outcome::Won(store) => {
                if !told.is_empty() {
                    tracing::info!("this registry is now the active one");
                }
                return Ok(store);
            }
            Outcome::Taken => "another registry is the active one".to_owned(),
            Outcome::Unreachable(cause) => format!("PostgreSQL is out of reach: {cause}"),
        };
        if reason != told {
            tracing::warn!("standing by: {reason}");
            told = reason;
        }
        sleep(INTERVAL).await;
    }
}
