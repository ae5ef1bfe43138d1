//! What one vendor needs beyond the standard.
//!
//! Whatever a BMC advertises, or names in a refusal, is handled for all vendors alike and is not here. These are the
//! cases in which the standard request is accepted and does the wrong thing, so that only knowing the maker helps.

mod dell;
mod fujitsu;
pub mod huawei;
mod lenovo;
pub mod nvidia;
mod supermicro;

use serde_json::Value;

use super::{
    Error, Redfish, Result,
    reply::{lists, string},
    write::Resource,
};
use crate::api::BootMode;

/// Whose firmware the BMC runs, which need not be whose name is on the server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vendor {
    Ami,
    Dell,
    Fujitsu,
    Lenovo,
    Supermicro,
    Other,
}

/// A key under `Oem`, or the first word of `Manufacturer`.
const NAMES: [(&str, Vendor); 7] = [
    ("ami", Vendor::Ami),
    ("dell", Vendor::Dell),
    ("fujitsu", Vendor::Fujitsu),
    ("ts_fujitsu", Vendor::Fujitsu),
    ("fsas", Vendor::Fujitsu),
    ("lenovo", Vendor::Lenovo),
    ("supermicro", Vendor::Supermicro),
];

impl Vendor {
    /// `Oem` counts first: Lenovo sells AMI's firmware, and Dell's is sold under other names.
    pub fn of(system: &Value) -> Self {
        let manufacturer = string(&system["Manufacturer"]);
        let keys = system["Oem"].as_object().into_iter().flat_map(|oem| oem.keys()).map(String::as_str);
        let known = |word: &str| NAMES.iter().find(|(name, _)| word.eq_ignore_ascii_case(name)).map(|known| known.1);
        keys.chain(manufacturer.split(' ').take(1)).find_map(known).unwrap_or(Self::Other)
    }

    /// The override target that boots the virtual CD.
    pub fn cd_target(self, system: &Value, allowed: &Value) -> &'static str {
        if self == Self::Supermicro { supermicro::cd_target(system, allowed) } else { "Cd" }
    }

    /// The override target that boots the disk. An X10 has no boot mode, but a target for each.
    pub fn disk_target(self, mode: BootMode, allowed: &Value) -> &'static str {
        if self == Self::Supermicro && mode != BootMode::Legacy && lists(allowed, "UefiHdd") {
            "UefiHdd"
        } else {
            "Hdd"
        }
    }

    /// Supermicro resets the properties that a PATCH leaves out, and AMI refuses it.
    pub fn wants_the_whole_override(self) -> bool {
        matches!(self, Self::Supermicro | Self::Ami)
    }

    /// An iDRAC 9 takes an override in its settings object, and does not act on it.
    pub fn may_ignore_its_settings_object(self) -> bool {
        self == Self::Dell
    }

    /// An iDRAC leaves it to a job, and shows the old mode, or the old state of secure boot, until that has run.
    pub fn changes_mode_at_next_start(self) -> bool {
        self == Self::Dell
    }

    pub fn may_have_own_override(self) -> bool {
        matches!(self, Self::Dell | Self::Fujitsu)
    }

    /// If any slot is preferred, no other is given an image.
    pub fn prefers_slot(self, slot: &Value) -> bool {
        let id = slot["Id"].as_str().unwrap_or_default();
        match self {
            Self::Dell => id == dell::SLOT,
            Self::Fujitsu => id == fujitsu::SLOT,
            Self::Lenovo => lenovo::takes_a_url(id),
            _ => false,
        }
    }

    pub fn may_hold_data(self, slot: &Value) -> bool {
        self != Self::Lenovo || self.prefers_slot(slot)
    }

    pub fn insert_came_too_soon(self, error: &Error) -> bool {
        self == Self::Dell && dell::insert_came_too_soon(error)
    }

    pub fn hangs_on_force_restart(self, system: &Value) -> bool {
        matches!(self, Self::Lenovo | Self::Ami) && lenovo::hangs_on_force_restart(system)
    }
}

/// A vendor's own way to the virtual CD, where the standard override does not lead there.
pub enum OwnOverride {
    Dell(dell::Import),
    Fujitsu(Resource),
}

impl OwnOverride {
    pub async fn boot_from_cd(&self, bmc: &Redfish) -> Result<()> {
        match self {
            Self::Dell(import) => import.boot_from_cd(bmc).await,
            Self::Fujitsu(config) => fujitsu::boot_from_cd(bmc, config).await,
        }
    }
}

impl Redfish {
    pub(super) async fn own_override(&self, vendor: Vendor, system: &Value) -> Result<Option<OwnOverride>> {
        Ok(match vendor {
            Vendor::Dell => dell::Import::if_needed(self, system).await?.map(OwnOverride::Dell),
            Vendor::Fujitsu => fujitsu::boot_config(self, system).await?.map(OwnOverride::Fujitsu),
            _ => None,
        })
    }

    pub(super) async fn clear_own_override(&self, vendor: Vendor, system: &Value) -> Result<()> {
        match self.own_override(vendor, system).await? {
            Some(OwnOverride::Dell(import)) => import.boot_normally(self).await,
            Some(OwnOverride::Fujitsu(config)) => fujitsu::boot_normally(self, &config).await,
            None => Ok(()),
        }
    }
}
