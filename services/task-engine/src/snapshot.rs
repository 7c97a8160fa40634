//! Snapshots of the project's files: what changed, the diff, and the way back.
//!
//! They are git trees in a store of our own, so the project need not be a repository, and if it is
//! one, its index, objects and hooks are not touched.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Stdio,
    sync::LazyLock,
};

use anyhow::{Context as _, Result, bail};
use shogun_config::Workspace;
use tokio::{io::AsyncReadExt as _, process::Command, sync::Mutex};

use crate::task::Task;

/// Left by tools that checks run, in projects that have no `.gitignore` to say so.
const CACHES: &str = ".e8/\n__pycache__/\n.pytest_cache/\nnode_modules/\n.venv/\n/target/\n";
/// Files are kept byte for byte, whatever `.gitattributes` says.
const ATTRIBUTES: &str = "* -text -ident -filter -working-tree-encoding\n";
const EMPTY_BLOB: &str = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
const ATTEMPTS: usize = 4;

static INITIALIZING: Mutex<()> = Mutex::const_new(());

/// Only one may be open for a task at a time. Its clones are for comparing.
#[derive(Clone)]
pub(crate) struct Snapshots {
    store: PathBuf,
    directory: PathBuf,
    index: PathBuf,
    excludes: PathBuf,
    /// The snapshot that the index is known to hold.
    staged: Option<String>,
}

struct Ran {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Snapshots {
    /// `directory` is the merged state of an isolated task.
    pub(crate) async fn open(
        at: &Workspace,
        task: &Task,
        directory: Option<&Path>,
    ) -> Result<Self> {
        let store = at.tasks().join(".snapshots");
        let snapshots = Self {
            directory: directory.unwrap_or(at.root()).to_owned(),
            index: store.join(format!("{}.index", task.nonce)),
            excludes: store.join(format!("{}.exclude", task.nonce)),
            store,
            staged: None,
        };
        snapshots.furnish(at, task).await.context("cannot take snapshots of the files")?;
        Ok(snapshots)
    }

    /// Returns the snapshot's name. Equal files give equal names.
    pub(crate) async fn take(&mut self) -> Result<String> {
        let mut unchanged = self.staged.take();
        for attempt in 1..=ATTEMPTS {
            let add = ["add", "--all", "--ignore-errors", "--verbose"];
            let added = self.run(&add, usize::MAX).await?;
            unchanged.take_if(|_| !added.stdout.is_empty() || !added.stderr.is_empty());
            // 1 is for files that cannot be read. Anything worse may be a file that just vanished.
            let is_done = matches!(added.code, Some(0 | 1));
            if is_done && (added.stderr.is_empty() || !self.enter_repositories().await?) {
                break;
            }
            if !is_done && attempt == ATTEMPTS {
                bail!("cannot take a snapshot of the files: {}", added.stderr.trim());
            }
        }
        let name = match unchanged {
            Some(name) => name,
            None => self.git(&["write-tree"]).await?.trim().to_owned(),
        };
        Ok(self.staged.insert(name).clone())
    }

    /// Has snapshots cover a pattern even if all that it matches is ignored, as `.env` often is.
    pub(crate) async fn include(&mut self, pattern: &str) -> Result<()> {
        self.staged = None;
        let listing = ["ls-files", "--cached", "--others", "--exclude-standard", "--", pattern];
        if self.git(&listing).await?.is_empty() {
            // It fails if nothing matches, and then the pattern guards against new files only.
            self.run(&["add", "--force", "--", pattern], usize::MAX).await?;
        }
        Ok(())
    }

    /// The files that differ. With `patterns`, only those that match one.
    pub(crate) async fn changed(
        &self,
        from: &str,
        to: &str,
        patterns: &[String],
    ) -> Result<Vec<String>> {
        let names = self.compare(&["-z", "--name-only", from, to], patterns, usize::MAX).await?;
        Ok(names.split_terminator('\0').map(str::to_owned).collect())
    }

    /// A list of the files, then the patch. Reading stops just after `bytes`.
    pub(crate) async fn diff(
        &self,
        from: &str,
        to: &str,
        patterns: &[String],
        bytes: usize,
    ) -> Result<String> {
        self.compare(&["--patch", "--stat=200,160,100", from, to], patterns, bytes + 1).await
    }

    /// Turns the files of `from` into those of `to`. Later edits to other files are kept, and a
    /// later edit to one of these refuses it all. A snapshot must just have been taken.
    pub(crate) async fn restore(&mut self, from: &str, to: &str) -> Result<()> {
        self.staged = None;
        self.git(&["read-tree", "-m", "-u", from, to]).await.map(drop)
    }

    async fn compare(&self, options: &[&str], patterns: &[String], bytes: usize) -> Result<String> {
        if matches!(options, [.., from, to] if from == to) {
            return Ok(String::new());
        }
        // Each is read both ways, so that `*.lock` matches at any depth and `**/a` at the top too.
        let globs: Vec<_> = patterns.iter().map(|pattern| format!(":(glob){pattern}")).collect();
        let paths = patterns.iter().chain(&globs).map(String::as_str);
        let arguments =
            ["diff-tree", "-r"].iter().chain(options).copied().chain(["--"]).chain(paths);
        self.run(&arguments.collect::<Vec<_>>(), bytes).await?.output()
    }

    async fn furnish(&self, workspace: &Workspace, task: &Task) -> Result<()> {
        let _alone = INITIALIZING.lock().await;
        let attributes = self.store.join("info/attributes");
        if !attributes.exists() {
            fs::create_dir_all(self.store.join("info"))?;
            let mut init = git();
            init.args(["init", "--bare", "--quiet", "--template="]).arg(&self.store);
            run(init, usize::MAX).await?.output()?;
            fs::write(attributes, ATTRIBUTES)?;
        }
        // A lock here can only have been left by a crash.
        let _ = fs::remove_file(self.index.with_extension("index.lock"));

        let own =
            [workspace.base(), workspace.history()].into_iter().chain(workspace.database().file());
        let named = [&task.spec.persist, &task.spec.raw_log_dir].into_iter().flatten();
        let paths = own
            .map(Path::to_owned)
            .chain([workspace.tasks(), workspace.inbox(), workspace.run()])
            .chain(named.map(|path| workspace.root().join(path)));
        let mut rules = CACHES.to_owned();
        for path in paths {
            let inside = path.strip_prefix(&self.directory).unwrap_or(Path::new(""));
            if !inside.as_os_str().is_empty() {
                let literal = inside.to_string_lossy().replace('[', "\\[").replace('*', "\\*");
                rules += &format!("/{literal}\n/{literal}-wal\n/{literal}-shm\n");
            }
        }
        Ok(fs::write(&self.excludes, rules)?)
    }

    /// git leaves a nested repository alone until the index has an entry inside it. So each gets
    /// one, for a file that does not exist and that the next `add` drops. False if there is none.
    async fn enter_repositories(&self) -> Result<bool> {
        let staged = self.git(&["ls-files", "-z", "--stage"]).await?;
        let others = self.git(&["ls-files", "-z", "--others", "--exclude-standard"]).await?;
        let linked = staged
            .split('\0')
            .filter_map(|entry| Some(entry.strip_prefix("160000 ")?.split_once('\t')?.1));
        let unborn = others.split('\0').filter_map(|path| path.strip_suffix('/'));
        let nested: Vec<_> = linked.chain(unborn).collect();
        for folder in &nested {
            let seed = format!("100644,{EMPTY_BLOB},{folder}/.shogun-seed");
            self.git(&["update-index", "--add", "--replace", "--cacheinfo", &seed]).await?;
        }
        Ok(!nested.is_empty())
    }

    async fn git(&self, arguments: &[&str]) -> Result<String> {
        self.run(arguments, usize::MAX).await?.output()
    }

    async fn run(&self, arguments: &[&str], bytes: usize) -> Result<Ran> {
        let mut command = git();
        command
            .current_dir(&self.directory)
            .env("GIT_DIR", &self.store)
            .env("GIT_WORK_TREE", &self.directory)
            .env("GIT_INDEX_FILE", &self.index)
            .args(["-c", "core.quotePath=false", "-c"])
            .arg(format!("core.excludesFile={}", self.excludes.display()))
            .args(arguments);
        run(command, bytes).await
    }
}

impl Ran {
    fn output(self) -> Result<String> {
        if self.code != Some(0) {
            bail!("git: {}", self.stderr.trim());
        }
        Ok(self.stdout)
    }
}

/// Deaf to the user's configuration and environment.
fn git() -> Command {
    // With a bare name and its own PATH, a command is started by a fork, whose cost grows with
    // the knowledge in memory.
    static PROGRAM: LazyLock<PathBuf> =
        LazyLock::new(|| which::which("git").unwrap_or_else(|_| "git".into()));

    let mut command = Command::new(&*PROGRAM);
    command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("GIT_CONFIG_NOSYSTEM", "1").kill_on_drop(true);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Stops the program once it has printed `bytes`, which counts as a success.
async fn run(mut command: Command, bytes: usize) -> Result<Ran> {
    let mut child = command.spawn().context("cannot run git, which the task loop needs")?;
    let pipe = child.stdout.take().context("git has no output")?;
    let reading = async move {
        let mut stdout = Vec::new();
        pipe.take(bytes as u64).read_to_end(&mut stdout).await.map(|_| stdout)
    };
    let (stdout, ended) = tokio::try_join!(reading, child.wait_with_output())?;
    Ok(Ran {
        code: if stdout.len() == bytes { Some(0) } else { ended.status.code() },
        stdout: String::from_utf8_lossy(&stdout).into_owned(),
        stderr: String::from_utf8_lossy(&ended.stderr).into_owned(),
    })
}

#[cfg(test)]
mod tests {
    use std::{io, os::unix::fs::PermissionsExt as _};

    use shogun_config::{Flags, Settings};

    use super::*;
    use crate::task::tests::Trial;

    #[tokio::test]
    async fn changes_are_seen_in_nested_repositories_and_protected_ignored_files() {
        let root = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        let files =
            [".env", "app.log", ".shogun/x", "inner/日本 語.txt", "test_a.py", "b/test_b.py"];
        files.iter().for_each(|path| write(path, "old\r\n"));
        write(".gitignore", ".env\n*.log\n");
        write(".gitattributes", "* text=auto\n");
        let mut init = git();
        init.args(["init", "--quiet"]).arg(root.path().join("inner"));
        run(init, usize::MAX).await.unwrap().output().unwrap();

        let settings = Settings::load_with(root.path(), Flags::default(), |_| None).unwrap();
        let task = Trial::running(1).task;
        let mut snapshots = Snapshots::open(&settings.workspace, &task, None).await.unwrap();
        snapshots.include(".env").await.unwrap();
        let before = snapshots.take().await.unwrap();
        files.iter().for_each(|path| write(path, &"new\n".repeat(50_000)));
        let after = snapshots.take().await.unwrap();

        let changed =
            async |patterns: &[String]| snapshots.changed(&before, &after, patterns).await.unwrap();
        assert_eq!(changed(&[]).await, [".env", "b/test_b.py", "inner/日本 語.txt", "test_a.py"]);
        assert_eq!(changed(&["**/test_*.py".into()]).await, ["b/test_b.py", "test_a.py"]);
        assert_eq!(snapshots.diff(&before, &after, &[], 999).await.unwrap().len(), 1000);

        snapshots.restore(&after, &before).await.unwrap();
        assert_eq!(fs::read_to_string(root.path().join("inner/日本 語.txt")).unwrap(), "old\r\n");
    }

    #[tokio::test]
    async fn a_snapshot_gets_a_new_name_exactly_when_a_file_has_changed() {
        let root = tempfile::tempdir().unwrap();
        let file = root.path().join("a");
        let settings = Settings::load_with(root.path(), Flags::default(), |_| None).unwrap();
        let task = Trial::running(1).task;
        let mut snapshots = Snapshots::open(&settings.workspace, &task, None).await.unwrap();
        let mut names = vec![snapshots.take().await.unwrap()];
        let changes: [&dyn Fn() -> io::Result<()>; 4] = [
            &|| fs::write(&file, "one"),
            &|| fs::write(&file, "two"),
            &|| fs::set_permissions(&file, fs::Permissions::from_mode(0o755)),
            &|| fs::rename(&file, root.path().join("b")),
        ];
        for change in changes {
            change().unwrap();
            let name = snapshots.take().await.unwrap();
            assert!(!names.contains(&name));
            assert_eq!(snapshots.take().await.unwrap(), name);
            names.push(name);
        }

        snapshots.restore(&names[4], &names[1]).await.unwrap();
        assert_eq!(snapshots.take().await.unwrap(), names[1]);
        fs::remove_file(&file).unwrap();
        assert_eq!(snapshots.take().await.unwrap(), names[0]);
    }
}
