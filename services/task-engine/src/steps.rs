//! The work of each phase. A step reads the task and gives the event that it has earned.

mod execute;
mod intake;
mod judge;
mod summarize;

use std::{collections::HashMap, sync::Arc};

use serde::de::DeserializeOwned;
use serde_json::Value;
use shogun_proto::v1::{self, Failure, JobResult, Usage, work::Kind};
use shogun_rpc::Context;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    jobs::{self, Halt},
    prompt,
    snapshot::Snapshots,
    spec::{Agent, DRILL},
    store::Store,
    task::{Entry, Event, Iteration, Order, Phase, Status, Task},
};

const CLAUDE: &str = "claude";

/// Does the steps of one task in one order.
pub(crate) struct Steps<'a> {
    context: &'a Context,
    store: &'a Arc<Store>,
    order: &'a Order,
    snapshots: Option<Snapshots>,
    /// The diffs that later steps will show, by their two snapshots.
    diffs_ahead: HashMap<(String, String), AbortOnDropHandle<anyhow::Result<String>>>,
    /// By the jobs of the step under way.
    used: Usage,
}

impl<'a> Steps<'a> {
    pub(crate) fn new(context: &'a Context, store: &'a Arc<Store>, order: &'a Order) -> Self {
        let (snapshots, diffs_ahead, used) = Default::default();
        Self { context, store, order, snapshots, diffs_ahead, used }
    }

    pub(crate) async fn next(&mut self, task: &Task) -> Entry {
        let event = match (task.phase(), task.current()) {
            (Phase::Intake, _) => self.intake(task).await,
            (_, None) => self.prepare(task).await,
            (Phase::Executing, Some(iteration)) => self.execute(task, iteration).await,
            (Phase::Summarizing, Some(iteration)) => self.summarize(task, iteration).await,
            (_, Some(iteration)) => self.judge(task, iteration).await,
        };
        let event = event.unwrap_or_else(|halt| match halt {
            Halt::Stopped => stopped(),
            Halt::Broken(reason) => Event::Ended { status: Status::Error, reason },
        });
        Entry { usage: std::mem::take(&mut self.used), ..Entry::now(event) }
    }

    async fn job(&mut self, task: &Task, name: &str, work: Kind) -> Result<JobResult, Halt> {
        let name = format!("{}/{name}", task.iteration_number());
        let result = jobs::run(&self.context.registry, self.order, &name, work).await?;
        self.used += result.usage.unwrap_or_default();
        Ok(result)
    }

    async fn ask(
        &mut self,
        task: &Task,
        agent: Agent,
        prompt: String,
        schema: &Value,
    ) -> Result<JobResult, Halt> {
        let (spec, is_executor) = (&task.spec, agent == Agent::Executor);
        // The file's model beats the configuration's, except one chosen for this very step.
        let settings = &self.context.settings;
        let has_own =
            !is_executor && settings.config.models.iter().any(|(key, _)| key == agent.id());
        let is_on_claude = spec.provider_of(agent.id(), settings) == Some(CLAUDE);
        let claude_model = spec.claude_model.clone().unwrap_or_default();
        let tools = spec.allowed_tools.clone().filter(|_| is_executor);
        let step = v1::ModelStep {
            agent_id: agent.id().to_owned(),
            instructions: prompt::instructions(spec, agent),
            prompt,
            schema: schema.to_string(),
            provider: spec.provider.clone().unwrap_or_default(),
            model: if is_on_claude && !has_own { claude_model.clone() } else { String::new() },
            claude_model,
            allowed_tools: tools.map(|names| v1::ToolList { names }),
            // Not even a configuration that gives everyone `full` lets the judge change its case.
            permission: if agent == Agent::Judge { "read" } else { "" }.to_owned(),
            max_turns: spec.max_turns.get(&agent).copied().unwrap_or_default(),
            timeout_ms: spec.step_timeout.map_or(0, |timeout| timeout.millis()),
            raw_log: if is_executor && spec.raw_log { self.raw_log(task) } else { String::new() },
            drill_script: if is_executor { spec.task.clone() } else { String::new() },
            ..v1::ModelStep::default()
        };
        self.job(task, agent.id(), Kind::ModelStep(step)).await
    }

    fn raw_log(&self, task: &Task) -> String {
        let workspace = &self.context.settings.workspace;
        let folder = match &task.spec.raw_log_dir {
            Some(shared) => workspace.root().join(shared).join(&task.id),
            None => workspace.tasks().join(&task.id).join("logs"),
        };
        let file = folder.join(format!("iteration-{}.jsonl", task.iteration_number()));
        // A runner may have the workspace mounted elsewhere.
        file.strip_prefix(workspace.root()).unwrap_or(&file).to_string_lossy().into_owned()
    }

    async fn snapshots(&mut self, task: &Task) -> Result<&mut Snapshots, Halt> {
        let snapshots = match self.snapshots.take() {
            Some(open) => open,
            None => {
                let directory = task.current().and_then(|at| at.start.directory.as_deref());
                Snapshots::open(&self.context.settings.workspace, task, directory).await?
            }
        };
        Ok(self.snapshots.insert(snapshots))
    }

    /// From the snapshot `from` to what the iteration's executor left.
    async fn diff(&mut self, task: &Task, from: &str, to: &Iteration) -> Result<String, Halt> {
        let to = to.execution.as_ref().map_or(from, |execution| &execution.snapshot);
        if let Some(ahead) = self.diffs_ahead.remove(&(from.to_owned(), to.to_owned()))
            && let Ok(diff) = ahead.await
        {
            return Ok(diff?);
        }
        Ok(self.snapshots(task).await?.diff(from, to, &[], prompt::DIFF_BYTES).await?)
    }

    /// Starts on the summarizer's diff and the judge's, so that neither step waits for git.
    fn diff_ahead(&mut self, task: &Task, iteration: &Iteration, snapshots: &Snapshots, to: &str) {
        let summarizer = task.spec.provider_of(Agent::Summarizer.id(), &self.context.settings);
        let own = Some(iteration).filter(|_| summarizer != Some(DRILL));
        let first = task.iterations.first().map(Arc::as_ref).filter(|_| task.spec.needs_judge());
        let started = own.into_iter().chain(first).map(|since| {
            let ends = (since.start.snapshot.clone(), to.to_owned());
            let (snapshots, (from, to)) = (snapshots.clone(), ends.clone());
            let diff = async move { snapshots.diff(&from, &to, &[], prompt::DIFF_BYTES).await };
            (ends, AbortOnDropHandle::new(tokio::spawn(diff)))
        });
        self.diffs_ahead = started.collect();
    }
}

pub(crate) fn stopped() -> Event {
    Event::Ended { status: Status::Cancelled, reason: "it was stopped".into() }
}

/// `None` if the step failed or had no model.
fn answer<T: DeserializeOwned>(result: &JobResult) -> Option<T> {
    serde_json::from_str(&result.value).ok()
}

fn broken(step: &str, result: &JobResult) -> Halt {
    Halt::Broken(match &result.failure {
        Some(Failure { message, remedy, .. }) if !remedy.is_empty() => {
            format!("{step} failed: {message}\nTo mend it: {remedy}")
        }
        Some(Failure { message, .. }) => format!("{step} failed: {message}"),
        None => format!("{step} gave an answer that cannot be read"),
    })
}
