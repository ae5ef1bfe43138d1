//! Firmware: its inventory, the adapters that run some of it, and `SimpleUpdate`. An image's text is its version.

use std::sync::Arc;

use axum::http::Method;
use serde_json::json;

use super::{
    bios,
    jobs::{self, Handle},
    missing, only_known,
};
use crate::lab::{
    Effect, Fault, Server,
    behaviour::Oddity,
    fetch, lock,
    redfish::{Outcome, Reply, Request, collection, link, manager_path, system_path},
    service::Service,
    setup::{JobKind, JobState, NIC},
};

pub const SERVICE: &str = "/redfish/v1/UpdateService";
pub const CHASSIS: &str = "/redfish/v1/Chassis";
const INVENTORY: &str = "/redfish/v1/UpdateService/FirmwareInventory";
const REQUESTS_LOST_IN_A_RESTART: usize = 3;

struct Item<'a> {
    server: &'a Server,
    component: String,
    path: String,
    /// What runs it.
    related: String,
}

fn items(service: &Service) -> impl Iterator<Item = Item<'_>> {
    service.servers.iter().flat_map(|server| {
        let adapter = format!("{}/NetworkAdapters/{NIC}", chassis_path(server));
        let parts = [("bios".into(), bios::path(server)), ("bmc".into(), manager_path(server))];
        parts.into_iter().chain([(format!("nic:{NIC}"), adapter)]).map(move |(component, related)| {
            let path = format!("{INVENTORY}/{}-{}", component.replace(':', "-"), server.id());
            Item { server, component, path, related }
        })
    })
}

pub fn route(service: &Arc<Service>, request: &Request, rest: &[&str]) -> Outcome {
    match rest {
        [] => request.read(json!({
            "@odata.id": SERVICE,
            "@odata.type": "#UpdateService.v1_8_0.UpdateService",
            "Id": "UpdateService",
            "ServiceEnabled": true,
            "FirmwareInventory": link(INVENTORY),
            "Actions": {"#UpdateService.SimpleUpdate": {"target": format!("{SERVICE}/Actions/SimpleUpdate")}},
        })),
        ["FirmwareInventory"] => {
            collection(service, request, INVENTORY, "SoftwareInventory", items(service).map(|item| item.path))
        }
        ["FirmwareInventory", id] => {
            let item = items(service).find(|item| item.path == format!("{INVENTORY}/{id}"));
            let item = item.ok_or_else(|| request.not_found())?;
            request.read(json!({
                "@odata.id": item.path,
                "@odata.type": "#SoftwareInventory.v1_2_0.SoftwareInventory",
                "Id": id,
                "Updateable": true,
                "Version": item.server.firmware(&item.component),
                "RelatedItem": [link(item.related)],
            }))
        }
        ["Actions", "SimpleUpdate"] => update(service, request),
        _ => Err(request.not_found()),
    }
}

fn update(service: &Arc<Service>, request: &Request) -> Outcome {
    let (parameters, body) = (request.object(Method::POST)?, &request.body);
    let url = body["ImageURI"].as_str().ok_or_else(|| missing("ImageURI"))?.to_owned();
    if service.behaviour.has(Oddity::UpdateNeedsProtocol) && !parameters.contains_key("TransferProtocol") {
        return Err(missing("TransferProtocol"));
    }
    let item = if service.behaviour.has(Oddity::UpdateTakesNoTargets) {
        only_known(&parameters, &["ImageURI", "TransferProtocol"])?;
        // A real image says what it is for. Here its name does.
        items(service).find(|item| url.rsplit('/').next().is_some_and(|name| name.starts_with(&item.component[..3])))
    } else {
        items(service).find(|item| body["Targets"] == json!([item.path]) || body["Targets"] == json!([item.related]))
    };
    let Item { server, component, .. } = item.ok_or_else(|| missing("Targets"))?;
    if server.machine().setup.running_jobs() > 0 {
        return Err(Reply::error(409, "ResourceInUse", "Another task is running."));
    }
    server.machine().setup.flashes.push(component.clone());
    let job = Handle::open(service, server, JobKind::Flash, JobState::Running);
    let accepted = job.accepted();
    tokio::spawn(flash(service.clone(), job, component, url));
    Ok(accepted)
}

async fn flash(service: Arc<Service>, job: Handle, component: String, url: String) {
    let version = match fetch::text(&url).await {
        Ok(text) => text.trim().to_owned(),
        Err(reason) => return job.enter(JobState::Ended(Err(format!("Cannot read the image {url}: {reason}.")))),
    };
    if component == "bmc" {
        if job.run(|_| {}).await {
            restart(&service, &version);
        }
    } else if service.behaviour.jobs_at_start {
        job.enter(JobState::Scheduled);
        job.run(|machine| machine.set_firmware(&component, &version)).await;
    } else {
        job.run(|machine| drop(machine.setup.staged.insert(component, version))).await;
    }
}

fn restart(service: &Service, version: &str) {
    let unavailable = Effect::Status { code: 503, retry_after: None };
    lock(&service.faults).push(Fault::new(unavailable).times(REQUESTS_LOST_IN_A_RESTART));
    lock(&service.account).sessions.clear();
    jobs::forget_all(service);
    service.servers.iter().for_each(|server| server.set_firmware("bmc", version));
}

fn chassis_path(server: &Server) -> String {
    format!("{CHASSIS}/Case-{}", server.id())
}

pub fn chassis(service: &Service, request: &Request, rest: &[&str]) -> Outcome {
    let [id, rest @ ..] = rest else {
        return collection(service, request, CHASSIS, "Chassis", service.servers.iter().map(chassis_path));
    };
    let path = format!("{CHASSIS}/{id}");
    let server = service.servers.iter().find(|server| chassis_path(server) == path);
    let (server, adapters) = (server.ok_or_else(|| request.not_found())?, format!("{path}/NetworkAdapters"));
    match rest {
        [] => request.read(json!({
            "@odata.id": path,
            "@odata.type": "#Chassis.v1_14_0.Chassis",
            "Id": id,
            "NetworkAdapters": link(adapters),
            "Links": {"ComputerSystems": [link(system_path(server))]},
        })),
        ["NetworkAdapters"] => collection(service, request, &adapters, "NetworkAdapter", [format!("{adapters}/{NIC}")]),
        ["NetworkAdapters", NIC] => request.read(json!({
            "@odata.id": format!("{adapters}/{NIC}"),
            "@odata.type": "#NetworkAdapter.v1_5_0.NetworkAdapter",
            "Id": NIC,
            "Controllers": [{"FirmwarePackageVersion": server.firmware(&format!("nic:{NIC}"))}],
        })),
        _ => Err(request.not_found()),
    }
}
