//! Runs the `git` program.

use std::{
    ffi::{OsStr, OsString},
    io,
    path::{Path, PathBuf},
};

use super::{Credit, Error, Result};
use crate::{console::Console, process::Captured};

/// Laid over the user's configuration.
const SETTINGS: [&str; 8] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "advice.addEmbeddedRepo=false",
    "submodule.recurse=false",
];
/// Set when shogun is started from a hook, and then they would aim git at the user's index.
const AIMING_VARIABLES: [&str; 4] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

/// Git, aimed at one working tree and one index.
#[derive(Clone)]
pub(super) struct Git<'a> {
    console: Console<'a>,
    directory: PathBuf,
    variables: Vec<(&'static str, OsString)>,
    is_cancellable: bool,
}

impl<'a> Git<'a> {
    pub(super) fn new(console: Console<'a>, directory: &Path) -> Self {
        let (directory, variables) = (directory.to_owned(), Vec::new());
        Self { console, directory, variables, is_cancellable: true }.signing_as("shogun")
    }

    pub(super) fn with(mut self, variable: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((variable, value.as_ref().to_owned()));
        self
    }

    /// For a command that must not be left half done.
    pub(super) fn to_the_end(&self) -> Self {
        Self { is_cancellable: false, ..self.clone() }
    }

    fn signing_as(self, name: &str) -> Self {
        let address = format!("{name}@shogun.invalid");
        (self.with("GIT_AUTHOR_NAME", name).with("GIT_AUTHOR_EMAIL", &address))
            .with("GIT_COMMITTER_NAME", name)
            .with("GIT_COMMITTER_EMAIL", address)
    }

    /// Gives any exit code, and at most `limit` bytes of output.
    pub(super) async fn capture(&self, args: &[&str], limit: usize) -> Result<Captured> {
        let mut command = self.console.processes.command("git");
        for variable in AIMING_VARIABLES {
            command.env_remove(variable);
        }
        command.envs(self.variables.iter().cloned()).env("LC_ALL", "C");
        command.args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting])).args(args);
        command.current_dir(&self.directory);
        let captured = tokio::select! {
            biased;
            cancelled = self.console.cancelled(), if self.is_cancellable => return Err(cancelled.into()),
            captured = self.console.processes.capture(command, limit) => captured,
        };
        captured.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound if self.directory.is_dir() => {
                Error::Unfit("git is not installed, or is not on PATH".into())
            }
            _ => failed(args, error.to_string()),
        })
    }

    /// Whether the command said yes, with exit code 0, or no, with 1; and what it printed.
    pub(super) async fn ask(&self, args: &[&str]) -> Result<(bool, String)> {
        let Captured { code, stdout, stderr, .. } = self.capture(args, usize::MAX).await?;
        match code {
            Some(code @ (0 | 1)) => Ok((code == 0, text(&stdout))),
            _ => Err(failed(args, stderr)),
        }
    }

    /// What a command that must succeed printed, less the last newline.
    pub(super) async fn run(&self, args: &[&str]) -> Result<String> {
        Ok(text(&self.read(args, usize::MAX).await?.stdout))
    }

    /// As [`Self::run`], for output that may be large or not be text.
    pub(super) async fn read(&self, args: &[&str], limit: usize) -> Result<Captured> {
        let captured = self.capture(args, limit).await?;
        match captured.code == Some(0) || captured.is_cut {
            true => Ok(captured),
            false => Err(failed(args, captured.stderr)),
        }
    }

    pub(super) async fn commit_tree(
        &self,
        tree: &str,
        parents: &[&str],
        credit: Credit<'_>,
    ) -> Result<String> {
        let message = credit.message.replace('\0', "");
        let mut args = vec!["commit-tree", "--no-gpg-sign", "-m", &message, tree];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        self.clone().signing_as(credit.author).run(&args).await
    }
}

/// The fields of what a command printed with `-z`.
pub(super) fn fields(output: &str) -> impl Iterator<Item = &str> {
    output.split_terminator('\0')
}

fn text(output: &[u8]) -> String {
    String::from_utf8_lossy(output.strip_suffix(b"\n").unwrap_or(output)).into_owned()
}

fn failed(args: &[&str], cause: String) -> Error {
    Error::Git { command: args.first().copied().unwrap_or_default().to_owned(), cause }
}
