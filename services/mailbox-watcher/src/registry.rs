//! The registry's mailbox service, as blocking calls for the courier's thread.

use shogun_mail::ThreadId;
use shogun_proto::v1::{
    AcceptRequest, AcceptResponse, ConfirmPurgeRequest, IncomingMail, ReportProblemRequest,
    ResolveThreadRequest, mailbox_service_client::MailboxServiceClient,
};
use shogun_rpc::{Context, Transport};
use tokio::{runtime::Handle, task::JoinHandle};
use tokio_util::sync::CancellationToken;
use tonic::{Response, Status};

use crate::mailbox::{Letter, Verdict};

pub(crate) struct Registry {
    client: MailboxServiceClient<Transport>,
    watcher_id: String,
    runtime: Handle,
    shutdown: CancellationToken,
}

/// An `Accept` that is under way.
pub(crate) struct Offer {
    call: JoinHandle<Result<Response<AcceptResponse>, Status>>,
    letters: usize,
}

impl Registry {
    pub(crate) fn new(context: &Context, watcher_id: String) -> Self {
        Self {
            client: context.registry.mailbox(),
            watcher_id,
            runtime: Handle::current(),
            shutdown: context.shutdown.clone(),
        }
    }

    /// Begins to deliver `letters` in one commit.
    pub(crate) fn offer(&self, letters: &[Letter]) -> Offer {
        let request = AcceptRequest {
            mail: letters.iter().map(incoming).collect(),
            watcher_id: self.watcher_id.clone(),
        };
        let mut client = self.client.clone();
        let call = self.runtime.spawn(async move { client.accept(request).await });
        Offer { call, letters: letters.len() }
    }

    /// Waits for a verdict and a `traceparent` for each letter.
    pub(crate) fn verdicts(&self, offer: Offer) -> Result<Vec<(Verdict, String)>, Status> {
        let Offer { call, letters } = offer;
        let answer = async { call.await.map_err(|error| Status::cancelled(error.to_string()))? };
        let verdicts = self.wait(answer)?.verdicts;
        if verdicts.len() != letters {
            return Err(Status::internal("the registry did not give one verdict for each file"));
        }
        let verdicts = verdicts.into_iter().map(|verdict| match verdict.rejection {
            reason if reason.is_empty() => (Verdict::Delivered, verdict.traceparent),
            reason => (Verdict::Rejected(reason), verdict.traceparent),
        });
        Ok(verdicts.collect())
    }

    pub(crate) fn last_active_thread(&self) -> Result<ThreadId, Status> {
        let response = self.wait(self.client.clone().resolve_thread(ResolveThreadRequest {}))?;
        response.thread_id.parse().map_err(|error| Status::internal(format!("{error}")))
    }

    pub(crate) fn confirm_purge(&self, thread: ThreadId) -> Result<(), Status> {
        let request = ConfirmPurgeRequest { thread_id: thread.to_string() };
        self.wait(self.client.clone().confirm_purge(request)).map(drop)
    }

    pub(crate) fn report_problem(&self, problem: &str) -> Result<(), Status> {
        let request = ReportProblemRequest { problem: problem.to_owned() };
        self.wait(self.client.clone().report_problem(request)).map(drop)
    }

    fn wait<T>(
        &self,
        call: impl Future<Output = Result<Response<T>, Status>>,
    ) -> Result<T, Status> {
        let answer = self.runtime.block_on(self.shutdown.run_until_cancelled(call));
        Ok(answer.ok_or_else(|| Status::cancelled("the watcher is shutting down"))??.into_inner())
    }
}

fn incoming(letter: &Letter) -> IncomingMail {
    let (body, problem) = match &letter.body {
        Ok(body) => (body.clone(), String::new()),
        Err(problem) => (String::new(), problem.to_string()),
    };
    IncomingMail {
        name: letter.address.name.clone(),
        from: letter.address.from.clone(),
        to: letter.address.to.clone(),
        body,
        modified_at: Some(letter.modified().into()),
        title: letter.title().to_owned(),
        problem,
    }
}
