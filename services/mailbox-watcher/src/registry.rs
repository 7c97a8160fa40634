//! The registry's mailbox service, as blocking calls for the courier's thread.

use futures::stream;
use shogun_mail::ThreadId;
use shogun_proto::v1::{
    AcceptRequest, AcceptResponse, ConfirmPurgeRequest, IncomingMail, ReportProblemRequest,
    ResolveThreadRequest, mailbox_service_client::MailboxServiceClient,
};
use shogun_rpc::{Context, Transport};
use tokio::{runtime::Handle, sync::mpsc};
use tokio_util::sync::CancellationToken;
use tonic::{Status, Streaming};

use crate::mailbox::{Letter, Verdict};

pub(crate) struct Registry {
    client: MailboxServiceClient<Transport>,
    watcher_id: String,
    line: Option<Line>,
    runtime: Handle,
    shutdown: CancellationToken,
}

/// An open `Accept` stream.
struct Line {
    requests: mpsc::UnboundedSender<AcceptRequest>,
    answers: Streaming<AcceptResponse>,
}

/// Letters whose verdicts are on their way. The stream is kept only if those are read, so an
/// answer can never be taken for a later one.
pub(crate) struct Offer {
    line: Line,
    letters: usize,
}

impl Registry {
    pub(crate) fn new(context: &Context, watcher_id: String) -> Self {
        Self {
            client: context.registry.mailbox(),
            watcher_id,
            line: None,
            runtime: Handle::current(),
            shutdown: context.shutdown.clone(),
        }
    }

    /// Begins to deliver `letters` in one commit.
    pub(crate) fn offer(&mut self, letters: &[Letter]) -> Result<Offer, Status> {
        let line = self.line.take().map_or_else(|| self.open_line(), Ok)?;
        let request = AcceptRequest {
            mail: letters.iter().map(incoming).collect(),
            watcher_id: self.watcher_id.clone(),
        };
        // A closed stream shows on its receiving side.
        let _ = line.requests.send(request);
        Ok(Offer { line, letters: letters.len() })
    }

    /// Waits for a verdict and a `traceparent` for each letter.
    pub(crate) fn verdicts(&mut self, offer: Offer) -> Result<Vec<(Verdict, String)>, Status> {
        let Offer { mut line, letters } = offer;
        let answer = self.wait(line.answers.message())?;
        let verdicts = answer.ok_or_else(|| Status::unavailable("it closed the stream"))?.verdicts;
        if verdicts.len() != letters {
            return Err(Status::internal("the registry did not give one verdict for each file"));
        }
        self.line = Some(line);
        let verdicts = verdicts.into_iter().map(|verdict| match verdict.rejection {
            reason if reason.is_empty() => (Verdict::Delivered, verdict.traceparent),
            reason => (Verdict::Rejected(reason), verdict.traceparent),
        });
        Ok(verdicts.collect())
    }

    pub(crate) fn last_active_thread(&self) -> Result<ThreadId, Status> {
        let response = self.wait(self.client.clone().resolve_thread(ResolveThreadRequest {}))?;
        response.get_ref().thread_id.parse().map_err(|error| Status::internal(format!("{error}")))
    }

    pub(crate) fn confirm_purge(&self, thread: ThreadId) -> Result<(), Status> {
        let request = ConfirmPurgeRequest { thread_id: thread.to_string() };
        self.wait(self.client.clone().confirm_purge(request)).map(drop)
    }

    pub(crate) fn report_problem(&self, problem: &str) -> Result<(), Status> {
        let request = ReportProblemRequest { problem: problem.to_owned() };
        self.wait(self.client.clone().report_problem(request)).map(drop)
    }

    /// The connection was lost, and the stream with it.
    pub(crate) fn disconnect(&mut self) {
        self.line = None;
    }

    fn open_line(&self) -> Result<Line, Status> {
        let (requests, mut queue) = mpsc::unbounded_channel();
        let queue = stream::poll_fn(move |context| queue.poll_recv(context));
        let answers = self.wait(self.client.clone().accept(queue))?.into_inner();
        Ok(Line { requests, answers })
    }

    fn wait<T>(&self, call: impl Future<Output = Result<T, Status>>) -> Result<T, Status> {
        let answer = self.runtime.block_on(self.shutdown.run_until_cancelled(call));
        answer.ok_or_else(|| Status::cancelled("the watcher is shutting down"))?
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
