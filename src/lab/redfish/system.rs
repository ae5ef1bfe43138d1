//! The ComputerSystem resource: its document and its reset action.

use std::sync::Arc;

use axum::http::Method;
use serde_json::{Value, json};

use super::{
    Outcome, Reply, Request,
    boot::{self, Place},
    inventory, link, manager_path, media, oem,
    setup::{bios, secure_boot, volumes},
    system_path, tasks,
};
use crate::lab::{Server, behaviour::Oddity, service::Service};

pub async fn route(service: &Arc<Service>, server: &Server, request: &Request, rest: &[&str]) -> Outcome {
    let behaviour = &service.behaviour;
    match rest {
        [] if request.is_read() => request.read_tagged(behaviour, document(service, server)),
        [] => {
            let changes = request.patch(behaviour, &document(service, server))?;
            let (state, server) = (service.clone(), server.clone());
            tasks::perform(service, async move { boot::change(&state, &server, Place::System, &changes) }).await
        }
        ["Settings"] => boot::settings(service, server, request),
        ["Bios", rest @ ..] if behaviour.setup => bios::route(service, server, request, rest),
        ["SecureBoot"] if behaviour.setup => secure_boot::route(service, server, request),
        ["Storage", inventory::CONTROLLER, "Volumes", rest @ ..] if server.machine().setup.raid => {
            volumes::route(service, server, request, rest)
        }
        ["Oem", _, "BootConfig"] if behaviour.has(Oddity::CdByBootConfig) => oem::boot_config(service, server, request),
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

fn document(service: &Service, server: &Server) -> Value {
    let (path, behaviour) = (system_path(server), &service.behaviour);
    let boot = boot::document(service, server, Place::System);
    let managed_by = if behaviour.has(Oddity::VmmControl) { "Managers" } else { "ManagedBy" };
    let machine = server.machine();
    let hardware = &machine.hardware;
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
        "Boot": boot,
        "Processors": link(format!("{path}/Processors")),
        "EthernetInterfaces": link(format!("{path}/EthernetInterfaces")),
        "Storage": link(format!("{path}/Storage")),
        "Links": {managed_by: [link(manager_path(server))]},
    });
    for (name, value) in [("UUID", &hardware.uuid), ("SerialNumber", &hardware.serial)] {
        if !value.is_empty() {
            system[name] = json!(value);
        }
    }
    if behaviour.setup {
        system["Bios"] = link(bios::path(server));
        system["SecureBoot"] = link(secure_boot::path(server));
    }
    if !behaviour.oem.is_empty() {
        system["Oem"][behaviour.oem] = oem::system_part(behaviour, server);
    }
    if let Some(settings) = boot::settings_path(behaviour, server) {
        system["@Redfish.Settings"] = json!({"SettingsObject": link(settings)});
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
