//! A QEMU server really boots the ISO. `hack/test --vm` builds it and runs these.

use std::time::Duration;

use rackwright::lab::{FileServer, QemuSpec};

use crate::support::*;

async fn boots_and_shuts_down(boot_mode: &str) {
    let world = World::new().await;
    let folder = root().join("target/live-iso");
    assert!(folder.join("live.iso").exists(), "hack/live-iso builds the ISO");
    let files = FileServer::start(world.loopback, folder).await.unwrap();
    let bmc = world.bmc_with(1, |bmc| bmc.servers[0].qemu = Some(QemuSpec::new(world.dir.path().join("vm")))).await;
    let server = bmc.server(0);

    let changes = json!({ "bootMode": boot_mode, "image": { "url": files.url("live.iso") } });
    let host = world.create("host", with(world.iso_spec(&bmc), changes)).await;
    host.reaches("provisioned").await;
    let greeting = format!("RACKWRIGHT-LIVE-ISO-BOOTED uuid={}", server.hardware().uuid);
    eventually_within(Duration::from_secs(300), "the ISO's greeting", async || server.serial_log().contains(&greeting))
        .await;
    assert_eq!(server.serial_log().contains("BdsDxe"), boot_mode == "UEFI", "only OVMF prints that");

    host.edit(json!({ "online": false })).await;
    host.shows_power(false).await;
    assert_eq!(server.resets(), ["On", "GracefulShutdown"]);
}

#[tokio::test]
async fn by_uefi() {
    boots_and_shuts_down("UEFI").await;
}

#[tokio::test]
async fn by_bios() {
    boots_and_shuts_down("legacy").await;
}
