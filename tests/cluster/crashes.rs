//! `kill -9` at the worst moments.

use std::time::Duration;

use futures::future::join_all;
use rackwright::lab::LoggedRequest;

use crate::support::*;

#[tokio::test]
async fn a_kill_during_any_bmc_write_repeats_no_reboot() {
    let mut world = World::stopped().await;
    let writes = [("POST", "InsertMedia", 0), ("POST", "Reset", 0), ("PATCH", "Systems", 0), ("POST", "Reset", 1)];
    let mut cases = Vec::new();
    for (n, ((method, path, skip), effect)) in
        (1..).zip(writes.iter().flat_map(|write| [(write, Effect::Hang), (write, Effect::ActThenHang)]))
    {
        let bmc = world.bmc_with(n, |bmc| bmc.servers[0].powered_on = true).await;
        let acts = matches!(effect, Effect::ActThenHang);
        bmc.inject(Fault::new(effect).method(method).path(path).skip(*skip).times(1));
        let host = world.create(&format!("host-{n}"), world.iso_spec(&bmc)).await;
        cases.push((bmc, host, (*method, *path, *skip, acts)));
    }
    world.start();
    for (bmc, _, (method, path, skip, acts)) in &cases {
        let arrived = |request: &&LoggedRequest| request.method == *method && request.path.contains(path);
        let hung =
            async || bmc.requests().iter().filter(arrived).nth(*skip).is_some_and(|request| request.handled == *acts);
        eventually("the write that hangs", hung).await;
    }
    world.restart();

    for (bmc, host, _) in &cases {
        host.reaches("provisioned").await;
        assert_eq!(bmc.server(0).resets(), ["ForceOff", "On"], "{}", host.name);
        assert!(bmc.requests().iter().all(|request| !request.path.contains("EjectMedia")), "{}", host.name);
        assert_eq!(bmc.server(0).boots(), [Boot::Cd { url: world.files.url("live.iso") }], "{}", host.name);
    }
}

#[tokio::test]
async fn twenty_pairs_created_at_once_end_with_one_holder_each() {
    let mut world = World::new().await;
    let mut pairs = Vec::new();
    for n in 1..=20 {
        let bmc = world.named_bmc(n).await;
        // Where the second host has a BMC of its own, a write by the loser shows there.
        let (second_bmc, changes) = match n % 4 {
            0 => (Some(world.bmc(100 + n).await), json!({ "bootMACAddress": mac(&bmc).to_uppercase() })),
            1 => (Some(world.bmc(n).await), json!({ "bootMACAddress": null })),
            2 => (None, json!({ "bmc": { "address": by_name(&bmc) }, "bootMACAddress": null })),
            _ => (None, json!({})),
        };
        let second = with(
            world.iso_spec(second_bmc.as_ref().unwrap_or(&bmc)),
            json!({ "image": { "url": world.files.url("other.iso") } }),
        );
        pairs.push(([world.iso_spec(&bmc), with(second, changes)], bmc, second_bmc));
    }
    let beginning = world.secrets().get("bmc").await.unwrap().metadata.resource_version.unwrap();
    let creations = pairs.iter().enumerate().flat_map(|(n, (specs, ..))| {
        [0, 1].map(|side| {
            world
                .host_in(&world.namespace, &format!("pair-{n}-{}", (n / 4 + side) % 2))
                .create(json!({ "spec": specs[side] }))
        })
    });
    let creations = tokio::spawn(join_all(creations.collect::<Vec<_>>()));
    let mut random = fastrand::Rng::with_seed(1_910_352);
    for _ in 0..12 {
        tokio::time::sleep(Duration::from_millis(random.u64(100..900))).await;
        world.restart();
    }

    let hosts = creations.await.unwrap();
    for (hosts, (specs, bmc, second_bmc)) in hosts.chunks(2).zip(&pairs) {
        let provisioned = async |side: usize| hosts[side].status().await["provisioning"]["state"] == "provisioned";
        eventually("a winner", async || provisioned(0).await || provisioned(1).await).await;
        let winner = usize::from(provisioned(1).await);
        let status = hosts[1 - winner]
            .fails("registration error", &format!("conflicts with existing node {}", hosts[winner].name))
            .await;
        assert_eq!(status["provisioning"]["state"], "registering");
        let past = hosts[1 - winner].versions_since(&beginning).await;
        assert!(!past.is_empty() && past.iter().all(|host| host["metadata"]["finalizers"].is_null()), "it never held");

        let bmcs = [bmc, second_bmc.as_ref().unwrap_or(bmc)];
        let (url, server) = (specs[winner]["image"]["url"].as_str().unwrap(), bmcs[winner].server(0));
        assert_eq!((server.boots(), server.media().as_deref()), (vec![Boot::Cd { url: url.into() }], Some(url)));
        assert!(server.resets().iter().all(|reset| reset == "On"));
        // On a shared BMC the loser's first write would be to swap the winner's ISO for its own.
        assert!(bmc.requests().iter().all(|request| !request.path.contains("EjectMedia")));
        assert!(second_bmc.is_none() || bmcs[1 - winner].writes() == 0);
    }
}
