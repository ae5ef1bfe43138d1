//! `Host::enter` checks that no move is missing from the table. This checks that the table has none too many.

use std::collections::BTreeSet;

use super::*;

/// Each is a patch to a registered host, and one to its record.
fn circumstances() -> Vec<(Value, Value)> {
    let (none, deleted) = (json!({}), "2027-01-01T00:00:00Z");
    let live_iso = json!({ "image": { "url": ISO, "format": "live-iso" }, "fromCd": true });
    let stranger = json!({ "generation": 1, "message": "another's", "restart": false });
    let readdressed = json!({ "spec": { "bmc": { "address": "redfish-virtualmedia://127.0.0.2" } } });
    let detached = json!({ "baremetalhost.metal3.io/detached": "" });
    vec![
        (none.clone(), none.clone()),
        (json!({ "spec": { "bmc": null } }), json!({ "claim": null })),
        (json!({ "spec": { "inspectionMode": "disabled" } }), none.clone()),
        (json!({ "spec": { "rootDeviceHints": { "model": "m" } } }), none.clone()),
        (json!({ "spec": { "externallyProvisioned": true } }), none.clone()),
        (json!({ "metadata": { "annotations": { "inspect.metal3.io": "" } } }), none.clone()),
        (json!({ "metadata": { "deletionTimestamp": deleted } }), none.clone()),
        (json!({ "metadata": { "deletionTimestamp": deleted, "annotations": detached } }), none.clone()),
        (none.clone(), json!({ "os": live_iso })),
        (none, json!({ "os": { "fromCd": false } })),
        (readdressed.clone(), json!({ "stranger": stranger })),
        (readdressed, json!({ "stranger": stranger, "os": live_iso })),
    ]
}

fn registered_host(state: &State, object_patch: Value, record_patch: &Value) -> Bench {
    let mut bench = Bench::new(json!({ "online": false }));
    bench.run_for(1);
    let mut host = bench.host();
    let mut record = json!(host.record);
    merge(&mut record, record_patch);
    host.record = serde_json::from_value(record).unwrap();
    bench.save(&host).unwrap();
    bench.edit(json!({ "status": { "provisioning": { "state": state } } }));
    bench.edit(object_patch);
    bench
}

fn first_move(mut bench: Bench, from: &State) -> Option<State> {
    let seen = Observed {
        secret: Some(SecretState::Usable { version: "1".into(), digest: "d".into(), kept: true }),
        reading: Some(bench.server.read(&Query::Locate)),
        inventory: Some(Ok(Inventory::default())),
        firmware: firmware::Seen::nothing_there(),
        ..Observed::default()
    };
    let mut host = bench.host();
    for _ in 0..200 {
        if host.state() != from || !host.entered.is_empty() {
            return Some(host.state().clone());
        }
        match decide(&host, &seen, bench.now) {
            Decision::Advance(next) | Decision::Save(next) | Decision::Claim(next) => host = *next,
            _ => return None,
        }
    }
    panic!("the pass does not end");
}

#[test]
fn each_move_in_the_table_is_made() {
    for from in transitions::states() {
        let listed: BTreeSet<_> = transitions::moves_from(&from).iter().map(|step| step.to.to_string()).collect();
        let made: BTreeSet<_> = circumstances()
            .into_iter()
            .filter_map(|(object, record)| first_move(registered_host(&from, object, &record), &from))
            .map(|to| to.to_string())
            .collect();
        assert_eq!(made, listed, "from {from:?}");
    }
}
