use std::{
    io::{self, IsTerminal as _},
    path::{Path, PathBuf},
};

use anyhow::Context as _;
use chrono::Utc;
use clap::{Args, ValueHint};
use serde_json::json;
use shogun_config::{Flags, Workspace};
use tokio::task::spawn_blocking;

use crate::{
    backup,
    exit::{Exit, usage},
    root::Root,
    terminal::{print, print_json},
};

#[derive(Args)]
pub(super) struct Backup {
    /// The new file, or - for stdout [default: shogun-backup-TIME.tar.gz]
    #[arg(value_hint = ValueHint::FilePath)]
    file: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Backup {
    pub(super) async fn run(self, root: &Root) -> anyhow::Result<Exit> {
        let workspace = root.settings(Flags::default())?.workspace;
        if let Some(file) = workspace.database().file().filter(|file| !file.exists()) {
            return Err(usage(format!(
                "there is no database at {}; run this where the thread-registry runs",
                file.display()
            )));
        }
        spawn_blocking(move || self.write(&workspace)).await??;
        Ok(Exit::Done)
    }

    fn write(self, workspace: &Workspace) -> anyhow::Result<()> {
        let dated = || Utc::now().format("shogun-backup-%Y%m%dT%H%M%SZ.tar.gz").to_string().into();
        let file = self.file.unwrap_or_else(dated);
        if file == Path::new("-") {
            if self.json || io::stdout().is_terminal() {
                return Err(usage("- writes the archive to stdout: redirect it, without --json"));
            }
            return backup::save(workspace, io::stdout().lock()).map(drop);
        }
        if file.symlink_metadata().is_ok() {
            return Err(usage(format!("{} exists already; name a new file", file.display())));
        }
        let messages = write_whole(workspace, &file)
            .with_context(|| format!("cannot write {}", file.display()))?;
        if self.json {
            print_json(&json!({ "file": file.to_string_lossy(), "messages": messages }))
        } else {
            print(&format!("Saved the workspace to {}. Messages: {messages}.", file.display()))
        }
    }
}

/// The file gets its name once it is whole, and only its owner can read it.
fn write_whole(workspace: &Workspace, file: &Path) -> anyhow::Result<usize> {
    let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(Path::new(".")))?;
    let messages = backup::save(workspace, &mut draft)?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(file)?;
    Ok(messages)
}
