//! The agent's boots and jobs.

use super::*;

pub fn bench() -> Bench {
    let ramdisk =
        Ramdisk { architecture: "x86_64".into(), secure_boot: true, boot_limit: SignedDuration::from_mins(20) };
    let site = Arc::new(Site { ramdisk: Some(ramdisk), ..Site::default() });
    Bench { site, ..Bench::new(json!({ "image": { "url": "http://images.test/disk.qcow2", "checksum": "d" } })) }
}

fn writing() -> Bench {
    let mut bench = bench();
    while !bench.server.jobs.contains(&"install") {
        bench.run_for(1);
    }
    bench.run_for(2);
    bench
}

pub fn installed() -> Bench {
    let mut bench = bench();
    bench.run_for(120);
    assert_eq!(*bench.host().state(), State::Provisioned);
    (bench.server.requests, bench.server.jobs, bench.server.cd_boots) = (Vec::new(), Vec::new(), 0);
    bench
}

pub fn disk_jobs(bench: &Bench) -> Vec<&'static str> {
    bench.server.jobs.iter().copied().filter(|job| *job != "inspect").collect()
}

#[test]
fn a_crash_while_installing_repeats_no_boot_and_no_write() {
    use PowerRequest::{ForceOff, On};
    with_a_crash_after_each_write(bench, |bench| {
        assert_eq!((bench.host().state(), bench.host().ticket()), (&State::Provisioned, None));
        assert_eq!((&bench.server.requests[..], bench.server.cd_boots), (&[On, ForceOff, On][..], 1));
        assert_eq!((disk_jobs(bench), bench.server.cd), (vec!["install"], false));
        assert_eq!(bench.host().status.hardware.unwrap().ram_mebibytes, 7);
    });
}

#[test]
fn a_crash_repeats_no_inspection_and_the_next_is_made_afresh() {
    let idle = || Bench { site: bench().site, ..Bench::new(json!({})) };
    with_a_crash_after_each_write(idle, |bench| {
        assert_eq!((bench.host().state(), &bench.server.jobs[..]), (&State::Available, &["inspect"][..]));
    });
    let mut bench = idle();
    bench.run_for(60);
    bench.edit(json!({ "metadata": { "annotations": { "inspect.metal3.io": "" } } }));
    bench.run_for(60);
    assert_eq!(bench.server.jobs, ["inspect", "inspect"]);
}

#[test]
fn a_crash_while_installing_from_the_network_repeats_no_boot_and_no_write() {
    use PowerRequest::{ForceOff, On};
    for address in ["redfish://127.0.0.1", "redfish-uefihttp://127.0.0.1"] {
        let setup = || {
            let mut bench = bench();
            bench.site = Arc::new(Site { ipxe: true, uefi_http: true, ..Site::clone(&bench.site) });
            bench.edit(json!({ "spec": { "bmc": { "address": address }, "bootMACAddress": AGENT_MAC } }));
            bench.server.refuses_cd = true;
            bench
        };
        with_a_crash_after_each_write(setup, |bench| {
            assert_eq!((bench.host().state(), bench.host().awaited_macs().len()), (&State::Provisioned, 0));
            assert_eq!((&bench.server.requests[..], bench.server.cd_boots), (&[On, ForceOff, On][..], 1));
            assert_eq!(disk_jobs(bench), ["install"]);
        });
    }
}

#[test]
fn a_crash_while_installing_coreos_writes_once_whatever_becomes_of_the_default_image() {
    let site = |url: &str| {
        let coreos_image = Some(crate::api::Image { url: url.into(), ..Default::default() });
        Arc::new(Site { coreos_image, ..Site::clone(&bench().site) })
    };
    let spec = json!({ "customDeploy": { "method": "install_coreos" } });
    let setup = || Bench { site: site("http://images.test/old"), ..Bench::new(spec.clone()) };
    let installed_once = |bench: &Bench| {
        let done = bench.host().status.provisioning;
        assert_eq!((done.state, done.image, done.custom_deploy.is_some()), (State::Provisioned, None, true));
        assert_eq!((disk_jobs(bench), bench.server.cd_boots), (vec!["install"], 1));
    };
    with_a_crash_after_each_write(setup, |bench| installed_once(bench));
    for seconds in (0..80).step_by(8) {
        let mut bench = setup();
        bench.run_for(seconds);
        bench.site = site("http://images.test/new");
        bench.run_for(120);
        installed_once(&bench);
    }
}

#[test]
fn a_crash_while_changing_the_image_cleans_once_and_writes_once() {
    let setup = || {
        let mut bench = installed();
        bench.edit(json!({ "spec": { "image": { "url": "http://images.test/other.qcow2" } } }));
        bench
    };
    with_a_crash_after_each_write(setup, |bench| {
        assert_eq!(bench.host().status.provisioning.image.unwrap().url, "http://images.test/other.qcow2");
        assert_eq!((disk_jobs(bench), bench.server.cd_boots), (vec!["clean", "install"], 1));
    });
}

#[test]
fn a_crash_while_deleting_still_cleans_once() {
    let setup = || {
        let mut bench = installed();
        bench.edit(json!({ "metadata": { "deletionTimestamp": "2027-01-01T00:00:00Z" } }));
        bench
    };
    with_a_crash_after_each_write(setup, |bench| {
        assert!(bench.released && !bench.server.on && !bench.server.cd && !bench.server.boots_from_cd);
        assert_eq!(disk_jobs(bench), ["clean"]);
    });
}

#[test]
fn progress_is_shown_and_writes_nothing_while_it_stands_still() {
    let mut bench = writing();
    let before = bench.object.clone();
    assert!(before["status"]["conditions"].to_string().contains("Toiling: 40%"));
    bench.run_for(10);
    assert_eq!(bench.object, before);
}

#[test]
fn an_agent_may_lose_its_network_for_five_minutes() {
    for (seconds, attempts) in [(290, 1), (310, 2)] {
        let mut bench = writing();
        bench.server.cut_off = true;
        bench.run_for(seconds);
        let expected = if attempts == 1 { "" } else { "the agent has been quiet for 300 s; last seen: Toiling: 40%" };
        assert_eq!(bench.host().status.error_message, expected);
        bench.server.cut_off = false;
        bench.run_for(120);
        assert_eq!((bench.host().state(), bench.server.cd_boots), (&State::Provisioned, attempts));
    }
}

#[test]
fn the_controllers_own_absence_is_not_held_against_the_agent() {
    let mut bench = writing();
    bench.now += SignedDuration::from_hours(20);
    (bench.listening_since, bench.contact, bench.server.cut_off) = (bench.now, None, true);
    bench.run_for(30);
    bench.server.cut_off = false;
    bench.run_for(30);
    assert_eq!((bench.host().state(), disk_jobs(&bench)), (&State::Provisioned, vec!["install"]));
}

#[test]
fn a_write_that_keeps_failing_stops_after_five_attempts_with_its_error_always_shown() {
    let mut bench = writing();
    bench.server.fails_to_install = true;
    bench.run_for(30);
    for _ in 0..200 {
        assert!(bench.host().status.error_message.ends_with("Writing failed: no"), "{:?}", bench.host().status);
        bench.run_for(5);
    }
    assert_eq!((bench.host().state(), bench.server.cd_boots), (&State::Available, 1));
    assert_eq!(disk_jobs(&bench), ["install", "clean"].repeat(5));
}

#[test]
fn withdrawing_the_image_stops_a_write_even_if_nothing_is_to_be_cleaned() {
    let mut bench = writing();
    bench.edit(json!({ "spec": { "image": null, "automatedCleaningMode": "disabled" } }));
    bench.run_for(5);
    assert!(*bench.host().state() == State::Available && bench.server.agent.is_none() && !bench.server.cd);
}

#[test]
fn an_idle_agent_that_has_gone_is_booted_again_with_no_error() {
    let mut bench = bench();
    let image = bench.object["spec"].as_object_mut().unwrap().remove("image").unwrap();
    bench.run_for(60);
    bench.server.agent = None;
    bench.run_for(600);
    bench.edit(json!({ "spec": { "image": image } }));
    for _ in 0..60 {
        bench.run_for(1);
        assert_eq!(bench.host().status.error_message, "");
    }
    assert_eq!((bench.host().state(), bench.server.cd_boots), (&State::Provisioned, 2));
}

#[test]
fn a_system_that_was_started_in_the_agents_place_keeps_its_power() {
    let mut bench = bench();
    bench.edit(json!({ "spec": { "image": null } }));
    bench.run_for(60);
    bench.server.agent = None;
    bench.run_for(60);
    bench.edit(json!({ "spec": { "externallyProvisioned": true } }));
    bench.run_for(60);
    assert_eq!((&bench.server.requests[..], bench.server.boots_from_cd), (&[PowerRequest::On][..], false));
}

#[test]
fn deletion_waits_for_cleaning_until_it_is_told_not_to() {
    let mut bench = installed();
    bench.server.cut_off = true;
    bench.edit(json!({ "metadata": { "deletionTimestamp": "2027-01-01T00:00:00Z" } }));
    bench.run_for(2 * 3600);
    let message = bench.host().status.error_message;
    assert!(!bench.released && message.contains("metal3.io/detached") && message.contains("no call came"), "{message}");
    bench.edit(json!({ "metadata": { "annotations": { "baremetalhost.metal3.io/detached": "" } } }));
    bench.run_for(1);
    assert!(bench.released && disk_jobs(&bench).is_empty());
}

#[test]
fn an_erase_that_is_no_longer_asked_for_stops_even_if_no_other_order_can_be_given() {
    let misspelt = json!({ "metadata": { "annotations": { "rackwright.dev/clean-disks": "rot" } } });
    let spec = |spec| json!({ "spec": spec });
    for (edit, dead_bmc) in [
        (misspelt, false),
        (spec(json!({ "automatedCleaningMode": "disabled" })), true),
        (spec(json!({ "externallyProvisioned": true })), true),
        (spec(json!({ "image": null })), true),
    ] {
        let mut bench = writing();
        bench.server.failure = dead_bmc.then(|| BmcFailure { cause: Cause::Unanswered, message: "dead".into() });
        bench.run_for(1);
        assert!(bench.host().ticket().is_some());
        bench.edit(edit.clone());
        bench.run_for(1);
        assert_eq!(bench.host().ticket(), None, "{edit}");
    }
}

#[test]
fn an_order_to_an_agent_that_has_just_died_is_no_failed_attempt() {
    let mut bench = bench();
    let image = bench.object["spec"].as_object_mut().unwrap().remove("image").unwrap();
    bench.run_for(30);
    bench.server.agent = None;
    bench.edit(json!({ "spec": { "image": image } }));
    bench.run_for(120);
    assert_eq!((bench.host().state(), disk_jobs(&bench)), (&State::Provisioned, vec!["install"]));
}

#[test]
fn what_others_may_have_done_to_the_disks_outdates_what_we_knew_of_them() {
    let deprovisioned = || {
        let mut bench = installed();
        bench.edit(json!({ "spec": { "image": null } }));
        bench.run_for(60);
        assert!(bench.host().record.cleaned.is_some() && bench.host().record.root_disk.is_some());
        bench
    };
    for edit in [
        json!({ "metadata": { "annotations": { "baremetalhost.metal3.io/detached": "" } } }),
        json!({ "metadata": { "uid": "restored" } }),
        json!({ "spec": { "image": { "url": ISO, "format": "live-iso" } } }),
        json!({ "spec": { "externallyProvisioned": true } }),
    ] {
        let mut bench = deprovisioned();
        bench.edit(edit.clone());
        bench.run_for(60);
        assert_eq!((bench.host().record.cleaned, bench.host().record.root_disk), (None, None), "{edit}");
    }
}

#[test]
fn a_host_that_is_handed_over_is_not_cleaned_however_late_that_is_seen() {
    let deleted = json!({ "metadata": { "deletionTimestamp": "2027-01-01T00:00:00Z" } });
    for seconds_between in [0, 30] {
        let mut bench = installed();
        bench.server.failure = Some(BmcFailure { cause: Cause::Unanswered, message: "dead".into() });
        bench.edit(deleted.clone());
        bench.run_for(seconds_between);
        bench.edit(json!({ "spec": { "externallyProvisioned": true } }));
        bench.server.failure = None;
        bench.run_for(120);
        assert!(bench.released && bench.server.jobs.is_empty(), "{seconds_between}");
    }
}

#[test]
fn a_stranger_that_was_to_be_cleaned_is_started_again_and_left_running() {
    let mut bench = installed();
    bench.edit(json!({ "spec": { "image": null, "bootMACAddress": "52:54:00:00:00:09" } }));
    bench.run_for(600);
    assert!(bench.host().status.error_message.contains("has no NIC"));
    assert_eq!((bench.server.on, bench.server.requests.len(), bench.server.jobs.len()), (true, 4, 0));
}

#[test]
fn an_agent_that_dies_after_its_first_call_is_an_error() {
    let mut bench = bench();
    while bench.host().record.agent.is_none_or(|boot| boot.jobs == 0) {
        bench.pass();
    }
    bench.server.agent = None;
    bench.run_for(305);
    assert_eq!(bench.host().status.error_message, "the agent has been quiet for 300 s; last seen: Inspecting");
}

#[test]
fn a_replacement_that_is_known_to_be_impossible_costs_nothing() {
    for (image, has_ramdisk) in [
        (json!({ "url": "htp://images.test/live.iso", "format": "live-iso" }), true),
        (json!({ "url": "http://images.test/other.qcow2" }), false),
    ] {
        let mut bench = installed();
        bench.site = if has_ramdisk { bench.site } else { Arc::default() };
        bench.edit(json!({ "spec": { "image": image } }));
        bench.run_for(120);
        let status = bench.host().status;
        assert_eq!((status.provisioning.state, status.error_type), (State::Provisioned, Some(ErrorType::Provisioning)));
        assert!(bench.server.requests.is_empty());
    }
}
