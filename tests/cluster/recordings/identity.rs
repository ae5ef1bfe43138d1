//! Which system an address means, and whether it is still the same machine.

use rackwright::{
    identity::{Comparison, Fingerprint},
    lab::replay::Replay,
    lifecycle::Query,
};

use super::{
    Rig,
    sample::{mac, *},
};
use crate::support::*;

#[tokio::test]
async fn the_server_is_told_from_the_other_systems() {
    let others = [
        ("a baseboard", json!({ "Boot": {} }), true),
        ("a DPU", with(resettable(), json!({ "SystemType": "DPU" })), true),
        ("a second server", resettable(), false),
    ];
    for (other, body, found) in others {
        let mut tree = Sample::changed(|tree| tree.add("Systems", "0", body));
        tree.body("Systems")["Members"].as_array_mut().unwrap().reverse();
        match Rig::new(tree.tree()).bmc.read(&Query::Locate).await {
            Ok(reading) => assert!(found && reading.system == uri(SYSTEM), "{other}: {reading:?}"),
            Err(failure) => assert!(!found && failure.message.contains("several systems"), "{other}: {failure}"),
        }
        let failure = Rig::new(tree.tree().failing(&uri(SYSTEM), 503)).bmc.read(&Query::Locate).await.unwrap_err();
        assert!(failure.message.contains("answered 503"), "{other} must not stand in for a busy server: {failure}");
        let refused = Rig::new(tree.tree().failing(&uri(SYSTEM), 500)).bmc.read(&Query::Locate).await;
        assert!(refused.is_err(), "{other} must not stand in for a server that fails: {refused:?}");
    }

    let dgx = Sample::changed(|tree| {
        tree.add("Systems", "phantom", resettable());
        tree.edit(SYSTEM, json!({ "Model": "DGXH100" }));
    });
    let reading = Rig::new(dgx.tree().failing(&uri("Systems/phantom"), 500)).bmc.read(&Query::Locate).await;
    assert_eq!(reading.unwrap().system, uri(SYSTEM));
}

#[tokio::test]
async fn a_fingerprint_from_before_adapters_were_read_still_agrees() {
    let stored = |macs: &[String]| Fingerprint::new(UUID, "S1", macs.iter().map(String::as_str));
    let no_interfaces = Sample::changed(|tree| tree.remove(NICS));
    let one_interface = Sample::changed(|tree| tree.remove("Systems/1/EthernetInterfaces/2"));
    for (tree, stored) in [
        (Sample::new().tree(), stored(&[mac(1), mac(2)])),
        (no_interfaces.tree(), stored(&[])),
        (one_interface.tree(), stored(&[mac(1)])),
        (one_interface.tree().failing(&uri(ADAPTERS), 403), stored(&[mac(1)])),
        // The adapters share no MAC with it.
        (one_interface.tree().failing(&uri(NICS), 403), stored(&[mac(1)])),
    ] {
        let found = Rig::new(tree).check().await.unwrap();
        assert_eq!(stored.compare(&found), Comparison::Same, "{stored:?} against {found:?}");
    }
}

#[tokio::test]
async fn a_partial_reading_is_the_same_machine_or_an_error() {
    let tree = Sample::changed(|tree| tree.remove(ADAPTERS)).tree();
    let without = |nic: u8| tree.clone().failing(&uri(&format!("{NICS}/{nic}")), 403);
    let rig = Rig::new(without(1));
    let held = rig.register().await;
    rig.replay.replace(without(2));
    assert!(rig.check().await.unwrap_err().message.contains("answered 403"));
    rig.replay.replace(tree.clone());
    assert_eq!(held.compare(&rig.check().await.unwrap()), Comparison::Same);
    rig.replay.replace(without(2));
    assert_eq!(held.compare(&rig.check().await.unwrap()), Comparison::Same);
}

#[tokio::test]
async fn adapters_that_fail_while_the_server_is_off_leave_it_to_its_uuid() {
    let tree = Sample::changed(|tree| tree.edit(SYSTEM, json!({ "EthernetInterfaces": null }))).tree();
    let rig = Rig::new(tree.clone());
    let held = rig.register().await;
    rig.replay.replace(tree.failing(&uri(ADAPTERS), 403).failing(&uri(&format!("{FUNCTIONS}/1")), 403));
    let found = rig.check().await.unwrap();
    assert!(found.macs.is_empty() && held.compare(&found) == Comparison::Same, "{found:?}");
}

/// Each host registers on a tree with no adapters, as all did before those were read.
#[tokio::test]
async fn macs_from_another_source_make_no_stranger_of_a_server_and_hide_no_twin() {
    let mut world = World::new().await;
    let without_adapters = Sample::changed(|tree| {
        tree.remove(ADAPTERS);
        tree.remove(&format!("{NICS}/2"));
    });
    let only_adapters = Sample::changed(|tree| tree.remove(NICS));
    let replay = Replay::start(without_adapters.tree(), world.loopback, None).unwrap();
    let spec = json!({ "online": true, "bmc": { "address": replay.address(), "credentialsName": "bmc" } });
    let host = world.create("host", spec).await;
    host.reaches("available").await;

    replay.replace(only_adapters.tree());
    world.restart();
    host.annotate("inspect.metal3.io", Some("")).await;
    host.until("the adapter's NICs", |host| host["status"]["hardware"].to_string().contains("cd:03")).await;
    host.reaches("available").await;

    let twin = serde_json::to_string(&only_adapters.0).unwrap().replace(":AB:CD:", ":AB:EE:");
    replay.replace(Sample(serde_json::from_str(&twin).unwrap()).tree());
    host.annotate("inspect.metal3.io", Some("")).await;
    host.until("a mismatch", |host| text(&host["status"]["errorMessage"]).contains("leads to another machine")).await;
}

#[tokio::test]
async fn the_link_to_the_bmc_is_no_key_even_where_it_is_the_only_nic() {
    let tree = Sample::changed(|tree| {
        tree.remove(ADAPTERS);
        tree.remove(&format!("{NICS}/2"));
        tree.edit(&format!("{NICS}/1"), json!({ "Links": { "HostInterface": link("Host") } }));
    });
    let reading = Rig::new(tree.tree()).bmc.read(&Query::Locate).await.unwrap();
    assert_eq!((reading.fingerprint.macs.len(), reading.listed_macs.len()), (0, 1));
}

#[tokio::test]
async fn a_twin_with_the_same_uuid_and_serial_is_noticed_though_adapters_are_remembered() {
    for listed in [true, false] {
        let tree = Sample::changed(|tree| {
            if !listed {
                tree.edit(SYSTEM, json!({ "EthernetInterfaces": null }));
            }
        });
        let rig = Rig::new(tree.tree());
        let held = rig.register().await;
        assert!(held.macs.contains(&mac(3).parse().unwrap()));
        assert_eq!(rig.requests_for(async { assert_eq!(rig.check().await.unwrap(), held) }).await.len(), 2);

        let twin = serde_json::to_string(&tree.0).unwrap().replace(":AB:CD:", ":AB:EE:");
        rig.replay.replace(Sample(serde_json::from_str(&twin).unwrap()).tree());
        assert_eq!(held.compare(&rig.check().await.unwrap()), Comparison::Different, "listed: {listed}");
    }
}

#[tokio::test]
async fn a_boot_mac_that_is_not_listed_is_a_warning_and_one_on_an_adapter_is_held() {
    let world = World::new().await;
    let replay = Replay::start(Sample::new().tree(), world.loopback, None).unwrap();
    let bmc = json!({ "address": replay.address(), "credentialsName": "bmc" });
    let host = world.create("host", json!({ "online": true, "bootMACAddress": mac(9), "bmc": bmc })).await;
    let status = host.reaches("available").await;
    assert!(text(&condition(&status, "Warning")["message"]).contains("does not list spec.bootMACAddress"), "{status}");

    let other = world.bmc(1).await;
    let copy = world.create("copy", with(spec(&other), json!({ "bootMACAddress": mac(3) }))).await;
    copy.fails("registration error", "52:54:00:ab:cd:03").await;

    host.edit(json!({ "bootMACAddress": mac(3) })).await;
    let status = host.reaches("available").await;
    assert!(!status["conditions"].to_string().contains("does not list"), "{status}");
}
