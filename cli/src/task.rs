//! What `run` and `task` share: describing a new task, and following one until it rests.

mod new;
mod report;

use std::{
    io::{self, IsTerminal as _},
    path::PathBuf,
    thread,
    time::Duration,
};

use anyhow::Context as _;
use clap::{Args, ValueHint};
use shogun_config::Flags;
use shogun_proto::v1::{self, Task, TaskState, TaskStatus};
use shogun_rpc::{Reconnect, is_passing};
use tokio::{sync::oneshot, time::sleep};
use uuid::Uuid;

use self::report::Progress;
pub(crate) use self::{
    new::{NewTask, read_text},
    report::{Report, describe, standing},
};
use crate::{
    client::{Client, RegistryAddress, refusal},
    exit::{Exit, usage},
    order::{self, Reporting},
    root::Root,
    session::Session,
    signals::Interrupts,
    terminal::{note, print, print_json},
};

/// Where the tasks are.
#[derive(Args)]
pub(crate) struct Place {
    /// The same as --root
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath, display_order = 100)]
    project: Option<PathBuf>,
    #[command(flatten)]
    registry: RegistryAddress,
}

impl Place {
    pub(crate) fn client(&self, root: &Root, provider: Option<String>) -> anyhow::Result<Client> {
        let project = self.project.clone().map(Root::at);
        let flags = Flags { provider, ..Flags::default() };
        Client::new(project.as_ref().unwrap_or(root).settings(flags)?, &self.registry)
    }
}

/// What sets a task going.
pub(crate) enum Start {
    Create(Box<v1::CreateTaskRequest>),
    Advance { id: String },
    Resume { id: String, max_iterations: Option<u32> },
    Answer { id: String, answer: String },
}

impl Start {
    pub(crate) async fn send(&self, client: &Client) -> anyhow::Result<Task> {
        let key = Uuid::new_v4().to_string();
        let sending = client.call(async |registry| {
            let (mut tasks, idempotency_key) = (registry.tasks(), key.clone());
            Ok(match self {
                Self::Create(request) => {
                    let request = v1::CreateTaskRequest { idempotency_key, ..*request.clone() };
                    tasks.create_task(request).await?.map(|answer| answer.task)
                }
                Self::Advance { id } => {
                    let request = v1::AdvanceTaskRequest { task_id: id.clone(), idempotency_key };
                    tasks.advance_task(request).await?.map(|answer| answer.task)
                }
                Self::Resume { id, max_iterations } => {
                    let (task_id, max_iterations) = (id.clone(), *max_iterations);
                    let request =
                        v1::ResumeTaskRequest { task_id, max_iterations, idempotency_key };
                    tasks.resume_task(request).await?.map(|answer| answer.task)
                }
                Self::Answer { id, answer } => {
                    let (task_id, answer) = (id.clone(), answer.clone());
                    let request = v1::AnswerTaskRequest { task_id, answer, idempotency_key };
                    tasks.answer_task(request).await?.map(|answer| answer.task)
                }
            })
        });
        whole(sending.await?)
    }

    /// Starts the services if need be, and reports on the task until it rests or needs the king.
    pub(crate) async fn follow(
        self,
        client: &Client,
        reporting: Reporting,
    ) -> anyhow::Result<Exit> {
        let provider = match &self {
            Self::Create(request) => request.provider.clone(),
            Self::Advance { id } | Self::Resume { id, .. } | Self::Answer { id, .. } => {
                find(client, id).await?.provider
            }
        };
        let interrupts = Interrupts::catch()?;
        let work = async {
            // A task that may have been stored must be heard of, or it could not be cancelled.
            let given_up = async {
                interrupts.first.cancelled().await;
                sleep(Duration::from_secs(2)).await;
            };
            let task = tokio::select! {
                task = self.send(client) => task?,
                () = given_up => return Ok(Exit::Stopped),
            };
            Follower { client, reporting, progress: Progress::new(&task), task }
                .run(&interrupts)
                .await
        };
        let provider = Some(provider).filter(|name| !name.is_empty());
        let session = Session::new(client, &interrupts, "run").provider(provider);
        Ok(session.with_army(Box::pin(work)).await?.unwrap_or(Exit::Stopped))
    }
}

struct Follower<'a> {
    client: &'a Client,
    reporting: Reporting,
    task: Task,
    progress: Progress,
}

impl Follower<'_> {
    async fn run(mut self, interrupts: &Interrupts) -> anyhow::Result<Exit> {
        if !self.reporting.quiet {
            note(&format!("Task {}", self.task.id));
        }
        let exit = match interrupts.first.run_until_cancelled(self.until_at_rest()).await {
            Some(exit) => exit.context("lost the task, which goes on at the next start")?,
            None => {
                let cancelling = cancel(self.client, &self.task.id);
                let cancelled = interrupts.second.run_until_cancelled(cancelling).await;
                self.task =
                    cancelled.context("the task may still run; use `shogun task cancel`")??;
                exit_of(&self.task)
            }
        };
        if self.reporting.json {
            print_json(&Report::of(self.task))?;
        } else {
            print(&standing(&self.task))?;
        }
        Ok(exit)
    }

    async fn until_at_rest(&mut self) -> anyhow::Result<Exit> {
        loop {
            if self.task.state() == TaskState::Running {
                let (client, thread_id) = (self.client, self.task.thread_id.clone());
                let quiet = self.reporting.quiet;
                tokio::select! {
                    rested = self.watch() => rested?,
                    held = order::until_held(client, &thread_id, quiet) => return held,
                }
            }
            let is_attended = io::stdin().is_terminal() && !self.reporting.json;
            if self.task.state() != TaskState::Asking || !is_attended {
                return Ok(exit_of(&self.task));
            }
            note(&format!(
                "{}\nYour answer (empty to answer later):",
                self.task.questions.join("\n")
            ));
            let Some(answer) = typed_line().await else { return Ok(Exit::Asking) };
            self.task =
                Start::Answer { id: self.task.id.clone(), answer }.send(self.client).await?;
        }
    }

    async fn watch(&mut self) -> anyhow::Result<()> {
        let mut reconnect = Reconnect::default();
        loop {
            let request = || v1::WatchTaskRequest { task_id: self.task.id.clone() };
            let opening =
                self.client.call(async |registry| registry.tasks().watch_task(request()).await);
            let mut changes = opening.await?;
            let broken = loop {
                match changes.message().await {
                    Ok(Some(change)) => self.take_in(whole(change.task)?),
                    Ok(None) => break tonic::Status::unavailable("it closed the connection"),
                    Err(status) if is_passing(&status) => break status,
                    Err(status) => return Err(refusal(&status)),
                }
                if self.task.state() != TaskState::Running {
                    return Ok(());
                }
            };
            reconnect.wait(&broken).await;
        }
    }

    fn take_in(&mut self, mut change: Task) {
        let first = change.iterations.first().map_or(u32::MAX, |iteration| iteration.number);
        self.task.iterations.retain(|iteration| iteration.number < first);
        change.iterations.splice(0..0, self.task.iterations.drain(..));
        self.task = change;
        if !self.reporting.quiet {
            self.progress.news(&self.task).iter().for_each(|line| note(line));
        }
    }
}

/// Newest first. A workspace's own are read from its files, so that looking starts nothing.
pub(crate) async fn list(client: &Client) -> anyhow::Result<Vec<Task>> {
    if client.is_remote {
        let listing = client
            .call(async |registry| registry.tasks().list_tasks(v1::ListTasksRequest {}).await);
        return Ok(listing.await?.tasks);
    }
    Ok(shogun_task_engine::stored_tasks(&client.settings.workspace)?)
}

pub(crate) async fn find(client: &Client, id: &str) -> anyhow::Result<Task> {
    if client.is_remote {
        let request = || v1::GetTaskRequest { task_id: id.to_owned() };
        return whole(
            client.call(async |registry| registry.tasks().get_task(request()).await).await?.task,
        );
    }
    let found = list(client).await?.into_iter().find(|task| task.id == id);
    found.ok_or_else(|| usage(format!("there is no task {id:?}; `shogun task list` lists them")))
}

pub(crate) async fn cancel(client: &Client, id: &str) -> anyhow::Result<Task> {
    let request = || v1::CancelTaskRequest { task_id: id.to_owned() };
    whole(client.call(async |registry| registry.tasks().cancel_task(request()).await).await?.task)
}

pub(crate) fn whole(task: Option<Task>) -> anyhow::Result<Task> {
    task.context("the task-engine's answer is incomplete")
}

fn exit_of(task: &Task) -> Exit {
    match task.status() {
        TaskStatus::Unspecified if task.state() == TaskState::Asking => Exit::Asking,
        TaskStatus::Unspecified | TaskStatus::Completed => Exit::Done,
        TaskStatus::MaxIterations => Exit::Held,
        TaskStatus::Error => Exit::Failed,
        TaskStatus::Cancelled => Exit::Stopped,
    }
}

/// On a thread that nothing waits for, since a read of the terminal cannot be called off.
async fn typed_line() -> Option<String> {
    let (sender, line) = oneshot::channel();
    thread::spawn(move || sender.send(io::stdin().lines().next()));
    line.await.ok().flatten()?.ok().filter(|line| !line.trim().is_empty())
}
