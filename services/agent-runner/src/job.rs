//! Runs jobs, each with processes of its own, so that none waits for another.

mod observer;
mod step;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use shogun_config::Settings;
use shogun_proto::{
    STEP_AGENTS,
    v1::{JobResult, SeatOffer, ShellCommand, StartJob, TurnEnded, work::Kind},
};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tracing::Instrument as _;

use crate::{
    console::Console,
    conversation::Transcript,
    isolation::{self, Isolation},
    lease::while_leased,
    process::{Mark, Processes},
    provider::{Failure, FailureKind, catalog},
    uplink::Uplink,
};

#[derive(Clone)]
pub(crate) struct Jobs {
    pub(crate) settings: Arc<Settings>,
    pub(crate) mark: Mark,
    pub(crate) suspended: watch::Receiver<bool>,
}

/// One attempt at a job.
struct Attempt<'a> {
    settings: &'a Arc<Settings>,
    suspended: &'a watch::Receiver<bool>,
    start: &'a StartJob,
    console: Console<'a>,
}

impl Jobs {
    pub(crate) fn offers(&self) -> Vec<SeatOffer> {
        let settings = &self.settings;
        let detected = catalog::detect(settings);
        let offer = |agent: &str| {
            let provider = settings.named_provider(agent).unwrap_or(detected);
            SeatOffer {
                agent_id: agent.into(),
                provider: provider.into(),
                model: settings.model(agent, provider).unwrap_or_default().into(),
                fallback_provider: settings.fallback_provider(agent).unwrap_or_default().into(),
            }
        };
        STEP_AGENTS.map(offer).into()
    }

    /// Always yields an end, since the registry waits for one.
    pub(crate) fn take(
        &self,
        start: StartJob,
        cancel: CancellationToken,
        uplink: Uplink,
    ) -> impl Future<Output = TurnEnded> + use<> {
        let Self { settings, mark, suspended } = self.clone();
        let span = tracing::info_span!("job", id = start.job_id, turn = start.turn_id);
        async move {
            let mark = mark.within(format_args!("job{}", start.turn_id));
            let processes = Processes::new(mark, settings.config.channels.token_variables());
            let transcript = Transcript::new(&start.provider, None);
            let console =
                Console { processes: &processes, transcript: &transcript, cancel: &cancel };
            let attempt =
                Attempt { settings: &settings, suspended: &suspended, start: &start, console };
            let mut result = JobResult::default();
            let outcome = tokio::select! {
                biased;
                outcome = while_leased(attempt.run(&mut result), &suspended, &cancel) => outcome,
                never = uplink.relay(start.turn_id, &transcript) => match never {},
            };
            processes.end_turn().await;
            if let Some(failure) = outcome.as_ref().err().filter(|_| !cancel.is_cancelled()) {
                tracing::warn!("the job failed: {failure}");
            }
            TurnEnded {
                turn_id: start.turn_id,
                cancelled: cancel.is_cancelled(),
                failure: outcome.err().map(Into::into),
                usage: Some(transcript.usage()),
                model: transcript.model().unwrap_or_else(|| result.model.clone()),
                output: transcript.items(),
                job_result: Some(result),
                ..TurnEnded::default()
            }
        }
        .instrument(span)
    }
}

impl Attempt<'_> {
    /// Fills in `result` as far as it gets.
    async fn run(&self, result: &mut JobResult) -> Result<(), Failure> {
        let attempt = isolation::Attempt { job: self.start.job_id, is_rerun: self.start.rerun };
        match self.start.work.as_ref().and_then(|work| work.kind.as_ref()) {
            Some(Kind::ModelStep(step)) => self.model_step(step, result).await,
            Some(Kind::ShellCommand(command)) => self.shell_command(command, result).await,
            Some(Kind::Checkpoint(checkpoint)) => {
                self.isolation().await?.checkpoint(attempt, checkpoint, result).await
            }
            Some(Kind::Git(operation)) => {
                self.isolation().await?.perform(attempt, operation, result).await
            }
            _ => Err(Failure::new(FailureKind::Refused, "this runner does not know such a job")
                .with_remedy("run the same version of shogun in every process")),
        }
    }

    async fn shell_command(
        &self,
        command: &ShellCommand,
        result: &mut JobResult,
    ) -> Result<(), Failure> {
        let directory = self.enter(&command.directory, result).await?;
        let ran = self.console.run(&command.command, &directory, limit(command.timeout_ms)).await?;
        (result.exit_code, result.timed_out) = (ran.exit_code, ran.exit_code.is_none());
        result.text = ran.output;
        Ok(())
    }

    async fn isolation(&self) -> Result<Isolation<'_>, Failure> {
        Isolation::of(self.settings, self.console, &self.start.thread_id).await
    }

    /// The folder to work in.
    async fn enter(&self, relative: &str, result: &mut JobResult) -> Result<PathBuf, Failure> {
        let root = self.settings.workspace.root();
        let top = match self.start.isolated {
            true => self.isolation().await?.enter("").await?.directory,
            false => root.to_owned(),
        };
        // An absolute path into the workspace must not lead out of an isolated thread's files.
        let relative = Path::new(relative).strip_prefix(root).unwrap_or(Path::new(relative));
        let directory: PathBuf = top.join(relative).components().collect();
        result.directory = directory.display().to_string();
        Ok(directory)
    }
}

fn limit(milliseconds: u64) -> Option<Duration> {
    (milliseconds > 0).then(|| Duration::from_millis(milliseconds))
}
