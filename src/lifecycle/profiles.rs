//! Hardware profiles: each is only a name for a default root device hint.

use super::{Host, disks::raid};
use crate::{api::RootDeviceHints, identity::BmcAddress};

/// The profile in the status, else the one asked for, else that of the address's scheme.
pub fn name_for(host: &Host) -> &str {
    let is_libvirt = || host.spec.bmc_address().parse().is_ok_and(|address: BmcAddress| address.scheme == "libvirt");
    match [&host.status.hardware_profile, &host.spec.hardware_profile].into_iter().find(|name| !name.is_empty()) {
        Some(name) => name,
        None if is_libvirt() => "libvirt",
        None => "unknown",
    }
}

pub fn is_default(host: &Host) -> bool {
    name_for(host) == "unknown"
}

pub fn hints(profile: &str) -> Option<RootDeviceHints> {
    let (device_name, hctl) = match profile {
        "unknown" => ("/dev/sda", ""),
        "libvirt" => ("/dev/vda", ""),
        "openstack" => ("/dev/vdb", ""),
        "dell" => ("", "0:0:0:0"),
        "dell-raid" => ("", "0:2:0:0"),
        "empty" => ("", ""),
        _ => return None,
    };
    Some(RootDeviceHints { device_name: device_name.into(), hctl: hctl.into(), ..RootDeviceHints::default() })
}

pub fn fault(profile: &str) -> Option<&'static str> {
    let rule = "spec.hardwareProfile must be unknown, libvirt, openstack, dell, dell-raid or empty";
    hints(profile).is_none().then_some(rule)
}

pub fn effective_hints(host: &Host) -> Option<RootDeviceHints> {
    let on_raid = raid::volumes(&host.spec).iter().any(|volume| volume.root_volume);
    host.spec.root_device_hints.clone().or_else(|| hints(name_for(host)).filter(|_| !on_raid))
}
