//! From IPMI through iPXE to an installed disk.

use super::*;

const CONFIRMED: &str = "rackwright.dev/confirmed-machine";

fn installing(world: &World, bmc: &Bmc, address: &str) -> Value {
    let hints = json!({ "rootDeviceHints": { "serialNumber": "ROOT" } });
    with(with(world.disk_spec(bmc), at(address)), hints)
}

#[tokio::test]
async fn a_server_is_installed_and_cleaned_and_one_that_its_guid_does_not_prove_waits_for_the_user() {
    let mut world = World::stopped().await;
    let (recorder, plain) = (Recorder::install(&mut world), world.free_address());
    world.start_with_ramdisk(&["--network-boot", "--http-listen", &plain.to_string()]);
    let (world, recorder) = (&world, &recorder);
    let cases = [
        ("ipmi", None, None),
        ("libvirt", Some([0; 16]), Some("nothing shows that spec.bootMACAddress is of this BMC's server")),
        ("ipmi", Some([7; 16]), Some("whose UUID is not the BMC's GUID")),
    ];
    let runs = (1..).zip(cases).map(async |(n, (scheme, guid, doubt))| {
        let bmc = world.server_with(n, |server| server.boot_server = Some(plain)).await;
        let ipmi = ipmi(world, &bmc, |spec| spec.guid = guid.unwrap_or(spec.guid)).await;
        let (server, before) = (bmc.server(0), contents(&bmc));
        let host =
            world.create(&format!("host-{n}"), installing(world, &bmc, &format!("{scheme}://{}", ipmi.addr()))).await;
        if let Some(words) = doubt {
            host.until_within(2 * PATIENCE, words, |host| text(&host["status"]["errorMessage"]).contains(words)).await;
            assert_eq!(contents(&bmc), before);
            host.annotate(CONFIRMED, Some(&mac(&bmc))).await;
        }
        host.reaches_within(2 * PATIENCE, "provisioned").await;
        disk::assert_holds(&server.disk(0), &world.raw("disk.qcow2"));
        assert!(boots(&bmc).ends_with(&["network", "disk"]), "{:?}", boots(&bmc));

        host.edit(json!({ "image": null, "online": false })).await;
        host.reaches_within(2 * PATIENCE, "available").await;
        assert!(!disk::has_signatures(&server.disk(0)) && bmc.requests().is_empty());
        // No timeout, the network once under UEFI, and the disk for good.
        for request in ["0x03 0x08", "0x05 0xa0 0x04", "0x05 0xe0 0x08"] {
            assert!(recorder.runs(ipmi.addr()).concat().contains(&format!("raw 0x00 0x08 {request}")), "{request}");
        }
    });
    futures::future::join_all(runs).await;
}

#[tokio::test]
async fn a_running_server_at_a_mistyped_address_is_restarted_once_and_left_running() {
    let (world, plain) = World::with_network_boot(&["--boot-timeout", "3s"]).await;
    let stranger = world.server_with(1, |server| (server.boot_server, server.powered_on) = (Some(plain), true)).await;
    let (ipmi, server) = (ipmi(&world, &stranger, |_| {}).await, stranger.server(0));
    let meant = json!({ "bootMACAddress": Hardware::numbered(2).macs[0] });
    let host = world.create("host", with(only_at(&ipmi.address()), meant)).await;
    host.fails("inspection error", "is not restarted again until the spec is edited").await;
    host.delete().await;
    host.goes().await;
    assert_eq!(server.resets().iter().filter(|reset| *reset == "On").count(), 1);
    assert_eq!((server.powered_on(), server.boot_override().enabled.as_str()), (true, "Disabled"));
}
