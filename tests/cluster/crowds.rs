//! More hosts at once than there are places to register or turns to act.

use std::time::Duration;

use futures::future::join_all;

use crate::support::*;

const HOSTS: u32 = 140;
/// Not a speed target.
const LONG: Duration = Duration::from_mins(5);

#[tokio::test]
async fn a_crowd_registers_and_each_of_its_servers_reboots_once() {
    let mut world = World::stopped().await;
    let bmcs = join_all((1..=HOSTS).map(|n| world.bmc(n))).await;
    let mut hosts = Vec::new();
    for (n, bmc) in bmcs.iter().enumerate() {
        let spec = with(spec(bmc), json!({ "online": true, "externallyProvisioned": true }));
        hosts.push(world.create(&format!("host-{n}"), spec).await);
    }
    let all_have_booted = async |times| bmcs.iter().all(|bmc| bmc.server(0).boots().len() >= times);
    let all_rest = async || {
        for host in &hosts {
            let rests = |host: &Value| {
                host["status"]["poweredOn"] == true
                    && Host::progress(host).is_empty()
                    && host["metadata"]["annotations"]["reboot.metal3.io"].is_null()
            };
            host.until_within(LONG, "rest", rests).await;
        }
    };
    world.start();
    eventually_within(LONG, "every server on", async || all_have_booted(1).await).await;
    all_rest().await;

    world.kill();
    for host in &hosts {
        host.annotate("reboot.metal3.io", Some("")).await;
    }
    world.start();
    eventually_within(LONG, "every server rebooted", async || all_have_booted(2).await).await;
    all_rest().await;
    assert!(bmcs.iter().all(|bmc| bmc.server(0).boots().len() == 2));
    world.spoiled = true;
}
