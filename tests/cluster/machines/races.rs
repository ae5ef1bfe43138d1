//! `kill -9` and rivals, judged by every version of every Machine and host.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use futures::future::join_all;

use super::fixtures::*;

struct Ledger([History; 3]);

impl Ledger {
    async fn open(world: &World) -> Self {
        let record = History::record;
        Self([record(world.machine_sets()).await, record(world.machines()).await, record(world.hosts()).await])
    }

    /// Replays it all, and returns how many Machines were made. A set may be scaled only when it has its Machines.
    async fn audit(self) -> usize {
        let mut changes: Vec<Change> = join_all(self.0.map(History::finish)).await.into_iter().flatten().collect();
        changes.sort_by_key(|change| change.revision);
        // The replicas of each set, the set of each Machine that is not being deleted, and the consumer of each host.
        let (mut replicas, mut members, mut consumers) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        let (mut made, mut only_host) = (BTreeSet::new(), BTreeMap::new());
        for Change { revision, object, gone } in &changes {
            let name = name(object);
            match text(&object["kind"]) {
                "MachineSet" => drop(replicas.insert(name, object["spec"]["replicas"].as_u64().unwrap() as usize)),
                "Machine" => {
                    let set = text(&object["metadata"]["labels"][SET_LABEL]);
                    let count = |members: &BTreeMap<_, &str>| members.values().filter(|own| **own == set).count();
                    if made.insert(text(&object["metadata"]["uid"])) {
                        members.insert(name, set);
                        assert!(count(&members) <= replicas[set], "{revision}: {name} is an extra Machine");
                    }
                    if *gone || is_deleted(object) {
                        let left = members.remove(name).is_some();
                        assert!(!left || count(&members) >= replicas[set], "{revision}: {name} went needlessly");
                    } else if let Some((_, host)) = text(annotation(object, HOST_ANNOTATION)).split_once('/') {
                        assert_eq!(consumers.get(host), Some(&name), "{revision}: {name} names {host}");
                    }
                    assert!(!gone || !consumers.values().any(|own| *own == name), "{revision}: {name} left a claim");
                    assert_ne!(object["status"]["phase"], "Failed", "{revision}: {name}");
                }
                _ => {
                    let consumer = text(&object["spec"]["consumerRef"]["name"]);
                    if let Some(earlier) = consumers.insert(name, consumer).filter(|earlier| !earlier.is_empty()) {
                        let released = consumer.is_empty() && earlier != "rival" && !members.contains_key(earlier);
                        assert!(consumer == earlier || released, "{revision}: {name} was taken from {earlier}");
                    }
                    if object["spec"]["consumerRef"]["kind"] == "Machine" {
                        let first = *only_host.entry(consumer).or_insert(name);
                        assert_eq!(first, name, "{revision}: two hosts for {consumer}");
                    } else {
                        assert!(object["spec"]["image"].is_null(), "{revision}: an image on {name}");
                    }
                }
            }
        }
        assert!(!only_host.is_empty());
        made.len()
    }
}

async fn claimed(world: &World) -> usize {
    world.hosts().list().await.iter().filter(|host| host["spec"]["consumerRef"].is_object()).count()
}

/// The image is missing, so that hosts change hands quickly.
fn uninstallable(world: &World) -> Value {
    world.template(json!({ "image": { "url": world.files.url("absent") } }))
}

#[tokio::test]
async fn kills_while_two_sets_scale_up_and_down_make_no_extra_machine_and_share_no_host() {
    let mut world = World::with_machine_api(&[]).await;
    let _workers = world.workers(1..=6).await;
    let ledger = Ledger::open(&world).await;
    let sets = [
        world.machine_set("installing", 0, world.template(json!({}))).await,
        world.machine_set("failing", 0, uninstallable(&world)).await,
    ];
    let (mut random, mut sizes, mut needed) = (fastrand::Rng::with_seed(2_020_650), [0, 0], 0);
    for wanted in [[5, 5], [1, 3], [6, 0], [0, 7], [4, 2]] {
        for ((set, size), wanted) in sets.iter().zip(&mut sizes).zip(wanted) {
            needed += usize::saturating_sub(wanted, *size);
            *size = wanted;
            set.edit(json!({ "replicas": wanted })).await;
        }
        // Each kill comes just after a write, so that it falls between two steps however slow the start is.
        for _ in 0..6 {
            let version = async || world.machines().list().await;
            let before = version().await;
            let _ = tokio::time::timeout(Duration::from_secs(2), async { while version().await == before {} }).await;
            tokio::time::sleep(Duration::from_millis(random.u64(0..40))).await;
            world.restart();
        }
        for (set, size) in sets.iter().zip(sizes) {
            world.members(set, size).await;
        }
        eventually("a host for all that can have one", async || claimed(&world).await == 6.min(sizes[0] + sizes[1]))
            .await;
    }
    for machine in world.members(&sets[0], 4).await {
        machine.in_phase("Provisioned").await;
    }
    assert_eq!(ledger.audit().await, needed);
}

#[tokio::test]
async fn another_consumer_that_claims_at_the_same_moment_keeps_what_it_won() {
    let world = World::with_machine_api(&[]).await;
    let workers = world.workers(1..=12).await;
    let ledger = Ledger::open(&world).await;
    let mut sets = Vec::new();
    for name in ["one", "two"] {
        sets.push(world.machine_set(name, 0, uninstallable(&world)).await);
    }
    // As any consumer does it: read, and write on condition that nothing has changed.
    let rival = async |(n, worker): (u64, &Worker)| {
        let host = worker.host.get().await;
        while world.machines().list().await.is_empty() {}
        // Spread out, so that some come before our claims and some after, on a fast machine or a slow one.
        tokio::time::sleep(Duration::from_millis(1 << n)).await;
        let version = json!({ "resourceVersion": host["metadata"]["resourceVersion"] });
        let consumer = json!({ "apiVersion": "example.com/v1", "kind": "Pool", "name": "rival" });
        worker.host.try_patch(json!({ "metadata": version, "spec": { "consumerRef": consumer } })).await.is_ok()
    };
    let scale = join_all(sets.iter().map(|set| set.edit(json!({ "replicas": 6 }))));
    let (won, _) = tokio::join!(join_all((0..10).zip(&workers).map(rival)), scale);
    let won = won.into_iter().filter(|won| *won).count();

    let waiting = async || {
        let machines = world.machines().list().await;
        let housed = machines.iter().filter(|machine| annotation(machine, HOST_ANNOTATION).is_string()).count();
        let told = machines.iter().filter(|machine| machine["status"]["errorMessage"] == "12 hosts: 12 in use").count();
        (housed, told) == (12 - won, won)
    };
    eventually("a host or the reason for each Machine", waiting).await;
    assert_eq!(ledger.audit().await, 12);
}
