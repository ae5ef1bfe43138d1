//! The figures of a real run.

use super::*;

/// Those that a host's life does not move here are checked for their names.
const METAL3_OTHERS: [&str; 8] = [
    "metal3_reconcile_error_total",
    "metal3_credentials_unhandled_error_total",
    "metal3_delete_without_deprovisioning_total",
    "metal3_delete_without_powering_off_total",
    "metal3_provisioner_not_ready_total",
    "metal3_waiting_for_preprov_image_total",
    "metal3_delayed__provisioning_total",
    "metal3_delayed__deprovisioning_total",
];

#[tokio::test]
async fn what_happens_to_hosts_is_counted_once_and_a_deleted_host_leaves_no_series() {
    let mut world = World::stopped().await;
    let scraper = Scraper::of(&mut world);
    world.start_with_ramdisk(&[]);
    let (bmc, other) = (world.server(1).await, world.bmc(2).await);
    // At the login, so it is an error of the host's, which passes.
    bmc.inject(Fault::new(Effect::Status { code: 503, retry_after: Some(1) }).method("GET").times(1));
    let host = world.installed("host", &bmc).await;
    world.create("copy", spec(&bmc)).await.fails("registration error", "host").await;
    world.create("bare", json!({ "online": false })).await.reaches("unmanaged").await;
    let locked_out =
        world.create("locked-out", with(spec(&other), json!({ "bmc": { "credentialsName": "late" } }))).await;
    locked_out.fails("registration error", "does not exist").await;

    let own = format!(r#"namespace="{}",host="host""#, world.namespace);
    let scrape = scraper.until(r#"metal3_host_error_total{error_type="RegistrationError"}"#, 3.0).await;
    let path = ["", "registering", "inspecting", "preparing", "available", "provisioning", "provisioned"];
    for (from, to) in path.iter().zip(&path[1..]) {
        let series = format!(r#"metal3_provisioning_state_change_total{{prev_state="{from}",new_state="{to}"}}"#);
        assert_eq!(scrape.value(&series), Some(if from.is_empty() { 3.0 } else { 1.0 }), "{series}\n{}", scrape.0);
    }
    for (series, value) in [
        (r#"rackwright_hosts{state="provisioned",error_type="none"}"#, 1.0),
        (r#"rackwright_hosts{state="registering",error_type="RegistrationError"}"#, 2.0),
        (r#"rackwright_hosts{state="provisioning",error_type="none"}"#, 0.0),
        ("rackwright_hosts_in_conflict", 1.0),
        (r#"rackwright_state_duration_seconds_count{state="provisioning"}"#, 1.0),
        ("rackwright_image_cache_images", 1.0),
        ("rackwright_image_cache_reads_total", 1.0),
        (r#"rackwright_image_cache_fetches_total{result="cached"}"#, 1.0),
        ("metal3_host_unmanaged_total", 1.0),
        (&format!(r#"metal3_operation_register_duration_seconds_bucket{{{own},le="0.005"}}"#), 0.0),
        (&format!("metal3_operation_register_duration_seconds_count{{{own}}}"), 1.0),
        (&format!(r#"metal3_operation_inspect_duration_seconds_bucket{{{own},le="90"}}"#), 1.0),
        (&format!(r#"metal3_operation_provision_duration_seconds_bucket{{{own},le="1440"}}"#), 1.0),
    ] {
        assert_eq!(scrape.value(series), Some(value), "{series}\n{}", scrape.0);
    }
    let answered = r#"rackwright_bmc_request_duration_seconds_count{protocol="redfish",result="answered"}"#;
    assert!((10.0..=bmc.requests().len() as f64).contains(&scrape.value(answered).unwrap()));
    for series in [
        r#"rackwright_bmc_request_duration_seconds_count{protocol="redfish",result="failed"}"#,
        "rackwright_image_cache_bytes",
        "metal3_credentials_updated_total",
        "metal3_host_registration_required_total",
        &format!("metal3_reconcile_total{{{own}}}"),
        &format!(r#"metal3_operation_power_change_total{{{own},on_off="on"}}"#),
    ] {
        assert!(scrape.value(series) >= Some(1.0), "{series}\n{}", scrape.0);
    }
    METAL3_OTHERS.iter().for_each(|name| assert!(scrape.0.contains(&format!("# TYPE {name} counter\n")), "{name}"));
    scrape.assert_well_formed();
    let queries = queries().join(" ");
    let words = queries.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let metrics: Vec<_> = words
        .filter(|word| ["rackwright_", "metal3_", "controller_"].iter().any(|ours| word.starts_with(ours)))
        .collect();
    assert!(metrics.len() > 20);
    metrics.iter().for_each(|metric| assert!(scrape.has(metric), "{metric} is queried, and not in a scrape"));

    let moves = async |series: &str| {
        let before = scrape.value(series).unwrap_or_default();
        eventually(series, async || scraper.scrape().await.unwrap().value(series) > Some(before)).await;
    };
    let missing = "metal3_credentials_missing_total";
    eventually(missing, async || scraper.scrape().await.unwrap().value(missing) >= Some(1.0)).await;
    world.put_secret("late", json!({ "username": "admin" })).await;
    moves("metal3_credentials_invalid_total").await;
    world.put_secret("late", json!({ "password": "mistyped" })).await;
    moves("metal3_credentials_no_management_access_total").await;

    host.edit(json!({ "image": null })).await;
    moves(&format!("metal3_operation_deprovision_duration_seconds_count{{{own}}}")).await;
    host.edit(with(world.image("disk.qcow2"), json!({ "userData": { "name": "absent" } }))).await;
    moves(r#"metal3_host_config_data_error_total{host_data_type="userData"}"#).await;
    host.annotate("baremetalhost.metal3.io/detached", Some(r#"{"deleteAction":"delay"}"#)).await;
    host.delete().await;
    moves("metal3_delete_delayed_for_detached_total").await;
    host.annotate("baremetalhost.metal3.io/detached", Some("")).await;
    host.goes().await;
    eventually("no series of it", async || !scraper.scrape().await.unwrap().0.contains(&own)).await;

    // A new process counts nothing again, and knows how long hosts have been where they are.
    let oldest = r#"rackwright_state_longest_stay_seconds{state="unmanaged"}"#;
    moves(oldest).await;
    let before = scraper.scrape().await.unwrap().value(oldest);
    world.restart();
    let scrape = scraper.until(r#"rackwright_hosts{state="unmanaged",error_type="none"}"#, 1.0).await;
    assert!(scrape.value(oldest) >= before);
    assert_eq!(scrape.value("metal3_host_unmanaged_total"), Some(0.0));
}
