//! The active registry and watcher are lost, or the database is, while turns run and mail moves.

use std::time::Instant;

use shogun_tests::{Siege, Signal, Workspace, signal};

use super::{REGISTRY, Realm, WATCHER, network::isolated};

#[expect(clippy::print_stderr, reason = "the figure is for whoever runs the suite")]
async fn await_takeover(realm: &Realm, what: &str) {
    let (began, heir) = (Instant::now(), realm.keeps[1].name);
    for service in [REGISTRY, WATCHER] {
        realm.cluster.listed(service, |process| !process.standby && process.host == heir).await;
        eprintln!("the standby {service} served {:.1?} after the {what}", began.elapsed());
    }
}

#[test]
fn killing_them_costs_no_turn_and_no_mail() {
    isolated(async {
        let realm = Realm::start(&Workspace::drill()).await;
        let doomed = [realm.cluster.active(REGISTRY).await, realm.cluster.active(WATCHER).await];
        let siege = Siege::begin(&realm.cluster).await;
        doomed.iter().for_each(|process| signal(process.pid, Signal::KILL));
        await_takeover(&realm, "kill").await;
        siege.lift(&realm.cluster).await;
    });
}

#[test]
fn cutting_them_off_costs_none_either_and_they_come_back_as_standbys() {
    isolated(async {
        let realm = Realm::start(&Workspace::drill()).await;
        let Realm { cluster, keeps: [old, heir], .. } = &realm;
        let siege = Siege::begin(cluster).await;
        old.cut_off();
        await_takeover(&realm, "cut").await;
        old.heal();
        for service in [REGISTRY, WATCHER] {
            assert_eq!(cluster.standby(service).await.host, old.name);
        }

        // And back again, so that the first has to forget all that it knew.
        heir.cut_off();
        cluster.listed(REGISTRY, |process| !process.standby && process.host == old.name).await;
        siege.lift(cluster).await;
    });
}

#[test]
fn a_restart_of_postgresql_that_outlasts_the_leases_costs_none_either() {
    isolated(async {
        let mut realm = Realm::start(&Workspace::drill()).await;
        let siege = Siege::begin(&realm.cluster).await;
        realm.postgres.crash();
        let workspace = &realm.cluster.workspace;
        let is_suspended = async || workspace.logs().contains("turns are suspended").then_some(());
        shogun_tests::eventually("the runners to suspend their turns", is_suspended).await;
        // That is at 7 s of a lease's 10.
        tokio::time::sleep(std::time::Duration::from_secs(5)).await;
        realm.postgres.restart(&[]);
        siege.lift(&realm.cluster).await;
        realm.cluster.standby(REGISTRY).await;
    });
}
