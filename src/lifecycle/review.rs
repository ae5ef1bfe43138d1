//! What can be said against a host's spec and annotations before it is stored: with no BMC, no Secret, no other host,
//! and whatever flags the controller has. No rule is written here; each is asked where a pass asks it.

use jiff::SignedDuration;

use super::{
    Host, Policy, Ramdisk, Site, access, baseline,
    disks::raid,
    firmware, guards, profiles,
    record::Record,
    rules,
    states::provisioning::{coreos, live_iso},
    warnings,
};
use crate::{
    api::{HostSpec, NodeAddress, names},
    identity::{AddressError, BmcAddress},
};

/// Every annotation of a host that the controller reads. `reboot.metal3.io` may also have a key after a slash.
pub const ANNOTATIONS: [&str; 16] = [
    names::PAUSED,
    names::DETACHED,
    names::STATUS,
    names::INSPECT,
    names::HARDWARE_DETAILS,
    names::REBOOT,
    names::RECORD,
    names::HARDWARE_REPLACED,
    names::CONFIRMED_MACHINE,
    names::CD_BOOT_TARGET,
    names::CLEAN_DISKS,
    names::CLEAN_METHOD,
    names::NODE_ADDRESS,
    baseline::ACCEPT,
    baseline::MAINTENANCE,
    firmware::ALL_CLEAR,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Credentials,
    Address,
    Mac,
    Annotation,
    Spec,
    /// The host works, but perhaps not as its author thinks.
    Harmless,
}

/// Each in the words that the host's status would show.
pub fn faults(host: &Host) -> Vec<(Fault, String)> {
    // The record tells what happened to the server, which no edit of the manifest changes.
    let host = &Host { record: Record::default(), ..host.clone() };
    let mut faults = of_access(&host.spec);
    faults.extend(of_annotations(host).into_iter().map(|message| (Fault::Annotation, message)));
    let of_spec = of_rules(host).chain(of_provisioning(host)).map(|message| (Fault::Spec, message));
    let harmless = warnings_at_any_site(host).into_iter().map(|message| (Fault::Harmless, message));
    for (fault, message) in of_spec.chain(harmless) {
        if !faults.iter().any(|(_, said)| message.starts_with(said.as_str())) {
            faults.push((fault, message));
        }
    }
    faults
}

fn of_access(spec: &HostSpec) -> Vec<(Fault, String)> {
    let address = spec.bmc_address().parse::<BmcAddress>();
    let of_address = address.as_ref().err().filter(|_| spec.has_bmc()).map(|error| {
        let fault = if *error == AddressError::Credentials { Fault::Credentials } else { Fault::Address };
        (fault, access::address_fault(error))
    });
    let of_mac = access::mac_fault(spec, address.as_ref().ok()).map(|message| (Fault::Mac, message));
    let names_no_secret = spec.has_bmc() && spec.credentials_name().is_empty();
    let of_secret = names_no_secret.then(|| (Fault::Spec, access::NO_SECRET.to_owned()));
    [of_address, of_mac, of_secret].into_iter().flatten().collect()
}

fn of_annotations(host: &Host) -> Vec<String> {
    let node_address = host.annotation(names::NODE_ADDRESS).and_then(|text| text.parse::<NodeAddress>().err());
    let values = warnings::of_annotation_values(host).map(|(applies, message)| applies.then(|| message.to_owned()));
    [guards::defect(host), Policy::of(host, &Site::default()).err(), node_address.map(|error| error.to_string())]
        .into_iter()
        .chain(values)
        .flatten()
        .collect()
}

fn of_rules(host: &Host) -> impl Iterator<Item = String> {
    let profile = &host.spec.hardware_profile;
    let broken = rules::warnings(host).into_iter().filter(|message| !rules::HARMLESS.contains(&message.as_str()));
    broken.chain(profiles::fault(profile).filter(|_| !profile.is_empty()).map(str::to_owned))
}

fn of_provisioning(host: &Host) -> Option<String> {
    let spec = &host.spec;
    if !spec.wants_provisioning() || spec.externally_provisioned || rules::raid_fault(host).is_some() {
        return None;
    }
    if let Err(message) = coreos::check(spec) {
        return Some(message);
    }
    match spec.wanted_image().filter(|image| image.is_live_iso()) {
        Some(image) => live_iso::check(host, &spec.bmc_address().parse::<BmcAddress>().ok()?, image).err(),
        // By default every disk may be cleaned, which allows the most.
        None => raid::Request::of(spec, Policy::of(host, &Site::default()).ok()?).err(),
    }
}

/// Those that depend on flags are given either only with a ramdisk or only without one.
fn warnings_at_any_site(host: &Host) -> Vec<String> {
    let ramdisk = Ramdisk { architecture: String::new(), secure_boot: false, boot_limit: SignedDuration::ZERO };
    let with_ramdisk = warnings::of(host, &Site { ramdisk: Some(ramdisk), ..Site::default() });
    warnings::of(host, &Site::default()).into_iter().filter(|warning| with_ramdisk.contains(warning)).collect()
}
