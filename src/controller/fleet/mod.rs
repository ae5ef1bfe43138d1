//! The newest known version of every host, the claims index and the queue for provisioning slots, behind one lock so
//! that they always agree.

mod queue;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use jiff::Timestamp;
use kube::api::DynamicObject;
use tokio::{
    sync::{Notify, SetOnce},
    task::AbortHandle,
};

use self::queue::Queue;
use super::custody::User;
use crate::{
    api::State,
    boot::Waiting,
    identity::{Mac, ObjectName, Uid, claims::Claims},
    lifecycle::{self, Host, Observed, Stored, slots::Demand},
};

#[derive(Default)]
pub struct Fleet {
    inner: Mutex<Inner>,
    listed: SetOnce<Timestamp>,
}

#[derive(Default)]
struct Inner {
    slots: HashMap<Uid, Slot>,
    by_name: HashMap<ObjectName, Uid>,
    claims: Claims,
    queue: Queue,
    waiting: Waiting,
    secret_users: HashMap<ObjectName, BTreeSet<Uid>>,
}

struct Slot {
    stored: Arc<Stored>,
    /// We have this version from the API server's own answer, and the watch has yet to reach it.
    ahead_of_watch: Option<u64>,
    verdict_changed: bool,
    secret_changed: bool,
    /// By its agent, a companion object or the queue: a reason for another pass, but not to give up this one.
    called: bool,
    signal: Arc<Notify>,
    worker: Option<AbortHandle>,
}

impl Fleet {
    /// Takes in a host from the watch. Returns the Secrets whose users have changed.
    pub fn watched(&self, object: DynamicObject) -> Vec<ObjectName> {
        let mut inner = self.lock();
        let version = version_of(&object);
        if let Some(slot) = inner.slots.get_mut(&uid_of(&object)) {
            // Going back to a version without our record would free its keys.
            if slot.ahead_of_watch.zip(version).is_some_and(|(ahead, version)| version < ahead) {
                return Vec::new();
            }
            slot.ahead_of_watch = None;
        }
        inner.store(object).1
    }

    /// Takes in the answer to a request that was made knowing version `basis`.
    pub fn answered(&self, basis: &Stored, object: DynamicObject) -> (Arc<Stored>, Vec<ObjectName>) {
        let mut inner = self.lock();
        let version = version_of(&object);
        let slot = inner.slots.get_mut(&uid_of(&object)).filter(|slot| {
            let known = slot.stored.version.parse().ok();
            object.metadata.resource_version.as_ref() != Some(&slot.stored.version)
                && (slot.stored.version == basis.version || known < version)
        });
        match slot {
            Some(slot) => {
                slot.ahead_of_watch = version;
                inner.store(object)
            }
            None => (Arc::new(Stored::read(object.metadata, &object.data, basis.latest_record().as_ref())), Vec::new()),
        }
    }

    /// Returns the host's Secret.
    pub fn remove(&self, uid: &Uid) -> Option<ObjectName> {
        let mut inner = self.lock();
        let slot = inner.slots.remove(uid)?;
        slot.worker.inspect(AbortHandle::abort);
        if inner.by_name.get(&slot.stored.host.name) == Some(uid) {
            inner.by_name.remove(&slot.stored.host.name);
            crate::metrics::host_gone(&slot.stored.host.name);
        }
        inner.claims.remove(uid);
        inner.queue.observe(uid, None);
        inner.waiting.remove(&slot.stored.host);
        inner.wake();
        let secret = slot.stored.host.secret()?;
        inner.forget_user(&secret, uid);
        Some(secret)
    }

    pub fn hosts_other_than(&self, listed: &HashSet<Uid>) -> Vec<Uid> {
        self.lock().slots.keys().filter(|uid| !listed.contains(uid)).cloned().collect()
    }

    pub fn size(&self) -> usize {
        self.lock().slots.len()
    }

    pub fn mark_listed(&self) {
        let _ = self.listed.set(Timestamp::now());
        crate::metrics::hosts_listed();
    }

    pub fn is_listed(&self) -> bool {
        self.listed.initialized()
    }

    pub async fn listed(&self) {
        self.listed.wait().await;
    }

    pub fn ensure_worker(&self, uid: &Uid, spawn: impl FnOnce() -> AbortHandle) {
        if let Some(slot) = self.lock().slots.get_mut(uid) {
            slot.worker.get_or_insert_with(spawn);
        }
    }

    pub fn stop_workers(&self) {
        self.lock().slots.values().filter_map(|slot| slot.worker.as_ref()).for_each(AbortHandle::abort);
    }

    pub fn begin_pass(&self, uid: &Uid) -> Option<Arc<Stored>> {
        let mut inner = self.lock();
        let slot = inner.slots.get_mut(uid)?;
        (slot.secret_changed, slot.called) = (false, false);
        Some(slot.stored.clone())
    }

    /// Tells the index what the pass has learned, and the pass what the index says.
    /// `None` if the pass is about a host, or a Secret, that has changed since.
    pub fn consult(&self, basis: &Stored, host: &Host, seen: &mut Observed) -> Option<Arc<Stored>> {
        let (resolved, discovered) = lifecycle::evidence(host, seen);
        let mut inner = self.lock();
        let stored = inner.slots.get(&host.uid).filter(|slot| !slot.outdates(basis))?.stored.clone();
        inner.claims.learn(&host.uid, &stored.version, resolved, discovered);
        // No pass runs before all hosts are listed, so no slot is granted before all that are held are known.
        inner.queue.open(seen.site.limits.slots);
        inner.wake();
        seen.no_slot = !inner.queue.has_slot_for(&host.uid);
        inner.slots.get_mut(&host.uid)?.verdict_changed = false;
        seen.listening_since = self.listed.get().copied().unwrap_or_default();
        seen.verdict = inner.claims.verdict(&host.uid);
        seen.uninformed_waiter = host.deleted.then(|| inner.claims.uninformed_waiter(&host.uid)).flatten();
        Some(stored)
    }

    #[must_use]
    pub fn take_keys(&self, basis: &Stored, host: &Host) -> bool {
        let mut inner = self.lock();
        let taken = host.holding().is_some_and(|holding| inner.claims.take(&host.uid, &basis.version, holding));
        inner.wake();
        taken
    }

    pub fn interrupts(&self, basis: &Stored) -> bool {
        self.lock().slots.get(&basis.host.uid).is_none_or(|slot| slot.interrupts(basis))
    }

    pub fn has_moved_on(&self, basis: &Stored) -> bool {
        self.lock().slots.get(&basis.host.uid).is_none_or(|slot| slot.stored.version != basis.version)
    }

    /// Resolves when a pass that is based on `basis` is no longer worth finishing.
    pub async fn interruption(&self, basis: &Stored) {
        self.until(&basis.host.uid, |slot| slot.interrupts(basis)).await;
    }

    /// Resolves on any change at all, so that any edit makes a failing host try again.
    pub async fn change(&self, basis: &Stored) {
        self.until(&basis.host.uid, |slot| {
            slot.verdict_changed || slot.secret_changed || slot.called || slot.stored.version != basis.version
        })
        .await;
    }

    pub fn stored(&self, uid: &Uid) -> Option<Arc<Stored>> {
        self.lock().slots.get(uid).map(|slot| slot.stored.clone())
    }

    /// The host that waits for the server with this MAC to boot from the network.
    pub fn awaiting(&self, mac: Mac) -> Option<Arc<Stored>> {
        let inner = self.lock();
        // A record can be edited to wait for a MAC that another host holds.
        let uid = inner.waiting.host_for(mac).filter(|uid| inner.claims.verdict(uid).conflicts.is_empty())?;
        inner.slots.get(uid).map(|slot| slot.stored.clone())
    }

    pub fn agent_called(&self, uid: &Uid) {
        if let Some(slot) = self.lock().slots.get_mut(uid) {
            slot.called = true;
            slot.signal.notify_one();
        }
    }

    /// For a change to an object that goes with the host.
    pub fn wake(&self, name: &ObjectName) {
        let uid = self.lock().by_name.get(name).cloned();
        uid.inspect(|uid| self.agent_called(uid));
    }

    pub fn named(&self, name: &ObjectName) -> Option<Arc<Stored>> {
        let inner = self.lock();
        inner.slots.get(inner.by_name.get(name)?).map(|slot| slot.stored.clone())
    }

    pub fn wake_users(&self, secret: &ObjectName) {
        let Inner { slots, secret_users, .. } = &mut *self.lock();
        for uid in secret_users.get(secret).into_iter().flatten() {
            if let Some(slot) = slots.get_mut(uid) {
                slot.secret_changed = true;
                slot.signal.notify_one();
            }
        }
    }

    pub fn is_named_by_a_host(&self, secret: &ObjectName) -> bool {
        self.lock().secret_users.contains_key(secret)
    }

    /// Only the owner, if it is fit to stay that: thousands may share a Secret, and each has it reviewed.
    pub fn users_of(&self, secret: &ObjectName, owner: Option<&Uid>) -> Vec<User> {
        let inner = self.lock();
        let Some(users) = inner.secret_users.get(secret) else { return Vec::new() };
        let user = |uid| user(&inner.slots.get(uid)?.stored);
        match owner.filter(|owner| users.contains(owner)).and_then(user).filter(User::is_lasting) {
            Some(owner) => vec![owner],
            None => users.iter().filter_map(user).collect(),
        }
    }

    /// Whether the host exists and is not being deleted.
    pub fn is_staying(&self, uid: &Uid) -> bool {
        self.lock().slots.get(uid).is_some_and(|slot| !slot.stored.host.deleted)
    }

    async fn until(&self, uid: &Uid, done: impl Fn(&Slot) -> bool) {
        loop {
            let Some(signal) = self.lock().slots.get(uid).filter(|slot| !done(slot)).map(|slot| slot.signal.clone())
            else {
                return;
            };
            signal.notified().await;
        }
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Slot {
    fn interrupts(&self, basis: &Stored) -> bool {
        self.verdict_changed || self.outdates(basis)
    }

    fn outdates(&self, basis: &Stored) -> bool {
        self.secret_changed || (self.stored.version != basis.version && self.stored.host != basis.host)
    }
}

impl Inner {
    fn store(&mut self, object: DynamicObject) -> (Arc<Stored>, Vec<ObjectName>) {
        let uid = uid_of(&object);
        let old = self.slots.get(&uid).map(|slot| slot.stored.clone());
        if let Some(old) = old.clone().filter(|old| object.metadata.resource_version.as_ref() == Some(&old.version)) {
            return (old, Vec::new());
        }
        let remembered = old.as_ref().and_then(|old| old.latest_record());
        let stored = Arc::new(Stored::read(object.metadata, &object.data, remembered.as_ref()).after(old.as_deref()));
        let slot = self.slots.entry(uid.clone()).or_insert_with(|| Slot {
            stored: stored.clone(),
            ahead_of_watch: None,
            verdict_changed: false,
            secret_changed: false,
            called: false,
            signal: Arc::default(),
            worker: None,
        });
        slot.stored = stored.clone();
        slot.signal.notify_one();
        self.by_name.insert(stored.host.name.clone(), uid.clone());
        old.iter().for_each(|old| self.waiting.remove(&old.host));
        self.waiting.add(&stored.host);
        crate::metrics::host_seen(&stored);
        self.claims.observe(&uid, &stored.version, stored.host.profile());
        self.queue.observe(&uid, Demand::of(&stored.host));
        self.wake();

        let (before, after) = (old.as_ref().and_then(|old| old.host.secret()), stored.host.secret());
        if before == after {
            let leaving = stored.host.deleted && old.is_some_and(|old| !old.host.deleted);
            return (stored, after.filter(|_| leaving).into_iter().collect());
        }
        before.iter().for_each(|secret| self.forget_user(secret, &uid));
        if let Some(secret) = &after {
            self.secret_users.entry(secret.clone()).or_default().insert(uid);
        }
        (stored, before.into_iter().chain(after).collect())
    }

    fn forget_user(&mut self, secret: &ObjectName, uid: &Uid) {
        if self.secret_users.get_mut(secret).is_some_and(|users| users.remove(uid) && users.is_empty()) {
            self.secret_users.remove(secret);
        }
    }

    fn wake(&mut self) {
        while let Some(uid) = self.queue.grant() {
            if let Some(slot) = self.slots.get_mut(&uid) {
                slot.called = true;
                slot.signal.notify_one();
            }
        }
        for uid in self.claims.drain_woken() {
            if let Some(slot) = self.slots.get_mut(&uid) {
                slot.verdict_changed = true;
                slot.signal.notify_one();
            }
        }
    }
}

/// A host in `deleting` has done with its BMC, and so with its Secret.
fn user(stored: &Stored) -> Option<User> {
    let host = &stored.host;
    let done = host.deleted && (*host.state() == State::Deleting || !host.has_finalizer);
    (!done).then(|| User {
        uid: host.uid.clone(),
        name: host.name.name.clone(),
        has_finalizer: host.has_finalizer,
        deleted: host.deleted,
    })
}

pub fn uid_of(object: &DynamicObject) -> Uid {
    Uid(object.metadata.uid.clone().unwrap_or_default())
}

/// The resource versions of one kind are numbers that only grow.
fn version_of(object: &DynamicObject) -> Option<u64> {
    object.metadata.resource_version.as_ref()?.parse().ok()
}
