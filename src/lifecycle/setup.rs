//! What a BMC says of a server's set-up, and the changes to it that can be asked for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Values are spelt as in `HostFirmwareSettings`. No password is ever among them.
pub type Settings = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bios {
    pub current: Settings,
    /// Those that are to take another value at the next start.
    pub pending: Settings,
}

/// From the BMC's attribute registry.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SettingRule {
    /// `Enumeration`, `String`, `Integer`, `Boolean` or `Password`.
    pub kind: String,
    pub allowed: Vec<String>,
    pub lower_bound: Option<i64>,
    pub upper_bound: Option<i64>,
    pub min_length: Option<i64>,
    pub max_length: Option<i64>,
    pub read_only: Option<bool>,
    pub unique: Option<bool>,
}

/// Firmware versions by component: `bios`, `bmc` or `nic:ID`. One whose version the BMC does not know now is left out.
pub type Versions = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SecureBoot {
    /// For the next start. An iDRAC shows a change only after that start.
    pub enabled: bool,
    pub in_this_boot: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RaidController {
    pub id: String,
    pub link: String,
    /// As `spec.raid` spells them. `None` if the BMC does not say.
    pub levels: Option<Vec<String>>,
    pub drives: Vec<RaidDrive>,
    /// Without those that only stand for one plain drive.
    pub volumes: Vec<RaidVolume>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RaidDrive {
    pub id: String,
    pub link: String,
    pub bytes: u64,
    pub rotational: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RaidVolume {
    pub link: String,
    pub name: String,
    /// As `spec.raid` spells it.
    pub level: String,
    pub bytes: u64,
    /// Their links.
    pub drives: Vec<String>,
    /// What the operating system may know it by.
    pub wwn: Option<String>,
}

/// A write that may become a task. It is stored in the record while it is under way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Change {
    Settings(Settings),
    SecureBoot(bool),
    Flash {
        component: String,
        url: String,
    },
    DeleteVolume {
        link: String,
    },
    /// With no `bytes`, it takes all the room.
    CreateVolume {
        controller: String,
        name: String,
        level: String,
        drives: Vec<String>,
        bytes: Option<u64>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum TaskState {
    Running {
        percent: Option<u8>,
    },
    /// Scheduled, and it begins at the server's next start.
    AwaitsStart,
    Done,
    Failed(String),
    /// Only its effect can tell how it ended.
    Gone,
}
