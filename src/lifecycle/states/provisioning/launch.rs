//! From a disk that has been written to a server that runs it.

use crate::lifecycle::{
    Effect, agent,
    decision::{Flow, Pass, Verified},
    firmware,
    reboot::restart,
    record::{DiskStep, Step},
};

/// Continues once the server is on, having started from the disk.
pub fn step(pass: Pass, machine: &Verified, step: DiskStep) -> Flow {
    let mode = pass.host.status.provisioning.boot_mode.unwrap_or_default();
    let boot_from_disk = || {
        firmware::set_secure_boot(pass, machine, mode)?;
        pass.require(machine, Effect::BootFromDisk(mode), "Setting the server to boot from its disk")
    };
    if step == DiskStep::Launch {
        return restart::start(pass, machine, boot_from_disk);
    }
    restart::wind_down(pass, machine)?;
    agent::dismiss(pass, machine)?;
    boot_from_disk()?;
    pass.advance(|host| {
        host.record.move_on(Step::Disk(DiskStep::Launch));
        restart::owe(host, machine);
    })
}
