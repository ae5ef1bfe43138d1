//! The retry limit, and one host's side of the provisioning limit.

use std::num::NonZeroU32;

use super::*;
use crate::{api::OperationalStatus, lifecycle::slots::Demand};

fn over_the_network(mut bench: Bench, scheme: &str) -> Bench {
    bench.site = Arc::new(Site { ipxe: true, uefi_http: true, ..Site::clone(&bench.site) });
    bench.edit(
        json!({ "spec": { "bmc": { "address": format!("{scheme}://127.0.0.1") }, "bootMACAddress": AGENT_MAC } }),
    );
    bench
}

#[test]
fn the_retry_limit_can_be_lowered_and_lifted() {
    let mut bench = Bench::with_iso();
    bench.server.refuses_cd = true;
    let mut attempts_with = |limit| {
        let limits = Limits { attempts: NonZeroU32::new(limit), ..Limits::default() };
        bench.site = Arc::new(Site { limits, ..Site::default() });
        bench.run_for(3600);
        bench.host().status.provisioning_fail_count
    };
    assert_eq!((attempts_with(1), attempts_with(3)), (1, 3));
    assert!(attempts_with(0) > 10);
}

#[test]
fn a_host_with_no_slot_keeps_its_place_and_touches_nothing() {
    let mut bench = over_the_network(disk_image::bench(), "redfish");
    for (spec, waits_in, ends_in) in [
        (json!({ "image": null }), State::Registering, State::Available),
        (bench.object["spec"].clone(), State::Available, State::Provisioned),
        (json!({ "image": null }), State::Deprovisioning, State::Available),
    ] {
        bench.edit(json!({ "spec": spec }));
        (bench.no_slot, bench.server.requests, bench.server.jobs) = (true, Vec::new(), Vec::new());
        bench.run_for(1);
        let (before, reads) = (bench.object.clone(), bench.server.reads);
        bench.run_for(600);
        let host = bench.host();
        assert_eq!((&bench.object, bench.server.reads - reads), (&before, 10));
        assert_eq!((host.state(), host.status.operational_status), (&waits_in, OperationalStatus::Delayed));
        assert!(bench.server.requests.is_empty() && bench.server.jobs.is_empty());

        bench.no_slot = false;
        bench.run_for(10);
        assert_eq!(bench.host().record.slot, Some(Demand::Held));
        bench.run_for(60);
        assert_eq!((bench.host().state(), bench.host().record.slot), (&ends_in, None));
    }
}

#[test]
fn hosts_that_boot_an_iso_or_no_agent_need_no_slot() {
    let mut fast = over_the_network(disk_image::bench(), "redfish");
    fast.edit(json!({ "spec": { "inspectionMode": "fast", "image": null } }));
    for (mut bench, state) in [
        (disk_image::bench(), State::Provisioned),
        (over_the_network(disk_image::bench(), "redfish-uefihttp"), State::Provisioned),
        (fast, State::Available),
    ] {
        bench.no_slot = true;
        bench.run_for(120);
        assert_eq!(*bench.host().state(), state);
    }
}

#[test]
fn a_host_that_fails_gives_its_slot_back_once_its_agent_is_not_at_work() {
    let mut bench = over_the_network(disk_image::bench(), "redfish");
    bench.edit(json!({ "spec": { "rootDeviceHints": { "model": "none" } } }));
    bench.run_for(60);
    let before = bench.object.clone();
    bench.run_for(600);
    assert!(bench.host().status.error_message.contains("no disk matches"));
    assert_eq!((&bench.object, bench.host().record.slot), (&before, None));

    bench.edit(json!({ "spec": { "rootDeviceHints": null } }));
    bench.run_for(2);
    bench.server.failure = Some(BmcFailure { cause: Cause::Unanswered, message: "dead".into() });
    bench.run_for(5);
    assert_eq!(bench.host().record.slot, Some(Demand::Held));
    bench.run_for(600);
    assert_eq!(bench.host().record.slot, None);
}
