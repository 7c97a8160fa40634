//! The least that durable delivery of a file can cost: rename, read, one synced append, rename.

use std::fs::{self, File};
use std::io::{self, Write as _};
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub(crate) struct Floor {
    folder: TempDir,
    log: File,
    delivered: usize,
}

impl Floor {
    pub(crate) fn new() -> io::Result<Self> {
        let folder = TempDir::new()?;
        fs::create_dir(folder.path().join("inbox"))?;
        fs::create_dir(folder.path().join("history"))?;
        let log = File::create(folder.path().join("log"))?;
        Ok(Self { folder, log, delivered: 0 })
    }

    /// Delivers one file, `gap` after writing it.
    pub(crate) async fn sample(&mut self, gap: Duration) -> io::Result<Duration> {
        self.delivered += 1;
        let [draft, inbox, history] = ["draft-", "inbox/", "history/"]
            .map(|place| self.folder.path().join(format!("{place}{}.md", self.delivered)));
        fs::write(&draft, format!("Note {}", self.delivered))?;
        tokio::time::sleep(gap).await;

        let start = Instant::now();
        fs::rename(&draft, &inbox)?;
        self.log.write_all(&fs::read(&inbox)?)?;
        self.log.sync_data()?;
        fs::rename(&inbox, &history)?;
        Ok(start.elapsed())
    }
}
