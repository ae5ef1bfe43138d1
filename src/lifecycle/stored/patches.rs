//! The patches that store a changed host. Each names the version that it was decided on.

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::Stored;
use crate::{
    api::{HostStatus, names},
    lifecycle::{
        Host,
        host::stamp,
        inventory,
        record::{Record, Stamped},
    },
};

impl Stored {
    /// The first write of a save: the record, and with a holder's record the finalizer.
    pub fn record_patch(&self, next: &Host) -> Option<Value> {
        if next.defect.is_some() {
            return None;
        }
        let mut annotations = Map::new();
        let record = Record { inventory: inventory::to_keep(next), ..next.record.clone() };
        if !self.record_is_current || self.original.record != record {
            let revision = self.revision().unwrap_or(0).saturating_add(1);
            let stamped = Stamped::new(&next.name, &next.uid, revision, record);
            annotations.insert(names::RECORD.into(), json!(stamped).to_string().into());
        }
        // Spent in the same write as the fingerprint that it allowed, or it could allow two.
        if self.host.replacing_hardware() && !next.replacing_hardware() {
            annotations.insert(names::HARDWARE_REPLACED.into(), Value::Null);
        }
        // Likewise, or the reset could be sent twice.
        if self.host.record.resetting && !next.record.resetting && next.annotation(names::REBOOT).is_none() {
            annotations.insert(names::REBOOT.into(), Value::Null);
        }
        let add_finalizer = next.holding().is_some() && !self.host.has_finalizer && !self.host.deleted;
        let mut metadata = json!({ "resourceVersion": self.version, "annotations": annotations });
        if add_finalizer {
            metadata["finalizers"] =
                self.finalizers.iter().map(String::as_str).chain([names::HOST_FINALIZER]).collect();
        }
        (add_finalizer || !annotations.is_empty()).then(|| json!({ "metadata": metadata }))
    }

    /// The second write. It names only what changed, so fields that we do not know survive.
    pub fn status_patch(&self, next: &Host, now: Timestamp) -> Option<Value> {
        let last_updated = self.original.status.last_updated.clone();
        let kept = &self.original.record.inventory;
        let mut status = HostStatus { last_updated, hardware: inventory::to_show(next, kept), ..next.status.clone() };
        if self.status() == Some(&status) {
            return None;
        }
        // While it is unset, a mended status annotation can still be restored.
        if next.defect.is_none() && !(kept.addressed && self.may_only_be_pruned(&status)) {
            status.last_updated = Some(stamp(now));
        }
        Some(
            json!({ "metadata": { "resourceVersion": self.version }, "status": difference(&json!(self.status()), json!(status)) }),
        )
    }

    /// An older CRD drops the fields of the kept inventory that it lacks, so the status never comes to equal ours. With
    /// the time left as it is, the API server finds nothing to store.
    fn may_only_be_pruned(&self, wanted: &HostStatus) -> bool {
        let Some(stored) = self.status().filter(|stored| stored.last_updated.is_some()) else { return false };
        let same_addresses = stored.hardware.as_ref().zip(wanted.hardware.as_ref()).is_some_and(|(old, new)| {
            old.hostname == new.hostname && old.nics.iter().map(|nic| &nic.ip).eq(new.nics.iter().map(|nic| &nic.ip))
        });
        same_addresses && *wanted == HostStatus { hardware: wanted.hardware.clone(), ..stored.clone() }
    }

    /// The last write: annotations that asked for something go only once the status shows it.
    pub fn spent_annotations_patch(&self, next: &Host) -> Option<Value> {
        let spent = self.annotations.iter().filter(|key| !next.annotations.contains_key(*key));
        let spent: Map<String, Value> = spent.map(|key| (key.clone(), Value::Null)).collect();
        (!spent.is_empty() && next.defect.is_none())
            .then(|| json!({ "metadata": { "resourceVersion": self.version, "annotations": spent } }))
    }

    pub fn release_patch(&self) -> Value {
        let others: Vec<&String> = self.finalizers.iter().filter(|name| *name != names::HOST_FINALIZER).collect();
        json!({ "metadata": { "resourceVersion": self.version, "finalizers": others } })
    }

    fn status(&self) -> Option<&HostStatus> {
        self.has_status.then_some(&self.original.status)
    }
}

/// The JSON merge patch that turns `old` into `new`.
fn difference(old: &Value, new: Value) -> Value {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            let mut patch: Map<_, _> =
                old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null)).collect();
            for (key, value) in new.into_iter().filter(|(key, value)| old.get(key) != Some(value)) {
                let change = difference(old.get(&key).unwrap_or(&Value::Null), value);
                patch.insert(key, change);
            }
            Value::Object(patch)
        }
        (_, new) => new,
    }
}
