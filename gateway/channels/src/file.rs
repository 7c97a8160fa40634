//! The file channel: each line appended to the inbox is an order, and answers are appended to the
//! outbox.

mod lines;

use std::{
    fs,
    io::{self, Read as _, Seek as _, SeekFrom, Write as _},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use chrono::Utc;
use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use shogun_config::Workspace;
use shogun_proto::time::iso;
use tokio::{sync::Notify, task::spawn_blocking, time::timeout};

use self::lines::Bookmark;
use crate::{Admission, Channel, Conversation, Fault, InboundMessage, Inbox, Limit, Piece};

pub(crate) const ID: &str = "file";
pub(crate) const SENDER: &str = "file_user";
/// File events are only hints: some volumes give none.
const RESCAN: Duration = Duration::from_secs(1);

pub(crate) struct File {
    folder: PathBuf,
    inbox: PathBuf,
    outbox: PathBuf,
    shown_as: String,
}

impl File {
    pub(crate) fn new(workspace: &Workspace) -> Self {
        let folder = workspace.channels();
        let (inbox, outbox) = (folder.join("file_inbox.txt"), folder.join("file_outbox.txt"));
        let shown_as = inbox.strip_prefix(workspace.root()).unwrap_or(&inbox).display().to_string();
        Self { folder, inbox, outbox, shown_as }
    }

    fn watch(&self, hint: Arc<Notify>) -> notify::Result<RecommendedWatcher> {
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let on_event = move |_: notify::Result<notify::Event>| hint.notify_one();
        let mut watcher = RecommendedWatcher::new(on_event, config)?;
        watcher.watch(&self.folder, RecursiveMode::NonRecursive)?;
        Ok(watcher)
    }
}

#[async_trait]
impl Channel for File {
    fn id(&self) -> &str {
        ID
    }

    fn limit(&self) -> Limit {
        Limit::NONE
    }

    fn admission(&self) -> Admission {
        Admission::Local
    }

    async fn identify(&self) -> Result<String, Fault> {
        Ok(self.shown_as.clone())
    }

    async fn receive(&self, inbox: &Inbox<'_>) -> Result<(), Fault> {
        on_disk(&self.inbox, |path| open_to_append(path).map(drop)).await?;
        let hint = Arc::new(Notify::new());
        let _watcher = self.watch(hint.clone()).inspect_err(|cause| {
            tracing::warn!(
                "no file events for {}, so it is read each second: {cause}",
                self.shown_as
            );
        });
        inbox.connected(&self.shown_as).await;

        let mut bookmark: Bookmark = inbox.cursor();
        loop {
            let from = bookmark.clone();
            let (line, next) = on_disk(&self.inbox, move |path| lines::next(path, &from)).await?;
            if next == bookmark {
                // With a hint or without, the file is read again.
                let _ = timeout(RESCAN, hint.notified()).await;
                continue;
            }
            bookmark = next;
            let message = match line.transpose() {
                Ok(text) => text.map(|text| InboundMessage::local(ID, SENDER, text)),
                Err(problem) => {
                    let text = format!("A line of {} was skipped: {problem}.", self.shown_as);
                    inbox.tell(&Conversation::direct(SENDER), &text).await;
                    None
                }
            };
            inbox.advance(&bookmark, message).await;
        }
    }

    async fn send(&self, _to: &Conversation, piece: &Piece<'_>) -> Result<(), Fault> {
        let marked = format!(" #{}\n{}\n\n", piece.id, piece.markdown);
        on_disk(&self.outbox, move |path| {
            let mut outbox = open_to_append(path)?;
            // It is there already if the last holder died before it could say so.
            if !ends_with(&mut outbox, marked.as_bytes())? {
                outbox.write_all(format!("--- {}{marked}", iso(Utc::now())).as_bytes())?;
            }
            outbox.sync_data()
        })
        .await
    }
}

async fn on_disk<T: Send + 'static>(
    path: &Path,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T, Fault> {
    let owned = path.to_owned();
    let done =
        spawn_blocking(move || work(&owned)).await.unwrap_or_else(|e| Err(io::Error::other(e)));
    done.map_err(|cause| Fault::Passing(format!("cannot use {}: {cause}", path.display())))
}

fn open_to_append(path: &Path) -> io::Result<fs::File> {
    path.parent().map(fs::create_dir_all).transpose()?;
    fs::File::options().create(true).read(true).append(true).open(path)
}

fn ends_with(file: &mut fs::File, end: &[u8]) -> io::Result<bool> {
    let Some(start) = file.metadata()?.len().checked_sub(end.len() as u64) else {
        return Ok(false);
    };
    let mut found = Vec::new();
    file.seek(SeekFrom::Start(start))?;
    file.read_to_end(&mut found)?;
    Ok(found == end)
}
