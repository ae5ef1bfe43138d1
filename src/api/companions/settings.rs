//! BIOS settings.

use std::{collections::BTreeMap, fmt};

use k8s_openapi::apimachinery::pkg::{
    apis::meta::v1::{Condition, Time},
    util::intstr::IntOrString,
};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::is_default;

#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "metal3.io",
    version = "v1alpha1",
    kind = "HostFirmwareSettings",
    plural = "hostfirmwaresettings",
    namespaced
)]
#[kube(doc = "The BIOS settings of the host of the same name.")]
#[kube(derive = "Default", derive = "PartialEq")]
#[kube(shortname = "hfs", status = "HostFirmwareSettingsStatus")]
#[serde(rename_all = "camelCase")]
pub struct HostFirmwareSettingsSpec {
    /// The wanted values, by the names in `status.settings`. Settings that are not named are left alone.
    #[schemars(with = "BTreeMap<String, IntOrString>")]
    pub settings: BTreeMap<String, SettingValue>,
}

/// Wider than [`IntOrString`], as the API server stores 64 bits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum SettingValue {
    Integer(i64),
    Text(String),
}

impl fmt::Display for SettingValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostFirmwareSettingsStatus {
    /// The values that the BMC last reported.
    pub settings: BTreeMap<String, String>,
    /// The FirmwareSchema that says which values are allowed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub schema: Option<SchemaRef>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_updated: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SchemaRef {
    pub name: String,
    pub namespace: String,
}
