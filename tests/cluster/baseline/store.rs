//! The ConfigMap: moved, lost, refused, and somebody else's.

use super::*;

#[tokio::test]
async fn a_baseline_survives_a_move_but_is_not_inherited_by_a_new_host_of_the_same_name() {
    let mut world = world().await;
    let bmc = world.bmc(1).await;
    let host = world.provisioned("host", &bmc).await;
    is_unchanged(&host).await;
    let store = store_of(&world, &host);

    world.kill();
    let backup = host.export().await;
    host.force_delete().await;
    bmc.server(0).pull_drive(0);
    let host = host.create(backup).await;
    world.start();
    has_drifted(&host, "disk RWD0000001-0 is gone").await;
    let owners = store.get().await["metadata"]["ownerReferences"].take();
    assert_eq!((items(&owners).len(), &owners[0]["uid"]), (1, &host.get().await["metadata"]["uid"]));

    // This cluster collects no garbage.
    host.delete().await;
    host.goes().await;
    is_unchanged(&world.available("host", &world.bmc(2).await).await).await;
}

#[tokio::test]
async fn a_store_that_is_lost_refused_or_foreign_shows_and_is_not_replaced_unasked() {
    let world = world().await;
    let (bmc, other_bmc) = (world.bmc(1).await, world.bmc(2).await);
    let foreign = config_maps(&world).create("other-baseline", json!({ "data": { "mine": "yes" } })).await;
    let untouched = foreign.version().await;
    let (host, other) = (world.available("host", &bmc).await, world.available("other", &other_bmc).await);
    other.annotate(ACCEPT, Some("")).await;
    other.has_condition("Drifted", "Unknown", "somebody else's").await;
    is_unchanged(&host).await;

    let store = store_of(&world, &host);
    store.patch(json!({ "immutable": true })).await;
    bmc.server(0).pull_drive(0);
    host.has_condition("Drifted", "Unknown", "ConfigMap cannot be written").await;
    store.delete().await;
    host.has_condition("Drifted", "Unknown", "The ConfigMap host-baseline is missing; restore it, or add").await;
    host.has_event("Warning BaselineUnavailable").await;
    host.edit(json!({ "online": true })).await;
    host.shows_power(true).await;
    assert!(store.get().await.is_null());

    host.annotate(ACCEPT, Some("")).await;
    is_unchanged(&host).await;
    bmc.server(0).set_firmware("bios", "1.0");
    has_drifted(&host, "BIOS 1.4.2 → 1.0").await;
    store.patch(json!({ "data": { "baseline.json": "{" } })).await;
    shows(&host, "True", "NoBaseline", "BIOS 1.4.2 → 1.0").await;
    assert_eq!(foreign.version().await, untouched);
    for host in [host, other] {
        assert_eq!(host.status().await["errorMessage"], "");
    }
}
