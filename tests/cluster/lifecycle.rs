//! A host's way from nothing to a running live ISO and back.

use std::time::Duration;

use crate::support::*;

fn conditions(status: &Value) -> Vec<String> {
    let conditions = status["conditions"].as_array().unwrap().iter();
    let mut conditions: Vec<String> =
        conditions.map(|c| ["type", "status", "reason"].map(|field| c[field].as_str().unwrap()).join(" ")).collect();
    conditions.sort();
    conditions
}

/// Also run under Metal3's schema.
pub async fn main_flow(world: &mut World) {
    let bmc = world.bmc_with(1, |bmc| bmc.servers[0].powered_on = true).await;
    let (server, url) = (bmc.server(0), world.files.url("live.iso"));
    let host = world.create("worker-1", with(spec(&bmc), json!({ "online": true }))).await;
    let created = host.version().await;
    world.start();

    let status = host.reaches("available").await;
    host.has_event("Normal InspectionComplete").await;
    let mut statuses: Vec<Value> =
        host.versions_since(&created).await.iter().map(|host| host["status"].clone()).collect();
    statuses.retain(|status| {
        status["provisioning"]["state"] == "available" || status["provisioning"]["state"] == "preparing"
    });
    assert_eq!(statuses.len(), 1, "crossing several states is one write");
    assert!(host.events().await.iter().all(|event| !event.starts_with("Normal Registered")), "and one event");
    assert_eq!(bmc.writes(), 0);
    let hardware = json!({
        "systemVendor": { "manufacturer": "Rackwright", "productName": "Lab Server", "serialNumber": "RW0000001" },
        "firmware": { "bios": { "version": "1.4.2" } },
        "ramMebibytes": 65536,
        "cpu": { "arch": "x86_64", "model": "Lab CPU 8-Core", "count": 32 },
    });
    assert_eq!(with(status["hardware"].clone(), hardware), status["hardware"]);
    let listed = |kind: &str, fields: [&str; 2]| -> Vec<Value> {
        status["hardware"][kind]
            .as_array()
            .unwrap()
            .iter()
            .map(|part| json!(fields.map(|field| &part[field])))
            .collect()
    };
    assert_eq!(
        listed("nics", ["mac", "pxe"]),
        [json!(["52:54:00:00:00:02", true]), json!(["52:54:00:00:00:03", null])]
    );
    assert_eq!(
        listed("storage", ["type", "sizeBytes"]),
        [json!(["SSD", 480_000_000_000_u64]), json!(["HDD", 4_000_000_000_000_u64])]
    );
    assert_eq!(status["provisioning"]["rootDeviceHints"], json!({ "deviceName": "/dev/sda" }));
    assert_eq!(
        conditions(&status),
        [
            "AvailableForProvisioning True Available",
            "DisksCleaned False NoRamdisk",
            "Healthy True Healthy",
            "Manageable True Manageable",
            "Progressing False NotProgressing",
            "Provisioned False NotProvisioned",
            "Ready False NotProvisioned",
        ]
    );

    host.edit(world.live_iso()).await;
    let status = host.reaches("provisioned").await;
    assert_eq!(server.boots(), [Boot::Cd { url: url.clone() }]);
    assert_eq!((&status["provisioning"]["image"]["url"], &status["poweredOn"]), (&json!(url), &json!(true)));
    assert_eq!(Host::condition(&status, "Ready")["status"], "True");
    host.has_event("Normal ProvisioningComplete").await;

    let copy = world.create("worker-2", world.iso_spec(&bmc)).await;
    copy.is_refused("MAC address 52:54:00:00:00:02 conflicts with existing node worker-1").await;

    // Neither a restart nor an edit that asks for nothing repeats any work.
    let (versions, writes) = ([host.version().await, copy.version().await], bmc.writes());
    let requests = bmc.requests().len();
    world.restart();
    eventually("a poll", async || bmc.requests().len() >= requests + 3).await;
    a_while().await;
    assert_eq!([host.version().await, copy.version().await], versions);
    host.edit(json!({ "image": { "checksum": "abc" }, "description": "same image" })).await;
    host.reaches("provisioned").await;
    assert_eq!(bmc.writes(), writes);
    copy.delete().await;

    // As a consumer releases a host.
    host.edit(json!({ "image": null, "online": false })).await;
    let status = host.reaches("available").await;
    assert_eq!(
        (server.powered_on(), server.media(), server.boot_override().enabled.as_str()),
        (false, None, "Disabled")
    );
    assert_eq!((&status["provisioning"]["image"], &status["poweredOn"]), (&Value::Null, &json!(false)));
    for operation in ["register", "inspect", "provision", "deprovision"] {
        let period = &status["operationHistory"][operation];
        assert!(
            period["start"].is_string() && period["start"].as_str() <= period["end"].as_str(),
            "{operation}: {period}"
        );
    }
    host.has_event("Normal DeprovisioningComplete").await;
    host.delete().await;
    host.goes().await;
}

#[tokio::test]
async fn from_registration_to_a_live_iso_and_back() {
    main_flow(&mut World::stopped().await).await;
}

#[tokio::test]
async fn power_follows_online_gracefully_where_it_can() {
    let mut world = World::new().await;
    crate::metal3_schema::drop_validation(&mut world).await;
    let once_only = world.bmc_with(1, |bmc| bmc.behaviour.continuous_boot = false).await;
    let host = world.provisioned("polite", &once_only).await;
    for online in [false, true] {
        host.edit(json!({ "online": online })).await;
        host.shows_power(online).await;
        host.has_event(if online { "Normal PowerOn" } else { "Normal PowerOff" }).await;
    }
    assert_eq!(once_only.server(0).resets(), ["On", "GracefulShutdown", "On"]);
    assert_eq!(once_only.server(0).boots(), vec![Boot::Cd { url: world.files.url("live.iso") }; 2]);

    let blunt = world.bmc_with(2, |bmc| bmc.behaviour.reset_types = vec!["On".into(), "ForceOff".into()]).await;
    let host = world.provisioned("blunt", &blunt).await;
    host.edit(json!({ "online": false, "disablePowerOff": true })).await;
    host.fails("power management error", "spec.disablePowerOff forbids").await;
    host.edit(json!({ "disablePowerOff": false })).await;
    host.shows_power(false).await;
    assert_eq!(blunt.server(0).resets(), ["On", "ForceOff"]);
}

#[tokio::test]
async fn a_poll_notices_a_pressed_button_and_bad_health() {
    let world = World::new().await;
    let bmc = world.bmc(1).await;
    let host = world.provisioned("host", &bmc).await;
    bmc.server(0).set_power(false);
    bmc.server(0).replace_hardware(Hardware { health: "Critical".into(), ..Hardware::numbered(1) });
    eventually_within(Duration::from_secs(120), "power on", async || bmc.server(0).boots().len() == 2).await;
    host.until("bad health", |host| Host::condition(&host["status"], "Healthy")["reason"] == "CriticalError").await;
    host.reaches("provisioned").await;
}

#[tokio::test]
async fn inspection_can_be_disabled_asked_for_again_and_can_fail() {
    let world = World::new().await;
    let bmc = world.bmc(1).await;
    let host = world.create("host", with(spec(&bmc), json!({ "inspectionMode": "disabled" }))).await;
    assert!(host.reaches("available").await["hardware"].is_null());
    host.has_event("Normal InspectionSkipped").await;

    bmc.inject(Fault::new(Effect::Status { code: 503, retry_after: None }).path("Processors"));
    host.patch(
        json!({ "metadata": { "annotations": { "inspect.metal3.io": "" } }, "spec": { "inspectionMode": "fast" } }),
    )
    .await;
    assert_eq!(host.fails("inspection error", "answered 503").await["provisioning"]["state"], "inspecting");
    bmc.clear_faults();
    bmc.inject(Fault::new(Effect::Status { code: 500, retry_after: None }).path("Storage"));
    let warning = Host::condition(&host.reaches("available").await, "Warning")["message"].clone();
    assert!(warning.as_str().unwrap().contains("would not show (Storage)"), "{warning}");
    assert_eq!(host.reaches("available").await["hardware"]["ramMebibytes"], 65536);
    assert!(host.get().await["metadata"]["annotations"]["inspect.metal3.io"].is_null());
}

#[tokio::test]
async fn what_cannot_be_done_yet_says_so_and_touches_nothing() {
    let mut world = World::new().await;
    crate::metal3_schema::drop_validation(&mut world).await;
    let bmc = world.bmc_with(1, |bmc| bmc.servers[0].powered_on = true).await;
    let base = with(spec(&bmc), json!({ "online": true }));
    let host = world.create("host", base.clone()).await;
    let iso = |changes: Value| with(world.live_iso(), changes);
    let raid = json!({ "raid": { "hardwareRAIDVolumes": [{ "level": "1" }] } });
    for (changes, kind, words) in [
        (
            json!({ "image": { "url": world.files.url("disk.qcow2"), "checksum": "abc" } }),
            "provisioning",
            "needs a ramdisk",
        ),
        (
            json!({ "customDeploy": { "method": "install_other" } }),
            "provisioning",
            "the only one supported is install_coreos",
        ),
        (iso(at(&bmc.address(0).replace("-virtualmedia", ""))), "provisioning", "redfish:// needs network boot"),
        (
            iso(json!({ "image": { "url": "file:///etc/passwd" } })),
            "provisioning",
            "must be an http:// or https:// URL",
        ),
        (raid, "preparation", "the BMC shows no RAID controller"),
        (json!({ "firmware": { "sriovEnabled": true } }), "preparation", "spec.firmware is not supported"),
    ] {
        host.edit(changes.clone()).await;
        host.fails(&format!("{kind} error"), words).await;
        let undo = changes.as_object().unwrap().keys().map(|key| (key.clone(), base[key].clone())).collect();
        host.edit(Value::Object(undo)).await;
        host.reaches("available").await;
    }
    assert_eq!(bmc.writes(), 0);

    host.edit(json!({ "taints": [{ "key": "a", "effect": "NoSchedule" }] })).await;
    assert_eq!(Host::condition(&host.reaches("available").await, "Warning")["message"], "spec.taints has no effect");
    host.edit(json!({ "taints": null })).await;
    assert!(Host::condition(&host.reaches("available").await, "Warning").is_null());
}

#[tokio::test]
async fn a_wrong_iso_url_costs_no_reboot_and_another_url_provisions_again() {
    let world = World::new().await;
    let bmc = world.bmc_with(1, |bmc| bmc.servers[0].powered_on = true).await;
    let image = |name| json!({ "image": { "url": world.files.url(name) } });
    let host = world.create("host", with(world.iso_spec(&bmc), image("typo.iso"))).await;
    let status = host.fails("provisioning error", "typo.iso").await;
    assert_eq!(
        (&status["provisioningFailCount"], &status["lastAttemptedImage"]["url"]),
        (&json!(1), &json!(world.files.url("typo.iso")))
    );
    assert!(bmc.server(0).resets().is_empty());

    for name in ["live.iso", "other.iso"] {
        host.edit(image(name)).await;
        assert_eq!(host.reaches("provisioned").await["provisioningFailCount"], 0);
    }
    assert_eq!(bmc.server(0).boots(), ["live.iso", "other.iso"].map(|name| Boot::Cd { url: world.files.url(name) }));
}

#[tokio::test]
async fn an_unmanaged_host_waits_for_bmc_details() {
    let world = World::new().await;
    let bmc = world.bmc(1).await;
    let host = world.create("host", json!({ "online": true, "bmc": { "address": "", "credentialsName": "" } })).await;
    assert_eq!(host.reaches("unmanaged").await["operationalStatus"], "discovered");
    host.has_event("Normal Discovered").await;
    host.edit(spec(&bmc)).await;
    assert_eq!(host.reaches("available").await["operationalStatus"], "OK");
}

#[tokio::test]
async fn an_externally_provisioned_host_is_adopted_without_a_reboot() {
    let world = World::new().await;
    let bmc = world.bmc_with(1, |bmc| bmc.servers[0].powered_on = true).await;
    let host = world.create("host", with(world.iso_spec(&bmc), json!({ "externallyProvisioned": true }))).await;
    let status = host.reaches("externally provisioned").await;
    assert_eq!((&status["poweredOn"], &status["hardware"]), (&json!(true), &Value::Null));
    host.edit(json!({ "externallyProvisioned": false })).await;
    assert_eq!(host.reaches("provisioned").await["provisioning"]["image"], world.live_iso()["image"]);
    host.edit(json!({ "externallyProvisioned": true, "image": null })).await;
    host.reaches("externally provisioned").await;
    assert_eq!(bmc.writes(), 0);

    host.edit(json!({ "externallyProvisioned": false, "online": false })).await;
    host.reaches("available").await;
    assert_eq!(bmc.server(0).resets(), ["ForceOff"]);
    host.edit(json!({ "externallyProvisioned": true, "online": true })).await;
    host.reaches("externally provisioned").await;
    host.shows_power(true).await;
}
