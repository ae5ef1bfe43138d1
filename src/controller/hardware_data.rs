//! HardwareData objects. One that somebody supplies fills a host's inventory, and we keep a copy of any other.

use std::sync::Arc;

use kube::{ResourceExt, api::DynamicObject};
use serde::Deserialize;
use serde_json::json;

use super::{
    ApiError, Context, call,
    companions::{self, Found, Kind},
    lanes::Lane,
};
use crate::{
    api::{Hardware, State, names},
    lifecycle::{Host, Stored},
    text,
};

/// On a copy: a hash of what was copied. Its spec need not equal that, as an older CRD drops fields.
const COPIED: &str = "rackwright.dev/inventory-hash";

/// One host's use of its object.
#[derive(Default)]
pub struct HardwareData {
    has_asked: bool,
    /// The UID and generation of the object that this pass was given, and of one that a pass has stored. An older CRD
    /// for hosts drops fields too, so the status may never come to equal it.
    offered: Option<Edition>,
    taken: Option<Edition>,
}

type Edition = (Option<String>, Option<i64>);

impl HardwareData {
    /// Gives the host with the inventory filled in, if it wants one and there is one.
    pub async fn fill(&mut self, context: &Context, stored: &Arc<Stored>) -> Result<Arc<Stored>, ApiError> {
        let host = &stored.host;
        self.offered = None;
        if !host.wants_hardware_data() {
            return Ok(stored.clone());
        }
        let (lacks, annotated) =
            (host.status.hardware.is_none(), host.annotations.contains_key(names::HARDWARE_DETAILS));
        let object = match context.companions.get(Kind::HardwareData, &host.name).await {
            Found::Object(object) => Some(object),
            // What would be used in its place cannot be taken back, and the watch may be behind that of hosts.
            _ if annotated || (lacks && !self.has_asked) => self.ask(context, host).await?.map(Arc::new),
            _ => None,
        };
        let usable = |object: &Arc<DynamicObject>| {
            let going = object.metadata.deletion_timestamp.is_some() || companions::is_left_over(object, host);
            !going && (lacks || !is_copy(object))
        };
        let Some(object) = object.filter(usable) else { return Ok(stored.clone()) };
        let edition = Some((object.uid(), object.metadata.generation));
        match Option::<Hardware>::deserialize(&object.data["spec"]["hardware"]) {
            Ok(Some(hardware)) if lacks || annotated || (edition != self.taken && !host.has_inventory(&hardware)) => {
                self.offered = edition;
                let mut filled = Stored::clone(stored);
                Arc::make_mut(&mut filled.host).take_hardware_data(&hardware);
                return Ok(Arc::new(filled));
            }
            Ok(_) => {}
            Err(error) => tracing::warn!(error = %text::without_value(&error), "cannot read the host's HardwareData"),
        }
        Ok(stored.clone())
    }

    /// The pass has ended well.
    pub fn stored(&mut self) {
        self.taken = self.offered.take().or(self.taken.take());
    }

    async fn ask(&mut self, context: &Context, host: &Host) -> Result<Option<DynamicObject>, ApiError> {
        let api = companions::api(context, Kind::HardwareData, &host.name);
        let found = match Lane::Companions.take(call(api.get(&host.name.name))).await {
            Err(error @ ApiError::Unavailable(_)) => return Err(error),
            result => result.ok(),
        };
        self.has_asked = found.is_none();
        Ok(found)
    }
}

/// Whether we made it from a host's status, and nobody has edited it.
pub fn is_copy(object: &DynamicObject) -> bool {
    object.annotations().contains_key(COPIED) && object.metadata.generation == Some(1)
}

/// The object that a host without one is to get.
pub fn copy_for(host: &Host) -> Option<DynamicObject> {
    let hardware = inventory_to_copy(host)?;
    let mut object = DynamicObject::new(&host.name.name, &Kind::HardwareData.resource()).within(&host.name.namespace);
    object.annotations_mut().insert(COPIED.into(), hash(hardware));
    object.finalizers_mut().push(names::HARDWARE_DATA_FINALIZER.into());
    object.owner_references_mut().push(companions::owner(host));
    Some(object.data(json!({ "spec": { "hardware": hardware } })))
}

/// Whether it is to make way for a copy. One that somebody else made does so only for a later inspection.
pub fn is_outdated(object: &DynamicObject, host: &Host) -> bool {
    let Some(hardware) = inventory_to_copy(host) else { return false };
    if companions::is_left_over(object, host) {
        return true;
    }
    if is_copy(object) {
        return object.annotations().get(COPIED) != Some(&hash(hardware));
    }
    let supplied = Option::<Hardware>::deserialize(&object.data["spec"]["hardware"]).ok().flatten();
    host.was_inspected_since(object.creation_timestamp().map(|time| time.0).unwrap_or_default())
        && !supplied.is_some_and(|supplied| host.has_inventory(&supplied))
}

fn inventory_to_copy(host: &Host) -> Option<&Hardware> {
    let left_alone = host.deleted || host.defect.is_some() || host.annotations.contains_key(names::PAUSED);
    let settled = host.state().is_past_registering() && *host.state() != State::Inspecting;
    host.status.hardware.as_ref().filter(|_| settled && !left_alone)
}

fn hash(hardware: &Hardware) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(json!(hardware).to_string().as_bytes()))
}
