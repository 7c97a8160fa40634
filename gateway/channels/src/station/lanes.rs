use std::collections::HashSet;

use futures::{StreamExt as _, stream::FuturesUnordered};

use super::Station;
use crate::records::{Edit, Record, Records, lane_and_number};

impl Station<'_> {
    /// Hands each record of a kind to `handle`, which must remove it: one at a time within a lane,
    /// and all lanes at once. Returns when the station is closing and no `handle` runs.
    pub(super) async fn work_off<R: Record, F: Future<Output = ()>>(
        &self,
        handle: impl Fn(String, R) -> F,
    ) {
        let mut changes = self.ledger.changes();
        let (mut busy, mut running) = (HashSet::new(), FuturesUnordered::new());
        while !self.closing.is_cancelled() {
            for id in self.ledger.read(Records::heads::<R>) {
                let lane = lane_and_number(&id).0.to_owned();
                if busy.insert(lane.clone()) {
                    let work = self.ledger.get(&id).map(|record| handle(id.clone(), record));
                    running.push(async move {
                        match work {
                            Some(work) => work.await,
                            None => self.discard::<R>(&id).await,
                        }
                        lane
                    });
                }
            }
            tokio::select! {
                Some(lane) = running.next() => drop(busy.remove(&lane)),
                _ = changes.changed() => {}
                () = self.closing.cancelled() => {}
            }
        }
        running.count().await;
    }

    async fn discard<R: Record>(&self, id: &str) {
        tracing::error!("{}: the stored {} entry {id} cannot be read", self.channel.id(), R::KIND);
        let mut edit = Edit::default();
        edit.remove::<R>(id);
        self.ledger.commit_fact(edit).await;
    }
}
