//! Lands one worktree's changes on the thread's branch. The registry runs one such job at a time.
//!
//! The branch moves once, to a merge commit that names the job. Nothing before that step counts,
//! and a rerun after it finds the commit.

use shogun_proto::v1::JobResult;

use super::{
    Attempt, Credit, Isolation, Result,
    repository::Difference,
    worktree::{CHECK, INCOMING, MERGED},
};

impl Isolation<'_> {
    /// A change that cannot land is no failure: `result.rejection` then says why.
    pub(super) async fn land(
        &self,
        attempt: Attempt,
        name: &str,
        credit: Credit<'_>,
        result: &mut JobResult,
    ) -> Result<()> {
        let trailer = format!("Shogun-Job: {}", attempt.job);
        let saving = async { self.worktree(name).await?.save(credit).await };
        let (head, tip) = tokio::try_join!(saving, self.tip())?;
        result.commit.clone_from(&tip);

        if attempt.is_rerun && self.landed_as(&trailer, &tip).await? {
            let landed = self.repository.differences(&format!("{tip}^"), &tip, &[]).await?;
            result.files_changed = paths(&landed);
        } else if let Some(head) = head.filter(|head| *head != tip) {
            let subject = shogun_text::headline(credit.message, 200);
            let credit = Credit { message: &format!("{subject}\n\n{trailer}"), ..credit };
            match self.try_landing(&head, &tip, credit, name != MERGED).await? {
                Verdict::Landed { commit, files } => {
                    (result.commit, result.files_changed) = (commit, files);
                }
                Verdict::Rejected(reason) => result.rejection = reason,
                Verdict::Empty => {}
            }
        }
        // The change has landed whatever happens here, and each visitor catches up again.
        if let Err(error) = async { self.worktree(MERGED).await?.catch_up().await }.await {
            tracing::warn!("the merged state is not up to date: {error}");
        }
        Ok(())
    }

    async fn landed_as(&self, trailer: &str, tip: &str) -> Result<bool> {
        let commit = self.repository.git.run(&["cat-file", "commit", tip]).await?;
        Ok(commit.lines().last() == Some(trailer))
    }

    async fn try_landing(
        &self,
        head: &str,
        tip: &str,
        credit: Credit<'_>,
        is_checked: bool,
    ) -> Result<Verdict> {
        let repository = &self.repository;
        let merge = repository.merge(tip, head).await?;
        if !merge.conflicts.is_empty() {
            let reason =
                format!("They conflict with what has landed, in:{}", list(&merge.conflicts));
            return Ok(Verdict::Rejected(format!("{reason}\n\n{}", merge.account.trim_end())));
        }
        let marker =
            format!("-G^(<<<<<<<+|>>>>>>>+) {}({INCOMING}/)?ashigaru", self.thread.branch(""));
        let (only_marked, parents) = ([marker.as_str()], [tip, head]);
        let (changed, marked, commit) = tokio::try_join!(
            repository.differences(tip, &merge.tree, &[]),
            repository.differences(tip, &merge.tree, &only_marked),
            repository.git.commit_tree(&merge.tree, &parents, credit),
        )?;
        if changed.is_empty() {
            return Ok(Verdict::Empty);
        }
        if let Some(reason) = flaw(&changed, &marked) {
            return Ok(Verdict::Rejected(reason));
        }
        if is_checked && let Some(reason) = self.check(&commit, &changed).await? {
            return Ok(Verdict::Rejected(reason));
        }
        self.console.check()?;
        repository.set_ref(&self.main_branch(), &commit, Some(tip)).await?;
        Ok(Verdict::Landed { commit, files: paths(&changed) })
    }

    /// Runs the configured check on a commit. Returns what to say if it does not pass.
    async fn check(&self, commit: &str, changed: &[Difference]) -> Result<Option<String>> {
        let config = &self.settings.config.isolation;
        let Some(command) = &config.check else { return Ok(None) };
        let worktree = self.worktree(CHECK).await?;
        worktree.reset_to(commit).await?;
        worktree.set_up().await?;
        let ran = self.console.run(command, &worktree.workspace()?, Some(config.timeout())).await?;
        Ok((!ran.succeeded()).then(|| {
            format!(
                "The check failed on the merged result. The changed files:{}\n\n$ {command}\n{}",
                list(&paths(changed)),
                ran.account()
            )
        }))
    }
}

enum Verdict {
    Landed {
        commit: String,
        files: Vec<String>,
    },
    Rejected(String),
    /// The branch has all of it already.
    Empty,
}

fn flaw(changed: &[Difference], marked: &[Difference]) -> Option<String> {
    if !marked.is_empty() {
        return Some(format!("Conflict markers are left in:{}", list(&paths(marked))));
    }
    changed.iter().find(|difference| difference.is_gitlink).map(|Difference { path, .. }| {
        format!("{path} is a git repository of its own. Remove it, or have git ignore it.")
    })
}

pub(super) fn paths(differences: &[Difference]) -> Vec<String> {
    differences.iter().map(|difference| difference.path.clone()).collect()
}

fn list(files: &[String]) -> String {
    shogun_text::bullets(files, 50)
}
