//! Loads the live state at start, and keeps its stored copy up to date.

use std::collections::HashMap;

use rusqlite::params;
use serde::{Serialize, de::DeserializeOwned};
use shogun_config::Config;
use shogun_mail::ThreadId;
use shogun_proto::{time::from_wire, v1::Origin};

use super::{
    Result, Transaction,
    rows::{AFTER_MESSAGE, all, message, number, proto, run, select_message, time},
    unreadable,
};
use crate::state::{Letter, State, Thread};

/// The `live` table as it was last written.
///
/// Saving compares documents with these, so that no step can forget to mark what it changed.
#[derive(Default)]
pub(crate) struct LiveRows(HashMap<String, String>);

impl Transaction<'_> {
    pub(crate) fn load(&self, config: Config) -> Result<(State, LiveRows)> {
        let mut state = State::new(config);
        let rows: Vec<(String, String)> =
            all(self.0, "SELECT key, document FROM live", params![], |row| {
                Ok((row.get(0)?, row.get(1)?))
            })?;
        for (key, document) in &rows {
            match key.split_once('/') {
                None => state.realm = parse(document)?,
                Some(("order", id)) => {
                    state.orders.insert(id.parse().map_err(unreadable)?, parse(document)?);
                }
                Some(("seat", id)) => {
                    state.seats.insert(id.parse().map_err(unreadable)?, parse(document)?);
                }
                Some(("runner", name)) => {
                    state.runners.insert(name.to_owned(), parse(document)?);
                }
                Some(_) => return Err(unreadable(format!("unknown live state {key:?}"))),
            }
        }
        state.threads = self.threads()?.into_iter().collect();
        place_mail(&mut state, self.pending_mail()?);
        Ok((state, LiveRows(rows.into_iter().collect())))
    }

    /// If the commit then fails, `stored` is wrong and must be loaded again.
    pub(crate) fn save(&self, state: &State, stored: &mut LiveRows) -> Result<()> {
        let mut current = HashMap::from([("realm".to_owned(), json(&state.realm)?)]);
        for (thread, order) in &state.orders {
            current.insert(format!("order/{thread}"), json(order)?);
        }
        for (agent, seat) in &state.seats {
            current.insert(format!("seat/{agent}"), json(seat)?);
        }
        for (name, runner) in &state.runners {
            current.insert(format!("runner/{name}"), json(runner)?);
        }

        for key in stored.0.keys().filter(|key| !current.contains_key(*key)) {
            run(self.0, "DELETE FROM live WHERE key = ?1", params![key])?;
        }
        for (key, document) in current.iter().filter(|(key, new)| stored.0.get(*key) != Some(new)) {
            let sql = "INSERT INTO live VALUES (?1, ?2)
                       ON CONFLICT (key) DO UPDATE SET document = excluded.document";
            run(self.0, sql, params![key, document])?;
        }
        stored.0 = current;
        Ok(())
    }

    fn threads(&self) -> Result<Vec<(ThreadId, Thread)>> {
        let sql =
            "SELECT id, position, title, created_at, updated_at, status, usage, isolation, origin
                   FROM threads";
        all(self.0, sql, params![], |row| {
            let thread = Thread {
                position: number(row, 1)?,
                title: row.get(2)?,
                created_at: time(row, 3)?,
                updated_at: time(row, 4)?,
                status: row.get::<i32>(5)?.try_into().map_err(unreadable)?,
                usage: proto(row, 6)?,
                isolation: row.get::<i32>(7)?.try_into().map_err(unreadable)?,
                origin: Some(proto::<Origin>(row, 8)?).filter(|at| !at.channel.is_empty()),
            };
            Ok((row.get::<String>(0)?.parse().map_err(unreadable)?, thread))
        })
    }

    /// The mail in the post or a queue, each with its thread and order.
    pub(crate) fn pending_mail(&self) -> Result<Vec<(ThreadId, u64, Letter)>> {
        let sql = select_message!(
            ", m.id, p.urgent FROM pending_mail p CROSS JOIN messages m
             WHERE m.id = p.message_id AND m.discarded = 0"
        );
        all(self.0, sql, params![], |row| {
            let mail = message(row)?;
            let letter = Letter {
                id: number(row, AFTER_MESSAGE)?,
                from: mail.from.parse().map_err(unreadable)?,
                to: mail.to.parse().map_err(unreadable)?,
                summary: Letter::summary_of(&mail.body),
                bytes: mail.body.len(),
                at: from_wire(mail.created_at).unwrap_or_default(),
                urgent: row.get(AFTER_MESSAGE + 1)?,
                seq: mail.seq,
            };
            Ok((mail.thread_id.parse::<ThreadId>().map_err(unreadable)?, mail.order_id, letter))
        })
    }
}

fn place_mail(state: &mut State, mut letters: Vec<(ThreadId, u64, Letter)>) {
    letters.sort_by_key(|(.., letter)| letter.seq);
    for (thread, order_id, letter) in letters {
        // Mail to the king can outlast its order.
        match state.orders.get_mut(&thread).filter(|order| order.id == order_id) {
            Some(order) if letter.seq == 0 => drop(order.post.insert(letter.id, letter)),
            Some(order) => order.desk(letter.to).queue.push_back(letter),
            None => {}
        }
    }
}

fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(unreadable)
}

fn parse<T: DeserializeOwned>(document: &str) -> Result<T> {
    serde_json::from_str(document).map_err(unreadable)
}
