//! The writes that OpenShift's bare-metal actuator and Cluster API's provider make to a host, replayed.

mod moves;

use std::{fs, time::Duration};

use crate::support::*;

/// Much less than any back-off that a failed host may be sitting out, or a poll.
const PROMPTLY: Duration = Duration::from_secs(15);

fn machine(world: &World, name: &str) -> Value {
    json!({ "apiVersion": "machine.openshift.io/v1beta1", "kind": "Machine", "namespace": world.namespace, "name": name })
}

/// OpenShift claims and deploys in one write. The user data is the Machine's name.
async fn claim(world: &World, host: &Host, name: &str, image: &Value) {
    world.put_secret(name, json!({ "userData": name })).await;
    let user_data = json!({ "name": name, "namespace": world.namespace });
    host.edit(with(image.clone(), json!({ "consumerRef": machine(world, name), "userData": user_data }))).await;
}

async fn release(host: &Host) {
    host.edit(json!({ "image": null, "customDeploy": null, "userData": null, "online": false })).await;
    host.reaches_within(PROMPTLY, "available").await;
    host.edit(json!({ "consumerRef": null })).await;
}

/// Cluster API claims first and deploys later.
async fn claim_for_cluster_api(world: &World, host: &Host) {
    let consumer = json!({
        "apiVersion": "infrastructure.cluster.x-k8s.io/v1beta1", "kind": "Metal3Machine",
        "namespace": world.namespace, "name": "m3m",
    });
    let metadata = json!({
        "labels": { "cluster.x-k8s.io/cluster-name": "guest" },
        "annotations": { "clusterctl.cluster.x-k8s.io/block-move": "" },
    });
    host.patch(json!({ "metadata": metadata, "spec": { "consumerRef": consumer } })).await;
    world.kubectl(&["label", "secret", "bmc", "cluster.x-k8s.io/cluster-name=guest", "--overwrite"]);
    host.reaches("available").await;

    world.put_secret("bootstrap", json!({ "value": "#cloud-config", "format": "cloud-config" })).await;
    world.put_secret("meta", json!({ "metaData": "providerid: metal3://test/host/m3m" })).await;
    world.put_secret("net", json!({ "networkData": "links: []" })).await;
    let secret = |name: &str| json!({ "name": name, "namespace": world.namespace });
    let deploy = json!({
        "image": { "checksumType": "sha256", "format": "qcow2" }, "automatedCleaningMode": "metadata",
        "userData": secret("bootstrap"), "metaData": secret("meta"), "networkData": secret("net"),
    });
    host.edit(with(world.image("disk.qcow2"), deploy)).await;
}

/// Fencing as both consumers do it. The host must stay usable throughout.
async fn remediate(host: &Host, bmc: &Bmc, key: &str) {
    let (version, resets) = (host.version().await, bmc.server(0).resets().len());
    host.annotate(key, Some(r#"{"mode":"hard"}"#)).await;
    host.until("fenced", |host| host["status"]["poweredOn"] == false).await;
    a_while().await;
    assert!(!bmc.server(0).powered_on());
    host.annotate(key, None).await;
    host.shows_power(true).await;
    assert_eq!(bmc.server(0).resets()[resets..], ["ForceOff", "On"]);
    for host in host.versions_since(&version).await {
        let status = &host["status"];
        assert_eq!((&status["provisioning"]["state"], &status["errorMessage"]), (&json!("provisioned"), &json!("")));
    }
}

fn user_data(bmc: &Bmc) -> String {
    String::from_utf8(disk::config_drive_file(&bmc.server(0).disk(0), "user_data")).unwrap()
}

#[tokio::test]
async fn openshift_claims_remediates_and_releases() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server_with(1, |server| server.dhcp_hostname = Some("node-1".into())).await;
    let host = world.available("host", &bmc).await;
    claim(&world, &host, "worker-a", &world.image("disk.qcow2")).await;
    let hardware = host.reaches("provisioned").await["hardware"].take();
    assert!(hardware["hostname"] == "node-1" && hardware["nics"][0]["ip"].is_string(), "{hardware}");
    assert_eq!(user_data(&bmc), "worker-a");
    remediate(&host, &bmc, "reboot.metal3.io/capbm-requested-power-off").await;
    assert_eq!(boots(&bmc), ["cd", "cd", "disk", "disk"]);

    bmc.inject(Fault::new(Effect::Status { code: 403, retry_after: None }));
    host.nudge().await;
    let status = host.fails("provisioned registration error", "403").await;
    assert_eq!((&status["provisioning"]["state"], &status["poweredOn"]), (&json!("provisioned"), &json!(true)));
    bmc.clear_faults();

    // A Machine that is deleted while it is fenced leaves its key behind.
    host.annotate("reboot.metal3.io/capbm-requested-power-off", Some(r#"{"mode":"hard"}"#)).await;
    host.shows_power(false).await;
    release(&host).await;
    host.shows_power(false).await;
    assert!(!disk::has_signatures(&bmc.server(0).disk(0)));
}

#[tokio::test]
async fn cluster_api_claims_remediates_and_releases() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    let host = world.available("host", &bmc).await;
    claim_for_cluster_api(&world, &host).await;
    host.reaches("provisioned").await;
    let meta_data = disk::config_drive_file(&bmc.server(0).disk(0), "meta_data.json");
    let meta_data: Value = serde_json::from_slice(&meta_data).unwrap();
    assert_eq!(meta_data["uuid"], host.get().await["metadata"]["uid"]);
    assert_eq!((&meta_data["providerid"], user_data(&bmc)), (&json!("metal3://test/host/m3m"), "#cloud-config".into()));
    remediate(&host, &bmc, "reboot.metal3.io/metal3-remediation-3f2b8c1e-7d4a-4b6f-9e0d-5a1c2b3d4e5f").await;

    host.edit(json!({ "image": null, "userData": null, "metaData": null, "networkData": null, "online": false })).await;
    world.kubectl(&["label", "secret", "bmc", "cluster.x-k8s.io/cluster-name-"]);
    assert!(host.reaches("available").await["provisioning"]["image"].is_null());
    assert!(!disk::has_signatures(&bmc.server(0).disk(0)));
    // Reserved for reuse, and claimed again.
    host.edit(
        json!({ "consumerRef": { "apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "Cluster", "name": "guest" } }),
    )
    .await;
    claim_for_cluster_api(&world, &host).await;
    host.reaches("provisioned").await;
}

#[tokio::test]
async fn a_host_with_bad_inputs_is_free_as_soon_as_it_is_released() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    let host = world.available("host", &bmc).await;
    let good = world.image("disk.qcow2");

    let wrong = with(good.clone(), json!({ "image": { "checksum": "0".repeat(64) } }));
    let late = with(good.clone(), json!({ "image": { "url": world.files.url("late.qcow2") } }));
    for (image, words) in [(&wrong, "checksum"), (&wrong, "checksum"), (&late, "404")] {
        claim(&world, &host, "worker-a", image).await;
        host.fails("provisioning error", words).await;
        release(&host).await;
    }
    host.edit(with(good, json!({ "consumerRef": machine(&world, "b"), "userData": { "name": "absent" } }))).await;
    host.fails("provisioning error", "the Secret absent").await;
    release(&host).await;

    fs::copy(world.dir.path().join("disk.qcow2"), world.dir.path().join("late.qcow2")).unwrap();
    claim(&world, &host, "worker-c", &late).await;
    host.reaches("provisioned").await;
    assert_eq!(user_data(&bmc), "worker-c");
}

#[tokio::test]
async fn a_host_whose_agent_failed_is_free_as_soon_as_it_is_released() {
    let world = World::with_ramdisk(&["--boot-timeout", "8s"]).await;
    let bmc = world.server(1).await;
    let (host, image) = (world.available("host", &bmc).await, world.image("disk.qcow2"));
    host.shows_power(false).await;
    for (fault, words, at_the_limit) in [
        (AgentFault::NeverStarts, "no call came", false),
        (AgentFault::DiskErrors, "failed", false),
        (AgentFault::DiskErrors, "failed", true),
    ] {
        bmc.server(0).set_agent(fault);
        claim(&world, &host, "worker-a", &image).await;
        host.fails("provisioning error", words).await;
        if at_the_limit {
            // Spares the minutes of back-off.
            host.patch_status(json!({ "provisioningFailCount": 5 })).await;
            host.fails("provisioning error", "has stopped").await;
        }
        release(&host).await;
        host.shows_power(false).await;
        assert_eq!(host.status().await["provisioningFailCount"], 0);
    }
    bmc.server(0).set_agent(AgentFault::None);
    claim(&world, &host, "worker-b", &image).await;
    host.reaches("provisioned").await;
}

#[tokio::test]
async fn a_claim_right_after_a_release_gets_a_fresh_system() {
    let mut world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    let host = world.available("host", &bmc).await;
    world.publish("other.qcow2", "gpt");
    claim(&world, &host, "first", &world.image("disk.qcow2")).await;
    host.reaches("provisioned").await;

    for name in ["another-image", "the-same-image"] {
        // No pass gets as far as deprovisioning before the claim.
        bmc.inject(Fault::new(Effect::Status { code: 403, retry_after: None }));
        host.edit(json!({ "image": null, "userData": null, "online": false, "consumerRef": null })).await;
        claim(&world, &host, name, &world.image("other.qcow2")).await;
        host.until("deprovisioning", |host| host["status"]["provisioning"]["state"] == "deprovisioning").await;
        world.kill();
        bmc.clear_faults();
        world.start();
        host.reaches("provisioned").await;
        assert_eq!(user_data(&bmc), name);
    }

    // In the middle of a write, whose order has the last consumer's user data.
    host.edit(json!({ "image": null, "consumerRef": null })).await;
    host.reaches("available").await;
    bmc.server(0).set_agent(AgentFault::StallsDisks);
    claim(&world, &host, "hasty", &world.image("disk.qcow2")).await;
    host.is_busy("Fitting the image").await;
    bmc.inject(Fault::new(Effect::Status { code: 403, retry_after: None }));
    host.edit(json!({ "image": null, "userData": null, "online": false, "consumerRef": null })).await;
    claim(&world, &host, "last", &world.image("disk.qcow2")).await;
    bmc.clear_faults();
    bmc.server(0).set_agent(AgentFault::None);
    host.reaches("provisioned").await;
    assert_eq!(user_data(&bmc), "last");
}
