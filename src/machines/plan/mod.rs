//! From the view to all that should be done now. No I/O, and no clock but its argument.
//!
//! Of several writes to one object only the first is sent; the others are planned again on its result.

mod approval;
mod binding;
mod claim;
mod deletion;
mod link;
mod machine;
mod naming;
mod node;
mod pool;
mod remediation;
mod report;
mod scale;
mod set;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

pub use approval::Bootstrappers;
use binding::Bindings;
use jiff::Timestamp;
use kube::ResourceExt;
use link::Links;
use pool::Pool;
use serde_json::Value;

use super::view::{
    Attempt, CensusOf, ClusterId, DrainTarget, HostView, Kind, NodeView, Query, SetAsSeen, Subject, Target, View,
};
use crate::{
    api::machine::{Machine, MachineSet},
    identity::ObjectName,
};

#[derive(Default)]
pub struct Plan {
    pub writes: Vec<Write>,
    pub drains: HashSet<DrainTarget>,
    pub censuses: HashSet<CensusOf>,
    pub lookups: HashSet<Query>,
    /// Each makes one event, however many plans in a row have it.
    pub complaints: HashSet<Notice>,
    pub waits_for_time: bool,
}

pub struct Write {
    pub subject: Subject,
    /// What it was decided on. `None` for a creation.
    pub version: Option<String>,
    pub change: Change,
    pub on_behalf_of: Target,
    pub urgent: bool,
    pub reserves: Option<String>,
    /// The set is read again just before, since the view of it may be older than that of its Machines.
    pub provided: Option<SetAsSeen>,
    /// Published if the write lands.
    pub notices: Vec<Notice>,
}

pub enum Change {
    Create(Box<Machine>),
    /// A JSON merge patch.
    Patch(Value),
    Status(Value),
    Approve(Value),
    Delete,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Notice {
    pub about: Target,
    pub reason: &'static str,
    pub message: String,
    pub warning: bool,
}

/// The view, and what follows from it for all.
struct Facts<'a> {
    view: &'a View,
    bindings: Bindings<'a>,
    links: Links<'a>,
    refusals: HashMap<&'a Target, &'a str>,
    now: Timestamp,
}

pub fn plan(view: &View, bootstrappers: &Bootstrappers, now: Timestamp) -> Plan {
    let mut plan = Plan::default();
    let bindings = Bindings::new(view);
    let links = Links::find(view, &bindings, &mut plan.lookups);
    let mut refusals = Vec::from_iter(view.attempts.refusals());
    refusals.sort_by_key(|(_, refusal)| *refusal);
    let facts = Facts { view, bindings, links, refusals: refusals.into_iter().collect(), now };
    for (about, refusal) in &facts.refusals {
        plan.complaints.insert(Notice::warning(about, "WriteRefused", refusal));
    }

    view.sets.items.values().for_each(|set| set::plan(set, &facts, &mut plan));
    // A host goes to the Machine that has waited longest.
    let (mut machines, mut pool) = (Vec::from_iter(view.machines.items.values()), Pool::new(view, &facts.bindings));
    machines.sort_by_key(|machine| machine.creation_timestamp().map(|time| time.0));
    machines.into_iter().for_each(|machine| machine::plan(machine, &facts, &mut pool, &mut plan));
    view.clusters.keys().for_each(|cluster| approval::plan(cluster, bootstrappers, &facts, &mut plan));
    plan
}

impl Write {
    fn new(subject: Subject, version: Option<&str>, change: Change, on_behalf_of: &Target) -> Self {
        let (version, on_behalf_of) = (version.map(str::to_owned), on_behalf_of.clone());
        Self {
            subject,
            version,
            change,
            on_behalf_of,
            urgent: false,
            reserves: None,
            provided: None,
            notices: Vec::new(),
        }
    }

    fn to_set(set: &MachineSet, change: Change) -> Self {
        let target = Target::of(Kind::Set, set);
        Self::new(target.subject.clone(), set.metadata.resource_version.as_deref(), change, &target)
    }

    fn to_machine(machine: &Machine, change: Change) -> Self {
        let target = Target::of(Kind::Machine, machine);
        Self::new(target.subject.clone(), machine.metadata.resource_version.as_deref(), change, &target)
    }

    fn to_host(host: &HostView, patch: Value, machine: &Machine) -> Self {
        let subject = Subject::own(Kind::Host, host.name.clone());
        Self::new(subject, Some(&host.version), Change::Patch(patch), &Target::of(Kind::Machine, machine))
    }

    fn to_node(node: &NodeView, change: Change, machine: &Machine) -> Self {
        let subject =
            Subject { cluster: ClusterId::of(machine), kind: Kind::Node, name: ObjectName::new("", &node.name) };
        Self::new(subject, Some(&node.version), change, &Target::of(Kind::Machine, machine))
    }

    fn urgent(self) -> Self {
        Self { urgent: true, ..self }
    }

    fn provided(self, set: &MachineSet) -> Self {
        Self { provided: Some(SetAsSeen::of(set)), ..self }
    }

    fn announcing(mut self, reason: &'static str, message: impl Into<String>) -> Self {
        self.notices.push(Notice { about: self.on_behalf_of.clone(), reason, message: message.into(), warning: false });
        self
    }

    pub fn attempt(&self) -> Attempt {
        Attempt {
            version: self.version.clone(),
            deletes: matches!(self.change, Change::Delete),
            reserves: self.reserves.clone(),
            on_behalf_of: self.on_behalf_of.clone(),
        }
    }
}

impl Notice {
    fn warning(about: &Target, reason: &'static str, message: &str) -> Self {
        Self { about: about.clone(), reason, message: message.into(), warning: true }
    }
}

fn is_deleted(machine: &Machine) -> bool {
    machine.metadata.deletion_timestamp.is_some()
}

fn key_of(machine: &Machine) -> (&str, &str) {
    (machine.metadata.namespace.as_deref().unwrap_or_default(), machine.metadata.name.as_deref().unwrap_or_default())
}
