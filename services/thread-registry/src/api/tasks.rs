//! Passes calls of `TaskService` to the task-engine, through the tunnel that the engine opened.
//!
//! Clients so need only the registry's address, and the engine needs no port that they can reach.

use std::{
    convert::Infallible,
    sync::Arc,
    task::{Context, Poll},
};

use futures::{
    StreamExt as _,
    future::BoxFuture,
    stream::{self, BoxStream},
};
use shogun_proto::v1::{
    OpenRequest, OpenResponse, task_service_server, task_tunnel_service_server::TaskTunnelService,
};
use shogun_rpc::tunnel;
use tokio::sync::watch;
use tonic::{
    Request, Response, Status, Streaming,
    body::Body,
    codegen::{Service, http},
    server::NamedService,
    transport::Channel,
};

use super::Answer;

/// The tunnel that was opened last.
#[derive(Clone, Default)]
pub(super) struct TaskRelay(Arc<watch::Sender<Option<Channel>>>);

#[tonic::async_trait]
impl TaskTunnelService for TaskRelay {
    type OpenStream = BoxStream<'static, Result<OpenResponse, Status>>;

    async fn open(&self, request: Request<Streaming<OpenRequest>>) -> Answer<Self::OpenStream> {
        let (channel, outgoing) = tunnel::client(request.into_inner(), |chunk| chunk.data);
        self.0.send_replace(Some(channel));
        // The empty first chunk tells the engine that calls will now reach it.
        let chunks = stream::iter([Vec::new()]).chain(outgoing);
        Ok(Response::new(chunks.map(|data| Ok(OpenResponse { data })).boxed()))
    }
}

impl NamedService for TaskRelay {
    const NAME: &str = task_service_server::SERVICE_NAME;
}

impl Service<http::Request<Body>> for TaskRelay {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, call: http::Request<Body>) -> Self::Future {
        let channel = self.0.borrow().clone();
        Box::pin(async move {
            let answer = match channel {
                Some(channel) => tunnel::forward(channel, call).await,
                None => None,
            };
            let absent = || Status::unavailable("the task-engine is not running").into_http();
            Ok(answer.unwrap_or_else(absent))
        })
    }
}
