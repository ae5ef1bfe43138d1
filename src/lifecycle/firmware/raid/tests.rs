use serde_json::{Value, json};

use super::plan::Plan;
use crate::{
    api::HardwareRaidVolume,
    lifecycle::setup::{RaidController, RaidDrive, RaidVolume},
};

const GIB: u64 = 1 << 30;

/// Name, level, GiB and drives.
type Existing = (&'static str, &'static str, u64, &'static str);

/// a and b are SSDs of 400 GiB; c is a disk of 500 GiB, and d to g are disks of 1000 GiB.
fn controller(volumes: &[Existing]) -> RaidController {
    let drive = |id: char| RaidDrive {
        id: id.into(),
        link: format!("/{id}"),
        bytes: GIB * [400, 400, 500].get(id as usize - 'a' as usize).unwrap_or(&1000),
        rotational: Some(id > 'b'),
    };
    let volume = |&(name, level, size, drives): &Existing| RaidVolume {
        link: format!("/{name}"),
        name: name.into(),
        level: level.into(),
        bytes: size * GIB,
        drives: drives.chars().map(|id| format!("/{id}")).collect(),
        wwn: None,
    };
    RaidController {
        id: "C".into(),
        link: "/C".into(),
        levels: Some(["0", "1", "5", "6", "1+0"].map(String::from).into()),
        drives: ('a'..='g').map(drive).collect(),
        volumes: volumes.iter().map(volume).collect(),
    }
}

/// As "-deleted +created:drives =first".
fn plan(wanted: Value, volumes: &[Existing]) -> Result<String, String> {
    let wanted: Vec<HardwareRaidVolume> = serde_json::from_value(wanted).unwrap();
    let controllers = [controller(volumes)];
    let plan = Plan::new(&wanted, &controllers)?;
    let deleted = plan.delete.iter().map(|volume| format!("-{}", volume.name));
    let created = (plan.create.iter())
        .map(|new| format!("+{}:{}", new.name, new.drives.iter().map(|drive| drive.id.as_str()).collect::<String>()));
    let first = plan.first.map(|volume| format!("={}", volume.name));
    Ok(deleted.chain(created).chain(first).collect::<Vec<_>>().join(" "))
}

#[test]
fn drives_are_chosen_by_every_field() {
    let on = |drives: &[&str], size: u64| json!({ "level": "1", "controller": "C", "physicalDisks": drives, "sizeGibibytes": size });
    for (wanted, expected) in [
        (json!([{ "level": "1" }, { "level": "5", "name": "data" }]), "+volume-1:ab +data:def"),
        (json!([{ "level": "1", "rotational": true }]), "+volume-1:de"),
        (json!([{ "level": "0", "sizeGibibytes": 450 }]), "+volume-1:c"),
        (json!([{ "level": "5", "numberOfPhysicalDisks": 5 }]), "+volume-1:cdefg"),
        (json!([{ "level": "1+0", "sizeGibibytes": 2000 }]), "+volume-1:defg"),
        (json!([{ "level": "1" }, on(&["a", "d"], 0)]), "+volume-1:ef +volume-2:ad"),
        (json!([on(&["a", "b"], 100), on(&["a", "b"], 0)]), "+volume-1:ab +volume-2:ab"),
    ] {
        assert_eq!(plan(wanted.clone(), &[]).as_deref(), Ok(expected), "{wanted}");
    }
}

#[test]
fn volumes_that_match_are_kept_and_all_others_go() {
    let existing = [("os", "1", 399, "ab"), ("data", "1", 100, "de")];
    for (wanted, expected) in [
        (json!([]), "-os -data"),
        (json!([{ "level": "1" }, { "level": "1", "sizeGibibytes": 100 }]), "=os"),
        (json!([{ "level": "1" }, { "level": "1", "name": "os" }]), "-data +volume-1:de"),
        (json!([{ "level": "1", "rotational": true }]), "-os -data +volume-1:de"),
        (json!([{ "level": "1", "sizeGibibytes": 100, "physicalDisks": ["e", "d"] }]), "-os =data"),
        (json!([{ "level": "1", "name": "os" }, { "level": "6" }]), "-data +volume-2:defg =os"),
    ] {
        assert_eq!(plan(wanted.clone(), &existing).as_deref(), Ok(expected), "{wanted}");
    }
}

#[test]
fn a_spec_that_cannot_be_met_in_full_deletes_nothing() {
    let all_of_a = json!({ "level": "0", "physicalDisks": ["a"] });
    for (wanted, words) in [
        (json!([{ "level": "6+0" }]), "volume 1 is RAID 6+0, which the controller C does not offer"),
        (json!([{ "level": "1", "controller": "X" }]), "the BMC shows only C"),
        (json!([{ "level": "5", "rotational": false }]), "needs 3 unused drives"),
        (json!([{ "level": "6" }, { "level": "5" }]), "volume 2 needs 3 unused drives"),
        (json!([{ "level": "1", "sizeGibibytes": i64::MAX }]), "large enough"),
        (json!([{ "level": "0", "numberOfPhysicalDisks": i64::MAX }]), "unused drives"),
        (json!([{ "level": "1+0", "numberOfPhysicalDisks": 5 }]), "in pairs"),
        (json!([{ "level": "1", "physicalDisks": ["a", "z"] }]), "has only a, b, c"),
        (json!([{ "level": "1", "physicalDisks": ["a", "a"] }]), "twice"),
        (json!([{ "level": "1", "physicalDisks": ["a", "b"], "numberOfPhysicalDisks": 3 }]), "numberOfPhysicalDisks"),
        (json!([{ "level": "1", "physicalDisks": ["a", "c"], "rotational": false }]), "contradicts rotational"),
        (json!([all_of_a, all_of_a]), "volume 2 does not fit on the drive a"),
    ] {
        let fault = plan(wanted.clone(), &[("os", "1", 399, "ab")]).unwrap_err();
        assert!(fault.contains(words), "{wanted}: {fault}");
    }
}
