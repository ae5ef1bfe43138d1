//! Work that is repeated for as long as plans ask for it, and its last result.

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
    net::IpAddr,
};

use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use super::{ClusterId, Identity, name_of};
use crate::{api::machine::MachineSet, identity::ObjectName};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DrainTarget {
    pub cluster: ClusterId,
    pub name: String,
    pub uid: String,
    /// When the drain began.
    pub since: Timestamp,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SetAsSeen {
    pub name: ObjectName,
    uid: Option<String>,
    generation: Option<i64>,
}

impl SetAsSeen {
    pub fn of(set: &MachineSet) -> Self {
        Self { name: name_of(set), uid: set.uid(), generation: set.metadata.generation }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CensusOf {
    pub set: SetAsSeen,
    pub selector: String,
}

/// The version of each Machine, by name. `None` if they could not be listed.
pub struct Census(pub Option<HashMap<String, String>>);

#[derive(Clone, Debug, PartialEq)]
pub enum Drain {
    Done,
    Waiting(String),
    Blocked(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    AddressesOf(String),
    NameOf(IpAddr),
}

pub trait Perishable {
    fn fresh_for(&self) -> SignedDuration;
}

impl Perishable for Drain {
    fn fresh_for(&self) -> SignedDuration {
        SignedDuration::from_secs(if matches!(self, Self::Waiting(_)) { 1 } else { 5 })
    }
}

impl Perishable for Census {
    fn fresh_for(&self) -> SignedDuration {
        SignedDuration::from_secs(1)
    }
}

impl Perishable for Identity {
    fn fresh_for(&self) -> SignedDuration {
        SignedDuration::from_secs(20)
    }
}

struct Job<T> {
    running: bool,
    last: Option<(Timestamp, T)>,
}

pub struct Jobs<K, T>(HashMap<K, Job<T>>);

impl<K, T> Default for Jobs<K, T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Clone + Eq + Hash, T: Perishable> Jobs<K, T> {
    pub fn result(&self, key: &K) -> Option<&T> {
        self.0.get(key)?.last.as_ref().map(|(_, result)| result)
    }

    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.0.keys()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Gives those of `wanted` that are to be started now. Others are forgotten once their result is old.
    pub fn begin_due(&mut self, wanted: HashSet<K>, now: Timestamp) -> Vec<K> {
        let is_due = |job: &Job<T>| {
            !job.running && job.last.as_ref().is_none_or(|(at, result)| now.duration_since(*at) >= result.fresh_for())
        };
        self.0.retain(|key, job| wanted.contains(key) || !is_due(job));
        let begin = |key: &K| {
            let job = self.0.entry(key.clone()).or_insert(Job { running: false, last: None });
            let due = is_due(job);
            job.running |= due;
            due
        };
        wanted.into_iter().filter(begin).collect()
    }

    pub fn finish(&mut self, key: &K, result: T, now: Timestamp) {
        self.0.insert(key.clone(), Job { running: false, last: Some((now, result)) });
    }
}
