//! A write that has been handed to ipmitool, which does not stop when its leader does.

use std::{fs, time::Duration};

use rackwright::lab::ipmi::{Ipmi, IpmiSpec};

use super::*;
use crate::ipmi::wrapper;

/// Holds each Chassis Control back while the file `hold` exists, as a slow login would.
const SLOW_TOOL: &str = r#"#!/usr/bin/env bash
here=${0%/*} requests=$(</dev/stdin)
if [[ $requests == *'raw 0x00 0x02'* ]]; then
    echo >>"$here/writes"
    while [[ -e $here/hold ]]; do sleep 0.1; done
fi
exec "$here/real" "$@" <<<"$requests"
"#;

#[tokio::test]
async fn ipmitool_goes_on_while_the_lease_is_renewed_and_ends_when_its_leader_is_frozen() {
    let mut world = with_no_leader(World::stopped().await).await;
    let bin = wrapper::install(&mut world, SLOW_TOOL);
    let (hold, writes) = (bin.join("hold"), || fs::read(bin.join("writes")).unwrap_or_default().len());
    let past_the_deadline = || tokio::time::sleep(Duration::from_secs(6));

    let leader = Replica::start(&world, "leader", timed(SHORT));
    leader.leads().await;
    let bmc = world.bmc(1).await;
    let served = IpmiSpec::new(server_program("ipmi_sim"), world.loopback, &bmc.server(0));
    let ipmi = Ipmi::start(bmc.server(0), served).await.unwrap();
    let host = world.create("host", with(spec(&bmc), at(&ipmi.address()))).await;
    host.reaches("available").await;

    fs::write(&hold, "").unwrap();
    host.edit(json!({ "online": true })).await;
    eventually("the first write", async || writes() == 1).await;
    past_the_deadline().await;
    fs::remove_file(&hold).unwrap();
    host.shows_power(true).await;
    assert_eq!(writes(), 1);

    fs::write(&hold, "").unwrap();
    host.edit(json!({ "online": false })).await;
    eventually("the second write", async || writes() == 2).await;
    leader.signal(Signal::STOP);
    past_the_deadline().await;
    fs::remove_file(&hold).unwrap();
    a_while().await;
    a_while().await;
    assert_eq!(bmc.server(0).resets(), ["On"]);
}
