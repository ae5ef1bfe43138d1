//! The election when the API server is away, and beside Metal3.

use std::{fs, net::Ipv4Addr, time::Duration};

use super::*;

#[tokio::test]
async fn a_short_outage_of_the_api_server_costs_nothing_and_after_a_long_one_somebody_leads() {
    let mut world = with_no_leader(World::stopped().await).await;
    // Its certificate is for this address.
    let network = Switch::on((Ipv4Addr::LOCALHOST, 0).into()).await;
    let server = world.cluster().admin_config().await.cluster_url.authority().unwrap().to_string();
    let direct = fs::read_to_string(world.cluster().dir.join("controller.kubeconfig")).unwrap();
    let kubeconfig = world.dir.path().join("switched.kubeconfig");
    fs::write(&kubeconfig, direct.replace(&server, &network.address.to_string())).unwrap();
    world.variables.insert("KUBECONFIG", kubeconfig.to_str().unwrap().into());
    let server: SocketAddr = server.parse().unwrap();
    network.lead_to(server);

    let times = ["--lease-duration-seconds=10", "--renew-deadline-seconds=3", "--retry-period-seconds=1"];
    let first = Replica::start(&world, "first", timed(times));
    first.leads().await;
    let second = Replica::start(&world, "second", timed(LONG));
    second.stands_by().await;
    let bmc = world.bmc(1).await;
    let (host, leader) = (world.available("host", &bmc).await, holder(&world).await);

    network.lead_to(None);
    host.edit(json!({ "online": true })).await;
    tokio::time::sleep(Duration::from_secs(4)).await;
    network.lead_to(server);
    host.shows_power(true).await;
    assert_eq!((holder(&world).await, bmc.logins()), (leader.clone(), 1));

    network.lead_to(None);
    first.says("starting afresh").await;
    second.reports("ok").await;
    network.lead_to(server);
    host.edit(json!({ "online": false })).await;
    host.shows_power(false).await;
    assert_ne!(holder(&world).await, leader);
    assert_no_warning(&host).await;
}

#[tokio::test]
async fn nobody_leads_in_a_dry_run_or_while_metal3_holds_its_lease() {
    let world = with_no_leader(World::stopped().await).await;
    let dry_run = world.command("0", "dry-run.log").args(["--enable-leader-election", "--dry-run"]).output().unwrap();
    assert!(dry_run.status.success());

    let term = || {
        let now = format!("{:.6}", jiff::Timestamp::now());
        json!({ "holderIdentity": "metal3-pod", "leaseDurationSeconds": 3600, "renewTime": now })
    };
    let leases = world.objects("coordination.k8s.io/v1", "Lease");
    let metal3 = leases.create("baremetal-operator", json!({ "spec": term() })).await;
    let replicas = ["first", "second"].map(|name| Replica::start(&world, name, timed(LONG)));
    let all_report = async |words: &str| {
        for replica in &replicas {
            replica.reports(words).await;
        }
    };
    all_report("Metal3").await;
    assert!(lease(&world).get().await.is_null());

    metal3.edit(json!({ "holderIdentity": "" })).await;
    all_report("ok").await;
    let bmc = world.bmc(1).await;
    let host = world.available("host", &bmc).await;

    metal3.edit(term()).await;
    all_report("Metal3").await;
    host.edit(json!({ "online": true })).await;
    a_while().await;
    assert!(!bmc.server(0).powered_on());

    metal3.delete().await;
    host.shows_power(true).await;
}
