//! The objects of one kind. They are kept compressed: parsed, a fleet's inventories and BIOS settings take a gigabyte.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use kube::{ResourceExt, api::DynamicObject};
use tokio::sync::watch;

use super::Kind;
use crate::{api::names::LAST_APPLIED, identity::ObjectName, kubernetes::name_of};

#[derive(Default)]
pub struct Shelf {
    /// `None` until that is known.
    served: watch::Sender<Option<bool>>,
    inner: Mutex<Inner>,
}

#[derive(Default)]
struct Inner {
    objects: HashMap<ObjectName, Packed>,
    by_host: HashMap<ObjectName, BTreeSet<ObjectName>>,
    /// The newest version that the watch has told of, by namespace: each may have a watch of its own.
    watched: HashMap<String, u64>,
}

struct Packed {
    version: u64,
    /// We have it from the API server's own answer, and the watch has yet to reach it.
    ahead_of_watch: bool,
    host: Option<ObjectName>,
    json: Arc<[u8]>,
}

/// An object that has come, changed or gone.
pub struct Change {
    pub name: ObjectName,
    /// Before and after.
    pub hosts: BTreeSet<ObjectName>,
}

impl Shelf {
    pub async fn is_served(&self) -> bool {
        self.served.subscribe().wait_for(Option::is_some).await.is_ok_and(|served| *served == Some(true))
    }

    pub fn is_known(&self) -> bool {
        self.served.borrow().is_some()
    }

    /// Returns what was known before.
    pub fn set_served(&self, served: bool) -> Option<bool> {
        self.served.send_replace(Some(served))
    }

    pub fn get(&self, name: &ObjectName) -> Option<DynamicObject> {
        let packed = self.lock().objects.get(name)?.json.clone();
        serde_json::from_slice(&lz4::block::decompress(&packed, None).ok()?).ok()
    }

    pub fn names_for(&self, host: &ObjectName) -> Vec<ObjectName> {
        self.lock().by_host.get(host).into_iter().flatten().cloned().collect()
    }

    pub fn watched(&self, kind: Kind, object: DynamicObject) -> Option<Change> {
        let (name, packed) = (name_of(&object), pack(kind, object)?);
        let mut inner = self.lock();
        inner.note_watched(&name, packed.version);
        match inner.objects.get_mut(&name) {
            Some(known) if known.version == packed.version => {
                known.ahead_of_watch = false;
                None
            }
            Some(known) if known.ahead_of_watch && known.version > packed.version => None,
            _ => Some(inner.replace(name, Some(packed))),
        }
    }

    pub fn answered(&self, kind: Kind, object: DynamicObject) {
        let name = name_of(&object);
        // The answer to lifting the last finalizer is of an object that is gone.
        let gone = object.metadata.deletion_timestamp.is_some() && object.finalizers().is_empty();
        let Some(packed) = pack(kind, object).filter(|_| !gone) else { return };
        let mut inner = self.lock();
        // A watch that has passed this version may have told of the object's deletion since.
        let watched = inner.watched.get(&name.namespace).copied().unwrap_or_default();
        if packed.version > watched && inner.objects.get(&name).is_none_or(|old| old.version < packed.version) {
            inner.replace(name, Some(Packed { ahead_of_watch: true, ..packed }));
        }
    }

    pub fn deleted(&self, object: &DynamicObject) -> Option<Change> {
        let (name, version) = (name_of(object), version_of(object));
        let mut inner = self.lock();
        inner.note_watched(&name, version);
        let made_anew = inner.objects.get(&name).is_some_and(|known| known.ahead_of_watch && known.version > version);
        (!made_anew).then(|| inner.replace(name, None))
    }

    /// A new list begins. Returns the names that it has to confirm.
    pub fn relist(&self) -> HashSet<ObjectName> {
        let mut inner = self.lock();
        // Versions go back when etcd is restored.
        inner.watched.clear();
        inner.objects.values_mut().for_each(|known| known.ahead_of_watch = false);
        inner.objects.keys().cloned().collect()
    }

    pub fn remove(&self, name: ObjectName) -> Change {
        self.lock().replace(name, None)
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Inner {
    fn note_watched(&mut self, name: &ObjectName, version: u64) {
        let newest = self.watched.entry(name.namespace.clone()).or_default();
        *newest = version.max(*newest);
    }

    fn replace(&mut self, name: ObjectName, new: Option<Packed>) -> Change {
        let before = self.objects.remove(&name).and_then(|old| old.host);
        if let Some(host) = &before
            && self.by_host.get_mut(host).is_some_and(|names| names.remove(&name) && names.is_empty())
        {
            self.by_host.remove(host);
        }
        let after = new.as_ref().and_then(|new| new.host.clone());
        if let Some(host) = &after {
            self.by_host.entry(host.clone()).or_default().insert(name.clone());
        }
        self.objects.extend(new.map(|new| (name.clone(), new)));
        Change { name, hosts: before.into_iter().chain(after).collect() }
    }
}

fn pack(kind: Kind, mut object: DynamicObject) -> Option<Packed> {
    object.metadata.managed_fields = None;
    object.metadata.annotations.iter_mut().for_each(|annotations| drop(annotations.remove(LAST_APPLIED)));
    let json = lz4::block::compress(&serde_json::to_vec(&object).ok()?, None, true).ok()?.into();
    Some(Packed { version: version_of(&object), ahead_of_watch: false, host: kind.host_of(&object), json })
}

/// The resource versions of one kind are numbers that only grow.
fn version_of(object: &DynamicObject) -> u64 {
    object.metadata.resource_version.as_ref().and_then(|version| version.parse().ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn at(version: u64, host: &str) -> DynamicObject {
        let metadata = json!({ "namespace": "rack", "name": "events", "resourceVersion": version.to_string() });
        serde_json::from_value(json!({ "metadata": metadata, "spec": { "hostName": host } })).unwrap()
    }

    #[test]
    fn answers_and_the_watch_may_come_in_any_order() {
        let (shelf, kind, name) = (Shelf::default(), Kind::Subscription, ObjectName::new("rack", "events"));
        let shown = || shelf.get(&name).as_ref().map(version_of);
        shelf.answered(kind, at(3, "a"));
        assert!(shelf.watched(kind, at(1, "a")).is_none() && shelf.deleted(&at(2, "a")).is_none());
        assert!(shelf.watched(kind, at(3, "a")).is_none(), "our own write is no news");
        assert_eq!(shown(), Some(3));

        assert_eq!(shelf.watched(kind, at(4, "b")).unwrap().hosts.len(), 2);
        assert_eq!(["a", "b"].map(|host| shelf.names_for(&ObjectName::new("rack", host)).len()), [0, 1]);
        shelf.deleted(&at(6, "b"));
        shelf.answered(kind, at(5, "b"));
        assert_eq!(shown(), None);
    }
}
