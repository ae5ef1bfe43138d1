//! `customDeploy: install_coreos`, with images that have CoreOS's layout and no CoreOS.

use std::{
    fs::{self, File},
    path::Path,
    process::Command,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::{
    Api,
    api::{Patch, PatchParams},
};

use crate::support::{disk::MIB, *};

const BOOT: u64 = 4 * MIB;
const ROOT: u64 = 12 * MIB;
const LAYOUT: &str = "label: gpt\nlabel-id: 00000000-0000-4000-a000-000000000001\n\
    start=1MiB, size=1MiB, name=BIOS-BOOT, type=21686148-6449-6E6F-744E-656564454649\n\
    start=2MiB, size=2MiB, name=EFI-SYSTEM, type=U\nstart=4MiB, size=8MiB, name=boot\nstart=12MiB, size=3MiB, name=root\n";
/// Spaced and ordered as no JSON writer would.
pub const IGNITION: &str = "{ \"passwd\": {\"users\": [{\"name\": \"core\", \"passwordHash\": \"hunter2\"}]},\r\n\
    \t\"ignition\": {\"version\": \"3.2.0\"} }\n";

/// Publishes `NAME.gz`, whose boot partition has these empty files, and gives its URL and digest.
pub fn publish(world: &World, name: &str, files: &[&str]) -> (String, String) {
    let (raw, tree) = (world.raw(name), tempfile::tempdir().unwrap());
    File::create(&raw).unwrap().set_len(16 * MIB).unwrap();
    disk::run(Command::new("sfdisk").arg(&raw), LAYOUT);
    disk::run(Command::new("mkfs.vfat").args(["--offset", "4096"]).arg(&raw).arg("2048"), "");
    files.iter().for_each(|file| fs::write(tree.path().join(file), "").unwrap());
    let options =
        ["-qF", "-t", "ext4", "-L", "boot", "-O", "metadata_csum_seed", "-E", &format!("offset={BOOT}"), "-d"];
    disk::run(Command::new("mke2fs").args(options).arg(tree.path()).arg(&raw).arg("8M"), "");
    disk::write(&raw, ROOT, &(0..MIB).map(|_| fastrand::u8(..)).collect::<Vec<_>>());
    let file = format!("{name}.gz");
    fs::write(world.dir.path().join(&file), disk::run(Command::new("gzip").arg("-c").arg(&raw), "")).unwrap();
    (world.files.url(&file), disk::sha256(&world.dir.path().join(file)))
}

fn debugfs(disk: &Path, request: &str) -> String {
    let volume = format!("{}?offset={BOOT}", disk.display());
    String::from_utf8(disk::run(Command::new("debugfs").args(["-R", request, &volume]), "")).unwrap()
}

/// Checks that the disk holds that image and `IGNITION`, and gives the hostname that it would take.
pub fn installed(world: &World, disk: &Path, name: &str) -> String {
    assert!(disk::read(disk, ROOT, 3 * MIB) == disk::read(&world.raw(name), ROOT, 3 * MIB), "it is not {name}");
    let table: Value = serde_json::from_slice(&disk::run(Command::new("sfdisk").arg("--json").arg(disk), "")).unwrap();
    let table = &table["partitiontable"];
    assert_eq!(table["partitions"].as_array().unwrap().len(), 4, "nothing is in the way of the root's growth");
    assert_eq!(table["id"], "00000000-0000-4000-A000-000000000001");
    assert!(table["lastlba"].as_u64().unwrap() * 512 > fs::metadata(disk).unwrap().len() - MIB);
    disk::run(Command::new("e2fsck").arg("-fn").arg(format!("{}?offset={BOOT}", disk.display())), "");
    assert!(debugfs(disk, "stat /ignition").contains("Mode:  0700"));
    assert!(debugfs(disk, "stat /ignition/config.ign").contains("Mode:  0600"));

    let config: Value = serde_json::from_str(&debugfs(disk, "cat /ignition/config.ign")).unwrap();
    let text = |resource: &Value| {
        let data = resource["source"].as_str().unwrap().strip_prefix("data:;base64,").unwrap();
        String::from_utf8(BASE64_STANDARD.decode(data).unwrap()).unwrap()
    };
    assert_eq!(text(&config["ignition"]["config"]["merge"][0]), IGNITION);
    assert_eq!(config["storage"]["files"][0]["path"], "/etc/hostname");
    text(&config["storage"]["files"][0]["contents"]).trim_end().into()
}

/// What OpenShift's Machine controller writes.
pub async fn claim(world: &World) -> Value {
    world.put_secret("worker-user-data", json!({ "userData": IGNITION })).await;
    let user_data = json!({ "name": "worker-user-data", "namespace": world.namespace });
    json!({ "online": true, "customDeploy": { "method": "install_coreos" }, "userData": user_data })
}

fn release() -> Value {
    json!({ "online": false, "customDeploy": null, "image": null, "userData": null })
}

/// As an OpenShift release does.
async fn name_in_the_cluster(world: &mut World, (location, sha256): (String, String)) {
    world.spoiled = true;
    let (namespace, apply) = ("openshift-machine-config-operator", PatchParams::apply("test"));
    let object = Patch::Apply(json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": namespace } }));
    Api::<Namespace>::all(world.client.clone()).patch(namespace, &apply, &object).await.unwrap();
    let formats = json!({ "raw.gz": { "disk": { "location": location, "sha256": sha256 } } });
    let stream = json!({ "architectures": { "x86_64": { "artifacts": { "metal": { "formats": formats } } } } });
    let data = json!({ "stream": stream.to_string() });
    let object =
        json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "coreos-bootimages" }, "data": data });
    let maps = Api::<ConfigMap>::namespaced(world.client.clone(), namespace);
    maps.patch("coreos-bootimages", &apply, &Patch::Apply(object)).await.unwrap();
}

async fn release_of_openshift(world: &mut World, name: &str) {
    let image = publish(world, name, &["ignition.firstboot"]);
    name_in_the_cluster(world, image).await;
}

async fn with_flags(files: &[&str]) -> World {
    let mut world = World::stopped().await;
    let (url, sum) = publish(&world, "site", files);
    world.start_with_ramdisk(&["--coreos-image", &url, "--coreos-checksum", &sum]);
    world
}

async fn runs_coreos(host: &Host) -> Value {
    let status = host.reaches("provisioned").await;
    assert_eq!(status["provisioning"]["customDeploy"], json!({ "method": "install_coreos" }));
    status
}

#[tokio::test]
async fn the_clusters_image_is_installed_and_a_newer_one_disturbs_nothing() {
    let mut world = World::with_ramdisk(&[]).await;
    release_of_openshift(&mut world, "old").await;
    let bmc = world.server_with(1, |server| server.dhcp_hostname = Some("Rack7-U3".into())).await;
    let server = bmc.server(0);
    server.set_agent(AgentFault::StallsDisks);
    let host = world.create("host", with(spec(&bmc), claim(&world).await)).await;
    eventually("the order", async || host.events().await.iter().any(|event| event.contains("image old.gz"))).await;
    a_while().await;
    release_of_openshift(&mut world, "new").await;
    world.restart();
    a_while().await;
    server.set_agent(AgentFault::None);
    let status = runs_coreos(&host).await;
    assert_eq!(installed(&world, &server.disk(0), "old"), "rack7-u3");
    assert!(!disk::has_signatures(&server.disk(1)));
    assert_eq!(debugfs(&server.disk(0), "ls /coreos-firstboot-network"), "");
    assert_eq!(status["provisioning"]["image"]["url"].as_str().unwrap_or_default(), "");
    assert_eq!(Host::condition(&status, "Warning"), &Value::Null);

    let before = contents(&bmc);
    world.restart();
    host.nudge().await;
    a_while().await;
    runs_coreos(&host).await;
    assert_eq!((contents(&bmc), boots(&bmc), world.files.fetches_of("new.gz")), (before, vec!["cd", "disk"], 0));

    host.edit(release()).await;
    assert_eq!(host.reaches("available").await["provisioning"]["customDeploy"], Value::Null);
    assert!(!disk::has_signatures(&server.disk(0)));
    assert_eq!(disk::read(&server.disk(0), BOOT + 1080, 2), [0, 0], "the boot partition's signature is left");
    host.edit(claim(&world).await).await;
    runs_coreos(&host).await;
    installed(&world, &server.disk(0), "new");

    let shown = format!("{} {} {:?}", world.log(), host.get().await, host.events().await);
    assert!(!shown.contains("hunter2") && !shown.contains(&BASE64_STANDARD.encode(IGNITION)[..40]));
}

#[tokio::test]
async fn mistakes_restart_no_server_and_are_mended_in_place() {
    let mut world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    let before = contents(&bmc);
    let good = with(with(spec(&bmc), claim(&world).await), json!({ "inspectionMode": "disabled" }));
    let host = world.create("host", good.clone()).await;
    host.fails("provisioning error", "coreos-bootimages does not exist; start the controller with --coreos-image")
        .await;

    let other = world.image("disk.qcow2")["image"].take();
    name_in_the_cluster(&mut world, ["url", "checksum"].map(|key| other[key].as_str().unwrap().to_owned()).into())
        .await;
    world.put_secret("cloud", json!({ "userData": "#cloud-config\npassword: hunter2" })).await;
    world
        .put_secret("odd", json!({ "metaData": "local-hostname: a b", "networkData": "interfaces: [{name: a}]" }))
        .await;
    for (mistake, words) in [
        (json!({ "userData": { "name": "cloud" } }), "the Secret cloud (spec.userData) is no Ignition config"),
        (json!({ "metaData": { "name": "odd" } }), "has a local-hostname that no machine can have"),
        (json!({ "networkData": { "name": "odd" } }), "the Secret odd (spec.networkData)"),
        (world.image("disk.qcow2"), "the image is not CoreOS: it has no partitions named boot and root"),
        (world.live_iso(), "spec.image is a live ISO"),
        (json!({ "customDeploy": { "method": "start_assisted_install" } }), "the only one supported is install_coreos"),
    ] {
        let mut patch = json!({ "image": null, "metaData": null, "networkData": null });
        patch.as_object_mut().unwrap().extend(with(good.clone(), mistake).as_object().unwrap().clone());
        if patch["image"]["format"] == "live-iso" {
            patch["image"]["checksum"] = Value::Null;
        }
        host.edit(patch).await;
        let status = host.fails("provisioning error", words).await;
        assert_eq!(status["provisioningFailCount"].as_i64().unwrap_or_default(), 0);
    }

    host.edit(good).await;
    host.fails("provisioning error", "cannot be used (see --coreos-image): the image is not CoreOS").await;
    assert_eq!(contents(&bmc), before);
    assert!(!boots(&bmc).contains(&"cd") && !world.log().contains("hunter2"));

    host.annotate("rackwright.dev/node-address", Some("worker-9.example")).await;
    release_of_openshift(&mut world, "mended").await;
    runs_coreos(&host).await;
    assert_eq!(installed(&world, &bmc.server(0).disk(0), "mended"), "worker-9.example");
}

#[tokio::test]
async fn the_specs_image_beats_the_flags_which_beat_the_clusters() {
    let mut world = with_flags(&["ignition.firstboot"]).await;
    release_of_openshift(&mut world, "cluster").await;
    let bmc = world.server(1).await;
    let disk = bmc.server(0).disk(0);
    let network = json!({
        "links": [{ "id": "nic", "type": "phy", "ethernet_mac_address": mac(&bmc) }],
        "networks": [{ "link": "nic", "type": "ipv4", "ip_address": "192.0.2.10/24" }],
    });
    world
        .put_secret("data", json!({ "metaData": "local-hostname: db.example", "networkData": network.to_string() }))
        .await;
    let (url, checksum) = publish(&world, "own", &["ignition.firstboot"]);
    let own = json!({
        "image": { "url": url, "checksum": checksum }, "metaData": { "name": "data" }, "networkData": { "name": "data" },
    });
    let host = world.create("host", with(with(spec(&bmc), claim(&world).await), own)).await;
    assert_eq!(runs_coreos(&host).await["provisioning"]["image"]["url"], url);
    assert_eq!(installed(&world, &disk, "own"), "db.example");
    let keyfile = "/coreos-firstboot-network/nic0.nmconnection";
    assert!(debugfs(&disk, &format!("cat {keyfile}")).contains("address1=192.0.2.10/24"));
    assert!(debugfs(&disk, &format!("stat {keyfile}")).contains("Mode:  0600"), "NetworkManager reads no other");

    let before = contents(&bmc);
    host.edit(json!({ "customDeploy": { "method": "install_coreso" } })).await;
    let status = host.fails("provisioning error", "\"install_coreso\" is unknown").await;
    assert_eq!((&status["provisioning"]["state"], contents(&bmc)), (&json!("provisioned"), before));

    host.edit(json!({ "customDeploy": { "method": "install_coreos" }, "image": null })).await;
    runs_coreos(&host).await;
    installed(&world, &disk, "site");
    assert_eq!(world.files.fetches_of("cluster.gz"), 0);
}

#[tokio::test]
async fn failed_attempts_are_limited_and_forgotten_when_the_host_is_released() {
    let world = with_flags(&[]).await;
    let bmc = world.server(1).await;
    let host = world.create("host", with(spec(&bmc), claim(&world).await)).await;
    host.fails("provisioning error", "has no /ignition.firstboot").await;
    assert!(disk::read(&bmc.server(0).disk(0), 0, MIB) == [0; MIB as usize], "a disk without its config would boot");
    host.patch_status(json!({ "provisioningFailCount": 5 })).await;
    host.nudge().await;
    host.fails("provisioning error", "times and has stopped; change or remove spec.customDeploy").await;

    host.edit(release()).await;
    assert_eq!(host.reaches("available").await["provisioningFailCount"].as_i64().unwrap_or_default(), 0);
}
