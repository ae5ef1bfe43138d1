//! Power, live ISOs and unreadable hosts.

use super::*;

pub fn provisioned() -> Bench {
    let mut bench = Bench::with_iso();
    bench.run_for(10);
    assert_eq!(*bench.host().state(), State::Provisioned);
    bench.server.requests.clear();
    bench
}

#[test]
fn a_crash_while_provisioning_repeats_no_reboot() {
    let running = || Bench { server: Server { on: true, ..Server::default() }, ..Bench::with_iso() };
    with_a_crash_after_each_write(running, |bench| {
        assert_eq!(*bench.host().state(), State::Provisioned);
        assert_eq!(
            (&bench.server.requests[..], bench.server.cd_boots),
            (&[PowerRequest::ForceOff, PowerRequest::On][..], 1)
        );
    });
}

#[test]
fn a_crash_while_changing_the_image_repeats_no_reboot() {
    let setup = || {
        let mut bench = provisioned();
        bench.edit(json!({ "spec": { "image": { "url": "http://images.test/other.iso" } } }));
        bench
    };
    with_a_crash_after_each_write(setup, |bench| {
        assert_eq!(bench.host().status.provisioning.image.unwrap().url, "http://images.test/other.iso");
        assert_eq!(
            (&bench.server.requests[..], bench.server.cd_boots),
            (&[PowerRequest::ForceOff, PowerRequest::On][..], 2)
        );
    });
}

#[test]
fn a_crash_while_deleting_still_leaves_the_server_off_and_empty() {
    let setup = || {
        let mut bench = provisioned();
        bench.edit(json!({ "metadata": { "deletionTimestamp": "2027-01-01T00:00:00Z" } }));
        bench
    };
    with_a_crash_after_each_write(setup, |bench| {
        assert!(bench.released && !bench.server.on && !bench.server.cd && !bench.server.boots_from_cd);
        assert!(!bench.host().profile().has_os);
    });
}

#[test]
fn a_crash_does_not_turn_a_shutdown_into_a_power_cut() {
    let setup = || {
        let mut bench = provisioned();
        bench.edit(json!({ "spec": { "online": false } }));
        bench
    };
    with_a_crash_after_each_write(setup, |bench| assert_eq!(bench.server.requests, [PowerRequest::Shutdown]));
}

#[test]
fn an_ignored_shutdown_is_forced_after_three_minutes() {
    let mut bench = provisioned();
    bench.server.ignores = vec![PowerRequest::Shutdown];
    bench.edit(json!({ "spec": { "online": false } }));
    bench.run_for(179);
    assert_eq!(bench.server.requests, [PowerRequest::Shutdown]);
    bench.run_for(10);
    assert_eq!(bench.server.requests, [PowerRequest::Shutdown, PowerRequest::ForceOff]);
    assert!(!bench.host().status.powered_on);
}

#[test]
fn power_that_never_comes_is_an_error_that_stays_visible_until_it_does() {
    let mut bench = Bench::new(json!({}));
    bench.server.ignores = vec![PowerRequest::On];
    bench.run_for(130);
    for _ in 0..40 {
        assert_eq!(bench.host().status.error_type, Some(ErrorType::PowerManagement));
        bench.run_for(15);
    }
    assert!((3..8).contains(&bench.server.requests.len()), "{:?}", bench.server.requests);
    bench.server.ignores.clear();
    bench.run_for(600);
    let status = bench.host().status;
    assert_eq!((status.powered_on, status.error_message.as_str(), status.error_count), (true, "", 0));
}

#[test]
fn provisioning_stops_after_five_refusals_and_starts_again_with_another_image() {
    let mut bench = Bench::with_iso();
    bench.server.refuses_cd = true;
    for _ in 0..120 {
        bench.run_for(5);
        assert_eq!(bench.host().status.error_type, Some(ErrorType::Provisioning));
    }
    let status = bench.host().status;
    assert_eq!((status.provisioning.state, status.provisioning_fail_count), (State::Available, 5));
    assert!(
        status.error_message.contains("failed 5 times")
            && status.error_message.ends_with("Attaching the ISO failed: no")
    );

    bench.server.refuses_cd = false;
    bench.edit(json!({ "spec": { "image": { "url": "http://images.test/other.iso" } } }));
    bench.run_for(10);
    let status = bench.host().status;
    assert_eq!(
        (status.provisioning.state, status.provisioning_fail_count, status.error_type),
        (State::Provisioned, 0, None)
    );
}

#[test]
fn a_rejected_password_is_left_alone_for_a_quarter_of_an_hour() {
    let mut bench = Bench::new(json!({}));
    bench.server.failure = Some(BmcFailure { cause: Cause::Credentials, message: "rejected".into() });
    for _ in 0..89 {
        bench.run_for(10);
    }
    assert_eq!(bench.server.reads, 1);
    bench.run_for(20);
    assert_eq!(bench.server.reads, 2);
}

#[test]
fn a_dead_bmc_never_takes_a_host_out_of_provisioned() {
    let mut bench = provisioned();
    bench.server.failure = Some(BmcFailure { cause: Cause::Unanswered, message: "dead".into() });
    bench.run_for(86_400);
    let host = bench.host();
    assert_eq!((host.state(), host.status.error_type), (&State::Provisioned, Some(ErrorType::ProvisionedRegistration)));

    let failure =
        Failure { kind: ErrorType::Registration, message: String::new(), retry: Retry::BackOff, reason: None };
    let delay = |jitter| next_pass(&Outcome::Fail(failure.clone()), &host, bench.now, jitter).unwrap().as_secs();
    assert_eq!((delay(0.0), delay(1.0)), (150, 300));
}

#[test]
fn a_settled_host_is_polled_once_a_minute_and_nothing_is_written() {
    let mut bench = provisioned();
    let (before, reads) = (bench.object.clone(), bench.server.reads);
    bench.run_for(600);
    assert_eq!((&bench.object, bench.server.reads - reads), (&before, 10));
    let delay = |jitter| next_pass(&Outcome::Settled, &bench.host(), bench.now, jitter).unwrap().as_secs();
    assert_eq!((delay(0.0), delay(1.0)), (54, 66));
}

#[test]
fn older_state_names_are_understood_and_unknown_ones_reported() {
    for (state, expected) in [("ready", "available"), ("match profile", "available"), ("melting", "melting")] {
        let mut bench = Bench::new(json!({ "online": false }));
        bench.edit(json!({ "status": { "lastUpdated": "2021-01-01T00:00:00Z", "provisioning": { "state": state } } }));
        bench.run_for(1);
        let status = bench.host().status;
        assert_eq!(
            (status.provisioning.state.to_string().as_str(), status.error_type.is_some()),
            (expected, state == "melting")
        );
    }
}

#[test]
fn an_unreadable_host_keeps_its_keys_and_is_left_alone() {
    let mut bench = provisioned();
    bench.edit(json!({ "spec": { "image": { "format": "floppy" } } }));
    bench.run_for(120);
    let host = bench.host();
    let message = &host.status.error_message;
    assert!(message.starts_with("spec.image cannot be read (unknown variant, expected one of `"), "{message}");
    assert!(!message.contains("floppy"), "{message}");
    assert!(host.holding().is_some() && *host.state() == State::Provisioned && bench.server.requests.is_empty());
}

#[test]
fn a_shutdown_whose_acceptance_was_lost_still_gets_its_three_minutes() {
    let mut bench = provisioned();
    (bench.server.ignores, bench.server.refuses_a_second_shutdown) = (vec![PowerRequest::Shutdown], true);
    bench.edit(json!({ "spec": { "online": false } }));
    // The first write is the intent, and the second the request.
    bench.fuse = Some(2);
    bench.pass();
    assert!(bench.server.requests.len() == 1 && !bench.host().record.power.unwrap().accepted);
    bench.run_for(179);
    assert!(bench.server.on);
    bench.run_for(20);
    assert_eq!(bench.server.requests, [PowerRequest::Shutdown, PowerRequest::ForceOff]);
}

#[test]
fn the_last_failed_attempt_leaves_no_cd_behind() {
    let mut bench = Bench::with_iso();
    bench.server.refuses_override = true;
    bench.run_for(600);
    assert_eq!((bench.host().status.provisioning_fail_count, bench.server.cd), (5, false));
}

#[test]
fn a_host_whose_image_cannot_be_provisioned_still_follows_online() {
    let mut bench = Bench::new(json!({ "image": { "url": "http://images.test/disk.qcow2" } }));
    bench.server.on = true;
    bench.run_for(1);
    bench.edit(json!({ "spec": { "online": false } }));
    bench.run_for(1);
    assert_eq!((bench.server.on, bench.host().status.error_type), (false, Some(ErrorType::Provisioning)));
    bench.edit(json!({ "spec": { "online": true } }));
    bench.run_for(1);
    assert_eq!((bench.server.on, bench.host().status.error_type), (true, Some(ErrorType::Provisioning)));
}

#[test]
fn a_bmc_that_forgets_its_cd_before_the_start_is_given_it_again() {
    for writes in 1..30 {
        let mut bench = Bench { fuse: Some(writes), ..Bench::with_iso() };
        bench.pass();
        if !bench.server.on {
            (bench.server.cd, bench.server.boots_from_cd) = (false, false);
        }
        bench.fuse = None;
        bench.run_for(30);
        assert_eq!((bench.host().state(), bench.server.cd_boots), (&State::Provisioned, 1), "after {writes} writes");
    }
}
