//! `preparing`: a host that asks for RAID or BIOS settings must not become available without them.

use super::available;
use crate::{
    api::{ErrorType, FirmwareConfig, State},
    lifecycle::{
        Host,
        decision::{Flow, Pass, Retry, Verified, fail},
        profiles, reboot,
    },
};

pub fn step(pass: Pass, machine: &Verified) -> Flow {
    let (host, record) = (pass.host, &pass.host.record);
    if let Some(field) = unsupported(host) {
        // A forced reboot needs both halves. `online: false` alone stops nothing, as somebody may be in the set-up.
        let power_matters = host.spec.online || record.power.is_some() || reboot::Request::of(host).is_some();
        if power_matters && record.os.is_none() && record.operation.is_none() {
            available::idle(pass, machine)?;
        }
        let message = format!("{field} is not supported yet; set the server up by other means and remove the field");
        return fail(ErrorType::Preparation, message, Retry::OnChange);
    }
    pass.advance(|host| {
        host.status.provisioning.root_device_hints = profiles::effective_hints(host);
        host.enter(State::Available, pass.now);
    })
}

pub fn is_needed(host: &Host) -> bool {
    unsupported(host).is_some() || host.status.provisioning.root_device_hints != profiles::effective_hints(host)
}

pub fn unsupported(host: &Host) -> Option<&'static str> {
    let applied = host.status.provisioning.raid.clone().unwrap_or_default();
    let raid = host.spec.raid.as_ref().is_some_and(|raid| {
        let hardware = raid.hardware_volumes.is_some() && raid.hardware_volumes != applied.hardware_volumes;
        let software = raid.software_volumes.as_ref().is_some_and(|volumes| !volumes.is_empty());
        hardware || (software && raid.software_volumes != applied.software_volumes)
    });
    let firmware = host.spec.firmware.as_ref().is_some_and(|firmware| *firmware != FirmwareConfig::default());
    raid.then_some("spec.raid").or(firmware.then_some("spec.firmware"))
}
