//! Address families, nmstate and renumbered BMCs.

use std::net::{Ipv6Addr, SocketAddr};

use rackwright::lab::{self, FileServer};

use crate::support::*;

const PROVISIONED_ERROR: &str = "provisioned registration error";

fn on_ipv6() -> SocketAddr {
    (Ipv6Addr::LOCALHOST, 0).into()
}

async fn server_at(world: &World, n: u32, listen: SocketAddr) -> Bmc {
    let server = ServerSpec { drives: vec![DriveSpec::new(Bus::Sata, 48, "ROOT")], ..ServerSpec::numbered(n) };
    world.bmc_with(n, |bmc| (bmc.listen, bmc.servers) = (listen, vec![server])).await
}

/// In a namespace, where listening on every address is harmless.
#[test]
fn each_bmc_and_agent_gets_a_url_of_its_own_family() {
    isolated(async {
        let mut world = World::stopped().await;
        let (ramdisk, cache) = (world.dir.path().join("ramdisk"), world.dir.path().join("cache"));
        lab::stand_in_ramdisk(&ramdisk).unwrap();
        world.publish("disk.qcow2", "gpt");
        let start = |world: &mut World, listening: &str| {
            let flags = format!("--ramdisk {} --image-cache {} {listening}", ramdisk.display(), cache.display());
            world.flags = flags.split(' ').map(String::from).collect();
            world.restart();
        };
        let (v4, v6) = ("https://127.0.0.1:8444", "https://[::1]:8444");
        start(&mut world, &format!("--advertise-url {v4},{v6} --http-listen :8080"));

        let (four, six) = (server_at(&world, 1, world.loopback).await, server_at(&world, 2, on_ipv6()).await);
        let static_six = "interfaces: [{name: eno1, ipv6: {address: [{ip: 'fd00::9', prefix-length: 64}]}}]";
        world.put_secret("net", json!({ "nmstate": static_six })).await;
        let changes = json!({ "online": true, "preprovisioningNetworkDataName": "net" });
        let host = world.create("four", with(spec(&four), changes)).await;
        world.create("six", with(spec(&six), json!({ "online": true }))).await.reaches("available").await;
        host.reaches("available").await;
        assert!(four.server(0).media().unwrap().starts_with("http://127.0.0.1:8080/"));
        assert!(six.server(0).media().unwrap().starts_with("http://[::1]:8080/"));
        let urls = |bmc: &Bmc| bmc.server(0).agent_config().map(|config| (config.url, config.other_urls)).unwrap();
        assert_eq!(urls(&four), (v6.to_owned(), vec![v4.to_owned()]), "by its own settings, not by its BMC");
        assert_eq!(urls(&six), (v4.to_owned(), vec![v6.to_owned()]), "DHCP may give it either");

        // From here on IPv4 leads nowhere, so the agent that has used it must change over.
        start(&mut world, "--listen [::1]:8444");
        let files = FileServer::start(on_ipv6(), world.dir.path()).await.unwrap();
        let image = with(world.image("disk.qcow2"), json!({ "image": { "url": files.url("disk.qcow2") } }));
        let only_six = server_at(&world, 3, on_ipv6()).await;
        world.create("only-six", with(spec(&only_six), image.clone())).await.reaches("provisioned").await;
        for (name, bmc) in [("four", &four), ("six", &six)] {
            let host = world.host_in(&world.namespace, name);
            host.edit(image.clone()).await;
            host.reaches("provisioned").await;
            assert_eq!(boots(bmc), ["cd", "disk"]);
            disk::assert_holds(&bmc.server(0).disk(0), &world.raw("disk.qcow2"));
        }
    });
}

#[tokio::test]
async fn nmstate_that_is_not_understood_is_named_before_the_server_is_touched() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    let nmstate = |kind| json!({ "nmstate": format!("interfaces: [{{name: a, type: {kind}, ipv4: {{dhcp: true}}}}]") });
    world.put_secret("net", nmstate("ovs-bridge")).await;
    let host = world.create("host", with(spec(&bmc), json!({ "preprovisioningNetworkDataName": "net" }))).await;
    host.fails("inspection error", "has an interface a that has the type ovs-bridge; use ethernet, bond or vlan").await;
    assert_eq!(bmc.writes(), 0);

    world.put_secret("net", nmstate("ethernet")).await;
    host.edit(world.image("disk.qcow2")).await;
    host.reaches("provisioned").await;
}

#[tokio::test]
async fn a_renumbered_bmc_is_followed_with_no_reboot_even_into_another_family() {
    let world = World::with_ramdisk(&[]).await;
    let mut bmc = world.server(1).await;
    let (host, old) = (world.installed("host", &bmc).await, bmc.addr());
    let (writes, disks) = (bmc.writes(), contents(&bmc));

    bmc.renumber(on_ipv6()).await.unwrap();
    host.nudge().await;
    host.fails(PROVISIONED_ERROR, &old.to_string()).await;
    host.edit(at(&bmc.address(0))).await;
    host.reaches("provisioned").await;
    assert_eq!((bmc.writes(), boots(&bmc), contents(&bmc)), (writes, vec!["cd", "disk"], disks));

    let successor = server_at(&world, 2, old).await;
    world.available("successor", &successor).await;
    host.edit(json!({ "online": false })).await;
    host.shows_power(false).await;
}

/// Both BMCs take the same password, as they mostly do, so only the fingerprint tells them apart.
#[tokio::test]
async fn two_bmcs_that_swap_addresses_cause_no_write_to_the_wrong_server() {
    let world = World::with_ramdisk(&[]).await;
    let (mut left, mut right) = (world.server(1).await, world.server(2).await);
    let (stays, goes) = (world.installed("stays", &left).await, world.installed("goes", &right).await);
    let (writes, disks) = ([left.writes(), right.writes()], contents(&left));

    let (lefts, rights) = (left.addr(), right.addr());
    left.renumber(world.loopback).await.unwrap();
    right.renumber(lefts).await.unwrap();
    left.renumber(rights).await.unwrap();
    goes.edit(json!({ "image": null, "online": false })).await;
    stays.annotate("reboot.metal3.io", Some("")).await;
    for (host, words) in [(&goes, "held by stays"), (&stays, "held by goes")] {
        host.until(words, |host| host["status"]["errorMessage"].to_string().contains(words)).await;
    }
    assert_eq!([left.writes(), right.writes()], writes);

    goes.edit(at(&right.address(0))).await;
    goes.reaches("available").await;
    assert!(!disk::has_signatures(&right.server(0).disk(0)));
    assert_eq!((left.writes(), contents(&left)), (writes[0], disks));
    stays.edit(at(&left.address(0))).await;
    eventually("the reboot", async || boots(&left) == ["cd", "disk", "disk"]).await;
}
