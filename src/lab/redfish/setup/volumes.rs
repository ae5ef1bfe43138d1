//! A RAID controller's volumes, which are made and deleted by tasks, one at a time.

use std::sync::Arc;

use axum::http::Method;
use serde_json::{Value, json};

use super::{jobs::Handle, missing, only_known};
use crate::lab::{
    Server,
    behaviour::Oddity,
    machine::Machine,
    redfish::{Outcome, Reply, Request, inventory::CONTROLLER, link, reply::page, system_path},
    service::Service,
    setup::{JobKind, JobState, LEVELS},
};

const APPLY_TIME: &str = "@Redfish.OperationApplyTime";

pub fn path(server: &Server) -> String {
    format!("{}/Storage/{CONTROLLER}/Volumes", system_path(server))
}

fn bay_path(server: &Server, bay: usize) -> String {
    format!("{}/Storage/{CONTROLLER}/Drives/Bay{bay}", system_path(server))
}

pub fn route(service: &Arc<Service>, server: &Server, request: &Request, rest: &[&str]) -> Outcome {
    let (path, documents) = (path(server), documents(service, server));
    let [id] = rest else {
        if !request.is_read() {
            return create(service, server, request);
        }
        let members = documents.iter().map(|(id, _)| format!("{path}/{id}"));
        let mut page = page(service, request, &path, "Volume", members)?;
        let times: &[&str] = if service.behaviour.jobs_at_start { &["OnReset"] } else { &["Immediate", "OnReset"] };
        page["@Redfish.OperationApplyTimeSupport"] = json!({"SupportedValues": times});
        return request.read(page);
    };
    let (_, mut volume) = documents.into_iter().find(|(known, _)| known == id).ok_or_else(|| request.not_found())?;
    if let (true, Ok(id)) = (request.method == Method::DELETE, id.parse::<usize>()) {
        return start(service, server, request, move |machine| machine.setup.volumes.retain(|volume| volume.id != id));
    }
    volume["@odata.id"] = json!(format!("{path}/{id}"));
    volume["@odata.type"] = json!("#Volume.v1_5_0.Volume");
    volume["Id"] = json!(id);
    request.read(volume)
}

fn documents(service: &Service, server: &Server) -> Vec<(String, Value)> {
    let links = |bays: &[usize]| json!({"Drives": Vec::from_iter(bays.iter().map(|bay| link(bay_path(server, *bay))))});
    let (volumes, mut documents) = (server.volumes(), Vec::new());
    for volume in &volumes {
        let mut document = json!({
            "Name": volume.name,
            "CapacityBytes": volume.bytes,
            "Identifiers": [{"DurableNameFormat": "NAA", "DurableName": volume.wwn[2..].to_uppercase()}],
            "Links": links(&volume.drives),
        });
        if service.behaviour.has(Oddity::VolumeTypeOnly) {
            document["VolumeType"] = json!(LEVELS.iter().find(|level| level.0 == volume.level).map(|level| level.1));
        } else {
            document["RAIDType"] = json!(volume.level);
        }
        documents.push((volume.id.to_string(), document));
    }
    if service.behaviour.has(Oddity::PlainDrivesAreVolumes) {
        let bays = 0..server.machine().listed_drives().len();
        for bay in bays.filter(|bay| !volumes.iter().any(|volume| volume.drives.contains(bay))) {
            documents.push((format!("Bay{bay}"), json!({"VolumeType": "RawDevice", "Links": links(&[bay])})));
        }
    }
    documents
}

fn create(service: &Arc<Service>, server: &Server, request: &Request) -> Outcome {
    let (properties, body) = (request.object(Method::POST)?, &request.body);
    let (level, drives) = if service.behaviour.has(Oddity::VolumeTypeOnly) {
        only_known(&properties, &["Name", "VolumeType", "Drives", "CapacityBytes", APPLY_TIME])?;
        (LEVELS.iter().find(|level| body["VolumeType"] == level.1).map(|level| level.0), &body["Drives"])
    } else {
        only_known(&properties, &["Name", "RAIDType", "Links", "CapacityBytes", APPLY_TIME])?;
        (body["RAIDType"].as_str(), &body["Links"]["Drives"])
    };
    let bays = server.machine().listed_drives();
    let bay = |drive: &Value| (0..bays.len()).find(|bay| drive["@odata.id"] == bay_path(server, *bay));
    let drives = drives.as_array().and_then(|drives| drives.iter().map(bay).collect());
    let drives = drives.ok_or_else(|| missing("Drives"))?;
    let names = (body["Name"].as_str().unwrap_or("Volume"), level.ok_or_else(|| missing("RAIDType"))?);
    let planned = server.machine().setup.plan_volume(&bays, names, drives, body["CapacityBytes"].as_u64());
    let volume = planned.map_err(|why| Reply::error(400, "PropertyValueIncorrect", why))?;
    start(service, server, request, |machine| machine.setup.volumes.push(volume))
}

fn start(
    service: &Arc<Service>,
    server: &Server,
    request: &Request,
    work: impl FnOnce(&mut Machine) + Send + 'static,
) -> Outcome {
    let behaviour = &service.behaviour;
    let takes_no_time = request.method == Method::DELETE && behaviour.has(Oddity::NoApplyTimeOnDelete);
    let at_start = match request.body[APPLY_TIME].as_str() {
        Some(_) if takes_no_time => return Err(Reply::error(400, "GeneralError", "The request takes no body.")),
        None if takes_no_time => behaviour.jobs_at_start,
        Some("OnReset") => true,
        None | Some("Immediate") if !behaviour.jobs_at_start => false,
        _ => return Err(Reply::error(400, "PropertyValueNotInList", format!("{APPLY_TIME} must be OnReset."))),
    };
    if server.machine().setup.has_open_job(JobKind::Volume) {
        return Err(Reply::error(409, "ResourceInUse", "The controller already has a task."));
    }
    let state = if at_start { JobState::Scheduled } else { JobState::Running };
    let job = Handle::open(service, server, JobKind::Volume, state);
    let accepted = job.accepted();
    tokio::spawn(job.run(work));
    Ok(accepted)
}
