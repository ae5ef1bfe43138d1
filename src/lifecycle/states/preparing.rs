//! `preparing`: a host does not become available without the firmware, BIOS settings and RAID that it asks for.

use super::{available, inspecting};
use crate::{
    api::{ErrorType, FirmwareConfig, Raid, SoftwareRaidVolume, State},
    lifecycle::{
        Host,
        decision::{Flow, Pass, Retry, Verified, fail},
        firmware, profiles, reboot,
    },
};

const USE_SETTINGS: &str = "spec.firmware is not supported; remove it, and put BIOS settings in the HostFirmwareSettings \
                            that has the host's name";

pub fn step(pass: Pass, machine: &Verified) -> Flow {
    inspecting::close_the_job(pass)?;
    let (host, record) = (pass.host, &pass.host.record);
    let failure =
        if asks_the_old_way(host) { Some((USE_SETTINGS, Retry::OnChange)) } else { firmware::prepare(pass, machine)? };
    if let Some((message, retry)) = failure {
        // A forced reboot needs both halves. `online: false` alone stops nothing, as somebody may be in the set-up.
        let power_matters = host.spec.online || record.power.is_some() || reboot::Request::of(host).is_some();
        if power_matters && record.os.is_none() && record.operation.is_none() {
            available::idle(pass, machine)?;
        }
        return fail(ErrorType::Preparation, message, retry);
    }
    pass.advance(|host| {
        host.status.provisioning.root_device_hints = profiles::effective_hints(host);
        if software_raid_differs(host) {
            let volumes = host.spec.raid.as_ref().and_then(|raid| raid.software_volumes.clone());
            host.status.provisioning.raid.get_or_insert_default().software_volumes = volumes;
        }
        host.enter(State::Available, pass.now);
    })
}

/// As far as the host itself can tell. `firmware` looks at the objects that go with it.
pub fn is_needed(host: &Host) -> bool {
    asks_the_old_way(host)
        || firmware::is_raid_pending(host)
        || software_raid_differs(host)
        || host.status.provisioning.root_device_hints != profiles::effective_hints(host)
}

fn asks_the_old_way(host: &Host) -> bool {
    host.spec.firmware.as_ref().is_some_and(|firmware| *firmware != FirmwareConfig::default())
}

/// Here it is only noted: the agent builds it when it installs an image.
fn software_raid_differs(host: &Host) -> bool {
    fn volumes(raid: &Option<Raid>) -> &[SoftwareRaidVolume] {
        raid.as_ref().and_then(|raid| raid.software_volumes.as_deref()).unwrap_or_default()
    }
    volumes(&host.spec.raid) != volumes(&host.status.provisioning.raid)
}
