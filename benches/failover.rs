//! How soon a standby takes over, with the default timings. Run it through `hack/bench failover`.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../tests/cluster/leadership/replica.rs"]
mod replica;
#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
#[path = "../tests/cluster/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use replica::{Replica, lease, with_no_leader};
use rustix::process::Signal;
use support::*;

const ROUNDS: usize = 5;
const POLL: Duration = Duration::from_millis(5);

async fn until(condition: impl AsyncFn() -> bool) {
    let start = Instant::now();
    while !condition().await {
        assert!(start.elapsed() < PATIENCE, "nobody took over");
        tokio::time::sleep(POLL).await;
    }
}

/// From the signal until the new leader has switched a server's power, which is asked for once the Lease is its own.
async fn round(world: &World, host: &Host, bmc: &Bmc, leader: &Replica, signal: Signal) -> Duration {
    let (lease, on) = (lease(world), !bmc.server(0).powered_on());
    // Just after a renewal, a killed leader's Lease has the longest to run.
    let before = lease.get().await;
    until(async || lease.get().await != before).await;
    let start = Instant::now();
    leader.signal(signal);
    until(async || lease.get().await["spec"]["leaseTransitions"] != before["spec"]["leaseTransitions"]).await;
    host.edit(json!({ "online": on })).await;
    until(async || bmc.server(0).powered_on() == on).await;
    let time = start.elapsed();
    host.shows_power(on).await;
    time
}

#[tokio::main]
async fn main() {
    let mut world = with_no_leader(World::stopped().await).await;
    world.spoiled = true;
    let mut leader = Replica::start(&world, "first", |_| {});
    let bmc = world.bmc(1).await;
    let host = world.available("host", &bmc).await;

    println!("| The leader gets | Median | Slowest | Target |\n|---|---|---|---|");
    let mut missed = false;
    for (name, signal, target) in [("SIGTERM", Signal::TERM, 2), ("SIGKILL", Signal::KILL, 20)] {
        let mut times = Vec::new();
        for n in 0..ROUNDS {
            let standby = Replica::start(&world, &format!("{name}-{n}"), |_| {});
            standby.stands_by().await;
            times.push(round(&world, &host, &bmc, &leader, signal).await.as_secs_f64());
            leader = standby;
        }
        times.sort_by(f64::total_cmp);
        missed |= times[ROUNDS - 1] > f64::from(target);
        println!("| {name} | {:.2} s | {:.2} s | {target} s |", times[ROUNDS / 2], times[ROUNDS - 1]);
    }
    assert!(!missed, "a target was missed");
}
