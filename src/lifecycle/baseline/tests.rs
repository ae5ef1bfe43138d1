//! Comparing, without a BMC.

use jiff::SignedDuration;
use serde_json::{Value, json};

use super::{planned::touched_by, *};
use crate::{
    api::{Disk, Hardware, Nic},
    identity::Uid,
    lifecycle::{
        Inventory,
        setup::{Bios, Change, SecureBoot},
    },
};

const VERSION_1: &str = include_str!("../../../test-fixtures/baselines/v1.json");

/// A server, and the checks of it.
struct Bench {
    answers: Answers,
    order: Order,
    baseline: Option<Baseline>,
    suspects: Suspects,
    /// Another at each check, so that a baseline that is taken again differs.
    now: Timestamp,
}

impl Bench {
    fn new(running: bool) -> Self {
        let disk = |serial: &str| Disk { serial_number: serial.into(), size_bytes: 480_000_000_000, ..Disk::default() };
        let mut hardware = Hardware {
            ram_mebibytes: 65536,
            nics: vec![Nic { mac: "52:54:00:00:00:01".into(), ..Nic::default() }],
            storage: vec![disk("S4X9"), disk("T5Y0")],
            ..Hardware::default()
        };
        (hardware.firmware.bios.version, hardware.cpu.count) = ("2.1".into(), 32);
        let answers = Answers {
            inventory: Some(Inventory { hardware, ..Inventory::default() }),
            versions: Some([("bmc".into(), "7.0".into())].into()),
            bios: Some(Some(Bios { current: [("Turbo".into(), "Enabled".into())].into(), ..Bios::default() })),
            secure_boot: Some(Some(SecureBoot { enabled: true, in_this_boot: None })),
        };
        let order = Order {
            system: String::new(),
            running,
            taken: None,
            asked_to_accept: false,
            maintained: false,
            replaced: false,
            renew: BTreeSet::new(),
            works: 0,
            state: State::Available,
            fingerprint: Fingerprint::default(),
        };
        let now = Timestamp::from_second(1_800_000_000).unwrap();
        let mut bench = Self { answers, order, baseline: None, suspects: Suspects::default(), now };
        bench.check();
        bench
    }

    fn inventory(&mut self) -> &mut Inventory {
        self.answers.inventory.as_mut().unwrap()
    }

    fn hardware(&mut self) -> &mut Hardware {
        &mut self.inventory().hardware
    }

    fn set(&mut self, name: &str, value: &str) {
        self.answers.bios.as_mut().unwrap().as_mut().unwrap().current.insert(name.into(), value.into());
    }

    /// Gives the differences, and the parts that were not compared.
    fn check(&mut self) -> [String; 2] {
        self.now += SignedDuration::from_hours(1);
        let survey = Survey::of(&self.answers, self.order.running);
        let review = Review::of(self.baseline.as_ref(), &survey, &self.order, &self.suspects, self.now).unwrap();
        let Report::Compared { differences, uncompared, .. } = review.report() else { panic!() };
        (self.baseline, self.suspects) = (Some(Baseline::read(&review.baseline.write()).unwrap()), review.suspects);
        (self.order.renew, self.order.asked_to_accept) = (BTreeSet::new(), false);
        [differences, uncompared]
    }

    fn twice(&mut self) -> [String; 2] {
        self.check();
        self.check()
    }
}

#[test]
fn version_1_opens_whole_and_no_other_is_mistaken_for_it() {
    let baseline = Baseline::read(VERSION_1).unwrap();
    assert_eq!(json!(baseline), VERSION_1.parse::<Value>().unwrap());
    assert_eq!(part::summary(&baseline.differences()), "BIOS 2.1 → 1.9; disk S4X9 is gone");
    assert_eq!(Baseline::read(r#"{"version": 2}"#), Err(Unreadable::Newer(2)));
    assert!(matches!(Baseline::read(&VERSION_1[..99]), Err(Unreadable::Damaged(_))));

    let kept = include_str!("../../../test-fixtures/baselines/v1-record.json");
    assert_eq!(json!(serde_json::from_str::<Kept>(kept).unwrap()), kept.parse::<Value>().unwrap());
}

#[test]
fn a_url_that_an_earlier_release_stored_differs_only_once_it_has_changed() {
    for (value, stored) in [
        ("http://files.test/a.efi#v2", "http://files.test/a.efi#v2"),
        ("http://files.test/a.efi?by=me@files.test&v=2", "http://files.test&v=2"),
        ("http://me:hun#ter2@files.test/a.efi", "http://files.test/a.efi"),
        ("'http://files.test/a.efi?v=2', then", "'http://files.test/a.efi then"),
        ("oci://files.test/os@sha256:abcd", "oci://sha256:abcd"),
        ("http://files.test/agent-0123456789abcdef.iso", "http://files.test/agent-***.iso"),
    ] {
        let mut bench = Bench::new(true);
        let mut document = json!(bench.baseline);
        document["parts"]["settings"]["items"]["HttpUri"] = json!(stored);
        let before = Some(Baseline::read(&document.to_string()).unwrap());
        bench.baseline = before.clone();
        bench.set("HttpUri", value);
        assert_eq!((bench.twice(), &bench.baseline), (["".into(), "".into()], &before), "{value}");
        bench.set("HttpUri", "http://other.test/b.efi");
        assert_eq!(bench.twice()[0], format!("BIOS setting HttpUri {stored} → http://other.test/b.efi"));
    }
}

#[test]
fn a_difference_counts_at_the_second_sight_and_ends_at_the_first() {
    let mut bench = Bench::new(true);
    let (before, disks) = (bench.baseline.clone(), std::mem::take(&mut bench.hardware().storage));
    assert_eq!((bench.check(), &bench.baseline), (["".into(), "".into()], &before));
    assert_eq!(bench.check()[0], "disk S4X9 is gone; disk T5Y0 is gone");
    bench.hardware().storage = disks.into_iter().rev().collect();
    assert_eq!((bench.check(), &bench.baseline), (["".into(), "".into()], &before));
}

#[test]
fn a_part_that_was_not_read_neither_differs_nor_loses_its_report() {
    let mut bench = Bench::new(true);
    bench.set("Turbo", "Disabled");
    bench.twice();
    bench.answers.bios = None;
    bench.hardware().storage.pop();
    bench.inventory().withheld.insert("Drives");
    bench.hardware().ram_mebibytes = 0;
    bench.hardware().cpu.count = 16;
    let expected =
        ["CPU threads 32 → 16; BIOS setting Turbo Enabled → Disabled", "disks, memory, boot settings, BIOS settings"];
    assert_eq!(bench.twice(), expected);
}

#[test]
fn less_counts_while_off_only_where_the_bmc_has_shown_it_all_while_off() {
    let mut bench = Bench::new(true);
    bench.order.running = false;
    let disk = bench.hardware().storage.pop().unwrap();
    bench.hardware().ram_mebibytes = 1024;
    bench.hardware().firmware.bios.version = "1.9".into();
    assert_eq!(bench.twice(), ["BIOS 2.1 → 1.9", "disks, memory"]);
    bench.hardware().storage.push(disk);
    bench.check();
    bench.hardware().storage.pop();
    assert_eq!(bench.twice(), ["BIOS 2.1 → 1.9; disk T5Y0 is gone", "memory"]);
    bench.hardware().storage.clear();
    assert_eq!(bench.twice(), ["BIOS 2.1 → 1.9; disk T5Y0 is gone", "disks, memory"]);
}

#[test]
fn a_nic_version_that_is_not_known_at_all_times_differs_only_in_value() {
    let mut bench = Bench::new(true);
    for (nic, version, expected) in [
        ("nic:A", "1", ["", "BMC firmware"]),
        ("nic:B", "1", ["", "BMC firmware, NIC firmware"]),
        ("nic:B", "2", ["firmware of NIC B 1 → 2", "BMC firmware, NIC firmware"]),
    ] {
        bench.answers.versions = Some([(nic.into(), version.into())].into());
        assert_eq!(bench.twice(), expected);
    }
}

#[test]
fn more_is_taken_in_at_the_first_start_only() {
    let mut bench = Bench::new(false);
    bench.order.running = true;
    for (serial, expected) in [("NVME1", ""), ("NVME2", "disk NVME2 is new (1 GB)")] {
        bench.hardware().storage.push(Disk { serial_number: serial.into(), size_bytes: 1 << 30, ..Disk::default() });
        assert_eq!(bench.twice()[0], expected);
    }
}

#[test]
fn planned_work_renews_only_what_it_could_have_changed_even_if_that_is_read_late() {
    let mut bench = Bench::new(true);
    bench.set("Turbo", "Disabled");
    bench.twice();
    bench.order.renew.extend(touched_by(&Change::Flash { component: "bios".into(), url: String::new() }));
    bench.hardware().firmware.bios.version = "2.2".into();
    bench.set("NewInThisVersion", "1");
    bench.hardware().storage.pop();
    bench.answers.versions = Some([("bmc".into(), "6.0".into())].into());
    let bios = bench.answers.bios.take();
    bench.check();
    bench.answers.bios = bios;
    assert_eq!(bench.check()[0], "BMC firmware 7.0 → 6.0; disk T5Y0 is gone; BIOS setting Turbo Enabled → Disabled");

    bench.order.asked_to_accept = true;
    assert_eq!(bench.check()[0], "");
    bench.order.renew.extend(touched_by(&Change::Settings([("LogicalProc".into(), "Disabled".into())].into())));
    (bench.hardware().cpu.count, bench.hardware().ram_mebibytes) = (16, 1024);
    assert_eq!(bench.twice()[0], "memory 65536 MiB → 1024 MiB");
    bench.order.replaced = true;
    assert_eq!(bench.check()[0], "");
}

#[test]
fn clocks_and_secrets_are_not_kept_and_a_report_fits_in_an_event() {
    let mut bench = Bench::new(true);
    let unkept = [("SystemDate", "2026-03-01"), ("RTC_Time", "12:00:59"), ("IscsiChapSecret", "hunter2")];
    unkept.iter().for_each(|(name, value)| bench.set(name, value));
    bench.set("HttpUri", "http://me:hunter2@files.test/a.efi");
    bench.set("PasswordStatus", "Unlocked");
    let expected =
        "BIOS setting HttpUri is new (http://files.test/a.efi); BIOS setting PasswordStatus is new (Unlocked)";
    assert_eq!(bench.twice()[0], expected);
    assert!(!bench.baseline.as_ref().unwrap().write().contains("hunter2"));

    (0..3000).for_each(|n| bench.set(&format!("Setting{n}"), &"é".repeat(300)));
    let [differences, _] = bench.twice();
    assert!(differences.len() < 700 && differences.ends_with("; and 2998 more"), "{differences}");
}

#[test]
fn turns_are_spread_over_the_interval_and_do_not_depend_on_the_start() {
    let (start, hour) = (Timestamp::from_second(1_800_000_000).unwrap(), SignedDuration::from_hours(1));
    let mut minutes = [0; 60];
    for n in 0..6000 {
        let schedule = Schedule::new(hour, &Uid(format!("host-{n}")));
        let turn = schedule.next_turn(start);
        assert_eq!(schedule.next_turn(turn - SignedDuration::from_secs(1)), turn);
        assert_eq!(schedule.next_turn(turn), turn + hour);
        minutes[turn.duration_since(start).as_mins() as usize % 60] += 1;
    }
    assert!(minutes.iter().all(|checks| (50..150).contains(checks)), "{minutes:?}");
}
