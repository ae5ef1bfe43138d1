//! The reboot annotations.

use PowerRequest::{ForceOff, On, Shutdown};

use super::{live_iso::provisioned, *};

const PLAIN: &str = "reboot.metal3.io";
const KEYED: &str = "reboot.metal3.io/fence";
const HARD: &str = r#"{"mode": "hard"}"#;
const FORCE: &str = r#"{"force": true}"#;

fn annotated(mut bench: Bench, annotations: Value) -> Bench {
    bench.edit(json!({ "metadata": { "annotations": annotations } }));
    bench
}

#[test]
fn a_crash_neither_loses_a_reboot_nor_repeats_it() {
    for (value, off) in [("", Shutdown), (HARD, ForceOff), ("hard", Shutdown), (r#"{"mode": "firm"}"#, Shutdown)] {
        with_a_crash_after_each_write(
            || annotated(provisioned(), json!({ PLAIN: value })),
            |bench| {
                assert_eq!((&bench.server.requests[..], bench.server.cd_boots), (&[off, On][..], 2), "{value}");
                assert!(bench.host().annotations.is_empty() && bench.host().status.powered_on);
            },
        );
    }
}

#[test]
fn a_reboot_that_deprovisioning_overtakes_is_discarded_through_any_crash() {
    let overtaken = || {
        let mut bench = annotated(provisioned(), json!({ PLAIN: "" }));
        bench.edit(json!({ "spec": { "image": null, "online": false } }));
        bench
    };
    with_a_crash_after_each_write(overtaken, |bench| {
        assert_eq!((bench.host().state(), bench.host().annotation(PLAIN)), (&State::Available, None));
    });
}

#[test]
fn a_live_iso_that_is_held_off_is_set_to_boot_only_when_it_is_let_go() {
    let mut bench = annotated(provisioned(), json!({ KEYED: "" }));
    bench.server.boots_from_cd = false;
    bench.run_for(120);
    assert!(!bench.server.on && !bench.server.boots_from_cd);
    let mut bench = annotated(bench, json!({ KEYED: null }));
    bench.run_for(10);
    assert_eq!((bench.server.on, bench.server.cd_boots), (true, 2));
}

#[test]
fn a_reset_is_sent_once_or_else_reported_as_in_doubt() {
    for crash_after in 1..8 {
        let mut bench = annotated(disk_image::installed(), json!({ PLAIN: "" }));
        bench.edit(json!({ "spec": { "disablePowerOff": true } }));
        bench.fuse = Some(crash_after);
        bench.run_for(600);
        let host = bench.host();
        let in_doubt = host.status.error_message.contains("may or may not");
        assert_eq!((in_doubt, host.annotation(PLAIN).is_some()), (crash_after <= 2, crash_after <= 2), "{crash_after}");
        assert_eq!((bench.server.restarts, bench.server.requests.len()), (usize::from(crash_after > 1), 0));
    }
}

#[test]
fn a_hard_request_cuts_short_a_shutdown_and_the_plain_one_stays_until_the_server_is_off() {
    let mut bench = annotated(provisioned(), json!({ PLAIN: "" }));
    bench.server.ignores = vec![Shutdown];
    bench.run_for(60);
    assert!(bench.host().annotation(PLAIN).is_some() && bench.host().status.powered_on);
    let mut bench = annotated(bench, json!({ KEYED: HARD }));
    bench.run_for(1);
    assert_eq!((bench.host().annotation(PLAIN), bench.host().status.powered_on), (None, false));
    bench.run_for(3600);
    assert_eq!(bench.server.requests, [Shutdown, ForceOff]);
}

#[test]
fn a_server_that_is_still_starting_is_not_shown_as_fenced() {
    let mut bench = annotated(provisioned(), json!({ PLAIN: HARD }));
    bench.server.ignores = vec![On];
    bench.run_for(2);
    assert!(!bench.host().status.powered_on);
    let mut bench = annotated(bench, json!({ KEYED: HARD }));
    bench.run_for(5);
    assert!(bench.host().status.powered_on);
    bench.server.on = true;
    bench.run_for(5);
    assert_eq!((&bench.server.requests[..], bench.host().status.powered_on), (&[ForceOff, On, ForceOff][..], false));
}

#[test]
fn a_dead_bmc_proves_no_fencing_and_undoes_none() {
    let dead = Some(BmcFailure { cause: Cause::Unanswered, message: "dead".into() });
    let mut bench = annotated(provisioned(), json!({ KEYED: HARD }));
    bench.run_for(5);
    bench.server.failure = dead;
    bench.run_for(600);
    assert!(!bench.host().status.powered_on);
    for (value, shown_on) in [(None, false), (Some(HARD), true)] {
        bench = annotated(bench, json!({ KEYED: value }));
        bench.run_for(1);
        assert_eq!(bench.host().status.powered_on, shown_on);
    }
}

#[test]
fn only_force_interrupts_an_installation_which_then_starts_again() {
    for (value, installs) in [("", 1), (FORCE, 2)] {
        let mut bench = annotated(writing(), json!({ PLAIN: value }));
        bench.run_for(120);
        assert_eq!((bench.host().state(), bench.host().annotation(PLAIN)), (&State::Provisioned, None));
        assert_eq!(bench.server.requests.iter().filter(|request| **request == On).count(), installs + 1);
    }
    with_a_crash_after_each_write(
        || annotated(writing(), json!({ PLAIN: FORCE })),
        |bench| assert_eq!((bench.host().state(), bench.server.cd_boots), (&State::Provisioned, 2)),
    );

    let mut bench = annotated(writing(), json!({ KEYED: FORCE }));
    bench.run_for(600);
    assert!(!bench.server.on && bench.host().status.error_message.contains(KEYED));
    let mut bench = annotated(bench, json!({ KEYED: null }));
    bench.run_for(120);
    assert_eq!((bench.host().state(), bench.host().status.error_type), (&State::Provisioned, None));
}

#[test]
fn a_hold_does_not_keep_a_host_from_being_deprovisioned_and_the_plain_form_does_not_outlast_that() {
    let mut bench = annotated(provisioned(), json!({ PLAIN: "", KEYED: "" }));
    bench.edit(json!({ "spec": { "image": null } }));
    bench.run_for(10);
    let host = bench.host();
    assert_eq!((host.state(), host.annotation(PLAIN), host.annotation(KEYED)), (&State::Available, None, Some("")));
    assert_eq!(bench.server.requests, [ForceOff, On]);
}

#[test]
fn a_request_that_was_ignored_does_not_strike_a_system_that_is_adopted_later() {
    let setup = || {
        let mut bench = annotated(running(json!({})), json!({ PLAIN: "" }));
        bench.run_for(1);
        bench.edit(json!({ "spec": { "externallyProvisioned": true } }));
        bench
    };
    for crash_after in 1..8 {
        let mut bench = Bench { fuse: Some(crash_after), ..setup() };
        bench.run_for(120);
        assert_eq!((bench.host().state(), bench.host().annotation(PLAIN)), (&State::ExternallyProvisioned, None));
        assert_eq!(bench.server.requests, []);
    }
}

#[test]
fn force_reboots_a_host_with_a_preparation_error() {
    let stuck = || running(json!({ "firmware": { "sriovEnabled": true } }));
    with_a_crash_after_each_write(
        || annotated(stuck(), json!({ PLAIN: FORCE })),
        |bench| {
            assert_eq!((&bench.server.requests[..], bench.host().annotation(PLAIN)), (&[Shutdown, On][..], None));
            assert_eq!(bench.host().status.error_type, Some(ErrorType::Preparation));
        },
    );
}

fn running(spec: Value) -> Bench {
    let mut bench = Bench { server: Server { on: true, ..Server::default() }, ..Bench::new(spec) };
    bench.run_for(1);
    bench
}

fn writing() -> Bench {
    let ramdisk =
        Ramdisk { architecture: "x86_64".into(), secure_boot: true, boot_limit: SignedDuration::from_mins(20) };
    let site = Arc::new(Site { ramdisk: Some(ramdisk), ..Site::default() });
    let image = json!({ "image": { "url": "http://images.test/disk.qcow2", "checksum": "d" } });
    let mut bench = Bench { site, ..Bench::new(image) };
    while !bench.server.jobs.contains(&"install") {
        bench.run_for(1);
    }
    bench
}
