//! Reading and writing a host's HostFirmwareSettings, HostFirmwareComponents and HostUpdatePolicy.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, OwnerReference, Time};
use kube::{
    Resource, ResourceExt,
    api::{DynamicObject, Patch, PostParams},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::schema;
use crate::{
    api::HostUpdatePolicy,
    controller::{
        Context,
        companions::{self, Found, Kind, api},
        pass::{Halt, Pass},
        store,
    },
    identity::ObjectName,
    kubernetes::{self, ApiError, call},
    lifecycle::{
        Host,
        firmware::{Objects, Paired, Publication},
    },
    text,
};

const KINDS: [Kind; 3] = [Kind::Settings, Kind::Components, Kind::UpdatePolicy];

pub async fn load(context: &Context, host: &Host) -> Objects {
    let mut lack_an_owner = false;
    let mut noted = |found| {
        // What an earlier host of this name asked for is not meant for this one's server.
        if matches!(&found, Found::Object(object) if companions::is_left_over(object, host)) {
            return Found::NoSuchKind;
        }
        lack_an_owner |= matches!(&found, Found::Object(object) if !is_owned(object, &host.uid.0));
        found
    };
    let get = |kind| context.companions.get(kind, &host.name);
    let settings = typed(Kind::Settings, noted(get(Kind::Settings).await));
    let components = typed(Kind::Components, noted(get(Kind::Components).await));
    let policy: Paired<HostUpdatePolicy> = typed(Kind::UpdatePolicy, noted(get(Kind::UpdatePolicy).await));
    Objects {
        settings,
        components,
        policy: policy.get().map(|policy| policy.spec.clone()).unwrap_or_default(),
        lack_an_owner,
        clock: context.firmware.clock(host, context.site.firmware_interval),
        run: context.firmware.run,
    }
}

/// One that only a CRD unlike Metal3's could have let in is left alone, and its host goes on without it.
pub fn typed<T: DeserializeOwned>(kind: Kind, found: Found) -> Paired<T> {
    let object = match found {
        Found::NoSuchKind => return Paired::NoSuchKind,
        Found::Nothing => return Paired::Missing,
        Found::Object(object) => object,
    };
    let (resource, data) = (kind.resource(), &object.data);
    let spec = if data["spec"].is_null() { &empty_spec(kind) } else { &data["spec"] };
    let whole = json!({
        "apiVersion": resource.api_version, "kind": resource.kind,
        "metadata": object.metadata, "spec": spec, "status": data["status"],
    });
    serde_json::from_value(whole).map(Paired::Present).unwrap_or_else(|error| {
        tracing::warn!(error = %text::without_value(&error), "cannot read the host's {}", resource.kind);
        Paired::NoSuchKind
    })
}

fn empty_spec(kind: Kind) -> Value {
    match kind {
        Kind::Settings => json!({ "settings": {} }),
        Kind::Components => json!({ "updates": [] }),
        Kind::Schema => json!({ "schema": {} }),
        _ => json!({}),
    }
}

/// A write that fails stops no host: the pass goes on as if it had been made, and it is tried again later.
pub async fn publish(pass: &mut Pass<'_>, publication: Publication) -> Result<(), Halt> {
    let (context, host, seen) = (pass.context, &pass.host, &mut pass.seen.firmware);
    let objects = seen.objects.as_mut().ok_or(Halt::Outdated)?;
    let mut succeeded = publication.read_in_full;
    if let Some(status) = publication.settings {
        let written = tolerate(show(context, host, Kind::Settings, &status, &status.conditions).await)?;
        succeeded &= written.is_some();
        if let Some((settings, schema)) = written.zip(seen.reads.schema.as_ref()) {
            succeeded &= tolerate(schema::share(context, schema, &settings).await)?.is_some();
        }
        let mut object = objects.settings.get().cloned().unwrap_or_default();
        object.status = Some(status);
        objects.settings = Paired::Present(object.into());
    }
    if let Some(status) = publication.components {
        let written = tolerate(show(context, host, Kind::Components, &status, &status.conditions).await)?;
        succeeded &= written.is_some();
        let mut object = objects.components.get().cloned().unwrap_or_default();
        object.status = Some(status);
        objects.components = Paired::Present(object.into());
    }
    context.firmware.note_reading(host, !succeeded);
    objects.clock = context.firmware.clock(host, context.site.firmware_interval);
    seen.reads.published = true;
    Ok(())
}

/// Makes the object if it is missing, and writes its status if that differs. Its conditions name the generation that
/// they are about, so they do no harm if the spec has changed since.
async fn show(
    context: &Context,
    host: &Host,
    kind: Kind,
    status: &impl Serialize,
    conditions: &[Condition],
) -> Result<DynamicObject, ApiError> {
    let api = api(context, kind, &host.name);
    let object = match context.companions.get(kind, &host.name).await {
        Found::Object(object) => DynamicObject::clone(&object),
        Found::Nothing | Found::NoSuchKind => {
            let object = DynamicObject::new(&host.name.name, &kind.resource());
            let mut object = object.data(json!({ "spec": empty_spec(kind) }));
            object.metadata.owner_references = Some(vec![companions::owner(host)]);
            call(api.create(&PostParams::default(), &object)).await?
        }
    };
    let (old, mut new) = (&object.data["status"], json!(status));
    new["lastUpdated"] = old["lastUpdated"].clone();
    let mut patch = difference(old, &new);
    if patch.as_object().is_some_and(|patch| patch.is_empty()) {
        return Ok(object);
    }
    patch["lastUpdated"] = json!(Time(Timestamp::now()));
    let patch = json!({ "metadata": { "resourceVersion": object.metadata.resource_version }, "status": patch });
    let written = call(api.patch_status(&host.name.name, &store::parameters(), &Patch::Merge(patch))).await?;
    context.companions.wrote(kind, written.clone());

    let is_new = |fault: &&Condition| old["conditions"].as_array().is_none_or(|old| !old.contains(&json!(fault)));
    if let Some(fault) = conditions.iter().filter(|it| it.type_ == "Valid" && it.status == "False").find(is_new) {
        let about = written.object_ref(&kind.resource());
        let event = kubernetes::event(about, "ValidationFailed", fault.message.clone(), true);
        tokio::spawn(tracing::Instrument::in_current_span(kubernetes::publish(context.client.clone(), event)));
    }
    Ok(written)
}

/// The merge patch that turns one into the other.
fn difference(old: &Value, new: &Value) -> Value {
    let (Some(old), Some(new)) = (old.as_object(), new.as_object()) else { return new.clone() };
    let gone = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let changed = new.iter().filter_map(|(key, value)| {
        let old = old.get(key).unwrap_or(&Value::Null);
        (old != value).then(|| (key.clone(), difference(old, value)))
    });
    gone.chain(changed).collect()
}

pub async fn adopt(pass: &mut Pass<'_>) -> Result<(), Halt> {
    let (context, host) = (pass.context, &pass.host);
    for kind in KINDS {
        let Found::Object(object) = context.companions.get(kind, &host.name).await else { continue };
        if is_owned(&object, &host.uid.0) || companions::is_left_over(&object, host) {
            continue;
        }
        let mut owners = object.owner_references().to_vec();
        let controller = owners.iter().all(|other| other.controller != Some(true)).then_some(true);
        owners.push(OwnerReference { controller, ..companions::owner(host) });
        if tolerate(set_owners(context, kind, &host.name, &object, owners).await)?.is_none() {
            context.firmware.note_reading(host, true);
        }
    }
    pass.seen.firmware.objects.iter_mut().for_each(|objects| objects.lack_an_owner = false);
    Ok(())
}

pub async fn set_owners(
    context: &Context,
    kind: Kind,
    name: &ObjectName,
    object: &DynamicObject,
    owners: Vec<OwnerReference>,
) -> Result<(), ApiError> {
    let patch =
        json!({ "metadata": { "resourceVersion": object.metadata.resource_version, "ownerReferences": owners } });
    let written = call(api(context, kind, name).patch(&name.name, &store::parameters(), &Patch::Merge(patch))).await?;
    context.companions.wrote(kind, written);
    Ok(())
}

pub fn is_owned(object: &DynamicObject, uid: &str) -> bool {
    object.owner_references().iter().any(|owner| owner.uid == uid)
}

fn tolerate<T>(result: Result<T, ApiError>) -> Result<Option<T>, Halt> {
    match result {
        // As in a dry run, where no write is meant to get through.
        Err(ApiError::Refused(_)) if !crate::gate::is_open() => Ok(None),
        Err(ApiError::Refused(reason) | ApiError::Unavailable(reason)) => {
            tracing::warn!(reason, "cannot write one of the host's firmware objects");
            Ok(None)
        }
        other => Ok(Some(other?)),
    }
}
