//! Cluster API's pause, and `clusterctl move`: objects arrive with a new UID and no status.

use std::fs;

use super::claim_for_cluster_api;
use crate::support::*;

const PAUSED: &str = "baremetalhost.metal3.io/paused";
const STATUS: &str = "baremetalhost.metal3.io/status";

async fn pause(host: &Host) {
    let status = with(host.status().await, json!({ "hardware": null })).to_string();
    let annotations =
        json!({ PAUSED: "metal3.io/capm3", STATUS: status, "clusterctl.cluster.x-k8s.io/block-move": null });
    host.patch(json!({ "metadata": { "annotations": annotations } })).await;
}

async fn unpause(host: &Host, state: &str) -> Value {
    host.annotate(PAUSED, None).await;
    host.until("the status annotation spent", |host| host["metadata"]["annotations"][STATUS].is_null()).await;
    host.reaches(state).await
}

/// Deletes the source as clusterctl does: finalizers first.
async fn move_to(target: Host, source: &Host) -> Host {
    let moved = target.create(source.export().await).await;
    source.force_delete().await;
    source.goes().await;
    moved
}

#[tokio::test]
async fn hosts_move_to_another_cluster_with_their_inventory_and_without_a_reboot() {
    let (source, mut target) = (World::with_ramdisk(&[]).await, World::with_ramdisk(&[]).await);
    target.add_namespace(&source.namespace).await;
    let bmcs = [source.server(1).await, source.server(2).await];
    let (claimed, spare) = (source.available("claimed", &bmcs[0]).await, source.available("spare", &bmcs[1]).await);
    claimed.annotate("rackwright.dev/node-address", Some("node-1")).await;
    claim_for_cluster_api(&source, &claimed).await;
    let before = claimed.reaches("provisioned").await;
    spare.shows_power(false).await;
    let spare_inventory = spare.status().await["hardware"].take();
    let untouched = || bmcs.each_ref().map(|bmc| (bmc.writes(), contents(bmc)));
    let at_first = untouched();

    pause(&claimed).await;
    assert_eq!(unpause(&claimed, "provisioned").await["hardware"], before["hardware"], "a pause without a move");
    pause(&claimed).await;
    let claimed = move_to(target.host_in(&source.namespace, "claimed"), &claimed).await;
    // An unclaimed host gets no status copy.
    spare.annotate(PAUSED, Some("")).await;
    let spare = move_to(target.host_in(&source.namespace, "spare"), &spare).await;
    a_while().await;
    assert!(claimed.status().await.is_null());
    target.restart();

    let after = unpause(&claimed, "provisioned").await;
    for field in ["hardware", "provisioning", "poweredOn", "operationHistory"] {
        assert_eq!(after[field], before[field], "{field}");
    }
    assert_eq!(unpause(&spare, "available").await["hardware"], spare_inventory);
    claimed.annotate("rackwright.dev/node-address", None).await;
    claimed.until("the inspected name", |host| host["status"]["hardware"]["hostname"] == "claimed").await;
    a_while().await;
    assert_eq!(untouched(), at_first);

    claimed.edit(json!({ "image": null, "online": false })).await;
    claimed.reaches("available").await;
    assert!(!disk::has_signatures(&bmcs[0].server(0).disk(0)));
}

/// A paused host as it arrives from a cluster that Metal3 ran: with no record.
async fn from_metal3(world: &World, name: &str, bmc: &Bmc) -> Host {
    bmc.server(0).set_power(true);
    let spec = world.disk_spec(bmc);
    let status = Host::metal3_status(json!({
        "provisioning": { "image": spec["image"], "bootMode": "UEFI", "firmware": {}, "raid": {} },
        "goodCredentials": { "credentials": { "name": "bmc", "namespace": world.namespace }, "credentialsVersion": "1" },
    }));
    let annotations = json!({ PAUSED: "metal3.io/capm3", STATUS: status.to_string() });
    world
        .host_in(&world.namespace, name)
        .create(json!({ "metadata": { "annotations": annotations }, "spec": spec }))
        .await
}

#[tokio::test]
async fn a_host_from_metal3_gets_its_inventory_from_hardware_data_or_else_from_its_bmc() {
    let world = World::with_ramdisk(&[]).await;
    let bmcs = [world.bmc(1).await, world.bmc(2).await, world.bmc(3).await];
    let bare = from_metal3(&world, "bare", &bmcs[0]).await;
    assert_eq!(unpause(&bare, "provisioned").await["hardware"]["nics"][0]["mac"], mac(&bmcs[0]));

    let file = world.dir.path().join("object.json");
    let create = |object: Value| {
        fs::write(&file, object.to_string()).unwrap();
        world.kubectl(&["create", "-f", file.to_str().unwrap()]);
    };
    let inventory = |name: &str, bmc| {
        let hardware = json!({ "hostname": name, "nics": [{ "name": "em1", "mac": mac(bmc), "ip": "127.9.0.1" }] });
        create(json!({
            "apiVersion": "metal3.io/v1alpha1", "kind": "HardwareData", "metadata": { "name": name },
            "spec": { "hardware": hardware },
        }));
        hardware
    };
    let hardware = inventory("moved", &bmcs[1]);
    assert_eq!(unpause(&from_metal3(&world, "moved", &bmcs[1]).await, "provisioned").await["hardware"], hardware);

    let hardware = inventory("new", &bmcs[2]);
    let annotations = json!({ "inspect.metal3.io": "disabled", "inspect.metal3.io/hardwaredetails": "{}" });
    let object = json!({ "metadata": { "annotations": annotations }, "spec": spec(&bmcs[2]) });
    let new = world.host_in(&world.namespace, "new").create(object).await;
    assert_eq!(new.reaches("available").await["hardware"], hardware, "it wins over the annotation");
    assert!(bmcs.iter().all(|bmc| bmc.writes() == 0));
}
