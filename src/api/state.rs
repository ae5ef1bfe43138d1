//! `status.provisioning.state`.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    #[default]
    #[serde(rename = "")]
    New,
    #[serde(rename = "unmanaged")]
    Unmanaged,
    #[serde(rename = "registering")]
    Registering,
    #[serde(rename = "inspecting")]
    Inspecting,
    #[serde(rename = "preparing", alias = "match profile")]
    Preparing,
    #[serde(rename = "available", alias = "ready")]
    Available,
    #[serde(rename = "provisioning")]
    Provisioning,
    #[serde(rename = "provisioned")]
    Provisioned,
    #[serde(rename = "externally provisioned")]
    ExternallyProvisioned,
    #[serde(rename = "deprovisioning")]
    Deprovisioning,
    #[serde(rename = "powering off before delete")]
    PoweringOffBeforeDelete,
    #[serde(rename = "deleting")]
    Deleting,
    /// The schema allows any string.
    #[serde(untagged)]
    Unknown(String),
}

impl State {
    pub fn is_past_registering(&self) -> bool {
        !matches!(self, Self::New | Self::Unmanaged | Self::Registering)
    }

    pub fn is_provisioned(&self) -> bool {
        matches!(self, Self::Provisioned | Self::ExternallyProvisioned)
    }

    /// A state that a host stays in until somebody asks for a change.
    pub fn is_stable(&self) -> bool {
        *self == Self::Available || self.is_provisioned()
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
