//! Writing a disk image, with simulated servers that run the real agent on files.

use std::fs;

use k8s_openapi::ByteString;

use crate::support::*;

/// It would fit the root disk but for the config drive.
fn publish_large(world: &World) {
    let path = world.dir.path().join("large.raw");
    disk::make_image(&path, "dos");
    fs::File::options().write(true).open(path).unwrap().set_len(47 << 20).unwrap();
}

#[tokio::test]
async fn one_boot_of_the_agent_inspects_cleans_and_installs() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    let server = bmc.server(0);
    let user_data = b"\xef\xbb\xbf#cloud-config\r\n\0\xff  ".to_vec();
    let mut secret = k8s_openapi::api::core::v1::Secret::default();
    (secret.metadata.name, secret.data) =
        (Some("user".into()), Some([("value".into(), ByteString(user_data.clone()))].into()));
    world.secrets().create(&Default::default(), &secret).await.unwrap();
    world.put_secret("meta", json!({ "metaData": "name: given\nrack: 7" })).await;
    world
        .put_secret("net", json!({ "networkData": "links:\n- id: a\n  ethernet_mac_address: 52:54:00:00:00:01" }))
        .await;
    let checksum = disk::sha256(&world.dir.path().join("disk.qcow2")).to_uppercase();
    fs::write(
        world.dir.path().join("SUMS"),
        format!("{}  other.qcow2\r\n{checksum} *./out/disk.qcow2\r\n", "0".repeat(64)),
    )
    .unwrap();

    let data = json!({
        "image": { "checksum": world.files.url("SUMS") },
        "userData": { "name": "user" }, "metaData": { "name": "meta" }, "networkData": { "name": "net" },
    });
    let host = world.create("host", with(world.disk_spec(&bmc), data)).await;
    let status = host.reaches("provisioned").await;

    assert_eq!((boots(&bmc), server.media(), server.boot_entries()), (vec!["cd", "disk"], None, vec!["ROOT".into()]));
    disk::assert_holds(&server.disk(0), &world.raw("disk.qcow2"));
    assert!(!disk::has_signatures(&server.disk(1)));
    let file = |name| disk::config_drive_file(&server.disk(0), name);
    let parsed = |name| serde_json::from_slice::<Value>(&file(name)).unwrap();
    assert_eq!(file("user_data"), user_data);
    assert_eq!(parsed("network_data.json")["links"][0]["ethernet_mac_address"], "52:54:00:00:00:01");
    let expected = json!({
        "uuid": host.get().await["metadata"]["uid"], "metal3-namespace": world.namespace, "metal3-name": "host",
        "name": "given", "local-hostname": "host", "local_hostname": "host", "rack": 7,
    });
    assert_eq!(parsed("meta_data.json"), expected);
    assert_eq!(status["provisioning"]["image"]["checksum"], world.files.url("SUMS"));
    assert_eq!(Host::condition(&status, "DisksCleaned")["status"], "True");
    assert_eq!(Host::condition(&status, "Warning"), &Value::Null);
    assert_eq!(host.record().await["rootDisk"]["serial"], "ROOT");

    host.edit(json!({ "online": false })).await;
    host.shows_power(false).await;
    host.edit(json!({ "online": true })).await;
    host.shows_power(true).await;
    assert_eq!(boots(&bmc), ["cd", "disk", "disk"]);
}

#[tokio::test]
async fn another_image_replaces_the_first_once_it_is_known_to_be_good() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    let host = world.installed("host", &bmc).await;
    let before = contents(&bmc);
    host.edit(json!({ "image": { "url": world.files.url("typo.qcow2") } })).await;
    assert_eq!(host.fails("provisioning error", "404").await["provisioning"]["state"], "provisioned");
    publish_large(&world);
    host.edit(world.image("large.raw")).await;
    host.fails("provisioning error", "the image is larger than the disk").await;
    world.publish("mbr.qcow2", "dos");
    host.edit(with(world.image("mbr.qcow2"), json!({ "rootDeviceHints": { "serialNumber": "TYPO" } }))).await;
    host.fails("provisioning error", "no disk matches").await;
    assert_eq!((contents(&bmc), bmc.server(0).powered_on()), (before, true));

    host.edit(json!({ "rootDeviceHints": { "serialNumber": "ROOT" } })).await;
    assert_eq!(host.reaches("provisioned").await["provisioning"]["image"]["url"], world.files.url("mbr.qcow2"));
    disk::assert_holds(&bmc.server(0).disk(0), &world.raw("mbr.qcow2"));
    assert!(disk::config_drive_file(&bmc.server(0).disk(0), "meta_data.json").starts_with(b"{"));
    assert_eq!(boots(&bmc), ["cd", "disk", "cd", "disk"]);
    let erasures = host.events().await.iter().filter(|event| event.contains("Erasing")).count();
    assert_eq!(erasures, 2, "before the first image and after it, and not again before the second");
}

#[tokio::test]
async fn mistakes_in_the_spec_cost_no_data_and_are_mended_in_place() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server_with(1, |server| server.drives[1].mib = 30).await;
    let before = contents(&bmc);
    world.put_secret("keyless", json!({ "user-data": "x" })).await;
    world.put_secret("list", json!({ "value": "- hunter2" })).await;
    let good = with(world.disk_spec(&bmc), json!({ "inspectionMode": "disabled" }));
    let host = world.create("host", with(good.clone(), json!({ "userData": { "name": "absent" } }))).await;
    host.fails("provisioning error", "the Secret absent (spec.userData) does not exist").await;

    let cleared =
        json!({ "userData": null, "metaData": null, "preprovisioningNetworkDataName": null, "rootDeviceHints": null });
    let fails = async |mistake: Value, words: &str| {
        let mut patch = cleared.clone();
        patch.as_object_mut().unwrap().extend(with(good.clone(), mistake).as_object().unwrap().clone());
        host.edit(patch).await;
        let status = host.fails("provisioning error", words).await;
        assert!(!status.to_string().contains("hunter2"));
    };
    fails(json!({ "userData": { "name": "keyless" } }), "has no key userData or value").await;
    fails(json!({ "userData": { "name": "bmc", "namespace": "default" } }), "must be in the host's own namespace")
        .await;
    fails(json!({ "metaData": { "name": "list" } }), "the Secret list (spec.metaData)").await;
    fails(json!({ "image": { "url": world.files.url("typo.qcow2") } }), "404").await;
    fails(json!({ "image": { "checksum": "0".repeat(64) } }), "checksum").await;
    fails(json!({ "preprovisioningNetworkDataName": "absent" }), "(spec.preprovisioningNetworkDataName) does not")
        .await;
    assert_eq!(bmc.server(0).writes(), 0, "the server was not even restarted");

    fails(json!({ "rootDeviceHints": { "serialNumber": "NONE" } }), "serial ROOT), /dev/sdb (30 MiB").await;
    publish_large(&world);
    fails(world.image("large.raw"), "the image is larger than the disk /dev/sda (48 MiB").await;
    assert_eq!(contents(&bmc), before);

    host.edit(with(good, json!({ "rootDeviceHints": { "serialNumber": "DATA" } }))).await;
    let status = host.reaches("provisioned").await;
    assert_eq!(status["provisioning"]["rootDeviceHints"], json!({ "serialNumber": "DATA" }));
    disk::assert_holds(&bmc.server(0).disk(1), &world.raw("disk.qcow2"));
    assert_eq!(boots(&bmc), ["cd", "disk"]);
}

#[tokio::test]
async fn a_secret_that_arrives_late_is_noticed_and_the_error_goes_as_the_work_begins() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    world.files.throttle("disk.qcow2", 500_000);
    let host = world.create("host", with(world.disk_spec(&bmc), json!({ "userData": { "name": "late" } }))).await;
    host.fails("provisioning error", "the Secret late").await;
    let version = host.version().await;
    tokio::time::sleep(std::time::Duration::from_secs(11)).await;
    assert_eq!(host.version().await, version, "looking for the Secret again is no news");
    world.put_secret("late", json!({ "userData": "" })).await;
    let downloading =
        |host: &Value| Host::progress(host).starts_with("Downloading") && Host::progress(host).contains('%');
    assert_eq!(host.until("progress in percent", downloading).await["status"]["errorMessage"], "");
    host.reaches("provisioned").await;
}

#[tokio::test]
async fn a_cache_that_is_too_small_is_an_error_that_costs_no_data() {
    let world = World::with_ramdisk(&["--image-cache-size", "1Mi"]).await;
    let bmc = world.server(1).await;
    let before = contents(&bmc);
    world.create("host", world.disk_spec(&bmc)).await.fails("provisioning error", "--image-cache-size").await;
    assert_eq!(contents(&bmc), before);
}

#[tokio::test]
async fn many_hosts_and_a_restart_make_one_fetch() {
    let mut world = World::with_ramdisk(&[]).await;
    let mut hosts = Vec::new();
    for n in 1..=4 {
        let bmc = world.server(n).await;
        hosts.push((world.create(&format!("host-{n}"), world.disk_spec(&bmc)).await, bmc));
    }
    for (host, _) in &hosts {
        host.reaches("provisioned").await;
    }
    world.restart();
    world.installed("late", &world.server(5).await).await;
    assert_eq!(world.files.fetches_of("disk.qcow2"), 1);
}

#[tokio::test]
async fn without_sda_the_smallest_fit_disk_is_taken_and_never_a_stick() {
    let world = World::with_ramdisk(&[]).await;
    let drives = vec![
        DriveSpec::new(Bus::Usb, 30, "STICK"),
        DriveSpec { read_only: true, ..DriveSpec::new(Bus::Virtio, 30, "LOCKED") },
        DriveSpec::new(Bus::Nvme, 60, "LARGE"),
        DriveSpec::new(Bus::Nvme, 40, "SMALL"),
    ];
    let bmc = world.server_with(1, |server| server.drives = drives).await;
    let locked = disk::sha256(&bmc.server(0).disk(1));
    let host = world.installed("host", &bmc).await;
    disk::assert_holds(&bmc.server(0).disk(3), &world.raw("disk.qcow2"));
    assert_eq!(disk::sha256(&bmc.server(0).disk(1)), locked);
    let note = Host::condition(&host.status().await, "DisksCleaned")["message"].to_string();
    assert!(note.contains("skipped /dev/vda") && note.contains("read-only"), "{note}");
}

#[tokio::test]
async fn the_work_goes_on_through_kills_of_the_controller_and_the_loss_of_its_cache() {
    let mut world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    let server = bmc.server(0);
    server.set_agent(AgentFault::StallsDisks);
    let host = world.create("host", world.disk_spec(&bmc)).await;
    eventually("the agent's boot", async || boots(&bmc) == ["cd"]).await;
    world.restart();
    host.has_event("Normal CleaningStarted").await;
    a_while().await;
    world.kill();
    fs::remove_dir_all(world.dir.path().join("cache")).unwrap();
    server.set_agent(AgentFault::None);
    a_while().await;
    world.start();
    host.reaches("provisioned").await;
    disk::assert_holds(&server.disk(0), &world.raw("disk.qcow2"));

    server.set_agent(AgentFault::StallsDisks);
    host.edit(json!({ "image": null })).await;
    host.is_busy("Checking the disks").await;
    world.restart();
    server.set_agent(AgentFault::None);
    host.reaches("available").await;
    assert!(!disk::has_signatures(&server.disk(0)));
    assert_eq!(boots(&bmc), ["cd", "disk", "cd"]);
    assert!(!host.events().await.iter().any(|event| event.starts_with("Warning")));
}

#[tokio::test]
async fn swapping_consumer_and_image_at_once_is_held() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    let consumer = |name: &str| json!({ "consumerRef": { "kind": "Machine", "name": name } });
    let host = world.create("host", with(world.disk_spec(&bmc), consumer("old"))).await;
    host.reaches("provisioned").await;
    let before = contents(&bmc);
    world.publish("other.qcow2", "gpt");

    host.edit(with(world.image("other.qcow2"), consumer("stale"))).await;
    let status = host.fails("provisioning error", "remove spec.image and set it again").await;
    host.edit(consumer("old")).await;
    a_while().await;
    assert_eq!((&host.status().await["errorMessage"], contents(&bmc)), (&status["errorMessage"], before));
    assert_eq!((boots(&bmc), bmc.server(0).powered_on()), (vec!["cd", "disk"], true));

    // One after the other, they are obeyed.
    host.edit(with(world.image("disk.qcow2"), consumer("new"))).await;
    host.reaches("provisioned").await;
    host.edit(world.image("other.qcow2")).await;
    host.reaches("provisioned").await;
    disk::assert_holds(&bmc.server(0).disk(0), &world.raw("other.qcow2"));
}
