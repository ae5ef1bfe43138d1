//! Firmware versions and updates.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::is_default;

#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "metal3.io",
    version = "v1alpha1",
    kind = "HostFirmwareComponents",
    plural = "hostfirmwarecomponents",
    namespaced
)]
#[kube(doc = "The firmware of the host of the same name.")]
#[kube(derive = "Default", derive = "PartialEq")]
#[kube(status = "HostFirmwareComponentsStatus")]
#[serde(rename_all = "camelCase")]
pub struct HostFirmwareComponentsSpec {
    /// Entries that are not yet in `status.updates` are flashed.
    pub updates: Vec<FirmwareUpdate>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FirmwareUpdate {
    /// `bios`, `bmc`, or `nic:` and an id from `status.components`.
    pub component: String,
    /// Where the BMC fetches the firmware.
    pub url: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostFirmwareComponentsStatus {
    /// The updates that were carried out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub updates: Vec<FirmwareUpdate>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub components: Vec<ComponentStatus>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_updated: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ComponentStatus {
    pub component: String,
    /// The version that was first seen.
    pub initial_version: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub current_version: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_version_flashed: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub updated_at: Option<Time>,
}
