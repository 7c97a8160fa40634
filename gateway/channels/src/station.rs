//! Serves one channel for as long as this process holds its lease.
//!
//! ```text
//! service -> inbox -> clerk -> orders ... events -> follower -> outbox -> courier -> service
//! ```
//!
//! Inbox and outbox are stored, and an entry leaves one in the commit that stores its effect. So a
//! station can be dropped at any await, and the next one goes on from the records.

mod attachments;
mod clerk;
mod courier;
mod follower;
mod inbox;
mod lanes;
mod pairing;
mod reports;
mod retry;
mod tasks;
mod typing;

use std::{process, sync::OnceLock, time::Duration};

use chrono::Utc;
use shogun_config::Settings;
use shogun_proto::v1::HoldChannelRequest;
use shogun_rpc::{Connection, Reconnect, host_name};
use tokio::{
    sync::Mutex,
    time::{Instant, sleep},
};
use tokio_util::sync::CancellationToken;
use tonic::{Code, Status};

pub use self::inbox::Inbox;
use self::retry::Backoff;
use crate::{
    Admission, Channel, Conversation, Fault, Health, Roster, State,
    ledger::{Hold, Ledger},
    records::{Edit, ONLY, Outgoing, queued},
    split,
};

/// A connection that lasted this long was a success, however it ended.
const STEADY: Duration = Duration::from_secs(30);

/// The process in which channels are served.
#[derive(Clone, Copy)]
pub struct Host<'a> {
    pub settings: &'a Settings,
    pub registry: &'a Connection,
    pub shutdown: &'a CancellationToken,
}

/// Why a channel is no longer served.
#[derive(Debug, PartialEq, Eq)]
pub enum Ended {
    /// Its input has ended, or the host is shutting down.
    Done,
    /// Another terminal has this channel's id. Any other channel waits for its turn instead.
    Taken,
    Failed(String),
}

impl Host<'_> {
    /// Serves `channel` whenever no other process does.
    pub async fn serve(self, channel: &dyn Channel) -> Ended {
        let mut only_if_free = channel.admission() == Admission::Terminal;
        loop {
            let (ledger, hold) = match self.hold(channel.id(), only_if_free).await {
                Ok(held) => held,
                Err(ended) => return ended,
            };
            only_if_free = false;
            let closing = self.shutdown.child_token();
            let station = Station {
                host: self,
                channel,
                ledger,
                closing,
                end: OnceLock::new(),
                health_in_hand: Mutex::default(),
            };
            tokio::select! {
                () = station.run() => {}
                never = station.ledger.keep(hold) => match never {},
            }
            if let Some(ended) = station.end.into_inner() {
                return ended;
            }
        }
    }

    /// Makes it known why a channel could not even be opened.
    pub(crate) async fn report_unusable(self, id: &str, fault: Fault) -> Ended {
        let last_error = Some((Utc::now(), fault.to_string()));
        let mut edit = Edit::default();
        edit.put(ONLY, &Health { state: State::Failed, account: None, last_error });
        match self.hold(id, false).await {
            Ok((ledger, _hold)) => ledger.commit_fact(edit).await,
            Err(ended) => return ended,
        }
        Ended::Failed(fault.to_string())
    }

    async fn hold(self, channel: &str, only_if_free: bool) -> Result<(Ledger, Hold), Ended> {
        let holder = format!("{}:{}", host_name(), process::id());
        let request = HoldChannelRequest { channel: channel.to_owned(), holder, only_if_free };
        let attempts = async {
            let mut reconnect = Reconnect::default();
            loop {
                match Ledger::open(self.registry, request.clone()).await {
                    Ok(held) => return Ok(held),
                    Err(status) if status.code() == Code::AlreadyExists => {
                        return Err(Ended::Taken);
                    }
                    Err(status) => reconnect.wait(&status).await,
                }
            }
        };
        self.shutdown.run_until_cancelled(attempts).await.unwrap_or(Err(Ended::Done))
    }
}

struct Station<'a> {
    host: Host<'a>,
    channel: &'a dyn Channel,
    ledger: Ledger,
    /// No more work is to begin.
    closing: CancellationToken,
    /// Unset if the station closes only because its lease has ended.
    end: OnceLock<Ended>,
    /// Sending and receiving both change the one record.
    health_in_hand: Mutex<()>,
}

impl Station<'_> {
    async fn run(&self) {
        let work = async {
            // Before any order is given, or its answer could come before the position.
            let position = self.starting_position().await;
            tokio::select! {
                () = self.listen() => {}
                () = self.handle_inbox() => {}
                () = self.follow_tasks() => {}
                never = self.follow_events(position) => match never {},
                never = self.show_typing() => match never {},
            }
        };
        let work = Box::pin(work);
        let work = async {
            self.closing.run_until_cancelled(self.ledger.lost.run_until_cancelled(work)).await;
            self.closing.cancel();
        };
        // A send that has begun is seen through, or the next holder would repeat it.
        tokio::join!(work, self.send_outbox());
    }

    async fn listen(&self) {
        self.change_health(|health| health.state = State::Connecting).await;
        let mut backoff = Backoff::default();
        loop {
            let began = Instant::now();
            let fault = match self.channel.receive(&Inbox::new(self)).await {
                Ok(()) => return self.close(Ended::Done),
                Err(Fault::Fatal(cause)) => return self.give_up(cause).await,
                Err(fault) => fault,
            };
            self.note_fault(&fault, Some(State::Retrying)).await;
            if began.elapsed() > STEADY {
                backoff = Backoff::default();
            }
            sleep(backoff.after(&fault)).await;
        }
    }

    fn close(&self, ended: Ended) {
        self.end.get_or_init(|| ended);
        self.closing.cancel();
    }

    async fn give_up(&self, cause: String) {
        let _alone = self.health_in_hand.lock().await;
        let last_error = Some((Utc::now(), cause.clone()));
        let mut edit = Edit::default();
        edit.put(ONLY, &Health { state: State::Failed, last_error, ..self.health() });
        self.end.get_or_init(|| Ended::Failed(cause));
        self.ledger.commit_fact(edit).await;
        self.closing.cancel();
    }

    fn health(&self) -> Health {
        self.ledger.get(ONLY).unwrap_or_default()
    }

    /// A fault that repeats is logged once.
    async fn note_fault(&self, fault: &Fault, state: Option<State>) {
        let note = |health: &mut Health| {
            let cause = fault.to_string();
            if health.last_error.as_ref().is_none_or(|(_, last)| *last != cause) {
                tracing::warn!("{}: {cause}", self.channel.id());
            }
            health.last_error = Some((Utc::now(), cause));
            health.state = state.unwrap_or(health.state);
        };
        self.change_health(note).await;
    }

    async fn change_health(&self, change: impl FnOnce(&mut Health)) {
        let _alone = self.health_in_hand.lock().await;
        let mut health = self.health();
        change(&mut health);
        if self.end.get().is_none() && health != self.health() {
            let mut edit = Edit::default();
            edit.put(ONLY, &health);
            self.ledger.commit(edit).await;
        }
    }

    /// Adds a reply to the outbox, in pieces that fit.
    fn say(&self, edit: &mut Edit, to: &Conversation, markdown: &str) {
        for markdown in split(markdown, self.channel.limit()) {
            edit.put(
                &queued(to, self.ledger.next_number()),
                &Outgoing { to: to.clone(), markdown },
            );
        }
    }

    fn roster(&self) -> Roster<'_> {
        Roster { registry: self.host.registry, settings: self.host.settings }
    }
}

/// The registry's refusal as a sentence for the sender.
fn in_words(refusal: &Status) -> String {
    format!("That could not be done: {}.", refusal.message().trim_end_matches('.'))
}
