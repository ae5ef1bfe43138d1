//! Never flash twice, and never cut the power during a task.

use futures::future::join_all;

use super::*;

const ALL_CLEAR: &str = "rackwright.dev/no-firmware-task";

fn requests(bmc: &Bmc) -> usize {
    bmc.requests().iter().filter(|request| request.method == "POST" && request.path.contains("SimpleUpdate")).count()
}

/// A host that is about to flash its BIOS, on a server that is on, with a BMC that holds its tasks.
async fn flashing(world: &World, n: u32, fault: Option<Effect>) -> (Bmc, Host) {
    let (name, bmc) = (format!("host-{n}"), world.bmc_with(n, |bmc| bmc.servers[0].powered_on = true).await);
    bmc.hold_tasks();
    if let Some(effect) = fault {
        bmc.inject(Fault::new(effect).method("POST").path("SimpleUpdate").times(1));
    }
    components(world, &name)
        .try_create(json!({ "spec": updates(world, &[("bios", &format!("2.{n}"))]) }))
        .await
        .unwrap();
    a_while().await;
    let host = world.create(&name, with(spec(&bmc), json!({ "online": true }))).await;
    eventually("the request", async || requests(&bmc) == 1).await;
    (bmc, host)
}

#[tokio::test]
async fn a_flash_is_sent_once_whatever_becomes_of_its_request() {
    let mut world = World::new().await;
    let (followed, killed, dropped, vanished, unsent) = tokio::join!(
        flashing(&world, 1, None),
        flashing(&world, 2, Some(Effect::ActThenHang)),
        flashing(&world, 3, Some(Effect::ActThenDrop)),
        flashing(&world, 4, None),
        flashing(&world, 5, Some(Effect::Hang)),
    );
    vanished.1.is_busy("Flashing bios: ").await;
    vanished.0.forget_tasks();
    world.restart();
    for (_, host) in [&vanished, &unsent] {
        host.fails("preparation error", ALL_CLEAR).await;
    }
    for (bmc, _) in [&followed, &killed, &dropped, &vanished, &unsent] {
        assert!(bmc.server(0).resets().is_empty());
        bmc.release_tasks();
    }
    eventually("the unseen end", async || vanished.0.running_tasks() == 0).await;
    vanished.1.annotate(ALL_CLEAR, Some("")).await;
    for (n, (bmc, host)) in (1..).zip([&followed, &killed, &dropped, &vanished]) {
        host.reaches("available").await;
        assert_eq!(
            (requests(bmc), bmc.server(0).brickings(), bmc.server(0).firmware("bios")),
            (1, 0, format!("2.{n}"))
        );
    }

    let (bmc, host) = unsent;
    host.annotate(ALL_CLEAR, Some("")).await;
    host.is_busy("waiting for the change to show").await;
    host.annotate(ALL_CLEAR, Some("")).await;
    host.fails("preparation error", "the version is still 1.4.2").await;
    assert_eq!(requests(&bmc), 1);
}

#[tokio::test]
async fn nothing_cuts_the_power_during_a_flash() {
    let world = World::new().await;
    let cases = join_all((1..=5).map(|n| flashing(&world, n, None))).await;
    let host = |index: usize| &cases[index].1;
    host(0).edit(json!({ "online": false })).await;
    host(1).annotate(REBOOT, Some(r#"{"mode": "hard", "force": true}"#)).await;
    host(2).edit(world.live_iso()).await;
    components(&world, &host(3).name).edit(json!({ "updates": [] })).await;
    host(3).edit(json!({ "online": false })).await;
    host(4).delete().await;
    a_while().await;
    a_while().await;
    for (bmc, host) in &cases {
        host.is_busy("Flashing bios").await;
        assert_eq!((bmc.running_tasks(), bmc.server(0).resets().len()), (1, 0), "{}", host.name);
        bmc.release_tasks();
    }
    for (index, state) in ["available", "available", "provisioned", "available"].into_iter().enumerate() {
        host(index).reaches(state).await;
    }
    host(4).goes().await;
    for (n, (bmc, _)) in (1..).zip(&cases) {
        assert_eq!(
            (requests(bmc), bmc.server(0).brickings(), bmc.server(0).firmware("bios")),
            (1, 0, format!("2.{n}"))
        );
    }
}

#[tokio::test]
async fn a_settings_job_outlives_a_restart_with_the_power_left_alone() {
    let mut world = World::new().await;
    let bmc = bmc(&world, 1, true).await;
    let host = world.available("host", &bmc).await;
    let (server, settings) = (bmc.server(0), settings(&world, "host"));
    applied(&settings).await;
    bmc.hold_tasks();
    settings.edit(json!({ "settings": { "BootDelay": 9 } })).await;
    eventually("the job running", async || server.powered_on() && bmc.running_tasks() == 1).await;
    let writes = bmc.writes();
    world.restart();
    host.is_busy("Changing BIOS settings").await;
    a_while().await;
    assert_eq!(bmc.writes(), writes);
    bmc.release_tasks();
    applied(&settings).await;
    host.reaches("available").await;
    assert_eq!((server.bios_setting("BootDelay"), server.interrupted_tasks()), (json!(9), 0));
}
