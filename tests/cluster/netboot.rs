//! Booting the agent from the network. `vm::netboot` does so with real firmware, iPXE and dnsmasq.

use std::net::SocketAddr;

use reqwest::{Client, StatusCode};

use crate::support::*;

fn through(scheme: &str, bmc: &Bmc) -> Value {
    with(spec(bmc), at(&bmc.address(0).replace("redfish-virtualmedia", scheme)))
}

async fn get(plain: SocketAddr, path: &str) -> Option<(StatusCode, String)> {
    let reply = Client::builder().no_proxy().build().unwrap().get(format!("http://{plain}{path}")).send().await.ok()?;
    Some((reply.status(), reply.text().await.unwrap()))
}

/// Whether iPXE with this MAC gets the agent and its token. If not, it must be told to boot from disk.
async fn gets_the_agent(plain: SocketAddr, mac: &str) -> bool {
    let (status, script) = get(plain, &format!("/ipxe/{mac}")).await.unwrap();
    assert!(status == StatusCode::OK && script.starts_with("#!ipxe\n") && script.ends_with("exit 1\n"), "{script}");
    let (_, initrd) = get(plain, &format!("/ipxe/{mac}/initrd")).await.unwrap();
    assert_eq!(script.contains("\nkernel "), initrd.contains("\"token\""), "{script}");
    script.contains("\nkernel ")
}

async fn comes_to_get_the_agent(plain: SocketAddr, mac: &str, expected: bool) {
    let path = format!("/ipxe/{mac}");
    let as_expected = |(status, script): (_, String)| status == 200 && script.contains("\nkernel ") == expected;
    eventually("another script", async || get(plain, &path).await.is_some_and(as_expected)).await;
    assert_eq!(gets_the_agent(plain, mac).await, expected);
}

fn assert_no_media(bmc: &Bmc) {
    let requests = format!("{:?}", bmc.requests());
    assert!(requests.contains("/Systems/") && !requests.contains("VirtualMedia"), "{requests}");
}

#[tokio::test]
async fn each_scheme_installs_and_cleans_without_virtual_media() {
    let (world, plain) = World::with_network_boot(&[]).await;
    let cases = [
        ("redfish", json!({}), "network"),
        ("idrac-redfish", json!({ "bootMode": "legacy" }), "network"),
        ("ilo5-redfish", json!({ "bootMACAddress": null }), "network"),
        ("redfish-uefihttp", json!({}), "http"),
    ];
    let world = &world;
    let runs = (1..).zip(cases).map(|(n, (scheme, changes, source))| async move {
        let bmc = world.server_with(n, |server| server.boot_server = Some(plain)).await;
        let server = bmc.server(0);
        let host = world.create(scheme, with(with(through(scheme, &bmc), changes), world.image("disk.qcow2"))).await;
        host.reaches_within(2 * PATIENCE, "provisioned").await;
        disk::assert_holds(&server.disk(0), &world.raw("disk.qcow2"));
        assert_eq!(boots(&bmc), [source, "disk"]);
        assert_eq!(server.boot_override().mode == "Legacy", scheme == "idrac-redfish");
        assert!(!gets_the_agent(plain, &mac(&bmc)).await);

        host.edit(json!({ "image": null, "online": false })).await;
        host.reaches_within(2 * PATIENCE, "available").await;
        host.shows_power(false).await;
        assert!(!disk::has_signatures(&server.disk(0)));
        assert_eq!((boots(&bmc), server.boot_override().enabled), (vec![source, "disk", source], "Disabled".into()));
        assert_no_media(&bmc);
    });
    futures::future::join_all(runs).await;
}

#[tokio::test]
async fn only_a_host_that_waits_for_its_agent_gets_a_script() {
    let (mut world, plain) = World::with_network_boot(&[]).await;
    let bmc = world.server_with(1, |server| server.boot_server = Some(plain)).await;
    let (server, [first, second]) = (bmc.server(0), [0, 1].map(|nic| bmc.server(0).hardware().macs[nic].clone()));
    server.set_agent(AgentFault::NeverStarts);
    let host = world.create("host", with(through("redfish", &bmc), json!({ "online": true }))).await;
    host.is_busy("first call").await;
    assert!(gets_the_agent(plain, &first.to_uppercase()).await);
    let tls = world.flags.iter().skip_while(|flag| *flag != "--listen").nth(1).unwrap();
    let client = Client::builder().no_proxy().tls_danger_accept_invalid_certs(true).build().unwrap();
    assert_eq!(client.get(format!("https://{tls}/ipxe/{first}")).send().await.unwrap().status(), 404);

    let copy = world.create("copy", with(through("redfish", &bmc), json!({ "bootMACAddress": second }))).await;
    copy.fails("registration error", "host").await;
    for other in [&second, &Hardware::numbered(9).macs[0], "00:00:00:00:00:00", "no%0Akernel%20mac"] {
        assert!(!gets_the_agent(plain, other).await, "{other}");
    }
    copy.delete().await;
    copy.goes().await;

    host.annotate("baremetalhost.metal3.io/paused", Some("")).await;
    comes_to_get_the_agent(plain, &first, false).await;
    host.annotate("baremetalhost.metal3.io/paused", None).await;
    comes_to_get_the_agent(plain, &first, true).await;

    // Until it has listed the hosts it says nothing, rather than "disk".
    world.restart();
    let path = format!("/ipxe/{first}");
    eventually("an answer", async || match get(plain, &path).await {
        Some((StatusCode::OK, script)) => script.contains("\nkernel ") || panic!("{script}"),
        _ => false,
    })
    .await;

    // A corrected MAC need not wait for the boot to time out.
    server.set_agent(AgentFault::None);
    host.edit(json!({ "bootMACAddress": second })).await;
    host.reaches("available").await;
    assert_eq!((boots(&bmc), server.powered_on()), (vec!["network", "network"], true));
    assert!(!gets_the_agent(plain, &first).await && !gets_the_agent(plain, &second).await, "the agent has called");
}

#[tokio::test]
async fn the_offer_ends_with_the_boots_time_even_if_the_bmc_has_died() {
    let (world, plain) = World::with_network_boot(&["--boot-timeout", "10s"]).await;
    let bmc = world.server(1).await;
    let host = world.create("host", through("redfish", &bmc)).await;
    host.is_busy("first call").await;
    bmc.inject(Fault::new(rackwright::lab::Effect::Status { code: 404, retry_after: None }));
    assert!(gets_the_agent(plain, &mac(&bmc)).await);
    comes_to_get_the_agent(plain, &mac(&bmc), false).await;
}

#[tokio::test]
async fn a_scheme_that_is_edited_in_mid_boot_takes_over_and_leaves_no_cd() {
    let (world, plain) = World::with_network_boot(&[]).await;
    let bmc = world.server_with(1, |server| server.boot_server = Some(plain)).await;
    bmc.server(0).set_agent(AgentFault::NeverStarts);
    let host = world.create("host", spec(&bmc)).await;
    host.is_busy("first call").await;
    assert!(bmc.server(0).media().is_some() && !gets_the_agent(plain, &mac(&bmc)).await);

    host.edit(through("redfish", &bmc)).await;
    eventually("a network boot", async || boots(&bmc) == ["cd", "network"]).await;
    assert!(bmc.server(0).media().is_none() && gets_the_agent(plain, &mac(&bmc)).await);

    bmc.server(0).set_agent(AgentFault::None);
    host.edit(spec(&bmc)).await;
    host.reaches("available").await;
    assert_eq!(boots(&bmc), ["cd", "network", "cd"]);
}

#[tokio::test]
async fn a_live_iso_boots_by_uefi_http() {
    let world = World::new().await;
    let bmc = world.bmc_with(1, |bmc| bmc.behaviour.continuous_boot = false).await;
    let host = world.create("host", with(through("redfish-uefihttp", &bmc), world.live_iso())).await;
    host.reaches("provisioned").await;
    for online in [false, true] {
        host.edit(json!({ "online": online })).await;
        host.shows_power(online).await;
    }
    assert_eq!(bmc.server(0).boots(), vec![Boot::Http { url: world.files.url("live.iso") }; 2]);
    host.edit(json!({ "image": null, "online": false })).await;
    host.reaches("available").await;
    assert_no_media(&bmc);
}

#[tokio::test]
async fn what_cannot_boot_from_the_network_says_why() {
    let (mut world, plain) = World::with_network_boot(&["--boot-timeout", "3s"]).await;
    let bmc = world.server_with(1, |server| server.hardware.macs.clear()).await;
    let address = |scheme| at(&bmc.address(0).replace("redfish-virtualmedia", scheme));
    let base = json!({ "inspectionMode": "fast", "bmc": { "credentialsName": "bmc" } });
    let host = world.create("host", with(with(base, address("redfish")), world.image("disk.qcow2"))).await;
    host.fails("provisioning error", "the BMC lists none; set spec.bootMACAddress").await;
    host.edit(json!({ "bootMode": "UEFISecureBoot" })).await;
    host.fails("provisioning error", "iPXE is not signed").await;
    host.edit(with(address("redfish-uefihttp"), json!({ "bootMode": "legacy" }))).await;
    host.fails("provisioning error", "needs UEFI").await;
    assert!(boots(&bmc).iter().all(|boot| *boot == "disk"));

    let unanswered = world.server(2).await;
    let lost = world.create("lost", through("redfish", &unanswered)).await;
    lost.fails("inspection error", &format!("{} never asked for an iPXE script", mac(&unanswered))).await;

    world.flags.push("--provisioning-network-disabled".into());
    world.restart();
    host.edit(address("redfish")).await;
    host.fails("provisioning error", "PROVISIONING_NETWORK_DISABLED is set").await;
    let path = format!("/ipxe/{}", mac(&unanswered));
    assert_eq!(get(plain, &path).await.unwrap().0, StatusCode::NOT_FOUND);

    world.flags.retain(|flag| !flag.contains("network"));
    world.restart();
    host.fails("provisioning error", "start the controller with --network-boot").await;
    assert_eq!(get(plain, &path).await.unwrap().0, StatusCode::NOT_FOUND);
}
