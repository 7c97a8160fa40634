//! Decides when a service that ended is started again.

use std::time::Duration;

/// A process that lasted this long did start, so earlier trouble is forgotten.
const STEADY: Duration = Duration::from_secs(5);
const FIRST_DELAY: Duration = Duration::from_millis(50);
const LONGEST_DELAY: Duration = Duration::from_secs(2);
const MAX_FAILURES: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    /// From outside, which says nothing about whether it can run.
    Killed,
    /// By its own error or crash.
    Failed,
}

#[derive(Default)]
pub(super) struct Restarts {
    endings: u32,
    failures: u32,
}

impl Restarts {
    /// How long to wait before the next start, or `None` to give up.
    pub(super) fn after(&mut self, ending: Ending, lifetime: Duration) -> Option<Duration> {
        if lifetime >= STEADY {
            *self = Self::default();
        }
        let delay = match self.endings {
            0 => Duration::ZERO,
            earlier => FIRST_DELAY.saturating_mul(2u32.saturating_pow(earlier - 1)),
        };
        self.endings = self.endings.saturating_add(1);
        self.failures = if ending == Ending::Failed { self.failures + 1 } else { 0 };
        (self.failures < MAX_FAILURES).then_some(delay.min(LONGEST_DELAY))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_loop_backs_off_then_ends() {
        let mut restarts = Restarts::default();
        let delays = std::iter::from_fn(|| restarts.after(Ending::Failed, Duration::ZERO));
        let delays: Vec<_> = delays.map(|delay| delay.as_millis()).collect();
        assert_eq!(delays, [0, 50, 100, 200, 400, 800, 1600]);
    }

    #[test]
    fn a_service_that_is_killed_is_never_given_up() {
        let mut restarts = Restarts::default();
        let last = (0..100).map(|_| restarts.after(Ending::Killed, Duration::ZERO)).nth(99);
        assert_eq!(last, Some(Some(LONGEST_DELAY)));
        assert_eq!(restarts.after(Ending::Failed, STEADY), Some(Duration::ZERO));
    }
}
