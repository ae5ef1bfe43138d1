//! The BIOS attributes, and the settings object that holds those for the next start.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{jobs::Handle, missing, only_known, registry};
use crate::lab::{
    Server,
    behaviour::Oddity,
    redfish::{Outcome, Reply, Request, link, system_path},
    service::Service,
    setup::{JobKind, JobState},
};

const APPLY_TIME: &str = "@Redfish.SettingsApplyTime";

pub fn path(server: &Server) -> String {
    format!("{}/Bios", system_path(server))
}

pub fn route(service: &Arc<Service>, server: &Server, request: &Request, rest: &[&str]) -> Outcome {
    let (behaviour, future_path) = (&service.behaviour, format!("{}/Future", path(server)));
    let (mut attributes, pending) = {
        let setup = &server.machine().setup;
        (setup.bios.clone(), setup.pending.clone())
    };
    match rest {
        [] => {
            let mut settings = json!({"SettingsObject": link(future_path)});
            if behaviour.jobs_at_start {
                settings["SupportedApplyTimes"] = json!(["OnReset", "AtMaintenanceWindowStart"]);
            }
            let bios = json!({
                "@odata.id": path(server),
                "@odata.type": "#Bios.v1_1_0.Bios",
                "Id": "Bios",
                "AttributeRegistry": registry::NAME,
                "Attributes": attributes,
                "@Redfish.Settings": settings,
            });
            request.read_tagged(behaviour, bios)
        }
        ["Future"] => {
            if behaviour.has(Oddity::OnlyPendingInSettings) {
                attributes.clear();
            }
            attributes.extend(pending);
            let mut future = json!({"@odata.id": future_path, "@odata.type": "#Bios.v1_1_0.Bios", "Id": "Future"});
            if !attributes.is_empty() {
                future["Attributes"] = attributes.into();
            }
            if request.is_read() {
                return request.read_tagged(behaviour, future);
            }
            change(service, server, &request.patch(behaviour, &future)?)
        }
        _ => Err(request.not_found()),
    }
}

fn change(service: &Arc<Service>, server: &Server, changes: &Map<String, Value>) -> Outcome {
    let by_job = service.behaviour.jobs_at_start;
    only_known(changes, if by_job { &["Attributes", APPLY_TIME] } else { &["Attributes"] })?;
    let mut wanted = changes.get("Attributes").and_then(Value::as_object).ok_or_else(|| missing("Attributes"))?.clone();
    if server.machine().setup.has_open_job(JobKind::Settings) {
        return Err(Reply::error_of("IDRAC.2.8", 400, "SYS011", "Pending values are already committed to a job."));
    }
    let mut refusal = None;
    wanted.retain(|name, value| {
        let Some(key) = registry::objection(name, value) else { return true };
        refusal = Some(Reply::error(400, key, format!("The attribute {name} cannot be {value}.")));
        false
    });
    // As the standard has it, a PATCH that is accepted in part is a success.
    let reply = match refusal {
        Some(refusal) if wanted.is_empty() || by_job => return Err(refusal),
        Some(refusal) => Reply::json(200, json!({"@Message.ExtendedInfo": refusal.messages()})),
        None => Reply::empty(204),
    };
    {
        let setup = &mut server.machine().setup;
        setup.pending.extend(wanted);
        setup.pending_needs_job = by_job;
    }
    if changes.get(APPLY_TIME).is_none_or(|time| time["ApplyTime"] != "OnReset") {
        return Ok(reply);
    }
    let job = Handle::open(service, server, JobKind::Settings, JobState::Scheduled);
    let accepted = job.accepted();
    tokio::spawn(job.run(|machine| machine.setup.bios.append(&mut machine.setup.pending)));
    Ok(accepted)
}
