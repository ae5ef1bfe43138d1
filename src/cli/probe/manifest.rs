//! From the servers that were found to a host for each, and what the user must know before applying them.

use std::collections::BTreeMap;

use clap::builder::BoolishValueParser;

use super::{
    boot,
    login::Account,
    names,
    report::{Failure, Report, Step},
    steps::Probe,
};
use crate::{
    api::BootMode,
    bmc::survey::Server,
    cli::{
        cluster,
        new_host::{self, Login, NewHost},
        shell,
    },
    identity::{BootMethod, Mac},
    lifecycle::{Power, Reading},
};

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Manifest")]
pub struct Arguments {
    /// The host's name. Each of several systems gets its id appended [default: from the serial number, or the address]
    #[arg(long, env = "RACKWRIGHT_HOST_NAME", value_parser = names::valid_for_a_host)]
    name: Option<String>,
    /// The host's bootMACAddress [default: chosen from the NICs that the BMC lists]
    #[arg(long, env = "RACKWRIGHT_BOOT_MAC", value_name = "MAC", value_parser = boot_mac)]
    pub boot_mac: Option<Mac>,
    #[command(flatten)]
    pub host: new_host::Arguments,
    /// Print a Secret too, with the password in it
    #[arg(long, env = "RACKWRIGHT_WITH_SECRET", value_parser = BoolishValueParser::new())]
    with_secret: bool,
}

fn boot_mac(text: &str) -> Result<Mac, String> {
    match text.parse::<Mac>() {
        Ok(mac) if mac.identifies_a_machine() => Ok(mac),
        Ok(_) => Err("many machines show that address; give the MAC of one of the server's own NICs".into()),
        Err(error) => Err(format!("it {error}")),
    }
}

/// One for each of `servers`, which the report lists in the same order.
pub fn hosts(
    probe: &Probe,
    account: &Account,
    servers: &[Server],
    report: &mut Report,
) -> Result<Vec<NewHost>, Failure> {
    let (wishes, target) = (&probe.manifest, &probe.target);
    if wishes.boot_mac.is_some() && servers.len() > 1 {
        return Err(Step::Manifest.failed("--boot-mac is for one system; add that system's path to the address"));
    }
    let readings: Vec<&Reading> = servers.iter().map(|server| &server.reading).collect();
    let names = names::of_systems(wishes.name.as_deref(), &target.address, &readings);
    let secret = account.secret.clone().unwrap_or_else(|| match names.as_slice() {
        [only] => NewHost::secret_name(only),
        _ => NewHost::secret_name(&wishes.name.clone().unwrap_or_else(|| names::of_bmc(&target.address))),
    });

    let (mut hosts, mut notes) = (Vec::new(), Vec::new());
    for ((name, reading), system) in names.into_iter().zip(readings).zip(&mut report.systems) {
        let offered = system.boot.clone().unwrap_or_default();
        let method = target.boot_method().unwrap_or_else(|| boot::method(&offered));
        let without_a_path = || target.spelt(method, "").filter(|_| reading.only_system == Some(true));
        let address = target.spelt(method, &reading.system).or_else(without_a_path).ok_or_else(|| {
            let path = &reading.system;
            Step::Manifest
                .failed(format!("no address can name the system that the BMC calls {path}; update its firmware"))
        })?;
        let chosen = boot::mac(wishes.boot_mac, system.nics.as_deref().unwrap_or_default(), method);
        let boot_mode = offered.mode.filter(|mode| *mode == BootMode::Legacy && method != BootMethod::UefiHttp);
        notes.extend(cautions(wishes, method, offered.offers(method), boot_mode, reading, &name));
        let login = match wishes.with_secret {
            true => {
                let credentials = &account.credentials;
                Login::Given { username: credentials.username.clone(), password: credentials.password.clone() }
            }
            false => Login::InSecret(secret.clone()),
        };
        hosts.push(NewHost {
            name,
            namespace: probe.cluster.namespace.clone(),
            labels: BTreeMap::new(),
            address,
            protocol: target.address.protocol,
            verify_certificate: probe.verify,
            boot_mac: chosen.mac,
            boot_mode,
            root_device: None,
            login,
            inspect_by_agent: wishes.host.inspect_by_agent,
        });
        system.boot_mac = Some(chosen);
    }
    report.notes.extend(notes);
    if account.secret.is_none() && !wishes.with_secret {
        report.secret_command = Some(secret_command(&secret, &account.credentials.username, &probe.cluster));
    }
    Ok(hosts)
}

fn cautions(
    wishes: &Arguments,
    method: BootMethod,
    is_offered: Option<bool>,
    boot_mode: Option<BootMode>,
    reading: &Reading,
    name: &str,
) -> Vec<String> {
    let cautions = [
        (is_offered == Some(false), "the BMC does not offer the boot method of this address, so only power will work"),
        (method != BootMethod::VirtualMedia, "it boots from the network, so the controller needs --network-boot"),
        (boot_mode.is_some(), "bootMode is legacy, as the BMC shows; remove it if the server really boots by UEFI"),
        (reading.power == Power::Off, "the server is off, and online: true will switch it on"),
        (wishes.host.inspect_by_agent, "the agent is to inspect it, which restarts the server"),
    ];
    cautions.into_iter().filter(|(applies, _)| *applies).map(|(_, caution)| format!("{name}: {caution}")).collect()
}

/// `read` and `printf` are the shell's own, so the password is in no process's arguments and in no history.
fn secret_command(secret: &str, username: &str, cluster: &cluster::Arguments) -> String {
    let username = format!("--from-literal=username={username}");
    let words = ["create", "secret", "generic", secret, username.as_str(), "--from-file=password=/dev/stdin"];
    let create = shell::client(cluster, cluster.namespace.as_deref(), &words.map(str::to_owned));
    format!("(printf 'Password: '; read -rs p && printf %s \"$p\" | {create})")
}
