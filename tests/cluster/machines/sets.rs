//! How many Machines a MachineSet has, and which.

use std::time::Duration;

use futures::future::join_all;

use super::fixtures::*;

#[tokio::test]
async fn a_set_makes_machines_from_its_template_and_replaces_those_that_go() {
    let world = World::with_machine_api(&[]).await;
    let template = with(world.template(json!({})), annotated(json!({ "example.com/edition": "1" })));
    let unsized_set = with(machine_set("workers", 0, template), json!({ "spec": { "replicas": null } }));
    let set = world.machine_sets().create("workers", unsized_set).await;
    let first = world.members(&set, 1).await.remove(0);
    let (machine, owner) = (first.get().await, set.get().await);
    assert!(first.name.starts_with("workers-"), "{}", first.name);
    assert_eq!(machine["metadata"]["labels"], owner["spec"]["template"]["metadata"]["labels"]);
    assert_eq!(machine["spec"]["providerSpec"], owner["spec"]["template"]["spec"]["providerSpec"]);
    let reference = &machine["metadata"]["ownerReferences"][0];
    assert_eq!((&reference["uid"], &reference["controller"]), (&owner["metadata"]["uid"], &json!(true)));

    set.edit(json!({ "template": annotated(json!({ "example.com/edition": "2" })) })).await;
    world.scale(&set, 3);
    for machine in world.members(&set, 3).await {
        let edition = if machine.name == first.name { "1" } else { "2" };
        assert_eq!(annotation(&machine.get().await, "example.com/edition"), edition);
    }
    let counted = |set: &Value| {
        let status = &set["status"];
        (status["replicas"] == 3 && status["fullyLabeledReplicas"] == 3)
            && status["observedGeneration"] == set["metadata"]["generation"]
    };
    set.until("three counted", counted).await;
    let scale = world.kubectl(&["get", "machineset", "workers", "--subresource=scale", "-o", "json"]);
    let scale: Value = serde_json::from_str(&scale).unwrap();
    assert_eq!(scale["spec"], json!({ "replicas": 3 }));
    assert_eq!(scale["status"], json!({ "replicas": 3, "selector": format!("{SET_LABEL}=workers") }));

    first.delete().await;
    first.goes().await;
    assert!(!names(&world.members(&set, 3).await).contains(&first.name.as_str()), "a name is not used twice");

    let refusal = set.try_patch(json!({ "spec": { "selector": { "matchLabels": { "a": "b" } } } })).await.unwrap_err();
    assert!(refusal.to_string().contains("selector"), "{refusal}");
    for (name, labels) in [("empty", Value::Null), ("mismatched", json!({ "absent": "label" }))] {
        let changes = json!({ "spec": { "selector": { "matchLabels": labels } } });
        let set =
            world.machine_sets().create(name, with(machine_set(name, 1, world.template(json!({}))), changes)).await;
        set.has_error("InvalidConfiguration", "selector").await;
    }
    a_while().await;
    assert_eq!(world.machines().list().await.len(), 3);
}

#[tokio::test]
async fn a_set_adopts_the_orphans_that_its_selector_matches_and_counts_their_nodes() {
    let world = World::with_machine_api(&[]).await;
    let matching = json!({ SET_LABEL: "workers", "tier": "web", "rack": "1" });
    let (orphan, node) = world.running(1, labelled(matching.clone())).await;
    let foreign =
        json!([{ "apiVersion": "example.com/v1", "kind": "Pool", "name": "x", "uid": "1", "controller": true }]);
    let mut others = Vec::new();
    for (name, changes) in [
        ("not-in-the-list", labelled(json!({ "tier": "db" }))),
        ("in-the-excluded-list", labelled(json!({ "stage": "test" }))),
        ("lacks-a-label", labelled(json!({ "rack": null }))),
        ("has-an-excluded-label", labelled(json!({ "retired": "" }))),
        ("owned", json!({ "metadata": { "ownerReferences": foreign } })),
    ] {
        let machine = with(with(world.template(json!({})), labelled(matching.clone())), changes);
        others.push(world.machines().create(name, machine).await);
    }
    let selector = json!({ "matchExpressions": [
        { "key": "tier", "operator": "In", "values": ["web", "cache"] },
        { "key": "stage", "operator": "NotIn", "values": ["test"] },
        { "key": "rack", "operator": "Exists" },
        { "key": "retired", "operator": "DoesNotExist" },
    ] });
    let template = with(world.template(json!({})), labelled(with(matching, json!({ "new": "yes" }))));
    let changes = json!({ "spec": { "selector": selector, "minReadySeconds": 3600 } });
    let set = world.machine_sets().create("workers", with(machine_set("workers", 2, template), changes)).await;

    let counts = async |expected: [u64; 4]| {
        let fields = ["replicas", "fullyLabeledReplicas", "readyReplicas", "availableReplicas"];
        let shown = |set: &Value| fields.map(|field| set["status"][field].as_u64().unwrap_or(0)) == expected;
        set.until(&format!("{expected:?}"), shown).await
    };
    let counted = counts([2, 1, 1, 0]).await;
    let is_member = |machine: &Value| machine["metadata"]["ownerReferences"][0]["uid"] == counted["metadata"]["uid"];
    orphan.until("an owner", is_member).await;
    let all = world.machines().list().await;
    assert_eq!((all.len(), all.iter().filter(|machine| is_member(machine)).count()), (7, 2));
    let selected = world.kubectl(&["get", "machines", "-o", "name", "-l", text(&counted["status"]["labelSelector"])]);
    assert_eq!(selected.lines().count(), 3, "the members and the one that is owned: {selected}");

    // Only the clock makes the Node available: nothing is written when its time has come.
    report(&node, "False").await;
    counts([2, 1, 0, 0]).await;
    set.edit(json!({ "minReadySeconds": 3 })).await;
    report(&node, "True").await;
    counts([2, 1, 1, 1]).await;

    world.scale(&set, 0);
    orphan.goes().await;
    counts([0; 4]).await;
    for other in others {
        assert!(!is_deleted(&other.get().await) && !other.get().await.is_null(), "{}", other.name);
    }
}

#[tokio::test]
async fn scaling_down_takes_marked_and_failing_machines_first_and_then_follows_the_policy() {
    const DELETE: &str = "machine.openshift.io/delete-machine";
    const OLD_DELETE: &str = "machine.openshift.io/cluster-api-delete-machine";
    let world = World::with_machine_api(&[]).await;
    // From the oldest to the newest, which is not the order of their names.
    for (age, letter) in (0..).zip(["c", "e", "a", "d", "b"]) {
        let create = async |(n, policy): (u32, &str)| {
            let (name, labels) = (format!("{policy}-{letter}"), labelled(json!({ SET_LABEL: policy })));
            if name == "random-a" {
                let machine = world.machines().create(&name, with(world.template(json!({})), labels)).await;
                machine.has_error("InsufficientResources", "").await;
                return;
            }
            let machine = world.adopted(&name, &ip(n + age), labels).await;
            if name != "random-d" {
                world.are_linked(&machine, &join(&world.client, n + age).await).await;
            }
        };
        join_all([(10, "newest"), (20, "oldest"), (30, "random")].map(create)).await;
        // Creation times are whole seconds.
        tokio::time::sleep(Duration::from_millis(1050)).await;
    }
    world.machines().named("newest-e").annotate(DELETE, Some("yes")).await;
    world.machines().named("newest-c").annotate(DELETE, Some("")).await;
    world.machines().named("oldest-d").annotate(OLD_DELETE, Some("yes")).await;

    for (name, policy, order) in
        [("newest", json!("Newest"), "ebd"), ("oldest", json!("Oldest"), "dce"), ("random", Value::Null, "ad")]
    {
        let changes = json!({ "spec": { "deletePolicy": policy } });
        let set =
            world.machine_sets().create(name, with(machine_set(name, 5, world.template(json!({}))), changes)).await;
        set.until("five", |set| set["status"]["replicas"] == 5).await;
        let mut left: Vec<_> = "abcde".chars().map(|letter| format!("{name}-{letter}")).collect();
        for letter in order.chars() {
            left.retain(|name| !name.ends_with(letter));
            world.scale(&set, left.len());
            assert_eq!(names(&world.members(&set, left.len()).await), left);
        }
    }
}

#[tokio::test]
async fn an_autoscaled_set_has_as_many_replicas_as_there_are_hosts_for_it() {
    const AUTOSCALE: &str = "metal3.io/autoscale-to-hosts";
    let world = World::with_machine_api(&[]).await;
    let pool = labelled(json!({ "pool": "a" }));
    let worker = world.worker_with(1, pool.clone()).await;
    let bare = async |name: &str, labels: &Value, consumer: Value| {
        let spec = json!({ "spec": with(json!({ "online": false }), json!({ "consumerRef": consumer })) });
        world.hosts().create(name, with(labels.clone(), spec)).await
    };
    bare("elsewhere", &labelled(json!({ "pool": "b" })), Value::Null).await;
    bare("foreign", &pool, json!({ "apiVersion": "example.com/v1", "kind": "Pool", "name": "x" })).await;
    world.adopted("of-a-lone-machine", &ip(9), json!({})).await;
    world.hosts().named("of-a-lone-machine").patch(pool.clone()).await;

    let template = world.template(json!({ "hostSelector": { "matchLabels": { "pool": "a" } } }));
    let set = world.machine_set("workers", 0, template).await;
    let has = async |replicas: usize| {
        set.until(&format!("{replicas} replicas"), |set| set["spec"]["replicas"] == replicas).await;
        world.members(&set, replicas).await
    };
    set.annotate(AUTOSCALE, Some("")).await;
    let first = has(1).await.remove(0);
    first.in_phase("Provisioned").await;

    // A host counts even if it cannot be used, and one of the set's own counts whatever its labels.
    worker.host.patch(labelled(json!({ "pool": null }))).await;
    let unusable = bare("unusable", &pool, Value::Null).await;
    for machine in has(2).await.iter().filter(|machine| machine.name != first.name) {
        machine.has_error("InsufficientResources", "").await;
    }
    world.scale(&set, 5);
    has(2).await;
    unusable.delete().await;
    assert_eq!(names(&has(1).await), [&first.name]);

    set.annotate(AUTOSCALE, None).await;
    bare("late", &pool, Value::Null).await;
    a_while().await;
    assert_eq!(set.get().await["spec"]["replicas"], 1);
}

#[tokio::test]
async fn a_set_that_is_given_to_cluster_api_does_nothing_and_says_so() {
    let world = World::with_machine_api(&[]).await;
    let set = world.machine_set("workers", 0, world.template(json!({}))).await;
    set.edit(json!({ "authoritativeAPI": "ClusterAPI", "replicas": 1 })).await;
    set.has_condition("Paused", "True", "authoritativeAPI").await;
    a_while().await;
    assert!(world.machines().list().await.is_empty());
    set.edit(json!({ "authoritativeAPI": "MachineAPI" })).await;
    world.members(&set, 1).await;
}
