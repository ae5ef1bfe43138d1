//! `inspecting`: the inventory comes from the agent where it can run, and otherwise from the BMC.

use std::ops::ControlFlow::Continue;

use jiff::{SignedDuration, Timestamp};

use crate::{
    api::{ErrorType, Hardware, InspectionMode, State, names},
    lifecycle::{
        Host, Inventory, Need, Ramdisk,
        agent::{self, Plan, Work},
        decision::{Flow, Pass, Retry, Verified, fail, observe},
        inventory, reboot, setback,
    },
    protocol::{JobState, Task},
};

const AGENT_LIMIT: SignedDuration = SignedDuration::from_mins(10);
const PURPOSE: &str = "inspect";

pub fn enter(host: &mut Host, now: Timestamp) {
    if is_requested(host) {
        host.annotations.remove(names::INSPECT);
    }
    host.enter(State::Inspecting, now);
    reboot::discard(host);
    host.announce("InspectionStarted", "Inspection started");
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
    // A crash may have kept it from going as inspection started, and this inspection answers it.
    if is_requested(pass.host) {
        return pass.save(|host| drop(host.annotations.remove(names::INSPECT)));
    }
    match pass.seen.site.ramdisk_for(pass.host) {
        Ok(ramdisk) if wants_the_agent(pass.host) => through_the_agent(pass, machine, ramdisk),
        _ => through_the_bmc(pass, machine),
    }
}

pub fn wants_the_agent(host: &Host) -> bool {
    let (spec, record) = (&host.spec, &host.record);
    // A host whose status was lost may be here with a system on its server.
    let may_restart = record.os.is_none() && record.operation.is_none();
    let may_stop_again = spec.online || !spec.disable_power_off;
    may_restart && may_stop_again && spec.inspection_mode != Some(InspectionMode::Fast)
}

fn through_the_bmc(pass: Pass, machine: &Verified) -> Flow {
    // The NICs that inspection will report must be claimed first.
    machine.fully_identified()?;
    match &pass.seen.inventory {
        None => observe(Need::Inventory { system: machine.reading.system.clone() }),
        Some(Err(failure)) => fail(ErrorType::Inspection, format!("Inspection failed: {failure}"), Retry::BackOff),
        Some(Ok(inventory)) => pass.advance(|host| {
            take_from_bmc(host, inventory);
            complete(host, "the BMC", pass.now);
        }),
    }
}

fn through_the_agent(pass: Pass, machine: &Verified, ramdisk: &Ramdisk) -> Flow {
    let work = Work { ramdisk, purpose: PURPOSE.into(), limit: AGENT_LIMIT };
    let plan = || Plan { task: Task::Inspect, activity: "Inspecting".into(), host: pass.changed(|_| {}) };
    let JobState::Inspected(found) = work.run(pass, machine, |_| Continue(plan()))? else {
        return setback::suffer(pass, "the agent sent no inventory", agent::end_boot);
    };
    pass.save(|host| {
        host.record.uninspected.clear();
        let mut hardware = inventory::storable(found);
        if hardware.hostname.is_empty() {
            hardware.hostname.clone_from(&host.name.name);
        }
        take(host, hardware);
        complete(host, "the agent", pass.now);
    })
}

/// For the next state. The record is stored first, so a crash could otherwise leave `inspecting` without its result.
pub fn close_the_job(pass: Pass) -> Flow {
    let job = pass.host.record.agent.as_ref().and_then(|boot| boot.job.as_ref());
    if job.is_some_and(|job| job.purpose == PURPOSE) { pass.advance(Work::close) } else { Continue(()) }
}

pub fn take_from_bmc(host: &mut Host, inventory: &Inventory) {
    host.record.uninspected = inventory.withheld.iter().map(|collection| collection.to_string()).collect();
    take(host, inventory.hardware.clone());
}

fn take(host: &mut Host, mut hardware: Hardware) {
    let boot_mac = host.target().boot_mac;
    for nic in &mut hardware.nics {
        nic.pxe = boot_mac.is_some() && nic.mac.parse().ok() == boot_mac;
    }
    host.status.hardware = Some(hardware);
}

fn complete(host: &mut Host, source: &str, now: Timestamp) {
    host.announce("InspectionComplete", format!("Inspected through {source}"));
    host.enter(State::Preparing, now);
}
