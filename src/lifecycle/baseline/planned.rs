//! Changes that are meant. Each is noted in its own host's record before it is made, and touches no other host.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{MAINTENANCE, part::Part, settings};
use crate::{
    api::{State, names},
    lifecycle::{Host, setup::Change},
};

/// Its part of the record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Kept {
    /// That of the baseline. With it, a ConfigMap that is missing is known to have been lost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) taken: Option<Timestamp>,
    /// The parts that planned work may have changed since.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) renew: BTreeSet<Part>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) maintenance: Option<Maintenance>,
    /// The mainboard or a NIC, as an annotation has said since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) replaced: bool,
    /// Counts pieces of work, so that a check from before one is not taken for a check after it.
    pub(super) works: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Maintenance {
    UnderWay,
    Over,
}

/// To be stored with the intent to make `change`.
pub fn expect(host: &mut Host, change: &Change) {
    let kept = &mut host.record.baseline;
    if kept.taken.is_some() {
        kept.renew.extend(touched_by(change));
        kept.works = kept.works.wrapping_add(1);
    }
}

pub(super) fn touched_by(change: &Change) -> Vec<Part> {
    match change {
        // Settings depend on one another, and a new BIOS has new ones.
        Change::Settings(changed) => {
            let governed = changed.keys().flat_map(|name| settings::governed_by(name));
            let with_firmware =
                governed.flat_map(|part| [Some(part), (part == Part::Nics).then_some(Part::NicFirmware)]);
            with_firmware.flatten().chain([Part::Settings, Part::BootSettings]).collect()
        }
        Change::SecureBoot(_) => vec![Part::SecureBoot, Part::BootSettings],
        Change::Flash { component, .. } => match component.as_str() {
            "bios" => vec![Part::BiosVersion, Part::Settings, Part::BootSettings],
            "bmc" => vec![Part::BmcVersion],
            _ => vec![Part::NicFirmware],
        },
        Change::CreateVolume { .. } | Change::DeleteVolume { .. } => vec![Part::Disks, Part::BootSettings],
    }
}

/// The record's part as the host's annotations and state call for it.
pub(super) fn noted(host: &Host) -> Kept {
    let mut kept = host.record.baseline.clone();
    match (host.annotation(MAINTENANCE), kept.maintenance) {
        (Some(_), None | Some(Maintenance::Over)) => {
            (kept.maintenance, kept.works) = (Some(Maintenance::UnderWay), kept.works.wrapping_add(1));
        }
        (None, Some(Maintenance::UnderWay)) => kept.maintenance = Some(Maintenance::Over),
        _ => {}
    }
    if kept.taken.is_none() {
        return kept;
    }
    // These set the boot mode and the boot order.
    if matches!(host.state(), State::Inspecting | State::Provisioning | State::Deprovisioning) {
        kept.renew.insert(Part::BootSettings);
    }
    kept.replaced |= host.annotation(names::HARDWARE_REPLACED).is_some();
    // The baseline was of somebody else's server.
    if host.is_leaving_a_stranger() {
        kept.maintenance.get_or_insert(Maintenance::Over);
    }
    kept
}
