//! The parts of the record that follow work on a server.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    api::{BootMode, HostSpec, Image},
    identity::Mac,
    lifecycle::Policy,
};

/// One attempt at provisioning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Operation {
    pub image: Image,
    pub step: Step,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_at: Option<Timestamp>,
    /// What the image's checksum came to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// The id of the cached image that the agent was told to write.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub packed: Option<String>,
    /// An earlier order may have touched a disk, whatever became of the latest.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ordered_again: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coreos: Option<Coreos>,
}

/// The attempt is at `install_coreos`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Coreos {
    /// The spec names none. The attempt's image is empty until it has been looked up.
    pub default_image: bool,
    /// What the default image is chosen for.
    pub sector_bytes: u32,
}

impl Coreos {
    /// Until an agent has shown the disk.
    pub const USUAL_SECTOR_BYTES: u32 = 512;
}

impl Operation {
    pub fn begin(spec: &HostSpec) -> Self {
        let image = spec.wanted_image().cloned().unwrap_or_default();
        let step = if image.is_live_iso() { Step::Cd(CdStep::Eject) } else { Step::Disk(DiskStep::Check) };
        let coreos = Coreos { default_image: image.url.is_empty(), sector_bytes: Coreos::USUAL_SECTOR_BYTES };
        let coreos = spec.installs_coreos().then_some(coreos);
        Self { image, step, failed_at: None, digest: None, packed: None, ordered_again: false, coreos }
    }

    /// Whether the spec still means what was begun. A checksum may have been mended since.
    pub fn is_asked_for(&self, spec: &HostSpec) -> bool {
        let same_image = match spec.wanted_image() {
            None => self.has_default_image(),
            Some(wanted) => {
                !self.has_default_image()
                    && wanted.url == self.image.url
                    && wanted.is_live_iso() == self.image.is_live_iso()
            }
        };
        same_image && if self.coreos.is_some() { spec.installs_coreos() } else { spec.wanted_custom_deploy().is_none() }
    }

    pub fn has_default_image(&self) -> bool {
        self.coreos.is_some_and(|coreos| coreos.default_image)
    }
}

/// Steps that touch the server only go forwards, which is why a restart repeats no reboot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Step {
    Cd(CdStep),
    Disk(DiskStep),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CdStep {
    Eject,
    /// The drive was seen empty: what is in it now is ours.
    Insert,
    Stop,
    /// The machine was seen off with the CD set to boot: if it is on, it has booted the CD.
    Start,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum DiskStep {
    /// No disk has been touched.
    Check,
    /// The order may have gone out.
    Write,
    Written,
    /// The machine was seen off with no CD: if it is on, it has booted the disk.
    Launch,
}

/// One boot of the agent. While the record has one, the CD drive and the boot override may be ours to undo.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentBoot {
    /// When it was begun. The token is derived from it.
    pub id: Timestamp,
    pub mode: BootMode,
    /// `None` for a boot from a virtual CD.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub network: Option<NetworkBoot>,
    /// The server was running something else before.
    pub was_on: bool,
    pub step: CdStep,
    /// When the server was seen on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started: Option<Timestamp>,
    /// The ISO, or the iPXE script, has been asked for.
    pub fetched: bool,
    /// The first agent that called, and the only one that may.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instance: Option<String>,
    /// The number of the latest order.
    pub jobs: u32,
    /// That order, until its result has been stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<AgentJob>,
    /// Finished with or given up.
    pub over: bool,
}

impl AgentBoot {
    pub fn new(id: Timestamp, mode: BootMode, network: Option<NetworkBoot>, was_on: bool) -> Self {
        let step = CdStep::Eject;
        Self {
            id,
            mode,
            network,
            was_on,
            step,
            started: None,
            fetched: false,
            instance: None,
            jobs: 0,
            job: None,
            over: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "by", rename_all = "camelCase")]
pub enum NetworkBoot {
    Ipxe {
        /// The spec's boot MAC. Without one, any NIC that the BMC lists will do.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        mac: Option<Mac>,
    },
    UefiHttp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentJob {
    pub purpose: String,
    pub activity: String,
    pub since: Timestamp,
}

/// A boot of the agent showed that the server is not, or may not be, the one that the spec means.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stranger {
    pub generation: i64,
    pub message: String,
    /// We stopped it, and have yet to start it again.
    pub restart: bool,
    /// The user can overrule it, by confirming the boot MAC.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub doubtful: bool,
}

/// The last failure of inspection or cleaning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setback {
    pub at: Timestamp,
    /// How many in a row.
    pub count: i64,
    pub message: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RootDisk {
    pub serial: String,
    pub wwn: String,
    pub bytes: i64,
    /// The other members of the software RAID that has the image.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mirrors: Vec<RootDisk>,
    /// The members of any other software RAID that was made with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub data_members: Vec<RootDisk>,
}

/// The latest cleaning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cleaned {
    pub policy: Policy,
    pub stage: CleanedStage,
    /// Completes "Erased …".
    pub summary: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CleanedStage {
    Ordered,
    Clean,
    /// An image has been written since.
    Used,
}

#[cfg(test)]
mod tests {
    use crate::{identity::ObjectName, lifecycle::Stamped};

    #[test]
    fn an_attempt_at_coreos_opens_whole() {
        let text = include_str!("../../../test-fixtures/records/v1-coreos.json");
        let stamped = Stamped::read(text, &ObjectName::new("metal", "worker-1")).unwrap().unwrap();
        assert_eq!(serde_json::json!(stamped), serde_json::from_str::<serde_json::Value>(text).unwrap());
    }
}
