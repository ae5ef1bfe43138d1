//! Choosing the root disk, and finding it again in a later boot, when its name may be another disk's.

use super::list;
use crate::{
    api::{Disk, RootDeviceHints},
    lifecycle::{Host, firmware::RootVolume, profiles, record::RootDisk},
    protocol::{Drive, PackedImage, SLACK_BYTES, Size},
};

/// Below this a disk is more likely a boot module or a firmware store than a place for a system.
const PLAUSIBLE_BYTES: u64 = 4 << 30;
const VOLUME_ROUNDING_BYTES: u64 = 1 << 20;

pub enum Wish {
    Hints(RootDeviceHints),
    /// The default profile's hint, which nobody chose.
    Guess(RootDeviceHints),
    /// The first hardware RAID volume, as the BMC describes it.
    Volume(RootVolume),
    Any,
}

impl Wish {
    pub fn of(host: &Host) -> Self {
        let volume = host.record.firmware.root_volume().cloned().map(Self::Volume);
        match profiles::effective_hints(host).filter(|hints| *hints != RootDeviceHints::default()) {
            None => volume.unwrap_or(Self::Any),
            Some(hints) if host.spec.root_device_hints.is_none() && profiles::is_default(host) => {
                volume.unwrap_or(Self::Guess(hints))
            }
            Some(hints) => Self::Hints(hints),
        }
    }
}

pub fn needed_bytes(image: &PackedImage, config_drive_bytes: u64) -> u64 {
    image.disk_bytes.saturating_add(config_drive_bytes).saturating_add(SLACK_BYTES)
}

pub fn choose<'a>(
    drives: &'a [Drive],
    wish: &Wish,
    image: &PackedImage,
    config_drive_bytes: u64,
) -> Result<&'a Drive, String> {
    let needed = needed_bytes(image, config_drive_bytes);
    let first_match = |hints| drives.iter().find(|drive| matches(hints, drive));
    let smallest_fit = || {
        let usable = drives.iter().filter(|drive| !drive.usb && !drive.read_only);
        // Where none is large enough, the largest is the one to complain of.
        let rank = |drive: &&Drive| {
            let lacking = needed.saturating_sub(drive.bytes());
            (lacking, !has_sectors_of(image, drive), drive.bytes() < PLAUSIBLE_BYTES, drive.bytes())
        };
        usable.min_by_key(rank).ok_or_else(|| {
            format!("the server has no disk to install on that is writable and not on USB; its disks: {}", list(drives))
        })
    };
    let drive = match wish {
        Wish::Hints(hints) => first_match(hints).ok_or_else(|| {
            format!(
                "no disk matches the root device hints {}; the server's disks: {}",
                serde_json::json!(hints),
                list(drives)
            )
        })?,
        Wish::Guess(hints) => first_match(hints).map_or_else(smallest_fit, Ok)?,
        Wish::Volume(volume) => find_volume(drives, volume)?,
        Wish::Any => smallest_fit()?,
    };
    if drive.bytes() < needed {
        return Err(format!(
            "the image is larger than the disk {drive}: with its config drive it needs {}; use a smaller image, or choose \
             another disk with spec.rootDeviceHints",
            Size(needed)
        ));
    }
    if !has_sectors_of(image, drive) {
        return Err(format!(
            "the disk {drive} has {}-byte sectors, and the image was made for another size; use an image made for it",
            drive.sector_bytes
        ));
    }
    Ok(drive)
}

/// By its WWN, and only if the BMC gives none by its size: a plain disk beside it may be as large.
fn find_volume<'a>(drives: &'a [Drive], volume: &RootVolume) -> Result<&'a Drive, String> {
    let is_it = |drive: &&Drive| match &volume.wwn {
        Some(wwn) => [&drive.disk.wwn_with_extension, &drive.disk.wwn]
            .into_iter()
            .any(|found| !found.is_empty() && digits(found) == digits(wwn)),
        None => drive.bytes().abs_diff(volume.bytes) <= VOLUME_ROUNDING_BYTES,
    };
    let found: Vec<_> = drives.iter().filter(|drive| !drive.usb && !drive.read_only).filter(is_it).collect();
    the_only(&found).ok_or_else(|| {
        format!(
            "the first hardware RAID volume ({}{}) {}; name the root disk in spec.rootDeviceHints. The server's disks: {}",
            Size(volume.bytes),
            volume.wwn.as_ref().map(|wwn| format!(", WWN {wwn}")).unwrap_or_default(),
            if found.is_empty() { "is not among the agent's disks" } else { "cannot be told from another disk" },
            list(drives)
        )
    })
}

/// Linux puts `0x`, `naa.` or `eui.` in front, and BMCs put colons or dashes between.
fn digits(wwn: &str) -> String {
    bare(wwn.rsplit('.').next().unwrap_or_default()).replace([':', '-'], "")
}

fn the_only<'a>(found: &[&'a Drive]) -> Option<&'a Drive> {
    found.first().copied().filter(|first| found.iter().all(|drive| are_one_disk(first, drive)))
}

/// As `choose`, with no agent to ask: by an agent's inventory, else by the disk that was last written, else not at all.
pub fn foresee(host: &Host, image: &PackedImage, config_drive_bytes: u64) -> Result<(), String> {
    let listed = inspected(host, image);
    let same_hints = host.status.provisioning.root_device_hints == profiles::effective_hints(host);
    let (drives, wish) = match (Wish::of(host), &host.record.root_disk) {
        (Wish::Hints(hints), _) if !listed.is_empty() => (listed, Wish::Hints(hints)),
        (Wish::Any, _) if !listed.is_empty() => (listed, Wish::Any),
        // An inventory does not tell whether its /dev/sda is a USB stick.
        (_, Some(root)) if same_hints => {
            let name = "last written".into();
            let disk = Disk { name, serial_number: root.serial.clone(), size_bytes: root.bytes, ..Disk::default() };
            (vec![presumed(&disk, image)], Wish::Any)
        }
        _ => return Ok(()),
    };
    choose(&drives, &wish, image, config_drive_bytes).map(drop)
}

/// The disks of an agent's inventory. A BMC's names, models and volumes are not the ones that hints speak of.
pub fn inspected(host: &Host, image: &PackedImage) -> Vec<Drive> {
    let storage = host.status.hardware.iter().flat_map(|hardware| &hardware.storage);
    storage.filter(|disk| disk.name.starts_with("/dev/")).map(|disk| presumed(disk, image)).collect()
}

fn presumed(disk: &Disk, image: &PackedImage) -> Drive {
    Drive {
        device: disk.alternate_names.first().unwrap_or(&disk.name).clone(),
        disk: disk.clone(),
        sector_bytes: image.sector_bytes.unwrap_or_default(),
        ..Drive::default()
    }
}

/// The same device, or two paths to one disk.
pub(super) fn are_one_disk(one: &Drive, other: &Drive) -> bool {
    let name = RootDisk::of(&one.disk);
    one.device == other.device || (!name.wwn.is_empty() && name == RootDisk::of(&other.disk))
}

fn has_sectors_of(image: &PackedImage, drive: &Drive) -> bool {
    image.sector_bytes.is_none_or(|bytes| bytes == drive.sector_bytes)
}

pub(super) fn matches(hints: &RootDeviceHints, drive: &Drive) -> bool {
    let disk = &drive.disk;
    let equal = |hint: &str, found: &str| hint.is_empty() || hint.trim().eq_ignore_ascii_case(found.trim());
    let wwn = |hint: &str, found: &str| hint.is_empty() || (!found.is_empty() && bare(hint) == bare(found));
    let within = |hint: &str, found: &str| found.to_lowercase().contains(&hint.trim().to_lowercase());
    let mut names = [&drive.device, &disk.name].into_iter().chain(&disk.alternate_names);
    // A stick or a BMC's virtual floppy takes a name such as /dev/sda as readily as a real disk.
    let meant_even_on_usb = names_one_disk(hints) || hints.device_name.starts_with("/dev/disk/");
    !drive.read_only
        && (!drive.usb || meant_even_on_usb)
        && names.any(|name| equal(&hints.device_name, name))
        && equal(&hints.hctl, &disk.hctl)
        && equal(&hints.serial_number, &disk.serial_number)
        && wwn(&hints.wwn, &disk.wwn)
        && wwn(&hints.wwn_with_extension, &disk.wwn_with_extension)
        && wwn(&hints.wwn_vendor_extension, &disk.wwn_vendor_extension)
        && within(&hints.model, &disk.model)
        && within(&hints.vendor, &disk.vendor)
        && disk.size_bytes >= hints.min_size_gigabytes.saturating_mul(1 << 30)
        && hints.rotational.is_none_or(|rotational| rotational == disk.rotational)
}

fn bare(wwn: &str) -> String {
    wwn.trim().to_lowercase().trim_start_matches("0x").to_owned()
}

pub fn names_one_disk(hints: &RootDeviceHints) -> bool {
    [&hints.serial_number, &hints.wwn, &hints.wwn_with_extension].iter().any(|hint| !hint.trim().is_empty())
}

impl RootDisk {
    pub fn of(disk: &Disk) -> Self {
        // The volumes of one RAID controller share the short form.
        let wwn = if disk.wwn_with_extension.is_empty() { &disk.wwn } else { &disk.wwn_with_extension };
        Self { serial: disk.serial_number.clone(), wwn: wwn.clone(), bytes: disk.size_bytes, ..Self::default() }
    }

    fn is(&self, drive: &Drive) -> bool {
        let found = Self::of(&drive.disk);
        // A volume may have been grown, so the size counts only where there is nothing else.
        (&found.serial, &found.wwn) == (&self.serial, &self.wwn) && (!self.is_nameless() || found.bytes == self.bytes)
    }

    fn is_nameless(&self) -> bool {
        self.serial.is_empty() && self.wwn.is_empty()
    }
}

/// Never guesses: the disks beside the root disk are the ones that the user wants kept.
pub fn find_again<'a>(drives: &'a [Drive], recorded: Option<&RootDisk>, wish: &Wish) -> Result<&'a Drive, String> {
    let internal = || drives.iter().filter(|drive| !drive.usb && !drive.read_only);
    let hinted = match wish {
        Wish::Hints(hints) if names_one_disk(hints) => Some(hints),
        _ => None,
    };
    let found: Vec<&Drive> = match (recorded, hinted) {
        (Some(root), _) if !root.is_nameless() => drives.iter().filter(|drive| root.is(drive)).collect(),
        (Some(root), _) => internal().filter(|drive| root.is(drive)).collect(),
        (None, Some(hints)) => drives.iter().filter(|drive| matches(hints, drive)).collect(),
        (None, None) => internal().collect(),
    };
    if let Some(first) = the_only(&found) {
        return Ok(first);
    }
    let (what, remedy) = match recorded {
        Some(root) if root.is_nameless() => ("has no serial number or WWN to be found by".to_owned(), ""),
        Some(RootDisk { serial, wwn, .. }) => {
            let fault = if found.is_empty() { "is not there" } else { "cannot be told from another" };
            (
                format!(
                    "({}) {fault}",
                    if serial.is_empty() { format!("WWN {wwn}") } else { format!("serial {serial}") }
                ),
                "",
            )
        }
        None => ("is not known".to_owned(), "name it by serialNumber or wwn in spec.rootDeviceHints, or "),
    };
    Err(format!(
        "only the root disk is to be cleaned, but it {what}; {remedy}set spec.automatedCleaningMode to disabled to go on \
         without cleaning. The server's disks: {}",
        list(drives)
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const GIB: i64 = 1 << 30;

    fn drive(name: &str, gib: i64, mut disk: Value) -> Drive {
        disk["sizeBytes"] = json!(gib * GIB);
        let disk = serde_json::from_value(disk).unwrap();
        Drive { device: format!("/dev/{name}"), disk, sector_bytes: 512, read_only: false, usb: false }
    }

    fn rack() -> Vec<Drive> {
        let by_path = "/dev/disk/by-path/pci-0000:03:00.0-scsi-0:2:1:0";
        let volume = |extension: &str| json!({ "vendor": "DELL", "model": "PERC H730P", "rotational": true, "wwn": "0x6d09466", "wwnVendorExtension": format!("0x{extension}"), "wwnWithExtension": format!("0x6d09466{extension}") });
        let mut second = volume("bb");
        (second["name"], second["hctl"]) = (json!(by_path), json!("0:2:1:0"));
        vec![
            Drive { usb: true, ..drive("sda", 8, json!({ "serialNumber": "STICK" })) },
            Drive { read_only: true, ..drive("sdb", 6, json!({ "serialNumber": "LOCKED" })) },
            drive("sdc", 500, volume("aa")),
            drive("sdd", 2000, second),
            drive("nvme0n1", 100, json!({ "model": "Samsung PM983", "serialNumber": "S4EV", "wwn": "eui.0025" })),
            drive("mmcblk0", 2, json!({})),
        ]
    }

    fn image(gib: u64) -> PackedImage {
        PackedImage { id: String::new(), disk_bytes: gib << 30, data_bytes: 0, sector_bytes: Some(512) }
    }

    fn hints(hints: Value) -> RootDeviceHints {
        serde_json::from_value(hints).unwrap()
    }

    fn chosen(drives: &[Drive], wish: Wish, gib: u64) -> Result<String, String> {
        choose(drives, &wish, &image(gib), 1 << 20).map(|drive| drive.device.replace("/dev/", ""))
    }

    #[test]
    fn every_hint_chooses() {
        for (given, expected) in [
            (json!({ "deviceName": "/dev/sdd" }), "sdd"),
            (json!({ "deviceName": "/dev/disk/by-path/pci-0000:03:00.0-scsi-0:2:1:0" }), "sdd"),
            (json!({ "hctl": "0:2:1:0" }), "sdd"),
            (json!({ "serialNumber": "s4ev" }), "nvme0n1"),
            (json!({ "wwn": "0x6D09466" }), "sdc"),
            (json!({ "wwn": "eui.0025" }), "nvme0n1"),
            (json!({ "wwnWithExtension": "6d09466bb" }), "sdd"),
            (json!({ "wwnVendorExtension": "0xbb" }), "sdd"),
            (json!({ "model": "pm98" }), "nvme0n1"),
            (json!({ "vendor": "dell" }), "sdc"),
            (json!({ "minSizeGigabytes": 500 }), "sdc"),
            (json!({ "minSizeGigabytes": 501 }), "sdd"),
            (json!({ "rotational": false }), "nvme0n1"),
            (json!({ "rotational": true, "minSizeGigabytes": 1000, "vendor": "DELL" }), "sdd"),
            (json!({ "serialNumber": "STICK" }), "sda"),
        ] {
            assert_eq!(chosen(&rack(), Wish::Hints(hints(given.clone())), 1).as_deref(), Ok(expected), "{given}");
        }
    }

    #[test]
    fn no_match_lists_the_disks() {
        for given in [
            json!({ "deviceName": "/dev/sda" }),
            json!({ "serialNumber": "LOCKED" }),
            json!({ "serialNumber": "S4" }),
            json!({ "wwn": "0x" }),
            json!({ "model": "PERC", "rotational": false }),
            json!({ "minSizeGigabytes": i64::MAX }),
        ] {
            let error = chosen(&rack(), Wish::Hints(hints(given)), 1).unwrap_err();
            assert!(error.contains("/dev/nvme0n1 (100 GiB, Samsung PM983, serial S4EV)"), "{error}");
        }
    }

    #[test]
    fn without_a_hint_the_smallest_fit_disk_is_taken() {
        let guess = || Wish::Guess(hints(json!({ "deviceName": "/dev/sda" })));
        assert_eq!(chosen(&rack(), guess(), 1).unwrap(), "nvme0n1");
        assert_eq!(chosen(&rack(), guess(), 100).unwrap(), "sdc");
        assert_eq!(chosen(&rack()[5..], Wish::Any, 1).unwrap(), "mmcblk0");
        assert!(
            chosen(&rack(), Wish::Any, 2000).unwrap_err().starts_with("the image is larger than the disk /dev/sdd")
        );
        assert!(chosen(&rack()[..2], guess(), 1).unwrap_err().contains("no disk to install on"));

        let mut drives = rack();
        drives[0].usb = false;
        assert_eq!(chosen(&drives, guess(), 1).unwrap(), "sda");
        assert!(chosen(&drives, guess(), 8).is_err(), "a /dev/sda that is too small is no leave to take another");
        drives[0].sector_bytes = 4096;
        assert!(chosen(&drives, guess(), 1).unwrap_err().contains("4096-byte sectors"));
    }

    #[test]
    fn a_hardware_volume_is_known_by_its_wwn_or_else_its_size_and_never_guessed() {
        let mut drives = rack();
        drives.push(drive("sde", 2000, json!({})));
        for (wwn, gib, expected) in [
            (Some("6D09466BB"), 2000, Some("sdd")),
            (Some("00:25"), 1, Some("nvme0n1")),
            (None, 500, Some("sdc")),
            (None, 2000, None),
            (None, 8, None),
            (Some("6d09466"), 500, None),
            (Some("6d09466cc"), 500, None),
        ] {
            let volume = RootVolume { wwn: wwn.map(String::from), bytes: gib << 30 };
            assert_eq!(chosen(&drives, Wish::Volume(volume), 1).ok().as_deref(), expected, "{wwn:?} {gib}");
        }
    }

    #[test]
    fn the_root_disk_is_found_again_under_another_name_or_not_at_all() {
        let found = |drives: &[Drive], root: Option<&Drive>, wish: Wish| {
            let recorded = root.map(|root| RootDisk::of(&root.disk));
            find_again(drives, recorded.as_ref(), &wish).ok().map(|drive| drive.device.replace("/dev/", ""))
        };
        let (before, mut after) = (rack(), rack());
        (after[2].disk, after[3].disk) = (before[3].disk.clone(), before[2].disk.clone());
        assert_eq!(found(&after, Some(&before[2]), Wish::Any).unwrap(), "sdd");
        assert_eq!(found(&after[..3], Some(&before[2]), Wish::Any), None);

        let twins = |disk: Value| [drive("sda", 9, disk.clone()), drive("sdb", 9, disk)];
        for (disk, expected) in
            [(json!({}), false), (json!({ "serialNumber": "0" }), false), (json!({ "wwn": "0x5" }), true)]
        {
            let drives = twins(disk);
            assert_eq!(found(&drives, Some(&drives[0]), Wish::Any).is_some(), expected);
        }

        assert_eq!(found(&before, None, Wish::Hints(hints(json!({ "deviceName": "/dev/sdc" })))), None);
        assert_eq!(found(&before, None, Wish::Hints(hints(json!({ "wwn": "0x6d09466" })))), None);
        assert_eq!(found(&before, None, Wish::Hints(hints(json!({ "serialNumber": "S4EV" })))).unwrap(), "nvme0n1");
        assert_eq!(found(&before[..3], None, Wish::Any).unwrap(), "sdc");
    }
}
