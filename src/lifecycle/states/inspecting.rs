//! `inspecting`: the inventory comes from the BMC, so the server is not touched.

use jiff::Timestamp;

use crate::{
    api::{ErrorType, State, names},
    lifecycle::{
        Host, Need,
        decision::{Flow, Pass, Retry, Verified, fail, observe},
    },
};

pub fn enter(host: &mut Host, now: Timestamp) {
    if is_requested(host) {
        host.annotations.remove(names::INSPECT);
    }
    host.announce("InspectionStarted", "Inspection started");
    host.enter(State::Inspecting, now);
}

pub fn skip(host: &mut Host, now: Timestamp) {
    host.announce("InspectionSkipped", "Inspection is disabled");
    host.enter(State::Preparing, now);
}

pub fn is_requested(host: &Host) -> bool {
    host.annotation(names::INSPECT) == Some("") && !host.inspection_disabled()
}

pub fn step(pass: Pass, machine: &Verified) -> Flow {
    if pass.host.inspection_disabled() {
        return pass.advance(|host| skip(host, pass.now));
    }
    // The NICs that inspection will report must be claimed first.
    machine.fully_identified()?;
    match &pass.seen.inventory {
        None => observe(Need::Inventory { system: machine.reading.system.clone() }),
        Some(Err(failure)) => fail(ErrorType::Inspection, format!("Inspection failed: {failure}"), Retry::BackOff),
        Some(Ok(inventory)) => pass.advance(|host| {
            let mut hardware = inventory.hardware.clone();
            let boot_mac = host.target().boot_mac;
            for nic in &mut hardware.nics {
                nic.pxe = boot_mac.is_some() && nic.mac.parse().ok() == boot_mac;
            }
            host.status.hardware = Some(hardware);
            host.record.uninspected = inventory.withheld.iter().map(|collection| collection.to_string()).collect();
            host.announce("InspectionComplete", "Inspected through the BMC");
            host.enter(State::Preparing, pass.now);
        }),
    }
}
