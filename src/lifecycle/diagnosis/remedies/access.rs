//! For a host that does not get at its machine.

use serde_json::json;

use super::{edited, touch};
use crate::{
    api::names,
    identity::Mac,
    lifecycle::{
        Host,
        diagnosis::{Command, Cure, address},
    },
};

pub fn name_a_bmc(host: &Host) -> Cure {
    let spec = json!({ "bmc": { "address": "<ADDRESS>", "credentialsName": "<SECRET>" } });
    Cure::patch(host, "Name the BMC, and a Secret with the keys username and password", spec)
}

pub fn set_address(host: &Host) -> Option<Cure> {
    Some(Cure::patch(host, "Correct the BMC's address", json!({ "bmc": { "address": "<ADDRESS>" } })))
}

pub fn set_mac(host: &Host) -> Option<Cure> {
    Some(Cure::patch(host, "Correct the boot MAC", json!({ "bootMACAddress": "<MAC>" })))
}

pub fn probe(host: &Host) -> Option<Cure> {
    let address = address(host).filter(|address| !address.starts_with('-'))?;
    let mut words = vec![address, format!("--secret={}", secret_name(host)?)];
    if host.spec.bmc.as_ref().is_some_and(|bmc| bmc.disable_certificate_verification) {
        words.push("--disable-certificate-verification".to_owned());
    }
    Some(Cure::run("See what answers there, from this machine", Command::Probe(words)))
}

pub fn use_http(host: &Host) -> Option<Cure> {
    let cure = with_transport(host, "+http", "If the BMC serves plain HTTP")?;
    Some(cure.warn("The password then travels in the clear"))
}

pub fn use_https(host: &Host) -> Option<Cure> {
    with_transport(host, "", "Use HTTPS, and correct the port if the address has one")
}

fn with_transport(host: &Host, suffix: &str, advice: &str) -> Option<Cure> {
    let old = address(host)?;
    let (scheme, rest) = old.split_once("://")?;
    let address = format!("{}{suffix}://{rest}", scheme.split('+').next()?);
    Some(Cure::patch(host, advice, json!({ "bmc": { "address": address } })))
}

pub fn skip_verification(host: &Host) -> Option<Cure> {
    let cure =
        Cure::patch(host, "Accept any certificate", json!({ "bmc": { "disableCertificateVerification": true } }));
    Some(cure.warn("Whoever can intercept the connection then gets the password"))
}

pub fn remove_profile(host: &Host) -> Option<Cure> {
    Some(Cure::patch(host, "Remove the field", json!({ "hardwareProfile": null })))
}

pub fn delete_the_copy(host: &Host) -> Option<Cure> {
    let advice = "If this host is the copy, delete it. While it is refused, only the object goes";
    let cure = Cure::run(advice, Command::in_namespace(&["delete", "bmh", &host.name.name]));
    let warning =
        "This host holds a machine. Once the conflict has gone, deleting it cuts the power and can erase disks";
    Some(if host.is_refused() { cure } else { cure.warn(warning) })
}

pub fn take_over(host: &Host) -> Option<Cure> {
    Some(touch(host, "To take the server over, make any edit to the spec").warn("A system may be running there"))
}

pub fn accept_the_hardware(host: &Host) -> Option<Cure> {
    let cure = Cure::annotate(host, "After a new mainboard or NIC", names::HARDWARE_REPLACED, "");
    Some(cure.warn("Whichever server is at the address becomes this host's"))
}

/// Only where the message offers it.
pub fn confirm(host: &Host) -> Option<Cure> {
    let (_, rest) = host.status.error_message.rsplit_once(&format!("{}=", names::CONFIRMED_MACHINE))?;
    let mac = rest.split([' ', '.']).next().and_then(|word| word.parse::<Mac>().ok());
    let mac = mac.map_or_else(|| "<MAC>".to_owned(), |mac| mac.to_string());
    let cure = Cure::annotate(host, "If this is the server that you mean", names::CONFIRMED_MACHINE, &mac);
    Some(cure.warn("The disks of the server with this MAC can then be erased"))
}

pub fn look_again(host: &Host) -> Option<Cure> {
    host.record.stranger.as_ref().map(|_| touch(host, "To boot the agent again, make any edit to the spec"))
}

pub fn keep_the_system(host: &Host) -> Option<Cure> {
    let next = edited(host, |spec| spec.externally_provisioned = true);
    Some(Cure::patch(&next, "To keep what runs there", json!({ "externallyProvisioned": true })))
}

pub fn install_anew(host: &Host) -> Option<Cure> {
    let cure = Cure::patch(host, "To install the server anew", json!({ "consumerRef": null }));
    Some(cure.warn("What runs there is lost"))
}

pub fn name_a_secret(host: &Host) -> Option<Cure> {
    Some(Cure::patch(host, "Name the Secret", json!({ "bmc": { "credentialsName": "<SECRET>" } })))
}

pub fn create_secret(host: &Host) -> Option<Cure> {
    let (username, password) = ("--from-file=username=<FILE>", "--from-file=password=<OTHER-FILE>");
    let command = Command::in_namespace(&["create", "secret", "generic", secret_name(host)?, username, password]);
    Some(Cure::run("Create it from two files", command).resuming(host))
}

pub fn set_credentials(host: &Host) -> Option<Cure> {
    let command = Command::in_namespace(&["edit", "secret", secret_name(host)?]);
    let advice = "Correct the Secret. In the editor, add the key stringData, with username and password in plain text";
    Some(Cure::run(advice, command).resuming(host))
}

pub fn log_in_again(host: &Host) -> Option<Cure> {
    let advice = "If the Secret is right, unlock the account or restart the BMC. Then have the login tried again";
    let tried = host.record.rejected_login.as_ref()?.at;
    let patch = json!({ "stringData": { "retried": tried } }).to_string();
    let command = Command::in_namespace(&["patch", "secret", secret_name(host)?, "--type", "merge", "-p", &patch]);
    Some(Cure::run(advice, command).resuming(host))
}

/// For the message "the Secret NAME (spec.FIELD) …".
pub fn mend_data_secret(host: &Host) -> Option<Cure> {
    let (_, rest) = host.status.error_message.split_once("the Secret ")?;
    let (name, rest) = rest.split_once(" (spec.")?;
    let name = not_a_flag(name)?;
    let command = match (rest.contains(") does not exist"), rest.starts_with("image.")) {
        (false, _) => Command::in_namespace(&["edit", "secret", name]),
        (true, false) => Command::in_namespace(&["create", "secret", "generic", name, "--from-file=value=<FILE>"]),
        (true, true) => Command::in_namespace(&[
            "create",
            "secret",
            "docker-registry",
            name,
            "--from-file=.dockerconfigjson=<FILE>",
        ]),
    };
    Some(Cure::run("Mend the Secret", command).resuming(host))
}

fn secret_name(host: &Host) -> Option<&str> {
    not_a_flag(host.spec.credentials_name())
}

/// Whoever can edit a host must not thereby point the user's client at another server.
fn not_a_flag(name: &str) -> Option<&str> {
    name.starts_with(|c: char| c.is_ascii_alphanumeric()).then_some(name)
}
