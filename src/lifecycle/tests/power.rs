//! `status.poweredOn`, on which consumers fence.

use super::{live_iso::provisioned, *};

fn set_online(bench: &mut Bench, online: bool) {
    bench.edit(json!({ "spec": { "online": online } }));
    bench.run_for(40);
}

fn switched_off() -> Bench {
    let mut bench = provisioned();
    set_online(&mut bench, false);
    assert!(!bench.host().status.powered_on);
    bench
}

#[test]
fn a_bmc_that_dies_as_it_starts_the_server_leaves_it_shown_as_on() {
    let mut bench = switched_off();
    bench.server.dies_after_a_request = true;
    set_online(&mut bench, true);
    assert!(bench.server.on && bench.host().status.powered_on);
}

#[test]
fn a_server_that_does_not_start_is_shown_as_off() {
    for refuses in [false, true] {
        let mut bench = switched_off();
        (bench.server.refuses_to_start, bench.server.ignores) = (refuses, vec![PowerRequest::On]);
        set_online(&mut bench, true);
        for _ in 0..200 {
            bench.run_for(10);
            assert!(!bench.host().status.powered_on, "refuses: {refuses}");
        }
        assert_eq!(bench.host().status.error_type, Some(ErrorType::PowerManagement));
    }
}

#[test]
fn a_host_that_is_said_to_run_is_on_until_a_bmc_says_otherwise() {
    let restored = |status: Value| json!({ "metadata": { "annotations": { "baremetalhost.metal3.io/status": status.to_string() } } });
    let state = json!({ "state": "provisioned" });
    for (patch, on) in [
        (restored(json!({ "provisioning": state })), true),
        (restored(json!({ "provisioning": state, "poweredOn": false })), false),
        (json!({ "spec": { "externallyProvisioned": true } }), true),
        (json!({ "spec": { "externallyProvisioned": true, "bmc": null } }), true),
        (json!({ "spec": { "bmc": null } }), false),
    ] {
        let mut bench = Bench::with_iso();
        bench.server.failure = Some(BmcFailure { cause: Cause::Unanswered, message: "dead".into() });
        bench.edit(patch.clone());
        bench.run_for(1);
        assert_eq!(bench.object["status"]["poweredOn"], on, "{patch}");
    }
}
