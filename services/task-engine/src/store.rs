//! The files under `.shogun/tasks/ID/`.
//!
//! `state.jsonl` is the truth: a line counts once it is whole and synced. The others are made from
//! it and replaced by rename, so that a reader never finds half a line in them.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Write as _},
    os::unix::fs::{FileExt as _, PermissionsExt as _},
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::SystemTime,
};

use serde_json::Value;
use shogun_config::Workspace;

use crate::{
    knowledge::{Knowledge, Library},
    records,
    task::{Entry, Event, Phase, Task},
};

const STATE: &str = "state.jsonl";
const KNOWLEDGE: &str = "knowledge.jsonl";
/// Where endless8 keeps its tasks, whose knowledge is as good as ours.
const ENDLESS8_TASKS: &str = ".e8/tasks";

/// The size and age of each knowledge file, by which a change from outside is noticed.
type Stamps = BTreeMap<PathBuf, (u64, SystemTime)>;

pub(crate) struct Store {
    root: PathBuf,
    tasks: PathBuf,
    library: Mutex<(Library, Stamps)>,
    /// Tasks may share a `persist` file.
    persisting: Mutex<()>,
}

impl Store {
    pub(crate) fn new(workspace: &Workspace) -> Self {
        let (root, tasks) = (workspace.root().to_owned(), workspace.tasks());
        Self { root, tasks, library: Mutex::default(), persisting: Mutex::default() }
    }

    pub(crate) fn history(&self, task: &Task) -> PathBuf {
        self.tasks.join(&task.id).join("history.jsonl")
    }

    pub(crate) fn is_taken(&self, id: &str) -> bool {
        fs::metadata(self.tasks.join(id).join(STATE)).is_ok_and(|file| file.len() > 0)
    }

    /// One task that cannot be read does not keep the others from running.
    pub(crate) fn load_all(&self) -> io::Result<Vec<Task>> {
        let loaded = folders(&self.tasks)?.into_iter().filter_map(|folder| {
            let path = folder.join(STATE);
            load(&path).unwrap_or_else(|error| {
                tracing::warn!("leaving out {}: {error}", path.display());
                None
            })
        });
        Ok(loaded.collect())
    }

    /// Undoes what a crash may have left: lines for an event that was never stored.
    pub(crate) fn mend(&self, task: &Task) -> io::Result<()> {
        self.write_history(task)?;
        self.write_knowledge(task)
    }

    /// Returns the task after `entries`. With no task, the first of them must create one.
    pub(crate) fn commit(&self, task: Option<&Task>, entries: &[Entry]) -> io::Result<Task> {
        let (mut next, mut lines) = (task.cloned(), String::new());
        for entry in entries {
            let from = next.as_ref().map_or(Phase::Created, Task::phase);
            lines += &records::state(entry, from, advance(&mut next, entry)?);
        }
        let next = next.ok_or(io::ErrorKind::InvalidInput)?;
        let folder = self.tasks.join(&next.id);
        fs::create_dir_all(&folder).map_err(at(&folder))?;

        // These go first, so that a task whose end is stored has nothing left to mend.
        for entry in entries {
            match &entry.event {
                Event::Created { .. } => self.mend(&next)?,
                Event::Executed(execution) => {
                    replace(&folder.join("output.md"), &execution.output)?;
                }
                Event::Summarized(summary) if !summary.knowledge.is_empty() => {
                    self.write_knowledge(&next)?;
                    self.learn(&next.id, &summary.knowledge);
                }
                Event::Judged { .. } | Event::Ended { .. } => self.write_history(&next)?,
                Event::Injected { result } => {
                    replace(&folder.join("injected_result.json"), result)?
                }
                _ => {}
            }
        }
        let journal = folder.join(STATE);
        append(&journal, &lines).map_err(at(&journal))?;
        if task.is_none() {
            [&folder, &self.tasks].into_iter().try_for_each(|new| File::open(new)?.sync_all())?;
        }
        Ok(next)
    }

    /// Reads the knowledge files again if anyone else has changed one.
    pub(crate) fn refresh_knowledge(&self) {
        let folders = [&self.tasks, &self.root.join(ENDLESS8_TASKS)].map(|at| folders(at));
        let files = folders.into_iter().flatten().flatten().map(|folder| folder.join(KNOWLEDGE));
        let stamps: Stamps = files.filter_map(|file| Some((file.clone(), stamp(&file)?))).collect();
        let mut known = self.library.lock().unwrap_or_else(PoisonError::into_inner);
        if known.1 == stamps {
            return;
        }
        let mut library = Library::default();
        for file in stamps.keys() {
            let task_id = file.parent().and_then(Path::file_name).unwrap_or_default();
            let text = fs::read(file).ok().and_then(|bytes| shogun_text::decode(&bytes).ok());
            for line in text.unwrap_or_default().lines() {
                if let Ok(entry) = serde_json::from_str(line) {
                    library.add(&task_id.to_string_lossy(), entry);
                }
            }
        }
        *known = (library, stamps);
    }

    pub(crate) fn recall(&self, task_id: &str, query: &str, limit: usize) -> Vec<Knowledge> {
        let known = self.library.lock().unwrap_or_else(PoisonError::into_inner);
        known.0.most_relevant(task_id, query, limit)
    }

    fn learn(&self, task_id: &str, entries: &[Knowledge]) {
        let file = self.tasks.join(task_id).join(KNOWLEDGE);
        let mut known = self.library.lock().unwrap_or_else(PoisonError::into_inner);
        entries.iter().for_each(|entry| known.0.add(task_id, entry.clone()));
        known.1.extend(stamp(&file).map(|stamp| (file, stamp)));
    }

    fn write_knowledge(&self, task: &Task) -> io::Result<()> {
        replace(&self.tasks.join(&task.id).join(KNOWLEDGE), &records::knowledge(task))
    }

    fn write_history(&self, task: &Task) -> io::Result<()> {
        let path = self.history(task);
        let history = records::history(task, &path.to_string_lossy());
        replace(&path, &history)?;
        match self.persist(task, &history) {
            // A copy is not worth holding the work up for, once it has begun.
            Err(error) if !task.iterations.is_empty() => {
                tracing::warn!("{error}");
                Ok(())
            }
            copied => copied,
        }
    }

    /// Puts the history in the `persist` file too, keeping every line that is not this task's.
    fn persist(&self, task: &Task, history: &str) -> io::Result<()> {
        let Some(path) = task.spec.persist.as_ref().map(|path| self.root.join(path)) else {
            return Ok(());
        };
        let _alone = self.persisting.lock().unwrap_or_else(PoisonError::into_inner);
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(at(&path))?;
        let present = absent_as_empty(fs::read_to_string(&path)).map_err(at(&path))?;
        let mut kept = String::new();
        for line in present.lines().filter(|line| !line.trim().is_empty()) {
            let record: Value = serde_json::from_str(line).map_err(|_| {
                at(&path)(io::Error::other("it is there already, and is not a JSONL file"))
            })?;
            if record["task_id"] != task.id.as_str() {
                kept.extend([line, "\n"]);
            }
        }
        replace(&path, &(kept + history))
    }
}

/// `None` if the task was never stored. A last line with no end is from a crash, and is left out.
fn load(journal: &Path) -> io::Result<Option<Task>> {
    let bytes = absent_as_empty(fs::read(journal))?;
    let mut task = None;
    for (index, line) in whole_lines(&bytes).split_inclusive(|byte| *byte == b'\n').enumerate() {
        let entry = serde_json::from_slice(line)
            .map_err(|error| io::Error::other(format!("line {}: {error}", index + 1)))?;
        advance(&mut task, &entry)?;
    }
    // The folder's name is what counts, so that a copied folder never writes to the original.
    let name = journal.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    Ok(task.map(|mut task| {
        task.id = name.into_owned();
        task
    }))
}

fn advance<'a>(task: &'a mut Option<Task>, entry: &Entry) -> io::Result<&'a Task> {
    match task {
        Some(task) => task.apply(entry),
        None => *task = Task::new(entry),
    }
    task.as_ref().ok_or_else(|| io::Error::other("it does not start with a task"))
}

fn append(journal: &Path, lines: &str) -> io::Result<()> {
    let mut file = File::options().read(true).append(true).create(true).open(journal)?;
    let (mut length, mut last) = (file.metadata()?.len(), [b'\n']);
    if length > 0 {
        file.read_exact_at(&mut last, length - 1)?;
    }
    if last != [b'\n'] {
        length = whole_lines(&fs::read(journal)?).len() as u64;
        file.set_len(length)?;
    }
    file.write_all(lines.as_bytes()).and_then(|()| file.sync_data()).inspect_err(|_| {
        // The caller is told that nothing was stored. The first error is the one to report.
        let _ = file.set_len(length);
    })
}

fn whole_lines(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1)]
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    let write = || {
        // As for any new file, the umask takes away from this.
        let mode = fs::Permissions::from_mode(0o666);
        let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
        let mut draft = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_data()?;
        draft.persist(path).map(drop).map_err(io::Error::from)
    };
    write().map_err(at(path))
}

fn folders(parent: &Path) -> io::Result<Vec<PathBuf>> {
    let listed = fs::read_dir(parent).map(|entries| {
        entries.flatten().map(|entry| entry.path()).filter(|path| path.is_dir()).collect()
    });
    absent_as_empty(listed).map_err(at(parent))
}

/// `None` for an empty file too, which adds nothing.
fn stamp(file: &Path) -> Option<(u64, SystemTime)> {
    let metadata = fs::metadata(file).ok().filter(|file| file.len() > 0)?;
    Some((metadata.len(), metadata.modified().ok()?))
}

fn absent_as_empty<T: Default>(read: io::Result<T>) -> io::Result<T> {
    match read {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(T::default()),
        read => read,
    }
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("cannot use {}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use shogun_config::{Flags, Settings};

    use super::*;
    use crate::{spec::Spec, task::Status};

    fn store_with_task(root: &Path, persist: Option<&str>) -> (Store, io::Result<Task>) {
        let settings = Settings::load_with(root, Flags::default(), |_| None).unwrap();
        let store = Store::new(&settings.workspace);
        let spec = Box::new(Spec { persist: persist.map(str::to_owned), ..Spec::default() });
        let created = Entry::now(Event::Created { id: "t".into(), nonce: "n".into(), spec });
        let task = store.commit(None, &[created]);
        (store, task)
    }

    fn cancel() -> [Entry; 1] {
        [Entry::now(Event::Ended { status: Status::Cancelled, reason: "やめ".into() })]
    }

    #[test]
    fn a_line_cut_anywhere_counts_for_nothing_and_is_written_over() {
        let root = tempfile::tempdir().unwrap();
        let (store, task) = store_with_task(root.path(), None);
        let (task, journal) = (task.unwrap(), store.tasks.join("t").join(STATE));
        let start = fs::read(&journal).unwrap().len();
        store.commit(Some(&task), &cancel()).unwrap();
        let whole = fs::read(&journal).unwrap();

        for cut in start..whole.len() {
            fs::write(&journal, &whole[..cut]).unwrap();
            assert_eq!(store.load_all().unwrap(), std::slice::from_ref(&task));
        }
        store.mend(&task).unwrap();
        assert_eq!(fs::read_to_string(store.history(&task)).unwrap(), "");
        let ended = store.commit(Some(&task), &cancel()).unwrap();
        assert_eq!(store.load_all().unwrap(), [ended]);
    }

    #[test]
    fn persist_keeps_other_records_and_spares_a_file_of_another_kind() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("notes.md"), "# Mine\n").unwrap();
        let (store, refused) = store_with_task(root.path(), Some("notes.md"));
        assert!(refused.unwrap_err().to_string().contains("not a JSONL file"));
        assert!(!store.is_taken("t"));
        assert_eq!(fs::read_to_string(root.path().join("notes.md")).unwrap(), "# Mine\n");

        let copy = root.path().join("all.jsonl");
        fs::write(&copy, "{\"type\":\"summary\"}").unwrap();
        let (store, task) = store_with_task(root.path(), Some("all.jsonl"));
        let task = store.commit(Some(&task.unwrap()), &cancel()).unwrap();
        store.mend(&task).unwrap();
        let history = fs::read_to_string(store.history(&task)).unwrap();
        assert_eq!(
            fs::read_to_string(copy).unwrap(),
            format!("{{\"type\":\"summary\"}}\n{history}")
        );
    }
}
