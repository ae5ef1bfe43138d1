//! Hosts as Metal3 leaves them, in every state.

use kube::api::Patch;

use super::*;

#[tokio::test]
async fn settled_hosts_are_adopted_with_no_write_and_an_available_one_can_be_provisioned() {
    let mut world = before_the_takeover().await;
    let (image, iso) = (world.image("disk.qcow2"), world.live_iso());
    let has = |spec: &Value| json!({ "provisioning": { "image": spec["image"] } });
    let coreos = json!({ "customDeploy": { "method": "install_coreos" }, "image": { "url": "" } });
    let failing = json!({ "operationalStatus": "error", "errorType": "power management error", "errorMessage": "x" });
    let cases = [
        ("ready", json!({}), json!({}), "available"),
        ("match profile", json!({}), json!({}), "available"),
        ("preparing", json!({}), json!({}), "available"),
        ("available", json!({}), json!({ "operationalStatus": "delayed" }), "available"),
        ("provisioned", image.clone(), has(&image), "provisioned"),
        ("provisioned", iso.clone(), has(&iso), "provisioned"),
        ("provisioned", coreos.clone(), json!({ "provisioning": coreos }), "provisioned"),
        ("provisioned", image.clone(), with(has(&image), failing), "provisioned"),
        ("provisioned", image.clone(), with(has(&image), json!({ "operationalStatus": "servicing" })), "provisioned"),
        ("externally provisioned", json!({ "externallyProvisioned": true }), json!({}), "externally provisioned"),
    ];
    let mut rack = Vec::new();
    for (n, (state, changes, status, adopted)) in (1..).zip(cases) {
        let bmc = if n == 1 { running(&world, n).await } else { world.bmc(n).await };
        bmc.server(0).set_power(true);
        let status = with(in_state(state, &bmc), status);
        let host = world.inherited(&format!("host-{n}"), with(online(&bmc), changes), status).await;
        rack.push((host, bmc, adopted));
    }
    // Metal3 leaves its finalizer on a Secret that a host has stopped naming.
    world.put_secret("former", json!({ "username": "a", "password": "b" })).await;
    let marks = Patch::Merge(json!({ "metadata": { "finalizers": ["baremetalhost.metal3.io/secret"] } }));
    world.secrets().patch("former", &Default::default(), &marks).await.unwrap();
    world.secrets().delete("former", &Default::default()).await.unwrap();

    world.start();
    for (host, _, adopted) in &rack {
        let status = host.reaches(adopted).await;
        assert_eq!(status["hardware"]["hostname"], "from-metal3");
        host.until("OK", |host| host["status"]["operationalStatus"] == "OK").await;
    }
    rack[8].0.has_event("Warning ServicingInterrupted").await;
    eventually("the Secret gone", async || world.secrets().get_opt("former").await.unwrap().is_none()).await;
    a_while().await;
    for (host, bmc, _) in &rack {
        assert_eq!((bmc.writes(), bmc.server(0).powered_on()), (0, true), "{}", host.name);
    }

    let (host, bmc, _) = &rack[0];
    host.edit(image).await;
    host.reaches("provisioned").await;
    disk::assert_holds(&bmc.server(0).disk(0), &world.raw("disk.qcow2"));
}

#[tokio::test]
async fn work_that_was_under_way_is_done_again_and_a_half_written_disk_is_cleaned() {
    let mut world = before_the_takeover().await;
    let mut rack = Vec::new();
    for (n, (state, changes, deleted)) in (1..).zip([
        ("registering", json!({}), false),
        ("inspecting", json!({}), false),
        ("provisioning", world.image("disk.qcow2"), false),
        ("provisioning", json!({}), false),
        ("deprovisioning", json!({}), false),
        ("provisioning", world.live_iso(), false),
        ("powering off before delete", json!({}), true),
        ("deleting", json!({}), true),
    ]) {
        let bmc = running(&world, n).await;
        let host = world.inherited(&format!("host-{n}"), with(online(&bmc), changes), in_state(state, &bmc)).await;
        if deleted {
            host.delete().await;
        }
        rack.push((host, bmc));
    }
    world.start();
    let [registering, inspecting, writing, withdrawn, cleaning, live, stopping, leaving] = &rack[..] else { panic!() };

    for (host, bmc) in [registering, inspecting] {
        assert_eq!(host.reaches("available").await["hardware"]["hostname"], host.name.as_str());
        assert_eq!(signed(bmc), [true, true]);
    }
    writing.0.reaches("provisioned").await;
    disk::assert_holds(&writing.1.server(0).disk(0), &world.raw("disk.qcow2"));
    for (host, bmc) in [withdrawn, cleaning] {
        host.reaches("available").await;
        assert_eq!(signed(bmc), [false, false], "{}", host.name);
    }
    live.0.reaches("provisioned").await;
    assert_eq!((live.1.server(0).media(), signed(&live.1)), (Some(world.files.url("live.iso")), [true, true]));
    for ((host, bmc), on) in [(stopping, false), (leaving, true)] {
        host.goes().await;
        assert_eq!((bmc.server(0).powered_on(), signed(bmc)), (on, [true, true]));
    }
}

#[tokio::test]
async fn a_flash_that_metal3_began_keeps_the_power_on_even_through_a_deletion() {
    let mut world = World::stopped().await;
    let bmc = world.bmc_with(1, |bmc| bmc.servers[0].powered_on = true).await;
    bmc.hold_tasks();
    std::fs::write(world.dir.path().join("bios.bin"), "2.0.0").unwrap();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let url = format!("http://{}/redfish/v1/UpdateService/Actions/SimpleUpdate", bmc.addr());
    let update = json!({ "ImageURI": world.files.url("bios.bin"), "Targets": ["/redfish/v1/Systems/1/Bios"] });
    let reply = client.post(url).basic_auth("admin", Some("password")).json(&update).send().await.unwrap();
    assert_eq!((reply.status().as_u16(), bmc.running_tasks()), (202, 1));

    let host = world.inherited("host", spec(&bmc), in_state("preparing", &bmc)).await;
    world.start();
    host.is_busy("a task that Metal3 may have begun").await;
    host.delete().await;
    world.restart();
    host.until("on its way out", |host| host["status"]["provisioning"]["state"] == "powering off before delete").await;
    a_while().await;
    assert_eq!(bmc.writes(), 1);
    bmc.release_tasks();
    host.goes().await;
    assert_eq!((bmc.server(0).powered_on(), bmc.server(0).brickings()), (false, 0));
}

#[tokio::test]
async fn an_inspected_host_is_corrected_detached_and_given_to_another_system_with_no_deployment() {
    let mut world = before_the_takeover().await;
    let bmc = running(&world, 1).await;
    let host = world.inherited("host", online(&bmc), in_state("available", &bmc)).await;
    world.start();
    host.annotate("inspect.metal3.io", Some("")).await;
    host.until("the right name", |host| host["status"]["hardware"]["hostname"] == "host").await;
    let nics = host.reaches("available").await["hardware"]["nics"].take();
    for (annotation, status) in [(Some(""), "detached"), (None, "OK")] {
        host.annotate(DETACHED, annotation).await;
        let shown = host.until(status, |host| host["status"]["operationalStatus"] == status).await;
        assert_eq!(shown["status"]["hardware"]["nics"], nics);
    }

    let before = contents(&bmc);
    host.edit(json!({ "externallyProvisioned": true })).await;
    host.reaches("externally provisioned").await;
    eventually("the agent's CD gone", async || bmc.server(0).media().is_none() && bmc.server(0).powered_on()).await;
    host.shows_power(true).await;
    let starts = boots(&bmc);
    host.edit(with(world.image("disk.qcow2"), json!({ "externallyProvisioned": false }))).await;
    host.reaches("provisioned").await;
    assert_eq!((contents(&bmc), boots(&bmc)), (before, starts));
}

#[tokio::test]
async fn a_host_that_metal3_deprovisioned_between_our_turns_is_installed_again() {
    let mut world = before_the_takeover().await;
    let bmc = running(&world, 1).await;
    let host = world.inherited("host", world.disk_spec(&bmc), installed(&world, &bmc)).await;
    world.start();
    host.reaches("provisioned").await;
    world.kill();
    let history = json!({ "operationHistory": { "deprovision": { "end": "2026-02-01T00:00:00Z" } } });
    host.patch_status(with(in_state("available", &bmc), history)).await;
    world.start();
    host.reaches("provisioned").await;
    disk::assert_holds(&bmc.server(0).disk(0), &world.raw("disk.qcow2"));
}
