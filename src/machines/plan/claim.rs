//! Getting a Machine exactly one host.
//!
//! The choice is stored on the Machine first, with the version of the host, and the claim is only ever sent for that
//! version. A new choice is made only once the host has moved past it without the Machine's name, when no copy of the
//! claim, however delayed, can land any more.

use kube::{Resource, ResourceExt};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Change, Plan, Write, is_deleted, key_of, machine::Case, pool::Pool};
use crate::{
    api::{
        State,
        machine::{HostSelector, Machine, Provider, names},
    },
    identity::ObjectName,
    machines::view::{HostView, View, is_older},
};

/// The annotation `rackwright.dev/chosen-host`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Choice<'a> {
    /// Its UID: the choice of a Machine that has been copied or restored means nothing.
    machine: &'a str,
    host: &'a str,
    host_uid: &'a str,
    version: &'a str,
    /// Whether another host would have done as well.
    free: bool,
}

/// Why a Machine cannot have a host.
pub enum Obstacle {
    Invalid(String),
    Shortage(String),
}

impl<'a> Choice<'a> {
    fn of(machine: &'a Machine) -> Option<Self> {
        let choice: Self = serde_json::from_str(machine.annotations().get(names::CHOSEN_HOST)?).ok()?;
        Some(choice).filter(|choice| Some(choice.machine) == machine.metadata.uid.as_deref())
    }
}

/// The chosen host, for as long as a claim could still land, and whether the view shows the version to claim.
pub fn open_choice<'a>(machine: &Machine, view: &'a View) -> Option<(&'a HostView, bool)> {
    let choice = Choice::of(machine)?;
    let host = view.hosts.get(key_of(machine).0, choice.host).filter(|host| host.uid == choice.host_uid)?;
    let is_current = host.version == choice.version && host.consumer.is_none();
    (is_current || is_older(&host.version, choice.version)).then_some((host, is_current))
}

/// The host that a Machine names, unless that is only our note of its own free choice. It may just not be there yet.
pub fn asked_for(machine: &Machine) -> Option<ObjectName> {
    let host = machine.annotations().get(names::HOST)?.trim();
    let (namespace, name) = host.split_once('/').unwrap_or((key_of(machine).0, host));
    let chosen_freely = Choice::of(machine).is_some_and(|choice| choice.free && choice.host == name);
    (!chosen_freely).then(|| ObjectName::new(namespace, name))
}

/// Sends the claim that has been chosen, if it is open. For a Machine that is being deleted, that uses the choice up
/// without ordering an image.
pub fn complete<'a>(case: &Case<'a>, plan: &mut Plan) -> Option<&'a HostView> {
    let Case { machine, facts, .. } = case;
    let (host, is_current) = open_choice(machine, facts.view)?;
    if is_current {
        let (namespace, name) = key_of(machine);
        let provider = validate(machine).ok().filter(|_| !is_deleted(machine) && !host.is_foreign());
        let mut spec = provider.map_or(json!({}), |provider| deployment(&provider, namespace));
        spec["consumerRef"] = json!({
            "apiVersion": Machine::api_version(&()), "kind": Machine::kind(&()), "namespace": namespace, "name": name,
        });
        plan.writes.push(Write::to_host(host, json!({ "spec": spec }), machine).urgent());
    }
    Some(host)
}

pub fn choose<'a>(case: &Case<'a>, pool: &mut Pool<'a>, plan: &mut Plan) -> Result<(), Obstacle> {
    let Case { machine, facts, .. } = case;
    let namespace = key_of(machine).0;
    let host = match asked_for(machine) {
        None => pool.take(namespace, validate(machine)?.host_selector),
        Some(name) => {
            let host = facts.view.hosts.items.get(&name).filter(|_| name.namespace == namespace).ok_or_else(|| {
                Obstacle::Shortage(format!("the annotation {} names no host of this namespace", names::HOST))
            })?;
            let selector =
                if needs_an_image(host) { validate(machine)?.host_selector } else { HostSelector::default() };
            pool.take_named(host, &selector)
        }
    };
    let host = host.map_err(Obstacle::Shortage)?;
    let choice = Choice {
        machine: machine.metadata.uid.as_deref().unwrap_or_default(),
        host: &host.name.name,
        host_uid: &host.uid,
        version: &host.version,
        free: asked_for(machine).is_none(),
    };
    let mut patch = case.bookkeeping().unwrap_or_default();
    patch["metadata"]["annotations"][names::CHOSEN_HOST] = json!(json!(choice).to_string());
    let write = Write::to_machine(machine, Change::Patch(patch)).urgent();
    plan.writes.push(Write { reserves: Some(host.name.name.clone()), ..write });
    Ok(())
}

/// For a host that names the Machine but has nothing to install, as when a user has made the claim.
pub fn deploy(case: &Case, host: &HostView, plan: &mut Plan) -> Result<(), Obstacle> {
    if host.has_image || !needs_an_image(host) {
        return Ok(());
    }
    let spec = deployment(&validate(case.machine)?, &host.name.namespace);
    let usable = host.state == State::Available && host.error.is_empty() && !host.paused && !host.detached;
    if usable && !host.deleted && case.has_finalizer() {
        plan.writes.push(Write::to_host(host, json!({ "spec": spec }), case.machine).urgent());
    }
    Ok(())
}

/// A host that has no state yet may turn out to be unmanaged.
fn needs_an_image(host: &HostView) -> bool {
    !host.is_foreign() && host.state != State::New
}

fn validate(machine: &Machine) -> Result<Provider, Obstacle> {
    if machine.labels().get(names::CLUSTER_LABEL).is_none_or(String::is_empty) {
        return Err(Obstacle::Invalid(format!("the label {} is missing", names::CLUSTER_LABEL)));
    }
    machine.spec.provider_spec.parse().map_err(|error| Obstacle::Invalid(crate::text::line(&error.to_string(), 800)))
}

fn deployment(Provider { image, custom_deploy, user_data, .. }: &Provider, namespace: &str) -> Value {
    let mut spec = json!({ "online": true });
    if !image.url.is_empty() {
        // What an earlier image left there does not describe this one.
        spec["image"] = json!({
            "url": image.url, "checksum": image.checksum, "checksumType": null, "format": null, "ociAuthSecretName": null,
        });
    }
    if !custom_deploy.method.is_empty() {
        spec["customDeploy"] = json!(custom_deploy);
    }
    if !user_data.name.is_empty() {
        let namespace = if user_data.namespace.is_empty() { namespace } else { &user_data.namespace };
        spec["userData"] = json!({ "name": user_data.name, "namespace": namespace });
    }
    spec
}
