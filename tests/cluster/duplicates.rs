//! A second host for a machine that is taken.

use crate::support::*;

fn mac_conflict(bmc: &Bmc, holder: &str) -> String {
    format!("MAC address {} conflicts with existing node {holder}", mac(bmc))
}

fn bmc_conflict(address: &str, holder: &str) -> String {
    format!("BMC address {address} conflicts with existing node {holder}")
}

#[tokio::test]
async fn a_copy_is_refused_in_plain_words_and_nobody_else_notices() {
    let world = World::new().await;
    let bmc = world.bmc(1).await;
    let holder = world.provisioned("worker-1", &bmc).await;
    let (version, requests) = (holder.version().await, bmc.requests().len());

    // As `oc get -o yaml | sed` makes it, record and finalizer included.
    let pasted = serde_json::from_str(&holder.export().await.to_string().replace("worker-1", "worker-2")).unwrap();
    let copy =
        world.host_in(&world.namespace, "worker-2").create(with(pasted, json!({ "spec": { "online": false } }))).await;
    let message = mac_conflict(&bmc, "worker-1");
    copy.is_refused(&message).await;
    copy.has_event(&format!("Warning RegistrationError: {message}")).await;

    let table = world.kubectl(&["get", "bmh"]);
    let rows: Vec<String> = table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(rows[0], "NAME STATUS PROVISIONING STATUS CONSUMER BMC HARDWARE PROFILE ONLINE ERROR AGE");
    assert!(rows[1].starts_with(&format!("worker-1 OK provisioned {} unknown true ", bmc.address(0))), "{table}");
    assert!(rows[2].starts_with(&format!("worker-2 error registering {} false {message} ", bmc.address(0))), "{table}");

    copy.delete().await;
    copy.goes().await;
    a_while().await;
    assert_eq!((holder.version().await, bmc.requests().len()), (version, requests));
    assert!(bmc.server(0).powered_on());
}

#[tokio::test]
async fn no_spelling_of_a_mac_or_address_gets_past() {
    let world = World::new().await;
    let (bmc, other) = (world.named_bmc(1).await, world.bmc(2).await);
    let holder = world.available("holder", &bmc).await;
    let version = holder.version().await;

    for (n, spelling) in ["52-54-00-00-00-02", "5254.0000.0002", "52:54:00:00:00:02"].iter().enumerate() {
        let copy = world.create(&format!("mac-{n}"), with(spec(&other), json!({ "bootMACAddress": spelling }))).await;
        copy.is_refused(&mac_conflict(&bmc, "holder")).await;
    }
    let second_nic = bmc.server(0).hardware().macs[1].clone();
    let copy = world.create("second-nic", with(spec(&other), json!({ "bootMACAddress": second_nic }))).await;
    copy.is_refused(&format!("MAC address {second_nic} conflicts with existing node holder")).await;
    assert!(other.requests().is_empty());

    let port = bmc.addr().port();
    let addresses = [
        bmc.address(0),
        format!("idrac-redfish+http://127.0.0.1:{port}/redfish/v1/Systems/1/"),
        format!("redfish://[::ffff:127.0.0.1]:{port}/redfish/v1/Systems/1"),
        format!("redfish+http://LOCALHOST:{port}/redfish/v1/Systems/1"),
        format!("redfish+http://127.0.0.1:{port}"),
        "ipmi://127.0.0.1".to_owned(),
    ];
    for (n, address) in addresses.iter().enumerate() {
        let changes = with(at(address), json!({ "online": true, "bootMACAddress": format!("52:54:00:aa:aa:0{n}") }));
        world
            .create(&format!("bmc-{n}"), with(spec(&bmc), changes))
            .await
            .is_refused(&bmc_conflict(address, "holder"))
            .await;
    }

    let elsewhere = format!("{}-b", world.namespace);
    world.add_namespace(&elsewhere).await;
    let namesake = world.host_in(&elsewhere, "holder").create(json!({ "spec": spec(&bmc) })).await;
    namesake.is_refused(&mac_conflict(&bmc, &format!("{}/holder", world.namespace))).await;
    assert_eq!((bmc.writes(), holder.version().await), (0, version));
}

#[tokio::test]
async fn a_second_address_of_one_machine_is_found_out_by_its_fingerprint() {
    let mut world = World::new().await;
    let hardware = |n| Hardware::numbered(n);
    let cases = [
        (hardware(1), format!("MAC address {}", hardware(1).macs[0])),
        (Hardware { macs: vec![], ..hardware(2) }, format!("System UUID {}", hardware(2).uuid)),
        (
            Hardware { macs: vec![], uuid: String::new(), ..hardware(3) },
            format!("Serial number {}", hardware(3).serial),
        ),
    ];
    let mut kept = Vec::new();
    for (n, (hardware, key)) in cases.into_iter().enumerate() {
        let port = async || world.bmc_with(0, |bmc| bmc.servers[0].hardware = hardware.clone()).await;
        let (dedicated, shared) = (port().await, port().await);
        let spec =
            |bmc: &Bmc| json!({ "online": true, "bmc": { "address": bmc.address(0), "credentialsName": "bmc" } });
        world.create(&format!("holder-{n}"), spec(&dedicated)).await.reaches("available").await;
        let copy = world.create(&format!("copy-{n}"), spec(&shared)).await;
        copy.is_refused(&format!("{key} conflicts with existing node holder-{n}")).await;
        eventually("the copy's session closed", async || shared.open_sessions() == 0).await;
        kept.push((shared.requests().len(), shared, dedicated, copy.version().await, copy));
    }

    world.restart();
    a_while().await;
    for (requests, shared, _, version, copy) in &kept {
        assert_eq!((shared.requests().len(), shared.writes()), (*requests, 0), "it remembers what it learned");
        assert_eq!(copy.version().await, *version);
    }
}

#[tokio::test]
async fn machines_that_only_look_alike_are_all_admitted() {
    let world = World::new().await;
    let chassis = world.chassis(1..=12, Behaviour { page_size: Some(5), ..Behaviour::default() }).await;
    let twin = Hardware { macs: Hardware::numbered(20).macs, ..Hardware::numbered(1) };
    let twin = world.bmc_with(0, |bmc| bmc.servers[0].hardware = twin).await;
    let mut hosts = vec![world.create("same-uuid-and-serial", spec(&twin)).await];
    for n in 0..12 {
        let changes = with(at(&chassis.address(n)), json!({ "bootMACAddress": "00:00:00:00:00:00" }));
        hosts.push(world.create(&format!("sled-{n}"), with(spec(&chassis), changes)).await);
    }
    for host in hosts {
        host.reaches("available").await;
    }
    assert_eq!(chassis.logins(), 1);
}

#[tokio::test]
async fn the_oldest_reservation_wins_while_the_bmc_is_down() {
    let world = World::new().await;
    let bmc = world.bmc(1).await;
    bmc.unplug().await;
    let first = world.create("first", spec(&bmc)).await;
    let second = world.create("second", spec(&bmc)).await;
    first.fails("registration error", "the port is closed").await;
    second.is_refused(&mac_conflict(&bmc, "first")).await;
    first.delete().await;
    second.fails("registration error", "the port is closed").await;
}

#[tokio::test]
async fn a_copy_goes_on_by_itself_once_corrected_or_once_the_holder_has_left() {
    let world = World::new().await;
    let (bmc, other) = (world.bmc(1).await, world.bmc(2).await);
    let holder = world.provisioned("holder", &bmc).await;
    let (mended, patient) =
        (world.create("mended", spec(&bmc)).await, world.create("patient", world.iso_spec(&bmc)).await);
    mended.is_refused(&mac_conflict(&bmc, "holder")).await;

    mended.edit(json!({ "bootMACAddress": mac(&other) })).await;
    mended.is_refused(&bmc_conflict(&bmc.address(0), "holder")).await;
    mended.edit(at(&other.address(0))).await;
    assert_eq!(mended.reaches("available").await["errorCount"], 0);

    holder.delete().await;
    patient.reaches("provisioned").await;
    assert_eq!(bmc.server(0).resets(), ["On", "ForceOff", "On"]);
}

#[tokio::test]
async fn a_paused_or_detached_holder_keeps_its_keys_and_is_left_alone() {
    let mut world = World::new().await;
    for (n, annotation) in [(1, "baremetalhost.metal3.io/paused"), (2, "baremetalhost.metal3.io/detached")] {
        let bmc = world.bmc(n).await;
        let holder = world.available(&format!("holder-{n}"), &bmc).await;
        holder.annotate(annotation, Some("")).await;
        eventually("its session closed", async || bmc.open_sessions() == 0).await;
        let requests = bmc.requests().len();
        holder.edit(world.live_iso()).await;
        world.restart();
        let copy = world.create(&format!("copy-{n}"), spec(&bmc)).await;
        copy.is_refused(&mac_conflict(&bmc, &holder.name)).await;
        a_while().await;
        let status = holder.status().await;
        assert_eq!(status["operationalStatus"], if n == 1 { "OK" } else { "detached" });
        assert_eq!((&status["provisioning"]["state"], bmc.requests().len()), (&json!("available"), requests));

        holder.annotate(annotation, None).await;
        assert_eq!(holder.reaches("provisioned").await["operationalStatus"], "OK");
    }
}

#[tokio::test]
async fn a_copy_does_not_take_over_a_server_that_was_left_running() {
    let mut world = World::new().await;
    for (n, way) in [(1, "detached"), (2, "finalizer removed while down"), (3, "copy first seen at the departure")] {
        let bmc = world.bmc(n).await;
        let holder = world.provisioned(&format!("holder-{n}"), &bmc).await;
        let writes = bmc.writes();
        if n == 3 {
            world.kill();
        }
        let copy = world.create(&format!("copy-{n}"), spec(&bmc)).await;
        if n < 3 {
            copy.is_refused(&mac_conflict(&bmc, &holder.name)).await;
        }
        if n == 2 {
            world.kill();
            holder.force_delete().await;
        } else {
            holder.annotate("baremetalhost.metal3.io/detached", Some("")).await;
            holder.delete().await;
        }
        if n > 1 {
            world.start();
        }
        holder.goes().await;
        world.restart();
        copy.fails("registration error", &format!("holder-{n} held this host's MAC or BMC and left a running system"))
            .await;
        copy.nudge().await;
        a_while().await;
        assert_eq!((bmc.writes(), bmc.server(0).powered_on()), (writes, true), "{way}");

        copy.edit(json!({ "description": "I mean it" })).await;
        copy.reaches("available").await;
    }
}

#[tokio::test]
async fn a_move_keeps_the_holder_running_and_its_copy_refused() {
    let mut world = World::new().await;
    let bmc = world.bmc(1).await;
    let holder = world.provisioned("holder", &bmc).await;
    let copy = world.create("copy", spec(&bmc)).await;
    copy.is_refused(&mac_conflict(&bmc, "holder")).await;
    let (holder_backup, copy_backup, writes) = (holder.export().await, copy.export().await, bmc.writes());
    world.kill();
    holder.force_delete().await;
    copy.force_delete().await;
    world.start();

    let copy = copy.create(copy_backup).await;
    copy.fails("registration error", "was a refused duplicate when it was moved or restored").await;
    let status = holder.create(holder_backup).await.reaches("provisioned").await;
    assert_eq!(status["provisioning"]["image"]["url"], world.files.url("live.iso"));
    copy.is_refused(&mac_conflict(&bmc, "holder")).await;
    assert_eq!(bmc.writes(), writes);
}
