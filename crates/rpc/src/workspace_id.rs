//! Tells whether two processes see the same files, wherever each has them mounted.

use std::{fs, io, path::PathBuf, sync::Arc};

use shogun_config::Workspace;

use crate::token::read_or_create;

/// A random id that the registry leaves in the workspace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkspaceId(Arc<str>);

impl WorkspaceId {
    /// Its file, in the workspace's base folder.
    pub const FILE: &str = "workspace-id";

    pub fn read_or_create(workspace: &Workspace) -> io::Result<Self> {
        // Another host may know the user by another number.
        Ok(Self(read_or_create(&file(workspace), 0o644)?.trim().into()))
    }

    /// `None` if no registry has run in the workspace.
    pub fn read(workspace: &Workspace) -> Option<Self> {
        Some(Self(fs::read_to_string(file(workspace)).ok()?.trim().into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn file(workspace: &Workspace) -> PathBuf {
    workspace.base().join(WorkspaceId::FILE)
}
