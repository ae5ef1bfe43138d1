//! The Redfish service: its root, and the routing of requests to the resources under it.

mod boot;
mod inventory;
mod marks;
mod media;
mod moods;
mod oem;
mod reply;
mod request;
mod sessions;
mod setup;
mod system;
mod tasks;

use std::{sync::Arc, time::Instant};

use serde_json::json;

use super::{Event, Server, service::Service};
pub use marks::Marks;
use reply::{Outcome, collection, link};
pub use reply::{Reply, status_code};
pub use request::Request;
use setup::{events, registry, update};
pub use setup::{
    events::Subscription,
    jobs::{Fate, forget_all as forget_jobs},
};
pub use tasks::Tasks;

const ROOT: &str = "/redfish/v1/";
const SYSTEMS: &str = "/redfish/v1/Systems";
const MANAGERS: &str = "/redfish/v1/Managers";

pub fn system_path(server: &Server) -> String {
    format!("{SYSTEMS}/{}", server.id())
}

/// Differs from the system's id, so that a client that builds paths instead of following links fails.
fn manager_id(server: &Server) -> String {
    format!("BMC-{}", server.id())
}

fn manager_path(server: &Server) -> String {
    format!("{MANAGERS}/{}", manager_id(server))
}

/// The server whose system or manager the request's path lies under.
pub fn target_server<'a>(service: &'a Service, request: &Request) -> Option<&'a Server> {
    match request.segments()[..] {
        ["Systems", id, ..] => service.servers.iter().find(|server| server.id() == id),
        ["Managers", id, ..] => service.servers.iter().find(|server| manager_id(server) == id),
        _ => None,
    }
}

pub async fn answer(service: &Arc<Service>, request: &Request) -> Reply {
    route(service, request).await.unwrap_or_else(|refusal| refusal)
}

async fn route(service: &Arc<Service>, request: &Request) -> Outcome {
    match request.uri.path() {
        "/redfish" | "/redfish/" => return request.read(json!({"v1": ROOT})),
        "/redfish/v1" => return Ok(Reply::empty(308).header("location", ROOT)),
        ROOT => return root(service, request),
        _ => {}
    }
    moods::check_licence(service, request)?;
    let segments = request.segments();
    if let ["SessionService", rest @ ..] = &segments[..] {
        return sessions::route(service, request, rest);
    }
    let user = sessions::authorize(service, request)?;
    let Some(server) = target_server(service, request) else { return resource(service, request).await };
    let began = Instant::now();
    let outcome = under_server(service, server, request).await;
    if request.is_write() {
        let write = Event::Write { user, path: request.target(), accepted: outcome.is_ok() };
        server.machine().journal.note_at(began, write);
    }
    outcome
}

async fn under_server(service: &Arc<Service>, server: &Server, request: &Request) -> Outcome {
    moods::check(service, server, request)?;
    resource(service, request).await.inspect(|_| moods::note(service, server, request))
}

async fn resource(service: &Arc<Service>, request: &Request) -> Outcome {
    let segments = request.segments();
    let list = |path, kind, member: fn(&Server) -> String| {
        collection(service, request, path, kind, service.servers.iter().map(member))
    };
    let (on_manager, setup) = (service.behaviour.media_under_manager, service.behaviour.setup);
    match (&segments[..], target_server(service, request)) {
        (["Systems"], _) => list(SYSTEMS, "ComputerSystem", system_path),
        (["Managers"], _) => list(MANAGERS, "Manager", manager_path),
        (["TaskService", rest @ ..], _) => tasks::route(service, request, rest),
        (["Registries", rest @ ..], _) if setup => registry::route(service, request, rest),
        (["UpdateService", rest @ ..], _) if setup => update::route(service, request, rest),
        (["Chassis", rest @ ..], _) if setup => update::chassis(service, request, rest),
        (["EventService", rest @ ..], _) if setup => events::route(service, request, rest),
        ([parent, _, "VirtualMedia", rest @ ..], Some(server)) if (*parent == "Managers") == on_manager => {
            media::route(service, server, request, rest).await
        }
        (["Systems", _, rest @ ..], Some(server)) => system::route(service, server, request, rest).await,
        (["Managers", _], Some(server)) => manager(service, server, request),
        (["Managers", _, "Actions", "Oem", oem::IMPORT], Some(server)) if oem::has_import(&service.behaviour) => {
            oem::import(service, server, request)
        }
        _ => Err(request.not_found()),
    }
}

fn root(service: &Service, request: &Request) -> Outcome {
    let mut root = json!({
        "@odata.id": ROOT,
        "@odata.type": "#ServiceRoot.v1_5_0.ServiceRoot",
        "Id": "RootService",
        "Name": "Root Service",
        "RedfishVersion": "1.15.0",
        "Vendor": "Rackwright",
        "Systems": link(SYSTEMS),
        "Managers": link(MANAGERS),
        "Tasks": link(tasks::SERVICE),
        "Links": {},
    });
    if service.behaviour.sessions {
        root["SessionService"] = link(sessions::SERVICE);
        root["Links"]["Sessions"] = link(sessions::SESSIONS);
    }
    if service.behaviour.setup {
        root["Registries"] = link(registry::REGISTRIES);
        root["UpdateService"] = link(update::SERVICE);
        root["Chassis"] = link(update::CHASSIS);
        root["EventService"] = link(events::SERVICE);
    }
    request.read(root)
}

fn manager(service: &Service, server: &Server, request: &Request) -> Outcome {
    let mut manager = json!({
        "@odata.id": manager_path(server),
        "@odata.type": "#Manager.v1_10_0.Manager",
        "Id": manager_id(server),
        "Name": "Manager",
        "ManagerType": "BMC",
        "Model": service.behaviour.manager.0,
        "FirmwareVersion": server.firmware("bmc"),
        "Status": {"State": "Enabled", "Health": "OK"},
        "Links": {"ManagerForServers": [link(system_path(server))]},
    });
    if service.behaviour.media_under_manager {
        manager["VirtualMedia"] = link(media::path(service, server));
    }
    if oem::has_import(&service.behaviour) {
        manager["Actions"] = oem::manager_actions(server);
    }
    request.read(manager)
}
