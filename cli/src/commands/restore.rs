use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::Context as _;
use clap::{Args, ValueHint};
use serde_json::json;
use shogun_config::{Flags, Workspace};
use shogun_rpc::{Claim, REGISTRY};
use tokio::task::spawn_blocking;

use crate::{
    backup,
    exit::{Exit, usage},
    root::Root,
    supervisor::Mandate,
    terminal::{print, print_json},
    words,
};

#[derive(Args)]
pub(super) struct Restore {
    /// What `shogun backup` wrote, or - for stdin
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// Replace the threads and files that the workspace has, and set those aside
    #[arg(long)]
    force: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Restore {
    pub(super) async fn run(self, root: &Root) -> anyhow::Result<Exit> {
        let Self { file, force, json } = self;
        let workspace = root.settings(Flags::default())?.workspace;
        let archive = open(&file)?;
        let _locks = lock_out_services(&workspace).await?;
        let restored =
            spawn_blocking(move || backup::restore(&workspace, archive, force)).await??;

        let created_at = restored.manifest.created_at;
        let replaced = restored.replaced.map(|folder| folder.display().to_string());
        if json {
            print_json(&json!({ "createdAt": created_at, "replaced": replaced }))?;
        } else {
            print(&format!("Restored the backup of {}.", words::local_time(created_at)))?;
            replaced.map(|at| print(&format!("What it replaced is in {at}."))).transpose()?;
        }
        Ok(Exit::Done)
    }
}

fn open(file: &Path) -> anyhow::Result<Box<dyn Read + Send>> {
    if file == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    let opened = File::open(file).with_context(|| format!("cannot read {}", file.display()));
    Ok(Box::new(opened.map_err(usage)?))
}

/// No registry can start until the result is dropped, and no other service acts without one.
async fn lock_out_services(workspace: &Workspace) -> anyhow::Result<(Mandate, Claim)> {
    let running = || usage("shogun is running in this workspace; end it before you restore");
    let mandate = Mandate::take(workspace, "restore").await?.map_err(|_| running())?;
    Ok((mandate, Claim::take(workspace, REGISTRY)?.ok_or_else(running)?))
}
