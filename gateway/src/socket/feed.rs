//! Turns the registry's updates into frames, with no gap or repeat when the registry restarts.

use std::{convert::Infallible, mem};

use shogun_proto::v1::{self, event::Kind, watch_response::Update};
use shogun_rpc::{Connection, Reconnect};
use tokio::sync::mpsc;
use tonic::{Code, Status};

use crate::{
    error::ApiError,
    json::{self, Frame, StopStatus},
};

pub(super) struct Feed {
    registry: Connection,
    /// The last stored event that the client has.
    after: Option<u64>,
    output: bool,
    frames: mpsc::Sender<Frame>,
    greeted: bool,
    /// The client has been told of an outage that still lasts.
    reconnecting: bool,
    reconnect: Reconnect,
}

impl Feed {
    pub(super) fn new(
        registry: Connection,
        after: Option<u64>,
        output: bool,
        frames: mpsc::Sender<Frame>,
    ) -> Self {
        let reconnect = Reconnect::default();
        Self { registry, after, output, frames, greeted: false, reconnecting: false, reconnect }
    }

    /// Returns only when trying again cannot help, after a frame that says why.
    pub(super) async fn run(mut self) {
        loop {
            let Err(cause) = self.follow().await;
            if !shogun_rpc::is_passing(&cause) {
                let reset = cause.code() == Code::OutOfRange;
                return self.send(Frame::Error { error: ApiError::from(cause).error, reset }).await;
            }
            if !mem::replace(&mut self.reconnecting, true) {
                self.send(Frame::Reconnecting).await;
            }
            self.reconnect.wait(&cause).await;
        }
    }

    async fn follow(&mut self) -> Result<Infallible, Status> {
        let request = v1::WatchRequest {
            after_seq: self.after,
            include_agents: true,
            include_output: self.output,
        };
        let mut watch = self.registry.events().watch(request).await?.into_inner();
        while let Some(v1::WatchResponse { update }) = watch.message().await? {
            // Only now is the watch sure to be in place, so no change can fall between the two.
            if !self.greeted {
                self.greet().await?;
            }
            if let Some(update) = update {
                self.relay(update).await?;
            }
        }
        Err(Status::unavailable("it closed the connection"))
    }

    async fn greet(&mut self) -> Result<(), Status> {
        let threads = self.threads(None).await?;
        let agents = self.registry.agents().list_agents(v1::ListAgentsRequest {}).await?;
        self.send(threads).await;
        self.send(Frame::AgentStatus { agents: json::list(agents.into_inner().agents) }).await;
        self.greeted = true;
        Ok(())
    }

    async fn relay(&mut self, update: Update) -> Result<(), Status> {
        match update {
            Update::Event(v1::Event { seq, kind, .. }) => {
                if let Some(kind) = kind {
                    self.send(self.stored(seq, kind).await?).await;
                }
                self.after = Some(seq);
            }
            Update::Synced(seq) => {
                self.after = Some(seq);
                self.reconnecting = false;
                self.reconnect.reset();
                self.send(Frame::Synced { seq }).await;
            }
            Update::Agents(snapshot) => {
                self.send(Frame::AgentStatus { agents: json::list(snapshot.agents) }).await;
            }
            Update::Output(output) => self.send(output.into()).await,
        }
        Ok(())
    }

    async fn stored(&self, seq: u64, kind: Kind) -> Result<Frame, Status> {
        Ok(match kind {
            Kind::Message(message) => Frame::Message { seq, message: message.into() },
            Kind::ThreadChanged(_) | Kind::ThreadDeleted(_) => self.threads(Some(seq)).await?,
            Kind::Turn(turn) => Frame::Turn { seq, turn: turn.into() },
            Kind::Order(order) => Frame::Order { seq, order: order.into() },
            Kind::StopRequested(scope) => Frame::stop(seq, StopStatus::Requested, scope),
            Kind::StopCompleted(scope) => Frame::stop(seq, StopStatus::Completed, scope),
        })
    }

    async fn threads(&self, seq: Option<u64>) -> Result<Frame, Status> {
        let answer = self.registry.threads().list_threads(v1::ListThreadsRequest {}).await?;
        Ok(Frame::Threads { seq, threads: json::list(answer.into_inner().threads) })
    }

    async fn send(&self, frame: Frame) {
        // When delivery ends, this feed is dropped with it.
        let _ = self.frames.send(frame).await;
    }
}
