//! Finds and starts an agent's program, and sees it off.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::{process::Command, time::timeout};

use super::{Event, Events, Failure, FailureKind, Request};
use crate::process::Child;

pub(super) struct Program<'a> {
    /// A name on PATH, or a path.
    pub(super) command: &'a str,
    /// What a relative path starts from.
    pub(super) root: &'a Path,
    pub(super) env: &'a BTreeMap<String, String>,
    /// What to do if it is missing.
    pub(super) remedy: &'a str,
}

impl Program<'_> {
    /// A variable as the program would see it.
    pub(super) fn variable(&self, name: &str) -> Option<OsString> {
        let own = self.env.get(name).map(OsString::from);
        own.or_else(|| std::env::var_os(name)).filter(|value| !value.is_empty())
    }

    /// Says where it is and what it would log in with: one of `keys`, set in its environment or
    /// named in one of `files`. This errs towards yes, as the first call settles it.
    pub(super) fn check(
        &self,
        keys: &[&str],
        files: &[PathBuf],
        log_in: &str,
    ) -> Result<String, Failure> {
        let path = self.locate()?;
        let names_one = |text: String| keys.iter().any(|key| text.contains(key));
        if let Some(key) = keys.iter().find(|key| self.variable(key).is_some()) {
            Ok(format!("{}, with {key}", path.display()))
        } else if files.iter().any(|file| fs::read_to_string(file).is_ok_and(names_one)) {
            Ok(format!("{}, logged in", path.display()))
        } else {
            let message = format!("`{}` has no login and no key", self.command);
            Err(Failure::new(FailureKind::NotLoggedIn, message).with_remedy(log_in))
        }
    }

    pub(super) fn locate(&self) -> Result<PathBuf, Failure> {
        which::which_in(self.command, self.variable("PATH"), self.root).map_err(|_| {
            Failure::new(FailureKind::NotInstalled, format!("`{}` was not found", self.command))
                .with_remedy(self.remedy)
        })
    }

    pub(super) fn start(
        &self,
        request: &Request<'_>,
        prepare: impl FnOnce(&mut Command),
    ) -> Result<Child, Failure> {
        let mut command = request.processes.command(self.locate()?);
        prepare(&mut command);
        command.current_dir(request.directory).envs(self.env);
        request.processes.spawn(command).map_err(|error| {
            let (name, directory) = (self.command, request.directory.display());
            Failure::new(FailureKind::Crash, format!("cannot start {name} in {directory}: {error}"))
        })
    }
}

/// Shows what a child that is being ended last printed. It may be a question that nobody saw.
pub(super) fn tell_last_words(child: &mut Child, events: &Events) {
    let words = child.last_words();
    if !words.is_empty() {
        events.emit(Event::notice(words));
    }
}

/// Gives a child that has answered the time to save its session.
pub(super) async fn let_leave(child: &mut Child) {
    const PATIENCE: Duration = Duration::from_secs(10);

    let _ = timeout(PATIENCE, async {
        while child.next_line().await.is_some() {}
        child.wait().await
    })
    .await;
}
