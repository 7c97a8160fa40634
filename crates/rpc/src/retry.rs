use std::time::Duration;

use backon::{BackoffBuilder as _, ExponentialBackoff, ExponentialBuilder};
use tonic::{Code, Status};

const LONGEST_WAIT: Duration = Duration::from_millis(500);

/// Whether the same call may succeed later: the registry is down, restarting or cannot store.
pub fn is_passing(status: &Status) -> bool {
    // A connection that breaks in mid-call surfaces under any of the last three codes.
    matches!(status.code(), Code::Unavailable | Code::Unknown | Code::Cancelled | Code::Internal)
}

/// Paces attempts to reach the registry: quickly at first, since services start together.
#[derive(Debug)]
pub struct Reconnect {
    delays: ExponentialBackoff,
    warned: bool,
}

impl Default for Reconnect {
    fn default() -> Self {
        let delays = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(2))
            .with_factor(1.4)
            .with_max_delay(LONGEST_WAIT)
            .without_max_times();
        Self { delays: delays.build(), warned: false }
    }
}

impl Reconnect {
    /// Waits before the next attempt. An outage that lasts is logged once, with its cause.
    pub async fn wait(&mut self, cause: &Status) {
        let delay = self.delays.next().unwrap_or(LONGEST_WAIT);
        if !self.warned && (delay >= LONGEST_WAIT || !is_passing(cause)) {
            self.warned = true;
            tracing::warn!("cannot reach the thread-registry, still trying: {}", cause.message());
        }
        tokio::time::sleep(delay).await;
    }

    /// Call when an attempt has succeeded.
    pub fn reset(&mut self) {
        if self.warned {
            tracing::info!("reached the thread-registry");
        }
        *self = Self::default();
    }
}
