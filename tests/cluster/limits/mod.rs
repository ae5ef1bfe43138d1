//! The provisioning limit, the retry limit and `disablePowerOff`.

use futures::future::join_all;

use crate::support::*;

async fn is_delayed(host: &Host) -> Value {
    let status = host.until("delayed", |host| host["status"]["operationalStatus"] == "delayed").await["status"].take();
    assert!(text(&condition(&status, "Progressing")["message"]).contains("PROVISIONING_LIMIT"), "{status}");
    assert_eq!(status["errorMessage"], "");
    status
}

#[tokio::test]
async fn hosts_get_their_slots_in_turn_through_a_race_and_a_restart() {
    let (mut world, plain) = World::with_network_boot(&[]).await;
    world.kill();
    world.variables.insert("PROVISIONING_LIMIT", "2".into());
    let bmcs = join_all((1..=7).map(|n| world.server_with(n, |server| server.boot_server = Some(plain)))).await;
    let by_ipxe = |n: usize| with(spec(&bmcs[n]), at(&bmcs[n].address(0).replace("-virtualmedia", "")));
    let started = || (0..6).filter(|n| bmcs[*n].writes() > 0).collect::<Vec<_>>();
    let mut hosts = Vec::new();
    for (n, bmc) in bmcs.iter().enumerate().take(4) {
        bmc.server(0).set_agent(AgentFault::NeverStarts);
        hosts.push(world.create(&format!("host-{n}"), by_ipxe(n)).await);
    }
    world.start();
    let (mut busy, mut delayed) = (Vec::new(), Vec::new());
    for (n, host) in hosts.iter().enumerate() {
        let is_busy = |host: &Value| Host::progress(host).contains("agent's first call");
        let host =
            host.until("a verdict", |host| is_busy(host) || host["status"]["operationalStatus"] == "delayed").await;
        if is_busy(&host) { busy.push(n) } else { delayed.push(n) }
    }
    assert_eq!((busy.len(), &started()), (2, &busy));

    // The later of these has the earlier name.
    for (n, name) in [(4, "z"), (5, "a")] {
        bmcs[n].server(0).set_agent(AgentFault::NeverStarts);
        hosts.push(world.create(name, by_ipxe(n)).await);
        assert_eq!(is_delayed(&hosts[n]).await["provisioning"]["state"], "registering");
    }
    bmcs[5].server(0).set_agent(AgentFault::None);
    world.restart();
    world.installed("by-virtual-media", &bmcs[6]).await;
    assert_eq!(started(), busy);

    // Those ahead of `z` leave the queue, each in its own way.
    hosts[delayed[0]].annotate("baremetalhost.metal3.io/paused", Some("")).await;
    hosts[delayed[1]].delete().await;
    hosts[delayed[1]].goes().await;
    hosts[busy[0]].force_delete().await;
    hosts[4].is_busy("agent's first call").await;
    a_while().await;
    is_delayed(&hosts[5]).await;
    assert_eq!(started(), [busy[0], busy[1], 4]);

    hosts[4].edit(json!({ "inspectionMode": "disabled" })).await;
    assert_eq!(hosts[5].reaches("available").await["operationalStatus"], "OK");
    hosts[delayed[0]].annotate("baremetalhost.metal3.io/paused", None).await;
    hosts[delayed[0]].is_busy("agent's first call").await;
    hosts[5].edit(world.image("disk.qcow2")).await;
    assert_eq!(is_delayed(&hosts[5]).await["provisioning"]["state"], "available");
    hosts[busy[1]].annotate("baremetalhost.metal3.io/detached", Some(r#"{"force": true}"#)).await;
    hosts[5].reaches("provisioned").await;
}

#[tokio::test]
async fn provisioning_stops_at_the_retry_limit_until_the_count_is_reset() {
    let mut world = World::stopped().await;
    world.flags = vec!["--max-provisioning-retries=1".into()];
    world.start();
    let bmc = world.bmc(1).await;
    let late = json!({ "image": { "url": world.files.url("late.iso") } });
    let host = world.create("host", with(world.iso_spec(&bmc), late)).await;
    let status = host.fails("provisioning error", "has stopped").await;
    assert_eq!((&status["provisioningFailCount"], text(&status["provisioning"]["state"])), (&json!(1), "available"));
    std::fs::write(world.dir.path().join("late.iso"), "here now").unwrap();
    host.patch_status(json!({ "provisioningFailCount": 0 })).await;
    host.reaches("provisioned").await;
}

#[tokio::test]
async fn a_server_whose_power_must_stay_on_goes_through_its_whole_life_on_resets() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server_with(1, |server| server.powered_on = true).await;
    let server = bmc.server(0);
    let earlier = boots(&bmc).len();
    let has_booted = async |expected: &[&str]| {
        eventually("the boots", async || boots(&bmc).len() >= earlier + expected.len()).await;
        assert_eq!(&boots(&bmc)[earlier..], expected);
        assert_eq!(server.resets(), vec!["ForceRestart"; expected.len()]);
    };
    // The agent's call shows that this one arrived.
    bmc.inject(Fault::new(Effect::ActThenDrop).method("POST").path("Reset").times(1));
    let host = world.create("host", with(world.disk_spec(&bmc), json!({ "disablePowerOff": true }))).await;
    assert_eq!(condition(&host.reaches("provisioned").await, "Warning"), &Value::Null);
    has_booted(&["cd", "disk"]).await;
    disk::assert_holds(&server.disk(0), &world.raw("disk.qcow2"));

    host.edit(json!({ "image": null })).await;
    host.reaches("available").await;
    assert!(!disk::has_signatures(&server.disk(0)));

    // Nothing shows that this one did.
    bmc.inject(Fault::new(Effect::ActThenDrop).method("POST").path("Reset").times(1));
    host.edit(world.live_iso()).await;
    host.reaches("provisioned").await;
    host.has_condition("Warning", "True", "may or may not have reached the server").await;
    has_booted(&["cd", "disk", "cd", "cd"]).await;
    assert_eq!(server.media(), Some(world.files.url("live.iso")));

    host.delete().await;
    host.goes().await;
    has_booted(&["cd", "disk", "cd", "cd", "disk"]).await;
    assert!(server.powered_on() && server.media().is_none());
}
