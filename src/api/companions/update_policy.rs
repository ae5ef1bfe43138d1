//! When firmware may change.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::is_default;

#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "metal3.io", version = "v1alpha1", kind = "HostUpdatePolicy", plural = "hostupdatepolicies", namespaced)]
#[kube(doc = "When the firmware of the host of the same name may be changed.")]
#[kube(derive = "Default", derive = "PartialEq")]
#[serde(rename_all = "camelCase")]
pub struct HostUpdatePolicySpec {
    /// With `onReboot`, BIOS settings are also applied when a provisioned host is rebooted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub firmware_settings: Option<UpdateTime>,
    /// With `onReboot`, firmware is also flashed when a provisioned host is rebooted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub firmware_updates: Option<UpdateTime>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum UpdateTime {
    OnPreparing,
    OnReboot,
}
