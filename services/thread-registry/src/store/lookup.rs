//! The few facts from history that a command needs. They are read in the command's transaction.

use prost::Message as _;
use rusqlite::params;
use shogun_proto::v1;

use super::{
    Result, Transaction,
    rows::{AFTER_MESSAGE, all, first, int, message, number, proto, run, select_message},
    unreadable,
};
use crate::step::Known;

/// Proof that something was done.
#[derive(Default)]
pub(crate) struct Receipt {
    /// Tells a repeat from another request under the same key.
    pub(crate) fingerprint: String,
    pub(crate) answer: v1::SendMessageResponse,
}

impl Transaction<'_> {
    pub(crate) fn known_mail(&self, file: &v1::IncomingMail) -> Result<Option<Known>> {
        first(
            &self.0,
            select_message!(
                ", m.id FROM messages m WHERE name = ?1 AND recipient = ?2 AND sender = ?3"
            ),
            [&file.name, &file.to, &file.from],
            |row| Ok(Known { id: number(row, AFTER_MESSAGE)?, message: message(row)? }),
        )
    }

    /// Fills in a turn's mail and session.
    pub(crate) fn complete_turn(&self, start: &mut v1::StartTurn, letters: &[u64]) -> Result<()> {
        for id in letters {
            let sql = select_message!(" FROM messages m WHERE id = ?1");
            let found = first(&self.0, sql, [int(*id)], message)?;
            start.mail.push(found.ok_or_else(|| unreadable(format!("message {id} is missing")))?);
        }
        let sql = "SELECT record FROM sessions WHERE thread_id = ?1 AND agent_id = ?2";
        start.session =
            first(&self.0, sql, [&start.thread_id, &start.agent_id], |row| proto(row, 0))?;
        Ok(())
    }

    /// The recorded mail that has not been delivered, in the order sent.
    pub(crate) fn outbox(&self) -> Result<Vec<v1::OutgoingMail>> {
        let sql = "SELECT m.name, m.sender, m.recipient, m.body
                   FROM pending_mail p CROSS JOIN messages m
                   WHERE m.id = p.message_id AND m.seq = 0 ORDER BY p.message_id";
        all(&self.0, sql, [], |row| {
            Ok(v1::OutgoingMail {
                name: row.get(0)?,
                from: row.get(1)?,
                to: row.get(2)?,
                body: row.get(3)?,
            })
        })
    }

    pub(crate) fn purges(&self) -> Result<Vec<String>> {
        all(&self.0, "SELECT thread_id FROM purges", [], |row| Ok(row.get(0)?))
    }

    pub(crate) fn receipt(&self, key: &str) -> Result<Option<Receipt>> {
        first(&self.0, "SELECT fingerprint, answer FROM receipts WHERE key = ?1", [key], |row| {
            Ok(Receipt { fingerprint: row.get(0)?, answer: proto(row, 1)? })
        })
    }

    pub(crate) fn put_receipt(&self, key: &str, receipt: &Receipt) -> Result<()> {
        let Receipt { fingerprint, answer } = receipt;
        let values = params![key, answer.thread_id, fingerprint, answer.encode_to_vec()];
        run(&self.0, "INSERT INTO receipts VALUES (?1, ?2, ?3, ?4)", values)
    }
}
