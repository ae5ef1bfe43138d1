//! Work on a server whose power must not be cut.

use super::*;

const DELETED: &str = "2027-01-01T00:00:00Z";

/// With a server that runs.
fn flagged(mut bench: Bench) -> Bench {
    bench.edit(json!({ "spec": { "disablePowerOff": true } }));
    (bench.server.on, bench.server.cd_boots) = (true, 0);
    bench
}

fn in_doubt(bench: &Bench) -> bool {
    conditions::find(&bench.host(), "Warning").is_some_and(|warning| warning.message.contains("may or may not"))
}

/// As `with_a_crash_after_each_write`, with time for an agent to be missed. The power must be left alone.
fn with_crashes(setup: impl Fn() -> Bench, mut check: impl FnMut(&mut Bench)) {
    for crash_after in 1.. {
        let mut bench = Bench { fuse: Some(crash_after), ..setup() };
        bench.run_for(1500);
        let last = bench.fuse.take().is_some();
        check(&mut bench);
        assert!(bench.server.on && bench.server.requests.is_empty(), "after {crash_after} writes");
        if last {
            return assert!(crash_after > 3, "the scene makes too few writes to prove anything");
        }
    }
}

#[test]
fn a_live_iso_is_started_by_one_reset_or_else_shown_as_in_doubt() {
    let mut lost = 0;
    with_crashes(
        || flagged(Bench::with_iso()),
        |bench| {
            assert_eq!(*bench.host().state(), State::Provisioned);
            if bench.server.restarts == 0 {
                lost += 1;
                assert!(in_doubt(bench));
                bench.edit(json!({ "metadata": { "annotations": { "reboot.metal3.io": "" } } }));
                bench.run_for(5);
                assert!(!in_doubt(bench));
            }
            assert_eq!((bench.server.restarts, bench.server.cd_boots), (1, 1));
            bench.run_for(86_400);
            assert!(!in_doubt(bench));
        },
    );
    assert!(lost > 0);
}

#[test]
fn a_reboot_starts_the_iso_again_where_the_override_lasted_one_boot() {
    let mut bench = flagged(live_iso::provisioned());
    bench.server.boots_from_cd = false;
    bench.edit(json!({ "metadata": { "annotations": { "reboot.metal3.io": "" } } }));
    bench.run_for(5);
    assert_eq!((bench.server.restarts, bench.server.cd_boots, bench.server.requests.len()), (1, 1, 0));
}

#[test]
fn a_disk_image_takes_one_reset_for_the_agent_and_one_for_the_disk() {
    with_crashes(
        || flagged(disk_image::bench()),
        |bench| {
            assert_eq!((bench.host().state(), bench.server.cd_boots), (&State::Provisioned, 1));
            assert_eq!((disk_image::disk_jobs(bench), bench.server.cd), (vec!["install"], false));
            assert_eq!(bench.host().status.hardware.unwrap().ram_mebibytes, 7);
            assert!(bench.server.restarts == 2 || (bench.server.restarts == 1 && in_doubt(bench)));
        },
    );
}

#[test]
fn deletion_cleans_once_and_takes_an_iso_away_before_the_reset() {
    for (provisioned, jobs, resets) in
        [(disk_image::installed as fn() -> Bench, vec!["clean"], 2), (live_iso::provisioned, vec![], 1)]
    {
        let setup = || {
            let mut bench = flagged(provisioned());
            bench.edit(json!({ "metadata": { "deletionTimestamp": DELETED } }));
            bench
        };
        with_crashes(setup, |bench| {
            assert!(bench.released && !bench.server.cd && !bench.server.boots_from_cd);
            assert_eq!((&bench.server.jobs, bench.server.cd_boots), (&jobs, jobs.len()));
            assert!(bench.server.restarts == resets || (bench.server.restarts == resets - 1 && in_doubt(bench)));
        });
    }
}

#[test]
fn a_system_that_is_not_to_be_cleaned_outlives_its_host_undisturbed() {
    for spec in [json!({ "automatedCleaningMode": "disabled" }), json!({ "externallyProvisioned": true })] {
        let mut bench = flagged(disk_image::installed());
        bench.edit(json!({ "metadata": { "deletionTimestamp": DELETED }, "spec": spec }));
        bench.run_for(10);
        assert!(bench.released && bench.server.on && bench.server.restarts == 0 && bench.host().profile().has_os);
    }
}

#[test]
fn a_refused_reset_is_an_error_and_is_not_owed_to_a_system_that_is_handed_over() {
    let refusing = || {
        let mut bench = flagged(disk_image::bench());
        bench.server.refuses_reset = true;
        bench.run_for(60);
        assert_eq!(bench.host().status.error_message, "Resetting failed: no");
        bench.server.refuses_reset = false;
        bench
    };
    for (spec, state, resets, requests) in [
        (json!({}), State::Provisioned, 2, 0),
        (json!({ "externallyProvisioned": true }), State::ExternallyProvisioned, 0, 0),
        (json!({ "disablePowerOff": false }), State::Provisioned, 0, 4),
    ] {
        let mut bench = refusing();
        bench.edit(json!({ "spec": spec }));
        bench.run_for(120);
        assert_eq!(
            (bench.host().state(), bench.server.restarts, bench.server.requests.len()),
            (&state, resets, requests)
        );
        assert!(!bench.server.cd && !bench.server.boots_from_cd);
    }
}

#[test]
fn a_stranger_is_reset_into_its_own_system_again() {
    let mut bench = flagged(disk_image::bench());
    bench.edit(json!({ "spec": { "bootMACAddress": "52:54:00:00:00:09" } }));
    bench.run_for(600);
    assert!(bench.host().status.error_message.contains("has no NIC") && bench.server.agent.is_none());
    assert_eq!((bench.server.restarts, bench.server.cd_boots, bench.server.requests.len()), (2, 1, 0));
}

#[test]
fn a_server_that_could_not_be_stopped_again_is_not_started_for_inspection() {
    let mut bench = disk_image::bench();
    bench.edit(json!({ "spec": { "online": false, "disablePowerOff": true } }));
    bench.run_for(60);
    assert_eq!((bench.host().state(), bench.host().status.error_type), (&State::Available, None));
    assert!(bench.server.requests.is_empty());
}

#[test]
fn a_system_that_an_earlier_release_would_never_clean_is_kept_until_that_is_allowed() {
    let mut bench = flagged(disk_image::installed());
    let conditions = bench.object["status"]["conditions"].as_array_mut().unwrap();
    let said = conditions.iter_mut().find(|condition| condition["type"] == "DisksCleaned").unwrap();
    let message = "Cleaning is skipped because booting the agent with spec.disablePowerOff is not supported yet";
    merge(said, &json!({ "status": "False", "reason": "NoAgent", "message": message }));
    bench.edit(json!({ "spec": { "image": { "url": "http://images.test/other.qcow2" } } }));
    bench.run_for(600);
    assert!(bench.host().status.error_message.contains("rackwright.dev/clean-disks=all"));
    assert_eq!((bench.server.restarts, bench.server.jobs.len()), (0, 0));
    bench.edit(json!({ "metadata": { "annotations": { "rackwright.dev/clean-disks": "all" } } }));
    bench.run_for(120);
    assert_eq!(bench.server.jobs, ["clean", "install"]);
}
