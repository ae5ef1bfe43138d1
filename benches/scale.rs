//! How soon a MachineSet's Machines get their hosts. Run it through `hack/bench scale`; `REPLICAS` changes the count.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
#[path = "../tests/cluster/support/mod.rs"]
mod support;

use std::{
    collections::{BTreeMap, BTreeSet},
    process::ExitCode,
    time::{Duration, Instant},
};

use futures::{StreamExt, stream::BoxStream};
use kube::{
    ResourceExt,
    api::{DynamicObject, Patch},
    runtime::watcher::{self, Event, watcher},
};
use support::{machines::*, *};

/// Hosts that another consumer holds, and then gives up one by one.
const SPARES: usize = 10;
/// For a whole fleet to be inspected or installed.
const LONG: Duration = Duration::from_secs(900);

/// All objects of a kind, kept current by a watch. Polling would take processor time, and count as lists.
struct Mirror {
    objects: BTreeMap<String, Value>,
    events: BoxStream<'static, watcher::Result<Event<DynamicObject>>>,
}

impl Mirror {
    async fn of(kind: Objects) -> Self {
        // The API server cuts off a watch that falls behind. This one resumes.
        let mut events = watcher(kind.api, watcher::Config::default()).boxed();
        let mut objects = BTreeMap::new();
        loop {
            match events.next().await.unwrap().unwrap() {
                Event::InitApply(object) => drop(objects.insert(object.name_any(), json!(object))),
                Event::InitDone => return Self { objects, events },
                _ => {}
            }
        }
    }

    async fn until(&mut self, count: usize, what: &str, condition: impl Fn(&Value) -> bool) {
        let deadline = tokio::time::Instant::now() + LONG;
        let mut found = self.objects.values().filter(|object| condition(object)).count();
        while found < count {
            let event = tokio::time::timeout_at(deadline, self.events.next()).await;
            let event = event.unwrap_or_else(|_| panic!("only {found} of {count} are {what}")).unwrap().unwrap();
            let Event::Apply(object) = event else { panic!("unexpected: {event:?}") };
            let (name, new) = (object.name_any(), json!(object));
            found += usize::from(condition(&new));
            found -= usize::from(self.objects.insert(name, new).is_some_and(|old| condition(&old)));
        }
    }
}

fn is_claimed(host: &Value) -> bool {
    host["spec"]["consumerRef"]["kind"] == "Machine"
}

/// Starting kubectl would be timed too.
async fn scale(world: &World, set: &Object, replicas: usize) {
    let patch = Patch::Merge(json!({ "spec": { "replicas": replicas } }));
    world.machine_sets().api.patch_scale(&set.name, &Default::default(), &patch).await.unwrap();
}

/// How many list requests the API server has answered, by resource.
fn lists(world: &World) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    let metrics = world.kubectl(&["get", "--raw", "/metrics"]);
    for line in metrics.lines().filter(|line| line.starts_with("apiserver_request_total{")) {
        let label = |key: &str| line.split_once(&format!(",{key}=\"")).unwrap().1.split('"').next().unwrap();
        if label("verb") == "LIST" {
            *counts.entry(label("resource").into()).or_default() +=
                line.rsplit(' ').next().unwrap().parse::<u64>().unwrap();
        }
    }
    counts
}

/// Leaves out what the controller may not list, as the API server lists some things for itself.
fn lists_since(world: &World, before: &BTreeMap<String, u64>) -> u64 {
    let may_list = |resource: &str| world.cluster().kubectl("controller", &["auth", "can-i", "list", resource, "-A"]).0;
    let new = lists(world).into_iter().map(|(resource, count)| (count - before.get(&resource).unwrap_or(&0), resource));
    new.filter(|(count, resource)| *count > 0 && may_list(resource)).map(|(count, _)| count).sum()
}

async fn assert_one_host_each(world: &World, count: usize) {
    let (hosts, machines) = (world.hosts().list().await, world.machines().list().await);
    let consumers: Vec<_> =
        hosts.iter().filter(|host| is_claimed(host)).map(|host| text(&host["spec"]["consumerRef"]["name"])).collect();
    assert_eq!((machines.len(), consumers.len()), (count, count), "Machines and claimed hosts");
    assert_eq!(BTreeSet::from_iter(consumers), machines.iter().map(name).collect());
}

/// From before a spare's consumer lets go until a Machine that was waiting has it.
async fn hand_over(world: &World, set: &Object, spare: &Host, replicas: usize) -> Duration {
    let mut machines = Mirror::of(world.machines()).await;
    scale(world, set, replicas).await;
    machines.until(1, "waiting", |machine| machine["status"]["errorReason"] == "InsufficientResources").await;
    let mut hosts = Mirror::of(world.hosts()).await;
    let start = Instant::now();
    spare.edit(json!({ "consumerRef": null })).await;
    hosts.until(replicas, "claimed", is_claimed).await;
    let time = start.elapsed();
    machines.until(replicas, "provisioned", |machine| machine["status"]["phase"] == "Provisioned").await;
    time
}

#[tokio::main]
async fn main() -> ExitCode {
    let count = std::env::var("REPLICAS").map_or(200, |text| text.parse().expect("REPLICAS must be a number"));
    let mut world = World::with_machine_api(&[]).await;
    world.spoiled = true;
    let (mut bmcs, mut all) = (Vec::new(), Vec::new());
    for n in 1..=count + SPARES {
        let bmc = world.bmc(n.try_into().unwrap()).await;
        let other = (n > count).then(|| json!({ "apiVersion": "example.com/v1", "kind": "Other", "name": "other" }));
        all.push(world.create(&format!("host-{n}"), with(spec(&bmc), json!({ "consumerRef": other }))).await);
        bmcs.push(bmc);
    }
    let idle = |host: &Value| {
        let status = &host["status"];
        status["provisioning"]["state"] == "available" && status["poweredOn"] == false
    };
    Mirror::of(world.hosts()).await.until(all.len(), "available and off", idle).await;
    let set = world.machine_set("workers", 0, world.template(json!({}))).await;

    let (mut hosts, mut machines) = (Mirror::of(world.hosts()).await, Mirror::of(world.machines()).await);
    let (before, start) = (lists(&world), Instant::now());
    scale(&world, &set, count).await;
    hosts.until(count, "claimed", is_claimed).await;
    let claimed = start.elapsed();
    drop(hosts);
    machines.until(count, "provisioned", |machine| machine["status"]["phase"] == "Provisioned").await;
    let (provisioned, listed) = (start.elapsed(), lists_since(&world, &before));
    assert_one_host_each(&world, count).await;
    assert!(lists_since(&world, &before) >= listed + 2, "the metrics do not show this program's own two lists");

    let mut waits = Vec::new();
    for (index, spare) in all[count..].iter().enumerate() {
        waits.push(hand_over(&world, &set, spare, count + index + 1).await);
    }
    assert_one_host_each(&world, all.len()).await;
    waits.sort_unstable();

    let seconds = |time: Duration| format!("{:.2} s", time.as_secs_f64());
    let (median, slowest) = (waits[SPARES / 2], waits[SPARES - 1]);
    let goals = [
        (format!("0 to {count} replicas: every host claimed"), seconds(claimed), "5 s", claimed.as_secs_f64() <= 5.0),
        (
            format!("List requests until every Machine is provisioned ({})", seconds(provisioned)),
            listed.to_string(),
            "none",
            listed == 0,
        ),
        (
            format!("A waiting Machine gets a host that comes free ({SPARES} times)"),
            format!("median {} ms, slowest {} ms", median.as_millis(), slowest.as_millis()),
            "2 s",
            slowest.as_secs_f64() <= 2.0,
        ),
    ];
    println!("| Goal | Measured | Target | |\n|---|---|---|---|");
    for (what, measured, target, met) in &goals {
        println!("| {what} | {measured} | {target} | {} |", if *met { "met" } else { "missed" });
    }
    if goals.iter().all(|(.., met)| *met) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
