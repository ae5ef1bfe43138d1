//! What the controller reports about a host.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    BootMode, CustomDeploy, FirmwareConfig, Hardware, Image, Raid, RootDeviceHints, SecretRef, State, is_default,
};

/// The observed state of the server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostStatus {
    pub operational_status: OperationalStatus,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error_type: Option<ErrorType>,
    /// What is wrong and what to change. Empty when nothing is.
    pub error_message: String,
    /// Failures in a row.
    #[schemars(extend("default" = 0))]
    pub error_count: i64,
    /// Failed attempts in a row with `lastAttemptedImage`.
    #[schemars(extend("default" = 0))]
    pub provisioning_fail_count: i64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_attempted_image: Option<Image>,
    /// The power state that the BMC last reported.
    pub powered_on: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_updated: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hardware_profile: String,
    /// What inspection found.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hardware: Option<Hardware>,
    pub provisioning: ProvisioningStatus,
    /// The Secret that the BMC last accepted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub good_credentials: CredentialsStatus,
    /// The Secret that was last tried.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tried_credentials: CredentialsStatus,
    #[serde(default, skip_serializing_if = "is_default")]
    pub operation_history: OperationHistory,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 32), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum OperationalStatus {
    #[default]
    #[serde(rename = "")]
    Unset,
    #[serde(rename = "OK")]
    Ok,
    #[serde(rename = "discovered")]
    Discovered,
    #[serde(rename = "error")]
    Error,
    #[serde(rename = "delayed")]
    Delayed,
    #[serde(rename = "detached")]
    Detached,
    #[serde(rename = "servicing")]
    Servicing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ErrorType {
    #[serde(rename = "registration error")]
    Registration,
    #[serde(rename = "provisioned registration error")]
    ProvisionedRegistration,
    #[serde(rename = "inspection error")]
    Inspection,
    #[serde(rename = "preparation error")]
    Preparation,
    #[serde(rename = "provisioning error")]
    Provisioning,
    #[serde(rename = "power management error")]
    PowerManagement,
    #[serde(rename = "servicing error")]
    Servicing,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProvisioningStatus {
    /// Where the host is in its lifecycle.
    #[schemars(with = "String")]
    pub state: State,
    /// Set once the host is registered.
    #[serde(rename = "ID")]
    pub id: String,
    /// The image that was provisioned.
    #[serde(default, skip_serializing_if = "is_default")]
    pub image: Option<Image>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub custom_deploy: Option<CustomDeploy>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub root_device_hints: Option<RootDeviceHints>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub boot_mode: Option<BootMode>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub raid: Option<Raid>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub firmware: Option<FirmwareConfig>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CredentialsStatus {
    #[serde(default, skip_serializing_if = "is_default")]
    pub credentials: Option<SecretRef>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub credentials_version: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OperationHistory {
    #[serde(default, skip_serializing_if = "is_default")]
    pub register: Period,
    #[serde(default, skip_serializing_if = "is_default")]
    pub inspect: Period,
    #[serde(default, skip_serializing_if = "is_default")]
    pub provision: Period,
    #[serde(default, skip_serializing_if = "is_default")]
    pub deprovision: Period,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Period {
    #[serde(default, skip_serializing_if = "is_default")]
    pub start: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub end: Option<Time>,
}
