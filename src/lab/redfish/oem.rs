//! Vendors' own ways to choose the virtual CD.

use std::sync::Arc;

use axum::http::Method;
use serde_json::{Value, json};

use super::{Outcome, Reply, Request, boot, link, manager_id, manager_path, system_path, tasks};
use crate::lab::{Behaviour, Server, behaviour::Oddity, service::Service};

pub const IMPORT: &str = "EID_674_Manager.ImportSystemConfiguration";

/// Every iDRAC has the action, whether it needs it or not.
pub fn has_import(behaviour: &Behaviour) -> bool {
    behaviour.oem == "Dell"
}

pub fn manager_actions(server: &Server) -> Value {
    let target = format!("{}/Actions/Oem/{IMPORT}", manager_path(server));
    json!({"Oem": {"#OemManager.v1_4_0.OemManager#OemManager.ImportSystemConfiguration": {"target": target}}})
}

pub fn import(service: &Arc<Service>, server: &Server, request: &Request) -> Outcome {
    request.object(Method::POST)?;
    let target = &request.body["ShareParameters"]["Target"];
    let wanted = if service.behaviour.manager.0.starts_with("17G") { json!(["ALL"]) } else { json!("ALL") };
    if *target != wanted {
        let message = format!("The value {target} for the parameter Target is of the wrong type.");
        return Err(Reply::error(400, "ActionParameterValueTypeError", message));
    }
    let buffer = request.body["ImportBuffer"].as_str().unwrap_or_default().to_owned();
    let (state, server) = (service.clone(), server.clone());
    Ok(tasks::start(service, async move {
        let attribute = |name: &str| {
            let (_, rest) = buffer.split_once(&format!("<Attribute Name=\"ServerBoot.1#{name}\">"))?;
            Some(rest.split_once("</Attribute>")?.0)
        };
        let start = format!("<SystemConfiguration><Component FQDD=\"{}\"><", manager_id(&server));
        let enabled = match (buffer.starts_with(&start), attribute("FirstBootDevice"), attribute("BootOnce")) {
            (true, Some("VCD-DVD"), Some("Disabled")) => Some("Continuous"),
            (true, Some("VCD-DVD"), _) => Some("Once"),
            (true, Some("Normal"), _) => None,
            _ => return Err(Reply::error_of("IDRAC.2.8", 400, "SYS047", "The profile does not follow the schema.")),
        };
        boot::set_own_override(&state, &server, enabled);
        Ok(Reply::empty(204))
    }))
}

/// What the system has under its vendor's key.
pub fn system_part(behaviour: &Behaviour, server: &Server) -> Value {
    if behaviour.has(Oddity::CdByBootConfig) {
        json!({"BootConfig": link(config_path(behaviour, server))})
    } else {
        json!({})
    }
}

fn config_path(behaviour: &Behaviour, server: &Server) -> String {
    format!("{}/Oem/{}/BootConfig", system_path(server), behaviour.oem)
}

pub fn boot_config(service: &Service, server: &Server, request: &Request) -> Outcome {
    let behaviour = &service.behaviour;
    let current = json!({
        "@odata.id": config_path(behaviour, server),
        "BootDevice": if boot::own_override(service, server) { "Cd" } else { "None" },
        "NextBootOnlyEnabled": server.boot_override().enabled == "Once",
    });
    if request.is_read() {
        return request.read_tagged(behaviour, current);
    }
    request.patch(behaviour, &current)?;
    let enabled = match (request.body["BootDevice"].as_str(), request.body["NextBootOnlyEnabled"].as_bool()) {
        (Some("Cd"), Some(false)) => Some("Continuous"),
        (Some("Cd"), _) => Some("Once"),
        (Some("None"), _) => None,
        _ => return Err(Reply::error(400, "PropertyValueNotInList", "The value is not allowed for BootDevice.")),
    };
    boot::set_own_override(service, server, enabled);
    Ok(Reply::empty(204))
}
