//! Virtual media slots, filled and emptied by action or by PATCH.

use std::sync::Arc;

use axum::http::Method;
use serde_json::{Value, json};

use super::{Outcome, Reply, Request, collection, manager_path, system_path, tasks};
use crate::lab::{Server, server::InsertError, service::Service};

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    /// Always empty: it takes no CD image.
    Floppy,
    Cd,
}

pub fn path(service: &Service, server: &Server) -> String {
    let parent = if service.behaviour.media_under_manager { manager_path(server) } else { system_path(server) };
    format!("{parent}/VirtualMedia")
}

pub async fn route(service: &Arc<Service>, server: &Server, request: &Request, rest: &[&str]) -> Outcome {
    let (behaviour, path) = (&service.behaviour, path(service, server));
    let slots: &[_] =
        if behaviour.media_under_manager { &[("1", Slot::Floppy), ("2", Slot::Cd)] } else { &[("1", Slot::Cd)] };
    let [id, rest @ ..] = rest else {
        return collection(service, request, &path, "VirtualMedia", slots.iter().map(|(id, _)| format!("{path}/{id}")));
    };
    let &(_, slot) = slots.iter().find(|(slot, _)| slot == id).ok_or_else(|| request.not_found())?;
    let current = document(service, server, id, slot);
    let image = match (rest, behaviour.media_by_patch) {
        ([], true) if !request.is_read() => match request.patch(behaviour, &current)?.remove("Image") {
            Some(Value::String(url)) => Some(url).filter(|url| !url.is_empty()),
            Some(Value::Null) => None,
            _ => return Err(Reply::error(400, "PropertyMissing", "The property Image is required.")),
        },
        ([], _) => return request.read_tagged(behaviour, current),
        (["Actions", "VirtualMedia.InsertMedia"], false) => match request.object(Method::POST)?.remove("Image") {
            Some(Value::String(url)) => Some(url),
            _ => return Err(Reply::error(400, "ActionParameterMissing", "The parameter Image is required.")),
        },
        (["Actions", "VirtualMedia.EjectMedia"], false) => request.object(Method::POST).map(|_| None)?,
        _ => return Err(request.not_found()),
    };
    tasks::perform(service, change(service.clone(), server.clone(), slot, image)).await
}

fn document(service: &Service, server: &Server, id: &str, slot: Slot) -> Value {
    let path = format!("{}/{id}", path(service, server));
    let (types, image) = match slot {
        Slot::Floppy => (["Floppy", "USBStick"], None),
        Slot::Cd => (["CD", "DVD"], server.media()),
    };
    let mut document = json!({
        "@odata.id": path,
        "@odata.type": "#VirtualMedia.v1_3_0.VirtualMedia",
        "Id": id,
        "Name": "Virtual Media",
        "MediaTypes": types,
        "Image": image,
        "Inserted": image.is_some(),
        "WriteProtected": true,
        "ConnectedVia": if image.is_some() { "URI" } else { "NotConnected" },
    });
    if !service.behaviour.media_by_patch {
        for action in ["VirtualMedia.InsertMedia", "VirtualMedia.EjectMedia"] {
            document["Actions"][format!("#{action}")] = json!({"target": format!("{path}/Actions/{action}")});
        }
    }
    document
}

/// Inserts `image`, or ejects if there is none.
async fn change(service: Arc<Service>, server: Server, slot: Slot, image: Option<String>) -> Outcome {
    let behaviour = &service.behaviour;
    match (slot, image) {
        (Slot::Floppy, Some(url)) => {
            return Err(Reply::error(400, "ActionParameterNotSupported", format!("{url} is no floppy image.")));
        }
        (Slot::Floppy, None) => {}
        (Slot::Cd, Some(url)) if !behaviour.https_media && url.to_lowercase().starts_with("https:") => {
            let message = format!("The value {url} for the parameter Image has an unsupported transfer protocol.");
            return Err(Reply::error(400, "ActionParameterValueFormatError", message));
        }
        (Slot::Cd, Some(url)) => server.insert(&url, behaviour.fetches_media).await.map_err(|error| match error {
            InsertError::Occupied => Reply::error(409, "ResourceInUse", "The slot already holds an image."),
            InsertError::Fetch(reason) => {
                Reply::error(400, "CouldNotEstablishConnection", format!("Cannot read the image {url}: {reason}."))
            }
        })?,
        (Slot::Cd, None) => server.machine().eject(),
    }
    Ok(Reply::empty(204))
}
