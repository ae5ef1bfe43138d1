//! Reading a host from its stored JSON.
//!
//! Reading cannot fail: a host that is partly unreadable keeps its keys and is told what is wrong.

mod patches;

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use super::{
    Host, agent,
    ended_boots::EndedBoots,
    inventory,
    record::{Os, Stamped, UntilEdited},
    release, takeover,
};
use crate::{
    api::{HostSpec, HostStatus, State, names},
    identity::{ObjectName, Uid},
    text::without_value,
};

/// One version of a host in the API server.
#[derive(Clone, Debug)]
pub struct Stored {
    pub version: String,
    /// With what is lost or restored already put right, so it may differ from the object.
    pub host: Arc<Host>,
    /// With the status as it is stored, and the latest record. Mostly `host` itself, which halves a fleet's memory.
    original: Arc<Host>,
    has_status: bool,
    /// Whose the latest record is, and its revision.
    stamp: Option<(Uid, u64)>,
    record_is_current: bool,
    ended_boots: EndedBoots,
    finalizers: Vec<String>,
    annotations: Vec<String>,
}

impl Stored {
    pub fn read(meta: ObjectMeta, data: &Value, remembered: Option<&Stamped>) -> Self {
        let name = ObjectName { namespace: meta.namespace.unwrap_or_default(), name: meta.name.unwrap_or_default() };
        let uid = Uid(meta.uid.unwrap_or_default());
        let finalizers = meta.finalizers.unwrap_or_default();
        let mut annotations: BTreeMap<String, String> = meta.annotations.unwrap_or_default();
        annotations.retain(|key, _| key.contains("metal3.io") || key.starts_with("rackwright.dev/"));
        let record_text = annotations.remove(names::RECORD);

        let mut defects = Vec::new();
        let spec: HostSpec = salvage("spec", &data["spec"], &mut defects);
        let status: Option<HostStatus> = data.get("status").map(|status| salvage("status", status, &mut defects));
        let found =
            record_text.as_deref().map_or(Ok(None), |text| Stamped::read(text, &name)).unwrap_or_else(|newer| {
                defects.push(newer.to_string());
                None
            });
        let latest_record = match (&found, remembered) {
            (Some(found), Some(known)) if found.uid == uid && found.revision >= known.revision => Some(found.clone()),
            (found, known) => known.or(found.as_ref()).cloned(),
        };
        let moved = latest_record.as_ref().is_some_and(|stamped| stamped.uid != uid);

        let mut host = Host {
            name,
            uid,
            created: meta.creation_timestamp.map(|time| time.0).unwrap_or_default(),
            generation: meta.generation.unwrap_or_default(),
            deleted: meta.deletion_timestamp.is_some(),
            has_finalizer: finalizers.iter().any(|finalizer| finalizer == names::HOST_FINALIZER),
            annotations: annotations.clone(),
            spec: Arc::new(spec),
            status: status.clone().unwrap_or_default(),
            record: latest_record.as_ref().map(|stamped| stamped.record.clone()).unwrap_or_default(),
            defect: None,
            visit: 0,
            entered: Vec::new(),
            news: Vec::new(),
        };
        review_refusal(&mut host, moved);
        restore_status(&mut host, &mut defects);
        let has_own_record = latest_record.is_some() && !moved;
        if has_own_record {
            takeover::drop_outdated_os(&mut host);
        }
        reconcile_os(&mut host, has_own_record);
        match &latest_record {
            None => takeover::inherit(&mut host),
            Some(_) if moved => takeover::restore(&mut host),
            Some(_) => {}
        }
        takeover::review(&mut host);
        inventory::recover(&mut host);
        host.defect = defects.into_iter().next();
        release::note(&mut host, None);

        let record_is_current = !moved && found == latest_record && found.is_some() == record_text.is_some();
        let (stamp, record) = latest_record.map(|stamped| ((stamped.uid, stamped.revision), stamped.record)).unzip();
        let (host, has_status) = (Arc::new(host), status.is_some());
        let (status, record) = (as_spelt(status.unwrap_or_default(), data), record.unwrap_or_default());
        let original = match host.status == status && host.record == record {
            true => host.clone(),
            false => Arc::new(Host { status, record, ..Host::clone(&host) }),
        };
        Self {
            version: meta.resource_version.unwrap_or_default(),
            record_is_current,
            host,
            original,
            has_status,
            stamp,
            ended_boots: EndedBoots::default(),
            finalizers,
            annotations: annotations.into_keys().collect(),
        }
    }

    /// Carries over what the version before this one ordered, as no pass may have seen that.
    pub fn after(mut self, earlier: Option<&Self>) -> Self {
        let Some(earlier) = earlier else { return self };
        // A record that has been written since has the last word.
        if earlier.host.record.released && earlier.revision() == self.revision() {
            release::note(Arc::make_mut(&mut self.host), Some(&earlier.host.record));
        }
        self.ended_boots = earlier.ended_boots.and(&earlier.original.record, &self.original.record);
        if self.ended_boots.has_that_of(&self.host.record) {
            agent::end_boot(Arc::make_mut(&mut self.host));
        }
        self
    }

    /// The newest record known for this object, whether or not the annotation still has it.
    pub fn latest_record(&self) -> Option<Stamped> {
        let (uid, revision) = self.stamp.as_ref()?;
        Some(Stamped::new(&self.host.name, uid, *revision, self.original.record.clone()))
    }

    fn revision(&self) -> Option<u64> {
        self.stamp.as_ref().map(|(_, revision)| *revision)
    }

    pub fn state(&self) -> State {
        self.original.state().clone()
    }

    pub fn shows_power(&self) -> bool {
        self.original.status.powered_on
    }
}

/// An older name of a state then differs from ours, and is replaced.
fn as_spelt(mut status: HostStatus, data: &Value) -> HostStatus {
    if let Some(name @ ("ready" | "match profile")) = data["status"]["provisioning"]["state"].as_str() {
        status.provisioning.state = State::Unknown(name.into());
    }
    status
}

/// Parses what can be parsed, field by field, and notes the rest.
fn salvage<T: Default + Serialize + DeserializeOwned>(what: &str, value: &Value, defects: &mut Vec<String>) -> T {
    if let Ok(whole) = T::deserialize(value) {
        return whole;
    }
    let mut good = json!(T::default());
    for (key, field) in value.as_object().into_iter().flatten().filter(|(_, field)| !field.is_null()) {
        let mut attempt = good.clone();
        match (&mut attempt[key], field) {
            (Value::Object(defaults), Value::Object(given)) => defaults.extend(given.clone()),
            (slot, _) => *slot = field.clone(),
        }
        match T::deserialize(&attempt) {
            Ok(_) => good = attempt,
            Err(error) => defects.push(format!("{what}.{key} cannot be read ({}); correct it", without_value(&error))),
        }
    }
    T::deserialize(&good).unwrap_or_default()
}

fn review_refusal(host: &mut Host, moved: bool) {
    // Deleting an object raises its generation too, and that is no edit.
    let (target, generation, deleted) = (host.target().keys(), host.generation, host.deleted);
    let record = &mut host.record;
    record.restored |= moved && record.claim.is_some();
    if moved {
        // These speak of another cluster's Secret, and of a request that is long over.
        record.rejected_login = None;
        record.power = None;
        record.slot = None;
        record.forget_idle_disks();
    }
    if let Some(refusal) = record.refusal.as_mut().filter(|_| moved) {
        refusal.holders.clear();
        refusal.until_edited = Some(UntilEdited { generation, left_by: None });
    }
    record.refusal.take_if(|refusal| {
        refusal.target.keys() != target
            || refusal.until_edited.as_ref().is_some_and(|held| held.generation != generation && !deleted)
    });
}

fn restore_status(host: &mut Host, defects: &mut Vec<String>) {
    let Some(text) = host.annotations.remove(names::STATUS) else { return };
    // The status of a host that waits to be told of its past is no account of it.
    if host.status.last_updated.is_some() && !host.record.takeover.is_unaccounted() {
        return;
    }
    let what = format!("the annotation {}", names::STATUS);
    let known_defects = defects.len();
    match serde_json::from_str::<Map<String, Value>>(&text) {
        Ok(fields) => {
            let silent_on_power = fields.get("poweredOn").is_none_or(Value::is_null);
            let mut status: HostStatus = salvage(&format!("{what}: status"), &Value::Object(fields), defects);
            // Consumers fence on this field, and the BMC has not answered yet.
            status.powered_on |= silent_on_power && status.provisioning.state.is_past_registering();
            if defects.len() == known_defects {
                host.record.restored |= status.provisioning.state.is_past_registering();
                host.status = status;
            }
        }
        Err(error) => {
            defects.push(format!("{what} is not a JSON object ({}); correct or remove it", without_value(&error)))
        }
    }
}

/// The status and the record each know of an OS; where one has lost it, the other is believed.
fn reconcile_os(host: &mut Host, has_own_record: bool) {
    let provisioning = &mut host.status.provisioning;
    match (&host.record.os, &provisioning.state) {
        (Some(os), State::New | State::Registering) => {
            provisioning.image = os.image.clone();
            provisioning.custom_deploy = os.custom_deploy.clone();
            provisioning.boot_mode.get_or_insert(host.spec.boot_mode.unwrap_or_default());
            let external = os.image.is_none() && os.custom_deploy.is_none();
            provisioning.state = if external { State::ExternallyProvisioned } else { State::Provisioned };
            // Consumers fence on this field, and the BMC has not answered yet.
            host.status.powered_on = true;
        }
        (None, state) if state.is_provisioned() || (*state == State::Deprovisioning && !has_own_record) => {
            let image = provisioning.image.clone().filter(|image| !image.url.is_empty());
            let from_cd = image.as_ref().is_some_and(|image| image.is_live_iso());
            let custom_deploy = provisioning.custom_deploy.clone().filter(|deploy| !deploy.method.is_empty());
            host.record.os = Some(Os { image, custom_deploy, from_cd, ..Os::default() });
            // Somebody else installed this system, and perhaps not on the disk that we last wrote.
            (host.record.root_disk, host.record.cleaned, host.record.operation) = (None, None, None);
        }
        _ => {}
    }
}
