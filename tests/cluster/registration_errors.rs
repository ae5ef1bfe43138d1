//! Each cause of a failed registration has its own words, and clears with its cause.

use rackwright::lab::Authority;

use crate::support::*;

const ERROR: &str = "registration error";

fn body(content_type: &str, body: &str) -> Fault {
    Fault::new(Effect::Body { status: 200, content_type: content_type.into(), body: body.into() })
}

#[tokio::test]
async fn each_cause_has_its_own_message() {
    let mut world = World::new().await;
    crate::metal3_schema::drop_validation(&mut world).await;
    world.put_secret("no-key", json!({ "username": "admin" })).await;
    world.put_secret("blank", json!({ "username": " \n", "password": "password" })).await;
    let mut bmcs = Vec::new();
    for n in 0..24 {
        bmcs.push(match n {
            0 => world.chassis([100, 101], Behaviour::default()).await,
            1 => world.chassis([102, 103], Behaviour::default()).await,
            2 => world.bmc_with(n, |bmc| bmc.behaviour.password_change_required = true).await,
            3 => {
                let certificate = Authority::new().unwrap().issue(&[&world.loopback.ip().to_string()]).unwrap();
                world.bmc_with(n, |bmc| bmc.tls = Some(certificate)).await
            }
            4 => world.bmc_with(n, |bmc| bmc.tls = Some(world.authority.issue(&["elsewhere.test"]).unwrap())).await,
            _ => world.bmc(n).await,
        });
    }
    bmcs[5].unplug().await;
    bmcs[6].inject(body("text/html", "<html>It works!</html>"));
    bmcs[7].inject(Fault::new(Effect::Hang));
    bmcs[8].inject(Fault::new(Effect::Endless).path("Systems"));
    bmcs[20].inject(Fault::new(Effect::Body {
        status: 403,
        content_type: "text/html".into(),
        body: "Forbidden".into(),
    }));
    bmcs[21].inject(Fault::new(Effect::Redirect(format!("https://{}/redfish/v1/", world.loopback.ip()))));
    let bulky = json!({ "Members": (0..3).map(|n| json!({ "@odata.id": format!("/redfish/v1/EthernetInterfaces/{n}") })).collect::<Vec<_>>(), "Padding": "x".repeat(2 << 20) });
    bmcs[22].inject(body("application/json", &bulky.to_string()).path("EthernetInterfaces"));
    let mute = std::net::TcpListener::bind(world.loopback).unwrap();
    let secret = |name: &str| json!({ "bmc": { "credentialsName": name } });
    let systems = "/redfish/v1/Systems/1, /redfish/v1/Systems/2";
    // No resolver is asked about a label of over 63 characters.
    let unknown_name = "n".repeat(64);

    let cases = [
        (
            at(&bmcs[0].address(0).replace("Systems/1", "Systems/7")),
            format!(
                "has no system /redfish/v1/Systems/7; set the path in spec.bmc.address to one that it has: {systems}"
            ),
        ),
        (
            at(&format!("redfish+http://{}", bmcs[1].addr())),
            format!("has several systems that can be reset; add one to spec.bmc.address: {systems}"),
        ),
        (json!({}), "password be changed first".into()),
        (json!({}), "certificate that is not trusted (its issuer is unknown)".into()),
        (json!({}), "certificate that is not trusted (it is for another name)".into()),
        (json!({}), "the port is closed".into()),
        (json!({}), "is not a Redfish service".into()),
        (json!({}), "did not answer within 20 s".into()),
        (json!({}), "a reply of more than 4 MiB".into()),
        (at(&bmcs[9].address(0).replace("+http", "")), "does not speak TLS".into()),
        (at(&format!("redfish://{unknown_name}")), "was not found in DNS".into()),
        (at("redfish://[::1/redfish"), "spec.bmc.address is malformed".into()),
        (at("ilo4://127.0.0.1"), "unknown scheme \"ilo4\"".into()),
        (at("ipmi://127.0.0.77?privilegelevel=root"), "has an unknown privilegelevel".into()),
        (
            json!({ "bootMACAddress": "52:54:00:ee:5e" }),
            "spec.bootMACAddress \"52:54:00:ee:5e\" is not a MAC address".into(),
        ),
        (secret("absent"), format!("the Secret absent does not exist in namespace {}", world.namespace)),
        (secret("no-key"), "the Secret no-key has no key password".into()),
        (secret("blank"), "the Secret blank has an empty username".into()),
        (secret("../../default/secrets/bmc"), "not a valid name".into()),
        (json!({ "hardwareProfile": "hp" }), "spec.hardwareProfile must be".into()),
        (json!({}), "is not a Redfish service (/redfish/v1/ answered 403)".into()),
        (json!({}), "redirects to HTTPS; remove +http".into()),
        (json!({}), "over 4 MiB of them".into()),
        (at(&format!("redfish://{}", mute.local_addr().unwrap())), "did not answer within 10 s".into()),
    ];
    let mut hosts = Vec::new();
    for (n, (changes, _)) in cases.iter().enumerate() {
        hosts.push(
            world
                .create(&format!("case-{n}"), with(with(spec(&bmcs[n]), json!({ "online": true })), changes.clone()))
                .await,
        );
    }

    // None of them holds up a sound host, nor is the one whose BMC hangs blank in the meantime.
    let sound = world.bmc(50).await;
    world.provisioned("sound", &sound).await;
    hosts[7].until("registering", |host| host["status"]["provisioning"]["state"] == "registering").await;
    for ((host, (_, words)), bmc) in hosts.iter().zip(&cases).zip(&bmcs) {
        let status = host.fails(ERROR, words).await;
        assert_eq!((&status["provisioning"]["state"], bmc.writes()), (&json!("registering"), 0));
        assert_eq!(Host::condition(&status, "Manageable")["reason"], "RegistrationFailed");
    }
    hosts[15].has_event("Warning BMCCredentialError").await;
}

#[tokio::test]
async fn an_error_stays_through_retries_and_clears_unaided() {
    let world = World::new().await;
    let bmc = world.bmc(1).await;
    bmc.unplug().await;
    let host = world.create("host", spec(&bmc)).await;
    let message = host.fails(ERROR, "the port is closed").await["errorMessage"].take();
    let version = host.version().await;
    host.until("a second try", |host| host["status"]["errorCount"].as_i64() >= Some(2)).await;
    assert!(host.versions_since(&version).await.iter().all(|host| host["status"]["errorMessage"] == message));
    assert_eq!(host.events().await.len(), 1);

    bmc.plug_in().await.unwrap();
    let status = host.reaches("available").await;
    assert_eq!((&status["errorCount"], &status["errorType"]), (&json!(0), &Value::Null));
}

#[tokio::test]
async fn a_correction_does_not_wait_for_a_bmc_that_hangs() {
    let world = World::new().await;
    let (hanging, sound) = (world.bmc(1).await, world.bmc(2).await);
    hanging.inject(Fault::new(Effect::Hang));
    let host = world.create("host", spec(&hanging)).await;
    eventually("a request", async || !hanging.requests().is_empty()).await;
    host.edit(spec(&sound)).await;
    host.reaches("available").await;
    assert!(host.events().await.iter().all(|event| event.starts_with("Normal")));
}

#[tokio::test]
async fn a_host_that_cannot_be_read_says_so_and_stalls_nobody() {
    let mut world = World::stopped().await;
    world.spoiled = true;
    // As a later Metal3 might: a value that this version does not know.
    let format = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/bootMode/enum/-";
    let patch = json!([{ "op": "add", "path": format, "value": "quantum" }]).to_string();
    world.kubectl(&["patch", "crd", "baremetalhosts.metal3.io", "--type=json", "-p", &patch]);
    a_while().await;
    let (first, second, third) = (world.bmc(1).await, world.bmc(2).await, world.bmc(3).await);
    let odd = world.create("odd", with(world.iso_spec(&first), json!({ "bootMode": "quantum" }))).await;
    let annotations = json!({ "annotations": { "baremetalhost.metal3.io/status": "{\"provisioning\":" } });
    let torn = world
        .host_in(&world.namespace, "torn")
        .create(json!({ "metadata": annotations, "spec": world.iso_spec(&third) }))
        .await;
    world.start();

    world.provisioned("sound", &second).await;
    odd.fails(ERROR, "spec.bootMode cannot be read").await;
    torn.fails(ERROR, "baremetalhost.metal3.io/status is not a JSON object").await;
    assert!(first.requests().is_empty() && third.requests().is_empty());
    odd.edit(json!({ "bootMode": "UEFI" })).await;
    odd.reaches("provisioned").await;
}
