//! What the agent and the controller say to each other. No I/O.
//!
//! The agent only ever calls; it listens on no port. Each [`Call`] tells all that the controller needs to know, so a
//! controller that has just restarted is up to date after one. Every request carries the token of its [`BootConfig`]
//! as `Authorization: Bearer`, and in [`INSTANCE_HEADER`] a secret that the agent made up when it started, which ties
//! the token to one boot. 401 means that this boot is over for good; any other failure is worth another try.

pub mod coreos;
mod drive;
pub mod extents;
pub mod network;
pub mod pin;
pub mod raid;
mod tidy;

use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use drive::{Drive, Size};

use crate::api::Hardware;

/// POST a [`Call`], get an [`Answer`]. The controller holds it for up to 20 s while it has nothing to say.
pub const CALL_PATH: &str = "/agent/v1/call";
/// GET `IMAGE_PATH/<image id>?from=<disk offset>` gives the [`extents`] that end after that offset.
pub const IMAGE_PATH: &str = "/agent/v1/images";
pub const INSTANCE_HEADER: &str = "rackwright-instance";
/// Where the boot media puts the [`BootConfig`], as JSON, relative to the root of the ramdisk.
pub const CONFIG_FILE: &str = "rackwright-agent.json";
pub const MAX_LOG_LINES: usize = 30;
pub const MAX_LOG_LINE_CHARS: usize = 240;

/// The part of the boot media that differs from host to host. It has no `Debug`, because of the token.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BootConfig {
    /// With no final slash.
    pub url: String,
    /// To be tried when that does not answer: the controller cannot know which family DHCP will give.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_urls: Vec<String>,
    /// The SHA-256, in lower-case hex, of the one DER certificate that the controller may show.
    pub certificate: String,
    pub token: String,
    /// `None` means DHCP on every NIC.
    pub network: Option<network::NetworkData>,
}

impl BootConfig {
    pub fn urls(&self) -> impl Iterator<Item = &String> {
        [&self.url].into_iter().chain(&self.other_urls)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Call {
    /// Grows with each call, so that one which was overtaken can be ignored.
    pub sequence: u64,
    pub identity: Identity,
    pub drives: Vec<Drive>,
    /// The latest order that the agent took.
    pub job: Option<Job>,
    /// The last lines, oldest first.
    pub log: Vec<String>,
    /// It knows [`Task::InstallWithRaid`] and has the tools. Agents from older ramdisks do not say.
    #[serde(default)]
    pub makes_arrays: bool,
}

/// What the server says about itself, as it spells it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    pub uuid: String,
    pub serial: String,
    /// The permanent addresses of the physical NICs.
    pub macs: Vec<String>,
    pub booted_by: Firmware,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Firmware {
    Bios,
    Uefi,
    UefiSecureBoot,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    pub number: u32,
    pub state: JobState,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum JobState {
    /// `step` is for people, such as "Writing the image to /dev/sda", and `percent` is of that step.
    Running {
        step: String,
        percent: Option<u8>,
    },
    Inspected(Box<Hardware>),
    Done,
    /// The image is on the disk, but has nothing that this server's firmware is known to start.
    DoneWithoutLoader,
    Failed {
        step: String,
        message: String,
        /// The job never got as far as opening a disk.
        untouched: bool,
    },
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    /// Without one, the agent goes on with whatever it is doing.
    pub order: Option<Order>,
}

/// Taken only if its number is higher than the last one's, and then only once the last has stopped.
/// It has no `Debug`, because of the user data.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    pub number: u32,
    pub task: Task,
    /// In base64: the ISO 9660 image that [`Task::Install`] adds as the last partition, or for [`Task::InstallCoreos`]
    /// the JSON of its [`coreos::BootFiles`].
    pub config_drive: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Task {
    Inspect,
    Clean(Cleaning),
    Install(Box<Install>),
    /// With files on the boot partition in place of a config drive.
    InstallCoreos(Box<Install>),
    /// The arrays are made between cleaning and writing. If one is a [`raid::Layout::BootMirror`], all of its members
    /// get the image, and the `drive` is the first. A task of its own, so that no agent can overlook the arrays.
    InstallWithRaid(Box<Install>, Vec<raid::Array>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cleaning {
    pub method: CleanMethod,
    /// As the agent reported them. If one is no longer exactly so, none is touched.
    pub drives: Vec<Drive>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CleanMethod {
    /// Partition tables, and the signatures of file systems, LVM and RAID.
    #[default]
    Metadata,
    /// Every byte.
    Full,
}

impl FromStr for CleanMethod {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "metadata" => Ok(Self::Metadata),
            "full" => Ok(Self::Full),
            _ => Err("must be metadata or full"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Install {
    /// Comes first, but only once the image has begun to arrive.
    pub cleaning: Option<Cleaning>,
    pub drive: Drive,
    pub image: PackedImage,
}

/// An image in the controller's cache.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PackedImage {
    /// Lower-case hex, the same whenever URL and digest are. In an order, a signature for that boot follows.
    pub id: String,
    /// The size of the disk that the image describes.
    pub disk_bytes: u64,
    /// The sum of its extents' lengths.
    pub data_bytes: u64,
    /// The sector size that its GPT was made for. `None` for an MBR, which does not say.
    pub sector_bytes: Option<u32>,
}

/// What a disk needs beyond an image and its config drive: alignment, and the backup GPT.
pub const SLACK_BYTES: u64 = 3 << 20;
