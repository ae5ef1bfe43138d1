//! Writes whose result the view does not show yet. An object has at most one.

use std::{collections::HashMap, fmt};

use jiff::{SignedDuration, Timestamp};
use kube::{Resource, ResourceExt};

use super::{ClusterId, name_of};
use crate::identity::ObjectName;

/// Sending a write again is harmless, as it names a version or a name that the first has used up.
const WATCH_PATIENCE: SignedDuration = SignedDuration::from_secs(10);
const LONGEST_BACK_OFF_SECONDS: i64 = 16;
/// After this, a write that was not tried again is no longer wanted.
const MEMORY: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Set,
    Machine,
    Host,
    Node,
    Request,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    pub cluster: ClusterId,
    pub kind: Kind,
    pub name: ObjectName,
}

/// What an event is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub subject: Subject,
    pub uid: String,
}

pub struct Attempt {
    /// `None` for a creation.
    pub version: Option<String>,
    pub deletes: bool,
    /// The host that the write chooses for a Machine.
    pub reserves: Option<String>,
    pub on_behalf_of: Target,
}

pub enum Ending {
    /// It landed, or the object had changed. Either way the watch will show another version.
    Sent,
    /// Not sent, because its reason had gone.
    Withdrawn,
    Refused(String),
    /// It may yet land.
    Failed,
}

struct Entry {
    attempt: Attempt,
    /// `None` while it is being sent.
    again_at: Option<Timestamp>,
    failures: u32,
    refusal: Option<String>,
}

#[derive(Default)]
pub struct Attempts(HashMap<Subject, Entry>);

impl Attempts {
    /// Gives whether the write may be sent.
    pub fn begin(&mut self, subject: Subject, attempt: Attempt, now: Timestamp) -> bool {
        if self.is_busy(&subject, now) {
            return false;
        }
        let (failures, refusal) = self.0.remove(&subject).map(|last| (last.failures, last.refusal)).unwrap_or_default();
        self.0.insert(subject, Entry { attempt, again_at: None, failures, refusal });
        true
    }

    pub fn finish(&mut self, subject: &Subject, ending: Ending, now: Timestamp) {
        let Some(entry) = self.0.get_mut(subject) else { return };
        let back_off = SignedDuration::from_secs((1 << entry.failures.min(8)).min(LONGEST_BACK_OFF_SECONDS));
        let (wait, refusal) = match ending {
            Ending::Withdrawn => return drop(self.0.remove(subject)),
            Ending::Sent => (WATCH_PATIENCE, None),
            Ending::Refused(refusal) => (back_off, Some(refusal)),
            Ending::Failed => (back_off, None),
        };
        (entry.again_at, entry.refusal) = (now.checked_add(wait).ok(), refusal);
        entry.failures = entry.failures.saturating_add(1);
    }

    pub fn forget_settled<'a>(&mut self, version_of: impl Fn(&Subject) -> Option<&'a str>, now: Timestamp) {
        self.0.retain(|subject, entry| {
            let unchanged = version_of(subject) == entry.attempt.version.as_deref();
            entry.again_at.is_none_or(|at| unchanged && now.duration_since(at) < MEMORY)
        });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_busy(&self, subject: &Subject, now: Timestamp) -> bool {
        self.0.get(subject).is_some_and(|entry| entry.again_at.is_none_or(|at| now < at))
    }

    pub fn is_deleting(&self, subject: &Subject) -> bool {
        self.0.get(subject).is_some_and(|entry| entry.attempt.deletes && entry.refusal.is_none())
    }

    pub fn reserved_hosts(&self) -> impl Iterator<Item = ObjectName> {
        let unrefused = self.0.iter().filter(|(_, entry)| entry.refusal.is_none());
        unrefused.filter_map(|(subject, entry)| {
            Some(ObjectName::new(&subject.name.namespace, entry.attempt.reserves.as_ref()?))
        })
    }

    /// The names of the Machines that may be about to appear.
    pub fn creations_for(&self, set: &Target) -> impl Iterator<Item = &ObjectName> {
        let is_open = |entry: &Entry| entry.attempt.version.is_none() && entry.refusal.is_none();
        self.0
            .iter()
            .filter(move |(_, entry)| is_open(entry) && entry.attempt.on_behalf_of == *set)
            .map(|(subject, _)| &subject.name)
    }

    /// Each with whom it concerns.
    pub fn refusals(&self) -> impl Iterator<Item = (&Target, &str)> {
        self.0.values().filter_map(|entry| Some((&entry.attempt.on_behalf_of, entry.refusal.as_deref()?)))
    }
}

impl Subject {
    pub fn own(kind: Kind, name: ObjectName) -> Self {
        Self { cluster: ClusterId::Own, kind, name }
    }
}

impl Target {
    pub fn of(kind: Kind, object: &impl Resource) -> Self {
        Self { subject: Subject::own(kind, name_of(object)), uid: object.uid().unwrap_or_default() }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::Set => write!(formatter, "the MachineSet {}", self.name),
            Kind::Machine => write!(formatter, "the Machine {}", self.name),
            Kind::Host => write!(formatter, "the host {}", self.name),
            Kind::Node => write!(formatter, "the Node {}", self.name.name),
            Kind::Request => write!(formatter, "the certificate request {}", self.name.name),
        }
    }
}
