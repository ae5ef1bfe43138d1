//! Which host waits for the server with a given MAC to boot from the network.

use std::collections::{BTreeSet, HashMap};

use crate::{
    identity::{Mac, Uid},
    lifecycle::Host,
};

#[derive(Default)]
pub struct Waiting(HashMap<Mac, BTreeSet<Uid>>);

impl Waiting {
    pub fn add(&mut self, host: &Host) {
        for mac in host.awaited_macs() {
            self.0.entry(mac).or_default().insert(host.uid.clone());
        }
    }

    /// Takes the version of the host that was added.
    pub fn remove(&mut self, host: &Host) {
        for mac in host.awaited_macs() {
            if self.0.get_mut(&mac).is_some_and(|hosts| hosts.remove(&host.uid) && hosts.is_empty()) {
                self.0.remove(&mac);
            }
        }
    }

    /// Of two that wait for one MAC, either may be the wrong one.
    pub fn host_for(&self, mac: Mac) -> Option<&Uid> {
        self.0.get(&mac).filter(|hosts| hosts.len() == 1)?.first()
    }
}
