//! Reports work that keeps failing, without filling the log of a disk that may be full.

use std::{
    fmt::Display,
    time::{Duration, Instant},
};

const REMINDER: Duration = Duration::from_secs(60);

/// The failures of one kind of work that is tried again and again.
#[derive(Default)]
pub(crate) struct Trouble {
    reported: Option<Instant>,
}

impl Trouble {
    pub(crate) fn report(&mut self, error: impl Display) {
        if self.reported.is_none_or(|at| at.elapsed() >= REMINDER) {
            tracing::error!("{error}; nothing is lost, and it will be tried again");
            self.reported = Some(Instant::now());
        }
    }

    /// The work succeeded, so its next failure is news.
    pub(crate) fn clear(&mut self) {
        self.reported = None;
    }
}
