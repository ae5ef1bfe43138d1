//! What is wrong with one object by itself.

mod annotations;
mod controller;
mod kinds;
mod metadata;
mod notes;
mod repeats;
mod schema;
mod secret;

use std::sync::Arc;

use kube::api::ObjectMeta;
use serde::Deserialize;
use serde_json::{Value, json};

use self::{kinds::Kind, notes::Notes};
pub use self::{kinds::Kinds, repeats::joined_objects, secret::Secret};
use super::{node::Node, report::Problem};
use crate::{
    api::SubscriptionSpec,
    lifecycle::{Host, Stored},
};

/// Also gives as much of the host as makes sense, as the controller would read it once it was created.
pub fn host(manifest: &Node, kind: &Kind, namespace: &str) -> (Arc<Host>, Vec<Problem>) {
    let mut notes = Notes::on(manifest);
    let (meta, spec) = admit(manifest, kind, namespace, &mut notes);
    annotations::check(manifest, &mut notes);
    let host = Stored::read(meta, &json!({ "spec": spec }), None).host;
    controller::check_host(&host, &mut notes);
    (host, notes.into_problems())
}

pub fn companion(manifest: &Node, kind: &Kind, namespace: &str) -> Vec<Problem> {
    let mut notes = Notes::on(manifest);
    let (meta, spec) = admit(manifest, kind, namespace, &mut notes);
    if kind.is_subscription()
        && let Ok(spec) = SubscriptionSpec::deserialize(&spec)
    {
        controller::check_subscription(spec, &meta.namespace.unwrap_or_default(), &mut notes);
    }
    let name = meta.name.unwrap_or_default();
    let named = |problem: Problem| Problem { message: format!("{} {name}: {}", kind.name, problem.message), ..problem };
    notes.into_problems().into_iter().map(named).collect()
}

/// The API server's part. It sets the rest of the metadata itself, and drops the status.
fn admit(manifest: &Node, kind: &Kind, namespace: &str, notes: &mut Notes) -> (ObjectMeta, Value) {
    repeats::check(manifest, notes);
    let object = schema::check(manifest, kind, notes);
    let annotations = metadata::entries(manifest, "annotations").map(|(key, value)| (key.to_owned(), value.to_owned()));
    let meta = ObjectMeta {
        name: object["metadata"]["name"].as_str().map(str::to_owned),
        namespace: Some(metadata::namespace_of(manifest, namespace).to_owned()),
        annotations: Some(annotations.collect()),
        ..ObjectMeta::default()
    };
    metadata::check(manifest, notes);
    (meta, object["spec"].clone())
}
