//! An image arrives whole, or the installation says why not.

use axum::http::StatusCode;
use rackwright::protocol::{JobState, SLACK_BYTES, extents::Header};

use crate::support::{
    CONFIG_DRIVE, DIRT, MIB, Rig,
    controller::Mishap,
    image::{Image, noise, partitioned},
    is_all, read, write,
};

/// All but the partition table.
fn assert_holds(disk: &[u8], image: &Image, case: &str) {
    assert!(disk[..446] == image.raw[..446] && disk[510..image.raw.len()] == image.raw[510..], "{case}");
}

#[tokio::test]
async fn any_mix_of_extents_and_gaps_arrives_exactly_on_a_dirty_disk() {
    let rig = Rig::start();
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut raw = vec![0; if seed % 8 == 0 { random.usize(512..1 << 20) } else { random.usize(1 << 20..6 << 20) }];
        let (most_data, most_gap) = (1 << random.u32(8..22), 1 << random.u32(12..22));
        let mut start = 0;
        while start < raw.len() {
            let length = random.usize(1..most_data).min(raw.len() - start);
            let data = if random.bool() { noise(seed, length) } else { vec![random.u8(1..); length] };
            raw[start..][..length].copy_from_slice(&data);
            start += length + random.usize(..most_gap);
        }
        raw[446..510].fill(0);
        raw[510..512].copy_from_slice(&[0x55, 0xaa]);
        let image = Image::pack(raw);

        let sector = if random.bool() { 512 } else { 4096 };
        let least = image.packed.disk_bytes + CONFIG_DRIVE.len() as u64 + SLACK_BYTES;
        // With room to spare, the clearing of the disk's tail does not reach the image's gaps.
        let bytes = (least + if seed % 4 == 0 { 0 } else { 32 * MIB }).next_multiple_of(sector);
        let drive = rig.machine.blank_drive(&format!("disk{seed}"), bytes, sector as u32);
        write(&rig.machine.path(&drive), 0, &vec![DIRT; least as usize]);
        let stream_bytes: usize = image.extents.iter().map(|extent| 24 + extent.payload.len()).sum();
        rig.controller.mishaps.lock().unwrap().push_back(Mishap::EarlyEnd(random.usize(..stream_bytes)));
        rig.succeeds(rig.install(&image, &drive, &[])).await;
        assert_holds(&read(&rig.machine.path(&drive), 0, least), &image, &format!("seed {seed}"));
        std::fs::remove_file(rig.machine.path(&drive)).unwrap();
    }
}

#[tokio::test]
async fn a_stream_is_resumed_where_it_broke() {
    let rig = Rig::start();
    let (image, drive) = (Image::plain(), rig.machine.dirty_drive("sda", 48 * MIB, 512));
    rig.controller.mishaps.lock().unwrap().extend([
        Mishap::Cut(3 << 19),
        Mishap::Status(StatusCode::NOT_FOUND),
        Mishap::Status(StatusCode::BAD_GATEWAY),
        Mishap::EarlyEnd((1 << 20) + 24 + 7),
        Mishap::Cut((1 << 20) + 24),
    ]);
    rig.succeeds(rig.install(&image, &drive, &[])).await;
    assert_holds(&rig.machine.contents(&drive), &image, "resumed");
    assert_eq!(*rig.controller.resumptions.lock().unwrap(), [0, 3, 3, 3, 4, 6].map(|mib| mib * MIB));
    assert_eq!(*rig.machine.made_bootable.lock().unwrap(), ["/dev/sda"]);
}

#[tokio::test]
async fn a_damaged_stream_fails_and_leaves_no_partition_table() {
    type Damage = fn(&mut Image);
    let cases: [(&str, Damage); 8] = [
        ("does not match its hash", |image| image.extents[2].payload[9] ^= 1),
        ("does not decompress", |image| {
            image.extents[2].payload.truncate(100);
            image.extents[2].header.payload_length = 100;
        }),
        ("out of order", |image| image.extents.swap(2, 3)),
        ("past its end", |image| image.extents[3].header.offset = 8 * MIB),
        ("misaligned", |image| image.extents[3].header.offset += 4096),
        ("makes no sense", |image| image.extents[3].header.length = u32::MAX),
        ("does not end as announced", |image| drop(image.extents.remove(2))),
        ("does not end as announced", |image| image.extents[4].header = Header::end(7 * MIB)),
    ];
    let (rig, sound) = (Rig::start(), Image::plain());
    for (index, (words, damage)) in cases.into_iter().enumerate() {
        let (mut image, drive) = (sound.clone(), rig.machine.dirty_drive(&format!("disk{index}"), 12 * MIB, 512));
        damage(&mut image);
        rig.fails(rig.install(&image, &drive, &[]), words).await;
        assert!(is_all(0, &read(&rig.machine.path(&drive), 0, MIB)), "{words}");
    }
    assert!(rig.machine.made_bootable.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_disk_that_does_not_keep_what_was_written_fails() {
    for (spoiled, case) in [(MIB + 70_000, "data"), (2 * MIB, "gap")] {
        let rig = Rig::start();
        let (image, drive) = (Image::plain(), rig.machine.dirty_drive("sda", 16 * MIB, 512));
        let (path, unavailable) = (rig.machine.path(&drive), Mishap::Status(StatusCode::SERVICE_UNAVAILABLE));
        let held_up = [Mishap::EarlyEnd(5 << 19)].into_iter().chain([unavailable; 100]);
        rig.controller.mishaps.lock().unwrap().extend(held_up);
        let number = rig.order(rig.install(&image, &drive, &[]));
        let holds = |mib: usize| read(&path, (mib as u64) << 20, MIB) == image.raw[mib << 20..][..1 << 20];
        rig.until("some data", || holds(1) && holds(3)).await;
        write(&path, spoiled, b"rot");
        rig.controller.mishaps.lock().unwrap().clear();
        let message =
            format!("/dev/sda does not hold what was written at byte {}; the disk may be failing", spoiled / MIB * MIB);
        assert_eq!(
            rig.outcome(number).await,
            JobState::Failed { step: "Verifying /dev/sda".into(), message, untouched: false },
            "{case}"
        );
        assert!(is_all(0, &read(&path, 0, MIB)), "{case}");
    }
}

#[tokio::test]
async fn what_cannot_work_is_refused_before_any_disk_is_touched() {
    let rig = Rig::start();
    let [root, data, locked, swapped] = ["sda", "sdb", "sdc", "sdd"].map(|n| rig.machine.dirty_drive(n, 12 * MIB, 512));
    let locked = rig.machine.alter(&locked, |drive| drive.read_only = true);
    rig.machine.alter(&swapped, |drive| drive.disk.wwn = "0x5000".into());
    let small = rig.machine.dirty_drive("sde", 11 * MIB, 512);
    let native = rig.machine.dirty_drive("sdf", 12 * MIB, 4096);

    let plain = Image::plain();
    let gpt = Image::pack(partitioned(4 * MIB, "label: gpt\n,\n"));
    let changed = |image: &Image, change: fn(&mut Image)| {
        let mut image = image.clone();
        change(&mut image);
        image
    };
    let flipped = |offset: usize| {
        let mut raw = gpt.raw.clone();
        raw[offset] ^= 1;
        Image::pack(raw)
    };
    let cases = [
        (&locked, plain.clone(), "/dev/sdc is read-only"),
        (&swapped, plain.clone(), "no longer the disk that was chosen"),
        (&small, plain.clone(), "too small: the image and its config drive need 11 MiB"),
        (&root, changed(&plain, |image| image.packed.disk_bytes = u64::MAX), "too small"),
        (&root, changed(&plain, |image| image.packed.sector_bytes = Some(4096)), "made for 4096-byte sectors"),
        (&native, gpt.clone(), "made for 512-byte sectors"),
        (&native, plain.clone(), "not made for 4096-byte sectors"),
        (&root, changed(&plain, |image| image.extents[0].header.hash ^= 1), "damaged at byte 0"),
        (&root, Image::pack(noise(1, 2 << 20)), "no partition table"),
        (&root, Image::pack(plain.raw[..4 << 20].to_vec()), "cut short"),
        (&root, flipped(512 + 60), "its header is damaged"),
        (&root, flipped(1024 + 60), "its entries are damaged"),
        (&root, Image::pack(partitioned(6 * MIB, &format!("label: dos\n{}", ",1MiB\n".repeat(4)))), "no free entry"),
    ];
    for (drive, image, words) in cases {
        rig.fails(rig.install(&image, drive, &[&data]), words).await;
    }
    rig.fails(rig.install(&plain, &root, &[&root, &swapped]), "no longer the disk that was chosen").await;
    for config_drive in [None, Some("not base64!".to_owned()), Some(String::new())] {
        let state = rig.outcome(rig.order_with(rig.install(&plain, &root, &[&data]), config_drive)).await;
        assert!(matches!(state, JobState::Failed { message, .. } if message.contains("config drive")));
    }
    for drive in [root, data, locked, swapped, small, native] {
        assert!(rig.machine.is_untouched(&drive), "{drive}");
    }
}

#[tokio::test]
async fn a_drive_that_changes_while_the_image_is_awaited_is_left_alone() {
    let rig = Rig::start();
    let [root, data] = ["sda", "sdb"].map(|name| rig.machine.dirty_drive(name, 12 * MIB, 512));
    rig.controller.mishaps.lock().unwrap().extend([Mishap::Status(StatusCode::NOT_FOUND); 100]);
    let number = rig.order(rig.install(&Image::plain(), &root, &[&data]));
    rig.reaches_step("Waiting for the image").await;
    rig.machine.alter(&root, |drive| drive.disk.serial_number = "another".into());
    rig.controller.mishaps.lock().unwrap().clear();
    assert!(matches!(rig.outcome(number).await, JobState::Failed { message, .. } if message.contains("no longer")));
    assert!(rig.machine.is_untouched(&root) && rig.machine.is_untouched(&data));
}

#[tokio::test]
async fn only_the_drives_named_are_cleaned_and_the_root_disk_loses_its_tail_regardless() {
    let rig = Rig::start();
    let root = rig.machine.dirty_drive("sda", 64 * MIB, 512);
    let [named, other] = ["sdb", "sdc"].map(|name| rig.machine.dirty_drive(name, 4 * MIB, 512));
    rig.succeeds(rig.install(&Image::plain(), &root, &[&named])).await;
    assert!(is_all(0, &rig.machine.contents(&named)) && rig.machine.is_untouched(&other));
    let disk = rig.machine.contents(&root);
    assert!(is_all(DIRT, &disk[8 << 20..32 << 20]));
    assert!(is_all(0, &disk[32 << 20..63 << 20]) && is_all(0, &disk[(63 << 20) + CONFIG_DRIVE.len()..]));
}
