//! Deleting a Machine: its hooks, and the drain of its Node.

use super::fixtures::*;

async fn is_evicted(pod: &Object) -> Value {
    let pod = pod.until("its eviction", is_deleted).await;
    assert_eq!(condition(&pod["status"], "DisruptionTarget")["reason"], "EvictionByEvictionAPI");
    pod
}

/// It allows no disruption to the pods with the label `guarded`, until its status says otherwise.
async fn budget(world: &World) -> Object {
    let spec = json!({ "minAvailable": 1, "selector": { "matchLabels": { "guarded": "yes" } } });
    let budget = world.objects("policy/v1", "PodDisruptionBudget").create("budget", json!({ "spec": spec })).await;
    let counts = json!({ "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1, "disruptionsAllowed": 0 });
    budget.patch_status(with(counts, json!({ "observedGeneration": 1 }))).await;
    budget
}

#[tokio::test]
async fn hooks_hold_the_drain_and_the_release_and_the_node_goes_last() {
    let mut world = World::with_machine_api(&[]).await;
    let Worker { host, bmc } = world.worker(1).await;
    let hook = |name: &str| json!({ "name": name, "owner": "example.com/operator" });
    let hooks = json!({ "lifecycleHooks": { "preDrain": [hook("migrate")], "preTerminate": [hook("back-up")] } });
    let machine = world.machines().create("machine", with(world.template(json!({})), json!({ "spec": hooks }))).await;
    let node = join(&world.client, 1).await;
    world.are_linked(&machine, &node).await;
    let too_short = json!({ "spec": { "lifecycleHooks": { "preDrain": [hook("ab")] } } });
    assert!(machine.try_patch(too_short).await.is_err());

    machine.delete().await;
    let status = machine.in_phase("Deleting").await["status"].take();
    for kind in ["Drainable", "Terminable"] {
        assert_eq!(condition(&status, kind)["reason"], "HookPresent", "{status}");
    }
    machine.has_event("Normal DrainBlocked").await;
    let late = json!({ "spec": { "lifecycleHooks": { "preTerminate": [hook("back-up"), hook("late")] } } });
    assert!(machine.try_patch(late).await.is_err());
    world.restart();
    a_while().await;
    assert!(!is_cordoned(&node.get().await));

    machine.edit(json!({ "lifecycleHooks": { "preDrain": [] } })).await;
    machine.has_condition("Drained", "True", "").await;
    machine.has_event("Normal DrainSucceeded").await;
    a_while().await;
    assert!(is_cordoned(&node.get().await));
    assert!(host.get().await["spec"]["image"].is_object() && bmc.server(0).powered_on());

    bmc.unplug().await;
    machine.edit(json!({ "lifecycleHooks": null })).await;
    machine.has_condition("HostReleased", "False", "worker-1").await;
    host.until("no image", |host| host["spec"]["image"].is_null()).await;
    a_while().await;
    assert!(!node.get().await.is_null(), "the server may still run");
    assert_eq!(host.get().await["spec"]["consumerRef"]["name"], "machine");
    bmc.plug_in().await.unwrap();
    host.nudge().await;
    machine.goes().await;
    assert!(node.get().await.is_null() && !bmc.server(0).powered_on());
}

#[tokio::test]
async fn a_drain_evicts_within_the_budget_waits_for_the_pods_and_leaves_daemons() {
    let mut world = World::with_machine_api(&[]).await;
    let ((machine, node), (_, neighbour)) = (world.running(1, json!({})).await, world.running(2, json!({})).await);
    let (client, namespace) = (world.client.clone(), world.namespace.clone());
    let run = async |name: &str, changes: Value| pod(&client, &namespace, name, &node, changes).await;
    let owner = json!({ "apiVersion": "apps/v1", "kind": "DaemonSet", "name": "logs", "uid": "1", "controller": true });
    let budget = budget(&world).await;
    let guarded = run("guarded", labelled(json!({ "guarded": "yes" }))).await;
    let scratch = json!({ "volumes": [{ "name": "scratch", "emptyDir": { "medium": "Memory" } }], "terminationGracePeriodSeconds": 600 });
    let bare = pod(&client, "default", "bare", &node, json!({ "spec": scratch })).await;
    let staying = [
        run("daemon", json!({ "metadata": { "ownerReferences": [owner] } })).await,
        run("static", annotated(json!({ "kubernetes.io/config.mirror": "1" }))).await,
        pod(&client, &namespace, "elsewhere", &neighbour, json!({})).await,
    ];

    machine.delete().await;
    assert_eq!(is_evicted(&bare).await["metadata"]["deletionGracePeriodSeconds"], 600);
    assert!(is_cordoned(&node.get().await) && !is_cordoned(&neighbour.get().await));
    machine.has_condition("Drained", "False", "guarded").await;
    world.restart();
    a_while().await;
    assert!(!is_deleted(&guarded.get().await));

    budget.patch_status(json!({ "currentHealthy": 2, "disruptionsAllowed": 1 })).await;
    is_evicted(&guarded).await;
    guarded.force_delete().await;
    machine.has_condition("Drained", "False", "bare").await;
    a_while().await;
    assert_eq!(world.hosts().named("node-1").get().await["spec"]["consumerRef"]["name"], "node-1");
    bare.force_delete().await;
    machine.goes().await;
    assert!(node.get().await.is_null());
    for pod in staying {
        assert!(!is_deleted(&pod.get().await) && !pod.get().await.is_null(), "{}", pod.name);
    }
}

#[tokio::test]
async fn a_drain_does_not_wait_for_a_node_that_is_unreachable_excluded_or_gone() {
    let world = World::with_machine_api(&[]).await;
    let (machine, node) = world.running(1, json!({})).await;
    let stuck = pod(&world.client, &world.namespace, "stuck", &node, json!({})).await;
    report(&node, "Unknown").await;
    a_while().await;
    machine.delete().await;
    machine.goes().await;
    assert_eq!(is_evicted(&stuck).await["metadata"]["deletionGracePeriodSeconds"], 1);
    assert!(node.get().await.is_null());

    let hooks = json!({ "spec": { "lifecycleHooks": { "preDrain": [{ "name": "ignored", "owner": "nobody" }] } } });
    let (machine, node) = world.running(2, with(annotated(json!({ NO_DRAIN: "" })), hooks.clone())).await;
    let untouched = pod(&world.client, &world.namespace, "untouched", &node, json!({})).await;
    machine.delete().await;
    machine.goes().await;
    machine.has_event("Normal DrainSkipped").await;
    assert!(!is_deleted(&untouched.get().await) && node.get().await.is_null());

    let nodeless = world.adopted("nodeless", &ip(3), hooks).await;
    nodeless.delete().await;
    nodeless.goes().await;

    let (machine, node) = world.running(4, json!({})).await;
    node.delete().await;
    machine.delete().await;
    machine.goes().await;
}

#[tokio::test]
async fn control_plane_nodes_are_drained_one_at_a_time() {
    let world = World::with_machine_api(&[]).await;
    let mut members = Vec::new();
    for (n, role) in [(1, "master"), (2, "control-plane"), (3, "control-plane"), (4, "worker")] {
        let (machine, node) = world.running(n, json!({})).await;
        node.patch(labelled(json!({ format!("node-role.kubernetes.io/{role}"): "" }))).await;
        let pod = pod(&world.client, &world.namespace, &node.name, &node, json!({})).await;
        members.push((machine, node, pod));
    }
    let [first, second, third, worker] = &members[..] else { panic!() };
    first.1.edit(json!({ "unschedulable": true })).await;
    a_while().await;
    for (machine, ..) in [second, third, worker] {
        machine.delete().await;
    }
    is_evicted(&worker.2).await;
    for (machine, node, _) in [second, third] {
        machine.has_condition("Drained", "False", "control-plane").await;
        assert!(!is_cordoned(&node.get().await));
    }

    first.1.edit(json!({ "unschedulable": false })).await;
    let evicted = async || [is_deleted(&second.2.get().await), is_deleted(&third.2.get().await)];
    eventually("one drain", async || evicted().await.contains(&true)).await;
    a_while().await;
    let (sooner, later) = if evicted().await[0] { (second, third) } else { (third, second) };
    assert!(!is_cordoned(&later.1.get().await) && !is_deleted(&later.2.get().await));
    sooner.2.force_delete().await;
    is_evicted(&later.2).await;
}

#[tokio::test]
async fn a_pod_that_tolerates_the_cordon_is_evicted_once_and_not_for_ever() {
    let world = World::with_machine_api(&[]).await;
    let (machine, node) = world.running(1, json!({})).await;
    let tolerant = json!({ "spec": { "tolerations": [{ "operator": "Exists" }] } });
    let first = pod(&world.client, &world.namespace, "first", &node, tolerant.clone()).await;
    machine.delete().await;
    is_evicted(&first).await;
    a_while().await;
    let replacement = pod(&world.client, &world.namespace, "replacement", &node, tolerant).await;
    first.force_delete().await;
    machine.goes().await;
    assert!(!is_deleted(&replacement.get().await));
}
