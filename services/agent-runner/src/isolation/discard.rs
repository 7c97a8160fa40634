//! Removes a thread's worktrees. Work that the user does not have stays on a branch.

use std::{collections::BTreeSet, fs};

use shogun_mail::ThreadId;
use shogun_proto::v1::JobResult;

use super::{
    Credit, Isolation, Result, refused,
    repository::remove_folder,
    worktree::{CHECK, MERGED},
};

const KEPT: &str = "kept/";

impl Isolation<'_> {
    pub(super) async fn discard(&self, result: &mut JobResult) -> Result<()> {
        let repository = &self.repository;
        let (base, tip) = (
            repository.resolve(&self.base_ref()).await?,
            repository.resolve(&self.main_branch()).await?,
        );
        for name in self.worktree_names() {
            self.remove_worktree(&name, tip.as_deref()).await?;
        }
        remove_folder(&self.folder())?;

        let mut work = repository.refs_under(&self.branch("")).await?;
        work.retain(|(name, _)| !name.starts_with(KEPT));
        let hidden = repository.refs_under(&self.hidden_ref("")).await?;
        for (name, commit) in work.iter().chain(hidden.iter().filter(|(name, _)| name == MERGED)) {
            let holder = if name == ThreadId::MAIN_BRANCH { &base } else { &tip };
            if !self.holds(holder.as_deref(), commit).await? {
                self.keep(name, commit).await?;
            }
        }
        // The thread's branch goes last but for the base, so that a rerun judges the rest alike.
        let branches = work.iter().map(|(name, _)| self.branch(name));
        let mut refs: Vec<_> =
            branches.chain(hidden.iter().map(|(name, _)| self.hidden_ref(name))).collect();
        refs.sort_by_key(|name| (*name == self.base_ref(), *name == self.main_branch()));
        for name in refs {
            repository.delete_ref(&name).await?;
        }

        let kept = repository.refs_under(&self.branch(KEPT)).await?.into_iter();
        result.kept_branches =
            kept.map(|(name, _)| self.thread.branch(&format!("{KEPT}{name}"))).collect();
        Ok(())
    }

    async fn remove_worktree(&self, name: &str, tip: Option<&str>) -> Result<()> {
        let worktree = self.worktree(name).await?;
        if name != CHECK {
            if let Some((head, tip)) = worktree.save(Credit::new(name, "")).await?.zip(tip) {
                let changed = self.repository.differences(tip, &head, &[]).await?;
                if let Some(nested) = changed.iter().find(|file| file.is_gitlink) {
                    let path = self.folder().join(name).join(&nested.path);
                    let cause =
                        format!("{} is a repository, so no branch can keep it", path.display());
                    return Err(refused(cause, "move or delete it, and discard again"));
                }
            }
            for commit in worktree.private_commits().await? {
                if !self.holds(tip, &commit).await? {
                    self.keep(name, &commit).await?;
                }
            }
        }
        worktree.remove().await
    }

    async fn holds(&self, holder: Option<&str>, commit: &str) -> Result<bool> {
        match holder {
            Some(holder) => self.repository.is_ancestor(commit, holder).await,
            None => Ok(false),
        }
    }

    fn worktree_names(&self) -> BTreeSet<String> {
        let folders = [self.folder(), self.folder().join(".refs")];
        let entries = folders.into_iter().flat_map(fs::read_dir).flatten().flatten();
        let names = entries.filter(|entry| entry.path().is_dir()).map(|entry| entry.file_name());
        names.filter_map(|name| name.into_string().ok()).filter(|name| name != ".refs").collect()
    }
}
