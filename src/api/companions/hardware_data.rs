//! An inventory that can outlive its host's status.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{Hardware, is_default};

#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "metal3.io", version = "v1alpha1", kind = "HardwareData", plural = "hardwaredata", namespaced)]
#[kube(doc = "What inspection found in the host of the same name.")]
#[kube(derive = "Default", derive = "PartialEq")]
#[kube(shortname = "hd")]
#[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
#[serde(rename_all = "camelCase")]
pub struct HardwareDataSpec {
    /// As `status.hardware` of the host.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hardware: Option<Hardware>,
}
