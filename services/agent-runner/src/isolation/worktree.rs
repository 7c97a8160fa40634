//! One worktree of a thread: committing what is in it, and bringing it up to date.

mod furnish;

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::time::sleep;

use super::{Credit, Error, Isolation, Result, git::Git, repository::remove_file};

/// The worktree that follows the thread's branch, for all who are not ashigaru.
pub(super) const MERGED: &str = "merged";
/// The worktree in which the check runs, on changes that have not landed yet.
pub(super) const CHECK: &str = "check";

/// In the name by which conflict markers call the thread's side.
pub(super) const INCOMING: &str = "landed-before";

/// Holds `FROM TO` while the files go from one commit to another.
const MOVING: &str = "shogun-moving";
/// Git's words when it has changed no file, because one is in the way.
const REFUSALS: [&str; 4] =
    ["not uptodate", "would be overwritten", "would be removed", "would lose untracked"];
const LOCK_RETRY: Duration = Duration::from_millis(5);

/// Locked for as long as this lives.
pub(super) struct Worktree<'a> {
    isolation: &'a Isolation<'a>,
    name: &'a str,
    pub(super) git: Git<'a>,
    files: PathBuf,
    /// Its HEAD and index, in the user's repository, where `git worktree list` and `git gc` look.
    admin: PathBuf,
    /// Its own refs and stash, and our notes on it.
    private: PathBuf,
    _lock: File,
}

/// What a worktree holds besides the thread's branch.
pub(super) enum CaughtUp {
    Nothing,
    Unlanded,
    Conflicts(Vec<String>),
}

impl Isolation<'_> {
    /// Waits for any other user of the worktree. Creates none of it.
    pub(super) async fn worktree<'a>(&'a self, name: &'a str) -> Result<Worktree<'a>> {
        let (files, private) = (self.folder().join(name), self.folder().join(".refs").join(name));
        let admin = self.repository.common.join(format!("worktrees/shogun-{}-{name}", self.thread));
        let lock = self.lock(&private.join("shogun-lock")).await?;
        // A killed git leaves these behind.
        remove_file(&admin.join("index.lock"))?;
        remove_file(&admin.join("HEAD.lock"))?;
        // Named outright: a search from a damaged worktree would find the user's own index.
        let git =
            Git::new(self.console, &files).with("GIT_DIR", &admin).with("GIT_WORK_TREE", &files);
        Ok(Worktree { isolation: self, name, git, files, admin, private, _lock: lock })
    }

    pub(super) async fn lock(&self, path: &Path) -> Result<File> {
        path.parent().map(fs::create_dir_all).transpose()?;
        let file = File::create(path)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => self.console.check()?,
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
            sleep(LOCK_RETRY).await;
        }
    }

    /// Puts a commit on a branch that nothing moves or deletes, and returns the branch's name.
    pub(super) async fn keep(&self, name: &str, commit: &str) -> Result<String> {
        let name = format!("kept/{name}-{}", &commit[..8]);
        self.repository.set_ref(&self.branch(&name), commit, None).await?;
        Ok(self.thread.branch(&name))
    }
}

impl Worktree<'_> {
    /// Commits whatever is in it. Returns its latest commit, if it has ever been used.
    pub(super) async fn save(&self, credit: Credit<'_>) -> Result<Option<String>> {
        if !self.exists() {
            return self.isolation.repository.resolve(&self.own_ref()).await;
        }
        self.mend().await?;
        self.commit(credit).await.map(Some)
    }

    /// Creates it if need be, and merges the thread's branch into it.
    pub(super) async fn catch_up(&self) -> Result<CaughtUp> {
        let Isolation { repository, thread, .. } = self.isolation;
        self.mend().await?;
        let head = self.head().await?;
        let (tip, is_behind) = self.isolation.tip_from(&head).await?;
        if head == tip || (is_behind && self.try_move(&head, &tip).await?) {
            return Ok(CaughtUp::Nothing);
        }

        let head = self.commit(Credit::new(self.name, "")).await?;
        let mut state = CaughtUp::Unlanded;
        let mut target = head.clone();
        if !repository.is_ancestor(&tip, &head).await? {
            // A ref of this worktree's own names the markers, and cannot move meanwhile.
            let incoming = format!("{INCOMING}/{}", self.name);
            repository.set_ref(&self.isolation.hidden_ref(&incoming), &tip, None).await?;
            let merge =
                repository.merge(&thread.branch(self.name), &thread.branch(&incoming)).await?;
            if self.name == MERGED && !merge.conflicts.is_empty() {
                let kept = self.isolation.keep(MERGED, &head).await?;
                tracing::warn!("edits to the merged state met a conflict; they are on {kept}");
                target = tip.clone();
            } else {
                let credit = Credit::new(self.name, "Merge the thread's branch");
                target = repository.git.commit_tree(&merge.tree, &[&head, &tip], credit).await?;
                if !merge.conflicts.is_empty() {
                    state = CaughtUp::Conflicts(merge.conflicts);
                }
            }
            if !self.try_move(&head, &target).await? {
                let cause = "files in the worktree changed while it was being updated".into();
                return Err(Error::Git { command: "read-tree".into(), cause });
            }
        }
        let is_even = repository.differences(&tip, &target, &[]).await?.is_empty();
        Ok(if is_even && matches!(state, CaughtUp::Unlanded) { CaughtUp::Nothing } else { state })
    }

    /// Makes it hold a commit, and beside that only ignored files. Only for [`CHECK`].
    pub(super) async fn reset_to(&self, commit: &str) -> Result<()> {
        self.mend().await?;
        self.git.run(&["read-tree", "--reset", "-u", commit]).await?;
        self.git.run(&["clean", "-ffdq"]).await?;
        self.set_head(commit).await
    }

    /// The workspace's counterpart in it.
    pub(super) fn workspace(&self) -> Result<PathBuf> {
        let workspace: PathBuf =
            self.files.join(&self.isolation.repository.prefix).components().collect();
        // Git has no entry for an empty folder.
        fs::create_dir_all(&workspace)?;
        Ok(workspace)
    }

    async fn commit(&self, credit: Credit<'_>) -> Result<String> {
        let tree = async {
            self.git.run(&["add", "--all"]).await?;
            self.git.run(&["write-tree"]).await
        };
        let (tree, last) =
            tokio::try_join!(tree, self.git.run(&["rev-parse", "HEAD", "HEAD^{tree}"]))?;
        let (head, head_tree) = last.split_once('\n').unwrap_or_default();
        let commit = match tree == head_tree {
            true => head.to_owned(),
            false => self.git.commit_tree(&tree, &[head], credit).await?,
        };
        // Even with no new commit of ours, the agent may have made its own.
        self.set_head(&commit).await?;
        Ok(commit)
    }

    /// Rewrites the files that differ between the commits, and leaves all others as they are.
    /// Changes none, and says so, if an uncommitted change is in the way.
    async fn try_move(&self, from: &str, to: &str) -> Result<bool> {
        let (note, own_ref) = (self.private.join(MOVING), self.own_ref());
        fs::write(&note, format!("{from} {to}"))?;
        let args = ["read-tree", "-m", "-u", from, to];
        // The ref can go ahead: a refusal is followed by a commit, which sets it again.
        let (moved, on_branch) = tokio::join!(
            self.git.run(&args),
            self.isolation.repository.set_ref(&own_ref, to, None)
        );
        on_branch?;
        let has_moved = match moved {
            Ok(_) => self.detach_at(to).map(|()| true)?,
            Err(Error::Git { cause, .. }) if REFUSALS.iter().any(|words| cause.contains(words)) => {
                false
            }
            Err(error) => return Err(error),
        };
        remove_file(&note)?;
        Ok(has_moved)
    }

    /// Half-written files must not be taken for the agent's work.
    async fn finish_cut_off_move(&self) -> Result<()> {
        let note = self.private.join(MOVING);
        let written = fs::read_to_string(&note).unwrap_or_default();
        let Some((from, to)) = written.split_once(' ') else { return Ok(()) };
        if self.git.run(&["read-tree", "-m", "-u", from, to]).await.is_err() {
            // What is in the way may be half of the move or somebody's edit, so it is kept.
            let index = self.private.join("shogun-index");
            fs::copy(self.admin.join("index"), &index)?;
            remove_file(&index.with_extension("lock"))?;
            let git = self.git.clone().with("GIT_INDEX_FILE", index);
            git.run(&["add", "--all"]).await?;
            let tree = git.run(&["write-tree"]).await?;
            let credit = Credit::ours("Keep the files of an update that was cut off");
            self.isolation.keep(self.name, &git.commit_tree(&tree, &[from], credit).await?).await?;
            self.git.run(&["read-tree", "--reset", "-u", from, to]).await?;
        }
        self.set_head(to).await?;
        Ok(remove_file(&note)?)
    }

    /// It is a commit's id unless the agent has switched to a branch.
    async fn head(&self) -> Result<String> {
        match fs::read_to_string(self.admin.join("HEAD")) {
            Ok(head) if !head.starts_with("ref:") => Ok(head.trim_end().to_owned()),
            _ => self.git.run(&["rev-parse", "HEAD"]).await,
        }
    }

    async fn set_head(&self, commit: &str) -> Result<()> {
        self.detach_at(commit)?;
        self.isolation.repository.set_ref(&self.own_ref(), commit, None).await
    }

    fn detach_at(&self, commit: &str) -> io::Result<()> {
        let staged = self.admin.join("HEAD.lock");
        fs::write(&staged, format!("{commit}\n"))?;
        fs::rename(staged, self.admin.join("HEAD"))
    }

    /// The ref in the user's repository that follows its HEAD.
    fn own_ref(&self) -> String {
        match self.name {
            MERGED | CHECK => self.isolation.hidden_ref(self.name),
            agent => self.isolation.branch(agent),
        }
    }
}
