//! The rules for a host's name and the rest of its spec. None repeats a field, which may hold a password.

use std::collections::HashSet;

use url::Url;
use uuid::Uuid;

use super::broken;
use crate::{
    api::{BootMode, FirmwareConfig, Image, InspectionMode, NetworkInterface, State},
    identity::Mac,
    lifecycle::Host,
};

const FAST_OVER_IPMI: &str = "spec.inspectionMode is fast, which finds nothing over IPMI";
const NO_MAC: &str =
    "spec.bootMACAddress is not set and inspection is disabled, so a mistyped BMC address would go unnoticed";
const NO_URL: &str = "spec.image.url is empty, which means no image";

/// The faults that our CRD lets through and that stop no work.
pub const HARMLESS: [&str; 3] = [FAST_OVER_IPMI, NO_MAC, NO_URL];

pub fn faults(host: &Host) -> Vec<String> {
    let (spec, is_ipmi) = (&host.spec, host.target().is_ipmi());
    let disk_image = spec.wanted_image().filter(|image| !image.is_live_iso());
    let mut secrets = [&spec.user_data, &spec.network_data, &spec.meta_data].into_iter().flatten();
    let device = spec.root_device_hints.as_ref().map_or("", |hints| hints.device_name.trim());
    let mut faults = broken([
        (Uuid::try_parse(&host.name.name).is_ok(), "the host's name is a UUID, which Metal3 would refuse"),
        (
            is_ipmi && spec.boot_mode == Some(BootMode::UefiSecureBoot),
            "spec.bootMode is UEFISecureBoot, which cannot be switched on over IPMI",
        ),
        (is_ipmi && spec.inspection_mode == Some(InspectionMode::Fast), FAST_OVER_IPMI),
        (
            !spec.bmc_address().is_empty() && spec.boot_mac_address.trim().is_empty() && host.inspection_disabled(),
            NO_MAC,
        ),
        (
            // There it is an error.
            *host.state() != State::Preparing
                && spec.firmware.as_ref().is_some_and(|firmware| *firmware != FirmwareConfig::default()),
            "spec.firmware has no effect; put the settings in the host's HostFirmwareSettings",
        ),
        (
            spec.disable_power_off && !spec.online,
            "spec.online is false with spec.disablePowerOff, so a server that runs is not stopped, and none is started \
             for inspection",
        ),
        (
            secrets.any(|secret| !secret.namespace.is_empty() && secret.namespace != host.name.namespace),
            "spec.userData, networkData and metaData must be in the host's own namespace",
        ),
        (
            !device.is_empty() && !is_device_name(device),
            "spec.rootDeviceHints.deviceName must be /dev/NAME or /dev/disk/by-path/NAME",
        ),
        (spec.image.as_ref().is_some_and(|image| image.url.is_empty() && *image != Image::default()), NO_URL),
        (
            disk_image.is_some_and(|image| image.oci_reference().is_none() && image.checksum.trim().is_empty()),
            "spec.image.checksum is missing, so the image cannot be installed",
        ),
        (
            spec.network_interfaces.iter().any(|nic| nic.name.is_empty() == nic.mac_address.is_empty()),
            "each entry of spec.networkInterfaces must have either name or macAddress",
        ),
        (repeats_a_nic(&spec.network_interfaces), "spec.networkInterfaces repeats a name or a macAddress"),
    ]);
    faults.extend(spec.wanted_image().and_then(url_fault));
    faults
}

pub fn url_fault(image: &Image) -> Option<String> {
    let on_the_web = Url::parse(&image.url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    if !image.is_live_iso() {
        let good = on_the_web || image.oci_reference().is_some();
        return (!good).then(|| "spec.image.url must be an http://, https:// or oci:// URL".into());
    }
    // The BMC gets the URL as written, so it must be right without a parser's repairs.
    let plain = image.url.contains("://") && !image.url.contains(|c: char| c.is_whitespace() || c.is_control());
    (!plain || !on_the_web)
        .then(|| "spec.image.url must be an http:// or https:// URL, without spaces, that the BMC can reach".into())
}

pub fn is_device_name(device: &str) -> bool {
    let device = device.to_lowercase();
    let name = device.strip_prefix("/dev/disk/by-path/").or(device.strip_prefix("/dev/"));
    name.is_some_and(|name| !name.is_empty() && !name.contains('/'))
}

fn repeats_a_nic(nics: &[NetworkInterface]) -> bool {
    let mac = |text: &str| text.parse::<Mac>().map_or_else(|_| text.to_lowercase(), |mac| mac.to_string());
    let names = nics.iter().flat_map(|nic| [nic.name.to_lowercase(), mac(&nic.mac_address)]);
    let mut seen = HashSet::new();
    names.filter(|name| !name.is_empty()).any(|name| !seen.insert(name))
}
