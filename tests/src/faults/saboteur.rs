//! Runs the system, and strikes its processes. They are found by the workspace's mark alone.

use tokio::{sync::watch, time::sleep};

use super::{
    Promise,
    ledger::Ledger,
    plan::{Blow, Fault},
};
use crate::{Army, Gateway, Process, Running, Signal, Workspace, is_running, signal};

/// A second runner, so that a lease has somewhere to go.
const SPARE: [&str; 4] = ["serve", "agent-runner", "--role", "ashigaru"];
pub(super) const BYSTANDER: &str = "sleep 86400";

pub(super) struct Saboteur {
    pub(super) army: Army,
    spare: Process,
    /// Somebody else's process in the same folder, which no stop or clean-up may touch.
    _bystander: Process,
    gateway: watch::Sender<Gateway>,
}

impl Saboteur {
    pub(super) async fn start(workspace: &Workspace) -> Self {
        let army = workspace.up().await;
        let mut bystander = workspace.program("sh");
        bystander.args(["-c", &format!("exec {BYSTANDER}")]);
        Self {
            spare: workspace.spawn(&SPARE),
            _bystander: workspace.spawn_command(bystander),
            gateway: watch::Sender::new(army.gateway.clone()),
            army,
        }
    }

    /// The gateway, whose port changes whenever `shogun up` is run again.
    pub(super) fn gateway(&self) -> watch::Receiver<Gateway> {
        self.gateway.subscribe()
    }

    /// Returns how many faults hit a process. It gives up on a system that does not recover.
    pub(super) async fn carry_out(
        &mut self,
        faults: impl Iterator<Item = Fault>,
        ledger: &Ledger,
    ) -> usize {
        let mut struck = 0;
        for fault in faults {
            if !fault.overlaps && !self.is_at_work(ledger).await {
                break;
            }
            sleep(fault.delay).await;
            let find = async || self.find(fault);
            let Some(victim) = ledger.expect(Promise::Once, fault.victim, find).await else {
                break;
            };
            self.strike(fault.blow, victim).await;
            struck += 1;
        }
        self.revive_spare();
        struck
    }

    /// A fault proves little unless it lands on a system that is moving.
    async fn is_at_work(&mut self, ledger: &Ledger) -> bool {
        self.revive_spare();
        let turns = ledger.entries().turn_events;
        let moved = async || (ledger.entries().turn_events > turns + 3).then_some(());
        ledger.expect(Promise::Once, "work to go on after a fault", moved).await.is_some()
    }

    fn find(&self, fault: Fault) -> Option<u32> {
        let mut found = self.shogun_processes();
        found.retain(|process| process.command.contains(fault.victim));
        found.sort_by_key(|process| process.pid);
        found.get(fault.pick.checked_rem(found.len())?).map(|process| process.pid)
    }

    fn shogun_processes(&self) -> Vec<Running> {
        let mut all = self.army.workspace.processes();
        all.retain(|process| process.command.contains(" serve "));
        all
    }

    async fn strike(&mut self, blow: Blow, victim: u32) {
        match blow {
            Blow::Kill => signal(victim, Signal::KILL),
            Blow::Terminate => signal(victim, Signal::TERM),
            Blow::Freeze(time) | Blow::FreezeThenKill(time) => {
                signal(victim, Signal::STOP);
                sleep(time).await;
                let is_fatal = matches!(blow, Blow::FreezeThenKill(_));
                signal(victim, if is_fatal { Signal::KILL } else { Signal::CONT });
            }
            Blow::KillSupervisor => self.restart(&[]).await,
            Blow::KillEverything => self.restart(&self.shogun_processes()).await,
        }
    }

    async fn restart(&mut self, also_killed: &[Running]) {
        let supervisor = self.army.up.pid();
        signal(supervisor, Signal::KILL);
        also_killed.iter().for_each(|process| signal(process.pid, Signal::KILL));
        crate::eventually("up to die", async || (!is_running(supervisor)).then_some(())).await;
        self.army = self.army.workspace.up().await;
        self.gateway.send_replace(self.army.gateway.clone());
    }

    fn revive_spare(&mut self) {
        if !is_running(self.spare.pid()) {
            self.spare = self.army.workspace.spawn(&SPARE);
        }
    }
}
