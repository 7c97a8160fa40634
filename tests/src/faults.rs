//! Gives orders from many threads while processes are killed and frozen, then checks every promise
//! against the history.
//!
//! The seed fixes the faults and the orders. The scheduler decides where each fault lands.

mod audit;
mod clients;
mod follower;
mod ledger;
mod plan;
mod saboteur;
mod survey;
mod turns;

use std::fmt;

use futures::future::{join_all, select};
use serde_json::json;
use shogun_proto::v1::{TurnOutcome, event::Kind};

use self::{clients::Clients, ledger::Ledger, saboteur::Saboteur, survey::Survey};
use crate::Workspace;

const KINGS: u64 = 6;
const VIOLATIONS_SHOWN: usize = 40;

/// The promises of `docs/architecture.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    OneRoad,
    Once,
    OneTurnAtATime,
    NothingEndsInSilence,
    StopMeansStopped,
    CoordinationIsFree,
    ClosedByDefault,
}

#[derive(Debug, Default)]
pub struct Report {
    pub seed: u64,
    pub faults: usize,
    pub orders: usize,
    pub stops: usize,
    pub messages: usize,
    pub turns: usize,
    pub cut_offs: usize,
    pub violations: Vec<(Promise, String)>,
}

/// Runs a whole system on `drill` through `faults` faults.
pub async fn run(seed: u64, faults: usize) -> Report {
    let workspace = Workspace::drill().configure(json!({ "ashigaruCount": 4 }));
    let mut saboteur = Saboteur::start(&workspace).await;
    let ledger = Ledger::default();
    let clients = Clients::new(&workspace, saboteur.gateway(), &ledger);

    let mut struck = 0;
    let work = async {
        let sabotage = async {
            struck = saboteur.carry_out(plan::draw(seed, faults), &ledger).await;
            ledger.close();
        };
        let kings = join_all((1..=KINGS).map(|king| clients.king(seed, king)));
        tokio::join!(sabotage, kings, clients.script(seed));
        survey::wait_for_calm(&saboteur, &ledger).await;
    };
    select(Box::pin(work), Box::pin(follower::follow(clients.gateway(), &ledger))).await;

    let survey = Survey::take(&saboteur).await;
    let entries = ledger.into_entries();
    let ends = survey.events.iter().filter_map(|event| match &event.kind {
        Some(Kind::Turn(turn)) if turn.ended_at.is_some() => Some(turn.outcome()),
        _ => None,
    });
    Report {
        seed,
        faults: struck,
        orders: entries.orders.len(),
        stops: entries.stopped.len(),
        messages: survey.messages().count(),
        turns: ends.clone().count(),
        cut_offs: ends.filter(|outcome| *outcome == TurnOutcome::CutOff).count(),
        violations: audit::check(entries, &survey),
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, faults, orders, stops, messages, turns, cut_offs, violations } = self;
        write!(
            f,
            "seed {seed}: {faults} faults, {orders} orders, {stops} stops, {messages} messages, \
             {turns} turns ({cut_offs} cut off), {} violations",
            violations.len()
        )?;
        let mut shown = violations.iter().take(VIOLATIONS_SHOWN);
        shown.try_for_each(|(promise, detail)| write!(f, "\n  {promise:?}: {detail}"))
    }
}
