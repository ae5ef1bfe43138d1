//! What our CRDs refuse. No controller runs.

use super::all;
use crate::{metal3_schema, support::*};

/// Each with words of its message.
fn refused() -> Vec<(Value, &'static str)> {
    let bmc = |address| json!({ "bmc": { "address": address, "credentialsName": "bmc" } });
    let hardware = |volume| json!({ "raid": { "hardwareRAIDVolumes": [with(json!({ "level": "1" }), volume)] } });
    let software = |volumes| json!({ "raid": { "softwareRAIDVolumes": volumes } });
    let root = json!({ "level": "1", "rootVolume": true });
    let nics = |list| json!({ "networkInterfaces": list });
    let secure = json!({ "bootMode": "UEFISecureBoot" });
    vec![
        (json!({ "online": false, "disablePowerOff": true }), "online cannot be false"),
        (with(bmc("ipmi://127.0.0.9"), secure.clone()), "UEFISecureBoot needs"),
        (with(bmc("127.0.0.9:6230"), secure), "UEFISecureBoot needs"),
        (with(bmc("127.0.0.9"), hardware(json!({}))), "hardwareRAIDVolumes needs"),
        (bmc("libvirt://127.0.0.9"), "needs bootMACAddress"),
        (json!({ "bootMACAddress": "52:54:00:ee:5e" }), "six pairs"),
        (json!({ "firmware": { "sriovEnabled": false } }), "HostFirmwareSettings"),
        (json!({ "rootDeviceHints": { "deviceName": "/dev/disk/by-id/a" } }), "/dev/NAME"),
        (json!({ "image": { "url": "file:///a.iso", "format": "live-iso" } }), "must be a URL"),
        (json!({ "image": { "url": "http://127.0.0.9/a.qcow2" } }), "checksum is required"),
        (with(hardware(json!({})), software(json!([{ "level": "1" }]))), "cannot be combined"),
        (hardware(json!({ "physicalDisks": ["a", "b"] })), "needs controller"),
        (hardware(json!({ "controller": "c", "physicalDisks": ["a"], "numberOfPhysicalDisks": 2 })), "the number of"),
        (software(json!([root, root])), "only one volume"),
        (software(json!([{ "level": "1" }, { "level": "0", "rootVolume": true }])), "must have level 1"),
        (with(software(json!([root])), json!({ "rootDeviceHints": { "hctl": "0:0:0:0" } })), "with a rootVolume"),
        (nics(json!([{}])), "either name or macAddress"),
        (nics(json!([{ "name": "a", "macAddress": "52:54:00:00:00:01" }])), "either name or macAddress"),
        (nics(json!([{ "name": "eno1" }, { "name": "ENO1" }])), "a name is repeated"),
        (nics(json!([{ "macAddress": "52:54:00:00:00:0a" }, { "macAddress": "52:54:00:00:00:0A" }])), "is repeated"),
    ]
}

fn host(changes: Value) -> Value {
    json!({ "metadata": { "finalizers": ["example.com/held"] }, "spec": with(json!({ "online": true }), changes) })
}

fn assert_refused(result: kube::Result<()>, words: &str) {
    let error = result.expect_err(words).to_string();
    assert!(error.contains(words), "{words}: {error}");
}

#[tokio::test]
async fn the_api_server_refuses_what_metal3s_webhook_would_but_not_what_it_has_stored() {
    let mut world = World::stopped().await;
    let (hosts, uuid) = (all(&world, "BareMetalHost"), "1b4e28ba-2fa1-11d2-883f-0016d3cca427");
    let sound = hosts.create("sound", host(json!({}))).await;
    for (changes, words) in refused() {
        assert_refused(hosts.named("new").try_create(host(changes.clone())).await, words);
        assert_refused(sound.try_patch(json!({ "spec": changes })).await, words);
    }
    assert_refused(hosts.named(uuid).try_create(host(json!({}))).await, "must not be a UUID");
    for allowed in [
        json!({ "bmc": { "address": "ilo4://[", "credentialsName": "" }, "inspectionMode": "disabled" }),
        json!({ "bmc": { "address": "ipmi://127.0.0.9" }, "inspectionMode": "fast", "bootMACAddress": "5254.00AA.0001" }),
        json!({ "bmc": { "address": "redfish://127.0.0.9" }, "bootMACAddress": "52-54-00-aa-00-02" }),
        json!({ "bootMode": "UEFISecureBoot", "externallyProvisioned": true, "firmware": {}, "image": { "url": "" } }),
        json!({ "image": { "url": "oci://127.0.0.9/os:1" }, "rootDeviceHints": { "deviceName": "/dev/disk/by-path/a" } }),
        json!({ "image": { "checksum": "0" }, "raid": { "hardwareRAIDVolumes": [], "softwareRAIDVolumes": [{ "level": "1" }] } }),
        json!({ "networkInterfaces": [{ "name": "a" }, { "name": "b" }, { "macAddress": "52:54:00:00:00:01" }] }),
    ] {
        sound.edit(allowed).await;
    }
    let subscription = all(&world, "BMCEventSubscription").named("events");
    let wish = |host, destination| json!({ "spec": { "hostName": host, "destination": destination } });
    assert_refused(subscription.try_create(wish("", "http://127.0.0.9/")).await, "hostName is required");
    assert_refused(subscription.try_create(wish("a", "http://127.0.0.9")).await, "with a path");
    subscription.try_create(wish("a", "http://127.0.0.9/")).await.unwrap();
    assert_refused(subscription.try_patch(wish("b", "http://127.0.0.9/")).await, "cannot be changed");

    metal3_schema::drop_validation(&mut world).await;
    let mut stored = vec![hosts.create(uuid, host(json!({}))).await];
    for (n, (changes, _)) in refused().into_iter().enumerate() {
        stored.push(hosts.create(&format!("stored-{n}"), host(changes)).await);
    }
    metal3_schema::set_schema(&mut world, &rackwright::api::crd(), None).await;
    for host in stored {
        host.edit(json!({ "consumerRef": { "name": "machine" } })).await;
        host.patch_status(Host::metal3_status(json!({}))).await;
        host.delete().await;
        host.patch(json!({ "metadata": { "finalizers": null } })).await;
        host.goes().await;
    }
}
