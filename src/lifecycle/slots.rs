//! The provisioning limit, as one host sees it. Only iPXE loads a provisioning network, so only such hosts count.
//!
//! A host stores that it waits, is granted a slot by the controller's queue, and stores that it holds it before its
//! server is touched. The queue is made of nothing but these records, so a restart keeps both the count and the order.

use std::ops::ControlFlow::{Break, Continue};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Decision, Host, Observed, Outcome, Site,
    decision::{Flow, Pass, stop},
    reboot,
    record::NetworkBoot,
    states::inspecting,
};
use crate::api::{Image, State, names};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Demand {
    WaitingSince(Timestamp),
    Held,
}

impl Demand {
    /// Of a stored host. One that could not take its turn lets the others pass.
    pub fn of(host: &Host) -> Option<Self> {
        let asleep = host.defect.is_some() || host.annotation(names::PAUSED).is_some();
        host.record.slot.filter(|demand| *demand == Self::Held || !asleep)
    }
}

/// Continues once the host holds a slot, or needs none.
pub(super) fn take(pass: Pass) -> Flow {
    let by_ipxe = matches!(pass.host.network_boot(), Some(NetworkBoot::Ipxe { .. }));
    match pass.host.record.slot {
        _ if !by_ipxe => Continue(()),
        Some(Demand::Held) => Continue(()),
        None if pass.seen.site.limits.slots.is_some() => {
            pass.save(|host| host.record.slot = Some(Demand::WaitingSince(pass.now)))
        }
        _ if pass.seen.no_slot => stop(Outcome::Delayed),
        // Even with no limit, as the next controller may have one.
        _ => pass.advance(|host| host.record.slot = Some(Demand::Held)),
    }
}

/// Keeps a host where it is, as Metal3 does, if `step` leads into work for which it has no slot.
pub(super) fn admit(pass: Pass, step: Flow) -> Flow {
    let Break(Decision::Advance(next)) = &step else { return step };
    let for_the_agent = match next.state() {
        State::Inspecting => inspecting::wants_the_agent(next),
        State::Provisioning => !next.spec.wanted_image().is_some_and(Image::is_live_iso),
        _ => false,
    };
    // Fencing must not wait. The next state sees to it, and asks for the slot itself.
    if for_the_agent && pass.seen.site.ramdisk_for(next).is_ok() && reboot::Request::of(pass.host).is_none() {
        take(pass)?;
    }
    step
}

/// At the end of a pass. A host that fails keeps nothing from the others, unless its agent works on regardless.
pub(super) fn give_back(host: &mut Host, outcome: &Outcome, seen: &Observed, now: Timestamp) {
    let busy = host.record.agent.as_ref().is_some_and(|boot| boot.is_busy(seen, now));
    let keeps = match outcome {
        Outcome::Delayed => true,
        Outcome::Wait { .. } => matches!(host.state(), State::Inspecting | State::Provisioning | State::Deprovisioning),
        Outcome::Fail(_) => busy && host.record.slot == Some(Demand::Held),
        _ => false,
    };
    host.record.slot.take_if(|_| !keeps);
}

pub(super) fn reason(site: &Site) -> String {
    format!(
        "Waiting for its turn, as PROVISIONING_LIMIT lets {} at a time be inspected, installed or cleaned through iPXE",
        site.limits.slots.map_or(0, u32::from)
    )
}
