//! `oci://` images, from a real registry over TLS.

#[path = "../images/registry.rs"]
pub mod registry;

use registry::{Access, PASSWORD, Registry};

use crate::support::*;

/// The controller must be started afterwards, to trust it.
pub async fn private_registry(world: &World) -> Registry {
    Registry::with_tls(world.loopback, Access::Password, &world.dir.path().join("ca.pem")).await
}

pub async fn put_pull_secret(world: &World, config: &str) {
    world.put_secret("pull", json!({ ".dockerconfigjson": config })).await;
}

pub fn oci_spec(bmc: &Bmc, url: &str) -> Value {
    with(spec(bmc), json!({ "online": true, "image": { "url": url, "ociAuthSecretName": "pull" } }))
}

#[tokio::test]
async fn a_private_image_is_installed_once_its_secret_is_right_and_stays_when_its_tag_moves() {
    let mut world = World::stopped().await;
    let registry = private_registry(&world).await;
    world.start_with_ramdisk(&[]);
    world.publish("newer.qcow2", "dos");
    registry.push("os", "stable", &[&world.dir.path().join("disk.qcow2")]).await;
    let (bmc, url) = (world.server(1).await, registry.url("os:stable"));
    let host = world.create("host", with(oci_spec(&bmc, &url), json!({ "inspectionMode": "disabled" }))).await;
    host.fails("provisioning error", "the Secret pull (spec.image.ociAuthSecretName) does not exist").await;
    put_pull_secret(&world, &format!("{{\"auths\": {PASSWORD}")).await;
    host.fails("provisioning error", "is not valid JSON (line 1").await;
    put_pull_secret(&world, &registry.login("wrong-s3cret").to_string()).await;
    host.fails("provisioning error", "the registry refused access (401)").await;
    assert_eq!(bmc.server(0).writes(), 0);

    // The tag moves after the image was chosen and before it is written, and the controller restarts as well.
    bmc.server(0).set_agent(AgentFault::NeverStarts);
    put_pull_secret(&world, &registry.login(PASSWORD).to_string()).await;
    eventually("the agent's boot", async || boots(&bmc) == ["cd"]).await;
    let requests = registry.gets("");
    put_pull_secret(&world, &format!("{:#}\r\n", registry.login(PASSWORD))).await;
    host.nudge().await;
    a_while().await;
    assert_eq!((registry.gets(""), boots(&bmc)), (requests, vec!["cd"]), "the same login, saved another way");
    world.kill();
    registry.push("os", "stable", &[&world.dir.path().join("newer.qcow2")]).await;
    bmc.server(0).set_agent(AgentFault::None);
    bmc.server(0).set_power(false);
    bmc.server(0).set_power(true);
    world.start();
    let status = host.reaches("provisioned").await;
    disk::assert_holds(&bmc.server(0).disk(0), &world.raw("disk.qcow2"));
    assert_eq!(Host::condition(&status, "Warning"), &Value::Null);

    // It has no Secret of its own, and the cache has the image.
    let other = world.server(2).await;
    registry.push("os", "stable", &[&world.dir.path().join("disk.qcow2")]).await;
    let namespace = format!("{}-other", world.namespace);
    world.add_namespace(&namespace).await;
    let spec =
        with(oci_spec(&other, &url), json!({ "inspectionMode": "disabled", "image": { "ociAuthSecretName": null } }));
    let stranger = world.host_in(&namespace, "stranger").create(json!({ "spec": spec })).await;
    stranger.fails("provisioning error", "give a login in image.ociAuthSecretName").await;

    let said = format!("{}{}{:?}", world.log(), host.get().await, host.events().await);
    let login = registry.login(PASSWORD);
    assert!(!said.contains(PASSWORD) && !said.contains(text(&login["auths"][&registry.address]["auth"])));
}

#[tokio::test]
async fn a_write_that_is_under_way_needs_neither_the_registry_nor_the_secret() {
    let mut world = World::stopped().await;
    let registry = private_registry(&world).await;
    world.start_with_ramdisk(&[]);
    registry.push("os", "stable", &[&world.dir.path().join("disk.qcow2")]).await;
    put_pull_secret(&world, &registry.login(PASSWORD).to_string()).await;
    let bmc = world.server(1).await;
    bmc.server(0).set_agent(AgentFault::StallsDisks);
    let host = world.create("host", oci_spec(&bmc, &registry.url("os:stable"))).await;
    host.has_event("Normal CleaningStarted").await;

    drop(registry);
    world.kubectl(&["delete", "secret", "pull"]);
    world.restart();
    host.nudge().await;
    a_while().await;
    bmc.server(0).set_agent(AgentFault::None);
    host.reaches("provisioned").await;
    assert!(host.events().await.iter().all(|event| event.starts_with("Normal")), "{:?}", host.events().await);
}
