//! The Redfish client against BMCs with habits and faults.

use futures::future::join_all;
use rackwright::lab::Authority;

use crate::support::*;

#[tokio::test]
async fn every_kind_of_bmc_is_provisioned_and_deprovisioned() {
    let world = World::new().await;
    let trusted = world.authority.issue(&[&world.loopback.ip().to_string()]).unwrap();
    let untrusted = Authority::new().unwrap().issue(&["elsewhere.test"]).unwrap();
    type Change<'a> = &'a dyn Fn(&mut BmcSpec);
    let kinds: [(&str, Change); 11] = [
        ("basic-only", &|bmc| bmc.behaviour.sessions = false),
        ("no-free-session", &|bmc| bmc.behaviour.session_limit = Some(0)),
        ("etags", &|bmc| (bmc.behaviour.require_if_match, bmc.behaviour.media_by_patch) = (true, true)),
        ("paging", &|bmc| bmc.behaviour.page_size = Some(1)),
        ("tasks", &|bmc| bmc.behaviour.tasks = true),
        ("manager-media", &|bmc| bmc.behaviour.media_under_manager = true),
        ("action-info", &|bmc| {
            bmc.behaviour.reset_types_in_action_info = true;
            bmc.behaviour.reset_types = vec!["ForceOn".into(), "ForceOff".into()];
        }),
        ("ipv6", &|bmc| bmc.listen = "[::1]:0".parse().unwrap()),
        ("trusted-tls", &|bmc| bmc.tls = Some(trusted.clone())),
        ("unverified-tls", &|bmc| bmc.tls = Some(untrusted.clone())),
        ("no-path", &|bmc| {
            bmc.servers.insert(0, ServerSpec { id: "HGX".into(), resettable: false, ..ServerSpec::numbered(99) })
        }),
    ];
    let world = &world;
    join_all((1..).zip(kinds).map(async |(n, (name, change))| {
        let bmc = world.bmc_with(n, |bmc| (bmc.servers[0].powered_on = true, change(bmc)).1).await;
        let server = bmc.server(usize::from(name == "no-path"));
        let address = if name == "no-path" { format!("ilo5-virtualmedia+http://{}/", bmc.addr()) } else { bmc.address(0) };
        let details = json!({ "address": address, "credentialsName": "bmc", "disableCertificateVerification": name == "unverified-tls" });
        let host = world.create(name, with(json!({ "bmc": details, "bootMode": "legacy" }), world.live_iso())).await;

        let hardware = host.reaches("provisioned").await["hardware"].take();
        assert_eq!((&hardware["cpu"]["count"], hardware["nics"].as_array().unwrap().len()), (&json!(32), 2), "{name}");
        assert_eq!(server.boots(), [Boot::Cd { url: world.files.url("live.iso") }], "{name}");
        assert_eq!(server.boot_override().mode, "Legacy", "{name}");
        host.edit(json!({ "image": null, "online": false })).await;
        host.reaches("available").await;
        assert_eq!((server.powered_on(), server.media(), bmc.failed_logins()), (false, None, 0), "{name}");
        assert!(bmc.logins() <= 1 && host.events().await.iter().all(|event| event.starts_with("Normal")), "{name}");
    }))
    .await;
}

#[tokio::test]
async fn a_session_is_kept_renewed_and_closed_and_a_poll_is_one_request() {
    let mut world = World::new().await;
    let bmc = world.bmc(1).await;
    let host = world.available("host", &bmc).await;
    let poll = async || {
        let requests = bmc.requests().len();
        host.nudge().await;
        eventually("a poll", async || bmc.requests().len() > requests).await;
        a_while().await;
        bmc.requests().len() - requests
    };
    // This one may be counted with the last of the work that made the host available.
    poll().await;
    assert_eq!((poll().await, bmc.logins()), (1, 1));

    bmc.expire_sessions();
    host.edit(json!({ "online": true })).await;
    host.shows_power(true).await;
    assert_eq!((bmc.logins(), bmc.open_sessions()), (2, 1));
    assert!(host.events().await.iter().all(|event| event.starts_with("Normal")));

    world.stop().await;
    assert_eq!(bmc.open_sessions(), 0);
}

#[tokio::test]
async fn passing_faults_and_lost_replies_repeat_no_write() {
    let world = World::new().await;
    let bmc = world.bmc_with(1, |bmc| bmc.servers[0].powered_on = true).await;
    bmc.inject(Fault::new(Effect::Status { code: 503, retry_after: Some(1) }).method("GET").path("Systems").times(2));
    bmc.inject(Fault::new(Effect::ActThenDrop).method("GET").path("Processors").times(1));
    bmc.inject(Fault::new(Effect::Status { code: 412, retry_after: None }).method("PATCH").times(1));
    bmc.inject(Fault::new(Effect::ActThenDrop).method("POST").path("Actions"));
    let host = world.provisioned("host", &bmc).await;
    assert_eq!(bmc.server(0).resets(), ["ForceOff", "On"]);
    assert_eq!((bmc.server(0).boots().len(), world.files.fetches()), (1, 1));
    assert!(host.events().await.iter().all(|event| event.starts_with("Normal")));
}

#[tokio::test]
async fn a_failed_task_or_an_ignored_patch_is_not_taken_for_success() {
    let world = World::new().await;
    let (tasks, deaf) = (world.bmc_with(1, |bmc| bmc.behaviour.tasks = true).await, world.bmc(2).await);
    let typo = json!({ "image": { "url": world.files.url("typo.iso") } });
    world.create("tasks", with(world.iso_spec(&tasks), typo)).await.fails("provisioning error", "typo.iso").await;
    deaf.inject(
        Fault::new(Effect::Body { status: 200, content_type: "application/json".into(), body: "{}".into() })
            .method("PATCH"),
    );
    world
        .create("deaf", world.iso_spec(&deaf))
        .await
        .fails("provisioning error", "did not keep the boot override")
        .await;
    assert!(tasks.server(0).boots().is_empty() && deaf.server(0).boots().is_empty());
}

#[tokio::test]
async fn nothing_is_sent_to_another_origin_and_loops_end() {
    let world = World::new().await;
    let thief = world.bmc(99).await;
    let away = format!("//{}/redfish/v1/Systems/1", thief.addr());
    let json = |body: Value| {
        Fault::new(Effect::Body { status: 200, content_type: "application/json".into(), body: body.to_string() })
    };
    let circle = json!({ "Members": [], "Members@odata.nextLink": "/redfish/v1/Systems?page=2" });
    let cases = [
        (Fault::new(Effect::Redirect(format!("http:{away}"))).method("POST"), "another origin"),
        (Fault::new(Effect::Redirect(format!("http:{away}"))).path("Systems"), "another origin"),
        (json(json!({ "RedfishVersion": "1", "Links": { "Sessions": { "@odata.id": away } } })), "another origin"),
        (json(json!({ "Members": [{ "@odata.id": away }] })).path("EthernetInterfaces"), "another origin"),
        (Fault::new(Effect::Redirect("/redfish/v1/Systems".into())).path("Systems"), "more than 5 redirects"),
        (json(circle).path("Systems"), "it lists none"),
    ];
    for (n, (fault, words)) in (1..).zip(cases) {
        let bmc = world.bmc(n).await;
        bmc.inject(fault);
        world.create(&format!("case-{n}"), spec(&bmc)).await.fails("registration error", words).await;
    }
    assert!(thief.requests().is_empty());
}

#[tokio::test]
async fn one_resource_that_is_refused_neither_condemns_the_password_nor_leaks_sessions() {
    let world = World::new().await;
    for (n, sessions, code) in [(1, true, 401), (2, true, 403), (3, false, 403)] {
        let bmc = world.bmc_with(n, |bmc| bmc.behaviour.sessions = sessions).await;
        bmc.inject(Fault::new(Effect::Status { code, retry_after: None }).path("Drives"));
        let status = world.available(&format!("host-{n}"), &bmc).await.status().await;
        assert!(Host::condition(&status, "Warning")["message"].as_str().unwrap().contains("(Drives)"), "{status}");
        eventually("one session", async || bmc.open_sessions() == usize::from(sessions)).await;
    }
}
