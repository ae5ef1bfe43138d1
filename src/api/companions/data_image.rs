//! An ISO that a server reads and does not boot.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::is_default;

#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "metal3.io", version = "v1alpha1", kind = "DataImage", plural = "dataimages", namespaced)]
#[kube(doc = "An ISO that the provisioned host of the same name gets as a CD when it is next started.")]
#[kube(derive = "Default", derive = "PartialEq")]
#[kube(status = "DataImageStatus")]
#[serde(rename_all = "camelCase")]
pub struct DataImageSpec {
    /// Where the BMC fetches the ISO.
    pub url: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DataImageStatus {
    /// What is in the drive.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attached_image: Option<AttachedImage>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<DataImageError>,
    /// When this status last changed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_reconciled: Option<Time>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AttachedImage {
    pub url: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DataImageError {
    /// Failures in a row.
    pub count: i64,
    pub message: String,
}
