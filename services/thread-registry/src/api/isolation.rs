use shogun_mail::ThreadId;
use shogun_proto::v1::{self, GitAction, TurnOutcome, isolation_service_server::IsolationService};
use tonic::{Request, Response};

use super::{Answer, Api, thread_id};
use crate::{error::Error, step::Refusal};

#[tonic::async_trait]
impl IsolationService for Api {
    async fn set_isolation(
        &self,
        request: Request<v1::SetIsolationRequest>,
    ) -> Answer<v1::SetIsolationResponse> {
        let v1::SetIsolationRequest { thread_id: id, isolate } = request.into_inner();
        let thread = thread_id(&id)?;
        self.check_isolation(&id, Some(isolate)).await?;
        self.engine.step(move |step| step.isolate(thread, Some(isolate))).await?;
        Ok(Response::new(v1::SetIsolationResponse { thread: Some(self.thread(&id).await?) }))
    }

    async fn get_changes(
        &self,
        request: Request<v1::GetChangesRequest>,
    ) -> Answer<v1::GetChangesResponse> {
        let request = request.into_inner();
        let action = if request.as_one_patch { GitAction::Patch } else { GitAction::Review };
        let changes = self.git(thread_id(&request.thread_id)?, action).await?.changes;
        Ok(Response::new(v1::GetChangesResponse { changes: Some(changes.unwrap_or_default()) }))
    }

    async fn apply_changes(
        &self,
        request: Request<v1::ApplyChangesRequest>,
    ) -> Answer<v1::ApplyChangesResponse> {
        let v1::JobResult { files_changed: files, conflicts, .. } =
            self.git(thread_id(&request.get_ref().thread_id)?, GitAction::Apply).await?;
        Ok(Response::new(v1::ApplyChangesResponse { files, conflicts }))
    }

    async fn discard_changes(
        &self,
        request: Request<v1::DiscardChangesRequest>,
    ) -> Answer<v1::DiscardChangesResponse> {
        let v1::JobResult { kept_branches, .. } =
            self.git(thread_id(&request.get_ref().thread_id)?, GitAction::Discard).await?;
        Ok(Response::new(v1::DiscardChangesResponse { kept_branches }))
    }
}

impl Api {
    /// Refuses, before anything starts, a request that would isolate a thread where that cannot
    /// work. An empty `thread` is a new one.
    pub(super) async fn check_isolation(
        &self,
        thread: &str,
        isolate: Option<bool>,
    ) -> Result<(), Error> {
        let is_needed = match (thread, isolate) {
            ("", None) => self.engine.query(|state| state.config.isolation.default).await?,
            ("", Some(isolate)) => isolate,
            (_, Some(true)) => self.thread(thread).await?.isolation() != v1::Isolation::Active,
            _ => false,
        };
        if is_needed {
            self.git(ThreadId::random(), GitAction::Inspect).await?;
        }
        Ok(())
    }

    /// Has a runner do something in the repository.
    async fn git(&self, thread: ThreadId, action: GitAction) -> Result<v1::JobResult, Error> {
        let api = self.clone();
        // In a task of its own, so that the result is deleted even if the caller hangs up.
        let running = tokio::spawn(async move {
            let Some(id) = api.engine.step(move |step| step.request_git(thread, action)).await?
            else {
                return Ok(v1::JobResult::default());
            };
            let result = api.result_of(id).await;
            api.engine.tell(move |step| step.forget_job(id));
            result
        });
        let result = running.await.map_err(|_| Error::ShuttingDown)??;
        match &result.failure {
            Some(v1::Failure { message, remedy, .. }) => {
                let reason = format!("{message}; {remedy}").trim_end_matches("; ").to_owned();
                Err(Refusal::WrongState(reason).into())
            }
            None if result.outcome() == TurnOutcome::Cancelled => {
                Err(Refusal::UnknownThread.into())
            }
            None => Ok(result),
        }
    }
}
