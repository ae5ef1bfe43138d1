//! The boot override, on the system and on its settings object.
//!
//! The server holds what its firmware will really do, in which `Cd` is the virtual drive. Odd BMCs show it otherwise.

use serde_json::{Map, Value, json};

use super::{Outcome, Reply, Request, system_path};
use crate::lab::{
    Behaviour, BootOverride, Server,
    behaviour::Oddity::{self, *},
    service::Service,
};

const TARGET: &str = "BootSourceOverrideTarget";
const ENABLED: &str = "BootSourceOverrideEnabled";
const MODE: &str = "BootSourceOverrideMode";
const MODES: &[&str] = &["UEFI", "Legacy"];
/// No server has one, so it goes on to its disk.
const PHYSICAL_CD: &str = "PhysicalCd";

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    System,
    Settings,
}

/// Each allowed target, and what it really boots.
fn targets(behaviour: &Behaviour) -> Vec<(&'static str, &'static str)> {
    let mut targets = ["None", "Pxe", "Hdd", "UefiHttp"].map(|target| (target, target)).to_vec();
    if behaviour.has(TargetForEachMode) {
        targets.retain(|(name, _)| *name != "Hdd");
        targets.extend([("Hdd", "BiosHdd"), ("UefiHdd", "Hdd")]);
    }
    let cd_is_physical = any(behaviour, &[CdByImport, CdByBootConfig, CdIsUsbCd]);
    targets.push(("Cd", if cd_is_physical { PHYSICAL_CD } else { "Cd" }));
    if any(behaviour, &[CdIsUsbCd, UsbCdIsPhysical]) {
        targets.push(("UsbCd", if cd_is_physical { "Cd" } else { PHYSICAL_CD }));
    }
    targets
}

fn durations(behaviour: &Behaviour) -> &'static [&'static str] {
    let continuous = behaviour.continuous_boot && !behaviour.has(ContinuousRefused);
    if continuous { &["Disabled", "Once", "Continuous"] } else { &["Disabled", "Once"] }
}

fn any(behaviour: &Behaviour, oddities: &[Oddity]) -> bool {
    oddities.iter().any(|oddity| behaviour.has(*oddity))
}

pub fn settings_path(behaviour: &Behaviour, server: &Server) -> Option<String> {
    any(behaviour, &[OverrideReadOnly, OverrideDropped, SettingsDoNothing, SettingsHoldBootOrder])
        .then(|| format!("{}/Settings", system_path(server)))
}

/// Whether the vendor's own override has chosen the virtual CD.
pub fn own_override(service: &Service, server: &Server) -> bool {
    service.marks.with(server, |left| left.own_override) && server.boot_override().target == "Cd"
}

/// A standard override that is in force beats it.
pub fn set_own_override(service: &Service, server: &Server, enabled: Option<&str>) {
    let was_set = own_override(service, server);
    let mut machine = server.machine();
    let boot = &mut machine.boot_override;
    if was_set || boot.enabled == "Disabled" || boot.target == "None" {
        let (target, enabled) = enabled.map_or(("None", "Disabled"), |enabled| ("Cd", enabled));
        (boot.target, boot.enabled) = (target.into(), enabled.into());
        service.marks.with(server, |left| left.own_override = target == "Cd");
    }
}

/// In the BMC's words.
fn shown(service: &Service, server: &Server) -> BootOverride {
    let mut boot = server.boot_override();
    if own_override(service, server) {
        (boot.target, boot.enabled) = ("None".into(), "Disabled".into());
    } else if let Some((name, _)) = targets(&service.behaviour).into_iter().find(|(_, real)| *real == boot.target) {
        boot.target = name.into();
    }
    boot
}

pub fn document(service: &Service, server: &Server, place: Place) -> Value {
    let (behaviour, mut boot) = (&service.behaviour, shown(service, server));
    let idle = place == Place::Settings && behaviour.has(SettingsDoNothing);
    if idle || (place == Place::System && behaviour.has(OverrideDropped)) {
        (boot.target, boot.enabled) = ("None".into(), "Disabled".into());
    }
    let mut document =
        json!({TARGET: boot.target, ENABLED: boot.enabled, MODE: boot.mode, "HttpBootUri": boot.http_uri});
    if place == Place::Settings || !behaviour.has(AllowedOnlyInSettings) {
        let names: Vec<_> = targets(behaviour).into_iter().map(|(name, _)| name).collect();
        for (property, allowed) in [(TARGET, &names[..]), (ENABLED, durations(behaviour)), (MODE, MODES)] {
            if property != ENABLED || !behaviour.has(ContinuousRefused) {
                document[format!("{property}@Redfish.AllowableValues")] = json!(allowed);
            }
        }
    }
    if let Some(properties) = document.as_object_mut().filter(|_| behaviour.has(TargetForEachMode)) {
        properties.retain(|name, _| !name.starts_with(MODE));
    }
    if idle && let Value::Object(written) = service.marks.with(server, |left| left.idle_settings.clone()) {
        written.into_iter().for_each(|(name, value)| document[name] = value);
    }
    document
}

pub fn settings(service: &Service, server: &Server, request: &Request) -> Outcome {
    let behaviour = &service.behaviour;
    let path = settings_path(behaviour, server).ok_or_else(|| request.not_found())?;
    let only_order = behaviour.has(SettingsHoldBootOrder);
    let boot = if only_order { json!({"BootOrder": ["Boot0001"]}) } else { document(service, server, Place::Settings) };
    let current = json!({"@odata.id": path, "Id": "Settings", "Name": "Pending Settings", "Boot": boot});
    if request.is_read() || only_order {
        return request.read_tagged(behaviour, current);
    }
    change(service, server, Place::Settings, &request.patch(behaviour, &current)?)
}

/// Applies all of the changes or none.
pub fn change(service: &Service, server: &Server, place: Place, changes: &Map<String, Value>) -> Outcome {
    let behaviour = &service.behaviour;
    if let Some(name) = changes.keys().find(|name| *name != "Boot") {
        return Err(not_writable(name));
    }
    let Some(Value::Object(properties)) = changes.get("Boot") else {
        return Err(Reply::error(400, "NoOperation", "The request has no Boot object, so it changes nothing."));
    };
    match place {
        Place::System if behaviour.has(OverrideReadOnly) => return Err(not_writable(TARGET)),
        Place::System if behaviour.has(OverrideDropped) => return Ok(Reply::empty(204)),
        Place::Settings if behaviour.has(SettingsDoNothing) => {
            service.marks.with(server, |left| left.idle_settings = json!(properties));
            return Ok(Reply::empty(204));
        }
        _ => {}
    }
    let mut boot = changed(behaviour, shown(service, server), properties)?;
    let mode = server.boot_override().mode;
    if behaviour.has(ModeAtNextStart) && boot.mode != mode {
        let mut machine = server.machine();
        if machine.next_mode.is_some() {
            return Err(Reply::error_of("IDRAC.2.8", 400, "SYS011", "A change is already waiting for the next start."));
        }
        machine.next_mode = Some(std::mem::replace(&mut boot.mode, mode));
    }
    if own_override(service, server) && (boot.enabled == "Disabled" || boot.target == "None") {
        server.machine().boot_override.mode = boot.mode;
        return Ok(Reply::empty(204));
    }
    if let Some((_, real)) = targets(behaviour).into_iter().find(|(name, _)| *name == boot.target) {
        boot.target = real.into();
    }
    service.marks.with(server, |left| left.own_override = false);
    server.machine().boot_override = boot;
    Ok(Reply::empty(204))
}

fn changed(
    behaviour: &Behaviour,
    mut boot: BootOverride,
    properties: &Map<String, Value>,
) -> Result<BootOverride, Reply> {
    if behaviour.has(ModeReadOnly) && properties.contains_key(MODE) {
        return Err(not_writable(MODE));
    }
    if behaviour.has(WholeOverrideOnly) && ![TARGET, ENABLED, MODE].iter().all(|name| properties.contains_key(*name)) {
        return Err(Reply::error(400, "GeneralError", "The request could not be completed."));
    }
    if behaviour.has(UnchangedRefused) && properties.get(ENABLED).is_some_and(|value| *value == boot.enabled) {
        return Err(Reply::error(400, "NoOperation", "The request repeats a value."));
    }
    if behaviour.has(OmittedIsReset) {
        (boot.enabled, boot.mode) = ("Once".into(), "Legacy".into());
    }
    let names: Vec<_> = targets(behaviour).into_iter().map(|(name, _)| name).collect();
    for (name, value) in properties {
        let (field, allowed) = match name.as_str() {
            TARGET => (&mut boot.target, &names[..]),
            ENABLED => (&mut boot.enabled, durations(behaviour)),
            MODE => (&mut boot.mode, MODES),
            "HttpBootUri" => {
                boot.http_uri = value.as_str().unwrap_or_default().into();
                continue;
            }
            _ => return Err(not_writable(name)),
        };
        let refusal = || Reply::error(400, "PropertyValueNotInList", format!("{value} is not allowed for {name}."));
        *field = value.as_str().filter(|value| allowed.contains(value)).ok_or_else(refusal)?.into();
    }
    Ok(boot)
}

fn not_writable(name: &str) -> Reply {
    Reply::error(400, "PropertyNotWritable", format!("The property {name} cannot be set."))
}
