//! The user's repository: its refs and objects, and never its index or its files.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use shogun_config::Workspace;
use shogun_mail::ThreadId;

use super::{
    Error, Result,
    git::{Git, fields},
};
use crate::console::Console;

/// The mode of an entry that stands for another repository.
pub(super) const GITLINK: &str = "160000";

pub(super) struct Repository<'a> {
    pub(super) git: Git<'a>,
    /// The top of the user's working tree.
    pub(super) top: PathBuf,
    /// Where the objects and the branches are.
    pub(super) common: PathBuf,
    pub(super) index: PathBuf,
    /// From the top to the workspace.
    pub(super) prefix: PathBuf,
    pub(super) object_format: String,
}

/// A merge that was made in the object store alone.
pub(super) struct Merge {
    /// A file in conflict has markers in it.
    pub(super) tree: String,
    pub(super) conflicts: Vec<String>,
    /// Git's words on each conflict.
    pub(super) account: String,
}

/// A path that differs between two trees.
pub(super) struct Difference {
    pub(super) path: String,
    pub(super) is_new: bool,
    /// It is now a repository of its own, whose files the tree does not hold.
    pub(super) is_gitlink: bool,
}

impl<'a> Repository<'a> {
    /// A thread that has worktrees remembers git's answer, which saves each turn a process.
    pub(super) async fn of(
        workspace: &Workspace,
        thread: ThreadId,
        console: Console<'a>,
    ) -> Result<Self> {
        let (root, note) =
            (workspace.root(), workspace.worktrees().join(format!("{thread}/.repository")));
        let noted = fs::read_to_string(&note).unwrap_or_default();
        let (start, end) = (format!("{}\n", root.display()), "\n.");
        if let Some(answers) = noted.strip_prefix(&start).and_then(|rest| rest.strip_suffix(end)) {
            return Self::read(root, answers, console);
        }
        let answers = Self::ask(root, console).await?;
        let repository = Self::read(root, &answers, console)?;
        // It fails, harmlessly, while the thread has no folder.
        fs::write(note, format!("{start}{answers}{end}")).ok();
        Ok(repository)
    }

    async fn ask(workspace: &Path, console: Console<'a>) -> Result<String> {
        let questions = [
            "rev-parse",
            "--path-format=absolute",
            "--show-toplevel",
            "--git-common-dir",
            "--git-path",
            "index",
            "--show-object-format",
        ];
        match Git::new(console, workspace).run(&questions).await {
            Err(Error::Git { cause, .. }) if cause.contains("not a git repository") => {
                Err(Error::Unfit(format!(
                    "{} is not in a git repository; run `git init` there, or work without isolation",
                    workspace.display()
                )))
            }
            Err(Error::Git { cause, .. }) => Err(Error::Unfit(cause)),
            answers => answers,
        }
    }

    fn read(workspace: &Path, answers: &str, console: Console<'a>) -> Result<Self> {
        let unfit = |cause: &str| Error::Unfit(cause.to_owned());
        let [top, common, index, object_format] = answers.lines().collect::<Vec<_>>()[..] else {
            return Err(unfit("git is older than 2.38, or the path has a line break in it"));
        };
        let prefix = workspace.strip_prefix(top).map_err(|_| unfit("core.worktree is set"))?;
        Ok(Self {
            git: Git::new(console, Path::new(top)),
            top: top.into(),
            common: common.into(),
            index: index.into(),
            prefix: prefix.into(),
            object_format: object_format.into(),
        })
    }

    pub(super) async fn resolve(&self, name: &str) -> Result<Option<String>> {
        let (exists, id) = self.git.ask(&["rev-parse", "--quiet", "--verify", name]).await?;
        Ok(exists.then_some(id))
    }

    /// The caller must be the only writer of the ref, since a lock on it is taken for a dead one's.
    pub(super) async fn set_ref(&self, name: &str, to: &str, from: Option<&str>) -> Result<()> {
        remove_file(&self.common.join(format!("{name}.lock")))?;
        let args: Vec<_> = ["update-ref", name, to].into_iter().chain(from).collect();
        self.git.to_the_end().run(&args).await.map(drop)
    }

    pub(super) async fn delete_ref(&self, name: &str) -> Result<()> {
        remove_file(&self.common.join(format!("{name}.lock")))?;
        self.git.to_the_end().run(&["update-ref", "-d", name]).await.map(drop)
    }

    /// The refs under a prefix, each as the rest of its name and its commit.
    pub(super) async fn refs_under(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        let listed =
            self.git.run(&["for-each-ref", "--format=%(refname) %(objectname)", prefix]).await?;
        let refs = listed.lines().filter_map(|line| line.strip_prefix(prefix)?.split_once(' '));
        Ok(refs.map(|(name, commit)| (name.to_owned(), commit.to_owned())).collect())
    }

    pub(super) async fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        Ok(self.git.ask(&["merge-base", "--is-ancestor", older, newer]).await?.0)
    }

    /// The two names also label the conflict markers.
    pub(super) async fn merge(&self, ours: &str, theirs: &str) -> Result<Merge> {
        let args = ["merge-tree", "--write-tree", "--name-only", "-z", ours, theirs];
        let (is_clean, output) = self.git.ask(&args).await?;
        let mut fields = fields(&output).map(str::to_owned);
        let cause = format!("cannot merge {theirs} into {ours}");
        let tree = fields.next().ok_or(Error::Git { command: args[0].into(), cause })?;
        let mut conflicts: Vec<_> = fields.by_ref().take_while(|path| !path.is_empty()).collect();
        let account: String =
            fields.filter(|text| text.starts_with("CONFLICT") && text.ends_with('\n')).collect();
        // Some conflicts, such as over a renamed folder, belong to no one file.
        if !is_clean && conflicts.is_empty() {
            conflicts.push(".".into());
        }
        Ok(Merge { tree, conflicts, account })
    }

    /// `options` can narrow the list.
    pub(super) async fn differences(
        &self,
        from: &str,
        to: &str,
        options: &[&str],
    ) -> Result<Vec<Difference>> {
        let args = [&["diff-tree", "-r", "-z", "--ignore-submodules=none"], options, &[from, to]];
        let output = self.git.run(&args.concat()).await?;
        let fields: Vec<_> = fields(&output).collect();
        // Each is ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS", then the path.
        let differences = fields.chunks_exact(2).map(|pair| Difference {
            path: pair[1].to_owned(),
            is_new: pair[0].ends_with('A'),
            is_gitlink: pair[0].split(' ').nth(1) == Some(GITLINK),
        });
        Ok(differences.collect())
    }
}

/// That it is gone already is no error.
pub(super) fn remove_file(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(unless_missing)
}

pub(super) fn remove_folder(path: &Path) -> io::Result<()> {
    fs::remove_dir_all(path).or_else(unless_missing)
}

fn unless_missing(error: io::Error) -> io::Result<()> {
    if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) }
}
