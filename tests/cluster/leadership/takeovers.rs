//! A leader that is killed, stopped or frozen in the middle of its work.

use rackwright::lab::Event;

use super::*;

const PAUSED: &str = "baremetalhost.metal3.io/paused";

/// A drive's serial for each time that the agent opened or erased it.
fn touches(bmc: &Bmc) -> Vec<String> {
    let serial = |event: Event| if let Event::DiskTouched { serial } = event { Some(serial) } else { None };
    let mut serials: Vec<_> = bmc.server(0).journal().into_iter().filter_map(|entry| serial(entry.event)).collect();
    serials.sort();
    serials
}

#[tokio::test]
async fn a_disk_write_through_the_standby_goes_on_when_the_leader_is_killed() {
    let site = Site::new(World::stopped().await).await;
    let world = &site.world;
    let (first, _) = site.replica("first", SHORT, false);
    first.leads().await;
    let (second, standby) = site.replica("second", LONG, false);
    second.stands_by().await;
    site.service.lead_to(standby.tls);

    let whole = world.server(1).await;
    world.installed("relayed", &whole).await;
    disk::assert_holds(&whole.server(0).disk(0), &world.raw("disk.qcow2"));

    let bmc = world.server(2).await;
    bmc.server(0).set_agent(AgentFault::StallsDisks);
    let host = world.create("host", world.disk_spec(&bmc)).await;
    host.has_event("Normal CleaningStarted").await;
    a_while().await;
    assert!(!second.log().contains("listed all hosts"));
    assert_eq!((bmc.logins(), world.files.fetches_of("disk.qcow2")), (1, 1));

    drop(first);
    second.leads().await;
    eventually("the new leader's cache filled", async || world.files.fetches_of("disk.qcow2") == 2).await;
    bmc.server(0).set_agent(AgentFault::None);
    host.reaches("provisioned").await;
    disk::assert_holds(&bmc.server(0).disk(0), &world.raw("disk.qcow2"));
    assert_eq!((boots(&bmc), boots(&whole)), (vec!["cd", "disk"], vec!["cd", "disk"]));
    assert!(!second.log().contains("giving the agent an order"));
    assert_eq!(touches(&bmc), touches(&whole));
    assert_no_warning(&host).await;
}

#[tokio::test]
async fn the_new_leader_sends_an_image_from_where_the_agent_had_got_to() {
    let site = Site::new(World::stopped().await).await;
    let world = &site.world;
    // More than the agent and its socket can hold.
    let (path, mut noise) = (world.dir.path().join("large.raw"), vec![0; 64 * disk::MIB as usize]);
    disk::make_image(&path, "dos");
    fastrand::Rng::with_seed(1).fill(&mut noise);
    disk::write(&path, disk::IMAGE_MIB * disk::MIB, &noise);
    let (first, leader) = site.replica("first", SHORT, false);
    first.leads().await;
    let (second, standby) = site.replica("second", LONG, false);
    second.stands_by().await;
    site.service.lead_to(leader.tls);

    let bmc = world.server_with(1, |server| server.drives[0] = DriveSpec::new(Bus::Sata, 128, "ROOT")).await;
    bmc.server(0).set_agent(AgentFault::StallsDisks);
    let host = world.create("host", with(spec(&bmc), world.image("large.raw"))).await;
    // By then it has the head of the image.
    host.is_busy("Checking the disks").await;

    drop(first);
    site.service.lead_to(standby.tls);
    second.leads().await;
    bmc.server(0).set_agent(AgentFault::None);
    host.reaches("provisioned").await;
    let written = disk::read(&bmc.server(0).disk(0), disk::IMAGE_MIB * disk::MIB, noise.len() as u64);
    assert!(written == noise, "the disk differs from the image");
    let log = second.log();
    assert!(log.contains("resuming an image") && !log.contains("giving the agent an order"));
}

#[tokio::test]
async fn a_leader_that_is_stopped_hands_over_its_hosts_and_machines() {
    let site = Site::new(World::stopped_with_machine_api().await).await;
    let world = &site.world;
    let (first, leader) = site.replica("first", LONG, true);
    first.leads().await;
    let (second, standby) = site.replica("second", LONG, true);
    second.stands_by().await;
    site.service.lead_to(standby.tls);

    let bmc = world.server_with(1, |server| server.boot_server = Some(standby.plain)).await;
    let by_ipxe = at(&bmc.address(0).replace("redfish-virtualmedia", "redfish"));
    let host = world.create("host", with(spec(&bmc), by_ipxe)).await;
    host.reaches("available").await;
    assert_eq!(boots(&bmc), ["network"]);
    // The relay gives neither listener the routes of the other.
    let script = format!("/ipxe/{}", mac(&bmc));
    let trusting = reqwest::Client::builder().no_proxy().tls_danger_accept_invalid_certs(true).build().unwrap();
    for listeners in [&leader, &standby] {
        let request = trusting.get(format!("https://{}{script}", listeners.tls)).header("rackwright-relay", "guess");
        assert_eq!(request.send().await.unwrap().status(), 404);
        assert_eq!(get(listeners.plain, "/agent/v1/images/any").await.unwrap().0, 404);
    }

    // A write that is never answered does not keep the Lease.
    bmc.inject(Fault::new(Effect::ActThenHang).method("POST").path("Reset").times(1));
    let resets = bmc.server(0).resets().len();
    host.edit(json!({ "online": true })).await;
    eventually("power", async || bmc.server(0).powered_on()).await;
    let (answer, ()) = tokio::join!(
        async {
            first.says("stopping").await;
            get(standby.plain, &script).await
        },
        async {
            first.signal(Signal::TERM);
            second.leads().await;
        }
    );
    assert_eq!(answer.unwrap().0, 200);
    first.stop().await;
    host.shows_power(true).await;
    assert_eq!(bmc.server(0).resets().len(), resets + 1);
    let choosy = world.template(json!({ "hostSelector": { "matchLabels": { "no": "such" } } }));
    world.members(&world.machine_set("workers", 1, choosy).await, 1).await;

    second.stop().await;
    assert_eq!(holder(world).await, Value::Null);
}

#[tokio::test]
async fn a_leader_that_was_frozen_past_its_lease_sends_nothing_when_it_wakes() {
    let site = Site::new(World::stopped().await).await;
    let world = &site.world;
    let (first, sleeper) = site.replica("first", SHORT, false);
    first.leads().await;
    let (second, _) = site.replica("second", LONG, false);
    second.stands_by().await;
    site.service.lead_to(sleeper.tls);
    let (busy, idle) = (world.server(1).await, world.server(2).await);
    let hosts = [
        world.create("powering", spec(&busy)).await,
        world.create("writing", with(spec(&idle), json!({ "online": true }))).await,
    ];
    for host in &hosts {
        host.reaches("available").await;
    }
    hosts[0].shows_power(false).await;

    // The order waits for an agent that cannot call, and the write for a BMC that is busy.
    let orders = || first.log().matches("giving the agent an order").count();
    let (earlier_orders, earlier_writes) = (orders(), busy.writes());
    let body = json!({ "error": { "@Message.ExtendedInfo": [{ "MessageId": "IDRAC.2.8.SYS518" }] } }).to_string();
    let not_now = Effect::Body { status: 503, content_type: "application/json".into(), body };
    busy.inject(Fault::new(not_now).method("POST").path("Reset"));
    site.service.lead_to(None);
    hosts[0].edit(json!({ "online": true })).await;
    hosts[1].edit(world.image("disk.qcow2")).await;
    eventually("both pending", async || orders() > earlier_orders && busy.writes() > earlier_writes).await;
    first.signal(Signal::STOP);

    // So that the new leader sends nothing either.
    for host in &hosts {
        host.annotate(PAUSED, Some("")).await;
    }
    site.service.lead_to(sleeper.tls);
    second.leads().await;
    a_while().await;
    busy.clear_faults();
    let state = async || (busy.writes(), idle.writes(), contents(&idle), holder(world).await, hosts[0].version().await);
    let before = state().await;
    first.signal(Signal::CONT);
    first.stands_by().await;
    a_while().await;
    assert_eq!(state().await, before);
    assert!(!busy.server(0).powered_on() && first.log().contains("starting afresh"));

    // The agent was not dismissed, and now reaches the new leader through the old.
    for host in &hosts {
        host.annotate(PAUSED, None).await;
    }
    hosts[0].shows_power(true).await;
    hosts[1].reaches("provisioned").await;
    assert_eq!(boots(&idle), ["cd", "disk"]);
    for host in &hosts {
        assert_no_warning(host).await;
    }
}
