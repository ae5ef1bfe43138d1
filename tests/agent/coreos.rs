//! The files on CoreOS's boot partition.

use std::{io::Cursor, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use gptman::GPT;
use rackwright::protocol::{Drive, JobState, Task};
use serde_json::{Value, json};

use crate::support::{
    DIRT, MIB, Rig, attempt,
    image::{Image, made_by},
    is_all, read, tool,
};

fn volume(disk: &Path) -> String {
    format!("{}?offset={MIB}", disk.display())
}

/// Its boot partition has 4 MiB, and the file system there is as `debugfs` leaves it after `script`.
fn image(sector: u64, file_system_mib: u64, script: &str) -> Image {
    let mut raw = made_by(8 * MIB, |path| {
        let command = format!("mke2fs -qF -t ext4 -O ^has_journal -b 4096 -E offset={MIB} {}", path.display());
        tool(&command, format!("{file_system_mib}M"), "");
        tool("debugfs -w -f -", volume(path), &format!("write /dev/null ignition.firstboot\n{script}"));
    });
    let mut disk = Cursor::new(&mut raw[..]);
    let mut gpt =
        GPT::new_from(&mut disk, sector, uuid::uuid!("00000000-0000-4000-a000-000000000001").to_bytes_le()).unwrap();
    for (number, name, start, end) in [(3, "boot", 1, 5), (4, "root", 5, 7)] {
        let entry = &mut gpt[number];
        (entry.partition_type_guid, entry.unique_partition_guid) = ([2; 16], [number as u8; 16]);
        (entry.starting_lba, entry.ending_lba) = (start * MIB / sector, end * MIB / sector - 1);
        entry.partition_name = name.into();
    }
    gpt.write_into(&mut disk).unwrap();
    GPT::write_protective_mbr_into(&mut disk, sector).unwrap();
    Image::pack(raw)
}

async fn install(rig: &Rig, image: &Image, drive: &Drive, ignition: &str, connections: Value) -> JobState {
    let Task::Install(install) = rig.install(image, drive, &[drive]) else { unreachable!() };
    let files = json!({ "ignition": ignition, "connections": connections }).to_string();
    rig.outcome(rig.order_with(Task::InstallCoreos(install), Some(BASE64_STANDARD.encode(files)))).await
}

fn assert_failed(state: &JobState, words: &str, left_alone: bool) {
    let JobState::Failed { message, untouched, .. } = state else { panic!("{state:?}") };
    assert!(message.contains(words) && *untouched == left_alone, "{state:?}");
}

#[tokio::test]
async fn a_config_that_the_image_brings_is_replaced_at_either_sector_size() {
    let rig = Rig::start();
    for sector in [512, 4096] {
        let image = image(sector, 4, "mkdir /ignition\nwrite /etc/passwd /ignition/config.ign\n");
        let drive = rig.machine.blank_drive(&format!("disk{sector}"), 32 * MIB, sector as u32);
        let config = "Zürich ".repeat(100_000);
        assert_eq!(install(&rig, &image, &drive, &config, json!({ "nic0": "a", "bond0": "b" })).await, JobState::Done);
        let volume = volume(&rig.machine.path(&drive));
        tool("e2fsck -fn", &volume, "");
        let cat = |path| attempt("debugfs -f -", &volume, &format!("cat {path}\n")).stdout;
        assert!(cat("/ignition/config.ign").ends_with(format!("\n{config}").as_bytes()));
        assert!(cat("/coreos-firstboot-network/bond0.nmconnection").ends_with(b"\nb"));
    }
}

#[tokio::test]
async fn a_boot_partition_that_does_not_take_the_config_leaves_no_table() {
    let rig = Rig::start();
    let drive = rig.machine.blank_drive("disk", 32 * MIB, 512);
    for (image, config, words) in [
        (image(512, 4, ""), "x".repeat(5 << 20), "did not take /ignition/config.ign"),
        (image(512, 6, ""), "x".into(), "holds no ext4 file system of its size"),
        (image(512, 4, "rm ignition.firstboot\n"), "x".into(), "has no /ignition.firstboot"),
    ] {
        assert_failed(&install(&rig, &image, &drive, &config, json!({})).await, words, false);
        assert!(is_all(0, &read(&rig.machine.path(&drive), 0, MIB)));
    }
}

#[tokio::test]
async fn another_image_or_a_name_that_is_no_word_touches_no_disk() {
    let rig = Rig::start();
    let drive = rig.machine.blank_drive("disk", 32 * MIB, 512);
    let path = rig.machine.path(&drive);
    crate::support::write(&path, 0, &[DIRT; 4096]);
    assert_failed(&install(&rig, &Image::plain(), &drive, "x", json!({})).await, "is not CoreOS", true);
    let state = install(&rig, &image(512, 4, ""), &drive, "x", json!({ "two words": "" })).await;
    assert_failed(&state, "no readable Ignition config", true);
    assert!(is_all(DIRT, &read(&path, 0, 4096)));
}
