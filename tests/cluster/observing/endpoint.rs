//! Who may scrape, over what TLS, and what a replica shows that does not lead.

use reqwest::tls::{Certificate, Version};

use super::*;

#[tokio::test]
async fn a_replica_that_may_not_write_still_checks_its_callers_and_reports_no_fleet() {
    let mut world = World::stopped().await;
    let scraper = Scraper::of(&mut world);
    let (built, output) = world.cluster().kubectl("admin", &["kustomize", "config/monitoring"]);
    assert!(built && output.contains("name: rackwright-dashboard"), "{output}");
    let now = format!("{:.6}", jiff::Timestamp::now());
    let term = json!({ "spec": { "holderIdentity": "metal3", "leaseDurationSeconds": 3600, "renewTime": now } });
    let lease = world.objects("coordination.k8s.io/v1", "Lease").create("baremetal-operator", term).await;
    let bmc = world.bmc(1).await;
    let host = world.create("host", with(spec(&bmc), json!({ "online": true }))).await;
    world.flags.push("--metrics-host-labels=false".into());
    world.start();

    let scrape = scraper.until("rackwright_leader", 0.0).await;
    assert!(!scrape.has("rackwright_hosts") && !scrape.has("rackwright_hosts_in_conflict"));
    world.kubectl(&["create", "serviceaccount", "bystander"]);
    let bystander = world.kubectl(&["create", "token", "bystander"]);
    for (token, status) in
        [(None, 401), (Some("mistyped"), 401), (Some(bystander.trim()), 403), (Some(scraper.token.as_str()), 200)]
    {
        let request = token.iter().fold(scraper.client.get(scraper.url()), |request, token| request.bearer_auth(token));
        let reply = request.send().await.unwrap();
        assert_eq!(reply.status(), status);
        assert_eq!(reply.text().await.unwrap().contains("rackwright_leader 0"), status == 200);
        assert!(token.is_none_or(|token| !world.log().contains(token)));
    }

    lease.edit(json!({ "holderIdentity": "" })).await;
    host.reaches("available").await;
    host.shows_power(true).await;
    let scrape = scraper.until(r#"rackwright_hosts{state="available",error_type="none"}"#, 1.0).await;
    for series in [
        "rackwright_leader",
        r#"metal3_operation_power_change_total{on_off="on"}"#,
        "metal3_operation_register_duration_seconds_count",
    ] {
        assert_eq!(scrape.value(series), Some(1.0), "{series}");
    }
    assert!(!scrape.0.contains("host=") && !scrape.0.contains("namespace="), "{}", scrape.0);
    scrape.assert_well_formed();
}

#[tokio::test]
async fn a_given_certificate_is_served_and_renewed_and_old_tls_can_be_refused() {
    let mut world = World::stopped().await;
    let scraper = Scraper::of(&mut world);
    let dir = world.dir.path().to_owned();
    let issue = || {
        let made = rcgen::generate_simple_self_signed([scraper.address.ip().to_string()]).unwrap();
        fs::write(dir.join("tls.crt"), made.cert.pem()).unwrap();
        fs::write(dir.join("tls.key"), made.signing_key.serialize_pem()).unwrap();
        Certificate::from_der(made.cert.der()).unwrap()
    };
    let connects = async |trusted: &Certificate, newest: Version| {
        let client = client().tls_certs_only([trusted.clone()]).tls_version_max(newest).build().unwrap();
        client.get(scraper.url()).send().await.is_ok()
    };
    let first = issue();
    world.flags = vec![format!("--metrics-cert-dir={}", dir.display()), "--tls-min-version=TLS13".into()];
    world.start();
    eventually("the certificate", async || connects(&first, Version::TLS_1_3).await).await;
    assert!(!connects(&first, Version::TLS_1_2).await);
    let second = issue();
    eventually("the new certificate", async || connects(&second, Version::TLS_1_3).await).await;
}
