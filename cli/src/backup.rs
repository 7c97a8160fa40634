//! A workspace's state as one `.tar.gz`: a manifest, the database and the folders of `.shogun/`.
//!
//! The database is saved in a form that does not depend on where it came from, so a backup also
//! moves a workspace between SQLite and PostgreSQL. Everything here blocks.

mod restore;
mod save;

use std::path::PathBuf;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use shogun_config::Workspace;

pub(crate) use self::{restore::restore, save::save};

/// The archive's first entry.
const MANIFEST: &str = "shogun-backup.json";
const DATABASE: &str = "database.sqlite";
const FORMAT: u32 = 1;

const INBOX: &str = "message_to";
const HISTORY: &str = "history";
/// What is saved. The configuration is not: it says where the database is, which is for the
/// workspace that restores to decide.
const FOLDERS: [&str; 9] =
    [INBOX, HISTORY, "rejected", "channels", "prompts", "rules", "sessions", "skills", "tasks"];

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Manifest {
    format: u32,
    version: String,
    pub(crate) created_at: DateTime<Utc>,
}

/// Where one of the [`FOLDERS`] is, or what it links to.
fn place(workspace: &Workspace, folder: &str) -> PathBuf {
    let path = match folder {
        HISTORY => workspace.history().to_owned(),
        _ => workspace.base().join(folder),
    };
    path.canonicalize().unwrap_or(path)
}
