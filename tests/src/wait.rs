//! Waiting with a deadline that only a real hang can reach.

use std::time::Duration;

/// Long enough for a round of agent CLIs on a machine that is busy with other work.
pub const DEADLINE: Duration = Duration::from_secs(120);

pub(crate) const POLL: Duration = Duration::from_millis(20);

/// Awaits `future`, and panics naming `what` if it outlasts [`DEADLINE`].
pub async fn within<T>(what: &str, future: impl Future<Output = T>) -> T {
    match tokio::time::timeout(DEADLINE, future).await {
        Ok(value) => value,
        Err(_) => panic!("gave up waiting for {what} after {DEADLINE:?}"),
    }
}

/// Polls until `check` gives a value. For states that no event announces, such as a file's.
pub async fn eventually<T>(what: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    within(what, async {
        loop {
            if let Some(value) = check().await {
                return value;
            }
            tokio::time::sleep(POLL).await;
        }
    })
    .await
}
