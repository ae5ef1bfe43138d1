//! Booting the agent: its ISO, who may call, what inspection finds, and agents that fail.

use rackwright::protocol::{BootConfig, CALL_PATH, IMAGE_PATH, INSTANCE_HEADER};
use reqwest::{Client, StatusCode};

use crate::support::*;

fn client() -> Client {
    Client::builder().no_proxy().tls_danger_accept_invalid_certs(true).build().unwrap()
}

async fn get(url: &str) -> StatusCode {
    client().get(url).send().await.unwrap().status()
}

/// As a second agent that has got hold of the configuration.
async fn call(config: &BootConfig) -> StatusCode {
    let identity = json!({ "uuid": "", "serial": "", "macs": [], "bootedBy": "uefi" });
    let request = client().post(format!("{}{CALL_PATH}", config.url)).bearer_auth(&config.token);
    let request = request.json(&json!({ "sequence": 1, "identity": identity, "drives": [], "log": [] }));
    request.header(INSTANCE_HEADER, "another").send().await.unwrap().status()
}

fn online(bmc: &Bmc) -> Value {
    with(spec(bmc), json!({ "online": true }))
}

#[tokio::test]
async fn inspection_fills_the_inventory_and_the_agent_stays_only_while_the_host_is_online() {
    let world = World::with_ramdisk(&[]).await;
    let named = world.server_with(1, |server| server.dhcp_hostname = Some("rack7-u3".into())).await;
    let (nameless, fast) = (world.server(2).await, world.server(3).await);
    let before = contents(&named);

    let host = world.create("named", online(&named)).await;
    let hardware = host.reaches("available").await["hardware"].take();
    assert_eq!(hardware["hostname"], "rack7-u3");
    let nic = &hardware["nics"][0];
    assert_eq!((&nic["mac"], &nic["pxe"]), (&json!(mac(&named)), &json!(true)));
    assert!(nic["ip"].is_string() && nic["lldp"]["switchID"].is_string(), "{nic}");
    assert_eq!(hardware["storage"][1]["serialNumber"], "DATA");
    host.annotate("inspect.metal3.io", Some("")).await;
    let inspections = async || host.events().await.iter().filter(|event| event.contains("through the agent")).count();
    eventually("a second inspection", async || inspections().await == 2).await;
    assert_eq!((boots(&named), named.server(0).powered_on()), (vec!["cd"], true));
    host.edit(json!({ "online": false })).await;
    host.shows_power(false).await;
    assert_eq!((named.server(0).media(), contents(&named)), (None, before));

    let host = world.available("nameless", &nameless).await;
    assert_eq!(host.status().await["hardware"]["hostname"], "nameless");
    host.shows_power(false).await;
    world.create("fast", with(spec(&fast), json!({ "inspectionMode": "fast" }))).await.reaches("available").await;
    assert_eq!(fast.server(0).writes(), 0);
}

#[tokio::test]
async fn a_host_that_cannot_boot_the_agent_is_inspected_through_its_bmc_and_says_so() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    let address = bmc.address(0).replace("redfish-virtualmedia", "redfish");
    let host = world.create("host", with(spec(&bmc), at(&address))).await;
    let status = host.reaches("available").await;
    assert!(Host::condition(&status, "Warning")["message"].to_string().contains("inspection asks only the BMC"));
    assert_eq!(Host::condition(&status, "DisksCleaned")["reason"], "NoAgent");
    host.edit(world.image("disk.qcow2")).await;
    host.fails("provisioning error", "needs network boot").await;
}

#[tokio::test]
async fn each_host_has_its_own_iso_until_it_is_installed() {
    let mut world = World::with_ramdisk(&[]).await;
    let (one, two) = (world.server(1).await, world.server(2).await);
    let network = json!({
        "links": [{ "id": "a", "type": "phy", "ethernet_mac_address": mac(&one) }],
        "networks": [{ "id": "n", "link": "a", "type": "ipv4_dhcp" }],
    });
    world.put_secret("net", json!({ "networkData": network.to_string() })).await;
    let host = world.create("one", with(online(&one), json!({ "preprovisioningNetworkDataName": "net" }))).await;
    host.reaches("available").await;
    world.create("two", online(&two)).await.reaches("available").await;
    let [(url, config), (other_url, other)] =
        [&one, &two].map(|bmc| (bmc.server(0).media().unwrap(), bmc.server(0).agent_config().unwrap()));
    assert!(url.starts_with("https://") && config.token != other.token);
    assert_eq!((config.network.is_some(), other.network.is_some()), (true, false));

    let whole = client().get(&url).send().await.unwrap().bytes().await.unwrap();
    let head = client().head(&url).send().await.unwrap();
    assert_eq!(head.headers()["content-length"], whole.len().to_string());
    world.restart();
    eventually("the restart", async || client().head(&url).send().await.is_ok_and(|reply| reply.status() == 200)).await;
    let mut pieces = Vec::new();
    for start in (0..whole.len()).step_by(50_001) {
        let piece =
            client().get(&url).header("range", format!("bytes={start}-{}", start + 50_000)).send().await.unwrap();
        assert_eq!(piece.status(), StatusCode::PARTIAL_CONTENT);
        pieces.extend(piece.bytes().await.unwrap());
    }
    assert!(pieces == whole, "the pieces make another ISO");

    let (folder, file) = (url.rsplit_once('/').unwrap().0, other_url.rsplit_once('/').unwrap().1);
    assert_eq!(get(&format!("{folder}/{file}")).await, StatusCode::NOT_FOUND);
    assert_eq!(call(&config).await, StatusCode::UNAUTHORIZED, "the token is spent");
    assert_eq!(get(&format!("{}{IMAGE_PATH}/00", config.url)).await, StatusCode::UNAUTHORIZED);

    host.edit(world.image("disk.qcow2")).await;
    host.reaches("provisioned").await;
    assert_eq!((get(&url).await, boots(&one)), (StatusCode::NOT_FOUND, vec!["cd", "disk"]));
    let written = disk::config_drive_file(&one.server(0).disk(0), "network_data.json");
    assert_eq!(serde_json::from_slice::<Value>(&written).unwrap(), network);
    let public = format!("{} {} {:?}", world.log(), host.get().await, host.events().await);
    for secret in [config.token.rsplit_once('.').unwrap().1, url.rsplit_once('-').unwrap().1] {
        assert!(!public.contains(secret));
    }
}

#[tokio::test]
async fn a_bmc_without_tls_gets_its_iso_over_plain_http_which_serves_nothing_else() {
    let mut world = World::with_ramdisk(&[]).await;
    let bmc = world.bmc_with(1, |bmc| bmc.behaviour.https_media = false).await;
    let host = world.create("host", online(&bmc)).await;
    let status = host.fails("inspection error", "Attaching the agent's ISO failed").await;
    assert!(status["errorMessage"].to_string().contains("agent-***.iso"), "{status}");

    let plain = world.free_address();
    world.flags.extend(["--http-listen".into(), plain.to_string()]);
    world.restart();
    host.reaches("available").await;
    assert!(bmc.server(0).media().unwrap().starts_with(&format!("http://{plain}/")));
    let config = BootConfig { url: format!("http://{plain}"), ..bmc.server(0).agent_config().unwrap() };
    assert_eq!(call(&config).await, StatusCode::NOT_FOUND);
}

#[tokio::test]
async fn a_stranger_is_refused_and_put_back_as_it_was() {
    let world = World::with_ramdisk(&[]).await;
    let mistyped = world.server_with(1, |server| server.powered_on = true).await;
    let impostor = Hardware { uuid: Hardware::numbered(9).uuid, ..Hardware::numbered(2) };
    let miswired = world.server_with(2, |server| server.actual = Some(impostor)).await;
    let before = [contents(&mistyped), contents(&miswired)];

    let other_mac = json!({ "bootMACAddress": Hardware::numbered(8).macs[0] });
    let host = world.create("mistyped", with(world.disk_spec(&mistyped), other_mac.clone())).await;
    host.fails("inspection error", "has no NIC with spec.bootMACAddress").await;
    assert_eq!((boots(&mistyped), mistyped.server(0).media()), (vec!["cd", "disk"], None));
    host.delete().await;
    host.goes().await;
    assert!(mistyped.server(0).powered_on());

    let host =
        world.create("miswired", with(world.disk_spec(&miswired), json!({ "inspectionMode": "disabled" }))).await;
    host.fails("provisioning error", "the agent started on another machine").await;
    assert_eq!([contents(&mistyped), contents(&miswired)], before);

    let host = world
        .create("mended", with(with(world.disk_spec(&mistyped), other_mac), json!({ "inspectionMode": "fast" })))
        .await;
    host.fails("provisioning error", "has no NIC").await;
    let meant = world.server(8).await;
    host.edit(at(&meant.address(0))).await;
    let status = host.reaches("provisioned").await;
    assert_eq!(status["hardware"]["systemVendor"]["serialNumber"], meant.server(0).hardware().serial);
    assert_eq!(contents(&mistyped), before[0]);
    world.installed("rightful", &mistyped).await;
}

#[tokio::test]
async fn a_machine_that_its_bmc_cannot_name_must_be_confirmed() {
    let world = World::with_ramdisk(&[]).await;
    let actual = Hardware::numbered(1);
    let blank = Hardware { uuid: String::new(), serial: String::new(), macs: Vec::new(), ..actual.clone() };
    let bmc = world.server_with(1, |server| (server.hardware, server.actual) = (blank, Some(actual.clone()))).await;
    let before = contents(&bmc);
    let spec = json!({ "bmc": { "address": bmc.address(0), "credentialsName": "bmc" } });
    let host = world.create("host", with(spec, world.image("disk.qcow2"))).await;
    host.annotate("rackwright.dev/confirmed-machine", Some(&Hardware::numbered(2).macs[0])).await;
    host.fails("provisioning error", &format!("rackwright.dev/confirmed-machine={}", actual.macs[0])).await;
    assert_eq!(contents(&bmc), before);
    host.annotate("rackwright.dev/confirmed-machine", Some(&actual.macs[0])).await;
    host.reaches("provisioned").await;
}

#[tokio::test]
async fn macs_that_only_the_agent_finds_are_claimed() {
    let world = World::with_ramdisk(&[]).await;
    let with_card = |n| {
        let mut hardware = Hardware::numbered(n);
        hardware.macs.push("3c:fd:fe:00:00:01".into());
        Some(hardware)
    };
    let first = world.server_with(1, |server| server.actual = with_card(1)).await;
    let second = world.server_with(2, |server| server.actual = with_card(2)).await;
    let before = contents(&second);
    let holder = world.available("first", &first).await;
    let host = world.create("second", world.disk_spec(&second)).await;
    host.fails("registration error", "MAC address 3c:fd:fe:00:00:01 conflicts with existing node first").await;
    assert_eq!((contents(&second), &holder.status().await["errorMessage"]), (before, &json!("")));
    holder.delete().await;
    host.reaches("provisioned").await;
}

#[tokio::test]
async fn an_agent_that_never_calls_is_an_error_that_says_how_far_it_got() {
    let world = World::with_ramdisk(&["--boot-timeout", "4s"]).await;
    let unfetched = world.bmc_with(1, |bmc| bmc.behaviour.fetches_media = false).await;
    let silent = world.server(2).await;
    silent.server(0).set_agent(AgentFault::NeverStarts);
    let (first, second) =
        (world.create("first", online(&unfetched)).await, world.create("second", online(&silent)).await);
    first.fails("inspection error", "the BMC never fetched its ISO").await;
    second.fails("inspection error", "the BMC fetched the agent's ISO, but no call came within 4 s").await;
    let config = silent.server(0).agent_config().unwrap();
    silent.server(0).set_agent(AgentFault::None);
    second.reaches("available").await;
    assert_ne!(silent.server(0).agent_config().unwrap().token, config.token);
}

#[tokio::test]
async fn an_agent_that_fails_or_goes_quiet_leaves_its_step_and_its_log() {
    let world = World::with_ramdisk(&["--boot-timeout", "6s"]).await;
    let (quiet, broken) = (world.server(1).await, world.server(2).await);
    quiet.server(0).set_agent(AgentFault::StallsDisks);
    broken.server(0).set_agent(AgentFault::DiskErrors);
    let hosts =
        [world.create("quiet", world.disk_spec(&quiet)).await, world.create("broken", world.disk_spec(&broken)).await];

    hosts[0].has_event("Normal CleaningStarted").await;
    a_while().await;
    quiet.server(0).set_agent(AgentFault::Freezes);
    for (host, words) in hosts
        .iter()
        .zip(["the agent has been quiet for 6 s; last seen: Checking the disks", "Checking the disks failed: "])
    {
        let status = host.fails("provisioning error", words).await;
        assert!(Host::condition(&status, "AgentLog")["message"].to_string().contains("/dev/sd"), "{status}");
    }
    [&quiet, &broken].iter().for_each(|bmc| bmc.server(0).set_agent(AgentFault::None));
    for (host, bmc) in hosts.iter().zip([&quiet, &broken]) {
        let status = host.reaches_within(2 * PATIENCE, "provisioned").await;
        assert_eq!(Host::condition(&status, "AgentLog"), &Value::Null);
        disk::assert_holds(&bmc.server(0).disk(0), &world.raw("disk.qcow2"));
    }
}

#[tokio::test]
async fn a_host_marked_as_somebody_elses_gets_its_own_system_back() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server_with(1, |server| server.powered_on = true).await;
    let before = contents(&bmc);
    let host = world.create("host", online(&bmc)).await;
    host.reaches("available").await;
    host.edit(json!({ "externallyProvisioned": true })).await;
    host.reaches("externally provisioned").await;
    eventually("its own system", async || boots(&bmc) == ["cd", "disk"]).await;
    assert_eq!((bmc.server(0).media(), contents(&bmc)), (None, before));
}
