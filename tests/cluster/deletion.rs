//! Deletion ends, from every state and whatever is broken.

use kube::api::Patch;

use crate::support::*;

#[tokio::test]
async fn a_host_goes_from_every_state_and_leaves_its_server_off_and_empty() {
    let mut world = World::new().await;
    crate::metal3_schema::drop_validation(&mut world).await;
    let stall = |path: &str| Some(Fault::new(Effect::Status { code: 503, retry_after: Some(0) }).path(path));
    let cases = [
        ("unmanaged", json!({ "bmc": null }), None, true),
        ("registering", json!({}), stall("Systems"), true),
        ("inspecting", json!({}), stall("Processors"), false),
        ("preparing", json!({ "firmware": { "sriovEnabled": true } }), None, false),
        ("available", json!({}), None, false),
        ("provisioning", world.live_iso(), stall("Reset"), false),
        ("provisioned", world.live_iso(), None, false),
        ("externally provisioned", json!({ "externallyProvisioned": true }), None, false),
        ("available", json!({ "disablePowerOff": true }), None, true),
    ];
    for (n, (state, changes, fault, left_on)) in (1..).zip(cases) {
        let bmc = world.bmc_with(n, |bmc| bmc.servers[0].powered_on = true).await;
        let stalled = fault.map(|fault| bmc.inject(fault)).is_some();
        let host = world.create(&format!("host-{n}"), with(with(spec(&bmc), json!({ "online": true })), changes)).await;
        host.until(state, |host| {
            host["status"]["provisioning"]["state"] == state && (!stalled || host["status"]["errorCount"] != 0)
        })
        .await;
        host.delete().await;
        bmc.clear_faults();
        host.goes().await;
        assert_eq!((bmc.server(0).powered_on(), bmc.server(0).media()), (left_on, None), "{state}");
        eventually("no session left", async || bmc.open_sessions() == 0).await;
    }
}

#[tokio::test]
async fn with_the_bmc_dead_or_the_secret_gone_deletion_says_what_it_waits_for_and_then_ends() {
    let world = World::new().await;
    let (dead, locked) = (world.bmc(1).await, world.bmc(2).await);
    world.put_secret("doomed", json!({ "username": "admin", "password": "password" })).await;
    let first = world.provisioned("dead-bmc", &dead).await;
    let copy = world.create("copy", spec(&dead)).await;
    let second =
        world.create("no-secret", with(spec(&locked), json!({ "bmc": { "credentialsName": "doomed" } }))).await;
    second.reaches("available").await;
    dead.unplug().await;
    world.secrets().delete("doomed", &Default::default()).await.unwrap();
    let no_finalizers = Patch::Merge(json!({ "metadata": { "finalizers": null } }));
    world.secrets().patch("doomed", &Default::default(), &no_finalizers).await.unwrap();
    second.fails("registration error", "does not exist").await;

    for (host, words) in
        [(&first, "deletion waits to deprovision the server"), (&second, "deletion waits to power off the server")]
    {
        host.delete().await;
        host.fails("registration error", words).await;
    }
    for host in [first, second] {
        host.goes().await;
        host.has_event("Warning DeletedWithoutCleanup").await;
    }
    copy.fails("registration error", "dead-bmc held this host's MAC or BMC and left a running system").await;
}

#[tokio::test]
async fn pausing_or_a_delaying_detachment_holds_a_deletion_back() {
    let world = World::new().await;
    for (n, annotation) in [(1, "baremetalhost.metal3.io/paused"), (2, "baremetalhost.metal3.io/detached")] {
        let bmc = world.bmc(n).await;
        let host = world.provisioned(&format!("host-{n}"), &bmc).await;
        host.annotate(annotation, Some(r#"{"deleteAction": "delay"}"#)).await;
        host.delete().await;
        a_while().await;
        assert_eq!(
            (&host.status().await["provisioning"]["state"], bmc.server(0).powered_on()),
            (&json!("provisioned"), true)
        );
        host.annotate(annotation, None).await;
        host.goes().await;
        assert!(!bmc.server(0).powered_on());
    }
}

#[tokio::test]
async fn a_host_deleted_while_deprovisioning_finishes_that_first() {
    let world = World::new().await;
    let bmc = world.bmc(1).await;
    let host = world.provisioned("host", &bmc).await;
    bmc.inject(Fault::new(Effect::Status { code: 503, retry_after: Some(0) }).path("EjectMedia"));
    host.edit(json!({ "image": null })).await;
    assert_eq!(
        host.fails("provisioning error", "Ejecting the ISO failed").await["provisioning"]["state"],
        "deprovisioning"
    );
    host.delete().await;
    bmc.clear_faults();
    host.goes().await;
    assert_eq!((bmc.server(0).powered_on(), bmc.server(0).media()), (false, None));
}
