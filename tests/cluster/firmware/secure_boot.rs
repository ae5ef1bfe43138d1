//! `spec.bootMode` and Secure Boot.

use super::*;

fn secure() -> Value {
    json!({ "bootMode": "UEFISecureBoot" })
}

#[tokio::test]
async fn it_is_switched_on_for_the_mode_and_off_again_without_it() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    let host = world.create("host", with(world.disk_spec(&bmc), secure())).await;
    host.reaches("provisioned").await;
    assert!(bmc.server(0).booted_securely());

    host.edit(json!({ "image": null, "bootMode": "UEFI" })).await;
    host.reaches("available").await;
    host.edit(world.image("disk.qcow2")).await;
    host.reaches("provisioned").await;
    assert!(!bmc.server(0).booted_securely() && !bmc.server(0).secure_boot());
}

#[tokio::test]
async fn a_live_iso_gets_it_or_is_not_started_and_nobody_else_loses_it() {
    let world = World::new().await;
    let (able, unable) = (world.bmc(1).await, world.bmc_with(2, |bmc| bmc.behaviour.setup = false).await);
    let already = world.bmc_with(3, |bmc| bmc.servers[0].secure_boot = true).await;
    world.create("able", with(world.iso_spec(&able), secure())).await.reaches("provisioned").await;
    let host = world.create("unable", with(world.iso_spec(&unable), secure())).await;
    host.fails("provisioning error", "the BMC has no Secure Boot resource").await;
    world.provisioned("already", &already).await;
    assert!(able.server(0).booted_securely() && already.server(0).booted_securely());
    assert!(unable.server(0).boots().is_empty());
}

#[tokio::test]
async fn a_bmc_that_cannot_switch_it_stops_only_the_server_that_has_it_off() {
    let world = World::with_ramdisk(&[]).await;
    let (off, on) = (world.server(1).await, world.server_with(2, |server| server.secure_boot = true).await);
    for bmc in [&off, &on] {
        bmc.inject(Fault::new(Effect::Status { code: 403, retry_after: None }).path("SecureBoot"));
    }
    let before = contents(&off);
    let host = world.create("off", with(world.disk_spec(&off), secure())).await;
    world.create("on", with(world.disk_spec(&on), secure())).await.reaches("provisioned").await;
    host.fails("provisioning error", "started with Secure Boot off").await;
    assert_eq!(contents(&off), before);
}
