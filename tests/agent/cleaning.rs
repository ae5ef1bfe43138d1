//! What cleaning removes, and what it leaves.

use std::path::Path;

use rackwright::protocol::{CleanMethod, Drive, Task};

use crate::support::{
    DIRT, MIB, Rig, cleaning,
    image::{formatted, partitioned},
    is_all,
    machine::Eraser,
    probe, read, tool, write,
};

const GIB: u64 = 1 << 30;
const VOLUME: u64 = 16 * MIB;

fn clean(method: CleanMethod, drives: &[&Drive]) -> Task {
    Task::Clean(cleaning(method, drives))
}

/// Makes a volume of something that blkid then recognises.
fn plant(kind: &str, path: &Path, start: u64, bytes: u64) {
    const MD_MAGIC: [u8; 4] = 0xa92b_4efc_u32.to_le_bytes();
    let md1 = |offset: u64| {
        let mut block = [0; 256];
        block[..4].copy_from_slice(&MD_MAGIC);
        block[4] = 1;
        block[144..152].copy_from_slice(&(offset / 512).to_le_bytes());
        let sum: u64 = block.as_chunks().0.iter().map(|word| u64::from(u32::from_le_bytes(*word))).sum();
        block[216..220].copy_from_slice(&(((sum & 0xffff_ffff) + (sum >> 32)) as u32).to_le_bytes());
        (offset, block.to_vec())
    };
    let (offset, data) = match kind {
        "ext4" => (0, formatted(VOLUME, "mke2fs -q -t ext4", "")),
        "vfat" => (0, formatted(VOLUME, "mkfs.vfat", "")),
        "swap" => (0, formatted(VOLUME, "mkswap", "")),
        "md 1.0" => md1(bytes - 8192),
        "md 1.2" => md1(4096),
        "second LUKS header" => (4 * MIB, [&b"SKUL\xba\xbe\0\x02"[..], &[0; 248], &(4 * MIB).to_be_bytes()].concat()),
        "bluestore" => (0, b"bluestore block device".to_vec()),
        _ => unreachable!(),
    };
    write(path, start + offset, &data);
    assert!(probe(path, start, bytes).contains("TYPE="), "{kind} is not recognised");
}

#[tokio::test]
async fn signatures_go_from_every_partition_and_from_whole_disks() {
    let kinds = ["ext4", "vfat", "swap", "md 1.0", "md 1.2", "second LUKS header", "bluestore"];
    let start_of = |index: usize| (2 + 18 * index as u64) * MIB;
    let lines = |indices: std::ops::Range<usize>| -> String {
        indices.map(|index| format!("{},{}\n", start_of(index) / 512, VOLUME / 512)).collect()
    };
    let gpt = format!("label: gpt\n{}", lines(0..7));
    let logical = format!("label: dos\n{}{},,E\n{}", lines(0..3), (start_of(3) - MIB) / 512, lines(3..7));

    let rig = Rig::start();
    let mut volumes = Vec::new();
    for (name, script) in [("gpt", &gpt), ("backup-only", &gpt), ("logical", &logical)] {
        let drive = rig.machine.blank_drive(name, 256 * MIB, 512);
        let path = rig.machine.path(&drive);
        tool("sfdisk --no-tell-kernel", &path, script);
        if name == "backup-only" {
            write(&path, 0, &[0; 32 << 10]);
        }
        for (index, kind) in kinds.iter().enumerate() {
            plant(kind, &path, start_of(index), VOLUME);
            volumes.push((path.clone(), start_of(index), VOLUME));
        }
    }
    for kind in kinds {
        let path = rig.machine.path(&rig.machine.blank_drive(kind, 96 * MIB, 512));
        plant(kind, &path, 0, 96 * MIB);
    }

    let drives = rig.machine.drives.lock().unwrap().clone();
    rig.succeeds(clean(CleanMethod::Metadata, &drives.iter().collect::<Vec<_>>())).await;
    for (path, start, bytes) in volumes {
        assert_eq!(probe(&path, start, bytes), "", "{path:?} at {start}");
    }
    for drive in &drives {
        assert_eq!(tool("wipefs", rig.machine.path(drive), ""), "", "{drive}");
    }
}

#[tokio::test]
async fn far_copies_of_labels_go_and_the_data_between_them_stays() {
    let rig = Rig::start();
    let drive = rig.machine.blank_drive("sda", 1100 * GIB, 512);
    let path = rig.machine.path(&drive);
    let partition = 7 * GIB;
    tool("sfdisk --no-tell-kernel", &path, &format!("label: gpt\n{},1050GiB\n", partition / 512));
    let copies = [64 * MIB, 256 * GIB, GIB, 10 * GIB, 100 * GIB, 1000 * GIB, GIB + MIB];
    let labels: Vec<_> = copies.iter().flat_map(|offset| [*offset, partition + offset]).collect();
    for offset in labels.iter().chain([&(500 * GIB)]) {
        write(&path, *offset, &[DIRT; 4096]);
    }
    rig.succeeds(clean(CleanMethod::Metadata, &[&drive])).await;
    for offset in labels {
        assert!(is_all(0, &read(&path, offset, 4096)), "{offset}");
    }
    assert!(is_all(DIRT, &read(&path, 500 * GIB, 4096)));
}

#[tokio::test]
async fn a_table_that_loops_and_points_past_the_end_is_cleaned_like_any_other() {
    let rig = Rig::start();
    let drive = rig.machine.blank_drive("sda", 64 * MIB + 512, 512);
    let path = rig.machine.path(&drive);
    let mut table = partitioned(4 * MIB, "label: dos\n2048,,E\n")[..512].to_vec();
    table[462..478].fill(0xff);
    write(&path, 0, &table);
    table[454..458].fill(0);
    write(&path, MIB, &table);
    rig.succeeds(clean(CleanMethod::Metadata, &[&drive])).await;
    assert!(is_all(0, &rig.machine.contents(&drive)));
    assert_eq!(path.metadata().unwrap().len(), drive.bytes());
}

#[tokio::test]
async fn if_one_drive_has_changed_none_is_touched() {
    let rig = Rig::start();
    let [first, second] = ["sda", "sdb"].map(|name| rig.machine.dirty_drive(name, 4 * MIB, 512));
    rig.machine.alter(&second, |drive| drive.disk.serial_number = "another".into());
    for method in [CleanMethod::Metadata, CleanMethod::Full] {
        rig.fails(clean(method, &[&first, &second]), "/dev/sdb (4 MiB, serial S-sdb) is gone or").await;
    }
    assert!(rig.machine.is_untouched(&first) && rig.machine.is_untouched(&second));
}

#[tokio::test]
async fn drives_that_are_read_only_or_not_named_are_left_alone() {
    let rig = Rig::start();
    let [named, locked, other] = ["sda", "sdb", "sdc"].map(|name| rig.machine.dirty_drive(name, 4 * MIB, 512));
    let locked = rig.machine.alter(&locked, |drive| drive.read_only = true);
    rig.succeeds(clean(CleanMethod::Full, &[&named, &locked])).await;
    rig.logs("not cleaning /dev/sdb (4 MiB, serial S-sdb, read-only)").await;
    assert!(is_all(0, &rig.machine.contents(&named)));
    assert!(rig.machine.is_untouched(&locked) && rig.machine.is_untouched(&other));
}

#[tokio::test]
async fn a_full_erase_leaves_zeros_whatever_the_hardware_claims() {
    for eraser in [Eraser::Absent, Eraser::Works, Eraser::Lies] {
        let rig = Rig::start();
        *rig.machine.eraser.lock().unwrap() = eraser;
        let drive = rig.machine.blank_drive("sda", 60 * MIB + 512, 512);
        // So little that no sample would hit it.
        write(&rig.machine.path(&drive), 20 * MIB + 300_000, b"a secret");
        rig.succeeds(clean(CleanMethod::Full, &[&drive])).await;
        assert!(is_all(0, &rig.machine.contents(&drive)), "{eraser:?}");
        assert_eq!(rig.log.lines().concat().contains("overwriting"), eraser != Eraser::Works);
    }
}
