//! `status.hardware`, as far as a BMC can tell it: no hostname and no IP addresses.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::{
    Error, Redfish, Result,
    reply::{link, number, one_or_many, string},
    system::macs_of,
};
use crate::{
    api::{Bios, Cpu, Disk, DiskKind, Firmware, Hardware, Nic, SystemVendor},
    identity::Mac,
    lifecycle::Inventory,
};

const MAX_DISKS: usize = 512;

type Withheld = BTreeSet<&'static str>;

impl Redfish {
    pub(super) async fn read_inventory(&self, system: &str) -> Result<Inventory> {
        let system = self.get(system).await?.body;
        let mut withheld = Withheld::new();
        let hardware = Hardware {
            hostname: String::new(),
            ram_mebibytes: whole(number(&system["MemorySummary"]["TotalSystemMemoryGiB"]).map(|gib| gib * 1024.0)),
            system_vendor: SystemVendor {
                manufacturer: string(&system["Manufacturer"]),
                product_name: string(&system["Model"]),
                serial_number: string(&system["SerialNumber"]),
            },
            firmware: Firmware { bios: Bios { version: string(&system["BiosVersion"]), ..Bios::default() } },
            cpu: cpu(&system["ProcessorSummary"], &self.parts(&system, "Processors", &mut withheld).await?),
            nics: nics(&self.host_interfaces(&system).await?),
            storage: self.disks(&system, &mut withheld).await?,
        };
        Ok(Inventory { hardware, withheld })
    }

    async fn parts(&self, system: &Value, collection: &'static str, withheld: &mut Withheld) -> Result<Vec<Value>> {
        match self.members(&system[collection]).await {
            Ok(links) => self.present(links, collection, withheld).await,
            Err(error) if error.is_refusal() => {
                withheld.insert(collection);
                Ok(Vec::new())
            }
            Err(error) => Err(error),
        }
    }

    /// What the BMC refuses to tell is left out. What it fails to tell is an error, and is asked again.
    async fn present(&self, links: Vec<String>, kind: &'static str, withheld: &mut Withheld) -> Result<Vec<Value>> {
        let skip = |error: &Error| {
            withheld.extend((error.is_refusal() && !error.is_absent()).then_some(kind));
            error.is_refusal()
        };
        Ok(self.get_each_but(links, skip).await?.into_iter().map(|(_, part)| part).filter(is_present).collect())
    }

    async fn disks(&self, system: &Value, withheld: &mut Withheld) -> Result<Vec<Disk>> {
        let controllers = self.parts(system, "Storage", withheld).await?;
        let mut seen = HashSet::new();
        let links = controllers.iter().flat_map(|controller| one_or_many(&controller["Drives"])).filter_map(link);
        let drives = self
            .present(links.filter(|link| seen.insert(*link)).map(str::to_owned).collect(), "Drives", withheld)
            .await?;
        let disks: Vec<Disk> = drives.iter().filter_map(disk).collect();
        if !disks.is_empty() {
            return Ok(disks);
        }
        let simple = self.parts(system, "SimpleStorage", withheld).await?;
        Ok(simple
            .iter()
            .flat_map(|controller| one_or_many(&controller["Devices"]))
            .filter_map(disk)
            .take(MAX_DISKS)
            .collect())
    }
}

fn is_present(part: &Value) -> bool {
    part["Status"]["State"] != "Absent"
}

fn whole(number: Option<f64>) -> i64 {
    // Beyond 2^53 a JSON number does not survive every Kubernetes client.
    number.filter(|number| *number < 9e15).map_or(0, |number| number.round() as i64)
}

fn cpu(summary: &Value, processors: &[Value]) -> Cpu {
    let cpus: Vec<&Value> =
        processors.iter().filter(|part| part["ProcessorType"].as_str().is_none_or(|kind| kind == "CPU")).collect();
    let first = cpus.first().copied().unwrap_or(&Value::Null);
    let threads =
        cpus.iter().filter_map(|cpu| number(&cpu["TotalThreads"]).or(number(&cpu["TotalCores"]))).reduce(|a, b| a + b);
    let arch = match (first["InstructionSet"].as_str(), first["ProcessorArchitecture"].as_str()) {
        (Some("x86-64"), _) | (_, Some("x86")) => "x86_64",
        (Some("ARM-A64"), _) | (None, Some("ARM")) => "aarch64",
        _ => "",
    };
    Cpu {
        arch: arch.to_owned(),
        model: Some(string(&first["Model"]))
            .filter(|model| !model.is_empty())
            .unwrap_or_else(|| string(&summary["Model"])),
        clock_megahertz: number(&first["MaxSpeedMHz"]).unwrap_or_default().round(),
        count: whole(threads.or(number(&summary["LogicalProcessorCount"]))),
        flags: Vec::new(),
    }
}

/// A VLAN interface repeats its parent's MAC, so each MAC is listed once.
fn nics(interfaces: &[Value]) -> Vec<Nic> {
    let mut seen = HashSet::new();
    let nic = |interface: &Value| {
        let mac =
            macs_of(interface).filter_map(|mac| mac.parse::<Mac>().ok()).find(|mac| mac.identifies_a_machine())?;
        seen.insert(mac).then(|| Nic {
            name: string(&interface["Id"]),
            mac: mac.to_string(),
            speed_gbps: whole(number(&interface["SpeedMbps"])) / 1000,
            ..Nic::default()
        })
    };
    interfaces.iter().filter_map(nic).collect()
}

fn disk(drive: &Value) -> Option<Disk> {
    let size_bytes = whole(number(&drive["CapacityBytes"]));
    let kind = match (drive["Protocol"].as_str(), drive["MediaType"].as_str()) {
        (Some("NVMe"), _) | (Some("PCIe"), Some("SSD")) => Some(DiskKind::Nvme),
        (_, Some("SSD")) => Some(DiskKind::Ssd),
        (_, Some("HDD" | "SMR")) => Some(DiskKind::Hdd),
        _ => None,
    };
    (size_bytes > 0 && is_present(drive)).then(|| Disk {
        name: string(drive.get("Id").unwrap_or(&drive["Name"])),
        kind,
        rotational: kind == Some(DiskKind::Hdd),
        size_bytes,
        vendor: string(&drive["Manufacturer"]),
        model: string(&drive["Model"]),
        serial_number: string(&drive["SerialNumber"]),
        ..Disk::default()
    })
}
