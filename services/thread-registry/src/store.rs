//! The database. All SQL is in this module.

mod channels;
mod history;
mod jobs;
mod live;
mod lookup;
mod rows;
mod write;

use std::{fs, path::Path, time::Duration};

use anyhow::{Context as _, ensure};
use rusqlite::Connection;
use rusqlite_migration::{M, Migrations};

pub(crate) use self::{
    history::{History, MessageQuery, Page},
    live::LiveRows,
    lookup::Receipt,
};

/// Applied in order. A released one never changes.
const MIGRATIONS: &[M<'static>] = &[M::up(include_str!("../migrations/001_initial.sql"))];

#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
    #[error("stored data cannot be read: {0}")]
    Unreadable(String),
}

type Result<T> = std::result::Result<T, StoreError>;

fn unreadable(cause: impl ToString) -> StoreError {
    StoreError::Unreadable(cause.to_string())
}

/// The one connection that writes.
pub(crate) struct Store(Connection);

impl Store {
    pub(crate) fn open(file: &Path) -> anyhow::Result<Self> {
        let open = || {
            file.parent().map(fs::create_dir_all).transpose()?;
            let mut db = connect(file)?;
            let version: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
            ensure!(
                version as usize <= MIGRATIONS.len(),
                "a newer shogun wrote it (format {version}; this one reads up to {}); upgrade shogun",
                MIGRATIONS.len()
            );
            db.pragma_update(None, "journal_mode", "WAL")?;
            // A commit returns only once it would survive a power cut. macOS needs the second too.
            db.pragma_update(None, "synchronous", "FULL")?;
            db.pragma_update(None, "fullfsync", true)?;
            Migrations::from_slice(MIGRATIONS).to_latest(&mut db)?;
            Ok(Self(db))
        };
        open().with_context(|| format!("cannot open the database {}", file.display()))
    }

    pub(crate) fn begin(&mut self) -> Result<Transaction<'_>> {
        Ok(Transaction(self.0.transaction()?))
    }
}

/// Rolled back if it is dropped.
pub(crate) struct Transaction<'a>(rusqlite::Transaction<'a>);

impl Transaction<'_> {
    pub(crate) fn commit(self) -> Result<()> {
        Ok(self.0.commit()?)
    }
}

fn connect(file: &Path) -> Result<Connection> {
    let db = Connection::open(file)?;
    db.busy_timeout(Duration::from_secs(5))?;
    db.set_prepared_statement_cache_capacity(48);
    Ok(db)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_database_is_refused_and_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("shogun.db");
        connect(&file).unwrap().pragma_update(None, "user_version", 999).unwrap();
        let before = fs::read(&file).unwrap();

        let error = Store::open(&file).err().unwrap();
        assert!(format!("{error:#}").contains("a newer shogun wrote it (format 999"), "{error:#}");
        assert_eq!(fs::read(&file).unwrap(), before);
    }
}
