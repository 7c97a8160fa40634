//! Sends the outbox. A conversation that is held up holds up no other.

use tokio::time::{Instant, sleep, sleep_until};

use super::{Station, retry::Backoff};
use crate::{
    Fault, Piece,
    records::{Edit, Outgoing, lane_and_number},
};

impl Station<'_> {
    pub(super) async fn send_outbox(&self) {
        let began = Instant::now();
        self.work_off(|id, outgoing| self.deliver(id, outgoing, began)).await;
    }

    async fn deliver(&self, id: String, Outgoing { to, markdown }: Outgoing, began: Instant) {
        // The gateway that had this bot before may have sent to the conversation a moment ago.
        sleep_until(began + self.channel.pace(&to)).await;
        let piece = Piece { id: lane_and_number(&id).1, markdown: &markdown };
        let mut backoff = Backoff::default();
        let refusal = loop {
            match self.channel.send(&to, &piece).await {
                Ok(()) => break None,
                Err(Fault::Refused(cause)) => break Some(cause),
                Err(Fault::Fatal(cause)) => return self.give_up(cause).await,
                Err(fault) => {
                    let pause = async {
                        self.note_fault(&fault, None).await;
                        sleep(backoff.after(&fault)).await;
                    };
                    if self.closing.run_until_cancelled(pause).await.is_none() {
                        return;
                    }
                }
            }
        };
        let mut edit = Edit::default();
        edit.remove::<Outgoing>(&id);
        self.ledger.commit_fact(edit).await;

        let rest = async {
            if let Some(cause) = refusal {
                let fault = Fault::Refused(format!("a reply to {to} was not delivered: {cause}"));
                self.note_fault(&fault, None).await;
            }
            sleep(self.channel.pace(&to)).await;
        };
        self.closing.run_until_cancelled(rest).await;
    }
}
