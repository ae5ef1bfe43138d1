//! Hosted control planes: Machines in one cluster, and their Nodes in others.

use std::fs;

use super::fixtures::*;

#[tokio::test(flavor = "multi_thread")]
async fn two_guests_with_the_same_names_are_served_at_once_and_nothing_is_stored_in_them() {
    let world = World::with_machine_api(&[]).await;
    let (east, west) = (Guest::start(&world).await, Guest::start(&world).await);
    east.publish(&world, "east", "kubeconfig").await;
    west.publish(&world, "west", "value").await;
    let before = [east.contents(), west.contents()];
    let workers = world.workers(1..=2).await;
    let mut sets = Vec::new();
    for (n, name) in [(1, "east"), (2, "west")] {
        let set = with(machine_set(name, 1, world.template(on_worker(n))), in_guest(name));
        sets.push(world.machine_sets().create(name, set).await);
    }
    let (eastern, western) = (world.members(&sets[0], 1).await.remove(0), world.members(&sets[1], 1).await.remove(0));
    for machine in [&eastern, &western] {
        machine.in_phase("Provisioned").await;
    }

    // What would be right in the east is wrong anywhere else.
    let astray = Request::client("node-1").submit(west.cluster(), "astray").await;
    let at_home = Request::client("node-1").submit(world.cluster(), "astray").await;
    stays_pending(&astray, &sets[1], "node-1").await;
    stays_pending(&at_home, &at_home, "node-1").await;
    let decoy = join(&world.client, 1).await;
    a_while().await;
    eastern.is_unlinked("no Node matches").await;
    astray.delete().await;

    workers[1].host.annotate(NODE_ADDRESS, Some(&format!("node-1,{}", ip(1)))).await;
    let mut joined = Vec::new();
    for (guest, machine, set) in [(&east, &eastern, &sets[0]), (&west, &western, &sets[1])] {
        is_approved(&Request::client("node-1").submit(guest.cluster(), "client").await).await;
        let node = join(&guest.client, 1).await;
        world.are_linked(machine, &node).await;
        is_approved(&Request::serving(1).submit(guest.cluster(), "serving").await).await;
        set.until("one ready", |set| set["status"]["readyReplicas"] == 1).await;
        set.has_condition("GuestReachable", "True", "").await;
        joined.push((pod(&guest.client, "default", "work", &node, json!({})).await, node));
    }
    let greedy = Request::serving(1).also_for("DNS:more").submit(east.cluster(), "greedy").await;
    stays_pending(&greedy, &eastern, "more").await;

    world.scale(&sets[0], 0);
    joined[0].0.until("its eviction", is_deleted).await;
    joined[0].0.force_delete().await;
    eastern.goes().await;
    assert!(joined[0].1.get().await.is_null());
    assert!(!is_deleted(&joined[1].0.get().await) && !is_cordoned(&joined[1].1.get().await));
    decoy.is_unmarked().await;

    let is_the_tests = |entry: &&String| {
        ["certificatesigningrequest.", "clusterrolebinding.rbac.authorization.k8s.io/requester:"]
            .iter()
            .any(|start| entry.starts_with(start))
            || ["node/node-1", "pod/work", "serviceaccount/default"].contains(&entry.as_str())
    };
    for (guest, before) in [east, west].iter().zip(before) {
        let after = guest.contents();
        assert!(after.iter().any(|entry| entry.ends_with("/serving")), "{after:?}");
        let stored: Vec<_> = after.difference(&before).filter(|entry| !is_the_tests(entry)).collect();
        assert!(stored.is_empty(), "{stored:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_unreachable_guest_stalls_only_its_own_machines_and_loses_nothing() {
    let mut world = World::with_machine_api(&[]).await;
    let (east, west) = (Guest::start(&world).await, Guest::start(&world).await);
    east.publish(&world, "east", "kubeconfig").await;
    west.publish(&world, "west", "kubeconfig").await;
    let add = async |world: &World, n: u32, changes: Value| world.adopted(&format!("node-{n}"), &ip(n), changes).await;
    let kept = add(&world, 1, with(in_guest("east"), labelled(json!({ SET_LABEL: "east" })))).await;
    let set = with(machine_set("east", 1, world.template(json!({}))), in_guest("east"));
    let (set, kept_node) = (world.machine_sets().create("east", set).await, join(&east.client, 1).await);
    world.are_linked(&kept, &kept_node).await;
    set.until("one ready", |set| set["status"]["readyReplicas"] == 1).await;
    let (history, uid) = (History::record(world.machines()).await, kept_node.get().await["metadata"]["uid"].take());

    for (n, link, restart) in [(10, Link::Refusing, true), (20, Link::Silent, false), (30, Link::Silent, true)] {
        let (leaving, node) = (add(&world, n, in_guest("east")).await, join(&east.client, n).await);
        world.are_linked(&leaving, &node).await;
        east.relay.set(link);
        for object in [&kept, &set] {
            object.has_condition("GuestReachable", "False", "").await;
        }
        leaving.delete().await;
        if restart {
            world.restart();
        }
        let (late, late_node) = (add(&world, n + 1, in_guest("east")).await, join(&east.client, n + 1).await);
        late.has_condition("GuestReachable", "False", "").await;

        let western = add(&world, n + 2, in_guest("west")).await;
        world.are_linked(&western, &join(&west.client, n + 2).await).await;
        let (local, _) = world.running(n + 3, json!({})).await;
        for machine in [western, local] {
            machine.delete().await;
            machine.goes().await;
        }
        assert_eq!(leaving.get().await["status"]["phase"], "Deleting", "{link:?}");
        assert_eq!(world.hosts().named(&leaving.name).get().await["spec"]["consumerRef"]["name"], leaving.name);
        assert_eq!(set.get().await["status"]["readyReplicas"], 1);

        east.relay.set(Link::Up);
        for object in [&kept, &set] {
            object.has_condition("GuestReachable", "True", "").await;
        }
        world.are_linked(&late, &late_node).await;
        leaving.goes().await;
        assert!(node.get().await.is_null());
    }

    // The way out, for a guest that is gone for good.
    east.relay.set(Link::Refusing);
    let abandoned = world.machines().named("node-11");
    abandoned.has_condition("GuestReachable", "False", "").await;
    abandoned.delete().await;
    abandoned.annotate(NO_DRAIN, Some("")).await;
    abandoned.goes().await;

    let changes = history.finish().await;
    let versions: Vec<_> = changes.iter().filter(|change| name(&change.object) == kept.name).collect();
    assert!(versions.len() >= 6);
    for status in versions.iter().map(|change| &change.object["status"]) {
        assert_eq!((text(&status["phase"]), &status["nodeRef"]["uid"]), ("Running", &uid));
        assert_ne!(condition(status, "NodeLinked")["status"], "False", "{status}");
    }
    assert!(changes.iter().all(|change| !name(&change.object).starts_with("east-")), "nothing was replaced");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_kubeconfig_that_runs_commands_or_reads_files_is_refused_and_a_rotated_one_is_used() {
    let world = World::with_machine_api(&[]).await;
    let mut guest = Guest::start(&world).await;
    let (token, file) = (guest.token(), |name: &str| world.dir.path().join(name));
    fs::write(file("token"), &token).unwrap();
    let (ran, certificate) = (file("ran"), guest.cluster().dir.join("certs/apiserver.crt"));
    let exec = json!({ "apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [ran] });
    let provider = json!({ "name": "gcp", "config": { "cmd-path": "touch", "cmd-args": ran } });
    let user = |user: Value| guest.kubeconfig(json!({}), user);
    let authority = json!({ "certificate-authority": certificate, "certificate-authority-data": null });
    let cases = [
        (user(json!({ "token": null, "exec": exec })), "exec"),
        (user(json!({ "token": null, "auth-provider": provider })), "auth-provider"),
        (user(json!({ "token": null, "tokenFile": file("token") })), "tokenFile"),
        (user(json!({ "client-certificate": certificate })), "client-certificate"),
        (user(json!({ "client-key": certificate.with_extension("key") })), "client-key"),
        (guest.kubeconfig(authority, json!({})), "certificate-authority"),
        (format!("users: {token}"), "no valid kubeconfig"),
    ];
    for (n, (kubeconfig, words)) in cases.into_iter().enumerate() {
        let name = format!("refused-{n}");
        world.put_secret(&name, json!({ "kubeconfig": kubeconfig })).await;
        let machine = world.machines().create(&name, with(world.template(json!({})), in_guest(&name))).await;
        machine.has_condition("GuestReachable", "False", words).await;
    }
    assert_eq!((ran.exists(), guest.relay.connections()), (false, 0));

    // Without its Secret, a Machine is not taken for one of this cluster.
    let (decoy, node) = (join(&world.client, 1).await, join(&guest.client, 1).await);
    let machine = world.adopted("machine", &ip(1), in_guest("rotating")).await;
    machine.has_condition("GuestReachable", "False", "rotating").await;
    world.put_secret("rotating", json!({ "kubeconfig": user(json!({ "token": "hunter2" })) })).await;
    eventually("a try", async || guest.relay.connections() > 0).await;
    a_while().await;
    machine.has_condition("GuestReachable", "False", "").await;
    guest.publish(&world, "rotating", "kubeconfig").await;
    world.are_linked(&machine, &node).await;
    decoy.is_unmarked().await;

    // Saved another way, it is the same kubeconfig. The Secret is read every 5 s.
    a_while().await;
    let connections = guest.relay.connections();
    let indented = format!("{:#}\n", serde_json::from_str::<Value>(&user(json!({}))).unwrap());
    world.put_secret("rotating", json!({ "kubeconfig": indented.replace('\n', "\r\n") })).await;
    tokio::time::sleep(std::time::Duration::from_secs(7)).await;
    assert_eq!(guest.relay.connections(), connections);

    // The old way in still works, so only reading the Secret again can show the new one.
    let relay = Guest::relay_to(guest.cluster(), &world).await;
    let old = std::mem::replace(&mut guest.relay, relay);
    guest.publish(&world, "rotating", "kubeconfig").await;
    eventually("the new address in use", async || guest.relay.connections() > 0).await;
    old.set(Link::Silent);
    let later = world.adopted("later", &ip(2), in_guest("rotating")).await;
    world.are_linked(&later, &join(&guest.client, 2).await).await;

    let shown = world.kubectl(&["get", "machines,events", "-o", "json"]) + &world.log();
    assert!(!shown.contains(&token) && !shown.contains("hunter2"));
}

#[tokio::test]
async fn the_shipped_role_is_enough_and_a_kubeconfig_for_another_cluster_takes_no_node_there() {
    let world = World::with_machine_api(&[]).await;
    let (guest, other) = (Guest::start(&world).await, Guest::start(&world).await);
    let (node, namesake) = (join(&guest.client, 1).await, join(&other.client, 1).await);
    let token = guest.kubectl(&["create", "token", "rackwright", "--namespace", "rackwright-system"]);
    let kubeconfig = guest.kubeconfig(json!({}), json!({ "token": token }));
    world.put_secret("guest", json!({ "kubeconfig": kubeconfig })).await;
    let machine = world.adopted("machine", &ip(1), in_guest("guest")).await;
    machine.has_condition("GuestReachable", "False", "rackwright-nodes").await;
    guest.kubectl(&["apply", "-f", "config/machine-api/rbac.yaml"]);
    world.are_linked(&machine, &node).await;

    other.publish(&world, "guest", "kubeconfig").await;
    machine.has_condition("NodeLinked", "Unknown", "another cluster").await;
    machine.delete().await;
    machine.has_condition("Drained", "False", "another cluster").await;
    namesake.is_unmarked().await;

    world.put_secret("guest", json!({ "kubeconfig": kubeconfig })).await;
    machine.goes().await;
    assert!(node.get().await.is_null() && !is_cordoned(&namesake.get().await));
    guest.kubectl(&["delete", "-f", "config/machine-api/rbac.yaml"]);
}
