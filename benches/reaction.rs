//! How soon a user sees the controller react. Run it through `hack/bench reaction`.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
#[path = "../tests/cluster/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use support::*;

const ROUNDS: u32 = 30;
const POLL: Duration = Duration::from_millis(5);

/// From before the user's request is sent until a read of `host` shows the result.
async fn time(action: impl Future, host: &Host, shown: impl Fn(&Value) -> bool) -> Duration {
    let start = Instant::now();
    action.await;
    while !shown(&host.status().await) {
        assert!(start.elapsed() < PATIENCE, "{}: {}", host.name, host.status().await);
        tokio::time::sleep(POLL).await;
    }
    start.elapsed()
}

fn says(words: &str) -> impl Fn(&Value) -> bool {
    move |status| status["errorMessage"].as_str().is_some_and(|message| message.contains(words))
}

fn available(status: &Value) -> bool {
    status["provisioning"]["state"] == "available"
}

async fn round(world: &World, n: u32) -> [Duration; 6] {
    let (taken, free, third) = (world.bmc(3 * n).await, world.bmc(3 * n + 1).await, world.bmc(3 * n + 2).await);
    let name = |role: &str| format!("{role}-{n}");
    let host = |role: &str| world.host_in(&world.namespace, &name(role));
    let holder = world.available(&name("holder"), &taken).await;

    let duplicate = time(world.create(&name("copy"), spec(&taken)), &host("copy"), says("conflicts")).await;
    let corrected = time(host("copy").edit(spec(&free)), &host("copy"), available).await;
    world.create(&name("heir"), spec(&taken)).await.fails("registration error", "conflicts").await;
    let inherited = time(holder.delete(), &host("heir"), available).await;

    let secret = name("secret");
    let late = world.create(&name("late"), with(spec(&third), json!({ "bmc": { "credentialsName": secret } }))).await;
    late.fails("registration error", "does not exist").await;
    let login = |password: &str| world.put_secret(&secret, json!({ "username": "admin", "password": password }));
    let wrong = time(login("wrong"), &late, says("rejected")).await;
    let mended = time(login("password"), &late, available).await;

    let dead = world.bmc(1000 + n).await;
    dead.unplug().await;
    let closed = time(world.create(&name("closed"), spec(&dead)), &host("closed"), says("port is closed")).await;
    host("closed").delete().await;
    [duplicate, corrected, inherited, wrong, mended, closed]
}

#[tokio::main]
async fn main() {
    let mut world = World::new().await;
    world.spoiled = true;
    let mut rounds = Vec::new();
    for n in 1..=ROUNDS {
        rounds.push(round(&world, n).await);
        // A round's BMCs end with it, and their ports are used again.
        world.kill();
        world.remove_earlier_hosts().await;
        world.start();
    }
    let hanging = world.bmc(2000).await;
    hanging.inject(Fault::new(Effect::Hang));
    let host = world.host_in(&world.namespace, "hanging");
    let silence = time(world.create("hanging", spec(&hanging)), &host, says("did not answer")).await;

    let rows = [
        ("A copy is created: error shown", 2),
        ("The copy is corrected: available", 2),
        ("Its holder is deleted: available", 2),
        ("A missing Secret is created with a wrong password: error shown", 5),
        ("The password is mended: available", 5),
        ("A host whose BMC's port is closed is created: error shown", 2),
    ];
    println!("| Event | Median | Slowest | Target |\n|---|---|---|---|");
    let mut missed = silence > Duration::from_secs(30);
    for (column, (event, target)) in rows.into_iter().enumerate() {
        let mut times: Vec<u128> = rounds.iter().map(|round| round[column].as_millis()).collect();
        times.sort_unstable();
        missed |= times.iter().any(|time| *time > target * 1000);
        println!("| {event} | {} ms | {} ms | {target} s |", times[times.len() / 2], times[times.len() - 1]);
    }
    println!(
        "| A host whose BMC never answers is created: error shown (one run) | | {:.1} s | 30 s |",
        silence.as_secs_f64()
    );
    assert!(!missed, "a target was missed");
}
