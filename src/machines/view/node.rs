//! A Node, as far as its Machine cares.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Node, Taint};

use super::Identity;
use crate::api::machine::names;

#[derive(Clone, Debug, Default)]
pub struct NodeView {
    pub name: String,
    pub uid: String,
    pub version: String,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub finalizers: Vec<String>,
    pub created: Timestamp,
    pub deleted: bool,
    pub provider_id: String,
    pub taints: Vec<Taint>,
    pub cordoned: bool,
    pub identity: Identity,
    pub ready_since: Option<Timestamp>,
    /// Its kubelet has stopped reporting.
    pub silent: bool,
}

impl From<Node> for NodeView {
    fn from(Node { metadata, spec, status }: Node) -> Self {
        let (spec, status) = (spec.unwrap_or_default(), status.unwrap_or_default());
        let (name, labels) = (metadata.name.unwrap_or_default(), metadata.labels.unwrap_or_default());
        let ready = status.conditions.iter().flatten().find(|condition| condition.type_ == "Ready");
        // Many machines may share an external address.
        let addresses = status.addresses.iter().flatten().filter(|address| address.type_ != "ExternalIP");
        let known_as =
            addresses.map(|address| &address.address).chain([&name]).chain(labels.get("kubernetes.io/hostname"));
        Self {
            identity: Identity::of(known_as.map(String::as_str)),
            ready_since: ready
                .filter(|ready| ready.status == "True")
                .map(|ready| ready.last_transition_time.as_ref().map_or(Timestamp::UNIX_EPOCH, |time| time.0)),
            silent: ready.is_some_and(|ready| ready.status == "Unknown"),
            name,
            uid: metadata.uid.unwrap_or_default(),
            version: metadata.resource_version.unwrap_or_default(),
            labels,
            annotations: metadata.annotations.unwrap_or_default(),
            finalizers: metadata.finalizers.unwrap_or_default(),
            created: metadata.creation_timestamp.map(|time| time.0).unwrap_or_default(),
            deleted: metadata.deletion_timestamp.is_some(),
            provider_id: spec.provider_id.unwrap_or_default(),
            taints: spec.taints.unwrap_or_default(),
            cordoned: spec.unschedulable.unwrap_or_default(),
        }
    }
}

impl NodeView {
    pub fn is_control_plane(&self) -> bool {
        names::CONTROL_PLANE_LABELS.iter().any(|label| self.labels.contains_key(*label))
    }

    /// The namespace and name in its mark.
    pub fn marked_for(&self) -> Option<(&str, &str)> {
        self.annotations.get(names::MACHINE)?.split_once('/')
    }
}
