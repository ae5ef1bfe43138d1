use serde_json::{Value, json};

use super::*;
use crate::{
    api::Disk,
    protocol::{Drive, PackedImage},
};

/// Each is named by its letter, which is its serial too. `g` is a second path to `f`.
fn rack() -> Vec<Drive> {
    let drive = |(letter, gib): (char, i64)| {
        let (serial_number, wwn) =
            if letter >= 'f' { ("f".into(), "0x5".into()) } else { (letter.into(), String::new()) };
        let disk = Disk { size_bytes: gib << 30, serial_number, wwn, ..Disk::default() };
        Drive { device: format!("/dev/sd{letter}"), disk, sector_bytes: 512, read_only: false, usb: letter == 'a' }
    };
    "abcdefg".chars().zip([8, 100, 10, 12, 100, 100, 100]).map(drive).collect()
}

fn placed(drives: &[Drive], volumes: Value, hints: Value) -> Result<String, String> {
    let spec = json!({ "online": true, "raid": { "softwareRAIDVolumes": volumes }, "rootDeviceHints": hints });
    let spec: HostSpec = serde_json::from_value(spec).unwrap();
    let image = PackedImage { id: String::new(), disk_bytes: 2 << 30, data_bytes: 0, sector_bytes: Some(512) };
    let placement = place(&Request::of(&spec, Some(Policy::default()))?.unwrap(), drives, &image, 1 << 20)?;
    let letter = |drive: &Drive| drive.device.replace("/dev/sd", "");
    Ok(placement.arrays.iter().fold(letter(&placement.root), |text, array| {
        let members: String = array.members.iter().map(letter).collect();
        format!("{text} {}={members}/{}", array.name, array.member_bytes >> 20)
    }))
}

fn named(level: &str, letters: &str) -> Value {
    let disks: Vec<_> = letters.chars().map(|letter| json!({ "deviceName": format!("/dev/sd{letter}") })).collect();
    json!({ "level": level, "physicalDisks": disks })
}

fn sized(level: &str, gib: i64) -> Value {
    json!({ "level": level, "sizeGibibytes": gib })
}

#[test]
fn disks_are_shared_out() {
    let vague_first = json!({ "level": "1", "physicalDisks": [{ "minSizeGigabytes": 50 }, { "serialNumber": "b" }] });
    let with_the_stick = json!({ "level": "1", "physicalDisks": [{ "serialNumber": "a" }, { "serialNumber": "b" }] });
    for (volumes, hints, expected) in [
        (json!([sized("1", 0)]), json!(null), "b root=bcdef/10236"),
        (json!([sized("1", 4), sized("0", 30)]), json!({}), "c root=cd/4096 data=bef/10240"),
        (json!([sized("1", 11), sized("1", 0)]), json!(null), "d root=db/11264 data=cef/10236"),
        (json!([vague_first]), json!(null), "b root=be/102396"),
        (json!([with_the_stick, sized("1+0", 8)]), json!(null), "a root=ab/8188 data=cdef/4096"),
        (
            json!([named("1", "be"), { "level": "1", "rootVolume": true }]),
            json!(null),
            "c data=be/102396 root=cdf/10236",
        ),
        (
            json!([named("1", "be"), named("1", "cd")]),
            json!({ "deviceName": "/dev/md1" }),
            "c data=be/102396 root=cd/10236",
        ),
        (json!([named("1", "be")]), json!({ "deviceName": "/dev/md127" }), "b root=be/102396"),
        (
            json!([named("1", "be"), sized("0", 0)]),
            json!({ "minSizeGigabytes": 50 }),
            "f data=be/102396 data2=cd/10236",
        ),
    ] {
        assert_eq!(placed(&rack(), volumes.clone(), hints).as_deref(), Ok(expected), "{volumes}");
    }
}

#[test]
fn what_cannot_be_built_says_why() {
    let root = |level| json!({ "level": level, "rootVolume": true });
    for (volumes, hints, words) in [
        (json!([sized("0", 0)]), json!(null), "the first must have level 1"),
        (json!([sized("1", 0), root("0")]), json!(null), "[1] is the root volume"),
        (json!([root("1"), root("1")]), json!(null), "only one"),
        (json!([root("1")]), json!({ "hctl": "0:0:0:0" }), "must be absent"),
        (json!([named("1", "bc"), named("1+0", "def")]), json!(null), "at least 4"),
        (json!([sized("1", 0), sized("1+0", 0)]), json!(null), "needs 4 disks of its own"),
        (json!([named("1", "bz")]), json!(null), "matches no disk"),
        (json!([named("1", "ab")]), json!(null), "matches no disk"),
        (json!([named("1", "fg")]), json!(null), "taken already"),
        (json!([named("1", "bc"), named("0", "bc")]), json!(null), "cannot share a disk"),
        (json!([named("1", "bc")]), json!({ "serialNumber": "b" }), "apart from the software RAID's members"),
        (json!([sized("1", 10)]), json!(null), "/dev/sdc (10 GiB, serial c) does not have"),
        (json!([sized("1", i64::MAX)]), json!(null), "lower sizeGibibytes"),
        (json!([sized("1", 2)]), json!(null), "the image is larger"),
    ] {
        let fault = placed(&rack(), volumes.clone(), hints).unwrap_err();
        assert!(fault.contains(words), "{volumes}: {fault}");
    }
    let mut mixed = rack();
    mixed[2].sector_bytes = 4096;
    assert!(placed(&mixed, json!([named("1", "bc")]), json!(null)).unwrap_err().contains("4096-byte sectors"));
}
