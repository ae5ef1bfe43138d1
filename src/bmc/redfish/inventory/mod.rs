//! `status.hardware`, as far as a BMC can tell it: no hostname and no IP addresses.

mod cpu;
mod disks;

use std::collections::HashMap;

use serde_json::Value;

use super::{
    Redfish, Result,
    reply::{lists, number, string},
    resource::Gaps,
    system::Port,
};
use crate::{
    api::{Bios, Firmware, Hardware, Nic, SystemVendor},
    identity::{Fingerprint, Mac},
    lifecycle::Inventory,
};

impl Redfish {
    pub(super) async fn read_inventory(&self, path: &str) -> Result<Inventory> {
        Ok(self.read_inventory_and_ports(path).await?.0)
    }

    pub(super) async fn read_inventory_and_ports(&self, path: &str) -> Result<(Inventory, Vec<Port>)> {
        let system = self.get(path).await?.body;
        let mut gaps = Gaps::new();
        let processors = self.parts(&system["Processors"]).await?;
        let cpu = cpu::of(&system["ProcessorSummary"], processors, &mut gaps);
        let mut ports = self.listed_ports(&system, &mut gaps).await?;
        let chassis = self.own_chassis(path, &system, &mut gaps).await;
        self.add_other_ports(path, &system, &chassis, &mut ports, &mut gaps).await;
        // A host with no NIC is of no use, so a BMC that is only busy is asked again.
        if let Some(error) = gaps.values().find(|error| ports.is_empty() && !error.is_refusal()) {
            return Err(error.clone());
        }
        let hardware = Hardware {
            hostname: String::new(),
            ram_mebibytes: self.ram_mebibytes(&system, &mut gaps).await?,
            system_vendor: self.nameplate(path, &system, &chassis, &mut gaps).await?,
            firmware: Firmware { bios: Bios { version: string(&system["BiosVersion"]), ..Bios::default() } },
            cpu,
            nics: nics(&ports),
            storage: self.disks(&system, &chassis, &mut gaps).await?,
        };
        Ok((Inventory { hardware, withheld: gaps.keys().copied().collect(), dead_links: gaps.dead_links }, ports))
    }

    async fn ram_mebibytes(&self, system: &Value, gaps: &mut Gaps) -> Result<i64> {
        if let Some(gib) = number(&system["MemorySummary"]["TotalSystemMemoryGiB"]) {
            return Ok(whole(Some(gib * 1024.0)));
        }
        let modules = self.parts(&system["Memory"]).await?.present("Memory", gaps);
        let ram = modules.iter().filter(|(_, module)| !is_any_of(&module["MemoryType"], &["NVDIMM_F", "IntelOptane"]));
        Ok(whole(Some(ram.filter_map(|(_, module)| number(&module["CapacityMiB"])).sum())))
    }

    /// What the system does not say of itself is taken from its chassis.
    async fn nameplate(&self, path: &str, system: &Value, linked: &[Value], gaps: &mut Gaps) -> Result<SystemVendor> {
        let mut plate = completed(SystemVendor::default(), system);
        let mut all = Vec::new();
        // A GB200's system links only to the module that its BMC is on.
        if plate.serial_number.is_empty() && !linked.iter().any(is_a_whole_server) {
            all = self.every_own_chassis(path, system, gaps).await?;
        }
        let chassis = linked.iter().chain(&all).find(|chassis| is_a_whole_server(chassis)).or(linked.first());
        if let Some(chassis) = chassis {
            plate = completed(plate, chassis);
        }
        Ok(plate)
    }
}

fn is_a_whole_server(chassis: &Value) -> bool {
    is_any_of(&chassis["ChassisType"], &["RackMount", "StandAlone", "Blade", "Sled"])
}

fn completed(plate: SystemVendor, resource: &Value) -> SystemVendor {
    let or = |known: String, other: String| if known.is_empty() { other } else { known };
    SystemVendor {
        manufacturer: or(plate.manufacturer, string(&resource["Manufacturer"])),
        product_name: or(plate.product_name, string(&resource["Model"])),
        serial_number: or(plate.serial_number, real_serial(resource)),
    }
}

/// Empty in place of a placeholder.
fn real_serial(resource: &Value) -> String {
    let serial = match &resource["SerialNumber"] {
        Value::Number(digits) => digits.to_string(),
        text => string(text),
    };
    if Fingerprint::new("", &serial, []).is_blank() { String::new() } else { serial }
}

fn is_any_of(value: &Value, names: &[&str]) -> bool {
    names.iter().any(|name| lists(value, name))
}

fn whole(number: Option<f64>) -> i64 {
    // Beyond 2^53 a JSON number does not survive every Kubernetes client.
    number.filter(|number| *number < 9e15).map_or(0, |number| number.round() as i64)
}

/// One for each port, however many resources show it and by whichever of its addresses.
fn nics(ports: &[Port]) -> Vec<Nic> {
    let (mut nics, mut places) = (Vec::<Nic>::new(), HashMap::<Mac, usize>::new());
    for port in ports.iter().filter(|port| !port.leads_to_the_bmc) {
        let Some(mac) = port.macs.first() else { continue };
        let place = port.macs.iter().find_map(|mac| places.get(mac).copied()).unwrap_or(nics.len());
        places.extend(port.macs.iter().map(|mac| (*mac, place)));
        let speed_gbps = whole(port.speed_mbps) / 1000;
        match nics.get_mut(place) {
            Some(nic) if nic.speed_gbps == 0 => nic.speed_gbps = speed_gbps,
            Some(_) => {}
            None => nics.push(Nic { name: port.name.clone(), mac: mac.to_string(), speed_gbps, ..Nic::default() }),
        }
    }
    nics
}
