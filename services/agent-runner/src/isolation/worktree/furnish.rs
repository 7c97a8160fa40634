//! Creates, repairs, sets up and removes a worktree.
//!
//! The worktrees of one repository share its refs, and so its stash: one agent's `git stash pop`
//! would take another's edits, or the user's. So each of ours is linked as gitrepository-layout(5)
//! describes, but with a common directory of its own that shares only the objects.

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use super::{MOVING, Worktree};
use crate::isolation::{
    Isolation, Result, refused,
    repository::{remove_file, remove_folder},
};

/// There while the folder holds nobody's work: until its checkout ends, and during its removal.
const UNFINISHED: &str = "shogun-unfinished";
const SET_UP: &str = "shogun-set-up";
/// The parts of the user's repository that a worktree uses as they are.
const SHARED: [&str; 4] = ["objects", "info", "shallow", "lfs"];

impl Worktree<'_> {
    pub(super) fn exists(&self) -> bool {
        self.files.is_dir() && !self.private.join(UNFINISHED).exists()
    }

    /// Makes it a working worktree, whatever is left of it, and keeps any file that is there.
    pub(super) async fn mend(&self) -> Result<()> {
        let parts =
            [self.files.join(".git"), self.admin.join("index"), self.private.join("config")];
        // The links are absolute, so they break when the project is moved.
        let linked = fs::read_to_string(self.admin.join("commondir")).unwrap_or_default();
        if self.exists() && linked == line(&self.private) && parts.iter().all(|part| part.is_file())
        {
            return self.finish_cut_off_move().await;
        }
        let is_new = !self.exists();
        if is_new {
            fs::write(self.private.join(UNFINISHED), "")?;
            remove_folder(&self.files)?;
            remove_file(&self.private.join(SET_UP))?;
            remove_file(&self.private.join(MOVING))?;
        }
        let head = match self.isolation.repository.resolve(&self.own_ref()).await? {
            Some(head) => head,
            None => self.isolation.tip().await?,
        };
        // Its absence marks the repair as unfinished.
        remove_file(&self.admin.join("index"))?;
        self.link(&head).await?;
        self.git.run(&["read-tree", &head]).await?;
        // In a repair it leaves the files that are there, and calls that a failure.
        let checkout = ["checkout-index", "--all", "--index", "--quiet"];
        match is_new {
            true => drop(self.git.run(&checkout).await?),
            false => drop(self.git.capture(&checkout, 0).await?),
        }
        self.set_head(&head).await?;
        remove_file(&self.private.join(UNFINISHED))?;
        self.finish_cut_off_move().await
    }

    async fn link(&self, head: &str) -> Result<()> {
        let Self { files, admin, private, .. } = self;
        let repository = &self.isolation.repository;
        for folder in [files, admin, &private.join("refs")] {
            fs::create_dir_all(folder)?;
        }
        for part in SHARED {
            remove_link(&private.join(part))?;
            if repository.common.join(part).exists() {
                symlink(repository.common.join(part), private.join(part)).or_else(unless_there)?;
            }
        }
        // A copy, so that `git describe` and `git diff main` work and no ref of the user's can move.
        let format = "--format=%(objectname) %(refname)";
        let listing = ["for-each-ref", format, "refs/heads", "refs/remotes", "refs/tags"];
        fs::write(
            private.join("packed-refs"),
            repository.git.read(&listing, usize::MAX).await?.stdout,
        )?;
        fs::write(private.join("config"), config(&repository.common, &repository.object_format))?;

        fs::write(private.join("HEAD"), format!("{head}\n"))?;
        fs::write(admin.join("HEAD"), format!("{head}\n"))?;
        fs::write(files.join(".git"), format!("gitdir: {}", line(admin)))?;
        fs::write(admin.join("commondir"), line(private))?;
        Ok(fs::write(admin.join("gitdir"), line(&files.join(".git")))?)
    }

    /// Copies the listed files in and runs the set-up command, unless that was done.
    pub(in crate::isolation) async fn set_up(&self) -> Result<()> {
        let done = self.private.join(SET_UP);
        if done.exists() {
            return Ok(());
        }
        let Isolation { settings, console, .. } = self.isolation;
        let (config, workspace) = (&settings.config.isolation, self.workspace()?);
        let copies: Vec<(PathBuf, PathBuf)> = (config.copy.iter())
            .map(|path| (settings.workspace.root().join(path), workspace.join(path)))
            .collect();
        let copying = move || copies.iter().try_for_each(|(from, to)| copy_missing(from, to));
        tokio::task::spawn_blocking(copying).await.map_err(io::Error::other)??;
        if let Some(command) = &config.setup {
            let ran = console.run(command, &workspace, Some(config.timeout())).await?;
            if !ran.succeeded() {
                let account = shogun_text::tail(&ran.output, 4 << 10);
                let cause = format!("the set-up command failed, {}:\n{account}", ran.ending());
                return Err(refused(cause, "mend isolation.setup in the configuration"));
            }
        }
        Ok(fs::write(done, "")?)
    }

    /// The commits that only the worktree's own stash and branches hold.
    pub(in crate::isolation) async fn private_commits(&self) -> Result<Vec<String>> {
        if !self.exists() {
            return Ok(Vec::new());
        }
        let copied = fs::read_to_string(self.private.join("packed-refs")).unwrap_or_default();
        let branches =
            self.git.run(&["for-each-ref", "--format=%(objectname)", "refs/heads"]).await?;
        let stashes = self.git.run(&["stash", "list", "--format=%H"]).await?;
        let commits = branches.lines().filter(|commit| !copied.contains(commit));
        Ok(commits.chain(stashes.lines()).map(str::to_owned).collect())
    }

    /// The caller has put all that matters on a branch.
    pub(in crate::isolation) async fn remove(self) -> Result<()> {
        fs::write(self.private.join(UNFINISHED), "")?;
        let folders = [self.files.clone(), self.admin.clone(), self.private.clone()];
        let removing = move || folders.iter().try_for_each(|folder| remove_folder(folder));
        Ok(tokio::task::spawn_blocking(removing).await.map_err(io::Error::other)??)
    }
}

fn line(path: &Path) -> String {
    format!("{}\n", path.display())
}

/// The user's settings, and a ban on pruning the objects, whose other refs it cannot see.
fn config(common: &Path, object_format: &str) -> String {
    let users = common.join("config").display().to_string();
    let users = users.replace('\\', r"\\").replace('"', r#"\""#);
    format!(
        "[include]\n\tpath = \"{users}\"\n\
         [core]\n\trepositoryFormatVersion = 1\n\tbare = false\n\
         [extensions]\n\tpreciousObjects = true\n\tobjectFormat = {object_format}\n\
         [gc]\n\tauto = 0\n\
         [maintenance]\n\tauto = false\n"
    )
}

/// Copies a file or a folder, less what `to` has already. A missing `from` is no error.
fn copy_missing(from: &Path, to: &Path) -> io::Result<()> {
    let Ok(kind) = fs::symlink_metadata(from).map(|metadata| metadata.file_type()) else {
        return Ok(());
    };
    to.parent().map(fs::create_dir_all).transpose()?;
    if kind.is_dir() {
        fs::create_dir_all(to)?;
        fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            copy_missing(&from.join(&name), &to.join(name))
        })
    } else if kind.is_symlink() {
        symlink(fs::read_link(from)?, to).or_else(unless_there)
    } else if kind.is_file() && fs::symlink_metadata(to).is_err() {
        fs::copy(from, to).map(drop)
    } else {
        Ok(())
    }
}

fn remove_link(path: &Path) -> io::Result<()> {
    if path.is_symlink() { fs::remove_file(path) } else { Ok(()) }
}

fn unless_there(error: io::Error) -> io::Result<()> {
    if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) }
}
