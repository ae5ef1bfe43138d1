//! Settings and updates on hosts that have no operating system.

use super::*;

#[tokio::test]
async fn settings_made_before_the_host_and_changed_later_are_applied() {
    let world = World::new().await;
    let mut schemas = Vec::new();
    for (n, jobs_at_start) in [(1, false), (2, true)] {
        let (name, bmc) = (format!("host-{n}"), bmc(&world, n, jobs_at_start).await);
        let (server, object) = (bmc.server(0), settings(&world, &name));
        let wanted = json!({ "ProcVirtualization": "Disabled", "BootDelay": 9, "LogicalProc": "Enabled" });
        object.try_create(json!({ "spec": { "settings": wanted } })).await.unwrap();
        let host = world.available(&name, &bmc).await;
        let shown = applied(&object).await;
        assert_eq!(
            (server.bios_setting("ProcVirtualization"), server.bios_setting("BootDelay")),
            (json!("Disabled"), json!(9))
        );
        assert_eq!(shown["status"]["settings"]["BootDelay"], "9");
        assert!(shown["status"]["settings"]["SetupPassword"].is_null());
        // The garbage collector, which this cluster lacks, takes it with its owner.
        assert_eq!(shown["metadata"]["ownerReferences"][0]["uid"], host.get().await["metadata"]["uid"]);

        let schema = world.objects(API, "FirmwareSchema").named(text(&shown["status"]["schema"]["name"])).get().await;
        assert_eq!(schema["spec"]["schema"]["BootDelay"]["upper_bound"], 60);
        assert_eq!(items(&schema["metadata"]["ownerReferences"]).len(), n as usize);
        schemas.push(schema["metadata"]["uid"].clone());

        host.shows_power(false).await;
        let version = host.version().await;
        object.edit(json!({ "settings": { "QuietBoot": "false" } })).await;
        applied(&object).await;
        host.reaches("available").await;
        assert_eq!(
            history(&host, &version, "/provisioning/state").await.iter().filter(|it| *it == "preparing").count(),
            1
        );
        assert_eq!((server.bios_setting("QuietBoot"), server.boots().len()), (json!(false), 2));
        assert_eq!(server.interrupted_tasks(), 0);
    }
    assert_eq!(schemas[0], schemas[1]);
}

#[tokio::test]
async fn the_bios_is_flashed_twice_and_only_new_entries_count() {
    let world = World::new().await;
    for (n, jobs_at_start) in [(1, false), (2, true)] {
        let (name, bmc) = (format!("host-{n}"), bmc(&world, n, jobs_at_start).await);
        let (server, object, host) = (bmc.server(0), components(&world, &name), world.available(&name, &bmc).await);
        for version in ["2.0", "2.1"] {
            let wanted = updates(&world, &[("bios", version), ("bmc", "7.7")]);
            object.edit(wanted.clone()).await;
            let status = applied(&object).await["status"].take();
            host.reaches("available").await;
            let bios = items(&status["components"]).iter().find(|it| it["component"] == "bios").unwrap();
            let versions = ["initialVersion", "currentVersion", "lastVersionFlashed"].map(|field| text(&bios[field]));
            assert_eq!((versions, &status["updates"]), (["1.4.2", version, version], &wanted["updates"]));
            assert_eq!([server.firmware("bios"), server.firmware("bmc")], [version, "7.7"]);
        }
        // A restore from a backup loses the status.
        object.patch_status(json!({ "updates": null, "components": null, "conditions": null })).await;
        assert_eq!(items(&applied(&object).await["status"]["updates"]).len(), 2);
        assert_eq!((server.flashes(), server.brickings()), (["bmc", "bios", "bios"].map(String::from).into(), 0));
    }
}

#[tokio::test]
async fn what_is_invalid_says_why_and_changes_nothing() {
    let world = World::new().await;
    let bmc = world.bmc(1).await;
    let (host, settings, components) =
        (world.available("host", &bmc).await, settings(&world, "host"), components(&world, "host"));
    for (name, value, words) in [
        ("Absent", "1", "not in status.settings"),
        ("SystemModelName", "x", "read-only"),
        ("BootDelay", "61", "at most 60"),
        ("LogicalProc", "Maybe", "one of Enabled, Disabled"),
        ("AssetTag", "seventeen-letters", "at most 16 characters"),
        ("SetupPassword", "hunter2", "is a password"),
    ] {
        settings.edit(json!({ "settings": { name: value, "QuietBoot": "false" } })).await;
        let status = checked(&settings, "True", "False").await["status"].take();
        let valid = condition(&status, "Valid");
        assert!(text(&valid["message"]).contains(words) && valid["reason"] == "ConfigurationError", "{valid}");
        assert!(!status.to_string().contains("hunter2"));
        settings.edit(json!({ "settings": { name: null, "QuietBoot": null } })).await;
    }
    settings.has_event("Warning ValidationFailed").await;
    let wrong =
        [("nic:none", world.files.url("a")), ("bios", "file:///a".into()), ("bios", "http://a:b@127.0.0.1:1/".into())];
    for (component, url) in wrong {
        components.edit(json!({ "updates": [{ "component": component, "url": url }] })).await;
        assert_eq!(
            condition(&checked(&components, "True", "False").await["status"], "Valid")["reason"],
            "InvalidComponent"
        );
    }
    host.reaches("available").await;
    assert_eq!(bmc.writes(), 0);
}

#[tokio::test]
async fn a_server_without_the_boot_mac_is_left_alone() {
    let world = World::new().await;
    let bmc = world.bmc(1).await;
    let host = world.create("host", with(spec(&bmc), json!({ "bootMACAddress": "52:54:00:aa:bb:cc" }))).await;
    host.reaches("available").await;
    components(&world, "host").edit(updates(&world, &[("bios", "2.0")])).await;
    host.fails("preparation error", "has seen spec.bootMACAddress").await;
    assert_eq!(bmc.writes(), 0);
    host.edit(json!({ "bootMACAddress": mac(&bmc) })).await;
    host.reaches("available").await;
    assert_eq!(bmc.server(0).firmware("bios"), "2.0");
}

#[tokio::test]
async fn an_idle_host_is_read_at_intervals_and_a_restart_reads_and_writes_nothing() {
    let mut world = World::new().await;
    let bmc = world.bmc(1).await;
    let (host, settings, components) =
        (world.available("host", &bmc).await, settings(&world, "host"), components(&world, "host"));
    let readings = || bmc.requests().iter().filter(|request| request.path.ends_with("/Bios")).count();
    let before = (applied(&settings).await, applied(&components).await);
    world.flags.extend(["--firmware-interval=8760h", "--baseline-interval=0"].map(String::from));
    world.kill();
    let (requests, read) = (bmc.requests().len(), readings());
    world.start();
    eventually("a poll", async || bmc.requests().len() > requests).await;
    a_while().await;
    assert_eq!(readings(), read);

    world.flags.retain(|flag| !flag.starts_with("--firmware-interval"));
    world.flags.push("--firmware-interval=1s".into());
    world.restart();
    eventually("two readings", async || {
        host.nudge().await;
        readings() >= read + 2
    })
    .await;
    assert_eq!((settings.get().await, components.get().await), before);
    bmc.server(0).set_bios_setting("BootDelay", 7);
    eventually("the new value", async || {
        host.nudge().await;
        settings.status().await["settings"]["BootDelay"] == "7"
    })
    .await;
    assert_eq!(bmc.writes(), 0);
}
