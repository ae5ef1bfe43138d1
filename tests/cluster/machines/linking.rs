//! Which Node is a Machine's, and what the Node gets from it.

use super::fixtures::*;

#[tokio::test]
async fn the_best_evidence_links_and_doubt_links_nothing() {
    let world = World::with_machine_api(&[]).await;
    let nodes = nodes(&world.client);

    // A provider ID beats an IP.
    let by_id = world.adopted("by-id", &ip(1), json!({})).await;
    let id = json!({ "spec": { "providerID": by_id.get().await["spec"]["providerID"] } });
    let loser = world.adopted("same-ip", &ip(2), json!({})).await;
    world.are_linked(&by_id, &nodes.create("with-id", with(node(&[ip(2)]), id)).await).await;
    loser.is_unlinked("by-id").await;

    // An IP beats a name, and an equal name beats a short one.
    let (named, addressed) = (nodes.create("gamma", node(&[ip(30)])).await, join(&world.client, 3).await);
    world.are_linked(&world.adopted("by-ip", &format!("gamma,{}", ip(3)), json!({})).await, &addressed).await;
    let (short, full) = (nodes.create("delta", node(&[])).await, nodes.create("delta.rack.test", node(&[])).await);
    world.are_linked(&world.adopted("by-name", "delta.rack.test", json!({})).await, &full).await;

    let twins = [nodes.create("twin-a", node(&[ip(5)])).await, nodes.create("twin-b", node(&[ip(5)])).await];
    let torn = world.adopted("torn", &ip(5), json!({})).await;
    torn.is_unlinked("more than one Node").await;
    let rivals = [world.adopted("rival-a", &ip(6), json!({})).await, world.adopted("rival-b", &ip(6), json!({})).await];
    let wanted = join(&world.client, 6).await;
    for rival in &rivals {
        rival.is_unlinked("more than one Machine").await;
    }

    let other_domain = nodes.create("zeta.west.test", node(&[])).await;
    world.adopted("other-domain", "zeta.east.test", json!({})).await.is_unlinked("no Node matches").await;
    let other_ip = nodes.create("eta.rack.test", node(&[ip(80)])).await;
    world.adopted("other-ip", &format!("eta,{}", ip(8)), json!({})).await.is_unlinked("no Node matches").await;
    a_while().await;
    for node in [&named, &short, &twins[0], &twins[1], &wanted, &other_domain, &other_ip] {
        node.is_unmarked().await;
    }

    twins[0].delete().await;
    world.are_linked(&torn, &twins[1]).await;
    rivals[0].delete().await;
    rivals[0].goes().await;
    world.are_linked(&rivals[1], &wanted).await;
}

#[tokio::test]
async fn a_windows_node_gets_its_machines_marks_keeps_its_own_and_is_linked_again_when_it_returns() {
    let world = World::with_machine_api(&[]).await;
    let taint = |key: &str, value: &str, effect: &str| json!({ "key": key, "value": value, "effect": effect });
    let marks = json!({
        "metadata": { "labels": { "team": "a" }, "annotations": { "note": "b" } },
        "taints": [taint("os", "machine", "NoSchedule"), taint("os", "machine", "NoExecute")],
    });
    let machine = world.adopted("windows", "WIN-7Q2K", json!({ "spec": marks })).await;
    let windows = json!({
        "metadata": { "labels": { "kubernetes.io/os": "windows" } },
        "spec": { "taints": [taint("os", "own", "NoSchedule")] },
        "status": { "addresses": [{ "type": "Hostname", "address": "WIN-7Q2K" }], "nodeInfo": { "operatingSystem": "windows" } },
    });
    let windows = with(node(&[]), windows);
    let node = nodes(&world.client).create("win-7q2k", windows.clone()).await;
    let provider_id = machine.get().await["spec"]["providerID"].take();
    let is_marked = async || {
        world.are_linked(&machine, &node).await;
        let marked = node.until("its marks", |node| node["metadata"]["labels"]["team"] == "a").await;
        assert_eq!((text(annotation(&marked, "note")), &marked["spec"]["providerID"]), ("b", &provider_id));
        assert_eq!(marked["metadata"]["labels"]["kubernetes.io/os"], "windows");
        let taints: Vec<_> = items(&marked["spec"]["taints"]).iter().filter(|taint| taint["key"] == "os").collect();
        assert_eq!(taints, [&taint("os", "own", "NoSchedule"), &taint("os", "machine", "NoExecute")]);
    };
    is_marked().await;
    node.patch(labelled(json!({ "team": null }))).await;
    is_marked().await;

    node.delete().await;
    let status = machine.has_condition("NodeLinked", "False", "").await["status"].take();
    assert_eq!([&status["phase"], &status["nodeRef"]["name"]], ["Running", "win-7q2k"]);
    node.try_create(windows).await.unwrap();
    is_marked().await;

    machine.edit(json!({ "metadata": { "labels": { "team": null, "later": "c" } }, "taints": null })).await;
    node.until("the later label", |node| node["metadata"]["labels"]["later"] == "c").await;
    is_marked().await;
}
