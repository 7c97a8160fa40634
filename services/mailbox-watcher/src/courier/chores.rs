//! Work that follows the registry's decisions. No mail waits for it: what fails, on a read-only
//! volume for example, is remembered and tried again.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use shogun_mail::ThreadId;

use super::Setback;
use crate::{
    mailbox::{Letter, Mailbox, Verdict},
    registry::Registry,
    trouble::Trouble,
};

const RETRY_PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Chores {
    /// Judged, but still in the inbox.
    unfiled: HashMap<PathBuf, (Letter, Verdict)>,
    purges: BTreeSet<ThreadId>,
    due: Option<Instant>,
    pub(super) trouble: Trouble,
}

impl Chores {
    pub(super) fn file(&mut self, mailbox: &Mailbox, letter: Letter, verdict: Verdict) {
        if let Verdict::Rejected(reason) = &verdict {
            tracing::warn!(file = ?letter.path, "rejected: {reason}");
        }
        if let Err(error) = mailbox.file(&letter, &verdict) {
            self.trouble.report(error);
            self.unfiled.insert(letter.path.clone(), (letter, verdict));
            self.due.get_or_insert_with(|| Instant::now() + RETRY_PAUSE);
        }
    }

    /// Whether the file has been judged. To offer it again would repeat a rejection's notice.
    pub(super) fn holds(&self, path: &Path) -> bool {
        self.unfiled.contains_key(path)
    }

    pub(super) fn purge(&mut self, thread: ThreadId) {
        self.purges.insert(thread);
        self.due = Some(Instant::now());
    }

    /// Does what is due, and returns when the rest will be.
    pub(super) fn work(&mut self, mailbox: &Mailbox, registry: &Registry) -> Option<Instant> {
        if self.due? > Instant::now() {
            return self.due;
        }
        let Self { unfiled, purges, trouble, .. } = self;
        let mut failed =
            |outcome: Result<(), Setback>| outcome.map_err(|error| trouble.report(error)).is_err();

        unfiled.retain(|_, (letter, verdict)| {
            let is_purged = letter.address.thread().is_some_and(|thread| purges.contains(&thread));
            !is_purged && failed(mailbox.file(letter, verdict).map_err(Setback::from))
        });
        purges.retain(|thread| failed(purge(*thread, mailbox, registry)));

        self.due = if unfiled.is_empty() && purges.is_empty() {
            trouble.clear();
            None
        } else {
            Some(Instant::now() + RETRY_PAUSE)
        };
        self.due
    }
}

fn purge(thread: ThreadId, mailbox: &Mailbox, registry: &Registry) -> Result<(), Setback> {
    mailbox.purge(thread)?;
    Ok(registry.confirm_purge(thread)?)
}
