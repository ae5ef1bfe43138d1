//! The figures, kept as numbers. Names and labels are made when they are rendered.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use super::{
    change::Change,
    counted::{Counted, OPERATIONS, Protocol},
    histogram::{self, Histogram},
    labels::Phase,
    standing::Standing,
};
use crate::identity::ObjectName;

/// A clone allocates nothing for each host.
#[derive(Clone, Default)]
pub struct Ledger {
    pub hosts: HashMap<Arc<ObjectName>, Row>,
    pub listed: bool,
    /// Of all hosts, those that are gone too.
    pub total: Tally,
    pub counts: BTreeMap<Counted, u64>,
    pub stays: BTreeMap<Phase, Histogram>,
    /// By whether they were answered.
    pub bmc_requests: BTreeMap<(Protocol, bool), Histogram>,
    pub cache: Option<Arc<dyn Fn() -> Option<CacheUse> + Send + Sync>>,
}

#[derive(Clone)]
pub struct Row {
    pub standing: Standing,
    pub tally: Tally,
}

/// What Metal3 labels by host.
#[derive(Clone, Default)]
pub struct Tally {
    pub passes: u64,
    pub powered_on: u32,
    pub powered_off: u32,
    pub delayed_provisioning: u32,
    pub delayed_deprovisioning: u32,
    /// In the order of [`OPERATIONS`]. A host that was settled when the process started has none.
    pub durations: Option<Arc<Durations>>,
}

type Durations = [Histogram<u32>; OPERATIONS.len()];

const _: () = assert!(size_of::<Row>() + size_of::<Durations>() <= 320, "there may be ten thousand of these");

pub struct CacheUse {
    pub bytes: u64,
    pub limit_bytes: u64,
    pub images: u64,
}

impl Ledger {
    pub fn place(&mut self, name: &ObjectName, standing: Standing) {
        match self.hosts.get_mut(name) {
            Some(row) => row.standing = standing,
            None => drop(self.hosts.insert(Arc::new(name.clone()), Row { standing, tally: Tally::default() })),
        }
    }

    pub fn count(&mut self, counted: Counted) {
        *self.counts.entry(counted).or_default() += 1;
    }

    pub fn count_of(&self, counted: Counted) -> u64 {
        self.counts.get(&counted).copied().unwrap_or_default()
    }

    pub fn tally(&mut self, name: &ObjectName, add: impl Fn(&mut Tally)) {
        add(&mut self.total);
        if let Some(row) = self.hosts.get_mut(name) {
            add(&mut row.tally);
        }
    }

    pub fn apply(&mut self, name: &ObjectName, change: Change) {
        change.counted.into_iter().for_each(|counted| self.count(counted));
        for (phase, seconds) in change.stays {
            self.stays.entry(phase).or_default().observe(histogram::STAY, seconds);
            if let Some(index) = OPERATIONS.iter().position(|operation| operation.phase == phase) {
                self.tally(name, |tally| {
                    let durations = Arc::make_mut(tally.durations.get_or_insert_default());
                    durations[index].observe(OPERATIONS[index].bounds, seconds);
                });
            }
        }
        match change.delayed_in {
            Some(Phase::Deprovisioning) => self.tally(name, |tally| tally.delayed_deprovisioning += 1),
            Some(_) => self.tally(name, |tally| tally.delayed_provisioning += 1),
            None => {}
        }
    }
}
