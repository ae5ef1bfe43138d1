//! Event subscriptions. They are kept and listed, and no event is ever sent.

use std::collections::BTreeMap;

use axum::http::Method;
use serde_json::json;

use super::missing;
use crate::lab::{
    behaviour::Oddity,
    lock,
    redfish::{Outcome, Reply, Request, collection, link},
    service::Service,
};

pub const SERVICE: &str = "/redfish/v1/EventService";
const SUBSCRIPTIONS: &str = "/redfish/v1/EventService/Subscriptions";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subscription {
    pub id: String,
    pub destination: String,
    pub context: String,
    pub headers: BTreeMap<String, String>,
}

pub fn route(service: &Service, request: &Request, rest: &[&str]) -> Outcome {
    let mut all = lock(&service.subscriptions);
    let path = |subscription: &Subscription| format!("{SUBSCRIPTIONS}/{}", subscription.id);
    match rest {
        [] => request.read(json!({
            "@odata.id": SERVICE,
            "@odata.type": "#EventService.v1_5_0.EventService",
            "Id": "EventService",
            "ServiceEnabled": true,
            "Subscriptions": link(SUBSCRIPTIONS),
        })),
        ["Subscriptions"] if request.is_read() => {
            collection(service, request, SUBSCRIPTIONS, "EventDestination", all.iter().map(path))
        }
        ["Subscriptions"] => {
            let subscription = parse(service, request)?;
            let reply = Reply::empty(201).header("location", path(&subscription));
            all.push(subscription);
            Ok(reply)
        }
        ["Subscriptions", id] => {
            let place = all.iter().position(|known| known.id == *id).ok_or_else(|| request.not_found())?;
            if request.method == Method::DELETE {
                all.remove(place);
                return Ok(Reply::empty(204));
            }
            request.read(json!({
                "@odata.id": path(&all[place]),
                "@odata.type": "#EventDestination.v1_7_0.EventDestination",
                "Id": id,
                "Destination": all[place].destination,
                "Context": all[place].context,
                "Protocol": "Redfish",
                "HttpHeaders": [],
            }))
        }
        _ => Err(request.not_found()),
    }
}

fn parse(service: &Service, request: &Request) -> Result<Subscription, Reply> {
    request.object(Method::POST)?;
    let text = |name: &str| request.body[name].as_str().map(str::to_owned).ok_or_else(|| missing(name));
    text("Protocol")?;
    let context = text("Context");
    if service.behaviour.has(Oddity::SubscriptionNeedsEventTypes) && !request.body["EventTypes"].is_array() {
        return Err(missing("EventTypes"));
    }
    let headers: Option<Vec<BTreeMap<String, String>>> = serde_json::from_value(request.body["HttpHeaders"].clone())
        .map_err(|_| Reply::error(400, "PropertyValueTypeError", "HttpHeaders must be an array of objects."))?;
    Ok(Subscription {
        id: format!("{:08x}", fastrand::u32(..)),
        destination: text("Destination")?,
        context: if service.behaviour.has(Oddity::SubscriptionNeedsContext) {
            context?
        } else {
            context.unwrap_or_default()
        },
        headers: headers.into_iter().flatten().flatten().collect(),
    })
}
