use std::sync::{Arc, Mutex, Weak};

use shogun_mail::Role;
use shogun_proto::v1::Process;
use shogun_rpc::REGISTRY;

use super::lock;

/// The processes that have a stream open to the registry.
#[derive(Default)]
pub(crate) struct Processes(Mutex<Vec<Weak<Process>>>);

impl Processes {
    /// Lists a process until the returned value is dropped.
    #[must_use]
    pub(crate) fn enter(&self, process: Process) -> Arc<Process> {
        let presence = Arc::new(Process { healthy: true, ..process });
        let mut present = lock(&self.0);
        present.retain(|process| process.strong_count() > 0);
        present.push(Arc::downgrade(&presence));
        presence
    }

    /// Those present and those missed, in the order in which mail passes through them.
    pub(crate) fn list(&self) -> Vec<Process> {
        let services = ["gateway", REGISTRY, "mailbox-watcher"].map(str::to_owned);
        let runners = Role::ALL.map(|role| format!("agent-runner-{role}"));
        let needed: Vec<_> = services.into_iter().chain(runners).collect();

        let present = lock(&self.0).iter().filter_map(Weak::upgrade).collect::<Vec<_>>();
        let mut listed: Vec<_> = present.into_iter().map(Arc::unwrap_or_clone).collect();
        for name in &needed {
            if !listed.iter().any(|process| process.name == *name) {
                listed.push(Process { name: name.clone(), ..Process::default() });
            }
        }
        listed
            .sort_by_key(|p| needed.iter().position(|name| *name == p.name).unwrap_or(usize::MAX));
        listed
    }
}
