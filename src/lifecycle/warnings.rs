//! What a user should know although it stops nothing, above all parts of a host that have no effect.

use super::{CdTarget, Host, Policy, Site, attachments, baseline, firmware, inventory, reboot, rules, site::Obstacle};
use crate::api::{Image, InspectionMode, SecretRef, State, names};

pub fn of(host: &Host, site: &Site) -> Vec<String> {
    let spec = &host.spec;
    let obstacle = site.ramdisk_for(host).err();
    let no_ramdisk = obstacle == Some(Obstacle::NoRamdisk);
    let live_iso = spec.wanted_image().filter(|image| image.is_live_iso());
    let iso_has = |field: fn(&Image) -> bool| live_iso.is_some_and(field);
    let config_drive = [&spec.user_data, &spec.network_data, &spec.meta_data];
    let config_drive = config_drive.into_iter().flatten().any(|secret| !secret.name.is_empty());
    let provisioned = host.state().is_provisioned();
    let found_arch = host.status.hardware.as_ref().map_or("", |hardware| hardware.cpu.arch.as_str());
    let claim = host.record.claim.as_ref();
    let fingerprint = claim.map(|claim| &claim.fingerprint);
    let agent_saw = |mac| claim.is_some_and(|claim| claim.agent_macs.contains(&mac));
    let unlisted_mac = fingerprint
        .zip(host.target().boot_mac.filter(|mac| !agent_saw(*mac)))
        .is_some_and(|(found, mac)| mac.identifies_a_machine() && !found.macs.is_empty() && !found.macs.contains(&mac));

    let uninspected = format!(
        "status.hardware lacks what the BMC would not show ({}); the annotation inspect.metal3.io asks again",
        host.record.uninspected.join(", ")
    );

    let wants_the_agent =
        !host.inspection_disabled() && spec.inspection_mode != Some(InspectionMode::Fast) && !provisioned;
    let agentless = obstacle.as_ref().filter(|_| wants_the_agent && !no_ramdisk);
    let agentless = agentless.map(|obstacle| format!("inspection asks only the BMC, because {obstacle}"));
    let misspelt_cleaning = Policy::of(host, site).err();

    let coreos = spec.wanted_custom_deploy().is_some_and(|deploy| deploy.method == "install_coreos");
    let named = |secret: &Option<SecretRef>| secret.as_ref().is_some_and(|secret| !secret.name.is_empty());
    let done = &host.status.provisioning;
    let half_done = done.custom_deploy.as_ref().is_none_or(|deploy| deploy.method.is_empty())
        || done.image.as_ref().is_none_or(|image| image.url.is_empty());
    let wants_both = spec.wanted_custom_deploy().is_some() && spec.wanted_image().is_some();

    let [bad_cd_target, bad_inspect] = of_annotation_values(host);
    let rules = [
        (
            coreos && !provisioned && !named(&spec.user_data),
            "spec.userData is not set, so CoreOS gets no Ignition config and nobody can log in",
        ),
        (coreos && named(&spec.meta_data), "install_coreos takes only local-hostname from spec.metaData"),
        (
            *host.state() == State::Provisioned && wants_both && half_done,
            "adding spec.image to spec.customDeploy, or the reverse, has no effect until the host is provisioned again",
        ),
        (!spec.taints.is_empty(), "spec.taints has no effect"),
        (!spec.network_interfaces.is_empty(), "spec.networkInterfaces has no effect"),
        (
            no_ramdisk && !spec.preprovisioning_network_data_name.is_empty(),
            "spec.preprovisioningNetworkDataName has no effect without a ramdisk",
        ),
        (
            no_ramdisk && spec.inspection_mode == Some(InspectionMode::Agent),
            "spec.inspectionMode is agent, but without a ramdisk only the BMC is asked",
        ),
        (live_iso.is_some() && config_drive, "spec.userData, networkData and metaData have no effect on a live ISO"),
        (live_iso.is_some() && spec.root_device_hints.is_some(), "spec.rootDeviceHints has no effect on a live ISO"),
        (iso_has(|image| !image.checksum.is_empty()), "spec.image.checksum is not checked for a live ISO"),
        (
            spec.wanted_image()
                .is_some_and(|image| image.oci_auth_secret_name.is_some() && !image.url.starts_with("oci://")),
            "spec.image.ociAuthSecretName has no effect on a URL that is not oci://",
        ),
        (
            *host.state() == State::Available && spec.wants_provisioning() && !spec.online,
            "provisioning starts only when spec.online is true",
        ),
        (
            !spec.architecture.is_empty() && !found_arch.is_empty() && spec.architecture != found_arch,
            "spec.architecture differs from status.hardware.cpu.arch",
        ),
        (
            host.record.os_in_doubt,
            "the host was restored as provisioned, but its server was off; if it was deprovisioned since it was saved, \
             remove spec.image and set it again",
        ),
        (
            host.record.no_loader,
            "the image has no UEFI boot loader, so the server may not start it; use an image made for UEFI, or install it \
             again with bootMode: legacy",
        ),
        bad_cd_target,
        (!host.record.uninspected.is_empty(), &uninspected),
        (unlisted_mac, "the BMC does not list spec.bootMACAddress among this server's NICs"),
        (
            claim.is_some_and(|claim| {
                claim.fingerprint.is_blank() || (claim.target.is_ipmi() && claim.fingerprint.uuid.is_none())
            }),
            "the BMC reports no UUID, serial number or MAC, so another server at this address would go unnoticed",
        ),
        (
            host.annotation(names::INSPECT) == Some("") && (provisioned || host.inspection_disabled()),
            "the annotation inspect.metal3.io waits until the host is available, with inspection enabled",
        ),
        (
            host.annotation(names::INSPECT) == Some("disabled")
                && matches!(spec.inspection_mode, Some(InspectionMode::Agent | InspectionMode::Fast)),
            "spec.inspectionMode has no effect, because the annotation inspect.metal3.io is \"disabled\"",
        ),
        bad_inspect,
    ];
    let applying = rules.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning.to_owned());
    applying
        .chain(agentless)
        .chain(misspelt_cleaning)
        .chain(super::disks::raid::warnings(host))
        .chain(reboot::warnings(host))
        .chain(inventory::warnings(host))
        .chain(rules::warnings(host))
        .chain(attachments::warnings(host))
        .chain(firmware::warnings(host))
        .chain(baseline::warnings(host))
        .collect()
}

/// Whether each applies, and its words.
pub fn of_annotation_values(host: &Host) -> [(bool, &'static str); 2] {
    [
        (
            host.annotation(names::CD_BOOT_TARGET).is_some() && CdTarget::of(host).is_none(),
            "the annotation rackwright.dev/cd-boot-target must be Cd or UsbCd",
        ),
        (
            !matches!(host.annotation(names::INSPECT), None | Some("" | "disabled")),
            "the annotation inspect.metal3.io must be empty or \"disabled\"",
        ),
    ]
}
