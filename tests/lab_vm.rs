//! A QEMU-backed lab server really boots what Redfish puts in its drive. Needs `hack/vm-tools`.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

use std::{path::Path, process::Command, time::Duration};

use rackwright::lab::{Bmc, BmcSpec, Boot, FileServer, QemuSpec, Server, ServerSpec};
use reqwest::Method;
use serde_json::{Value, json};

async fn until(server: &Server, what: &str, condition: impl Fn() -> bool) {
    for _ in 0..3000 {
        if condition() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("the server never {what}. Its console:\n{}", server.serial_log());
}

#[tokio::test]
async fn the_live_iso_boots_by_bios_and_obeys_the_power_button() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    assert!(Command::new(root.join("hack/live-iso")).status().unwrap().success());
    let files = FileServer::start("127.0.0.1:0".parse().unwrap(), root.join("target/live-iso")).await.unwrap();
    let workdir = tempfile::tempdir().unwrap();
    let spec = ServerSpec { qemu: Some(QemuSpec::new(workdir.path())), ..ServerSpec::numbered(7) };
    let bmc = Bmc::start(BmcSpec::new(vec![spec])).await.unwrap();
    let (server, url) = (bmc.server(0), files.url("live.iso"));

    rackwright::lab::install_crypto_provider();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let write = async |method, path: &str, body: Value| {
        let request = client.request(method, format!("http://{}/redfish/v1/Systems/1{path}", bmc.addr()));
        request.basic_auth("admin", Some("password")).json(&body).send().await.unwrap().error_for_status().unwrap();
    };
    let boot = json!({
        "BootSourceOverrideTarget": "Cd",
        "BootSourceOverrideEnabled": "Once",
        "BootSourceOverrideMode": "Legacy",
    });
    write(Method::POST, "/VirtualMedia/1/Actions/VirtualMedia.InsertMedia", json!({"Image": url})).await;
    write(Method::PATCH, "", json!({"Boot": boot})).await;
    write(Method::POST, "/Actions/ComputerSystem.Reset", json!({"ResetType": "On"})).await;

    let announcement = format!("RACKWRIGHT-LIVE-ISO-BOOTED uuid={}", server.hardware().uuid);
    until(&server, "booted", || server.serial_log().contains(&announcement)).await;
    assert!(server.powered_on());

    write(Method::POST, "/Actions/ComputerSystem.Reset", json!({"ResetType": "GracefulShutdown"})).await;
    until(&server, "powered off", || !server.powered_on()).await;
    assert_eq!(server.boots(), [Boot::Cd { url }]);
}
