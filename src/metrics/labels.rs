//! The closed sets that labels come from.

use crate::api::{ErrorType, State};

pub const ERROR_TYPES: [ErrorType; 7] = [
    ErrorType::Registration,
    ErrorType::ProvisionedRegistration,
    ErrorType::Inspection,
    ErrorType::Preparation,
    ErrorType::Provisioning,
    ErrorType::PowerManagement,
    ErrorType::Servicing,
];

pub const CONFIG_DATA_KEYS: [&str; 3] = ["userData", "metaData", "networkData"];

/// A [`State`] without the text of an unknown one, which anybody could have written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    New,
    Unmanaged,
    Registering,
    Inspecting,
    Preparing,
    Available,
    Provisioning,
    Provisioned,
    ExternallyProvisioned,
    Deprovisioning,
    PoweringOffBeforeDelete,
    Deleting,
    Unknown,
}

impl Phase {
    pub const ALL: [Self; 13] = [
        Self::New,
        Self::Unmanaged,
        Self::Registering,
        Self::Inspecting,
        Self::Preparing,
        Self::Available,
        Self::Provisioning,
        Self::Provisioned,
        Self::ExternallyProvisioned,
        Self::Deprovisioning,
        Self::PoweringOffBeforeDelete,
        Self::Deleting,
        Self::Unknown,
    ];

    pub fn of(state: &State) -> Self {
        match state {
            State::New => Self::New,
            State::Unmanaged => Self::Unmanaged,
            State::Registering => Self::Registering,
            State::Inspecting => Self::Inspecting,
            State::Preparing => Self::Preparing,
            State::Available => Self::Available,
            State::Provisioning => Self::Provisioning,
            State::Provisioned => Self::Provisioned,
            State::ExternallyProvisioned => Self::ExternallyProvisioned,
            State::Deprovisioning => Self::Deprovisioning,
            State::PoweringOffBeforeDelete => Self::PoweringOffBeforeDelete,
            State::Deleting => Self::Deleting,
            State::Unknown(_) => Self::Unknown,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Unmanaged => "unmanaged",
            Self::Registering => "registering",
            Self::Inspecting => "inspecting",
            Self::Preparing => "preparing",
            Self::Available => "available",
            Self::Provisioning => "provisioning",
            Self::Provisioned => "provisioned",
            Self::ExternallyProvisioned => "externally provisioned",
            Self::Deprovisioning => "deprovisioning",
            Self::PoweringOffBeforeDelete => "powering off before delete",
            Self::Deleting => "deleting",
            Self::Unknown => "unknown",
        }
    }

    pub fn metal3_label(self) -> &'static str {
        if self == Self::New { "" } else { self.label() }
    }
}
