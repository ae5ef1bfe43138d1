//! All that a plan is made from. No I/O.
//!
//! Each table is some past state of its API server, and only ever moves forward. Two tables may be of different moments.

mod attempts;
mod host;
mod identity;
mod jobs;
mod node;
mod request;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

pub use attempts::{Attempt, Attempts, Ending, Kind, Subject, Target};
pub use host::HostView;
pub use identity::Identity;
use jiff::{SignedDuration, Timestamp};
pub use jobs::{Census, CensusOf, Drain, DrainTarget, Jobs, Perishable, Query, SetAsSeen};
use kube::{Resource, ResourceExt};
pub use node::NodeView;
pub use request::{Certificate, Purpose, Request};

use crate::{
    api::machine::{Machine, MachineSet, names},
    identity::ObjectName,
    scope::Scope,
    text,
};

/// Between this cluster and a guest.
pub const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(10);

#[derive(Default)]
pub struct View {
    /// Other namespaces may have Machines too.
    pub scope: Scope,
    pub sets: Table<MachineSet>,
    pub machines: Table<Machine>,
    pub hosts: Table<HostView>,
    pub clusters: BTreeMap<ClusterId, Cluster>,
    pub attempts: Attempts,
    pub drains: Jobs<DrainTarget, Drain>,
    pub censuses: Jobs<CensusOf, Census>,
    pub lookups: Jobs<Query, Identity>,
}

pub struct Table<T> {
    /// Whether a watch keeps it current.
    pub listed: bool,
    pub items: BTreeMap<ObjectName, T>,
}

/// Where a Machine's Node is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ClusterId {
    Own,
    /// By the Secret with its kubeconfig.
    Guest(ObjectName),
}

#[derive(Default)]
pub struct Cluster {
    pub nodes: Table<NodeView>,
    pub requests: Table<Request>,
    /// That of its namespace kube-system. Empty for our own cluster.
    pub uid: String,
    /// It stands until a connection has lasted, so that a cluster that fails half-way does not flicker.
    pub problem: Option<String>,
}

impl View {
    pub fn is_listed(&self) -> bool {
        self.sets.listed && self.machines.listed && self.hosts.listed
    }

    pub fn clusters_named(&self) -> BTreeSet<ClusterId> {
        let of_sets = self.sets.items.values().map(ClusterId::of);
        of_sets.chain(self.machines.items.values().map(ClusterId::of)).chain([ClusterId::Own]).collect()
    }

    /// `None` unless its Nodes are known as they are now.
    pub fn reachable(&self, id: &ClusterId) -> Option<&Cluster> {
        self.clusters.get(id).filter(|cluster| cluster.is_up())
    }

    pub fn problem_with(&self, id: &ClusterId) -> Option<&str> {
        self.clusters.get(id)?.problem.as_deref()
    }

    pub fn forget_settled_attempts(&mut self, now: Timestamp) {
        let mut attempts = std::mem::take(&mut self.attempts);
        attempts.forget_settled(|subject| self.version_of(subject), now);
        self.attempts = attempts;
    }

    fn version_of(&self, Subject { cluster, kind, name }: &Subject) -> Option<&str> {
        match kind {
            Kind::Set => self.sets.items.get(name)?.metadata.resource_version.as_deref(),
            Kind::Machine => self.machines.items.get(name)?.metadata.resource_version.as_deref(),
            Kind::Host => Some(&self.hosts.items.get(name)?.version),
            Kind::Node => Some(&self.clusters.get(cluster)?.nodes.items.get(name)?.version),
            Kind::Request => Some(&self.clusters.get(cluster)?.requests.items.get(name)?.version),
        }
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { listed: false, items: BTreeMap::new() }
    }
}

impl<T> Table<T> {
    pub fn put(&mut self, name: ObjectName, item: Option<T>) {
        match item {
            Some(item) => self.items.insert(name, item),
            None => self.items.remove(&name),
        };
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<&T> {
        self.items.get(&ObjectName::new(namespace, name))
    }

    pub fn in_namespace(&self, namespace: &str) -> impl Iterator<Item = &T> {
        let from_first = self.items.range(ObjectName::new(namespace, "")..);
        from_first.take_while(move |(name, _)| name.namespace == namespace).map(|(_, item)| item)
    }
}

impl ClusterId {
    /// An annotation that names no Secret still never means our own cluster.
    pub fn of(object: &impl Resource) -> Self {
        let namespace = object.meta().namespace.as_deref().unwrap_or_default();
        let secret = object.annotations().get(names::GUEST);
        secret.map_or(Self::Own, |secret| Self::Guest(ObjectName::new(namespace, secret.trim())))
    }
}

impl fmt::Display for ClusterId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Own => write!(formatter, "this cluster's Nodes"),
            Self::Guest(secret) => {
                write!(formatter, "the guest cluster in the Secret \"{}\"", text::line(&secret.name, 253))
            }
        }
    }
}

impl Cluster {
    /// While it is first being connected to, it is neither up nor has a problem.
    fn is_up(&self) -> bool {
        self.nodes.listed && self.requests.listed && self.problem.is_none()
    }

    pub fn lose(&mut self, problem: Option<String>) {
        (self.nodes.listed, self.requests.listed, self.problem) = (false, false, problem);
    }
}

pub fn name_of(object: &impl Resource) -> ObjectName {
    let metadata = object.meta();
    ObjectName::new(metadata.namespace.as_deref().unwrap_or_default(), metadata.name.as_deref().unwrap_or_default())
}

/// `false` for what is no number, as nothing can be said of that.
pub fn is_older(version: &str, than: &str) -> bool {
    matches!((version.parse::<u64>(), than.parse()), (Ok(version), Ok(than)) if version < than)
}

/// The first few, for a message.
pub fn some_of(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(3).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
