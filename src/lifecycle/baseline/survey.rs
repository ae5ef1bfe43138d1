//! One reading of a server, with only those parts that the BMC showed whole.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    part::{Items, ONLY, Part},
    settings,
};
use crate::{
    api::Disk,
    lifecycle::{
        Inventory,
        setup::{Bios, SecureBoot, Versions},
    },
};

/// What the BMC answered. The outer `None` is a failure; an inner one, that it does not offer the thing.
#[derive(Clone, Debug, Default)]
pub struct Answers {
    pub inventory: Option<Inventory>,
    pub versions: Option<Versions>,
    pub bios: Option<Option<Bios>>,
    pub secure_boot: Option<Option<SecureBoot>>,
}

#[derive(Clone, Debug, Default)]
pub struct Survey {
    pub running: bool,
    pub parts: BTreeMap<Part, Items>,
    pub failed: BTreeSet<Part>,
}

impl Survey {
    pub fn of(answers: &Answers, running: bool) -> Self {
        let mut survey = Self { running, ..Self::default() };
        let whole = |kinds: &[&str]| {
            let has_gap = |found: &Inventory| {
                kinds.iter().any(|kind| found.withheld.contains(kind) || found.dead_links.contains(kind))
            };
            answers.inventory.as_ref().filter(|found| !has_gap(found)).map(|found| &found.hardware)
        };
        let version = |component| Some(only(answers.versions.as_ref()?.get(component).cloned()));

        let bios_version = whole(&[]).and_then(|hardware| match hardware.firmware.bios.version.as_str() {
            "" => version("bios"),
            version => Some(only(Some(version.to_owned()))),
        });
        survey.add(Part::BiosVersion, bios_version);
        survey.add(Part::BmcVersion, version("bmc"));
        survey.add(Part::NicFirmware, answers.versions.as_ref().map(nic_firmware));

        let switch = |found: SecureBoot| if found.enabled { "on" } else { "off" }.to_owned();
        survey.add(Part::SecureBoot, answers.secure_boot.map(|found| only(found.map(switch))));
        for part in [Part::BootSettings, Part::Settings] {
            survey.add(part, answers.bios.as_ref().map(|bios| settings_in(part, bios.as_ref())));
        }

        let cpus = whole(&["Processors"]).map(|hardware| {
            let threads = (hardware.cpu.count > 0).then(|| ("threads".into(), hardware.cpu.count.to_string()));
            let model = (!hardware.cpu.model.is_empty()).then(|| ("model".into(), hardware.cpu.model.clone()));
            threads.into_iter().chain(model).collect()
        });
        survey.add(Part::Cpus, cpus);
        let memory = whole(&["Memory"]).map(|hardware| hardware.ram_mebibytes);
        survey.add(Part::Memory, memory.map(|mib| only((mib > 0).then(|| format!("{mib} MiB")))));
        // Their names and speeds change with the BMC's firmware and with the cable.
        let nics = whole(&["EthernetInterfaces", "NetworkAdapters", "BootOptions", "Chassis"]);
        survey
            .add(Part::Nics, nics.map(|found| found.nics.iter().map(|nic| (nic.mac.clone(), String::new())).collect()));
        // The chassis is where disks are looked for last.
        let storage = whole(&["Storage", "SimpleStorage", "Drives"]).map(|hardware| &hardware.storage);
        let storage = storage.filter(|storage| !storage.is_empty() || whole(&["Chassis"]).is_some());
        survey.add(Part::Disks, storage.map(|storage| disks(storage)));
        survey
    }

    fn add(&mut self, part: Part, items: Option<Items>) {
        match items {
            None => drop(self.failed.insert(part)),
            // A BMC that has restarted may list nothing until its server has.
            Some(items) if items.is_empty() && !(self.running && part.can_be_empty()) => {}
            Some(items) => drop(self.parts.insert(part, items)),
        }
    }
}

fn only(value: Option<String>) -> Items {
    value.filter(|value| !value.is_empty()).map(|value| (ONLY.to_owned(), value)).into_iter().collect()
}

fn nic_firmware(versions: &Versions) -> Items {
    let known = versions.iter().filter(|(_, version)| !version.is_empty());
    known.filter_map(|(component, version)| Some((component.strip_prefix("nic:")?.into(), version.clone()))).collect()
}

fn settings_in(part: Part, bios: Option<&Bios>) -> Items {
    let own = bios.iter().flat_map(|bios| &bios.current).filter(|(name, _)| settings::part_of(name) == part);
    own.filter_map(|(name, value)| Some((name.clone(), settings::value_to_keep(name, value)?))).collect()
}

/// By serial number where that tells them apart, so that a disk in another bay is the same disk.
fn disks(disks: &[Disk]) -> Items {
    let item = |disk: &Disk| {
        let serial = &disk.serial_number;
        let unique = !serial.is_empty() && disks.iter().filter(|other| other.serial_number == *serial).count() == 1;
        let name = if unique { serial.clone() } else { format!("{serial} in {}", disk.name).trim().to_owned() };
        (name, format!("{} GB {}", disk.size_bytes / 1_000_000_000, disk.model).trim().to_owned())
    };
    let mut items: Vec<(String, String)> = disks.iter().map(item).collect();
    items.sort();
    // Two controllers may each have a bay of one name.
    let numbered = items.chunk_by(|a, b| a.0 == b.0).flat_map(|alike| alike.iter().zip(1..));
    numbered
        .map(|((name, value), n)| (if n == 1 { name.clone() } else { format!("{name} ({n})") }, value.clone()))
        .collect()
}
