//! The claims index: which host holds each MAC, BMC endpoint, UUID and serial number.
//!
//! A host *reserves* the keys in its spec, and *holds* those in its stored record. Holding beats
//! reserving, the oldest reservation wins, and a refused host reserves nothing. The verdicts are a
//! function of the hosts there are, not of the order in which they were seen. A change costs time in
//! proportion to the hosts that share a key with it, not to the fleet.

mod entry;
#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};

use entry::Entry;
pub use entry::{Holding, Machine, Profile, Rank, Source};
use serde::{Deserialize, Serialize};

use super::{Key, ObjectName, Uid};

/// A host that stands in another's way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Holder {
    pub host: ObjectName,
    pub uid: Uid,
    pub has_os: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    pub key: Key,
    pub source: Source,
    pub holder: Holder,
}

/// What the index has to say to one host.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    /// One for each host in the way, the one to report first.
    pub conflicts: Vec<Conflict>,
    /// A host that was in the way and has gone, leaving an operating system on the machine.
    pub abandoned_by: Option<ObjectName>,
}

#[derive(Debug, Default)]
pub struct Claims {
    entries: HashMap<Uid, Entry>,
    /// Who must be judged again when a key changes hands.
    wanted: Buckets,
    /// Who holds or has reserved a key. Refused hosts are not here, so these stay short.
    blocking: Buckets,
    woken: BTreeSet<Uid>,
}

impl Claims {
    /// For judging hosts that were read once, and to which nothing will be written.
    pub fn of(hosts: impl IntoIterator<Item = (Uid, Profile)>) -> Self {
        let mut claims = Self::default();
        for (uid, profile) in hosts {
            claims.observe(&uid, "", profile);
        }
        claims
    }

    /// Takes in a host as it is stored. Versions of one host must not go backwards.
    pub fn observe(&mut self, uid: &Uid, version: &str, profile: Profile) {
        let changed = match self.entries.get_mut(uid) {
            Some(entry) => entry.update(version, profile),
            None => {
                self.entries.insert(uid.clone(), Entry::new(version, profile));
                true
            }
        };
        if changed {
            self.rejudge_around(uid);
        }
    }

    pub fn remove(&mut self, uid: &Uid) {
        let Some(gone) = self.entries.remove(uid) else { return };
        self.wanted.replace(uid, &gone.filed_as_wanted, &[]);
        self.blocking.replace(uid, &gone.filed_as_blocking, &[]);
        self.woken.remove(uid);
        let neighbours = self.wanted.rivals_of(&gone.filed_as_blocking);
        for neighbour in &neighbours {
            if let Some(entry) = self.entries.get_mut(neighbour) {
                entry.see_off(uid, &gone.profile);
            }
        }
        self.rejudge(neighbours, None);
    }

    /// Adds what DNS and the BMC have said about the spec at `version`. `None` keeps the last answer.
    pub fn learn(&mut self, uid: &Uid, version: &str, resolved: Option<Vec<Key>>, discovered: Option<Machine>) {
        let current = self.entries.get_mut(uid).filter(|entry| entry.version == version);
        if current.is_some_and(|entry| entry.learn(resolved, discovered)) {
            self.rejudge_around(uid);
        }
    }

    /// Takes the keys that a write on top of `version` is about to record, if they are free.
    ///
    /// They stay taken until another version is observed. The write carries `version`, so only then is
    /// it known whether it landed; an error or a timeout does not say.
    #[must_use]
    pub fn take(&mut self, uid: &Uid, version: &str, holding: Holding) -> bool {
        self.learn(uid, version, None, Some(holding.machine.clone()));
        let verdict = self.verdict(uid);
        let Some(entry) = self.entries.get_mut(uid) else { return false };
        if entry.version != version || verdict != Verdict::default() {
            return false;
        }
        if !entry.taken.contains(&holding) {
            entry.taken.push(holding);
            self.rejudge_around(uid);
        }
        true
    }

    pub fn verdict(&self, uid: &Uid) -> Verdict {
        self.entries.get(uid).map_or_else(Verdict::default, |entry| Verdict {
            conflicts: entry.conflicts.clone(),
            abandoned_by: entry.abandoned_by(|holder| self.entries.contains_key(holder)),
        })
    }

    /// A host refused by this one whose stored record does not yet say whether this one has an OS.
    pub fn uninformed_waiter(&self, uid: &Uid) -> Option<ObjectName> {
        let neighbours = self.wanted.rivals_of(&self.entries.get(uid)?.filed_as_blocking);
        let mut waiters = neighbours.iter().filter_map(|neighbour| self.entries.get(neighbour));
        waiters.find(|waiter| waiter.owes_note_on(uid)).map(|waiter| waiter.profile.name.clone())
    }

    /// The hosts whose verdict has changed since the last call.
    pub fn drain_woken(&mut self) -> BTreeSet<Uid> {
        std::mem::take(&mut self.woken)
    }

    fn rejudge_around(&mut self, uid: &Uid) {
        self.rejudge(BTreeSet::from([uid.clone()]), Some(uid));
    }

    /// A reservation depends only on older ones, so going oldest first reaches the one fixed point.
    fn rejudge(&mut self, first: BTreeSet<Uid>, mut changed: Option<&Uid>) {
        let mut queue = BTreeSet::new();
        let mut more = first;
        loop {
            queue.extend(more.into_iter().filter_map(|uid| Some((self.entries.get(&uid)?.seniority(), uid))));
            let Some((_, uid)) = queue.pop_first() else { return };
            let tell_neighbours = changed.take_if(|changed| **changed == uid).is_some();
            more = self.judge(&uid, tell_neighbours);
        }
    }

    /// Returns the hosts that must be judged in turn.
    fn judge(&mut self, uid: &Uid, tell_neighbours: bool) -> BTreeSet<Uid> {
        let conflicts = self.conflicts_of(uid);
        let Some(entry) = self.entries.get_mut(uid) else { return BTreeSet::new() };
        if entry.conflicts != conflicts {
            entry.conflicts = conflicts;
            self.woken.insert(uid.clone());
        }
        let wanted = distinct(entry.wanted().map(|(key, _)| key));
        self.wanted.replace(uid, &entry.filed_as_wanted, &wanted);
        entry.filed_as_wanted = wanted;

        let reserving = entry.may_reserve();
        if reserving == entry.reserving && !tell_neighbours {
            return BTreeSet::new();
        }
        entry.reserving = reserving;
        let blocking = distinct(entry.blocking());
        self.blocking.replace(uid, &entry.filed_as_blocking, &blocking);
        let before = std::mem::replace(&mut entry.filed_as_blocking, blocking);
        let mut neighbours = &self.wanted.rivals_of(&before) | &self.wanted.rivals_of(&entry.filed_as_blocking);
        neighbours.remove(uid);
        neighbours
    }

    fn conflicts_of(&self, uid: &Uid) -> Vec<Conflict> {
        let Some(entry) = self.entries.get(uid) else { return Vec::new() };
        let mut conflicts: Vec<Conflict> = Vec::new();
        for (key, source) in entry.wanted() {
            for other_uid in self.blocking.rivals_of(std::slice::from_ref(key)) {
                let Some(other) = self.entries.get(&other_uid).filter(|_| other_uid != *uid) else { continue };
                let senior = (other.seniority(), &other_uid) < (entry.seniority(), uid);
                let known = conflicts.iter().any(|conflict| conflict.holder.uid == other_uid);
                if !known && entry.yields_to(other, senior, key, source) {
                    let holder =
                        Holder { host: other.profile.name.clone(), uid: other_uid, has_os: other.profile.has_os };
                    conflicts.push(Conflict { key: key.clone(), source, holder });
                }
            }
        }
        conflicts
    }
}

fn distinct<'a>(keys: impl Iterator<Item = &'a Key>) -> Vec<Key> {
    BTreeSet::from_iter(keys).into_iter().cloned().collect()
}

#[derive(Debug, Default)]
struct Buckets(HashMap<Key, Vec<Uid>>);

impl Buckets {
    fn replace(&mut self, uid: &Uid, old: &[Key], new: &[Key]) {
        if old == new {
            return;
        }
        for key in old {
            let Some(bucket) = self.0.get_mut(key) else { continue };
            bucket.retain(|other| other != uid);
            if bucket.is_empty() {
                self.0.remove(key);
            }
        }
        for key in new {
            // Nearly every key has one host.
            let bucket = self.0.entry(key.clone()).or_insert_with(|| Vec::with_capacity(1));
            if !bucket.contains(uid) {
                bucket.push(uid.clone());
            }
        }
    }

    fn rivals_of(&self, keys: &[Key]) -> BTreeSet<Uid> {
        keys.iter().flat_map(Key::rivals).filter_map(|rival| self.0.get(&rival)).flatten().cloned().collect()
    }
}
