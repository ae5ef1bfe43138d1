//! No reference makes the controller read another namespace's Secret, or a file of its own.

use axum::{Router, response::Redirect};
use k8s_openapi::api::core::v1::Secret;
use kube::Api;

use crate::support::*;

/// Makes the Secret `theirs`, which would do for any use, in another namespace. Returns that, and a name that would
/// lead there if it were put into a URL.
async fn foreign_secret(world: &World) -> (String, String) {
    let namespace = format!("{}-other", world.namespace);
    world.add_namespace(&namespace).await;
    let data = json!({ "username": "admin", "password": "password", "value": "{}", ".dockerconfigjson": "{}" });
    let secret = serde_json::from_value(json!({ "metadata": { "name": "theirs" }, "stringData": data })).unwrap();
    Api::<Secret>::namespaced(world.client.clone(), &namespace).create(&Default::default(), &secret).await.unwrap();
    let path = format!("../../{namespace}/secrets/theirs");
    (namespace, path)
}

/// Makes a host for each of these changes to a good spec. Each must fail in these words before its server is touched.
async fn all_fail(world: &World, cases: impl IntoIterator<Item = (Value, &str)>) {
    let runs = (10..).zip(cases).map(async |(n, (changes, words))| {
        let bmc = world.bmc(n).await;
        let spec = with(with(world.disk_spec(&bmc), json!({ "inspectionMode": "disabled" })), changes);
        world.create(&format!("host-{n}"), spec).await.fails("provisioning error", words).await;
        assert_eq!(bmc.server(0).writes(), 0, "{words}");
    });
    futures::future::join_all(runs).await;
}

#[tokio::test]
async fn no_field_of_a_host_or_a_machine_reaches_another_namespaces_secret() {
    let world = World::with_machine_api(&[]).await;
    let (namespace, path) = foreign_secret(&world).await;
    let theirs = json!({ "name": "theirs", "namespace": namespace });

    let bmc = world.bmc(1).await;
    let named = |name: &str| with(spec(&bmc), json!({ "bmc": { "credentialsName": name } }));
    let worked = json!({ "credentials": theirs, "credentialsVersion": "1" });
    let status = Host::metal3_status(json!({ "goodCredentials": worked, "triedCredentials": worked }));
    let metadata = json!({ "annotations": { "baremetalhost.metal3.io/status": status.to_string() } });
    let wanted = with(named("theirs"), json!({ "online": true, "image": world.image("disk.qcow2")["image"] }));
    let host =
        world.host_in(&world.namespace, "restored").create(json!({ "metadata": metadata, "spec": wanted })).await;
    let says = |words: &'static str| move |host: &Value| text(&host["status"]["errorMessage"]).contains(words);
    host.until("no such Secret here", says("the Secret theirs does not exist in namespace")).await;
    host.edit(json!({ "bmc": named(&path)["bmc"] })).await;
    host.until("no such name", says("not a valid name")).await;
    assert!(bmc.requests().is_empty());

    let registry = format!("oci://{}/os:1", world.free_address());
    let cases = [
        (json!({ "metaData": theirs }), "must be in the host's own namespace"),
        (json!({ "networkData": theirs }), "must be in the host's own namespace"),
        (json!({ "userData": { "name": path } }), "spec.userData is not a valid name"),
        (json!({ "preprovisioningNetworkDataName": path }), "spec.preprovisioningNetworkDataName is not a valid name"),
        (json!({ "image": { "url": registry, "ociAuthSecretName": path } }), "ociAuthSecretName is not a valid name"),
    ];
    all_fail(&world, cases).await;

    let free = world.bmc(2).await;
    let host = world.create("free", with(spec(&free), json!({ "inspectionMode": "disabled" }))).await;
    host.reaches("available").await;
    world.machines().create("nosy", world.template(json!({ "userData": theirs }))).await;
    host.fails("provisioning error", "must be in the host's own namespace").await;
    let guest = json!({ "metadata": { "annotations": { "rackwright.dev/guest-kubeconfig": path } } });
    world.machines().create("guest", with(world.template(json!({})), guest)).await;
    eventually("the name refused", async || world.log().contains("no Secret can have that name")).await;
}

#[tokio::test]
async fn neither_a_sums_file_nor_a_redirect_leads_to_a_local_file() {
    let world = World::with_ramdisk(&[]).await;
    // Both are good, so only the guard stands between these hosts and their image.
    let image = world.dir.path().join("disk.qcow2");
    std::fs::write(world.dir.path().join("SUMS"), format!("{}  disk.qcow2\n", disk::sha256(&image))).unwrap();
    let local = format!("file://{}", world.dir.path().display());
    let sums = format!("{local}/SUMS");
    let listener = tokio::net::TcpListener::bind(world.loopback).await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let to_the_file = move |uri: axum::http::Uri| async move { Redirect::temporary(&format!("{local}{}", uri.path())) };
    tokio::spawn(axum::serve(listener, Router::new().fallback(to_the_file)).into_future());

    let redirected = "it redirects to a URL that cannot be fetched over HTTP";
    let cases = [
        (json!({ "image": { "checksum": sums } }), "file: URLs are not supported"),
        (json!({ "image": { "checksum": format!("{origin}/SUMS") } }), redirected),
        (json!({ "image": { "url": format!("{origin}/disk.qcow2") } }), redirected),
    ];
    all_fail(&world, cases).await;
}
