use serde::Serialize;
use shogun_proto::v1;
use utoipa::ToSchema;

use super::{Agent, Message, Order, OutputItem, Thread, Turn, list, present};

/// A text frame of the WebSocket. Those with a `seq` are stored, and `?after=` replays them.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Frame {
    /// Every thread as it is now: first on connecting, with no `seq`, and then whenever one is
    /// created, renamed or deleted.
    Threads {
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        seq: Option<u64>,
        threads: Vec<Thread>,
    },
    /// Every agent as it is now: second on connecting, and then on each change.
    AgentStatus { agents: Vec<Agent> },
    /// Mail was delivered.
    Message { seq: u64, message: Message },
    /// A turn started, or ended if it has an outcome.
    Turn { seq: u64, turn: Turn },
    /// An order began or its status changed.
    Order { seq: u64, order: Order },
    /// A stop began or ended. With neither id it covers everything.
    #[serde(rename_all = "camelCase")]
    Stop {
        seq: u64,
        status: StopStatus,
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        thread_id: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        agent_id: Option<String>,
    },
    /// New and changed output of a running turn. Sent only with `?output=true`.
    #[serde(rename_all = "camelCase")]
    Output { turn_id: u64, agent_id: String, thread_id: String, items: Vec<OutputItem> },
    /// The client has every stored event up to `seq`, and what follows is live.
    Synced { seq: u64 },
    /// The gateway has lost the registry. It will send what was missed, and then `synced` again.
    Reconnecting,
    /// Sent every 15 seconds, since a browser's scripts cannot see pings.
    Heartbeat,
    /// The last frame before the gateway closes the socket. With `reset`, `after` was beyond the
    /// log: the client should drop what it has and connect without it.
    Error { error: String, reset: bool },
}

impl Frame {
    pub(crate) fn stop(seq: u64, status: StopStatus, scope: v1::StopScope) -> Self {
        Self::Stop {
            seq,
            status,
            thread_id: present(scope.thread_id),
            agent_id: present(scope.agent_id),
        }
    }
}

impl From<v1::TurnOutput> for Frame {
    fn from(output: v1::TurnOutput) -> Self {
        Self::Output {
            turn_id: output.turn_id,
            agent_id: output.agent_id,
            thread_id: output.thread_id,
            items: list(output.items),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopStatus {
    Requested,
    Completed,
}
