//! The copy of an inventory, and an inventory that is supplied.

use super::{all, has_finalizers};
use crate::support::*;

pub const FINALIZER: &str = "baremetalhost.metal3.io/hardwareData";

async fn shows_hostname(host: &Host, name: &str) {
    host.until(name, |host| host["status"]["hardware"]["hostname"] == name).await;
}

pub async fn fast_inspection(world: &mut World) {
    let bmc = world.bmc(11).await;
    let stale = json!({ "spec": { "hardware": { "hostname": "stale" } } });
    let data = all(world, "HardwareData").create("fast", stale).await;
    let host = world.create("fast", with(spec(&bmc), json!({ "inspectionMode": "fast" }))).await;
    let hardware = host.reaches("available").await["hardware"].take();
    assert_eq!(hardware["nics"][0]["mac"], mac(&bmc));
    assert!(hardware["hostname"].is_null() && hardware["nics"][0]["ip"].is_null(), "{hardware}");
    let first = data.until("the inventory", |data| data["spec"]["hardware"] == hardware).await["metadata"].take();
    assert_eq!(first["finalizers"], json!([FINALIZER]));
    assert_eq!(first["ownerReferences"][0]["uid"], host.get().await["metadata"]["uid"]);
    assert_eq!(first["ownerReferences"][0]["controller"], true);

    world.restart();
    host.edit(json!({ "description": "looked at" })).await;
    host.reaches("available").await;
    a_while().await;
    assert_eq!(data.version().await, first["resourceVersion"]);

    bmc.server(0).replace_hardware(Hardware { ram_gib: 3, ..bmc.server(0).hardware() });
    host.annotate("inspect.metal3.io", Some("")).await;
    let second = data.until("the new memory", |data| data["spec"]["hardware"]["ramMebibytes"] == 3072).await;
    assert_ne!(second["metadata"]["uid"], first["uid"]);

    host.delete().await;
    host.goes().await;
    // This cluster has no garbage collector, so the next host of the name finds it.
    has_finalizers(&data, &[]).await;
    let next = world.create("fast", with(spec(&bmc), json!({ "inspectionMode": "disabled" }))).await;
    assert!(next.reaches("available").await["hardware"].is_null());
}

#[tokio::test]
async fn fast_inspection_fills_the_status_and_a_hardware_data_that_follows_it() {
    fast_inspection(&mut World::new().await).await;
}

#[tokio::test]
async fn with_inspection_disabled_a_hardware_data_is_the_inventory_whenever_it_comes() {
    let world = World::new().await;
    let bmcs = [world.bmc(1).await, world.bmc(2).await, world.bmc(3).await];
    let disabled = |n: usize| with(spec(&bmcs[n]), json!({ "inspectionMode": "disabled" }));
    let named = |name: &str| json!({ "spec": { "hardware": { "hostname": name } } });
    let hardware = json!({ "hostname": "early", "nics": [{ "name": "em1", "mac": mac(&bmcs[0]), "ip": "127.9.0.1" }] });
    let data = all(&world, "HardwareData").create("early", json!({ "spec": { "hardware": hardware } })).await;
    let uid = data.get().await["metadata"]["uid"].take();
    let early = world.create("early", disabled(0)).await;
    let status = early.reaches("available").await;
    assert_eq!(status["hardware"], hardware);
    assert!(status["operationHistory"]["inspect"]["start"].is_null(), "{status}");
    data.patch(named("edited")).await;
    shows_hostname(&early, "edited").await;
    assert_eq!(has_finalizers(&data, &[FINALIZER]).await["metadata"]["uid"], uid);

    let late = world.create("late", disabled(1)).await;
    late.reaches("available").await;
    all(&world, "HardwareData").create("late", named("late")).await;
    shows_hostname(&late, "late").await;

    // Our own copy does not win over the annotation.
    let annotated = world.create("annotated", disabled(2)).await;
    let copy = all(&world, "HardwareData").named("annotated");
    for name in ["one", "two"] {
        annotated.annotate("inspect.metal3.io/hardwaredetails", Some(&json!({ "hostname": name }).to_string())).await;
        shows_hostname(&annotated, name).await;
        copy.until(name, |copy| copy["spec"]["hardware"]["hostname"] == name).await;
    }
    assert!(bmcs.iter().all(|bmc| bmc.writes() == 0));
}
