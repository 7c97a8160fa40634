//! Codex, as one `codex exec --json` process for each call.

mod arguments;
mod failure;
mod stream;

use std::{env, ffi::OsString, fs, io::Write as _, path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use shogun_config::Settings;
use tempfile::NamedTempFile;
use tokio::{process::Command, time::timeout};

use self::stream::Stream;
use super::{Event, Failure, FailureKind, Finding, McpEndpoint, Provider, Request};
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

    fn variable(&self, name: &str) -> Option<OsString> {
        let own = self.settings.config.codex.env.get(name).map(OsString::from);
        own.or_else(|| env::var_os(name)).filter(|value| !value.is_empty())
    }

    fn program(&self) -> Result<PathBuf, Failure> {
        let name = &self.settings.config.codex.command;
        which::which_in(name, self.variable("PATH"), self.settings.workspace.root()).map_err(|_| {
            Failure::new(
                FailureKind::NotInstalled,
                format!("Codex is not installed: no {name:?} found"),
            )
            .with_remedy("run `npm install -g @openai/codex`, or set codex.command")
        })
    }

    fn login(&self) -> Option<Login> {
        let home = self.variable("CODEX_HOME").map(PathBuf::from);
        let home = home.or_else(|| Some(PathBuf::from(self.variable("HOME")?).join(".codex")));
        let file = |name| home.as_ref().map(|home| home.join(name));
        let own_config = file("config.toml").and_then(|file| fs::read_to_string(file).ok());
        let sets = |key: &str| {
            let mut lines = own_config.iter().flat_map(|text| text.lines());
            self.settings.config.codex.config.contains_key(key)
                || lines.any(|line| line.split('=').next().is_some_and(|name| name.trim() == key))
        };
        if sets("model_provider") {
            Some(Login::Own("with a model provider of its own"))
        } else if self.variable(KEY).is_some() {
            Some(Login::Own("with CODEX_API_KEY"))
        } else if file("auth.json").is_some_and(|file| file.is_file()) {
            Some(Login::Own("logged in"))
        } else if sets("cli_auth_credentials_store") {
            Some(Login::Own("with its login in a keyring"))
        } else {
            self.variable("OPENAI_API_KEY").map(Login::OpenAiKey)
        }
    }

    fn command(&self, processes: &Processes) -> Result<Command, Failure> {
        let mut command = processes.command(self.program()?);
        command.envs(&self.settings.config.codex.env);
        if let Some(Login::OpenAiKey(key)) = self.login() {
            command.env(KEY, key);
        }
        Ok(command)
    }
}

#[async_trait]
impl Provider for Codex {
    async fn send(&mut self, request: &Request<'_>) -> Result<(), Failure> {
        let schema = request.schema.map(schema_file).transpose().map_err(|error| {
            Failure::new(FailureKind::Refused, format!("cannot write the output schema: {error}"))
        })?;
        let schema_path = schema.as_ref().map(NamedTempFile::path);
        let mut command = self.command(request.processes)?;
        command.args(arguments::exec(&self.settings, &self.agent_id, request, schema_path));
        command.current_dir(request.directory);
        command.envs(request.mcp.map(|mcp| (McpEndpoint::CREDENTIAL_VARIABLE, &mcp.credential)));
        let mut child = spawn(request.processes, command)?;
        child.feed(request.prompt.to_owned());

        let followed = request.cancel.run_until_cancelled(follow(&mut child, request)).await;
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

    fn check(&self) -> Result<String, Failure> {
        let program = self.program()?;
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
        let mut command = self.command(processes)?;
        command.args(["sandbox", "--", "/bin/sh", "-c", ":"]);
        command.current_dir(self.settings.workspace.root());
        let mut child = spawn(processes, command)?;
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

fn spawn(processes: &Processes, command: Command) -> Result<Child, Failure> {
    processes.spawn(command).map_err(|error| {
        let failure = Failure::new(FailureKind::Crash, format!("cannot start Codex: {error}"));
        match error.kind() {
            std::io::ErrorKind::ArgumentListTooLong => {
                Failure { kind: FailureKind::Refused, ..failure }
                    .with_remedy("shorten the files in .shogun/prompts, or codex.config")
            }
            _ => failure,
        }
    })
}

/// Returns early on a failure that Codex would go on retrying.
async fn follow(child: &mut Child, request: &Request<'_>) -> Result<(), Failure> {
    /// Once the turn is over, Codex only has its session to save.
    const TIME_TO_LEAVE: Duration = Duration::from_secs(10);

    let mut stream = Stream::new(request.session);
    while let Some(line) = child.next_line().await {
        for event in stream.read(&line)? {
            request.events.emit(event);
        }
        if let Some(outcome) = stream.take_outcome() {
            let _ = timeout(TIME_TO_LEAVE, child.wait()).await;
            return outcome;
        }
    }
    let exit = child.wait().await;
    Err(failure::of_exit(exit, stream.last_remark()))
}

fn schema_file(schema: &serde_json::Value) -> std::io::Result<NamedTempFile> {
    let mut file = NamedTempFile::with_suffix(".json")?;
    file.write_all(schema.to_string().as_bytes())?;
    Ok(file)
}
