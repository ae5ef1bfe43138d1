//! What a user asks of a Machine.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::MachineStatus;
use crate::api::is_default;

/// The wanted state of the Machine.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "machine.openshift.io", version = "v1beta1", kind = "Machine", namespaced, status = "MachineStatus")]
#[kube(doc = "One Node's claim on a BareMetalHost.")]
#[kube(printcolumn = r#"{"name":"Phase","type":"string","jsonPath":".status.phase"}"#)]
#[kube(
    printcolumn = r#"{"name":"Type","type":"string","jsonPath":".metadata.labels['machine\\.openshift\\.io/instance-type']"}"#
)]
#[kube(
    printcolumn = r#"{"name":"Region","type":"string","jsonPath":".metadata.labels['machine\\.openshift\\.io/region']"}"#
)]
#[kube(
    printcolumn = r#"{"name":"Zone","type":"string","jsonPath":".metadata.labels['machine\\.openshift\\.io/zone']"}"#
)]
#[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
#[kube(printcolumn = r#"{"name":"Node","type":"string","priority":1,"jsonPath":".status.nodeRef.name"}"#)]
#[kube(printcolumn = r#"{"name":"ProviderID","type":"string","priority":1,"jsonPath":".spec.providerID"}"#)]
#[kube(
    printcolumn = r#"{"name":"State","type":"string","priority":1,"jsonPath":".metadata.annotations['machine\\.openshift\\.io/instance-state']"}"#
)]
#[kube(printcolumn = r#"{"name":"Error","type":"string","priority":1,"jsonPath":".status.errorMessage"}"#)]
#[serde(rename_all = "camelCase")]
pub struct MachineSpec {
    /// Labels and annotations for the Node.
    #[serde(default, skip_serializing_if = "is_default")]
    pub metadata: Marks,
    /// Taints for the Node.
    #[serde(default, skip_serializing_if = "is_default")]
    pub taints: Vec<Taint>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub provider_spec: ProviderSpec,
    /// Set by the controller once the host is provisioned.
    #[serde(rename = "providerID", default, skip_serializing_if = "is_default")]
    pub provider_id: String,
    /// Each holds up a step of the Machine's deletion until it is removed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lifecycle_hooks: LifecycleHooks,
    /// ClusterAPI pauses the Machine.
    #[serde(rename = "authoritativeAPI", default, skip_serializing_if = "is_default")]
    pub authoritative_api: Option<Authority>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Marks {
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Taint {
    pub key: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub value: String,
    #[schemars(extend("enum" = ["NoSchedule", "PreferNoSchedule", "NoExecute"]))]
    pub effect: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub time_added: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProviderSpec {
    /// A BareMetalMachineProviderSpec: image or customDeploy, userData and hostSelector.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("type" = "object", "x-kubernetes-preserve-unknown-fields" = true))]
    pub value: Option<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LifecycleHooks {
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 32), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub pre_drain: Vec<Hook>,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 32), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub pre_terminate: Vec<Hook>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hook {
    #[schemars(length(min = 3, max = 256))]
    pub name: String,
    /// Who will remove it.
    #[schemars(length(min = 3, max = 512))]
    pub owner: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Authority {
    #[serde(rename = "MachineAPI")]
    MachineApi,
    #[serde(rename = "ClusterAPI")]
    ClusterApi,
    Migrating,
}

impl Authority {
    /// Whether the spec or the status gives the object to somebody else.
    pub fn pauses(spec: Option<Self>, status: Option<Self>) -> bool {
        [spec, status].into_iter().flatten().any(|authority| authority != Self::MachineApi)
    }
}
