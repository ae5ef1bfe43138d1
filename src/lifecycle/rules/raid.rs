//! The rules for `spec.raid`.

use super::broken;
use crate::{
    api::{HardwareRaidVolume, RootDeviceHints},
    lifecycle::Host,
};

pub fn faults(host: &Host) -> Vec<String> {
    let spec = &host.spec;
    let Some(raid) = &spec.raid else { return Vec::new() };
    let hardware = raid.hardware_volumes.as_deref().unwrap_or_default();
    let software = raid.software_volumes.as_deref().unwrap_or_default();
    let roots = || software.iter().filter(|volume| volume.root_volume);
    let has_hints = spec.root_device_hints.as_ref().is_some_and(|hints| *hints != RootDeviceHints::default());
    let with_disks = || hardware.iter().filter(|volume| !volume.physical_disks.is_empty());
    let miscounted = |volume: &HardwareRaidVolume| {
        volume.number_of_physical_disks.is_some_and(|number| number != volume.physical_disks.len() as i64)
    };
    broken([
        (
            !hardware.is_empty() && !software.is_empty(),
            "spec.raid has both hardwareRAIDVolumes and softwareRAIDVolumes; remove one of them",
        ),
        (
            !hardware.is_empty() && host.target().is_ipmi(),
            "spec.raid.hardwareRAIDVolumes cannot be built over IPMI; use a Redfish address, or remove them",
        ),
        (
            with_disks().any(|volume| volume.controller.is_empty()),
            "a volume in spec.raid.hardwareRAIDVolumes has physicalDisks but no controller; name it",
        ),
        (
            with_disks().any(miscounted),
            "a volume in spec.raid.hardwareRAIDVolumes has a numberOfPhysicalDisks that is not that of its \
             physicalDisks; correct or remove it",
        ),
        (roots().count() > 1, "spec.raid.softwareRAIDVolumes has more than one rootVolume; keep one"),
        (
            roots().any(|volume| volume.level != "1"),
            "the rootVolume in spec.raid.softwareRAIDVolumes must have level 1, or the firmware cannot boot from it",
        ),
        (
            roots().next().is_some() && has_hints,
            "both spec.rootDeviceHints and a rootVolume in spec.raid name the root disk; remove one of them",
        ),
    ])
}
