//! The connections on which history is read.

use std::sync::{Arc, Mutex, PoisonError};

use shogun_config::Database;
use tokio::{sync::Semaphore, task::spawn_blocking};

use crate::{
    error::Error,
    store::{History, StoreError},
};

/// Further reads queue, so that a crowd of clients cannot use up PostgreSQL's connections.
const MAX_READERS: usize = 8;

pub(super) struct Readers {
    database: Database,
    idle: Mutex<Vec<History>>,
    permits: Arc<Semaphore>,
}

impl Readers {
    pub(super) fn new(database: Database) -> Arc<Self> {
        Arc::new(Self {
            database,
            idle: Mutex::default(),
            permits: Semaphore::new(MAX_READERS).into(),
        })
    }

    pub(super) async fn read<T: Send + 'static>(
        self: Arc<Self>,
        read: impl FnOnce(&History) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Error> {
        let permit = self.permits.clone().acquire_owned().await;
        let reading = spawn_blocking(move || {
            let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
            let kept = idle().pop();
            let history = kept.map_or_else(|| History::open(&self.database), Ok)?;
            // One that fails is not kept: PostgreSQL may have closed it.
            let found = read(&history)?;
            idle().push(history);
            drop(permit);
            Ok(found)
        });
        reading.await.map_err(|_| Error::ShuttingDown)?
    }
}
