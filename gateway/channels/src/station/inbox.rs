//! The station as a channel sees it.

use serde::{Serialize, de::DeserializeOwned};

use super::Station;
use crate::{
    Admission, Admitted, Conversation, Health, InboundMessage, State,
    records::{Cursor, Edit, ONLY, Outgoing, Seen, Working, queued},
};

/// How many message ids are kept. No service replays more than a few hundred.
const SEEN_KEPT: usize = 2000;
/// With room to spare in the id of a record.
const MAX_ADDRESS_BYTES: usize = 180;

/// Where a channel puts what it receives. Each method returns once its change is stored.
pub struct Inbox<'a> {
    station: &'a Station<'a>,
}

impl<'a> Inbox<'a> {
    pub(super) fn new(station: &'a Station<'a>) -> Self {
        Self { station }
    }

    /// Says that messages can now arrive, and at which account.
    pub async fn connected(&self, account: &str) {
        let now_up = |health: &mut Health| {
            (health.state, health.account) = (State::Up, Some(account.to_owned()))
        };
        self.station.change_health(now_up).await;
    }

    /// Takes a message in, unless it came before or its sender is a stranger.
    pub async fn accept(&self, message: InboundMessage) {
        self.store(Edit::default(), Some(message)).await;
    }

    /// Stores how far the channel has read, in one commit with the message that it read last.
    pub async fn advance(&self, cursor: &(impl Serialize + Sync), message: Option<InboundMessage>) {
        let mut edit = Edit::default();
        edit.put(ONLY, &Cursor(serde_json::json!(cursor)));
        self.store(edit, message).await;
    }

    /// What was last given to [`Self::advance`].
    pub fn cursor<C: DeserializeOwned + Default>(&self) -> C {
        let stored = self.station.ledger.get::<Cursor>(ONLY);
        stored.and_then(|cursor| serde_json::from_value(cursor.0).ok()).unwrap_or_default()
    }

    pub fn admits(&self, sender: &str) -> bool {
        self.station.admits(sender)
    }

    /// Tells a conversation something, such as why its input was of no use.
    pub async fn tell(&self, to: &Conversation, markdown: &str) {
        let mut edit = Edit::default();
        self.station.say(&mut edit, to, markdown);
        self.station.ledger.commit(edit).await;
    }

    /// Waits until every message has become an order or been answered.
    pub async fn handled(&self) {
        self.station.ledger.until(|records| records.ids::<InboundMessage>().next().is_none()).await;
    }

    /// Waits until every message is handled, no agent works on one, and every answer is sent.
    pub async fn settled(&self) {
        let idle = self.station.ledger.until(|records| {
            let queued = records.ids::<InboundMessage>().chain(records.ids::<Outgoing>());
            queued.chain(records.ids::<Working>()).next().is_none()
        });
        idle.await;
    }

    async fn store(&self, mut edit: Edit, message: Option<InboundMessage>) {
        if let Some(message) = message {
            self.take_in(&mut edit, message);
        }
        self.station.ledger.commit(edit).await;
    }

    fn take_in(&self, edit: &mut Edit, mut message: InboundMessage) {
        let station = self.station;
        let address = format!("{}:{}", message.thread.chat, message.id);
        message.text = shogun_text::normalize(&message.text);
        message.sender_name = shogun_text::headline(&message.sender_name, 64);
        let longest =
            [&address, &message.session_key(), &message.thread.to_string()].map(String::len);
        if longest.into_iter().any(|bytes| bytes > MAX_ADDRESS_BYTES) {
            return tracing::warn!("{}: ignored a message with an overlong id", message.channel);
        }
        let is_empty = message.text.trim().is_empty() && message.media.is_empty();
        if is_empty || station.ledger.get::<Seen>(&address).is_some() {
            return;
        }
        if !station.admits(&message.sender) {
            // Marked as seen too, so that no replay makes it an order once its sender is approved.
            station.offer_pairing(edit, &message);
        } else {
            edit.put(&queued(&message.session_key(), station.ledger.next_number()), &message);
        }
        if !message.id.is_empty() {
            edit.put(&address, &Seen(station.ledger.next_number()));
            self.forget_the_oldest(edit);
        }
    }

    fn forget_the_oldest(&self, edit: &mut Edit) {
        let ledger = &self.station.ledger;
        if ledger.read(|records| records.ids::<Seen>().count()) > SEEN_KEPT + SEEN_KEPT / 10 {
            let mut seen = ledger.all::<Seen>();
            seen.sort_by_key(|(_, seen)| std::cmp::Reverse(seen.0));
            for (id, _) in seen.iter().skip(SEEN_KEPT) {
                edit.remove::<Seen>(id);
            }
        }
    }
}

impl Station<'_> {
    pub(super) fn admits(&self, sender: &str) -> bool {
        match self.channel.admission() {
            Admission::Terminal | Admission::Local => true,
            Admission::Listed(allowed) => {
                allowed.iter().any(|id| id == sender)
                    || self.ledger.get::<Admitted>(sender).is_some()
            }
        }
    }
}
