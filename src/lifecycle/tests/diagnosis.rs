//! What `status` and `explain` make of the hosts that the state machine leaves.

use super::{live_iso::provisioned, *};
use crate::lifecycle::{
    diagnosis::{Command, Cure, Rivals, Vitals, cures, erasures, spares_the_disks, wait},
    record::{DiskStep, Operation, RootDisk, Step},
};

const IMAGE: &str = "http://images.test/disk.qcow2";

fn vitals(bench: &Bench) -> Vitals {
    Vitals::of(&bench.host(), &Default::default())
}

fn cures_of(bench: &Bench) -> Vec<Cure> {
    cures(&bench.host(), &vitals(bench), &Rivals::default(), bench.now)
}

fn cure_with(bench: &Bench, word: &str) -> (Vec<String>, String) {
    let found = cures_of(bench).into_iter().find_map(|cure| match cure.command {
        Some(Command::InNamespace(words)) if words.iter().any(|it| it.contains(word)) => {
            Some((words, cure.warning.unwrap_or_default()))
        }
        _ => None,
    });
    found.unwrap_or_else(|| panic!("no {word} in {:?}", cures_of(bench)))
}

/// Applies the merge patch that the cure ends with. Returns its warning.
fn follow(bench: &mut Bench, word: &str) -> String {
    let (words, warning) = cure_with(bench, word);
    bench.edit(serde_json::from_str(words.last().unwrap()).unwrap());
    bench.run_for(120);
    warning
}

fn with(mut bench: Bench, patch: Value) -> Bench {
    bench.edit(patch);
    bench
}

fn faulty(mut bench: Bench, fault: fn(&mut Server)) -> Bench {
    fault(&mut bench.server);
    bench
}

fn spec(spec: Value) -> Value {
    json!({ "spec": spec })
}

fn annotation(key: &str, value: &str) -> Value {
    json!({ "metadata": { "annotations": { key: value } } })
}

fn swapped() -> Bench {
    let claim = json!({ "consumerRef": { "name": "other" }, "image": { "url": "http://images.test/other.qcow2" } });
    with(disk_image::installed(), spec(claim))
}

#[test]
fn the_state_machines_own_errors_are_told_apart() {
    let (disk, must_stay_on) = (disk_image::bench, || with(provisioned(), spec(json!({ "disablePowerOff": true }))));
    let both_raids = json!({ "hardwareRAIDVolumes": [{ "level": "1" }], "softwareRAIDVolumes": [{ "level": "1" }] });
    for (cause, seconds, mut bench) in [
        ("badAddress", 1, Bench::new(json!({ "bmc": { "address": "https://127.0.0.1" } }))),
        ("badBootMac", 1, Bench::new(json!({ "bootMACAddress": "52:54" }))),
        ("badProfile", 1, Bench::new(json!({ "hardwareProfile": "odd" }))),
        ("noSecretName", 1, Bench::new(json!({ "bmc": { "credentialsName": "" } }))),
        ("unreadableHost", 1, Bench::new(json!({ "bootMode": "odd" }))),
        ("firmwareField", 5, Bench::new(json!({ "firmware": { "sriovEnabled": true } }))),
        ("badRaid", 5, Bench::new(json!({ "raid": both_raids }))),
        ("noRamdisk", 5, Bench::new(json!({ "image": { "url": IMAGE, "checksum": "d" } }))),
        ("badImageUrl", 5, with(Bench::with_iso(), spec(json!({ "image": { "url": "ftp://images.test/a" } })))),
        ("networkBoot", 5, with(Bench::with_iso(), spec(json!({ "bmc": { "address": "redfish://127.0.0.1" } })))),
        ("isoNotAttached", 1, faulty(Bench::with_iso(), |server| server.refuses_cd = true)),
        ("bootOverride", 1, faulty(Bench::with_iso(), |server| server.refuses_override = true)),
        ("power", 1, faulty(Bench::new(json!({})), |server| server.refuses_to_start = true)),
        ("mustStayOn", 1, with(must_stay_on(), spec(json!({ "online": false })))),
        ("rebootForbidden", 1, with(must_stay_on(), annotation("reboot.metal3.io/fence", ""))),
        ("heldOff", 5, with(disk(), annotation("reboot.metal3.io/fence", r#"{"force": true}"#))),
        ("agentIsoNotFetched", 1, faulty(disk(), |server| server.refuses_cd = true)),
        ("agentNeverCalled", 1300, faulty(disk(), |server| server.cut_off = true)),
        ("agentFailed", 100, faulty(disk(), |server| server.fails_to_install = true)),
        ("wrongServer", 60, with(disk(), spec(json!({ "bootMACAddress": "52:54:00:00:00:09" })))),
        ("rootDisk", 60, with(disk(), spec(json!({ "rootDeviceHints": { "serialNumber": "odd" } })))),
        ("cleaningAnnotation", 60, with(disk(), annotation("rackwright.dev/clean-disks", "rot"))),
        ("consumerSwapped", 1, swapped()),
    ] {
        bench.run_for(seconds);
        let message = bench.host().status.error_message;
        assert_eq!(vitals(&bench).error.map(|error| error.cause), Some(cause), "{message}");
    }
}

#[test]
fn provisioning_that_has_stopped_keeps_its_cause_and_is_started_again_by_its_cure() {
    let mut bench = faulty(Bench::with_iso(), |server| server.refuses_cd = true);
    bench.run_for(3600);
    assert_eq!((bench.host().state(), vitals(&bench).error.unwrap().cause), (&State::Available, "isoNotAttached"));
    bench.server.refuses_cd = false;
    assert!(follow(&mut bench, "provisioningFailCount").contains("can cut the power"));
    assert_eq!((bench.host().state(), cures_of(&bench)), (&State::Provisioned, Vec::new()));
}

#[test]
fn putting_the_old_image_back_keeps_the_system_and_the_other_cure_warns() {
    let mut bench = swapped();
    bench.run_for(1);
    assert!(cure_with(&bench, r#""image":null"#).1.contains("erase"));
    assert_eq!(follow(&mut bench, IMAGE), "");
    assert!(vitals(&bench).at_rest && bench.server.jobs.is_empty() && bench.server.requests.is_empty());
}

#[test]
fn a_deletion_that_waits_names_its_cause_and_the_way_out() {
    let deleted = json!({ "metadata": { "deletionTimestamp": "2027-01-01T00:00:00Z" } });
    let mut bench = faulty(with(disk_image::installed(), deleted), |server| server.cut_off = true);
    while bench.host().status.error_message.is_empty() {
        bench.run_for(1);
    }
    assert_eq!(vitals(&bench).error.unwrap().cause, "agentNeverCalled");
    assert!(cure_with(&bench, "metal3.io/detached=").1.contains("keeps its data"));
}

#[test]
fn a_wait_shows_its_percentage_and_is_overdue_only_past_its_deadline() {
    let mut bench = disk_image::bench();
    bench.run_for(10);
    let at = |now| wait(&bench.host(), &vitals(&bench), now).unwrap();
    let waiting = at(bench.now);
    assert_eq!((waiting.what.as_str(), waiting.percent, waiting.overdue), ("Toiling: 40%", Some(40), false));
    assert!(at(waiting.until.unwrap() + SignedDuration::from_secs(1)).overdue);
}

#[test]
fn a_wait_that_only_the_user_can_end_has_a_cure() {
    for (mut bench, word) in [
        (with(provisioned(), annotation("baremetalhost.metal3.io/paused", "")), "baremetalhost.metal3.io/paused-"),
        (with(provisioned(), annotation("baremetalhost.metal3.io/detached", "")), "baremetalhost.metal3.io/detached-"),
        (with(provisioned(), annotation("reboot.metal3.io/fence", "")), "reboot.metal3.io/fence-"),
        (with(Bench::with_iso(), spec(json!({ "online": false }))), r#""online":true"#),
        (Bench::new(json!({ "bmc": null })), "<ADDRESS>"),
    ] {
        bench.run_for(30);
        cure_with(&bench, word);
        let waiting = wait(&bench.host(), &vitals(&bench), bench.now).unwrap();
        assert!(!waiting.what.is_empty() && waiting.until.is_none() && vitals(&bench).error.is_none(), "{word}");
    }
}

#[test]
fn an_address_that_does_not_parse_is_not_repeated_even_from_metal3s_message() {
    let address = "admin:hunter2@127.0.0.1";
    let status = json!({ "status": { "errorMessage": format!("unknown BMC type for address {address}") } });
    let bench = with(Bench::new(json!({ "bmc": { "address": address } })), status);
    let said = format!("{:?} {:?}", vitals(&bench), cures_of(&bench));
    assert!(said.contains("unknown BMC type") && !said.contains("hunter2"), "{said}");
}

fn forecast(state: &str, patches: &[&Value]) -> String {
    steps_of(&with_two_disks(state, patches).host())
}

fn with_two_disks(state: &str, patches: &[&Value]) -> Bench {
    let disk =
        |name: &str, serial: &str, gib: i64| json!({ "name": name, "serialNumber": serial, "sizeBytes": gib << 30 });
    let installed = (state == "provisioned").then(|| json!({ "url": IMAGE }));
    let mut bench = disk_image::bench();
    bench.edit(json!({
        "metadata": { "finalizers": ["baremetalhost.metal3.io"] },
        "status": {
            "provisioning": { "state": state, "image": installed },
            "hardware": { "storage": [disk("/dev/sda", "A", 100), disk("/dev/sdb", "B", 500)] },
        },
    }));
    patches.iter().for_each(|patch| bench.edit(Value::clone(patch)));
    bench
}

/// Each step as "STEP! VERDICT SERIAL:FATE …", with ? for one that is not asked for.
fn steps_of(host: &Host) -> String {
    let steps = erasures(host).into_iter().map(|it| {
        let start = format!("{:?}{} {:?}", it.step, if it.asked_for { '!' } else { '?' }, it.verdict);
        it.disks.iter().fold(start, |text, disk| format!("{text} {}:{:?}", disk.serial_number, disk.fate))
    });
    steps.collect::<Vec<_>>().join("; ")
}

#[test]
fn provisioning_is_foreseen_and_what_is_unknown_is_never_nothing() {
    let uncleaned = spec(json!({ "automatedCleaningMode": "disabled" }));
    let second = spec(json!({ "rootDeviceHints": { "serialNumber": "B" } }));
    let storage = |storage: Value| json!({ "status": { "hardware": { "storage": storage } } });
    let (by_the_bmc, no_disks) = (storage(json!([{ "name": "Bay.0", "serialNumber": "A" }])), storage(json!([])));
    let check =
        |patches: &[&Value], expected: &str| assert_eq!(forecast("available", patches), expected, "{patches:?}");

    check(&[], "Provisioning! Assumed A:Overwritten B:Cleaned");
    check(&[&spec(json!({ "image": null }))], "Provisioning? Assumed A:Overwritten B:Cleaned");
    check(&[&spec(json!({ "image": { "format": "live-iso" } }))], "Provisioning! Nothing");
    check(&[&uncleaned], "Provisioning! Assumed A:Overwritten");
    check(&[&uncleaned, &second], "Provisioning! Listed B:Overwritten");
    check(&[&annotation("rackwright.dev/clean-disks", "root"), &second], "Provisioning! Listed B:Overwritten");
    check(
        &[&annotation("rackwright.dev/clean-disks", "rot"), &second],
        "Provisioning! Assumed B:Overwritten A:Cleaned",
    );
    check(&[&uncleaned, &spec(json!({ "hardwareProfile": "empty" }))], "Provisioning! Unknown A:AtRisk B:AtRisk");
    let volume = |name: &str| json!({ "name": name, "serialNumber": "B", "sizeBytes": 100_i64 << 30 });
    check(&[&uncleaned, &storage(json!([volume("/dev/sda")]))], "Provisioning! Assumed B:Overwritten");
    check(
        &[&uncleaned, &second, &storage(json!([volume("/dev/sda"), volume("/dev/sdb")]))],
        "Provisioning! Assumed B:Overwritten",
    );
    check(&[&by_the_bmc], "Provisioning! Unknown A:Cleaned");
    check(&[&uncleaned, &by_the_bmc], "Provisioning! Unknown A:AtRisk");
    check(&[&uncleaned, &no_disks], "Provisioning! Unknown");
    check(
        &[&spec(json!({ "raid": { "softwareRAIDVolumes": [{ "level": "1" }] } }))],
        "Provisioning! Assumed A:Overwritten B:Overwritten",
    );
    check(
        &[&spec(json!({ "image": { "format": "live-iso" }, "raid": { "hardwareRAIDVolumes": [] } }))],
        "HardwareRaid! Unknown A:AtRisk B:AtRisk; Provisioning! Nothing",
    );
}

#[test]
fn giving_a_system_up_is_foreseen() {
    let (root, first) =
        (annotation("rackwright.dev/clean-disks", "root"), spec(json!({ "rootDeviceHints": { "serialNumber": "A" } })));
    let deleted = json!({ "metadata": { "deletionTimestamp": "2027-01-01T00:00:00Z" } });
    let detached = |value: &str| annotation("baremetalhost.metal3.io/detached", value);
    let check =
        |patches: &[&Value], expected: &str| assert_eq!(forecast("provisioned", patches), expected, "{patches:?}");

    check(&[], "ImageRemoval? Assumed A:Cleaned B:Cleaned");
    check(&[&annotation("rackwright.dev/clean-disks", "all")], "ImageRemoval? Listed A:Cleaned B:Cleaned");
    check(&[&root], "ImageRemoval? Unknown A:AtRisk B:AtRisk");
    check(&[&root, &first], "ImageRemoval? Listed A:Cleaned");
    check(&[&spec(json!({ "automatedCleaningMode": "disabled" }))], "ImageRemoval? Nothing");
    check(&[&spec(json!({ "image": null }))], "Deprovisioning! Assumed A:Cleaned B:Cleaned");
    check(
        &[&root, &first, &spec(json!({ "image": { "url": "http://images.test/other.qcow2" } }))],
        "Deprovisioning! Listed A:Cleaned; Provisioning! Listed A:Overwritten",
    );
    check(&[&deleted], "Deletion! Assumed A:Cleaned B:Cleaned");
    check(&[&deleted, &detached("")], "Deletion! Nothing");
    check(&[&deleted, &detached(r#"{"deleteAction": "delay"}"#)], "Deletion! Assumed A:Cleaned B:Cleaned");
    check(
        &[&spec(json!({ "externallyProvisioned": true }))],
        "TakingBack? Assumed A:Cleaned B:Cleaned; Deletion? Nothing",
    );
}

#[test]
fn taking_a_server_back_is_foreseen_in_any_state_and_with_the_raid_that_follows() {
    let external = spec(json!({ "externallyProvisioned": true, "automatedCleaningMode": "disabled" }));
    let raid = spec(json!({ "raid": { "hardwareRAIDVolumes": [] } }));
    for state in ["", "unmanaged", "deprovisioning", "externally provisioned"] {
        assert_eq!(
            forecast(state, &[&external, &raid]),
            "TakingBack? Nothing; HardwareRaid? Unknown A:AtRisk B:AtRisk; Deletion? Nothing"
        );
    }
}

#[test]
fn a_disk_that_is_being_written_stays_listed_when_the_hints_are_edited() {
    let edit = spec(json!({ "automatedCleaningMode": "disabled", "rootDeviceHints": { "serialNumber": "B" } }));
    let mut host = with_two_disks("provisioning", &[&edit]).host();
    host.record.operation = Some(Operation { step: Step::Disk(DiskStep::Write), ..Operation::begin(&host.spec) });
    host.record.root_disk = Some(RootDisk { serial: "A".into(), ..RootDisk::default() });
    assert_eq!(steps_of(&host), "Provisioning! Listed B:Overwritten A:Overwritten");
}

#[test]
fn a_host_that_cannot_be_read_is_never_said_to_be_safe() {
    assert!(spares_the_disks(&Bench::new(json!({})).host()) && !spares_the_disks(&disk_image::bench().host()));
    let mut bench = Bench::new(json!({ "image": { "url": IMAGE, "format": 7 } }));
    bench.run_for(1);
    assert!(!spares_the_disks(&bench.host()) && cure_with(&bench, "edit").1.contains("erase disks"));
}
