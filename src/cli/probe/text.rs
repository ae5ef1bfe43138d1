//! The report for a person: a label and a few lines for each step.

use std::io::Write;

use anstyle::Style;

use super::{
    certificate::Certificate,
    report::{Nic, Report, System},
};
use crate::{
    api::{BootMode, Disk, DiskKind},
    bmc::survey::BootMethods,
    cli::output::{BAD, DOUBTFUL, GOOD, HEADING, paint, table},
    protocol::Size,
    text::blanked,
};

const LABEL_WIDTH: usize = 13;
const MAX_LINE: usize = 3000;
const UNKNOWN: &str = "unknown";

/// On standard error, which may be closed. Styles are dropped as they are on standard output.
pub fn show(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// What needs no credentials.
pub fn greeting(report: &Report) -> String {
    let (reach, mut text) = (&report.reach, String::new());
    if !reach.addresses.is_empty() {
        let addresses: Vec<String> = reach.addresses.iter().map(ToString::to_string).collect();
        text += &entry("DNS", GOOD, [addresses.join(", ")]);
    }
    if reach.answered {
        let proxy = if reach.proxied { ", through the proxy" } else { "" };
        text += &entry("Reach", GOOD, [format!("{} answers {}{proxy}", reach.endpoint, reach.protocol)]);
    }
    match &report.certificate {
        Some(shown) => text + &certificate(shown),
        None if reach.answered && reach.protocol == "HTTP" => {
            text + &entry(
                "Certificate",
                DOUBTFUL,
                ["none: over plain HTTP, the password can be read on its way".into()],
            )
        }
        None => text,
    }
}

pub fn findings(report: &Report) -> String {
    let mut text = String::new();
    if report.logged_in {
        text += &entry("Login", GOOD, ["accepted".to_owned()]);
    }
    text.extend(report.systems.iter().map(system));
    if !report.notes.is_empty() {
        text += "\n";
        text += &entry("Notes", DOUBTFUL, report.notes.clone());
    }
    if let Some(command) = report.secret_command.as_ref().filter(|_| report.failure.is_none()) {
        text += &format!(
            "\nMake the Secret that the manifest names with this, or run again with --with-secret:\n  {command}\n"
        );
    }
    text
}

pub fn failure(report: &Report) -> String {
    let Some(failure) = &report.failure else { return String::new() };
    entry(&format!("{:?}", failure.step), BAD, [format!("failed: {}", failure.message)])
}

fn certificate(shown: &Certificate) -> String {
    let (style, verdict) = match shown.why_not {
        Some(why) => (DOUBTFUL, format!("not trusted: {why}")),
        None => (GOOD, "trusted".to_owned()),
    };
    let validity = shown.not_before.zip(shown.not_after).map(|(from, until)| format!("from {from} until {until}"));
    let details = facts([
        ("subject", shown.subject.clone()),
        ("issuer", shown.issuer.clone()),
        ("names", if shown.names.is_empty() { "none".to_owned() } else { shown.names.join(", ") }),
        ("valid", validity.unwrap_or_default()),
        ("SHA-256", shown.sha256.clone()),
    ]);
    entry("Certificate", style, [verdict].into_iter().chain(details))
}

fn system(system: &System) -> String {
    let details = facts([
        ("vendor", system.vendor.clone()),
        ("model", system.model.clone()),
        ("serial", system.serial.clone()),
        ("UUID", system.uuid.map(|uuid| uuid.to_string()).unwrap_or_default()),
        ("power", system.power.to_owned()),
    ]);
    let path = if system.path.is_empty() { "IPMI shows no model, NICs or disks" } else { system.path.as_str() };
    let mut text = format!("\n{}", entry("System", HEADING, [path.to_owned()].into_iter().chain(details)));
    if let Some(nics) = &system.nics {
        text += &entry("NICs", HEADING, listed(nics.iter().map(nic).collect()));
    }
    if let Some(chosen) = &system.boot_mac {
        let mac = chosen.mac.map_or("none".to_owned(), |mac| mac.to_string());
        let style = if chosen.mac.is_some() { HEADING } else { DOUBTFUL };
        text += &entry("Boot MAC", style, [format!("{mac} ({})", chosen.why)]);
    }
    if let Some(disks) = &system.disks {
        text += &entry("Disks", HEADING, listed(disks.iter().map(disk).collect()));
    }
    if !system.withheld.is_empty() {
        text += &entry("Withheld", DOUBTFUL, [format!("the BMC refuses to show {}", system.withheld.join(", "))]);
    }
    if let Some(methods) = &system.boot {
        text += &entry("Boot methods", HEADING, boot(methods));
    }
    match system.held_by.as_deref() {
        None => text,
        Some([]) => text + &entry("Cluster", GOOD, ["no host holds this server".to_owned()]),
        Some(holders) => {
            let lines = holders.iter().map(|holder| format!("{} holds {}", holder.host, holder.holds));
            text + &entry("Cluster", DOUBTFUL, lines.chain(["a second host would be refused".to_owned()]))
        }
    }
}

fn nic(nic: &Nic) -> Vec<String> {
    let link = format!("link {}", either(nic.link, "up", "down"));
    let speed = if nic.speed_gbps > 0 { format!("{} Gb/s", nic.speed_gbps) } else { String::new() };
    vec![nic.name.clone(), nic.mac.to_string(), link, speed]
}

fn disk(disk: &Disk) -> Vec<String> {
    let kind = match disk.kind {
        Some(DiskKind::Hdd) => "HDD",
        Some(DiskKind::Ssd) => "SSD",
        Some(DiskKind::Nvme) => "NVMe",
        None => "",
    };
    let size = Size(u64::try_from(disk.size_bytes).unwrap_or_default()).to_string();
    vec![disk.name.clone(), size, kind.to_owned(), disk.model.clone(), disk.serial_number.clone()]
}

fn boot(methods: &BootMethods) -> Vec<String> {
    let offered = |known: Option<bool>| either(known, "yes", "no");
    let refusal = methods.virtual_media_refusal.as_ref().map(|refusal| format!("no: the BMC {refusal}"));
    let mode = methods.mode.map(|mode| mode == BootMode::Legacy);
    facts([
        ("virtual media", refusal.unwrap_or_else(|| offered(methods.virtual_media))),
        ("PXE", offered(methods.pxe)),
        ("UEFI HTTP", offered(methods.uefi_http)),
        ("boot mode", either(mode, "legacy", "UEFI")),
        ("Secure Boot", either(methods.secure_boot, "on", "off")),
    ])
}

fn either(known: Option<bool>, yes: &str, no: &str) -> String {
    known.map_or(UNKNOWN, |known| if known { yes } else { no }).to_owned()
}

fn facts<const N: usize>(facts: [(&str, String); N]) -> Vec<String> {
    table(facts.map(|(name, value)| vec![name.to_owned(), if value.is_empty() { UNKNOWN.to_owned() } else { value }]))
}

fn listed(rows: Vec<Vec<String>>) -> Vec<String> {
    if rows.is_empty() { vec!["the BMC lists none".to_owned()] } else { table(rows) }
}

/// Every line that can hold a BMC's words goes through here.
fn entry(label: &str, style: Style, lines: impl IntoIterator<Item = String>) -> String {
    let (mut margin, mut text) = (paint(style, format!("{label:LABEL_WIDTH$}")), String::new());
    for line in lines {
        text += &format!("{margin} {}\n", blanked(&line, MAX_LINE));
        margin = " ".repeat(LABEL_WIDTH);
    }
    text
}
