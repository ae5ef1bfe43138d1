//! The disks, spelled as `lsblk` and udev spell them, because that is where users copy their hints from.

#[cfg(test)]
mod tests;

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
};

use super::root::{Root, Udev, printable};
use crate::{
    api::{Disk, DiskKind},
    protocol::Drive,
};

/// Whatever is not known to be a disk is left alone: the flash that holds the firmware is a block device too.
const DRIVERS: [&str; 6] = ["sd", "nvme", "vd", "xvd", "mmcblk", "pmem"];
/// sysfs counts in these, whatever the sector size.
const UNIT_BYTES: i64 = 512;

/// udev probes a disk again after each write, and a busy disk may then answer less, or through another helper. So the
/// first answer stands for as long as the disk does.
#[derive(Default)]
pub struct Drives {
    first_answers: Mutex<HashMap<Medium, Udev>>,
}

/// The kernel's name, and the number that it never gives to another disk or medium.
type Medium = (String, Option<u64>);

impl Drives {
    pub fn list(&self, root: &Root) -> Vec<Drive> {
        let mut answers = self.first_answers.lock().unwrap_or_else(PoisonError::into_inner);
        let mut earlier = std::mem::take(&mut *answers);
        let mut drives = Vec::new();
        for name in names(root) {
            let block = root.at("sys/block").at(&name);
            let medium = (name.clone(), block.number("diskseq"));
            let udev = match (earlier.remove(&medium), probe(root, &name)) {
                (Some(first), Some(latest)) if is_another_disk(&first, &latest) => Some(latest),
                (first, latest) => first.or(latest),
            };
            if let Some(udev) = udev {
                drives.extend(describe(&name, &block, &udev));
                answers.insert(medium, udev);
            }
        }
        drives
    }
}

/// A RAID controller can put another volume behind a device without the kernel's noticing.
fn is_another_disk(first: &Udev, latest: &Udev) -> bool {
    let differs = |key| matches!((first.get(key), latest.get(key)), (Some(one), Some(other)) if one != other);
    differs("ID_WWN_WITH_EXTENSION") || (first.get("ID_BUS") == latest.get("ID_BUS") && differs("ID_SERIAL_SHORT"))
}

/// The kernel's names of the whole disks, in the order in which it gave them out.
pub fn names(root: &Root) -> Vec<String> {
    let mut names = root.entries("sys/block");
    names.retain(|name| {
        let block = root.at("sys/block").at(name);
        let part_of_emmc = name.strip_prefix("mmcblk").is_some_and(|rest| rest.parse::<u32>().is_err());
        DRIVERS.iter().any(|driver| name.starts_with(driver))
            && !part_of_emmc
            && !block.is_set("hidden")
            && block.number::<u64>("size").is_some_and(|size| size > 0)
    });
    names.sort_by_cached_key(|name| natural_order(name));
    names
}

/// `sdz` before `sdaa`, and `nvme2n1` before `nvme10n1`.
fn natural_order(name: &str) -> (Option<&'static str>, Vec<(usize, Vec<u8>)>) {
    let runs = name.as_bytes().chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit());
    let driver = DRIVERS.into_iter().find(|driver| name.starts_with(driver));
    (driver, runs.map(|run| (run.len(), run.to_vec())).collect())
}

/// `None` until udev has finished with the disk or partition.
pub fn probe(root: &Root, below_block: &str) -> Option<Udev> {
    root.udev(&format!("b{}", root.at("sys/block").at(below_block).text("dev")))
}

pub fn kernel_name(drive: &Drive) -> &str {
    drive.device.trim_start_matches("/dev/")
}

fn describe(name: &str, block: &Root, udev: &Udev) -> Option<Drive> {
    let property = |key| udev.get(key).map(|value| printable(value.as_bytes())).unwrap_or_default();
    let device = format!("/dev/{name}");
    let mut by_path: Vec<String> =
        udev.links().filter(|link| link.starts_with("disk/by-path/")).map(|link| format!("/dev/{link}")).collect();
    by_path.sort();
    let main_path = format!("/dev/disk/by-path/{}", property("ID_PATH"));
    let parents = block.parents();
    let nvme = name.starts_with("nvme");
    let rotational = block.is_set("queue/rotational");
    let disk = Disk {
        name: by_path.iter().find(|link| **link == main_path).or(by_path.first()).unwrap_or(&device).clone(),
        alternate_names: [device.clone()].into_iter().chain(by_path).collect(),
        kind: Some(match (nvme, rotational) {
            (true, _) => DiskKind::Nvme,
            (false, true) => DiskKind::Hdd,
            (false, false) => DiskKind::Ssd,
        }),
        rotational,
        size_bytes: block.number::<i64>("size")?.checked_mul(UNIT_BYTES)?,
        vendor: block.text("device/vendor"),
        // sysfs cuts a SATA disk's model at 16 characters, and `ID_MODEL` has underscores for spaces.
        model: first_of([unescaped(&property("ID_MODEL_ENC")), block.text("device/model"), block.text("device/name")]),
        serial_number: first_of([
            property("ID_SCSI_SERIAL"),
            property("ID_SERIAL_SHORT"),
            block.text("device/serial"),
            block.text("serial"),
        ]),
        wwn: first_of([property("ID_WWN"), block.text("wwid")]),
        wwn_vendor_extension: property("ID_WWN_VENDOR_EXTENSION"),
        wwn_with_extension: property("ID_WWN_WITH_EXTENSION"),
        hctl: parents.first().filter(|parent| parent.is_on_bus("scsi")).map(Root::name).unwrap_or_default().to_owned(),
    };
    Some(Drive {
        device,
        disk,
        sector_bytes: block.number("queue/logical_block_size")?,
        read_only: block.is_set("ro"),
        usb: parents.iter().any(|parent| parent.is_on_bus("usb")),
    })
}

fn first_of<const N: usize>(texts: [String; N]) -> String {
    texts.into_iter().find(|text| !text.is_empty()).unwrap_or_default()
}

/// udev writes a space as `\x20`.
fn unescaped(text: &str) -> String {
    let as_in_a_url = text.replace('%', "%25").replace("\\x", "%");
    printable(&percent_encoding::percent_decode_str(&as_in_a_url).collect::<Vec<u8>>())
}
