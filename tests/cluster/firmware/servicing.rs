//! Settings and updates on hosts that run an operating system.

use super::*;

#[tokio::test]
async fn both_kinds_of_provisioned_host_are_serviced_in_one_reboot_and_only_by_policy() {
    let world = World::new().await;
    let case = async |n, state: &str, changes| {
        let (name, bmc) = (format!("host-{n}"), bmc(&world, n, n > 2).await);
        let (server, host) = (bmc.server(0), world.create(&name, with(spec(&bmc), changes)).await);
        let (settings, components) = (settings(&world, &name), components(&world, &name));
        host.reaches(state).await;
        applied(&components).await;
        settings.edit(json!({ "settings": { "LogicalProc": "Disabled" } })).await;
        components.edit(updates(&world, &[("bios", &format!("2.{n}"))])).await;
        checked(&settings, "True", "True").await;
        checked(&components, "True", "True").await;

        host.annotate(REBOOT, Some("")).await;
        eventually("the reboot", async || server.boots().len() == 2).await;
        host.reaches(state).await;
        assert!(server.flashes().is_empty() && server.pending_bios_settings().is_empty());
        assert_eq!(server.bios_setting("LogicalProc"), "Enabled");

        allow_on_reboot(&world, &name).await;
        let policy = world.objects(API, "HostUpdatePolicy").named(&name);
        policy.until("an owner", |policy| policy["metadata"]["ownerReferences"][0]["name"] == name).await;
        assert!(server.flashes().is_empty());
        let version = host.version().await;
        host.annotate(REBOOT, Some("")).await;
        applied(&settings).await;
        applied(&components).await;
        host.until("OK", |host| host["status"]["operationalStatus"] == "OK").await;
        assert_eq!(history(&host, &version, "/operationalStatus").await, ["OK", "servicing", "OK"]);
        assert_eq!(history(&host, &version, "/provisioning/state").await, [state]);
        assert_eq!(
            (server.bios_setting("LogicalProc"), server.firmware("bios")),
            (json!("Disabled"), format!("2.{n}"))
        );
        eventually("the start", async || server.boots().len() >= 3).await;
        assert_eq!((server.boots().len(), server.flashes().len(), server.interrupted_tasks()), (3, 1, 0));
    };
    let external = || json!({ "online": true, "externallyProvisioned": true });
    tokio::join!(
        case(1, "provisioned", world.live_iso()),
        case(2, "externally provisioned", external()),
        case(3, "provisioned", world.live_iso()),
        case(4, "externally provisioned", external()),
    );
}

#[tokio::test]
async fn a_failed_flash_is_not_repeated_until_it_is_asked_for_anew_and_the_server_starts() {
    let mut world = World::new().await;
    let bmc = world.bmc(1).await;
    let (server, host, object) = (bmc.server(0), world.provisioned("host", &bmc).await, components(&world, "host"));
    let wanted = updates(&world, &[("bios", "2.0")]);
    allow_on_reboot(&world, "host").await;
    object.edit(wanted.clone()).await;
    checked(&object, "True", "True").await;
    bmc.fail_next_task("bad signature");
    host.annotate(REBOOT, Some("")).await;
    host.fails("servicing error", "bad signature").await;
    assert!(server.powered_on());

    world.restart();
    host.annotate(REBOOT, Some("")).await;
    eventually("another start", async || server.boots().len() == 3).await;
    host.fails("servicing error", "add it again").await;
    assert_eq!(server.flashes().len(), 1);

    object.edit(json!({ "updates": [] })).await;
    host.reaches("provisioned").await;
    object.edit(wanted).await;
    checked(&object, "True", "True").await;
    host.annotate(REBOOT, Some("")).await;
    applied(&object).await;
    assert_eq!((server.flashes().len(), server.firmware("bios")), (2, "2.0".into()));
}

#[tokio::test]
async fn a_host_whose_power_must_stay_is_serviced_by_resets() {
    let world = World::new().await;
    let bmc = world.bmc_with(1, |bmc| bmc.servers[0].powered_on = true).await;
    let (server, object) = (bmc.server(0), settings(&world, "host"));
    object.try_create(json!({ "spec": { "settings": { "BootDelay": 1 } } })).await.unwrap();
    let host = world.create("host", with(spec(&bmc), json!({ "online": true, "disablePowerOff": true }))).await;
    host.reaches("available").await;
    assert_eq!(server.bios_setting("BootDelay"), 1);

    allow_on_reboot(&world, "host").await;
    host.edit(json!({ "externallyProvisioned": true })).await;
    host.reaches("externally provisioned").await;
    object.edit(json!({ "settings": { "BootDelay": 2 } })).await;
    checked(&object, "True", "True").await;
    host.annotate(REBOOT, Some("")).await;
    applied(&object).await;
    assert_eq!(server.bios_setting("BootDelay"), 2);
    assert_eq!(server.resets(), ["ForceRestart", "GracefulRestart"]);
}
