//! Where a BMC sends its events.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{SecretRef, is_default};

#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "metal3.io",
    version = "v1alpha1",
    kind = "BMCEventSubscription",
    plural = "bmceventsubscriptions",
    namespaced
)]
#[kube(doc = "Has a host's BMC send its Redfish events to a URL.")]
#[kube(derive = "Default", derive = "PartialEq")]
#[kube(root = "Subscription", shortname = "bes", shortname = "bmcevent", status = "SubscriptionStatus")]
#[kube(printcolumn = r#"{"name":"Error","type":"string","jsonPath":".status.error"}"#)]
#[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
#[serde(rename_all = "camelCase")]
pub struct SubscriptionSpec {
    /// The BareMetalHost, in the same namespace.
    #[serde(default, skip_serializing_if = "is_default")]
    pub host_name: String,
    /// The URL that gets the events. It needs a path, if only `/`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub destination: String,
    /// Text that the BMC adds to each event.
    #[serde(default, skip_serializing_if = "is_default")]
    pub context: String,
    /// Secret in the same namespace. Each key is an HTTP header that the BMC sends along.
    #[serde(default, skip_serializing_if = "is_default")]
    pub http_headers_ref: Option<SecretRef>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SubscriptionStatus {
    /// The BMC's name for the subscription.
    #[serde(rename = "subscriptionID", default, skip_serializing_if = "is_default")]
    pub subscription_id: String,
    /// What is wrong and what to change.
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: String,
}
