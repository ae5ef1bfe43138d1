//! Hosts that arrive without their status.

use std::fs;

use super::*;

const WAITS: &str = "set spec.externallyProvisioned to true";

#[tokio::test]
async fn the_state_is_rebuilt_from_the_record_and_nothing_is_inspected_or_installed() {
    let mut world = before_the_takeover().await;
    let (idle, busy, early) = (running(&world, 1).await, running(&world, 2).await, running(&world, 3).await);
    // The record keeps no copy of an inventory that the BMC could tell again.
    let plain = with(in_state("available", &idle), json!({ "hardware": { "hostname": null } }));
    let claimed = with(world.disk_spec(&busy), json!({ "consumerRef": { "name": "node" }, "bootMode": "legacy" }));
    let hosts = [
        (world.inherited("idle", online(&idle), plain).await, "available"),
        (world.inherited("busy", claimed, installed(&world, &busy)).await, "provisioned"),
        (world.inherited("early", online(&early), in_state("available", &early)).await, "available"),
    ];
    world.start();
    for (host, state) in &hosts {
        host.reaches(state).await;
    }
    world.kill();
    // Saved when it had just been claimed, and perhaps installed since.
    hosts[2].0.edit(with(world.image("disk.qcow2"), json!({ "consumerRef": { "name": "other" } }))).await;
    for (host, _) in &hosts {
        let saved = host.export().await;
        host.force_delete().await;
        host.clone().create(saved).await;
    }
    world.start();
    hosts[2].0.fails("registration error", WAITS).await;
    for (host, state) in &hosts[..2] {
        host.reaches(state).await;
        host.until("an inventory", |host| host["status"]["hardware"]["nics"][0]["mac"].is_string()).await;
    }
    assert_eq!(hosts[1].0.status().await["provisioning"]["bootMode"], "legacy");
    assert_eq!([&idle, &busy, &early].map(Bmc::writes), [0; 3]);
}

#[tokio::test]
async fn a_claimed_host_with_no_past_waits_if_its_server_runs_and_each_way_out_works() {
    let mut world = World::with_ramdisk(&[]).await;
    let mut rack = Vec::new();
    for n in 1..=4 {
        let bmc = world.server_with(n, |server| server.powered_on = n != 4).await;
        let spec = with(world.disk_spec(&bmc), json!({ "consumerRef": { "kind": "Machine", "name": "node" } }));
        rack.push((world.create(&format!("host-{n}"), spec).await, bmc));
    }
    let [kept, told, wiped, off] = &rack[..] else { panic!() };
    off.0.reaches("provisioned").await;
    for (host, _) in [kept, told, wiped] {
        assert_eq!(host.fails("registration error", WAITS).await["provisioning"]["state"], "registering");
    }
    // Neither the status that it has by now nor a node's reboot ends the wait.
    wiped.1.server(0).set_power(false);
    world.restart();
    wiped.0.until("seen off", |host| host["status"]["poweredOn"] == false).await;
    wiped.0.fails("registration error", WAITS).await;
    assert_eq!(wiped.1.writes(), 0);

    kept.0.edit(json!({ "externallyProvisioned": true })).await;
    kept.0.reaches("externally provisioned").await;
    kept.0.edit(json!({ "externallyProvisioned": false })).await;
    told.0.annotate(STATUS, Some(&Host::metal3_status(installed(&world, &told.1)).to_string())).await;
    wiped.0.edit(json!({ "consumerRef": null })).await;
    for (host, _) in [kept, told, wiped] {
        host.reaches("provisioned").await;
    }
    assert_eq!((kept.1.writes(), told.1.writes()), (0, 0));
    disk::assert_holds(&wiped.1.server(0).disk(0), &world.raw("disk.qcow2"));
}

#[tokio::test]
async fn an_available_host_with_a_record_of_an_earlier_release_can_be_provisioned() {
    let mut world = before_the_takeover().await;
    // The fixture is sealed with this name.
    world.add_namespace("metal").await;
    let bmc = world.server(1).await;
    let host = world.host_in("metal", "worker-1").create(json!({ "spec": spec(&bmc) })).await;
    host.patch_status(Host::metal3_status(in_state("available", &bmc))).await;
    let fixture = fs::read(root().join("test-fixtures/records/v1-disk-image.json")).unwrap();
    let machine = bmc.server(0).hardware();
    let at_rest = json!({
        "uid": host.get().await["metadata"]["uid"],
        "claim": {
            "address": bmc.address(0), "bootMac": mac(&bmc), "ips": null, "agentMacs": null,
            "fingerprint": { "uuid": machine.uuid, "serial": machine.serial, "macs": machine.macs },
        },
        "os": null, "operation": null, "agent": null, "stranger": null, "setback": null,
    });
    let record = with(serde_json::from_slice(&fixture).unwrap(), at_rest);
    host.annotate(RECORD, Some(&record.to_string())).await;

    world.start();
    host.reaches("available").await;
    assert_eq!((&host.record().await["rootDisk"], bmc.writes()), (&record["rootDisk"], 0));
    host.edit(world.image("disk.qcow2")).await;
    host.reaches("provisioned").await;
    disk::assert_holds(&bmc.server(0).disk(0), &world.raw("disk.qcow2"));
}
