use serde::Serialize;
use shogun_proto::v1;
use utoipa::ToSchema;

use super::{Time, Usage, list, present};

/// An agent as it is now.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub id: String,
    /// `shogun`, `karou` or `ashigaru`.
    pub role: String,
    pub status: AgentStatus,
    pub state: AgentState,
    /// Delivered mail that no turn has taken yet, in all threads.
    pub queue_size: u32,
    /// The thread of its running turn, else one in which it waits.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub active_thread_id: Option<String>,
    pub updated_at: Time,
    /// The label of its latest activity, while it is busy.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub activity: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub activity_updated_at: Option<Time>,
    /// What it did last, newest first.
    pub activity_log: Vec<Activity>,
    /// Absent until a runner has offered to host it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub provider: Option<String>,
    /// Absent for the provider's default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub model: Option<String>,
    /// Absent when it is offline.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub runner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub host: Option<String>,
    /// Its running turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub turn_id: Option<u64>,
    /// The accounts whose word it waits for.
    pub waiting_on: Vec<String>,
    /// The open assignments that it was given.
    pub assignments: Vec<Assignment>,
    /// Why it is limited or failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub detail: Option<String>,
    /// When its provider's usage limit ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub limited_until: Option<Time>,
    /// The sum over all its finished turns.
    pub usage: Usage,
}

impl From<v1::Agent> for Agent {
    fn from(agent: v1::Agent) -> Self {
        let state = AgentState::from(agent.state());
        let busy = state == AgentState::Busy;
        let activity_log: Vec<Activity> = list(agent.activity_log);
        let activity = activity_log.first().filter(|_| busy);
        Self {
            id: agent.id,
            role: agent.role,
            status: if busy { AgentStatus::Busy } else { AgentStatus::Idle },
            state,
            queue_size: agent.queue_size,
            active_thread_id: present(agent.active_thread_id),
            updated_at: Time::required(agent.updated_at),
            activity: activity.map(|activity| activity.label.clone()),
            activity_updated_at: activity.map(|activity| activity.ts),
            activity_log,
            provider: present(agent.provider),
            model: present(agent.model),
            runner: present(agent.runner),
            host: present(agent.host),
            turn_id: present(agent.turn_id),
            waiting_on: agent.waiting_on,
            assignments: list(agent.assignments),
            detail: present(agent.detail),
            limited_until: Time::optional(agent.limited_until),
            usage: agent.usage.into(),
        }
    }
}

/// `busy` only while a turn runs. `state` tells more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgentStatus {
    Idle,
    Busy,
}

/// What an agent is doing. One that is `waiting` is free to work in other threads, and one whose
/// last turn `failed` takes new mail as usual. No runner holds one that is `offline`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgentState {
    Idle,
    Busy,
    Waiting,
    Limited,
    Failed,
    Offline,
}

impl From<v1::AgentState> for AgentState {
    fn from(state: v1::AgentState) -> Self {
        match state {
            v1::AgentState::Idle => Self::Idle,
            v1::AgentState::Busy => Self::Busy,
            v1::AgentState::Waiting => Self::Waiting,
            v1::AgentState::Limited => Self::Limited,
            v1::AgentState::Failed => Self::Failed,
            v1::AgentState::Offline | v1::AgentState::Unspecified => Self::Offline,
        }
    }
}

/// A line of an agent's recent activity.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    pub ts: Time,
    pub label: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub detail: Option<String>,
}

impl From<v1::Activity> for Activity {
    fn from(activity: v1::Activity) -> Self {
        Self {
            ts: Time::required(activity.at),
            label: activity.label,
            detail: present(activity.detail),
        }
    }
}

/// Work handed down the chain that has not been reported on yet.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Assignment {
    pub thread_id: String,
    pub from: String,
    pub to: String,
    /// The start of the message that opened it.
    pub summary: String,
    pub opened_at: Time,
}

impl From<v1::Assignment> for Assignment {
    fn from(assignment: v1::Assignment) -> Self {
        Self {
            thread_id: assignment.thread_id,
            from: assignment.from,
            to: assignment.to,
            summary: assignment.summary,
            opened_at: Time::required(assignment.opened_at),
        }
    }
}

/// A process that runs agents' turns.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Runner {
    pub name: String,
    pub role: String,
    pub host: String,
    pub agent_ids: Vec<String>,
    pub running_turns: u32,
    pub connected: bool,
    /// It is handing its agents to other runners.
    pub draining: bool,
}

impl From<v1::Runner> for Runner {
    fn from(runner: v1::Runner) -> Self {
        Self {
            name: runner.name,
            role: runner.role,
            host: runner.host,
            agent_ids: runner.agent_ids,
            running_turns: runner.running_turns,
            connected: runner.connected,
            draining: runner.draining,
        }
    }
}
