//! What the controller reports about a Machine.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Authority;
use crate::api::{ObjectRef, is_default};

/// The observed state of the Machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MachineStatus {
    #[serde(default, skip_serializing_if = "is_default")]
    pub phase: Option<Phase>,
    /// The Node, or the one that it last had.
    #[serde(default, skip_serializing_if = "is_default")]
    pub node_ref: Option<ObjectRef>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub provider_status: Option<ProviderStatus>,
    /// The names and IP addresses for which kubelet certificates are approved.
    #[serde(default, skip_serializing_if = "is_default")]
    pub addresses: Vec<Address>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error_reason: String,
    /// Why the Machine has no working host. Such a Machine is the first to go when its set shrinks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub error_message: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_updated: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    #[serde(rename = "authoritativeAPI", default, skip_serializing_if = "is_default")]
    pub authoritative_api: Option<Authority>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProviderStatus {
    /// The guest cluster that `nodeRef` is in, by the UID of its namespace kube-system. Empty for this cluster.
    #[serde(default)]
    pub node_cluster: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Phase {
    Provisioning,
    Provisioned,
    Running,
    Failed,
    Deleting,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Address {
    #[serde(rename = "type")]
    pub kind: AddressKind,
    pub address: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum AddressKind {
    Hostname,
    #[serde(rename = "InternalIP")]
    InternalIp,
    #[serde(rename = "ExternalIP")]
    ExternalIp,
    #[serde(rename = "InternalDNS")]
    InternalDns,
    #[serde(rename = "ExternalDNS")]
    ExternalDns,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: String,
    #[schemars(extend("enum" = ["True", "False", "Unknown"]))]
    pub status: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub severity: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub message: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_transition_time: Option<Time>,
}
