//! The annotations that consumers put on a host.

use std::time::Duration;

use crate::support::*;

const REBOOT: &str = "reboot.metal3.io";
const HARD: &str = r#"{"mode":"hard"}"#;
const DETAILS: &str = "inspect.metal3.io/hardwaredetails";
const ADDRESS: &str = "rackwright.dev/node-address";

async fn running(world: &World, name: &str, bmc: &Bmc, changes: Value) -> Host {
    bmc.server(0).set_power(true);
    let adopted = with(spec(bmc), json!({ "online": true, "externallyProvisioned": true }));
    let host = world.create(name, with(adopted, changes)).await;
    host.reaches("externally provisioned").await;
    host
}

async fn spends(host: &Host, key: &str) -> Value {
    host.until(&format!("no {key}"), |host| host["metadata"]["annotations"][key].is_null()).await
}

async fn warns(host: &Host, words: &str) {
    let warning = |host: &Value| Host::condition(&host["status"], "Warning")["message"].to_string();
    host.until(words, |host| warning(host).contains(words)).await;
}

async fn shows(host: &Host, hardware: &Value) {
    host.until(&hardware.to_string(), |host| host["status"]["hardware"] == *hardware).await;
}

#[tokio::test]
async fn the_plain_form_cycles_the_power_once() {
    let world = World::new().await;
    for (n, value, off) in [(1, "", "GracefulShutdown"), (2, HARD, "ForceOff"), (3, "{hard", "GracefulShutdown")] {
        let bmc = world.bmc(n).await;
        let host = running(&world, &format!("host-{n}"), &bmc, json!({})).await;
        let before = host.version().await;
        host.annotate(REBOOT, Some(value)).await;
        spends(&host, REBOOT).await;
        host.shows_power(true).await;
        assert_eq!(bmc.server(0).resets(), [off, "On"]);
        let versions = host.versions_since(&before).await;
        let spent = versions.iter().find(|host| host["metadata"]["annotations"][REBOOT].is_null()).unwrap();
        assert_eq!(spent["status"]["poweredOn"], false, "it goes only once the server was seen off");
    }
    let bad = world.host_in(&world.namespace, "host-3");
    bad.has_event("Warning InvalidAnnotationValue: the annotation reboot.metal3.io counts as soft").await;
}

#[tokio::test]
async fn a_kill_during_either_half_of_a_reboot_neither_loses_nor_repeats_it() {
    let mut world = World::new().await;
    let mut cases = Vec::new();
    for (n, skip, acts) in [(1, 0, false), (2, 0, true), (3, 1, false), (4, 1, true)] {
        let bmc = world.bmc(n).await;
        cases.push((running(&world, &format!("host-{n}"), &bmc, json!({})).await, bmc, skip, acts));
    }
    for (host, bmc, skip, acts) in &cases {
        let effect = if *acts { Effect::ActThenHang } else { Effect::Hang };
        bmc.inject(Fault::new(effect).method("POST").path("Reset").skip(*skip).times(1));
        host.annotate(REBOOT, Some(HARD)).await;
    }
    for (_, bmc, skip, acts) in &cases {
        let resets = || bmc.requests().into_iter().filter(|request| request.path.contains("Reset"));
        eventually("the hang", async || resets().nth(*skip).is_some_and(|request| request.handled == *acts)).await;
    }
    world.restart();
    for (host, bmc, ..) in &cases {
        spends(host, REBOOT).await;
        host.shows_power(true).await;
        assert_eq!(bmc.server(0).resets(), ["ForceOff", "On"], "{}", host.name);
    }
}

#[tokio::test]
async fn keys_hold_the_server_off_until_the_last_has_gone() {
    let mut world = World::new().await;
    let bmc = world.bmc(1).await;
    let (server, host) = (bmc.server(0), running(&world, "host", &bmc, json!({})).await);
    let annotations = json!({ REBOOT: "", "reboot.metal3.io/a": "", "reboot.metal3.io/b": HARD });
    host.patch(json!({ "metadata": { "annotations": annotations } })).await;
    spends(&host, REBOOT).await;
    host.annotate("reboot.metal3.io/b", None).await;
    world.restart();
    a_while().await;
    assert_eq!((server.resets(), &host.status().await["poweredOn"]), (vec!["ForceOff".to_owned()], &json!(false)));

    server.set_power(true);
    host.nudge().await;
    eventually("off again", async || !server.powered_on()).await;
    host.shows_power(false).await;
    host.annotate("reboot.metal3.io/a", None).await;
    host.shows_power(true).await;
    assert_eq!(server.resets(), ["ForceOff", "GracefulShutdown", "On"]);
}

#[tokio::test]
async fn powered_on_is_false_only_for_a_server_that_was_seen_off() {
    let world = World::new().await;
    let bmc = world.bmc_with(1, |bmc| bmc.servers[0].power_delay = Duration::from_secs(3)).await;
    let (server, host) = (bmc.server(0), running(&world, "slow", &bmc, json!({})).await);
    host.edit(json!({ "online": false })).await;
    host.shows_power(false).await;
    assert!(!server.powered_on(), "PoweringOff is not off");

    // Somebody has switched it on since the last poll.
    server.set_power(true);
    host.annotate("reboot.metal3.io/fence", Some(HARD)).await;
    host.until("the correction", |host| host["status"]["poweredOn"] == true).await;
    host.shows_power(false).await;
    assert!(!server.powered_on());

    host.annotate("reboot.metal3.io/fence", None).await;
    a_while().await;
    server.set_power(true);
    bmc.inject(Fault::new(Effect::Status { code: 403, retry_after: None }));
    host.annotate("reboot.metal3.io/fence", Some(HARD)).await;
    assert_eq!(host.fails("provisioned registration error", "403").await["poweredOn"], true);

    // A BMC that hangs gives no failure to report for a long time.
    let silent = world.bmc(3).await;
    let host = running(&world, "silent", &silent, json!({ "online": false })).await;
    host.shows_power(false).await;
    silent.inject(Fault::new(Effect::Hang));
    let fence = json!({ "annotations": { "reboot.metal3.io/fence": HARD } });
    host.patch(json!({ "metadata": fence, "spec": { "online": true } })).await;
    host.until_within(Duration::from_secs(10), "doubt", |host| host["status"]["poweredOn"] == true).await;

    let dead = world.bmc(2).await;
    dead.inject(Fault::new(Effect::Status { code: 403, retry_after: None }));
    let adopted = world.create("adopted", with(spec(&dead), json!({ "externallyProvisioned": true }))).await;
    assert_eq!(adopted.fails("registration error", "403").await["poweredOn"], true);
}

#[tokio::test]
async fn a_host_that_is_not_provisioned_reboots_only_by_force() {
    let world = World::new().await;
    let bmc = world.bmc_with(1, |bmc| bmc.servers[0].powered_on = true).await;
    let host = world.create("host", with(spec(&bmc), json!({ "online": true }))).await;
    host.reaches("available").await;
    host.annotate(REBOOT, Some("")).await;
    warns(&host, "on a host that is not provisioned").await;
    host.annotate("inspect.metal3.io", Some("")).await;
    spends(&host, REBOOT).await;
    assert!(bmc.server(0).resets().is_empty());

    host.annotate(REBOOT, Some(r#"{"force":true}"#)).await;
    spends(&host, REBOOT).await;
    host.shows_power(true).await;
    assert_eq!(bmc.server(0).resets(), ["GracefulShutdown", "On"]);
}

#[tokio::test]
async fn disable_power_off_never_cuts_the_power() {
    let world = World::new().await;
    let bmc = world.bmc(1).await;
    let host = running(&world, "host", &bmc, json!({ "disablePowerOff": true })).await;
    host.annotate("reboot.metal3.io/fence", Some(HARD)).await;
    assert_eq!(host.fails("power management error", "spec.disablePowerOff forbids").await["poweredOn"], true);
    host.annotate("reboot.metal3.io/fence", None).await;
    host.reaches("externally provisioned").await;
    for value in ["", HARD] {
        host.annotate(REBOOT, Some(value)).await;
        spends(&host, REBOOT).await;
        eventually("a boot", async || bmc.server(0).powered_on()).await;
        a_while().await;
    }
    bmc.inject(Fault::new(Effect::ActThenDrop).method("POST").path("Reset").times(1));
    host.annotate(REBOOT, Some(HARD)).await;
    host.fails("power management error", "may or may not have reached the server").await;
    host.nudge().await;
    a_while().await;
    host.annotate(REBOOT, None).await;
    host.reaches("externally provisioned").await;
    assert_eq!(bmc.server(0).resets(), ["GracefulRestart", "ForceRestart", "ForceRestart"]);
}

#[tokio::test]
async fn a_reset_is_sent_again_only_if_the_bmc_certainly_did_not_act() {
    let world = World::new().await;
    for (n, code) in [(1, 500), (2, 409)] {
        let bmc = world.bmc(n).await;
        let host = running(&world, &format!("host-{n}"), &bmc, json!({ "disablePowerOff": true })).await;
        bmc.inject(Fault::new(Effect::Status { code, retry_after: None }).method("POST").path("Reset").times(1));
        host.annotate(REBOOT, Some(HARD)).await;
        if code == 500 {
            host.fails("power management error", "may or may not have reached the server").await;
            host.nudge().await;
            a_while().await;
        } else {
            spends(&host, REBOOT).await;
        }
        assert_eq!(bmc.requests().iter().filter(|request| request.path.contains("Reset")).count(), n as usize);
    }
}

#[tokio::test]
async fn a_server_is_shown_as_on_only_once_it_has_started() {
    let world = World::new().await;
    let bmc = world.bmc(1).await;
    let host = running(&world, "host", &bmc, json!({ "online": false })).await;
    host.shows_power(false).await;
    bmc.inject(Fault::new(Effect::ActThenDrop).method("POST").path("Reset"));
    let before = host.version().await;
    host.edit(json!({ "online": true })).await;
    host.shows_power(true).await;
    assert!(bmc.server(0).powered_on());
    let versions = host.versions_since(&before).await;
    let first = versions.iter().find(|host| host["status"]["poweredOn"] == true).unwrap();
    assert_ne!(Host::condition(&first["status"], "Progressing")["message"], "Powering on");
}

#[tokio::test]
async fn hardware_details_stand_in_for_inspection_and_faults_are_named() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.bmc(1).await;
    let details = json!({ "hostname": "given", "ramMebibytes": 8, "nics": [{ "name": "em1", "mac": mac(&bmc) }] });
    let annotations = json!({ "inspect.metal3.io": "disabled", DETAILS: details.to_string() });
    let object = json!({ "metadata": { "annotations": annotations }, "spec": spec(&bmc) });
    let host = world.host_in(&world.namespace, "host").create(object).await;
    assert_eq!((&host.reaches("available").await["hardware"], bmc.writes()), (&details, 0));
    assert_eq!(spends(&host, DETAILS).await["metadata"]["annotations"]["inspect.metal3.io"], "disabled");

    let details = with(details, json!({ "hostname": "corrected" }));
    host.annotate(DETAILS, Some(&details.to_string())).await;
    shows(&host, &details).await;
    spends(&host, DETAILS).await;
    host.annotate("inspect.metal3.io", None).await;
    for (value, cause) in [
        (r#"{"nics": [{"speed": 1}]}"#, "hardware.nics[].speed is not a known field"),
        ("hostname: x", "it is not JSON"),
        (r#"{"hostname": "late"}"#, "the host has an inventory"),
    ] {
        host.annotate(DETAILS, Some(value)).await;
        let start = "Warning InvalidAnnotationValue: The annotation";
        host.has_event(&format!("{start} {DETAILS} was removed unused, because {cause}")).await;
        assert_eq!(spends(&host, DETAILS).await["status"]["hardware"], details);
    }

    host.annotate("inspect.metal3.io", Some("")).await;
    spends(&host, "inspect.metal3.io").await;
    assert_eq!(host.reaches("available").await["hardware"]["hostname"], "host");
}

#[tokio::test]
async fn the_node_address_is_shown_over_the_inventory_and_leaves_no_trace() {
    let mut world = World::with_ramdisk(&[]).await;
    let bmc = world.bmc(1).await;
    let host = world.available("host", &bmc).await;
    host.shows_power(false).await;
    let (found, writes) = (host.status().await["hardware"].take(), bmc.writes());
    let shown = |name: &str, ips: &[&str]| {
        let nics = found["nics"].as_array().unwrap();
        let boot_nic = ips.iter().map(|ip| with(nics[0].clone(), json!({ "ip": ip })));
        with(found.clone(), json!({ "hostname": name, "nics": boot_nic.chain(nics[1..].to_vec()).collect::<Value>() }))
    };
    host.annotate(ADDRESS, Some("127.9.0.1, Node-1.example.test., ::1, node-1")).await;
    shows(&host, &shown("node-1.example.test", &["127.9.0.1", "::1"])).await;
    host.annotate(ADDRESS, Some("127.9.0.2")).await;
    shows(&host, &shown("host", &["127.9.0.2"])).await;
    let version = host.version().await;
    let reads = bmc.requests().len();
    world.restart();
    eventually("a pass", async || bmc.requests().len() > reads).await;
    a_while().await;
    assert_eq!((host.version().await, bmc.writes()), (version, writes));

    host.annotate("inspect.metal3.io", Some("")).await;
    spends(&host, "inspect.metal3.io").await;
    assert_eq!(host.reaches("available").await["hardware"], shown("host", &["127.9.0.2"]));
    host.annotate(ADDRESS, Some("127.9.0.300")).await;
    warns(&host, "127.9.0.300").await;
    shows(&host, &found).await;
}

#[tokio::test]
async fn the_node_address_needs_no_inspection_and_no_bmc() {
    let world = World::new().await;
    let bmc = world.bmc(1).await;
    let unmanaged = world.create("unmanaged", json!({ "online": true })).await;
    for host in [running(&world, "adopted", &bmc, json!({})).await, unmanaged] {
        host.annotate(ADDRESS, Some("node, 127.9.0.1")).await;
        shows(&host, &json!({ "hostname": "node", "nics": [{ "ip": "127.9.0.1" }] })).await;
        host.annotate(ADDRESS, None).await;
        shows(&host, &Value::Null).await;

        host.annotate(ADDRESS, Some("node")).await;
        shows(&host, &json!({ "hostname": "node" })).await;
        host.annotate(DETAILS, Some(r#"{"hostname": "given", "ramMebibytes": 8}"#)).await;
        shows(&host, &json!({ "hostname": "node", "ramMebibytes": 8 })).await;
        host.annotate(ADDRESS, None).await;
        shows(&host, &json!({ "hostname": "given", "ramMebibytes": 8 })).await;
    }
    assert_eq!(bmc.writes(), 0);
}
