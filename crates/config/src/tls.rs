use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// TLS between the services. Files are PEM, relative to the workspace.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
pub struct Tls {
    /// The chain that the registry presents, as does any service that listens beyond loopback.
    pub certificate: Option<PathBuf>,
    /// The certificate's private key. Keep it outside the workspace, which agents can read.
    pub key: Option<PathBuf>,
    /// The certificates to check the registry's against, or `system` for those of the system.
    pub authority: Option<PathBuf>,
    /// The name to expect in the registry's certificate. Default: the host in its address.
    pub server_name: Option<String>,
}

impl Tls {
    /// Whether the registry is dialled with TLS.
    pub fn is_on(&self) -> bool {
        self.certificate.is_some() || self.authority.is_some()
    }
}
