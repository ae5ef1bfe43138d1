//! All that a probe has found, as `-o json` prints it. What it did not get to is null or empty.

use std::net::IpAddr;

use serde::Serialize;
use serde_json::Value;

use super::{boot::BootMac, certificate::Certificate, holders::Holder, target::Target};
use crate::{
    api::Disk,
    bmc::survey::{BootMethods, Server},
    identity::{Mac, Protocol, SystemUuid},
    lifecycle::Power,
};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub reach: Reach,
    pub certificate: Option<Certificate>,
    pub logged_in: bool,
    pub systems: Vec<System>,
    pub notes: Vec<String>,
    pub secret_command: Option<String>,
    pub failure: Option<Failure>,
    pub objects: Vec<Value>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reach {
    pub endpoint: String,
    pub protocol: &'static str,
    /// From DNS, which is not asked for an IP address or behind a proxy.
    pub addresses: Vec<IpAddr>,
    pub proxied: bool,
    pub answered: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct System {
    /// Empty over IPMI.
    pub path: String,
    pub vendor: String,
    pub model: String,
    pub serial: String,
    pub uuid: Option<SystemUuid>,
    pub power: &'static str,
    pub nics: Option<Vec<Nic>>,
    pub disks: Option<Vec<Disk>>,
    /// What the BMC links to and then refuses to show.
    pub withheld: Vec<&'static str>,
    pub boot: Option<BootMethods>,
    #[serde(rename = "bootMAC")]
    pub boot_mac: Option<BootMac>,
    /// `None` if no cluster was asked.
    pub held_by: Option<Vec<Holder>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Nic {
    pub name: String,
    pub mac: Mac,
    pub link: Option<bool>,
    pub speed_gbps: i64,
}

#[derive(Serialize)]
pub struct Failure {
    pub step: Step,
    /// The cause, and the cure.
    pub message: String,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    Reach,
    Certificate,
    Login,
    Systems,
    Manifest,
    Cluster,
}

impl Report {
    pub fn new(target: &Target) -> Self {
        let protocol = match target.address.protocol {
            Protocol::Redfish { tls: true } => "HTTPS",
            Protocol::Redfish { tls: false } => "HTTP",
            Protocol::Ipmi => "IPMI",
        };
        Self { reach: Reach { endpoint: target.address.authority(), protocol, ..Reach::default() }, ..Self::default() }
    }
}

impl System {
    pub fn of(server: &Server) -> Self {
        let (reading, inventory) = (&server.reading, server.inventory.as_ref());
        let plate = inventory.map(|found| found.hardware.system_vendor.clone()).unwrap_or_default();
        let serial = Some(plate.serial_number).filter(|serial| !serial.is_empty());
        let nics = inventory.map(|found| {
            let nics = found.hardware.nics.iter().filter_map(|nic| {
                let mac: Mac = nic.mac.parse().ok()?;
                let link = server.links.get(&mac).copied();
                Some(Nic { name: nic.name.clone(), mac, link, speed_gbps: nic.speed_gbps })
            });
            nics.collect::<Vec<_>>()
        });
        Self {
            path: reading.system.clone(),
            vendor: plate.manufacturer,
            model: plate.product_name,
            serial: serial.or(reading.fingerprint.serial.as_ref().map(ToString::to_string)).unwrap_or_default(),
            uuid: reading.fingerprint.uuid,
            power: match reading.power {
                Power::On => "on",
                Power::Off => "off",
                Power::Changing => "changing",
                Power::Unknown => "unknown",
            },
            nics,
            disks: inventory.map(|found| found.hardware.storage.clone()),
            withheld: inventory.into_iter().flat_map(|found| found.withheld.iter().copied()).collect(),
            boot: server.boot.clone(),
            boot_mac: None,
            held_by: None,
        }
    }
}

impl Step {
    pub fn failed(self, message: impl ToString) -> Failure {
        Failure { step: self, message: message.to_string() }
    }
}
