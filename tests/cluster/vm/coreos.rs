//! The real ramdisk writes to a boot partition on a real block device. There is no CoreOS to start afterwards.

use std::time::Duration;

use rackwright::lab::{QemuSpec, Route};

use crate::{
    coreos::{claim, installed, publish},
    support::*,
};

/// The controller, as the guest and its BMC see it. It exists only inside QEMU.
const SEEN: &str = "10.0.2.100:8444";

#[tokio::test]
async fn the_ramdisk_puts_ignition_on_the_boot_partition() {
    let mut world = World::stopped().await;
    let (url, sum) = publish(&world, "coreos", &["ignition.firstboot"]);
    let flags = ["--advertise-url", &format!("https://{SEEN}"), "--coreos-image", &url, "--coreos-checksum", &sum];
    let real = world.start_serving(&root().join("target/ramdisk"), &flags);
    let routes = vec![Route { seen: SEEN.parse().unwrap(), real }];
    let qemu = QemuSpec { routes, ..QemuSpec::new(world.dir.path().join("vm")) };
    let with_qemu =
        |server: &mut ServerSpec| (server.qemu, server.dhcp_hostname) = (Some(qemu), Some("rack7-u3".into()));
    let bmc = world.server_with(1, with_qemu).await;
    let changes =
        with(claim(&world).await, json!({ "bootMode": "legacy", "rootDeviceHints": { "serialNumber": "ROOT" } }));
    let host = world.create("host", with(spec(&bmc), changes)).await;

    let done = |host: &Value| host["status"]["provisioning"]["state"] == "provisioned";
    let ended = |host: &Value| done(host) || host["status"]["errorType"].is_string();
    let found = host.until_within(Duration::from_secs(1200), "provisioned", ended).await;
    let console = bmc.server(0).serial_log();
    assert!(done(&found), "{}\n{console}", found["status"]);
    assert_eq!(installed(&world, &bmc.server(0).disk(0), "coreos"), "rack7-u3");
    assert!(console.contains("Writing the Ignition config") && !console.contains("hunter2"), "{console}");
}
