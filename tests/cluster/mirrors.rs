//! Where the controller gets its mirror rules from. What the rules mean is tested with the image cache.

use std::fs;

use rackwright::lab::FileServer;

use crate::support::*;

pub fn install_kinds(world: &mut World) {
    world.spoiled = true;
    world.kubectl(&["create", "-f", "test-fixtures/mirror-set-crds.yaml"]);
    world.kubectl(&["wait", "--for=condition=Established", "-f", "test-fixtures/mirror-set-crds.yaml"]);
}

/// `kind` is Digest or Tag.
pub fn mirror_set(kind: &str, source: &str, mirrors: &[&str]) -> Value {
    let rule = json!({ "source": source, "mirrors": mirrors, "mirrorSourcePolicy": "NeverContactSource" });
    json!({ "kind": format!("Image{kind}MirrorSet"), "spec": { format!("image{kind}Mirrors"): [rule] } })
}

pub async fn create_set(world: &World, set: Value) -> Object {
    Objects::new(&world.client, "config.openshift.io/v1", text(&set["kind"]), None).create("site", set.clone()).await
}

fn bare(url: &str) -> &str {
    url.trim_start_matches("http://")
}

/// A host whose image is at `source`.
async fn host_of(world: &World, bmc: &Bmc, source: &str) -> Host {
    let changes = json!({ "inspectionMode": "disabled", "image": { "url": format!("{source}/disk.qcow2") } });
    world.create("host", with(world.disk_spec(bmc), changes)).await
}

#[tokio::test]
async fn the_clusters_sets_count_from_when_their_kinds_appear_and_an_older_role_still_works() {
    let mut world = World::with_ramdisk(&[]).await;
    let (bmc, source) = (world.server(1).await, world.files.url("source"));
    let host = host_of(&world, &bmc, &source).await;
    host.fails("provisioning error", "/source/disk.qcow2: the server answered 404").await;
    assert!(!world.log().contains("MirrorSet") && !world.log().contains("kube_"), "nothing is amiss without the kinds");

    install_kinds(&mut world);
    let set = create_set(&world, mirror_set("Digest", bare(&source), &[bare(&world.files.url("first"))])).await;
    host.fails("provisioning error", "/first/disk.qcow2: the server answered 404 Not Found; and NeverContact").await;

    // A controller that starts has no rules yet, and the source now has the image.
    world.kill();
    fs::create_dir(world.dir.path().join("source")).unwrap();
    fs::copy(world.dir.path().join("disk.qcow2"), world.dir.path().join("source/disk.qcow2")).unwrap();
    set.patch(mirror_set("Digest", bare(&source), &[bare(&world.files.url("second"))])).await;
    world.start();
    host.fails("provisioning error", "/second/disk.qcow2").await;
    create_set(&world, mirror_set("Tag", bare(&source), &[bare(&world.files.url("third"))])).await;
    host.fails("provisioning error", "/third/disk.qcow2").await;
    set.delete().await;
    host.until("the deleted set gone", |host| !text(&host["status"]["errorMessage"]).contains("/second/")).await;
    world.kill();
    assert_eq!(world.files.fetches_of("source/disk.qcow2"), 0);
    assert!(!world.log().contains("may not list"));

    let rules: Value = serde_json::from_str(&world.kubectl(&["get", "clusterrole", "rackwright", "-ojson"])).unwrap();
    let older: Vec<&Value> =
        items(&rules["rules"]).iter().filter(|rule| rule["apiGroups"][0] != "config.openshift.io").collect();
    world.kubectl(&[
        "patch",
        "clusterrole",
        "rackwright",
        "--type=merge",
        "-p",
        &json!({ "rules": older }).to_string(),
    ]);
    let may_list = || world.cluster().kubectl("controller", &["auth", "can-i", "list", "imagetagmirrorsets"]).0;
    eventually("the older role", async || !may_list()).await;
    world.start();
    host.reaches("provisioned").await;
    assert_eq!(world.log().matches("may not list ImageTagMirrorSets").count(), 1);
}

#[tokio::test]
async fn the_file_is_read_again_when_it_changes_and_a_broken_one_frees_no_source() {
    let mut world = World::stopped().await;
    let source = FileServer::start(world.loopback, world.dir.path()).await.unwrap();
    let (file, url) = (world.dir.path().join("mirrors.yaml"), source.base_url());
    let rules = |mirror: &str| mirror_set("Digest", bare(&url), &[bare(mirror)]);
    fs::write(&file, rules(&world.files.url("first")).to_string()).unwrap();
    world.start_with_ramdisk(&["--image-mirrors", file.to_str().unwrap()]);
    let bmc = world.server(1).await;
    let host = host_of(&world, &bmc, &url).await;
    host.fails("provisioning error", "/first/disk.qcow2").await;

    fs::write(&file, format!("# The same.\n{:#}\n", rules(&world.files.url("first"))).replace('\n', "\r\n")).unwrap();
    a_while().await;
    a_while().await;
    fs::write(&file, rules(&world.files.url("second")).to_string().replace("Policy", "Polcy")).unwrap();
    eventually("a complaint", async || world.log().contains("the field mirrorSourcePolcy")).await;
    host.edit(json!({ "image": { "url": format!("{url}/other.iso") } })).await;
    host.fails("provisioning error", "/first/other.iso").await;
    assert_eq!(world.log().matches("following the mirror rules").count(), 1);

    fs::write(&file, rules(&world.files.base_url()).to_string()).unwrap();
    host.edit(json!({ "image": { "url": format!("{url}/disk.qcow2") } })).await;
    host.reaches("provisioned").await;
    assert_eq!((source.fetches(), world.files.fetches_of("disk.qcow2")), (0, 1));
}

#[tokio::test]
async fn a_bmc_is_sent_to_the_first_mirror_that_has_its_live_iso_and_never_to_a_barred_source() {
    let mut world = World::stopped().await;
    let source = FileServer::start(world.loopback, world.dir.path()).await.unwrap();
    let (file, url) = (world.dir.path().join("mirrors.yaml"), source.base_url());
    let mirrors = [world.files.url("empty"), world.files.base_url()];
    fs::write(&file, mirror_set("Tag", bare(&url), &mirrors.each_ref().map(|url| bare(url))).to_string()).unwrap();
    world.flags = vec!["--image-mirrors".into(), file.to_str().unwrap().into()];
    world.start();
    let (bmc, iso) = (world.bmc(1).await, |name| json!({ "image": { "url": source.url(name) } }));
    let host = world.create("host", with(world.iso_spec(&bmc), iso("typo.iso"))).await;
    host.fails("provisioning error", "404 Not Found; and NeverContactSource rules out").await;

    host.edit(iso("live.iso")).await;
    let status = host.reaches("provisioned").await;
    assert_eq!(status["provisioning"]["image"]["url"], source.url("live.iso"));
    assert_eq!((bmc.server(0).media(), source.fetches()), (Some(world.files.url("live.iso")), 0));
}
