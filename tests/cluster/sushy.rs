//! A Redfish service that we did not write: OpenStack's sushy-tools.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    process::Command,
};

use crate::support::*;

const SYSTEM: &str = "/redfish/v1/Systems/27946b59-9e44-4fa7-8e91-f3527a1ef094";

#[tokio::test]
async fn from_registration_to_a_live_iso_and_back() {
    let world = World::new().await;
    let address = TcpListener::bind(world.loopback).unwrap().local_addr().unwrap();
    let config = world.dir.path().join("sushy.conf");
    fs::write(&config, format!("SUSHY_EMULATOR_STATE_DIR = {}\n", json!(world.dir.path().join("sushy")))).unwrap();
    let emulator = Command::new(root().join("target/tools/bin/sushy-emulator"))
        .args(["--fake", "--interface", &address.ip().to_string(), "--port", &address.port().to_string(), "--config"])
        .arg(config)
        .envs([("no_proxy", "*".as_ref()), ("TMPDIR", world.dir.path().as_os_str())])
        .stdout(fs::File::create(world.dir.path().join("sushy.out")).unwrap())
        .stderr(fs::File::create(world.dir.path().join("sushy.log")).unwrap())
        .spawn();
    let _emulator = Process(emulator.expect("hack/tools sushy installs the emulator"));
    eventually("the emulator", async || TcpStream::connect(address).is_ok()).await;
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let get = async |path: &str| {
        client.get(format!("http://{address}{SYSTEM}{path}")).send().await.unwrap().json::<Value>().await.unwrap()
    };
    let seen = async || {
        let (system, cd) = (get("").await, get("/VirtualMedia/Cd").await);
        json!([system["PowerState"], system["Boot"]["BootSourceOverrideTarget"], cd["Inserted"]])
    };

    let at_sushy = |path: &str| json!({ "online": false, "bmc": { "address": format!("redfish-virtualmedia+http://{address}{path}"), "credentialsName": "bmc" } });
    let host = world.create("host", at_sushy("")).await;
    assert_eq!(host.reaches("available").await["hardware"]["nics"][0]["mac"], "00:5c:52:31:3a:9c");
    // The emulator knows a system by its name as well.
    let alias = world.create("alias", at_sushy("/redfish/v1/Systems/fake")).await;
    alias.fails("registration error", "conflicts with existing node host").await;

    host.edit(world.live_iso()).await;
    host.reaches("provisioned").await;
    assert_eq!((seen().await, world.files.fetches()), (json!(["On", "Cd", true]), 1));

    host.edit(json!({ "image": null, "online": false })).await;
    host.reaches("available").await;
    assert_eq!(seen().await, json!(["Off", "Hdd", false]));
}
