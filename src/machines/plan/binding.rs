//! Which host a Machine has. The host's `consumerRef` is the authority.

use std::collections::HashMap;

use kube::{Resource, ResourceExt};

use super::key_of;
use crate::{
    api::{
        ObjectRef, State,
        machine::{Machine, Phase, names},
    },
    identity::ObjectName,
    machines::view::{HostView, View},
};

const PROVIDER_ID_PREFIX: &str = "baremetalhost:///";

pub struct Bindings<'a>(HashMap<(&'a str, &'a str), Vec<&'a HostView>>);

#[derive(Clone, Copy)]
pub enum Instance<'a> {
    NotYet,
    Exists(&'a HostView),
    /// Final.
    Lost,
}

impl<'a> Bindings<'a> {
    pub fn new(view: &'a View) -> Self {
        let mut by_machine = HashMap::<_, Vec<_>>::new();
        for host in view.hosts.items.values() {
            if let Some(machine) = machine_of(host) {
                by_machine.entry((host.name.namespace.as_str(), machine)).or_default().push(host);
            }
        }
        Self(by_machine)
    }

    /// Where somebody has given a Machine several hosts, it keeps to the one that it has noted.
    pub fn host_of(&self, machine: &'a Machine) -> Option<&'a HostView> {
        let mut hosts = self.0.get(&key_of(machine))?.iter().copied();
        if let Some(path) = machine.spec.provider_id.strip_prefix(PROVIDER_ID_PREFIX) {
            // The older form has no UID.
            return hosts.find(|host| machine.spec.provider_id == provider_id(host) || path == host.name.to_string());
        }
        let noted = machine.annotations().get(names::HOST);
        hosts.min_by_key(|host| noted.is_none_or(|noted| *noted != host.name.to_string()))
    }

    pub fn instance_of(&self, machine: &'a Machine) -> Instance<'a> {
        let existed = !machine.spec.provider_id.is_empty();
        let runs = |host: &&HostView| match host.state {
            State::Provisioned | State::ExternallyProvisioned | State::Unmanaged => true,
            // A host that has never registered may be another one's machine under a second name.
            State::New | State::Registering => existed,
            _ => false,
        };
        match self.host_of(machine).filter(runs) {
            _ if machine.status.as_ref().is_some_and(|status| status.phase == Some(Phase::Failed)) => Instance::Lost,
            Some(host) => Instance::Exists(host),
            None if existed => Instance::Lost,
            None => Instance::NotYet,
        }
    }
}

/// The name of the Machine that holds a host, if its consumer is one.
pub fn machine_of(host: &HostView) -> Option<&str> {
    let is_a_machine = |consumer: &&ObjectRef| {
        consumer.api_version == Machine::api_version(&())
            && consumer.kind == Machine::kind(&())
            && consumer.namespace == host.name.namespace
    };
    host.consumer.as_ref().filter(is_a_machine).map(|consumer| consumer.name.as_str())
}

pub fn provider_id(host: &HostView) -> String {
    format!("{PROVIDER_ID_PREFIX}{}/{}", host.name, host.uid)
}

/// The host that a provider ID names, whatever its UID.
pub fn host_in(provider_id: &str) -> Option<ObjectName> {
    let mut parts = provider_id.strip_prefix(PROVIDER_ID_PREFIX)?.split('/');
    Some(ObjectName::new(parts.next()?, parts.next()?))
}
