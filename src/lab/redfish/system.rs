//! The ComputerSystem resource: its document, its reset action and its boot override.

use std::sync::Arc;

use axum::http::Method;
use serde_json::{Map, Value, json};

use super::{Outcome, Reply, Request, inventory, link, manager_path, media, system_path, tasks};
use crate::lab::{Behaviour, Server, service::Service};

const BOOT_TARGETS: &[&str] = &["None", "Pxe", "Hdd", "Cd", "UefiHttp"];
const BOOT_MODES: &[&str] = &["UEFI", "Legacy"];

pub async fn route(service: &Arc<Service>, server: &Server, request: &Request, rest: &[&str]) -> Outcome {
    let behaviour = &service.behaviour;
    match rest {
        [] if request.is_read() => request.read_tagged(behaviour, document(service, server)),
        [] => {
            let changes = request.patch(behaviour, &document(service, server))?;
            let (server, durations) = (server.clone(), boot_durations(behaviour));
            tasks::perform(service, async move { set_boot_override(&server, &changes, durations) }).await
        }
        ["Actions", "ComputerSystem.Reset"] if server.resettable() => reset(service, server, request).await,
        ["ResetActionInfo"] if server.resettable() && behaviour.reset_types_in_action_info => request.read(json!({
            "@odata.id": format!("{}/ResetActionInfo", system_path(server)),
            "@odata.type": "#ActionInfo.v1_1_2.ActionInfo",
            "Id": "ResetActionInfo",
            "Name": "Reset Action Info",
            "Parameters": [
                {"Name": "ResetType", "Required": true, "DataType": "String", "AllowableValues": behaviour.reset_types},
            ],
        })),
        _ => inventory::route(service, server, request, rest),
    }
}

fn boot_durations(behaviour: &Behaviour) -> &'static [&'static str] {
    if behaviour.continuous_boot { &["Disabled", "Once", "Continuous"] } else { &["Disabled", "Once"] }
}

fn document(service: &Service, server: &Server) -> Value {
    let (path, behaviour) = (system_path(server), &service.behaviour);
    let machine = server.machine();
    let (hardware, boot) = (&machine.hardware, &machine.boot_override);
    let mut system = json!({
        "@odata.id": path,
        "@odata.type": "#ComputerSystem.v1_13_0.ComputerSystem",
        "Id": server.id(),
        "Name": "System",
        "SystemType": "Physical",
        "Manufacturer": hardware.manufacturer,
        "Model": hardware.model,
        "BiosVersion": hardware.bios_version,
        "PowerState": machine.power,
        "Status": {"State": "Enabled", "Health": hardware.health, "HealthRollup": hardware.health},
        "MemorySummary": {"TotalSystemMemoryGiB": hardware.ram_gib},
        "ProcessorSummary": {
            "Count": hardware.cpus,
            "LogicalProcessorCount": hardware.cpus * hardware.threads,
            "Model": hardware.cpu_model,
        },
        "Boot": {
            "BootSourceOverrideTarget": boot.target,
            "BootSourceOverrideTarget@Redfish.AllowableValues": BOOT_TARGETS,
            "BootSourceOverrideEnabled": boot.enabled,
            "BootSourceOverrideEnabled@Redfish.AllowableValues": boot_durations(behaviour),
            "BootSourceOverrideMode": boot.mode,
            "BootSourceOverrideMode@Redfish.AllowableValues": BOOT_MODES,
            "HttpBootUri": boot.http_uri,
        },
        "Processors": link(format!("{path}/Processors")),
        "EthernetInterfaces": link(format!("{path}/EthernetInterfaces")),
        "Storage": link(format!("{path}/Storage")),
        "Links": {"ManagedBy": [link(manager_path(server))]},
    });
    for (name, value) in [("UUID", &hardware.uuid), ("SerialNumber", &hardware.serial)] {
        if !value.is_empty() {
            system[name] = json!(value);
        }
    }
    if !behaviour.media_under_manager {
        system["VirtualMedia"] = link(media::path(service, server));
    }
    if server.resettable() {
        let action = &mut system["Actions"]["#ComputerSystem.Reset"];
        action["target"] = json!(format!("{path}/Actions/ComputerSystem.Reset"));
        if behaviour.reset_types_in_action_info {
            action["@Redfish.ActionInfo"] = json!(format!("{path}/ResetActionInfo"));
        } else {
            action["ResetType@Redfish.AllowableValues"] = json!(behaviour.reset_types);
        }
    }
    system
}

async fn reset(service: &Arc<Service>, server: &Server, request: &Request) -> Outcome {
    let Some(Value::String(reset_type)) = request.object(Method::POST)?.remove("ResetType") else {
        return Err(Reply::error(400, "ActionParameterMissing", "The parameter ResetType is required."));
    };
    server.machine().resets.push(reset_type.clone());
    if !service.behaviour.reset_types.contains(&reset_type) {
        let message = format!("{reset_type} is not an allowed ResetType.");
        return Err(Reply::error(400, "ActionParameterValueNotInList", message));
    }
    let server = server.clone();
    tasks::perform(service, async move {
        if server.reset(&reset_type) {
            return Ok(Reply::empty(204));
        }
        let message = format!("{reset_type} is not possible while the server is {:?}.", server.power_state());
        Err(Reply::error(409, "ActionParameterValueConflict", message))
    })
    .await
}

/// Applies all of the changes or none.
fn set_boot_override(server: &Server, changes: &Map<String, Value>, durations: &[&str]) -> Outcome {
    let not_writable = |name| Reply::error(400, "PropertyNotWritable", format!("The property {name} cannot be set."));
    if let Some(name) = changes.keys().find(|name| *name != "Boot") {
        return Err(not_writable(name));
    }
    let Some(Value::Object(properties)) = changes.get("Boot") else {
        return Err(Reply::error(400, "NoOperation", "The request has no Boot object, so it changes nothing."));
    };
    let mut machine = server.machine();
    let mut boot = machine.boot_override.clone();
    for (name, value) in properties {
        let (field, allowed) = match name.as_str() {
            "BootSourceOverrideTarget" => (&mut boot.target, BOOT_TARGETS),
            "BootSourceOverrideEnabled" => (&mut boot.enabled, durations),
            "BootSourceOverrideMode" => (&mut boot.mode, BOOT_MODES),
            "HttpBootUri" => {
                boot.http_uri = value.as_str().unwrap_or_default().into();
                continue;
            }
            _ => return Err(not_writable(name)),
        };
        let refusal = || Reply::error(400, "PropertyValueNotInList", format!("{value} is not allowed for {name}."));
        *field = value.as_str().filter(|value| allowed.contains(value)).ok_or_else(refusal)?.into();
    }
    machine.boot_override = boot;
    Ok(Reply::empty(204))
}
