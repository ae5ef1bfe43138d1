//! A system's physical disks, each once. Volumes only repeat them, so they are not read.

use std::collections::HashSet;

use serde_json::Value;

use super::{is_any_of, real_serial, whole};
use crate::{
    api::{Disk, DiskKind},
    bmc::redfish::{
        Redfish, Result,
        reply::{number, one_or_many, string},
        resource::{Gaps, Part, targets},
    },
    identity::comparable_path,
};

const MAX_DISKS: usize = 512;
/// An empty virtual drive gives its sector size as its capacity.
const MIN_BYTES: i64 = 1 << 20;

impl Redfish {
    /// From the first place that has any, as the places list the same disks with nothing to match them by.
    pub(super) async fn disks(&self, system: &Value, chassis: &[Value], gaps: &mut Gaps) -> Result<Vec<Disk>> {
        let controllers = self.parts(&system["Storage"]).await?.present("Storage", gaps);
        let owners = controllers.iter().map(|(_, controller)| (controller, &controller["Drives"])).collect();
        let mut disks = self.drives_of(owners, gaps).await?;
        if disks.is_empty() {
            let controllers = self.parts(&system["SimpleStorage"]).await?.present("SimpleStorage", gaps);
            for (_, controller) in &controllers {
                disks.extend(one_or_many(&controller["Devices"]).iter().filter_map(|device| disk(device, controller)));
            }
        }
        if disks.is_empty() {
            let owners =
                chassis.iter().map(|chassis| (chassis, chassis.get("Drives").unwrap_or(&chassis["Links"]["Drives"])));
            let owners = owners.collect();
            disks = self.drives_of(owners, gaps).await?;
        }
        disks.truncate(MAX_DISKS);
        Ok(disks)
    }

    /// Each owner comes with its links, to drives or to a collection of them.
    async fn drives_of(&self, owners: Vec<(&Value, &Value)>, gaps: &mut Gaps) -> Result<Vec<Disk>> {
        let (mut links, mut owner_of, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for (index, (_, drives)) in owners.iter().enumerate() {
            for link in targets(drives) {
                if seen.insert(comparable_path(&link)) {
                    owner_of.push((link.clone(), index));
                    links.push(link);
                }
            }
        }
        let mut disks: Vec<(usize, Disk)> = Vec::new();
        for (link, body) in self.parts_at(links).await?.noting("Drives", gaps) {
            let owner = owner_of.iter().find(|(linked, _)| *linked == link).map_or(0, |(_, owner)| *owner);
            let drives: Vec<Part> = if body["Members"].is_array() && disks.len() < MAX_DISKS {
                self.parts(&Value::String(link)).await?.noting("Drives", gaps)
            } else {
                vec![(link, body)]
            };
            for found in drives.iter().filter_map(|(_, drive)| disk(drive, owners[owner].0)) {
                if !disks.iter().any(|(its_owner, known)| is_a_repeat(&found, known, *its_owner == owner)) {
                    disks.push((owner, found));
                }
            }
        }
        Ok(disks.into_iter().map(|(_, disk)| disk).collect())
    }
}

/// A disk with two paths has a resource under each controller. Two bays of one controller are two disks.
fn is_a_repeat(disk: &Disk, known: &Disk, same_controller: bool) -> bool {
    !disk.serial_number.is_empty()
        && (&disk.serial_number, disk.size_bytes) == (&known.serial_number, known.size_bytes)
        && (!same_controller || disk.name == known.name)
}

fn disk(drive: &Value, controller: &Value) -> Option<Disk> {
    let size_bytes = whole(number(&drive["CapacityBytes"]));
    let words = [&drive["Name"], &drive["Model"], &drive["Protocol"], &controller["Name"]].map(string);
    let words = words.join(" ").to_uppercase();
    let optical = ["CDROM", "CD-ROM", "DVD-R"].iter().any(|word| words.contains(word));
    let virtual_media = words.contains("USB") && words.contains("VIRTUAL");
    if size_bytes < MIN_BYTES || drive["Status"]["State"] == "Absent" || optical || virtual_media {
        return None;
    }
    let (protocol, media) = (&drive["Protocol"], &drive["MediaType"]);
    let kind = if is_any_of(media, &["HDD", "SMR"]) {
        Some(DiskKind::Hdd)
    } else if is_any_of(protocol, &["NVMe", "PCIe"]) || (!protocol.is_string() && words.contains("NVME")) {
        Some(DiskKind::Nvme)
    } else {
        is_any_of(media, &["SSD"]).then_some(DiskKind::Ssd)
    };
    Some(Disk {
        name: Some(string(&drive["Id"])).filter(|id| !id.is_empty()).unwrap_or_else(|| string(&drive["Name"])),
        kind,
        rotational: kind == Some(DiskKind::Hdd),
        size_bytes,
        vendor: string(&drive["Manufacturer"]),
        model: string(&drive["Model"]),
        serial_number: real_serial(drive),
        ..Disk::default()
    })
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use crate::fuzz;

    #[test]
    fn disks() {
        let sample = serde_json::json!({
            "Id": "0", "CapacityBytes": 1_u64 << 40, "Manufacturer": "a", "Model": "b", "SerialNumber": "c", "Protocol": "NVMe",
        });
        fuzz::json(&[sample], |drive| {
            let disk = disk(drive, drive)?;
            fuzz::assert_all_fit(&serde_json::json!(disk), 128);
            assert!((MIN_BYTES..1 << 53).contains(&disk.size_bytes));
            Some(())
        });
    }
}
