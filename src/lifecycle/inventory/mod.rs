//! `status.hardware` apart from inspection: given by hand, kept through a move, and shown with the Node's addresses.
//!
//! In a [`Host`] it is always the bare inventory. The addresses are added as the status is written and taken off as it
//! is read, so no decision sees them.

mod addresses;
mod details;

use std::ops::ControlFlow::Continue;

pub use details::{import, storable};

use super::{
    Host, Need,
    decision::{Flow, Pass, Verified, observe},
    record::KeptInventory,
    states::inspecting,
};
use crate::api::{Hardware, NodeAddress, NodeAddressError, State, names};

/// All of an object's annotations must fit in 256 KiB.
const MAX_KEPT_BYTES: usize = 64 << 10;

/// Puts right what was read from the status.
pub fn recover(host: &mut Host) {
    let kept = &mut host.record.inventory;
    if kept.addressed || host.status.hardware.is_none() {
        host.status.hardware = kept.hardware.as_deref().cloned();
    }
    let registered = host.status.provisioning.state.is_past_registering();
    kept.lost = (kept.lost || (host.record.restored && registered)) && host.status.hardware.is_none();
}

/// What the record is to say when `host` is stored.
pub fn to_keep(host: &Host) -> KeptInventory {
    let (kept, found) = (&host.record.inventory, host.status.hardware.as_ref());
    if found.is_some_and(|found| kept.hardware.as_deref() != Some(found) && is_too_large(found)) {
        return KeptInventory::default();
    }
    let addressed = kept.addressed || matches!(node_address(host), Some(Ok(_)));
    // Only what the BMC could not tell again is worth a write.
    let hardware = found.filter(|found| {
        addressed
            || host.inspection_disabled()
            || !found.hostname.is_empty()
            || found.nics.iter().any(|nic| !nic.ip.is_empty())
    });
    let inspected = match host.state() {
        State::New | State::Unmanaged | State::Registering => kept.inspected,
        state => *state != State::Inspecting,
    };
    KeptInventory {
        hardware: hardware.cloned().map(Box::new),
        inspected: inspected && hardware.is_some(),
        addressed,
        lost: kept.lost && found.is_none(),
    }
}

/// What the status is to show, given what the stored record has kept.
pub fn to_show(host: &Host, kept: &KeptInventory) -> Option<Hardware> {
    match node_address(host) {
        Some(Ok(address)) if kept.addressed && address != NodeAddress::default() => {
            Some(addresses::added(host.status.hardware.clone().unwrap_or_default(), &address, host.target().boot_mac))
        }
        _ => host.status.hardware.clone(),
    }
}

/// Asks the BMC for an inventory that was lost in a move. A failure is no reason to stop managing the host.
pub fn regain(pass: Pass, machine: &Verified) -> Flow {
    if !is_lost(pass.host) {
        return Continue(());
    }
    machine.fully_identified()?;
    match &pass.seen.inventory {
        None => observe(Need::Inventory { system: machine.reading.system.clone() }),
        Some(Err(_)) => Continue(()),
        Some(Ok(inventory)) => pass.advance(|host| {
            inspecting::take_from_bmc(host, inventory);
            host.announce("UpdateHardwareDetails", "The host arrived without an inventory, so the BMC was asked");
        }),
    }
}

pub fn warnings(host: &Host) -> impl Iterator<Item = String> {
    let address = node_address(host).and_then(|address| match address {
        Err(error) => Some(format!("{error}, so it is ignored")),
        Ok(_) if host.status.hardware.as_ref().is_some_and(is_too_large) => {
            Some(format!("the inventory is too large for the annotation {} to be shown in it", names::NODE_ADDRESS))
        }
        Ok(_) => None,
    });
    let lost = is_lost(host).then(|| "the host arrived without status.hardware, and the BMC has yet to give it".into());
    address.into_iter().chain(lost)
}

fn is_lost(host: &Host) -> bool {
    host.record.inventory.lost && host.status.hardware.is_none() && !host.inspection_disabled()
}

fn is_too_large(hardware: &Hardware) -> bool {
    !serde_json::to_vec(hardware).is_ok_and(|json| json.len() <= MAX_KEPT_BYTES)
}

fn node_address(host: &Host) -> Option<Result<NodeAddress, NodeAddressError>> {
    host.annotation(names::NODE_ADDRESS).map(str::parse)
}
