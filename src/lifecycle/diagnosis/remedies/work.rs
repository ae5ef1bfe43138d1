//! For a host whose work on its server has stopped.

use serde_json::json;

use super::edited;
use crate::{
    api::{CleaningMode, InspectionMode, names},
    lifecycle::{
        Host,
        diagnosis::{Command, Cure},
        firmware,
    },
    text,
};

/// Whatever the last failure was.
pub fn try_again(host: &Host) -> Option<Cure> {
    let patch = json!({ "status": { "provisioningFailCount": 0 } }).to_string();
    let words = ["patch", "bmh", &host.name.name, "--subresource", "status", "--type", "merge", "-p", &patch];
    let advice = "Provisioning has stopped. Once the last failure is mended, start it again";
    let has_stopped = host.status.error_message.starts_with("provisioning failed ");
    has_stopped.then(|| Cure::run(advice, Command::in_namespace(&words)).resuming(host))
}

/// Whatever the deletion waits for.
pub fn give_up_waiting(host: &Host) -> Option<Cure> {
    let cure = || Cure::run("To let the host go without its server", Command::annotate(host, names::DETACHED, ""));
    (host.deleted && host.has_finalizer).then(|| cure().warn("The server keeps its data, and may go on running"))
}

pub fn switch_on(host: &Host) -> Cure {
    Cure::patch(&edited(host, |spec| spec.online = true), "Let the server run", json!({ "online": true }))
}

pub fn keep_it_on(host: &Host) -> Option<Cure> {
    Some(switch_on(host))
}

pub fn allow_power_off(host: &Host) -> Option<Cure> {
    let next = edited(host, |spec| spec.disable_power_off = false);
    let cure = Cure::patch(&next, "Allow the server to be switched off", json!({ "disablePowerOff": false }));
    Some(cure.warn("This can cut the power at once"))
}

pub fn withdraw_the_reboot(host: &Host) -> Option<Cure> {
    let advice = "Remove the annotation. Add it again only if the server has not restarted";
    Some(Cure::unannotate(host, advice, names::REBOOT))
}

pub fn skip_inspection(host: &Host) -> Option<Cure> {
    let next = edited(host, |spec| spec.inspection_mode = Some(InspectionMode::Disabled));
    Some(Cure::patch(&next, "To go on without an inventory", json!({ "inspectionMode": "disabled" })))
}

pub fn remove_firmware(host: &Host) -> Option<Cure> {
    Some(Cure::patch(host, "Remove the field", json!({ "firmware": null })))
}

pub fn edit_settings(host: &Host) -> Option<Cure> {
    let command = Command::in_namespace(&["edit", "hostfirmwaresettings", &host.name.name]);
    Some(Cure::run("Change the settings", command).resuming(host))
}

pub fn edit_updates(host: &Host) -> Option<Cure> {
    let command = Command::in_namespace(&["edit", "hostfirmwarecomponents", &host.name.name]);
    Some(Cure::run("Change the update's URL, or remove it and add it again", command).resuming(host))
}

pub fn say_the_bmc_is_idle(host: &Host) -> Option<Cure> {
    let cure = Cure::annotate(host, "If you see on the BMC that nothing runs", firmware::ALL_CLEAR, "");
    Some(cure.warn("The power can then be cut, which can ruin a server in the middle of a flash"))
}

pub fn use_plain_uefi(host: &Host) -> Option<Cure> {
    Some(Cure::patch(host, "To do without Secure Boot", json!({ "bootMode": "UEFI" })))
}

pub fn set_image_url(host: &Host) -> Option<Cure> {
    let next = edited(host, |spec| spec.image.iter_mut().for_each(|image| image.url = "<URL>".into()));
    Some(Cure::patch(&next, "Correct the image's URL", json!({ "image": { "url": "<URL>" } })))
}

pub fn set_checksum(host: &Host) -> Option<Cure> {
    let spec = json!({ "image": { "checksum": "<SHA-256>", "checksumType": null } });
    Some(Cure::patch(host, "Give the digest of the file as it is served", spec))
}

pub fn restore_the_image(host: &Host) -> Option<Cure> {
    let (advice, done) = ("To keep the system, put the old image back", &host.status.provisioning);
    let (image, deploy) = (done.image.as_ref().filter(|image| !image.url.is_empty()), done.custom_deploy.as_ref());
    let is_secret = |url: &str| text::without_secrets(url, &[]) != url;
    if (image.is_none() && deploy.is_none()) || image.is_some_and(|it| is_secret(&it.url) || is_secret(&it.checksum)) {
        return Some(Cure::run(advice, Command::in_namespace(&["edit", "bmh", &host.name.name])));
    }
    // A merge patch would keep the new image's fields where the old one has none.
    let image = image.map(
        |it| json!({ "url": it.url, "checksum": it.checksum, "checksumType": it.checksum_type, "format": it.format }),
    );
    let command = Command::patch(host, json!({ "image": image, "customDeploy": deploy }));
    Some(Cure::run(advice, command))
}

pub fn remove_the_image(host: &Host) -> Option<Cure> {
    let advice = "To give the system up, remove the image, and set it again once the host is available";
    let command = Command::patch(host, json!({ "image": null, "customDeploy": null }));
    Some(Cure::run(advice, command).warn("This cuts the power, and can erase disks"))
}

pub fn name_the_root_disk(host: &Host) -> Option<Cure> {
    // Not a merge, as all hints that are given must hold.
    let patch = json!([{ "op": "add", "path": "/spec/rootDeviceHints", "value": { "serialNumber": "<SERIAL>" } }]);
    let command = Command::in_namespace(&["patch", "bmh", &host.name.name, "--type", "json", "-p", &patch.to_string()]);
    Some(Cure::run("Name the root disk", command).resuming(host))
}

pub fn skip_cleaning(host: &Host) -> Option<Cure> {
    let next = edited(host, |spec| spec.automated_cleaning_mode = CleaningMode::Disabled);
    Some(Cure::patch(&next, "To go on without cleaning", json!({ "automatedCleaningMode": "disabled" })))
}

pub fn allow_cleaning(host: &Host) -> Option<Cure> {
    let cure = Cure::annotate(host, "To have the disks erased", names::CLEAN_DISKS, "all");
    Some(cure.warn("Every disk is then erased, data disks too"))
}
