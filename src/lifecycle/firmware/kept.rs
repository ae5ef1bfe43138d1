//! This module's part of the record. It is a stored format.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::job::Job;
use crate::api::is_default;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Kept {
    /// All but the last wait for the server's next start.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) jobs: Vec<Job>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) changes: u32,
    /// The last flash of each component. A backup keeps this, and loses the status that says the same.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) flashes: BTreeMap<String, Flash>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) trouble: Option<Trouble>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) rebuild: Option<Rebuild>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) root_volume: Option<RootVolume>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) secure_boot: SecureBoot,

    /// The BMC reports no firmware, so a missing HostFirmwareComponents is no reason to ask again.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) lacks_versions: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Flash {
    pub url: String,
    pub at: Timestamp,
    pub result: FlashResult,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum FlashResult {
    Version(String),
    /// Or it may have. It stands until the update has been seen removed from the spec.
    Failed(String),
}

/// Why the last change did not come about. It stands while the same is wanted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Trouble {
    pub message: String,
    pub wishes: String,
    /// The host's. An edit brings the next try forward.
    pub generation: i64,
    /// `None` if another try would cost a reboot, or more.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<Timestamp>,
}

/// Changes to RAID volumes have been announced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rebuild {
    pub volumes: String,
    /// All that had to go has gone, so nothing more is deleted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub creating: bool,
}

/// The first of `spec.raid.hardwareRAIDVolumes`, as the BMC showed it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RootVolume {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wwn: Option<String>,
    pub bytes: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct SecureBoot {
    /// It is on because `spec.bootMode` asked, so it goes off when that no longer does.
    #[serde(skip_serializing_if = "is_default")]
    pub ours: bool,
    /// The agent was started without it, for want of proof that the server is the one meant.
    #[serde(skip_serializing_if = "is_default")]
    pub put_off: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<Fault>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Fault {
    pub at: Timestamp,
    pub message: String,
}

/// Tells one wish from another without storing it.
pub(super) fn digest(value: &impl Serialize) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&serde_json::to_vec(value).unwrap_or_default()))
}

impl Kept {
    /// From before the first change until after the last has shown.
    pub fn is_at_work(&self) -> bool {
        !self.jobs.is_empty()
    }

    /// Grows with each piece of work that has changed the server, or may have.
    pub fn changes_made(&self) -> u32 {
        self.changes
    }

    /// The BMC may be in the middle of something that a power cut would break.
    pub fn has_task(&self) -> bool {
        self.jobs.iter().any(|job| !job.is_staged())
    }

    pub fn root_volume(&self) -> Option<&RootVolume> {
        self.root_volume.as_ref()
    }
}
