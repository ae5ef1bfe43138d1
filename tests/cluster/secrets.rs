//! Credentials: few tries, quick notice of changes, no leaks, and one owner.

use sha2::{Digest, Sha256};

use crate::support::*;

const ERROR: &str = "registration error";

#[tokio::test]
async fn a_wrong_password_is_tried_at_most_twice_however_many_hosts_and_restarts() {
    let mut world = World::new().await;
    for (n, sessions) in [(0, true), (1, false)] {
        let name = format!("wrong-{n}");
        world.put_secret(&name, json!({ "username": "admin", "password": "hunter2-wrong" })).await;
        let behaviour = Behaviour { sessions, lockout_after: Some(3), ..Behaviour::default() };
        let bmc = world.chassis(n * 10 + 1..=n * 10 + 6, behaviour).await;
        let mut hosts = Vec::new();
        for index in 0..6 {
            let spec = json!({ "online": false, "bmc": { "address": bmc.address(index), "credentialsName": name } });
            hosts.push(world.create(&format!("sled-{n}-{index}"), spec).await);
        }
        for host in &hosts {
            host.fails(ERROR, &format!("rejected the user name or password; correct the Secret {name}")).await;
        }
        for _ in 0..2 {
            world.restart();
            hosts[0].nudge().await;
            world.kubectl(&[
                "annotate",
                "--overwrite",
                "secret",
                &name,
                &format!("example.com/touched={}", fastrand::u64(..)),
            ]);
            a_while().await;
        }
        assert!((1..=2).contains(&bmc.failed_logins()), "{}", bmc.failed_logins());
        let status = hosts[0].status().await;
        assert_eq!(
            (&status["triedCredentials"]["credentials"]["name"], &status["goodCredentials"]),
            (&json!(name), &Value::Null)
        );

        world.put_secret(&name, json!({ "username": "admin\n", "password": " password\r\n" })).await;
        for host in &hosts {
            let status = host.reaches("available").await;
            assert_eq!(status["goodCredentials"], status["triedCredentials"]);
        }
    }
}

#[tokio::test]
async fn a_created_or_rotated_secret_is_noticed_and_moves_no_provisioned_host() {
    let world = World::new().await;
    let bmc = world.bmc(1).await;
    let host = world.create("host", with(world.iso_spec(&bmc), json!({ "bmc": { "credentialsName": "late" } }))).await;
    host.fails(ERROR, "does not exist").await;
    world.put_secret("late", json!({ "username": "admin", "password": "password" })).await;
    host.reaches("provisioned").await;

    world.put_secret("late", json!({ "password": "rotated" })).await;
    let status = host.fails("provisioned registration error", "rejected the user name or password").await;
    assert_eq!(status["provisioning"]["state"], "provisioned");
    assert_ne!(status["goodCredentials"], status["triedCredentials"]);

    // Mended on the BMC's side: any change to the Secret's data is the signal to try again.
    bmc.set_password("rotated");
    world.put_secret("late", json!({ "retry": "1" })).await;
    host.reaches("provisioned").await;
    eventually("the old session closed", async || bmc.open_sessions() == 1).await;
    assert_eq!(bmc.server(0).boots().len(), 1);
}

#[tokio::test]
async fn a_password_reaches_no_log_status_or_event() {
    let world = World::new().await;
    world.put_secret("bmc", json!({ "password": "s3cr3t-calvin" })).await;
    let bmc = world.bmc_with(1, |bmc| bmc.password = "s3cr3t-calvin".into()).await;
    let body = json!({ "error": { "message": "no s3cr3t-calvin\u{1b}[2J\nhere" } }).to_string();
    bmc.inject(Fault::new(Effect::Body { status: 500, content_type: "application/json".into(), body }).path("Systems"));
    let echoed = world.create("echoed", spec(&bmc)).await;
    let inline = json!({ "online": false, "bmc": { "address": "redfish://admin:s3cr3t-calvin@127.0.0.1:1", "credentialsName": "bmc" } });
    let inline = world.create("inline", inline).await;

    for (host, words) in [(echoed, "no *** [2J here"), (inline, "contains a user name or password")] {
        host.fails(ERROR, words).await;
        host.has_event("Warning").await;
        let object = host.get().await;
        let shown = format!("{} {} {:?} {}", object["status"], object["metadata"], host.events().await, world.log());
        assert!(!shown.contains("s3cr3t"), "{shown}");
    }
}

#[tokio::test]
async fn a_shared_secret_has_one_owner_that_is_handed_on_until_the_last_user_goes() {
    let world = World::new().await;
    let bmc = world.chassis(1..=8, Behaviour::default()).await;
    let mut hosts = Vec::new();
    for n in 0..8 {
        hosts.push(
            world
                .create(
                    &format!("sled-{n}"),
                    json!({ "online": false, "bmc": { "address": bmc.address(n), "credentialsName": "bmc" } }),
                )
                .await,
        );
    }
    let secret = async || json!(world.secrets().get("bmc").await.unwrap().metadata);
    let mut versions = Vec::new();
    for host in &hosts {
        versions.push(host.reaches("available").await["goodCredentials"]["credentialsVersion"].take());
    }
    let marked = secret().await;
    assert!(versions.iter().all(|version| *version == marked["resourceVersion"]), "written once: {versions:?}");
    assert_eq!(marked["labels"]["environment.metal3.io"], "baremetal");

    while !hosts.is_empty() {
        let secret = secret().await;
        assert_eq!(secret["finalizers"], json!(["baremetalhost.metal3.io/secret"]));
        assert_eq!(secret["ownerReferences"].as_array().unwrap().len(), 1);
        let owner =
            hosts.remove(hosts.iter().position(|host| secret["ownerReferences"][0]["name"] == host.name).unwrap());
        owner.delete().await;
        owner.goes().await;
    }
    let released = secret().await;
    assert!(
        released["finalizers"].is_null() && released["ownerReferences"][0]["kind"] == "BareMetalHost",
        "{released}"
    );
}

#[tokio::test]
async fn a_secret_that_a_host_stops_using_is_given_back() {
    let world = World::new().await;
    let bmc = world.bmc(1).await;
    let host = world.available("host", &bmc).await;
    world.put_secret("new", json!({ "username": "admin", "password": "password" })).await;
    host.edit(json!({ "bmc": { "credentialsName": "new" } })).await;
    let marks = async |name| {
        let meta = world.secrets().get(name).await.unwrap().metadata;
        meta.finalizers.unwrap_or_default().len() + meta.owner_references.unwrap_or_default().len()
    };
    eventually("the marks moved", async || (marks("bmc").await, marks("new").await) == (0, 2)).await;
}

#[tokio::test]
async fn a_login_that_gets_no_clear_answer_is_not_tried_a_third_time() {
    let world = World::new().await;
    let page = Effect::Body { status: 200, content_type: "text/html".into(), body: "<form>".into() };
    for (n, effect) in (1..).zip([Effect::Status { code: 400, retry_after: None }, Effect::ActThenDrop, page]) {
        let bmc = world.bmc(n).await;
        // Everything but the service root.
        bmc.inject(Fault::new(effect).path("/redfish/v1/S"));
        let host = world.create(&format!("host-{n}"), spec(&bmc)).await;
        host.fails(ERROR, "twice gave no clear answer to a login").await;
        host.nudge().await;
        a_while().await;
        assert_eq!(bmc.requests().iter().filter(|request| request.path.contains("/v1/S")).count(), 2);
    }
}

#[tokio::test]
async fn a_password_that_has_worked_is_not_held_back_by_a_passing_fault() {
    let mut world = World::new().await;
    let status = |code| Fault::new(Effect::Status { code, retry_after: None });
    let dropped = || Fault::new(Effect::ActThenDrop);
    let cases = [
        (true, vec![dropped().method("POST").times(2)]),
        (true, vec![status(400).method("POST").times(1), dropped().path("Systems").times(1)]),
        (false, vec![status(401).path("Systems").skip(1).times(1)]),
    ];
    for (n, (sessions, faults)) in (1..).zip(cases) {
        let bmc = world.bmc_with(n, |bmc| bmc.behaviour.sessions = sessions).await;
        let host = world.available(&format!("host-{n}"), &bmc).await;
        world.kill();
        faults.into_iter().for_each(|fault| bmc.inject(fault));
        host.edit(json!({ "online": true })).await;
        world.start();
        host.shows_power(true).await;
    }
}

#[tokio::test]
async fn a_password_changed_on_the_bmc_is_tried_at_most_twice() {
    let world = World::new().await;
    for (n, sessions) in [(1, true), (2, false)] {
        let bmc = world.bmc_with(n, |bmc| bmc.behaviour.sessions = sessions).await;
        let host = world.available(&format!("host-{n}"), &bmc).await;
        bmc.set_password("changed");
        bmc.expire_sessions();
        host.nudge().await;
        host.fails(ERROR, "rejected the user name or password").await;
        host.nudge().await;
        a_while().await;
        assert!((1..=2).contains(&bmc.failed_logins()), "{}", bmc.failed_logins());
    }
}

#[tokio::test]
async fn a_rejected_password_saved_another_way_is_not_tried_again_even_after_an_upgrade() {
    let mut world = World::new().await;
    world.put_secret("bmc", json!({ "password": "wrong\n", "note": "a\nb" })).await;
    let bmc = world.bmc(1).await;
    let host = world.create("host", spec(&bmc)).await;
    host.fails(ERROR, "rejected the user name or password").await;
    let tries = bmc.failed_logins();
    let is_seen = async |world: &World| {
        let version = json!(world.secrets().get("bmc").await.unwrap().metadata.resource_version);
        host.until("the Secret seen", |host| host["status"]["triedCredentials"]["credentialsVersion"] == version).await;
        a_while().await;
    };

    world
        .put_secret("bmc", json!({ "username": "\u{feff}admin", "password": "wrong\r\n", "note": "a\r\nb\r\n" }))
        .await;
    is_seen(&world).await;
    assert_eq!(bmc.failed_logins(), tries);

    // Earlier releases recorded a digest of the bytes.
    world.kill();
    let secret = world.secrets().get("bmc").await.unwrap();
    let digest = hex::encode(&Sha256::digest(json!([secret.metadata.uid, secret.data]).to_string())[..4]);
    let record = with(host.record().await, json!({ "rejectedLogin": { "secretDigest": digest } }));
    host.annotate("rackwright.dev/record", Some(&record.to_string())).await;
    world.kubectl(&["annotate", "secret", "bmc", "example.com/touched=1"]);
    world.start();
    is_seen(&world).await;
    assert_eq!(bmc.failed_logins(), tries);
}

#[tokio::test]
async fn secrets_saved_another_way_cause_no_login_and_no_boot() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    let save = async |end: &str, reversed: bool| {
        let file = |mut lines: [&str; 2]| {
            lines.rotate_left(reversed.into());
            lines.join(end) + end
        };
        let links = format!("links: [{{id: a, type: phy, ethernet_mac_address: '{}'}}]", mac(&bmc));
        let data = json!({
            "userData": format!("#cloud-config{end}{}", file(["hostname: a", "timezone: UTC"])),
            "metaData": file(["rack: 7", "row: 2"]),
            "networkData": file([&links, "networks: [{id: n, link: a, type: ipv4_dhcp}]"]),
        });
        world.put_secret("data", data).await;
        world
            .put_secret("bmc", json!({ "username": format!("admin{end}"), "password": format!("password{end}") }))
            .await;
        json!(world.secrets().get("bmc").await.unwrap().metadata.resource_version)
    };
    let rewrite = async |host: &Host, end: &str, reversed: bool| {
        let (writes, version) = (bmc.writes(), save(end, reversed).await);
        host.until("the Secret seen", |host| host["status"]["goodCredentials"]["credentialsVersion"] == version).await;
        a_while().await;
        assert_eq!((bmc.logins(), bmc.writes()), (1, writes));
    };
    save("\n", false).await;
    let data = json!({ "name": "data" });
    let named = json!({
        "online": true, "preprovisioningNetworkDataName": "data", "userData": data, "metaData": data, "networkData": data,
    });
    let host = world.create("host", with(spec(&bmc), named)).await;
    host.reaches("available").await;

    rewrite(&host, "\r\n", true).await;
    host.edit(world.image("disk.qcow2")).await;
    host.reaches("provisioned").await;
    rewrite(&host, "\n", false).await;
    assert_eq!(boots(&bmc), ["cd", "disk"]);
}
