//! Planned work renews the baseline of its own host, and no other.

use futures::future::join_all;

use super::*;

#[tokio::test]
async fn maintenance_of_one_host_leaves_the_others_alone_across_restarts() {
    let mut world = world().await;
    // Behind one BMC, where they have most in common.
    let bmc = world.chassis(1..=4, Behaviour::default()).await;
    let mut hosts = Vec::new();
    for (index, name) in ["serviced", "drifted", "tampered", "untouched"].into_iter().enumerate() {
        let details = json!({ "address": bmc.address(index), "credentialsName": "bmc" });
        let spec = json!({ "online": true, "externallyProvisioned": true, "bmc": details });
        hosts.push(world.create(name, spec).await);
    }
    join_all(hosts.iter().map(is_unchanged)).await;
    let [serviced, drifted, tampered, untouched] = &hosts[..] else { unreachable!() };
    bmc.server(1).pull_drive(0);
    has_drifted(drifted, "disk RWD0000002-0 is gone").await;
    let stores = [store_of(&world, drifted), store_of(&world, untouched)];
    let versions = async || join_all([&**drifted, &**untouched, &stores[0], &stores[1]].map(Object::version)).await;
    let before = versions().await;

    serviced.annotate(MAINTENANCE, Some("a new BIOS")).await;
    serviced.has_condition("Drifted", "Unknown", MAINTENANCE).await;
    bmc.server(0).set_firmware("bios", "2.0");
    bmc.server(0).pull_drive(1);
    world.kill();
    bmc.server(2).set_firmware("bios", "0.1");
    world.start();
    serviced.annotate("reboot.metal3.io", Some("")).await;
    eventually("a reboot", async || bmc.server(0).boots().len() == 2).await;
    has_drifted(tampered, "BIOS 1.4.2 → 0.1").await;
    let held_off = checks_begun(&bmc, 0);
    is_checked(&bmc, 3).await;
    assert_eq!(checks_begun(&bmc, 0), held_off);

    world.kill();
    serviced.annotate(MAINTENANCE, None).await;
    world.start();
    is_unchanged(serviced).await;
    let renewed = "Renewed the baseline after planned work: BIOS 1.4.2 → 2.0; disk RWD0000001-1 is gone";
    serviced.has_event(&format!("Normal BaselineRenewed: {renewed}")).await;
    join_all((0..4).map(|index| is_checked(&bmc, index))).await;

    assert_eq!(versions().await, before);
    has_drifted(tampered, "BIOS 1.4.2 → 0.1").await;
    assert_eq!(join_all(hosts.iter().map(|host| events(host, "Warning"))).await, [0, 1, 1, 0]);
    assert_eq!(join_all(hosts.iter().map(|host| events(host, "Normal Baseline"))).await, [2, 1, 1, 1]);
}

#[tokio::test]
async fn our_own_update_and_a_new_mainboard_are_no_drift_and_hide_no_pulled_disk() {
    let mut world = world().await;
    let bmc = world.bmc(1).await;
    let server = bmc.server(0);
    let host = world.create("host", with(spec(&bmc), json!({ "online": true }))).await;
    is_unchanged(&host).await;

    std::fs::write(world.dir.path().join("bios.bin"), "2.0").unwrap();
    let components =
        Objects::new(&world.client, "metal3.io/v1alpha1", "HostFirmwareComponents", Some(&world.namespace));
    let components = components.named("host");
    let updates = json!({ "spec": { "updates": [{ "component": "bios", "url": world.files.url("bios.bin") }] } });
    bmc.hold_tasks();
    if components.try_create(updates.clone()).await.is_err() {
        components.patch(updates).await;
    }
    eventually("a flash", async || host.record().await["firmware"]["jobs"][0]["stage"] == "running").await;
    server.pull_drive(1);
    world.restart();
    bmc.release_tasks();
    host.has_event("Normal BaselineRenewed: Renewed the baseline after planned work: BIOS 1.4.2 → 2.0").await;
    has_drifted(&host, "disk RWD0000001-1 is gone").await;

    host.annotate("baremetalhost.metal3.io/paused", Some("")).await;
    server.replace_hardware(Hardware { disks: server.hardware().disks, ram_gib: 128, ..Hardware::numbered(2) });
    let annotations = json!({ "baremetalhost.metal3.io/paused": null, "rackwright.dev/hardware-replaced": "" });
    host.patch(json!({ "metadata": { "annotations": annotations }, "spec": { "bootMACAddress": mac(&bmc) } })).await;
    eventually("a second renewal", async || events(&host, "Normal BaselineRenewed").await == 2).await;
    is_checked(&bmc, 0).await;
    has_drifted(&host, "disk RWD0000001-1 is gone").await;
    assert_eq!(events(&host, "Warning Drifted").await, 1);
}

#[tokio::test]
async fn our_own_raid_change_is_no_drift_and_hides_no_downgrade() {
    let world = world().await;
    let bmc = world.bmc_with(1, |bmc| bmc.servers[0].raid = true).await;
    let host = world.create("host", with(spec(&bmc), json!({ "online": true }))).await;
    is_unchanged(&host).await;
    bmc.hold_tasks();
    host.edit(json!({ "raid": { "hardwareRAIDVolumes": [{ "level": "0", "numberOfPhysicalDisks": 1 }] } })).await;
    eventually("the volume's task", async || bmc.running_tasks() == 1).await;
    bmc.server(0).set_firmware("bios", "1.0");
    bmc.release_tasks();
    has_drifted(&host, "BIOS 1.4.2 → 1.0").await;
    assert_eq!((bmc.server(0).volumes().len(), events(&host, "Warning Drifted").await), (1, 1));
}
