//! Records the user's working tree as it is, through a copy of their index.

use std::{
    fs::{self, File},
    path::Path,
};

use tempfile::TempDir;

use super::{
    Credit, Error, Isolation, Result,
    git::{Git, fields},
    repository::GITLINK,
};

/// The first with `git merge-tree --write-tree`.
const OLDEST_GIT: [u32; 2] = [2, 38];

/// The user's files at one moment.
pub(super) struct Picture<'a> {
    pub(super) tree: String,
    /// Aimed at the user's files, and at an index of our own that matches `tree`.
    pub(super) git: Git<'a>,
    _index_folder: TempDir,
}

impl<'a> Isolation<'a> {
    /// Fails, with the reason, on a repository in which isolation would not work.
    pub(super) async fn inspect(&self) -> Result<()> {
        let (repository, workspace) = (&self.repository, &self.settings.workspace);
        let git = &repository.git;
        let unfit = |cause: String| Err(Error::Unfit(cause));

        let version = git.run(&["version"]).await?;
        let numbers = version.split([' ', '.']).filter_map(|part| part.parse::<u32>().ok());
        if numbers.lt(OLDEST_GIT) {
            return unfit(format!("it needs git 2.38 or later, and this is {version}"));
        }
        if workspace.root().starts_with(workspace.base()) {
            return unfit(
                "baseDir holds the workspace, so shogun's files would be committed".into(),
            );
        }
        if repository.common.join("reftable").exists() {
            return unfit("the repository keeps its refs in a reftable".into());
        }
        if git.ask(&["config", "--bool", "core.sparseCheckout"]).await?.1 == "true" {
            return unfit("this is a sparse checkout; run `git sparse-checkout disable`".into());
        }
        if repository.resolve("refs/heads/shogun").await?.is_some() {
            return unfit("a branch named shogun is in the way of shogun/...; rename it".into());
        }
        if workspace.root() != repository.top
            && git.ask(&["check-ignore", "--quiet", &workspace.root().to_string_lossy()]).await?.0
        {
            return unfit(format!(
                "the repository at {} ignores the workspace",
                repository.top.display()
            ));
        }

        let tracked = git.run(&["ls-files", "-z", "--stage"]).await?;
        let submodules = fields(&tracked).filter(|entry| entry.starts_with(GITLINK));
        let submodules = submodules.filter_map(|entry| Some(entry.split_once('\t')?.1));
        // An untracked repository is listed as a folder, and nothing else is.
        let untracked =
            self.on_user_files(git, &["ls-files", "-z", "-o", "--exclude-standard"]).await?;
        match submodules.chain(fields(&untracked).filter(|path| path.ends_with('/'))).next() {
            Some(path) => unfit(format!(
                "{path} is a submodule or another repository, and changes in it could not be kept"
            )),
            None => Ok(()),
        }
    }

    /// Starts the thread's branch, unless there is work on it already.
    pub(super) async fn snapshot(&self) -> Result<()> {
        self.inspect().await?;
        let repository = &self.repository;
        let (branch, base) = (self.main_branch(), self.base_ref());
        if let Some(tip) = repository.resolve(&branch).await?
            && Some(tip) != repository.resolve(&base).await?
        {
            return Ok(());
        }
        let (tree, head) = (self.picture().await?.tree, repository.resolve("HEAD").await?);
        let credit = Credit::ours("Snapshot the working tree");
        let commit = repository.git.commit_tree(&tree, head.as_deref().as_slice(), credit).await?;
        repository.delete_ref(&branch).await?;
        repository.set_ref(&base, &commit, None).await?;
        repository.set_ref(&branch, &commit, None).await
    }

    pub(super) async fn picture(&self) -> Result<Picture<'a>> {
        let folder = TempDir::with_prefix("shogun-index-")?;
        let (original, index) = (&self.repository.index, folder.path().join("index"));
        if let Ok(modified) = fs::metadata(original).and_then(|original| original.modified()) {
            fs::copy(original, &index)?;
            // By this time git knows which entries are too fresh for their own times to be trusted.
            File::options().write(true).open(&index)?.set_modified(modified)?;
        }
        let git = self.repository.git.clone().with("GIT_INDEX_FILE", index);
        self.on_user_files(&git, &["add", "--all"]).await?;
        Ok(Picture { tree: git.run(&["write-tree"]).await?, git, _index_folder: folder })
    }

    /// Runs a command on all of the working tree but shogun's own files.
    async fn on_user_files(&self, git: &Git<'_>, command: &[&str]) -> Result<String> {
        let workspace = &self.settings.workspace;
        let folders = [workspace.base(), workspace.history()].map(|folder| (folder, "/**"));
        let own = folders.into_iter().chain(workspace.database().file().map(|file| (file, "*")));
        let excluded: Vec<_> = own
            .filter_map(|(path, rest)| {
                Some(exclusion(path.strip_prefix(&self.repository.top).ok()?, rest))
            })
            .collect();
        let mut args = [command, &["--", "."]].concat();
        args.extend(excluded.iter().map(String::as_str));
        git.run(&args).await
    }
}

/// A pattern with every character escaped. `git add` refuses a literal path if it is ignored, even
/// to exclude it.
fn exclusion(path: &Path, rest: &str) -> String {
    let path = path.to_string_lossy();
    let escaped: String = path.chars().flat_map(|character| ['\\', character]).collect();
    format!(":(exclude,glob){escaped}{rest}")
}
