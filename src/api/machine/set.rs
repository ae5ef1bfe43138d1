//! The MachineSet.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Authority, Condition, MachineSpec, Marks};
use crate::api::is_default;

/// The wanted Machines.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "machine.openshift.io", version = "v1beta1", kind = "MachineSet", namespaced)]
#[kube(status = "MachineSetStatus", doc = "Keeps a number of like Machines.")]
#[kube(scale(
    spec_replicas_path = ".spec.replicas",
    status_replicas_path = ".status.replicas",
    label_selector_path = ".status.labelSelector"
))]
#[kube(printcolumn = r#"{"name":"Desired","type":"integer","jsonPath":".spec.replicas"}"#)]
#[kube(printcolumn = r#"{"name":"Current","type":"integer","jsonPath":".status.replicas"}"#)]
#[kube(printcolumn = r#"{"name":"Ready","type":"integer","jsonPath":".status.readyReplicas"}"#)]
#[kube(printcolumn = r#"{"name":"Available","type":"string","jsonPath":".status.availableReplicas"}"#)]
#[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
#[kube(printcolumn = r#"{"name":"Error","type":"string","priority":1,"jsonPath":".status.errorMessage"}"#)]
#[serde(rename_all = "camelCase")]
pub struct MachineSetSpec {
    #[serde(default = "one")]
    #[schemars(range(min = 0, max = 100_000))]
    pub replicas: i32,
    /// Which Machines count. It must match the template's labels, and cannot be changed.
    pub selector: LabelSelector,
    /// For new Machines. Those that exist are not changed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub template: Template,
    /// Which Machines go after those that are marked for deletion or have an error. Random when unset.
    #[serde(default, skip_serializing_if = "is_default")]
    pub delete_policy: Option<DeletePolicy>,
    /// How long a Node must be Ready before its Machine counts as available.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(range(min = 0, max = 2_147_483_647))]
    pub min_ready_seconds: i32,
    /// ClusterAPI pauses the set.
    #[serde(rename = "authoritativeAPI", default, skip_serializing_if = "is_default")]
    pub authoritative_api: Option<Authority>,
}

fn one() -> i32 {
    1
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Template {
    #[serde(default, skip_serializing_if = "is_default")]
    pub metadata: Marks,
    #[serde(default, skip_serializing_if = "is_default")]
    pub spec: MachineSpec,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DeletePolicy {
    Random,
    Newest,
    Oldest,
}

/// The Machines that there are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MachineSetStatus {
    /// Machines that are not being deleted, failed ones included.
    pub replicas: i64,
    /// Those with every label of the template.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fully_labeled_replicas: i64,
    /// Those whose Node is Ready.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ready_replicas: i64,
    /// Those whose Node has been Ready for `minReadySeconds`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub available_replicas: i64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub observed_generation: i64,
    /// The selector as text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub label_selector: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error_reason: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error_message: String,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    #[serde(rename = "authoritativeAPI", default, skip_serializing_if = "is_default")]
    pub authoritative_api: Option<Authority>,
}
