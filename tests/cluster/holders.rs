//! Keeping a machine: edits, swapped servers, lost records and hosts that come with a past.

use crate::support::*;

const PROVISIONED_ERROR: &str = "provisioned registration error";
const RECORD: &str = "rackwright.dev/record";
const STATUS: &str = "baremetalhost.metal3.io/status";

#[tokio::test]
async fn another_server_at_the_address_is_sent_nothing_until_the_user_says_so() {
    let world = World::new().await;
    let bmc = world.bmc(1).await;
    let host = world.provisioned("host", &bmc).await;
    let (writes, old) = (bmc.writes(), bmc.server(0).hardware());

    // Only the MACs differ, which a glance at the system does not show.
    bmc.server(0).replace_hardware(Hardware { macs: Hardware::numbered(2).macs, ..old.clone() });
    host.edit(json!({ "online": false })).await;
    let status = host.fails(PROVISIONED_ERROR, "rackwright.dev/hardware-replaced").await;
    assert_eq!((&status["provisioning"]["state"], bmc.writes()), (&json!("provisioned"), writes));

    let old_board = world.bmc(1).await;
    let heir = world.create("heir", with(spec(&old_board), json!({ "bootMACAddress": old.macs[1] }))).await;
    heir.fails("registration error", "conflicts with existing node host").await;

    host.edit(json!({ "online": true, "bootMACAddress": mac(&bmc) })).await;
    host.annotate("rackwright.dev/hardware-replaced", Some("")).await;
    host.reaches("provisioned").await;
    heir.reaches("available").await;
    assert_eq!(bmc.writes(), writes);

    bmc.server(0).replace_hardware(Hardware::numbered(3));
    host.nudge().await;
    host.fails(PROVISIONED_ERROR, "leads to another machine").await;
}

#[tokio::test]
async fn an_edited_holder_keeps_its_state_and_old_keys_until_the_edit_proves_right() {
    let world = World::new().await;
    let (bmc, neighbours, strangers) = (world.named_bmc(1).await, world.bmc(2).await, world.bmc(3).await);
    let (host, neighbour) = (world.provisioned("host", &bmc).await, world.available("neighbour", &neighbours).await);
    let (writes, version) = (bmc.writes(), neighbour.version().await);

    host.edit(json!({ "bootMACAddress": mac(&neighbours) })).await;
    host.fails(PROVISIONED_ERROR, &format!("MAC address {} conflicts with existing node neighbour", mac(&neighbours)))
        .await;
    host.edit(with(at(&neighbours.address(0)), json!({ "bootMACAddress": mac(&bmc) }))).await;
    host.fails(
        PROVISIONED_ERROR,
        &format!("BMC address {} conflicts with existing node neighbour", neighbours.address(0)),
    )
    .await;
    host.edit(at(&strangers.address(0))).await;
    host.fails(PROVISIONED_ERROR, "leads to another machine").await;
    let squatter = world.create("squatter", with(spec(&bmc), json!({ "bootMACAddress": null }))).await;
    squatter.fails("registration error", "conflicts with existing node host").await;

    host.edit(at(&by_name(&bmc))).await;
    host.reaches("provisioned").await;
    assert_eq!((bmc.writes(), neighbours.writes(), strangers.writes()), (writes, 0, 0));
    assert_eq!(neighbour.version().await, version);
}

#[tokio::test]
async fn two_hosts_whose_bmcs_swapped_addresses_can_both_be_corrected() {
    let world = World::new().await;
    let (left, right) = (world.bmc(1).await, world.bmc(2).await);
    let (a, b) = (world.available("a", &left).await, world.available("b", &right).await);
    left.server(0).replace_hardware(Hardware::numbered(2));
    right.server(0).replace_hardware(Hardware::numbered(1));
    for (host, other) in [(&a, "held by b"), (&b, "held by a")] {
        host.edit(json!({ "online": true })).await;
        host.fails("registration error", other).await;
    }
    assert_eq!(left.writes() + right.writes(), 0);

    a.edit(at(&right.address(0))).await;
    a.shows_power(true).await;
    assert_eq!((left.writes(), right.writes()), (0, 1));
    b.edit(at(&left.address(0))).await;
    b.shows_power(true).await;
}

#[tokio::test]
async fn a_lost_or_outdated_record_is_written_again() {
    let mut world = World::new().await;
    let bmc = world.bmc(1).await;
    let host = world.available("host", &bmc).await;
    let early = host.get().await["metadata"]["annotations"][RECORD].clone();
    host.edit(world.live_iso()).await;
    host.reaches("provisioned").await;
    let writes = bmc.writes();

    let whole = |host: &Value| {
        let record = host["metadata"]["annotations"][RECORD].as_str().unwrap_or_default();
        record.contains("fromCd")
            && record.contains("fingerprint")
            && host["metadata"]["finalizers"] == json!(["baremetalhost.metal3.io"])
    };
    for (record, down) in [(early, false), (Value::Null, false), (json!("{oops"), true), (Value::Null, true)] {
        if down {
            world.kill();
        }
        host.patch(json!({ "metadata": { "finalizers": null, "annotations": { RECORD: record } } })).await;
        if down {
            world.start();
        }
        host.until("a whole record", whole).await;
        host.reaches("provisioned").await;
    }
    assert_eq!(bmc.writes(), writes);
}

#[tokio::test]
async fn inherited_duplicates_both_show_it_and_neither_touches_the_server() {
    let mut world = World::stopped().await;
    let bmc = world.bmc_with(1, |bmc| bmc.servers[0].powered_on = true).await;
    let image = json!({ "provisioning": { "image": world.live_iso()["image"] } });
    let a = world.inherited("a", world.iso_spec(&bmc), image.clone()).await;
    let changes = json!({ "online": false, "bootMACAddress": "52:54:00:aa:aa:aa" });
    let b = world.inherited("b", with(world.iso_spec(&bmc), changes), image).await;
    world.start();
    for (host, other) in [(&a, "b"), (&b, "a")] {
        let status = host.fails(PROVISIONED_ERROR, &format!("conflicts with existing node {other}")).await;
        assert_eq!(status["provisioning"]["state"], "provisioned");
    }

    b.delete().await;
    b.goes().await;
    a.reaches("provisioned").await;
    assert_eq!((bmc.writes(), bmc.server(0).powered_on()), (0, true));
}

#[tokio::test]
async fn a_status_annotation_holds_keys_while_paused_and_never_beats_a_holder() {
    let world = World::new().await;
    let bmc = world.bmc_with(1, |bmc| bmc.servers[0].powered_on = true).await;
    let inspected = bmc.server(0).hardware().macs[1].clone();
    let past = json!({ "provisioning": { "image": world.live_iso()["image"] }, "hardware": { "nics": [{ "mac": inspected }] } });
    let restored = |annotations: Value| {
        let annotations = with(annotations, json!({ STATUS: Host::metal3_status(past.clone()).to_string() }));
        json!({ "metadata": { "annotations": annotations }, "spec": world.iso_spec(&bmc) })
    };
    let moved = world
        .host_in(&world.namespace, "moved")
        .create(restored(json!({ "baremetalhost.metal3.io/paused": "" })))
        .await;
    let other = world.bmc(2).await;
    let fresh = world.create("fresh", with(spec(&other), json!({ "bootMACAddress": inspected }))).await;
    fresh.is_refused(&format!("MAC address {inspected} conflicts with existing node moved")).await;
    assert!(moved.status().await.is_null());

    moved.annotate("baremetalhost.metal3.io/paused", None).await;
    moved.reaches("provisioned").await;
    moved.until("the annotation spent", |host| host["metadata"]["annotations"][STATUS].is_null()).await;
    let version = moved.version().await;

    let late = world.host_in(&world.namespace, "late").create(restored(json!({}))).await;
    late.fails(PROVISIONED_ERROR, "conflicts with existing node moved").await;
    late.delete().await;
    late.goes().await;
    assert_eq!((bmc.writes(), moved.version().await), (0, version));
}

#[tokio::test]
async fn deleting_a_host_that_is_refused_until_edited_leaves_the_server_running() {
    let mut world = World::stopped().await;
    let bmc = world.bmc_with(1, |bmc| bmc.servers[0].powered_on = true).await;
    let live = world.inherited("live", world.iso_spec(&bmc), json!({})).await;
    let idle = world.inherited("idle", spec(&bmc), json!({ "provisioning": { "state": "available" } })).await;
    world.start();
    idle.fails("registration error", "conflicts with existing node live").await;
    live.delete().await;
    idle.fails("registration error", "refused until edited").await;
    idle.delete().await;
    idle.goes().await;
    assert_eq!(bmc.writes(), 0);
}

#[tokio::test]
async fn an_address_without_a_path_is_the_only_server_of_that_bmc() {
    let world = World::new().await;
    let baseboard = ServerSpec { id: "HGX".into(), resettable: false, ..ServerSpec::numbered(99) };
    let (first, second) = (world.bmc(1).await, world.bmc_with(2, |bmc| bmc.servers.push(baseboard)).await);
    let pathless = |bmc: &Bmc| json!({ "online": true, "bmc": { "address": format!("redfish+http://{}", bmc.addr()), "credentialsName": "bmc" } });

    let paused = json!({ "baremetalhost.metal3.io/paused": "", STATUS: Host::metal3_status(json!({})).to_string() });
    world
        .host_in(&world.namespace, "asleep")
        .create(json!({ "metadata": { "annotations": paused }, "spec": pathless(&first) }))
        .await;
    world
        .create("newcomer", world.iso_spec(&first))
        .await
        .fails("registration error", "conflicts with existing node asleep")
        .await;
    assert_eq!(first.writes(), 0);

    world.available("holder", &second).await;
    second.unplug().await;
    world
        .create("copy", pathless(&second))
        .await
        .fails("registration error", "conflicts with existing node holder")
        .await;
}

#[tokio::test]
async fn an_inherited_host_with_a_wrong_address_disturbs_nobody() {
    let mut world = World::stopped().await;
    let bmc = world.bmc(1).await;
    let nics =
        |mac: &str| json!({ "provisioning": { "state": "available" }, "hardware": { "nics": [{ "mac": mac }] } });
    let right = world.inherited("right", spec(&bmc), nics(&mac(&bmc))).await;
    let alias = world.bmc(1).await;
    let wrong = with(spec(&alias), json!({ "bootMACAddress": "52:54:00:aa:aa:aa" }));
    let wrong = world.inherited("wrong", wrong, nics("52:54:00:aa:aa:aa")).await;
    world.start();
    wrong.fails("registration error", "held by right").await;
    right.edit(json!({ "online": true })).await;
    right.reaches("available").await;
    eventually("power", async || bmc.server(0).powered_on()).await;
    assert!(right.events().await.iter().all(|event| event.starts_with("Normal")));
}

#[tokio::test]
async fn a_host_saved_before_it_was_deprovisioned_is_not_reinstalled_but_warns() {
    let world = World::new().await;
    let bmc = world.bmc(1).await;
    let host = world.provisioned("host", &bmc).await;
    let saved = host.export().await;
    host.delete().await;
    host.goes().await;
    let status = host.create(saved).await.reaches("provisioned").await;
    assert!(Host::condition(&status, "Warning")["message"].as_str().unwrap().contains("restored as provisioned"));
    assert_eq!(bmc.server(0).media(), None);
}

#[tokio::test]
async fn a_failed_lookup_takes_nothing_from_a_holder() {
    let world = World::new().await;
    let bmc = world.named_bmc(1).await;
    let host = world.create("host", with(world.iso_spec(&bmc), at(&by_name(&bmc)))).await;
    host.reaches("provisioned").await;
    // No resolver is asked about a label of over 63 characters.
    host.edit(at(&by_name(&bmc).replace("localhost", &"n".repeat(64)))).await;
    assert_eq!(host.fails(PROVISIONED_ERROR, "was not found in DNS").await["provisioning"]["state"], "provisioned");
    let copy = world.create("copy", with(spec(&bmc), json!({ "bootMACAddress": null }))).await;
    copy.is_refused(&format!("BMC address {} conflicts with existing node host", bmc.address(0))).await;
}

#[tokio::test]
async fn machines_with_nothing_to_compare_have_their_power_managed_with_a_warning() {
    let world = World::new().await;
    let blank = Hardware {
        uuid: String::new(),
        serial: "To be filled by O.E.M.".into(),
        macs: vec![],
        ..Hardware::numbered(1)
    };
    let mut kept = Vec::new();
    for name in ["first", "second"] {
        let bmc = world.bmc_with(1, |bmc| bmc.servers[0].hardware = blank.clone()).await;
        let host = world
            .create(name, json!({ "online": true, "bmc": { "address": bmc.address(0), "credentialsName": "bmc" } }))
            .await;
        host.shows_power(true).await;
        let status = host.reaches("available").await;
        assert!(
            Host::condition(&status, "Warning")["message"].as_str().unwrap().contains("no UUID, serial number or MAC")
        );
        kept.push(bmc);
    }
}
