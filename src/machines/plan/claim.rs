//! Getting a Machine exactly one host.
//!
//! The choice is stored on the Machine first, with the version of the host, and the claim is only ever sent for that
//! version. A new choice is made only once the host has moved past it without the Machine's name, when no copy of the
//! claim, however delayed, can land any more.

use std::fmt;

use kube::{Resource, ResourceExt};
use serde_json::{Value, json};

use super::{Change, Plan, Write, is_deleted, key_of, machine::Case, pool::Pool};
use crate::{
    api::{
        State,
        machine::{HostSelector, Machine, Provider, names},
    },
    identity::ObjectName,
    machines::view::{HostView, View},
};

/// The annotation `rackwright.dev/chosen-host`.
pub struct Choice<'a> {
    pub host: ObjectName,
    uid: &'a str,
    version: &'a str,
}

/// Why a Machine cannot have a host.
pub enum Obstacle {
    Invalid(String),
    Shortage(String),
}

impl<'a> Choice<'a> {
    pub fn of(machine: &'a Machine) -> Option<Self> {
        let [name, uid, version] = machine.annotations().get(names::CHOSEN_HOST)?.split('/').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Self { host: ObjectName::new(key_of(machine).0, name), uid, version })
    }

    /// The host, for as long as a claim could still land.
    fn still_open<'v>(&self, view: &'v View) -> Option<&'v HostView> {
        let host = view.hosts.items.get(&self.host).filter(|host| host.uid == self.uid)?;
        let view_is_behind =
            matches!((host.version.parse::<u64>(), self.version.parse()), (Ok(seen), Ok(chosen)) if seen < chosen);
        ((host.version == self.version && host.consumer.is_none()) || view_is_behind).then_some(host)
    }
}

impl fmt::Display for Choice<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}/{}", self.host.name, self.uid, self.version)
    }
}

/// The host that the user has named. When we name one, we add its state.
pub fn asked_for(machine: &Machine) -> Option<ObjectName> {
    let annotations = machine.annotations();
    let host = annotations.get(names::HOST).filter(|_| !annotations.contains_key(names::INSTANCE_STATE))?.trim();
    let (namespace, name) = host.split_once('/').unwrap_or((key_of(machine).0, host));
    Some(ObjectName::new(namespace, name))
}

/// Sends the claim that has been chosen, if it is open. For a Machine that is being deleted, that uses the choice up
/// without ordering an image.
pub fn complete<'a>(case: &Case<'a>, plan: &mut Plan) -> Option<&'a HostView> {
    let Case { machine, facts, .. } = case;
    let choice = Choice::of(machine)?;
    let host = choice.still_open(facts.view)?;
    if host.version == choice.version {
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
            let selector = if host.is_foreign() { HostSelector::default() } else { validate(machine)?.host_selector };
            pool.take_named(host, &selector)
        }
    };
    let host = host.map_err(Obstacle::Shortage)?;
    let choice = Choice { host: host.name.clone(), uid: &host.uid, version: &host.version };
    let mut patch = case.bookkeeping().unwrap_or_default();
    patch["metadata"]["annotations"][names::CHOSEN_HOST] = json!(choice.to_string());
    let write = Write::to_machine(machine, Change::Patch(patch)).urgent();
    plan.writes.push(Write { reserves: Some(host.name.name.clone()), ..write });
    Ok(())
}

/// For a host that names the Machine but has nothing to install, as when a user has made the claim.
pub fn deploy(case: &Case, host: &HostView, plan: &mut Plan) -> Result<(), Obstacle> {
    if host.has_image || host.is_foreign() {
        return Ok(());
    }
    let spec = deployment(&validate(case.machine)?, &host.name.namespace);
    let usable = host.state == State::Available && host.error.is_empty() && !host.paused && !host.detached;
    if usable && !host.deleted && case.has_finalizer() {
        plan.writes.push(Write::to_host(host, json!({ "spec": spec }), case.machine).urgent());
    }
    Ok(())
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
