//! The partition table that an installed disk ends up with.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{
    CONFIG_DRIVE, MIB, Rig,
    image::{Image, formatted, made_by, noise, partitioned},
    is_all, probe, read, tool,
};

const TIB: u64 = 1 << 40;
/// Numbered as in Debian's and Ubuntu's cloud images.
const CLOUD_GPT: &str = "label: gpt\nfirst-lba: 2048\n\
    p14: start=2048, size=2048, type=21686148-6449-6E6F-744E-656564454649\n\
    p15: start=4096, size=4096, type=U, name=\"EFI\", attrs=RequiredPartition\n\
    p1: start=8192, size=6144, name=\"root\"\n";

async fn installed(rig: &Rig, raw: &[u8], disk_bytes: u64, sector_bytes: u32) -> PathBuf {
    let name = format!("disk{}x", rig.machine.drives.lock().unwrap().len());
    let drive = rig.machine.blank_drive(&name, disk_bytes, sector_bytes);
    rig.succeeds(rig.install(&Image::pack(raw.to_vec()), &drive, &[&drive])).await;
    rig.machine.path(&drive)
}

/// Any warning makes this fail, but the one that an MBR on so large a disk always draws.
fn table(path: &Path) -> Value {
    let text = tool("sfdisk --json", path, "").replace(path.to_str().unwrap(), "");
    let text = text.split("The size of this disk is 3 TiB").next().unwrap();
    serde_json::from_str::<Value>(text).unwrap_or_else(|_| panic!("{text}"))["partitiontable"].take()
}

/// Checks that the disk has the image's partitions and one more, and gives that one's number and start.
fn added_partition(raw: &[u8], disk: &Path) -> (String, u64) {
    let mut before = Value::Null;
    made_by(0, |path| {
        std::fs::write(path, raw).unwrap();
        before = table(path);
    });
    let after = table(disk);
    assert_eq!((&after["id"], &after["firstlba"]), (&before["id"], &before["firstlba"]));
    let shorn = |table: &Value| -> Vec<Value> {
        let mut partitions = table["partitions"].as_array().unwrap().clone();
        partitions.iter_mut().for_each(|each| each["node"] = each["node"].as_str().unwrap().replace('p', "").into());
        partitions
    };
    let (old, added): (Vec<_>, Vec<_>) = shorn(&after).into_iter().partition(|each| shorn(&before).contains(each));
    assert_eq!((old, added.len()), (shorn(&before), 1));
    let start = added[0]["start"].as_u64().unwrap() * 512;
    assert_eq!(added[0]["size"], MIB / 512);
    assert_eq!(read(disk, start, CONFIG_DRIVE.len() as u64), CONFIG_DRIVE);
    assert!(tool("sfdisk --verify", disk, "").contains("No errors detected"));
    (added[0]["node"].as_str().unwrap().to_owned(), start)
}

#[tokio::test]
async fn a_gpt_spans_the_disk_and_ends_with_the_config_drive() {
    let rig = Rig::start();
    let mut raw = partitioned(8 * MIB, CLOUD_GPT);
    raw[..440].copy_from_slice(&noise(1, 440));
    raw[32 << 10..7 << 20].fill(7);
    for (disk_bytes, config_start) in
        [(64 * MIB, 62 * MIB), (64 * MIB + 33 * 512, 63 * MIB), (3 * TIB, 3 * TIB - 2 * MIB)]
    {
        let disk = installed(&rig, &raw, disk_bytes, 512).await;
        assert_eq!(added_partition(&raw, &disk), ("16".into(), config_start));
        assert_eq!(table(&disk)["lastlba"], disk_bytes / 512 - 34);
        let verdict = tool("sgdisk --verify", &disk, "");
        assert!(verdict.contains("No problems found") && !verdict.contains("invalid"), "{verdict}");
        assert_eq!(read(&disk, 0, 446), raw[..446]);
        assert!(read(&disk, 32 << 10, 7 * MIB) == raw[32 << 10..][..7 << 20]);
        assert!(is_all(0, &read(&disk, 7 * MIB, MIB)), "the image's backup GPT is still there");
    }
}

#[tokio::test]
async fn a_hybrid_mbr_is_kept() {
    let rig = Rig::start();
    let raw = made_by(8 * MIB, |path| {
        tool("sfdisk --no-tell-kernel", path, CLOUD_GPT);
        tool("sgdisk --hybrid 15", path, "");
    });
    let disk = installed(&rig, &raw, 64 * MIB, 512).await;
    assert_eq!(read(&disk, 0, 512), raw[..512]);
    assert_eq!(added_partition(&raw, &disk), ("16".into(), 62 * MIB));
}

#[tokio::test]
async fn an_mbr_gets_the_config_drive_as_late_as_it_can_describe() {
    let rig = Rig::start();
    let raw = partitioned(8 * MIB, "label: dos\n,2MiB,83,*\n,,E\n,1MiB\n,1MiB\n");
    for (disk_bytes, config_start) in [(64 * MIB + 512, 63 * MIB), (3 * TIB, 2 * TIB - 2 * MIB)] {
        let disk = installed(&rig, &raw, disk_bytes, 512).await;
        assert_eq!(added_partition(&raw, &disk), ("3".into(), config_start));
    }
}

#[tokio::test]
async fn both_kinds_of_table_work_with_4096_byte_sectors() {
    let rig = Rig::start();
    for (keys, config_start) in [("g\nn\n1\n256\n1023\nw\n", 62 * MIB), ("o\nn\np\n1\n256\n1023\nw\n", 63 * MIB)] {
        let disk = installed(&rig, &formatted(8 * MIB, "fdisk -b 4096", keys), 64 * MIB, 4096).await;
        let verdict = tool("fdisk -b 4096", &disk, "v\nq\n");
        assert!(verdict.contains("No errors detected") && !verdict.contains("GPT "), "{verdict}");
        let listing = tool("fdisk -b 4096 -o Start,Sectors -l", &disk, "");
        let numbers: Vec<_> = listing.split_once("Sectors\n").unwrap().1.split_whitespace().collect();
        assert_eq!(numbers, ["256", "768", &(config_start / 4096).to_string(), "256"]);
        assert_eq!(read(&disk, config_start, CONFIG_DRIVE.len() as u64), CONFIG_DRIVE);
    }
}

#[tokio::test]
async fn a_config_drive_that_came_with_the_image_loses_its_label() {
    let rig = Rig::start();
    let iso = made_by(0, |path| drop(tool("xorriso -as mkisofs -V config-2 -o", path, "")));
    let volumes = [
        (iso, true),
        (formatted(MIB, "mkfs.vfat -n CONFIG-2", ""), true),
        (formatted(MIB, "mke2fs -q -L config-2", ""), true),
        (formatted(MIB, "mkfs.vfat -n CONFIG-22", ""), false),
    ];
    for (volume, shadows) in volumes {
        // The first straddles the end of the image's head, and the second is a logical partition.
        let mut raw = partitioned(8 * MIB, "label: dos\n63,2048\n4096,,E\n6144,2048\n");
        let starts = [63 * 512, 3 * MIB];
        for start in starts {
            raw[start as usize..][..volume.len()].copy_from_slice(&volume);
        }
        let disk = installed(&rig, &raw, 64 * MIB, 512).await;
        added_partition(&raw, &disk);
        for start in starts {
            assert_eq!(probe(&disk, start, MIB).is_empty(), shadows);
        }
    }
}
