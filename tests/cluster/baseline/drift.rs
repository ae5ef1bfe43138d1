//! What is a difference, and what is none.

use super::*;

#[tokio::test]
async fn every_kind_of_change_is_told_once_harms_nothing_and_can_be_accepted() {
    let world = world().await;
    let bmc = world.bmc(1).await;
    let (server, host) = (bmc.server(0), world.provisioned("host", &bmc).await);
    is_unchanged(&host).await;
    host.has_event("Normal BaselineTaken").await;
    let (version, writes, old) = (host.version().await, bmc.writes(), server.hardware());
    assert!(!store_of(&world, &host).get().await.to_string().contains("SetupPassword"));

    server.pull_drive(1);
    has_drifted(&host, "disk RWD0000001-1 is gone").await;
    host.has_event("Warning Drifted: disk RWD0000001-1 is gone").await;
    is_checked(&bmc, 0).await;
    assert_eq!(events(&host, "Warning").await, 1);

    server.replace_hardware(Hardware { ram_gib: 32, cpus: 1, macs: old.macs[..1].to_vec(), ..server.hardware() });
    for (component, version) in [("bios", "1.3"), ("bmc", "0.9"), ("nic:NIC.1", "19")] {
        server.set_firmware(component, version);
    }
    server.set_bios_setting("ProcVirtualization", "Disabled");
    server.set_secure_boot(true);
    let all = format!(
        "Secure Boot off → on; BIOS 1.4.2 → 1.3; BMC firmware 1.0.0 → 0.9; disk RWD0000001-1 is gone; NIC {} is gone; \
         CPU threads 32 → 16; memory 65536 MiB → 32768 MiB; firmware of NIC NIC.1 20.1.0 → 19; \
         BIOS setting ProcVirtualization Enabled → Disabled",
        old.macs[1]
    );
    has_drifted(&host, &all).await;

    host.annotate(ACCEPT, Some("")).await;
    is_unchanged(&host).await;
    host.has_event(&format!("Normal BaselineAccepted: Accepted the server as it is: {all}")).await;
    host.until("no annotation", |host| host["metadata"]["annotations"][ACCEPT].is_null()).await;
    server.set_firmware("bios", "1.4.2");
    has_drifted(&host, "BIOS 1.3 → 1.4.2").await;
    server.set_firmware("bios", "1.3");
    is_unchanged(&host).await;
    host.has_event("Normal DriftEnded").await;

    for seen in host.versions_since(&version).await {
        let status = &seen["status"];
        assert!(status["errorMessage"] == "" && status["provisioning"]["state"] == "provisioned", "{status}");
    }
    assert_eq!((bmc.writes(), server.boots().len()), (writes, 1));
}

#[tokio::test]
async fn a_failed_or_partial_read_is_no_difference_and_one_that_hangs_holds_nothing_up() {
    let world = world().await;
    let bmc = world.bmc(1).await;
    let host = world.available("host", &bmc).await;
    is_unchanged(&host).await;
    let store = store_of(&world, &host);
    let stored = store.version().await;

    let everything = "BIOS, disks, NICs, CPUs, memory";
    for (code, path, parts) in
        [(403, "Bay1", "disks"), (404, "Bay1", "disks"), (404, "CPU2", "CPUs"), (502, "Storage/", everything)]
    {
        bmc.inject(Fault::new(Effect::Status { code, retry_after: None }).path(path));
        let message = format!("Not compared, as the BMC did not show them whole: {parts}");
        shows(&host, "False", "AsInBaseline", &message).await;
        bmc.clear_faults();
        is_unchanged(&host).await;
    }
    assert_eq!((store.version().await, events(&host, "Warning").await), (stored, 0));

    let before = checks_begun(&bmc, 0);
    bmc.inject(Fault::new(Effect::Hang).path("Processors"));
    eventually("a check that hangs", async || checks_begun(&bmc, 0) > before).await;
    host.edit(json!({ "online": true })).await;
    host.shows_power(true).await;
    host.delete().await;
    host.goes().await;
}
