//! Codex, as one `codex exec --json` process for each call.

mod arguments;
mod failure;
#[cfg(test)]
mod fuzz;
mod native;
mod stream;
mod strict;

use std::{ffi::OsString, fs, path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use shogun_config::Settings;
use tempfile::NamedTempFile;
use tokio::time::timeout;

use self::{arguments::Reopening, stream::Stream};
use super::{
    Event, Failure, FailureKind, Finding, McpEndpoint, Provider, Request,
    program::{self, Program},
};
use crate::process::{Child, Processes};

const KEY: &str = "CODEX_API_KEY";

pub(super) struct Codex {
    settings: Arc<Settings>,
    agent_id: String,
}

enum Login {
    /// Codex finds it by itself.
    Own(&'static str),
    /// `codex exec` reads a key only under its own name for it.
    OpenAiKey(OsString),
}

impl Codex {
    pub(super) fn new(settings: Arc<Settings>, agent_id: &str) -> Self {
        Self { settings, agent_id: agent_id.to_owned() }
    }

    fn program(&self) -> Program<'_> {
        let config = &self.settings.config.codex;
        Program {
            command: &config.command,
            root: self.settings.workspace.root(),
            env: &config.env,
            remedy: "run `npm install -g @openai/codex`, or set codex.command",
        }
    }

    fn login(&self) -> Option<Login> {
        let program = self.program();
        let home = program.variable("CODEX_HOME").map(PathBuf::from);
        let home = home.or_else(|| Some(PathBuf::from(program.variable("HOME")?).join(".codex")));
        let file = |name| home.as_ref().map(|home| home.join(name));
        let own_config = file("config.toml").and_then(|file| fs::read_to_string(file).ok());
        let sets = |key: &str| {
            let mut lines = own_config.iter().flat_map(|text| text.lines());
            self.settings.config.codex.config.contains_key(key)
                || lines.any(|line| line.split('=').next().is_some_and(|name| name.trim() == key))
        };
        if sets("model_provider") {
            Some(Login::Own("with a model provider of its own"))
        } else if program.variable(KEY).is_some() {
            Some(Login::Own("with CODEX_API_KEY"))
        } else if file("auth.json").is_some_and(|file| file.is_file()) {
            Some(Login::Own("logged in"))
        } else if sets("cli_auth_credentials_store") {
            Some(Login::Own("with its login in a keyring"))
        } else {
            program.variable("OPENAI_API_KEY").map(Login::OpenAiKey)
        }
    }

    async fn call(&self, request: &Request<'_>, reopening: Reopening) -> Result<(), Failure> {
        let schema = request.schema.filter(|schema| strict::is_accepted(schema));
        let schema =
            schema.map(|schema| program::temporary_file(&schema.to_string())).transpose()?;
        let program = self.program();
        let native = native::behind(&program.locate()?);
        let program = Program { command: native.as_deref().unwrap_or(program.command), ..program };
        let mut child = program.start(request.processes, request.directory, |command| {
            let schema = schema.as_ref().map(NamedTempFile::path);
            command.args(arguments::exec(
                &self.settings,
                &self.agent_id,
                request,
                schema,
                reopening,
            ));
            if let Some(mcp) = request.mcp {
                command.env(McpEndpoint::CREDENTIAL_VARIABLE, &mcp.credential);
            }
            if let Some(Login::OpenAiKey(key)) = self.login() {
                command.env(KEY, key);
            }
        })?;
        child.feed(request.prompt.to_owned());

        let followed =
            request.cancel.run_until_cancelled(follow(&mut child, request, reopening)).await;
        if followed.is_none() {
            let words = failure::without_noise(&child.last_words());
            if !words.is_empty() {
                request.events.emit(Event::notice(words));
            }
        }
        if child.is_running() {
            child.stop().await;
        }
        followed.unwrap_or(Ok(()))
    }
}

#[async_trait]
impl Provider for Codex {
    async fn send(&mut self, request: &Request<'_>) -> Result<(), Failure> {
        match self.call(request, Reopening::Resume).await {
            // The suspended turn of a runner that was cut off still holds the session's lock.
            Err(failure) if failure.message.contains("already has an active writer") => {
                self.call(request, Reopening::Fork).await
            }
            outcome => outcome,
        }
    }

    fn check(&self) -> Result<String, Failure> {
        let program = self.program().locate()?;
        let login = match self.login() {
            Some(Login::Own(how)) => how,
            Some(Login::OpenAiKey(_)) => "with OPENAI_API_KEY",
            None => return Err(failure::not_logged_in("it has no login and no key")),
        };
        Ok(format!("{}, {login}", program.display()))
    }

    /// A broken sandbox refuses every command without an event, so turns would seem to succeed.
    async fn diagnose(&self, processes: &Processes) -> Result<Finding, Failure> {
        const PATIENCE: Duration = Duration::from_secs(30);

        let description = self.check()?;
        let mut child =
            self.program().start(processes, self.settings.workspace.root(), |command| {
                command.args(["sandbox", "--", "/bin/sh", "-c", ":"]);
            })?;
        child.feed(String::new());
        let cause = match timeout(PATIENCE, child.wait()).await {
            Ok(exit) if exit.succeeded() => return Ok(Finding::Ready(description)),
            Ok(exit) => exit.to_string(),
            Err(_) => format!("no answer in {PATIENCE:?}"),
        };
        Err(Failure::new(FailureKind::Refused, format!("Codex's sandbox does not work: {cause}"))
            .with_remedy(
                "allow unprivileged user namespaces; or, inside a container that you trust, \
                 set permissions.default to \"full\"",
            ))
    }
}

/// Returns early on a failure that Codex would go on retrying.
async fn follow(
    child: &mut Child,
    request: &Request<'_>,
    reopening: Reopening,
) -> Result<(), Failure> {
    let mut stream = Stream::new(request.session.filter(|_| reopening == Reopening::Resume));
    while let Some(line) = child.next_line().await {
        for event in stream.read(&line)? {
            request.events.emit(event);
        }
        if let Some(outcome) = stream.take_outcome() {
            program::let_leave(child).await;
            return outcome;
        }
    }
    let exit = child.wait().await;
    Err(failure::of_exit(exit, stream.last_remark()))
}
