//! Puts a backup in a workspace whose services are down. All of the archive is unpacked and
//! checked before anything is touched, and what it replaces is set aside.

use std::{
    fs,
    io::{self, ErrorKind, Read},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, bail, ensure};
use chrono::Utc;
use flate2::read::GzDecoder;
use shogun_config::{Database, Workspace};
use shogun_thread_registry::snapshot;
use walkdir::WalkDir;

use super::{DATABASE, FOLDERS, FORMAT, MANIFEST, Manifest, place};
use crate::exit::usage;

pub(crate) struct Restored {
    pub(crate) manifest: Manifest,
    /// The folder with what the workspace held before, if that was anything.
    pub(crate) replaced: Option<PathBuf>,
}

pub(crate) fn restore(
    workspace: &Workspace,
    from: impl Read,
    overwrite: bool,
) -> anyhow::Result<Restored> {
    let staging = tempfile::Builder::new().prefix("restoring-").tempdir_in(workspace.base())?;
    let staged = staging.path();
    let manifest = unpack(from, staged)
        .map_err(|cause| usage(format!("the backup cannot be used: {cause:#}")))?;

    let at_stake = at_stake(workspace, staged);
    if let (Some(what), false) = (&at_stake, overwrite) {
        let remedy = "pass --force to replace it, or restore into another --root";
        return Err(usage(format!("nothing was restored, because {what}; {remedy}")));
    }
    let replaced = at_stake.map(|_| new_folder(workspace.base())).transpose()?;
    if let Some(aside) = &replaced {
        keep_database(workspace.database(), aside)?;
    }
    snapshot::import(workspace.database(), &staged.join(DATABASE))?;

    let aside = replaced.clone().unwrap_or_else(|| staged.join("replaced"));
    for folder in FOLDERS {
        let target = place(workspace, folder);
        move_tree(&target, &aside.join(folder))
            .and_then(|()| move_tree(&staged.join(folder), &target))
            .with_context(|| {
                format!("cannot replace {}; mend that and restore again", target.display())
            })?;
    }
    rustix::fs::sync();
    Ok(Restored { manifest, replaced })
}

fn unpack(from: impl Read, into: &Path) -> anyhow::Result<Manifest> {
    let mut archive = tar::Archive::new(GzDecoder::new(from));
    let mut entries = archive.entries()?;
    let first = entries.next().and_then(Result::ok);
    let Some(first) = first.filter(|entry| *entry.path_bytes() == *MANIFEST.as_bytes()) else {
        bail!("`shogun backup` did not write it");
    };
    let manifest: Manifest = serde_json::from_reader(first).context("its manifest is damaged")?;
    ensure!(manifest.format <= FORMAT, "shogun {} wrote it; upgrade shogun", manifest.version);

    let rest = || {
        for entry in entries {
            let mut entry = entry?;
            let (path, kind) = (entry.path()?.into_owned(), entry.header().entry_type());
            let is_inside = path.components().count() > 1;
            let is_ours = match FOLDERS.iter().any(|folder| path.starts_with(folder)) {
                true => kind.is_dir() || (is_inside && (kind.is_file() || kind.is_symlink())),
                false => path == Path::new(DATABASE) && kind.is_file(),
            };
            ensure!(is_ours && entry.unpack_in(into)?, "{path:?} does not belong in it");
        }
        Ok(())
    };
    // The checksum comes after the last entry.
    let whole = rest().and_then(|()| Ok(io::copy(&mut archive.into_inner(), &mut io::sink())?));
    whole.context("it is damaged or cut short")?;
    ensure!(into.join(DATABASE).exists(), "it holds no database");
    Ok(manifest)
}

/// Something that the workspace would lose, in words.
fn at_stake(workspace: &Workspace, staged: &Path) -> Option<String> {
    match snapshot::is_empty(workspace.database()) {
        Ok(true) => {}
        Ok(false) => return Some(format!("{} has threads", workspace.database())),
        Err(cause) => return Some(format!("of this fault: {cause:#}")),
    }
    FOLDERS.into_iter().find_map(|folder| {
        let root = place(workspace, folder);
        let saved =
            |path: &Path| staged.join(folder).join(path.strip_prefix(&root).unwrap_or(path));
        let mut entries = WalkDir::new(&root).into_iter();
        entries.find_map(|entry| match entry {
            Ok(at) if at.file_type().is_dir() || is_dispensable(at.path(), &saved(at.path())) => {
                None
            }
            Ok(at) => Some(format!("{} would be lost", at.path().display())),
            Err(_) if !root.exists() => None,
            Err(cause) => Some(format!("of this fault: {cause}")),
        })
    })
}

/// It is the same in the backup, or only what a first start leaves: empty, or a one-line hint.
fn is_dispensable(file: &Path, saved: &Path) -> bool {
    let is_hint = |text: &str| {
        file.ends_with("index.md")
            && text.starts_with("<!--")
            && text.lines().count() == 1
            && text.trim_end().ends_with("-->")
    };
    file.is_file()
        && fs::read(file).is_ok_and(|own| {
            own.is_empty()
                || str::from_utf8(&own).is_ok_and(is_hint)
                || fs::read(saved).is_ok_and(|saved| saved == own)
        })
}

fn new_folder(base: &Path) -> io::Result<PathBuf> {
    let prefix = Utc::now().format("replaced-%Y%m%dT%H%M%SZ-").to_string();
    Ok(tempfile::Builder::new().prefix(&prefix).tempdir_in(base)?.keep())
}

/// A SQLite file that cannot be read, which is a common reason to restore, is moved as it is.
fn keep_database(database: &Database, aside: &Path) -> anyhow::Result<()> {
    let copy = aside.join(DATABASE);
    let (Err(cause), file) = (snapshot::export(database, &copy), database.file()) else {
        return Ok(());
    };
    let file = file.ok_or(cause)?;
    for ending in ["", "-wal", "-shm"] {
        let [mut from, mut to] = [file, &copy].map(|path| path.as_os_str().to_owned());
        from.push(ending);
        to.push(ending);
        move_tree(from.as_ref(), to.as_ref()).context("cannot set the old database aside")?;
    }
    Ok(())
}

/// Does nothing if there is no `from`.
fn move_tree(from: &Path, to: &Path) -> io::Result<()> {
    if !from.try_exists()? {
        return Ok(());
    }
    to.parent().map(fs::create_dir_all).transpose()?;
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => copy_tree(from, to)?,
        moved => return moved,
    }
    if from.is_dir() { fs::remove_dir_all(from) } else { fs::remove_file(from) }
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    let metadata = from.symlink_metadata()?;
    if metadata.is_symlink() {
        symlink(fs::read_link(from)?, to)
    } else if metadata.is_dir() {
        fs::create_dir(to)?;
        fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            copy_tree(&from.join(&name), &to.join(&name))
        })
    } else {
        fs::copy(from, to)?;
        // A message's date is its file's.
        fs::File::open(to)?.set_modified(metadata.modified()?)
    }
}
