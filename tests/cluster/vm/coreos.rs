//! The real ramdisk writes to a boot partition on a real block device. There is no CoreOS to start afterwards.

use super::rig::{Rig, reaches};
use crate::{
    coreos::{claim, installed, publish},
    support::*,
};

#[tokio::test]
async fn the_ramdisk_puts_ignition_on_the_boot_partition() {
    let world = World::stopped().await;
    let (url, sum) = publish(&world, "coreos", &["ignition.firstboot"]);
    let flags = ["--coreos-image", &url, "--coreos-checksum", &sum];
    let rig = Rig::in_world(world, &flags, |server| server.dhcp_hostname = Some("rack7-u3".into())).await;
    let changes = with(claim(&rig.world).await, json!({ "rootDeviceHints": { "serialNumber": "ROOT" } }));
    reaches(&rig.world.create("host", with(spec(&rig.bmc), changes)).await, "provisioned").await;

    assert_eq!(installed(&rig.world, &rig.bmc.server(0).disk(0), "coreos"), "rack7-u3");
    let console = rig.bmc.server(0).serial_log();
    assert!(console.contains("Writing the Ignition config") && !console.contains("hunter2"));
}
