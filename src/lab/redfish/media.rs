//! Virtual media slots, filled and emptied by action or by PATCH.

use std::sync::Arc;

use axum::http::Method;
use serde_json::{Map, Value, json};

use super::{Outcome, Reply, Request, collection, manager_path, marks::Mark, system_path, tasks};
use crate::lab::{Behaviour, Server, behaviour::Oddity::*, fetch, server::InsertError, service::Service};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Always empty: it takes no CD image.
    Floppy,
    Cd,
    /// Looks like a CD, and refuses a URL.
    Reserved,
    /// Looks like a CD, and cannot be written.
    ReadOnly,
    /// Offers the action, and answers it with 405.
    NotAllowed,
    /// Takes an image that no boot finds.
    Unbootable,
}

type Slot = (&'static str, Kind);

fn slots(behaviour: &Behaviour) -> Vec<Slot> {
    let mut slots = usual_slots(behaviour).to_vec();
    if behaviour.data_slot && !slots.iter().any(|slot| slot.1 == Kind::Unbootable) {
        slots.retain(|slot| slot.0 != "EXT2");
        slots.push(("EXT2", Kind::Unbootable));
    }
    slots
}

fn usual_slots(behaviour: &Behaviour) -> &'static [Slot] {
    use Kind::*;
    match behaviour {
        odd if odd.has(UploadSlotsFirst) => &[
            ("RDOC1", Reserved),
            ("RDOC2", Reserved),
            ("Remote1", Reserved),
            ("Remote2", Reserved),
            ("EXT1", Cd),
            ("EXT2", Cd),
        ],
        odd if odd.has(ConsoleSlotsFirst) => &[("0", ReadOnly), ("1", Reserved), ("2", NotAllowed), ("3", Cd)],
        odd if odd.has(NoSlots) => &[],
        odd if odd.has(OnlySlotOneBoots) => &[("2", Unbootable), ("1", Cd)],
        odd if odd.has(OnlySlotZeroBoots) => &[("1", Unbootable), ("0", Cd)],
        odd if odd.has(VmmControl) => &[("CD", Cd)],
        Behaviour { media_under_manager: true, .. } => &[("1", Floppy), ("2", Cd)],
        _ => &[("1", Cd)],
    }
}

pub fn path(service: &Service, server: &Server) -> String {
    let parent = if service.behaviour.media_under_manager { manager_path(server) } else { system_path(server) };
    format!("{parent}/VirtualMedia")
}

pub async fn route(service: &Arc<Service>, server: &Server, request: &Request, rest: &[&str]) -> Outcome {
    let (behaviour, path) = (&service.behaviour, path(service, server));
    let slots = slots(behaviour);
    let [id, rest @ ..] = rest else {
        return collection(service, request, &path, "VirtualMedia", slots.iter().map(|(id, _)| format!("{path}/{id}")));
    };
    let &slot = slots.iter().find(|(slot, _)| slot == id).ok_or_else(|| request.not_found())?;
    let stale = request.is_read() && slot.1 == Kind::Cd && service.marks.take(server, Mark::ShowsOldImage);
    let current = document(service, server, slot, stale);
    let offers = |action: &str| current["Actions"].get(format!("#{action}")).is_some();
    let image = match rest {
        [] if behaviour.media_by_patch && !request.is_read() => {
            let changes = request.patch(behaviour, &current)?;
            check_parameters(behaviour, &changes)?;
            match changes.get("Image") {
                Some(_) if behaviour.has(MountNeedsInserted) && !changes.contains_key("Inserted") => {
                    return Ok(Reply::empty(204));
                }
                Some(Value::String(url)) => Some(url.clone()).filter(|url| !url.is_empty()),
                Some(Value::Null) => None,
                _ => return Err(Reply::error(400, "PropertyMissing", "The property Image is required.")),
            }
        }
        [] => return request.read_tagged(behaviour, current),
        ["Actions", action @ "VirtualMedia.InsertMedia"] if offers(action) => {
            let parameters = request.object(Method::POST)?;
            check_parameters(behaviour, &parameters)?;
            Some(image_of(&parameters)?)
        }
        ["Actions", action @ "VirtualMedia.EjectMedia"] if offers(action) => {
            request.object(Method::POST).map(|_| None)?
        }
        ["Oem", _, "Actions", "VirtualMedia.VmmControl"] if behaviour.has(VmmControl) => {
            let parameters = request.object(Method::POST)?;
            match request.body["VmmControlType"].as_str() {
                Some("Connect") => Some(image_of(&parameters)?),
                Some("Disconnect") => None,
                _ => return Err(missing("VmmControlType")),
            }
        }
        _ => return Err(request.not_found()),
    };
    tasks::perform(service, change(service.clone(), server.clone(), slot, image)).await
}

fn image_of(parameters: &Map<String, Value>) -> Result<String, Reply> {
    parameters.get("Image").and_then(Value::as_str).map(str::to_owned).ok_or_else(|| missing("Image"))
}

fn unreadable(url: &str, reason: &fetch::Error) -> Reply {
    Reply::error(400, "CouldNotEstablishConnection", format!("Cannot read the image {url}: {reason}."))
}

fn missing(parameter: &str) -> Reply {
    Reply::error(400, "ActionParameterMissing", format!("The parameter {parameter} is required."))
}

/// Each names what it misses in another place.
fn check_parameters(behaviour: &Behaviour, parameters: &Map<String, Value>) -> Result<(), Reply> {
    let lacks = |name: &str| !parameters.contains_key(name);
    let error = |error: Value| Err(Reply::json(400, json!({"error": error})));
    if behaviour.has(ImageAlone)
        && let Some(name) = parameters.keys().find(|name| *name != "Image")
    {
        return Err(Reply::error(400, "PropertyUnknown", format!("The property {name} is not known.")));
    }
    if behaviour.has(NeedsTransferParameters) && lacks("TransferProtocolType") {
        let message = json!({"MessageId": "Base.1.5.PropertyMissing", "RelatedProperties": ["#/TransferProtocolType"]});
        return error(json!({"code": "Base.1.5.PropertyMissing", "@Message.ExtendedInfo": message}));
    }
    if behaviour.has(NeedsTransferParameters)
        && parameters.get("TransferMethod").is_none_or(|method| method != "Stream")
    {
        return error(json!({"code": "Base.1.5.GeneralError", "message": "'TransferMethod' is mandatory."}));
    }
    if behaviour.has(NeedsShareLogin) && (lacks("UserName") || lacks("Password")) {
        let message =
            json!({"MessageId": "Base.1.12.ActionParameterMissing", "MessageArgs": ["InsertMedia", "UserName"]});
        return error(json!({"@Message.ExtendedInfo": [message]}));
    }
    Ok(())
}

fn document(service: &Service, server: &Server, (id, kind): Slot, stale: bool) -> Value {
    let (behaviour, path) = (&service.behaviour, format!("{}/{id}", path(service, server)));
    let left = service.marks.with(server, |left| left.clone());
    let held = match kind {
        Kind::Cd if stale => left.last_image.clone(),
        Kind::Cd if left.filled_slot == id || left.filled_slot.is_empty() => server.media(),
        Kind::Unbootable => server.data_media(),
        _ => None,
    };
    let image = match &held {
        Some(_) if behaviour.has(ImageRenamed) => Some("/mnt/remote/cd0".to_owned()),
        None if behaviour.has(ImageLingers) && kind == Kind::Cd => left.last_image,
        _ => held.clone(),
    };
    let types: &[&str] = match kind {
        Kind::Floppy => &["Floppy", "USBStick"],
        _ if behaviour.has(ConsoleSlotsFirst) => &["DVD"],
        _ if behaviour.has(VmmControl) && held.is_none() => &[],
        _ => &["CD", "DVD"],
    };
    let mut document = json!({
        "@odata.id": path,
        "@odata.type": "#VirtualMedia.v1_3_0.VirtualMedia",
        "Id": id,
        "Name": "Virtual Media",
        "MediaTypes": types,
        "Image": image,
        "Inserted": held.is_some(),
        "WriteProtected": true,
        "ConnectedVia": if held.is_some() { "URI" } else { "NotConnected" },
    });
    if behaviour.has(VmmControl) {
        let target = format!("{path}/Oem/{}/Actions/VirtualMedia.VmmControl", behaviour.oem);
        document["Oem"] = json!({behaviour.oem: {"Actions": {"#VirtualMedia.VmmControl": {"target": target}}}});
    } else if !behaviour.media_by_patch && kind != Kind::ReadOnly {
        let ejects = held.is_some() || !behaviour.has(ImageLingers);
        for action in std::iter::once("VirtualMedia.InsertMedia").chain(ejects.then_some("VirtualMedia.EjectMedia")) {
            document["Actions"][format!("#{action}")] = json!({"target": format!("{path}/Actions/{action}")});
        }
    }
    document
}

/// Inserts `image`, or ejects if there is none.
async fn change(service: Arc<Service>, server: Server, (id, kind): Slot, image: Option<String>) -> Outcome {
    let (behaviour, marks) = (&service.behaviour, &service.marks);
    let refuses_protocol = |url: &str| {
        if url.to_lowercase().starts_with("https:") { !behaviour.https_media } else { behaviour.has(HttpsOnly) }
    };
    match (kind, image) {
        (Kind::Floppy, Some(url)) => {
            return Err(Reply::error(400, "ActionParameterNotSupported", format!("{url} is no floppy image.")));
        }
        (Kind::Reserved | Kind::ReadOnly, Some(_)) => {
            return Err(Reply::error(400, "ActionNotSupported", "The slot is reserved."));
        }
        (Kind::NotAllowed, _) => return Err(Reply::error(405, "OperationNotAllowed", "The slot takes no request.")),
        (Kind::Floppy | Kind::Reserved | Kind::ReadOnly, None) => {}
        (Kind::Unbootable, Some(_)) if server.data_media().is_some() => {
            return Err(Reply::error(409, "ResourceInUse", "The slot already holds an image."));
        }
        (Kind::Unbootable, image) => {
            if let Some(url) = image.as_ref().filter(|_| behaviour.fetches_media) {
                fetch::fetch(url, &[], None).await.map_err(|reason| unreadable(url, &reason))?;
            }
            server.machine().setup.data_media = image;
        }
        (Kind::Cd, Some(url)) if refuses_protocol(&url) => {
            let message = format!("The value {url} for the parameter Image has an unsupported transfer protocol.");
            return Err(Reply::error(400, "ActionParameterValueFormatError", message));
        }
        (Kind::Cd, Some(_)) if marks.take(&server, Mark::StillEjecting) => {
            return Err(Reply::error(500, "InternalError", "The request failed due to an internal error."));
        }
        (Kind::Cd, Some(url)) => {
            server.insert(&url, behaviour.fetches_media).await.map_err(|error| match error {
                InsertError::Occupied => Reply::error(409, "ResourceInUse", "The slot already holds an image."),
                InsertError::Fetch(reason) if behaviour.oem == "Dell" => {
                    Reply::error_of("IDRAC.2.8", 500, "RAC0904", format!("Cannot reach {url}: {reason}."))
                }
                InsertError::Fetch(reason) => unreadable(&url, &reason),
            })?;
            marks.with(&server, |left| (left.last_image, left.filled_slot) = (Some(url), id));
        }
        (Kind::Cd, None) if behaviour.has(SlowEject) => {
            if server.media().is_none() {
                return Err(Reply::error_of("IDRAC.2.8", 500, "VRM0009", "No virtual media is connected."));
            }
            server.machine().eject();
            marks.leave(&server, Mark::ShowsOldImage);
            marks.leave(&server, Mark::StillEjecting);
        }
        (Kind::Cd, None) => server.machine().eject(),
    }
    Ok(Reply::empty(204))
}
