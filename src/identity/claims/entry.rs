//! One host in the claims index, and the rules for when it gives way to another.

use jiff::Timestamp;

use super::{Conflict, Holder};
use crate::identity::{Comparison, Fingerprint, Key, ObjectName, Uid};

/// Everything that the index needs from a stored host.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    pub name: ObjectName,
    pub created: Timestamp,
    pub generation: i64,
    /// The boot MAC first, then the endpoint: conflicts are reported in this order.
    pub spec: Vec<Key>,
    pub holding: Option<Holding>,
    /// What the BMC showed before this host was refused.
    pub remembered: Option<Machine>,
    /// The hosts that its record says are in its way.
    pub noted: Vec<Holder>,
    pub has_os: bool,
    /// Being deleted, or refused until it is edited.
    pub withdrawn: bool,
    /// Paused or detached, so that its record is not kept up to date.
    pub asleep: bool,
    /// Whether it must stay refused when a host in its way leaves an OS behind.
    pub heeds_departures: bool,
    pub replacing_hardware: bool,
}

/// A machine's keys, and the fingerprint among them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Machine {
    pub keys: Vec<Key>,
    pub fingerprint: Fingerprint,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Holding {
    pub machine: Machine,
    pub rank: Rank,
    /// We read the fingerprint from the BMC ourselves.
    pub verified: bool,
}

/// How a host came to hold its keys. The higher rank keeps a shared key; equals both show the conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// Arrived with a record or a status annotation from elsewhere.
    Restored,
    /// Was past `registering` when we first saw it.
    Inherited,
    Registered,
}

/// Where a key was learned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Spec,
    Dns,
    Bmc,
}

#[derive(Debug, Default)]
pub(super) struct Entry {
    pub version: String,
    pub profile: Profile,
    resolved: Vec<Key>,
    discovered: Option<Machine>,
    /// Claims whose write may or may not have landed.
    pub taken: Vec<Holding>,
    pub conflicts: Vec<Conflict>,
    pub reserving: bool,
    pub filed_as_wanted: Vec<Key>,
    pub filed_as_blocking: Vec<Key>,
    abandoned_by: Option<ObjectName>,
    /// Noted holders whose departure we saw, which outdates the note.
    seen_off: Vec<Uid>,
    slept: bool,
}

impl Entry {
    pub fn new(version: &str, profile: Profile) -> Self {
        Self { version: version.to_owned(), slept: profile.asleep, profile, ..Self::default() }
    }

    /// Returns whether anything changed that another host could notice.
    pub fn update(&mut self, version: &str, profile: Profile) -> bool {
        let mut changed = self.profile != profile;
        if self.version != version {
            self.version = version.to_owned();
            changed |= !std::mem::take(&mut self.taken).is_empty();
        }
        if self.profile.spec != profile.spec {
            self.resolved.clear();
            self.discovered = None;
        }
        // The address may lead elsewhere by now, and a host that is refused over an old reading never makes a new one.
        if self.profile.remembered.is_some() && profile.remembered.is_none() && profile.holding.is_none() {
            self.discovered = None;
        }
        // Deletion raises the generation too, and must not let the host at the machine.
        if self.profile.generation != profile.generation && !profile.withdrawn {
            self.abandoned_by = None;
        }
        if profile.noted.is_empty() && self.conflicts.is_empty() {
            self.seen_off.clear();
        }
        self.profile = profile;
        changed
    }

    pub fn learn(&mut self, resolved: Option<Vec<Key>>, discovered: Option<Machine>) -> bool {
        let mut changed = false;
        if let Some(resolved) = resolved.filter(|resolved| *resolved != self.resolved) {
            self.resolved = resolved;
            // What the BMC showed was shown at the old addresses.
            self.discovered = None;
            changed = true;
        }
        if discovered.is_some() && discovered != self.discovered {
            self.discovered = discovered;
            changed = true;
        }
        changed
    }

    pub fn seniority(&self) -> (Timestamp, ObjectName) {
        (self.profile.created, self.profile.name.clone())
    }

    pub fn wanted(&self) -> impl Iterator<Item = (&Key, Source)> {
        let spec = self.profile.spec.iter().map(|key| (key, Source::Spec));
        let resolved = self.resolved.iter().map(|key| (key, Source::Dns));
        spec.chain(resolved).chain(self.machine().into_iter().flat_map(|m| &m.keys).map(|key| (key, Source::Bmc)))
    }

    pub fn may_reserve(&self) -> bool {
        self.conflicts.is_empty() && !self.profile.withdrawn
    }

    pub fn blocking(&self) -> impl Iterator<Item = &Key> {
        self.holdings().flat_map(|holding| &holding.machine.keys).chain(self.reserved())
    }

    pub fn yields_to(&self, other: &Self, other_is_senior: bool, key: &Key, source: Source) -> bool {
        let rivals = key.rivals();
        let own_rank = self.holdings().filter(|mine| mine.machine.keys.contains(key)).map(|mine| mine.rank).max();
        let held = other.holdings().any(|theirs| {
            rivals.iter().any(|rival| theirs.machine.keys.contains(rival))
                && own_rank.is_none_or(|rank| rank <= theirs.rank)
                && !self.is_told_apart(key, theirs)
        });
        let reserved = other_is_senior
            && source != Source::Bmc
            && own_rank.is_none()
            && !(key.is_endpoint() && self.knows_its_machine())
            && other.reserved().any(|reserved| rivals.contains(reserved));
        held || reserved
    }

    pub fn see_off(&mut self, uid: &Uid, gone: &Profile) {
        // A host made again under its old name is the successor, not a forgotten copy.
        if self.conflicts.iter().any(|conflict| conflict.holder.uid == *uid) && gone.name != self.profile.name {
            self.seen_off.push(uid.clone());
            if gone.has_os {
                self.abandoned_by = Some(gone.name.clone());
            }
        }
    }

    pub fn abandoned_by(&self, exists: impl Fn(&Uid) -> bool) -> Option<ObjectName> {
        // A host that was asleep when we started may have missed its holder being provisioned.
        let unseen = |noted: &&Holder| !exists(&noted.uid) && !self.seen_off.contains(&noted.uid);
        let noted = self.profile.noted.iter().filter(unseen).find(|noted| noted.has_os || self.slept);
        self.abandoned_by.clone().or(noted.map(|noted| noted.host.clone())).filter(|_| self.profile.heeds_departures)
    }

    pub fn owes_note_on(&self, uid: &Uid) -> bool {
        let Profile { heeds_departures, asleep, withdrawn, noted, .. } = &self.profile;
        let outdated = |conflict: &Conflict| conflict.holder.uid == *uid && !noted.contains(&conflict.holder);
        *heeds_departures && !asleep && !withdrawn && self.conflicts.iter().any(outdated)
    }

    fn holdings(&self) -> impl Iterator<Item = &Holding> {
        self.profile.holding.iter().chain(&self.taken)
    }

    fn reserved(&self) -> impl Iterator<Item = &Key> {
        self.profile.spec.iter().chain(&self.resolved).filter(|_| self.reserving)
    }

    /// The machine that this host is after, by the latest evidence.
    fn machine(&self) -> Option<&Machine> {
        let held = self.profile.holding.as_ref().map(|holding| &holding.machine);
        self.discovered.as_ref().or(held).or(self.profile.remembered.as_ref())
    }

    /// Such a host checks its fingerprint before every write, so it can be trusted at a disputed endpoint.
    fn knows_its_machine(&self) -> bool {
        let verified = |holding: &Holding| holding.verified && !holding.machine.fingerprint.is_blank();
        self.profile.holding.as_ref().is_some_and(verified) && !self.profile.replacing_hardware
    }

    /// Whether better evidence shows two machines although `key` matches.
    fn is_told_apart(&self, key: &Key, theirs: &Holding) -> bool {
        let Some(mine) = self.machine() else { return false };
        let differ = mine.fingerprint.compare(&theirs.machine.fingerprint) == Comparison::Different;
        match key {
            Key::Mac(_) => false,
            Key::Uuid { .. } | Key::Serial { .. } => {
                differ || mine.keys.iter().any(|a| theirs.machine.keys.iter().any(|b| a.is_sibling_of(b)))
            }
            Key::Redfish { .. } | Key::Ipmi { .. } | Key::DefaultSystem { .. } | Key::OnlySystem(_) => {
                differ && theirs.verified && self.knows_its_machine()
            }
        }
    }
}
