//! Letters that are delivered and have yet to be moved to history.
//!
//! A delivery is often answered at once, and moving a file takes longer than posting one. So the
//! move waits for a lull, in which it holds up no mail.

use std::{
    mem,
    path::Path,
    time::{Duration, Instant},
};

use super::batch::Batch;
use crate::mailbox::Letter;

const LULL: Duration = Duration::from_millis(5);
/// Shorter than any agent's program takes to start, so that it finds its mail in history.
const LONGEST_WAIT: Duration = Duration::from_millis(50);
const HEAP: usize = 64;

#[derive(Default)]
pub(super) struct Tray {
    batch: Batch,
    /// When the first letter and the last were put in.
    filled: Option<(Instant, Instant)>,
}

impl Tray {
    pub(super) fn put(&mut self, letter: Letter, now: Instant) {
        self.batch.push(letter);
        self.filled.get_or_insert((now, now)).1 = now;
    }

    pub(super) fn holds(&self, path: &Path) -> bool {
        self.batch.holds(path)
    }

    /// When to empty it. `None` if it is empty.
    pub(super) fn due(&self) -> Option<Instant> {
        self.filled.map(|(first, last)| (last + LULL).min(first + LONGEST_WAIT))
    }

    /// Mail is coming in a burst, so there will be no lull.
    pub(super) fn is_heaped(&self) -> bool {
        self.batch.letters.len() >= HEAP || !self.batch.has_room()
    }

    pub(super) fn empty(&mut self) -> Vec<Letter> {
        mem::take(self).batch.letters
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::mailbox::Mailbox;

    #[test]
    fn steady_mail_cannot_put_the_move_off_for_ever() {
        let (_root, mailbox) = Mailbox::scratch();
        let path = mailbox.inbox().join("shogun/from/king/order.md");
        fs::write(&path, "march").unwrap();
        let (mut tray, start) = (Tray::default(), Instant::now());
        let mut due_after_one_at = |millis| {
            tray.put(mailbox.read(path.clone()).unwrap(), start + Duration::from_millis(millis));
            (tray.due().unwrap() - start).as_millis()
        };
        assert_eq!([0, 4, 44, 48].map(&mut due_after_one_at), [5, 9, 49, 50]);
        assert_eq!((tray.empty().len(), tray.due()), (4, None));
    }
}
