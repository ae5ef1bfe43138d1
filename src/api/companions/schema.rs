//! What values BIOS settings may have.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::is_default;

#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "metal3.io", version = "v1alpha1", kind = "FirmwareSchema", plural = "firmwareschemas", namespaced)]
#[kube(doc = "The values that BIOS settings may have, shared by hosts that are alike.")]
#[kube(derive = "Default", derive = "PartialEq")]
#[serde(rename_all = "camelCase")]
pub struct FirmwareSchemaSpec {
    #[serde(default, skip_serializing_if = "is_default")]
    pub hardware_vendor: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hardware_model: String,
    /// By the name of the setting.
    pub schema: BTreeMap<String, SettingSchema>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SettingSchema {
    #[serde(default, skip_serializing_if = "is_default")]
    pub attribute_type: Option<AttributeType>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub allowable_values: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub lower_bound: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub upper_bound: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub min_length: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_length: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub read_only: Option<bool>,
    /// Whether the value belongs to one server, as a serial number does.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unique: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum AttributeType {
    Enumeration,
    String,
    Integer,
    Boolean,
    Password,
}
