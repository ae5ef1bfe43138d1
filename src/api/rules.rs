//! The rules of Metal3's webhook that the API server can check by itself. The controller checks them too.
//!
//! The API server skips a rule whose field an update leaves alone, so what was stored earlier stays editable. A rule on
//! the whole object or spec has to excuse that itself. One on a list needs a bound on the list, or it counts as too costly.

use serde_json::{Value, json};

/// A field as a path of names, where `[]` is any item of a list, and a rule for it.
pub type Rule = (&'static str, Value);

/// No scheme means IPMI.
const IPMI: &str = "has(self.bmc) && self.bmc.address.matches('^(ipmi:|libvirt:|[^:]+$|[0-9.]+:[0-9]+$)')";
const SAME_ADDRESS: &str = "has(oldSelf.value().bmc) && oldSelf.value().bmc.address == self.bmc.address";

pub fn of_hosts() -> Vec<Rule> {
    let uuid = "self.metadata.name.matches('^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$|^[0-9a-f]{32}$')";
    let name = json!({
        "rule": format!("oldSelf.hasValue() || !{uuid}"),
        "optionalOldSelf": true,
        "message": "a host's name must not be a UUID",
    });
    [("", name)]
        .into_iter()
        .chain(across_the_spec())
        .chain(of_fields())
        .chain(of_raid())
        .chain(of_interfaces())
        .collect()
}

pub fn of_subscriptions() -> Vec<Rule> {
    vec![
        ("spec", rule(&is_set("hostName"), "hostName is required")),
        (
            "spec",
            rule(
                r"has(self.destination) && self.destination.matches(r'^[a-zA-Z][a-zA-Z0-9+.-]*://[^/?#\s]+/')",
                "destination must be a URL with a path, if only /",
            ),
        ),
        ("spec", rule("self == oldSelf", "a subscription cannot be changed; delete it and create another")),
    ]
}

fn across_the_spec() -> [Rule; 5] {
    let stays_on = "has(self.disablePowerOff) && self.disablePowerOff && !self.online";
    let secure_boot = "has(self.bootMode) && self.bootMode == 'UEFISecureBoot'";
    let hardware_raid = format!("has(self.raid) && {}", is_set("raid.hardwareRAIDVolumes"));
    let over_ipmi = |wish: &str, message| {
        unless_stored(&format!("{wish} && {IPMI}"), &format!("{} && {SAME_ADDRESS}", of_old(wish)), message)
    };
    let no_mac = format!("!({})", is_set("bootMACAddress"));
    let hints_and_software_raid = "has(self.rootDeviceHints) && has(self.raid) && has(self.raid.softwareRAIDVolumes)";
    [
        unless_stored(stays_on, &of_old(stays_on), "online cannot be false with disablePowerOff"),
        over_ipmi(secure_boot, "bootMode UEFISecureBoot needs a Redfish address"),
        over_ipmi(&hardware_raid, "raid.hardwareRAIDVolumes needs a Redfish address"),
        unless_stored(
            &format!("{no_mac} && has(self.bmc) && self.bmc.address.startsWith('libvirt://')"),
            &format!("{} && {SAME_ADDRESS}", of_old(&no_mac)),
            "libvirt:// needs bootMACAddress",
        ),
        unless_stored(
            &format!("{hints_and_software_raid} && self.raid.softwareRAIDVolumes.exists(v, {IS_ROOT})"),
            &format!("{} && oldSelf.value().raid == self.raid", of_old(hints_and_software_raid)),
            "rootDeviceHints cannot be combined with a rootVolume",
        ),
    ]
}

fn of_fields() -> [Rule; 5] {
    [
        (
            "spec.bootMACAddress",
            rule(
                r"self.matches(r'(?i)^\s*(([0-9a-f]{2}[:.-]?){5}[0-9a-f]{2})?\s*$')",
                "must be six pairs of hex digits",
            ),
        ),
        (
            "spec.firmware",
            rule(
                "!has(self.virtualizationEnabled) && !has(self.simultaneousMultithreadingEnabled) && !has(self.sriovEnabled)",
                "is not supported; use a HostFirmwareSettings object",
            ),
        ),
        (
            "spec.rootDeviceHints.deviceName",
            rule("self.matches('(?i)^(/dev/(disk/by-path/)?[^/]+)?$')", "must be /dev/NAME or /dev/disk/by-path/NAME"),
        ),
        // Go clients send an empty URL for "no image".
        (
            "spec.image.url",
            rule(
                r"self.matches(r'(?i)^$|^\s*(https?|ftp|gopher|oci)://[^\s/]')",
                "must be a URL such as https://HOST/FILE or oci://REGISTRY/NAME:TAG",
            ),
        ),
        (
            "spec.image",
            rule(
                &format!(
                    r"({}) || (has(self.format) && self.format == 'live-iso') || self.url.matches(r'^$|^\s*oci://')",
                    is_set("checksum")
                ),
                "checksum is required, except for a live ISO or an oci:// URL",
            ),
        ),
    ]
}

const IS_ROOT: &str = "has(v.rootVolume) && v.rootVolume";

fn of_raid() -> [Rule; 5] {
    let disks = is_set("physicalDisks");
    [
        (
            "spec.raid",
            rule(
                &format!("!({} && {})", is_set("hardwareRAIDVolumes"), is_set("softwareRAIDVolumes")),
                "hardwareRAIDVolumes and softwareRAIDVolumes cannot be combined",
            ),
        ),
        (
            "spec.raid",
            rule(
                &format!("!has(self.softwareRAIDVolumes) || size(self.softwareRAIDVolumes.filter(v, {IS_ROOT})) < 2"),
                "only one volume can be the rootVolume",
            ),
        ),
        (
            "spec.raid.softwareRAIDVolumes.[]",
            rule("!has(self.rootVolume) || !self.rootVolume || self.level == '1'", "a rootVolume must have level 1"),
        ),
        (
            "spec.raid.hardwareRAIDVolumes.[]",
            rule(&format!("!({disks}) || ({})", is_set("controller")), "physicalDisks needs controller"),
        ),
        (
            "spec.raid.hardwareRAIDVolumes.[]",
            rule(
                &format!(
                    "!({disks}) || !has(self.numberOfPhysicalDisks) || self.numberOfPhysicalDisks == size(self.physicalDisks)"
                ),
                "numberOfPhysicalDisks must be the number of physicalDisks",
            ),
        ),
    ]
}

fn of_interfaces() -> [Rule; 3] {
    let unique = |field: &str| {
        let same = format!("has(b.{field}) && b.{field}.lowerAscii() == a.{field}.lowerAscii()");
        let test = format!("self.all(a, !has(a.{field}) || size(a.{field}) == 0 || self.exists_one(b, {same}))");
        ("spec.networkInterfaces", rule(&test, &format!("a {field} is repeated")))
    };
    let either = format!("({}) != ({})", is_set("name"), is_set("macAddress"));
    [
        ("spec.networkInterfaces.[]", rule(&either, "needs either name or macAddress")),
        unique("name"),
        unique("macAddress"),
    ]
}

fn rule(test: &str, message: &str) -> Value {
    json!({ "rule": test, "message": message })
}

/// Refuses a spec with the `fault`, unless the stored one had it. The cost of a search in the stored one has no
/// estimate, so `had_it` may only compare.
fn unless_stored(fault: &str, had_it: &str, message: &str) -> Rule {
    let test = format!("!({fault}) || (oldSelf.hasValue() && {had_it})");
    ("spec", json!({ "rule": test, "optionalOldSelf": true, "message": message }))
}

fn of_old(test: &str) -> String {
    test.replace("self.", "oldSelf.value().")
}

/// For a string or a list.
fn is_set(field: &str) -> String {
    format!("has(self.{field}) && size(self.{field}) > 0")
}
