//! The inventory under the Node's addresses, and releases that no pass sees.

use super::{live_iso::provisioned, *};

fn addressed(bench: &mut Bench, value: Option<&str>) {
    bench.edit(json!({ "metadata": { "annotations": { "rackwright.dev/node-address": value } } }));
}

#[test]
fn no_crash_makes_the_addresses_part_of_the_inventory() {
    let found = json!({ "hostname": "found", "nics": [{ "name": "eno1", "ip": "192.0.2.1" }] });
    for (first, second) in [(1, 1), (1, 2), (2, 1), (2, 2)] {
        let mut bench = provisioned();
        bench.edit(json!({ "status": { "hardware": found } }));
        for (value, fuse) in [("a, 192.0.2.2", first), ("b, 192.0.2.3", second)] {
            addressed(&mut bench, Some(value));
            bench.fuse = Some(fuse);
            bench.pass();
        }
        bench.fuse = None;
        bench.pass();
        assert_eq!(bench.object["status"]["hardware"]["hostname"], "b");
        addressed(&mut bench, None);
        bench.pass();
        assert_eq!(bench.object["status"]["hardware"], found);
    }
}

#[test]
fn a_release_that_no_pass_sees_still_forgets_the_failures() {
    for seconds in [1, 600] {
        let mut bench = Bench::with_iso();
        bench.server.refuses_cd = true;
        bench.run_for(seconds);
        bench.server.refuses_cd = false;
        let image = bench.object["spec"]["image"].clone();
        bench.edit(json!({ "spec": { "image": null } }));
        let unseen = bench.stored();
        bench.edit(json!({ "spec": { "image": image } }));
        let host = bench.stored().after(Some(&unseen)).host;
        bench.save(&host);
        bench.run_for(1);
        assert_eq!((bench.host().state(), bench.host().record.released), (&State::Provisioned, false));
    }
}

#[test]
fn a_removed_image_is_an_order_that_only_a_consumer_that_stayed_takes_back() {
    for (between, consumer, paused, released) in [
        (None, "new", false, true),
        (None, "old", false, true),
        (Some("old"), "old", false, false),
        (None, "new", true, false),
    ] {
        let mut bench = provisioned();
        bench.edit(json!({ "spec": { "consumerRef": { "name": "old" } } }));
        bench.pass();
        let image = bench.object["spec"]["image"].clone();
        let pause = |on: bool| json!({ "annotations": { "baremetalhost.metal3.io/paused": on.then_some("") } });
        bench.edit(json!({ "metadata": pause(paused), "spec": { "image": null, "consumerRef": between.map(|name| json!({ "name": name })) } }));
        let unseen = bench.stored();
        bench
            .edit(json!({ "metadata": pause(false), "spec": { "image": image, "consumerRef": { "name": consumer } } }));
        let host = bench.stored().after(Some(&unseen)).host;
        bench.save(&host);
        bench.run_for(10);
        assert_eq!(bench.server.cd_boots, 1 + usize::from(released), "{between:?}, {consumer}, paused: {paused}");
    }
}

#[test]
fn a_release_that_waits_for_the_bmc_is_not_undone_by_a_consumer_of_the_same_name() {
    let mut bench = provisioned();
    let claim = json!({ "image": bench.object["spec"]["image"], "consumerRef": { "name": "same" } });
    bench.server.failure = Some(BmcFailure { cause: Cause::Unanswered, message: "dead".into() });
    for spec in [claim.clone(), json!({ "image": null }), json!({ "consumerRef": null }), claim] {
        bench.edit(json!({ "spec": spec }));
        bench.run_for(1);
    }
    bench.server.failure = None;
    bench.run_for(10);
    assert_eq!((bench.host().state(), bench.server.cd_boots), (&State::Provisioned, 2));
}

#[test]
fn a_field_that_the_crd_prunes_does_not_change_the_host_at_every_pass() {
    let mut bench = provisioned();
    bench.edit(json!({ "status": { "hardware": { "nics": [{ "name": "eno1", "lldp": { "portID": "1" } }] } } }));
    addressed(&mut bench, Some("192.0.2.2"));
    let mut poll = || {
        bench.run_for(60);
        bench.object["status"]["hardware"]["nics"][0].as_object_mut().unwrap().remove("lldp").unwrap();
        bench.object.clone()
    };
    assert_eq!(poll(), poll());
}
