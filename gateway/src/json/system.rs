use serde::Serialize;
use shogun_proto::v1;
use utoipa::ToSchema;

use super::{Usage, list, present};

/// The processes that make up a running shogun.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SystemStatus {
    /// Every listed service is healthy.
    pub ready: bool,
    pub version: String,
    pub services: Vec<Service>,
    /// What has been used since midnight, by the registry's clock.
    pub usage_today: Usage,
}

impl From<v1::GetStatusResponse> for SystemStatus {
    fn from(status: v1::GetStatusResponse) -> Self {
        Self {
            ready: status.ready,
            version: status.version,
            services: list(status.processes),
            usage_today: status.usage_today.into(),
        }
    }
}

/// One service's process. A needed service that is absent has only its name, and is not healthy.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Service {
    /// The service, and for a runner its role: `gateway`, `agent-runner-karou`.
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub pid: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub host: Option<String>,
    /// Where it serves gRPC health and reflection, as `HOST:PORT`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub address: Option<String>,
    pub healthy: bool,
    /// Present, and true, on a registry or watcher that waits to take over from the active one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub standby: Option<bool>,
    /// Why it cannot do its work though it runs, such as a full disk. It keeps trying.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub problem: Option<String>,
}

impl From<v1::Process> for Service {
    fn from(process: v1::Process) -> Self {
        Self {
            name: process.name,
            pid: present(process.pid),
            host: present(process.host),
            address: present(process.address),
            healthy: process.healthy,
            standby: present(process.standby),
            problem: present(process.problem),
        }
    }
}
