//! Which host a Machine gets, and what it says when it gets none.

use futures::future::join_all;

use super::fixtures::*;

const PAUSED: &str = "baremetalhost.metal3.io/paused";
const DETACHED: &str = "baremetalhost.metal3.io/detached";

/// The key and the values of a selector's expression.
type Operands = (&'static str, &'static [&'static str]);

fn foreign() -> Value {
    json!({ "consumerRef": { "apiVersion": "example.com/v1", "kind": "Pool", "name": "x" } })
}

#[tokio::test]
async fn a_machine_without_a_host_counts_why_and_takes_the_first_that_comes_free() {
    let world = World::with_machine_api(&[]).await;
    let expression = json!({ "key": "number", "operator": "notin", "values": ["5"] });
    let template = world.template(json!({ "hostSelector": { "matchExpressions": [expression] } }));
    let workers = world.workers([1, 3, 4, 5]).await;
    let [taken, foreigners, installed, _unwanted] = &workers[..] else { panic!() };
    let first = world.machines().create("first", world.template(on_worker(1))).await;
    foreigners.host.edit(foreign()).await;
    installed.host.edit(world.image("disk.qcow2")).await;
    let duplicate = world.create("worker-2", spec(&taken.bmc)).await;
    duplicate.fails("registration error", "worker-1").await;
    first.in_phase("Provisioned").await;
    let (elsewhere, server) = (format!("{}-other", world.namespace), world.server(6).await);
    world.add_namespace(&elsewhere).await;
    let outsider = world.host_in(&elsewhere, "outsider").create(json!({ "spec": spec(&server) })).await;
    outsider.reaches("available").await;

    let waiting = world.machines().create("waiting", template.clone()).await;
    let message = "5 hosts: 3 in use, 1 registration error (worker-2), 1 does not match";
    assert_eq!(waiting.has_error("InsufficientResources", message).await, message);
    let status = waiting.get().await["status"].take();
    assert_eq!(status["phase"], "Provisioning");
    assert_eq!(condition(&status, "InstanceExists")["reason"], "InstanceNotCreated");
    assert_eq!(world.columns(&["machine", "waiting", "-o", "wide"])["ERROR"], message);

    foreigners.host.edit(json!({ "consumerRef": null })).await;
    assert_eq!(world.host_of(&waiting).await.name, "worker-3");
    let status = waiting.in_phase("Provisioned").await["status"].take();
    assert!(status["errorReason"].is_null() && status["errorMessage"].is_null(), "{status}");

    let next = world.machines().create("next", template).await;
    next.has_error("InsufficientResources", message).await;
    first.delete().await;
    assert_eq!(world.host_of(&next).await.name, "worker-1");
    assert!(duplicate.get().await["spec"]["consumerRef"].is_null());
    assert!(outsider.get().await["spec"]["consumerRef"].is_null());
}

#[tokio::test]
async fn a_host_that_is_paused_detached_in_error_or_not_ours_to_install_is_never_chosen() {
    let world = World::with_machine_api(&[]).await;
    let workers = world.workers(1..=5).await;
    let hosts: Vec<_> = workers.iter().map(|worker| &worker.host).collect();
    hosts[0].annotate(PAUSED, Some("")).await;
    hosts[1].annotate(DETACHED, Some("")).await;
    hosts[2].edit(json!({ "bmc": { "credentialsName": "absent" } })).await;
    hosts[2].fails("registration error", "absent").await;
    hosts[3].edit(json!({ "externallyProvisioned": true })).await;
    hosts[4].patch(json!({ "metadata": { "finalizers": ["example.com/keep"] } })).await;
    hosts[4].delete().await;
    world.create("unmanaged", json!({ "online": false })).await;

    let set = world.machine_set("workers", 3, world.template(json!({}))).await;
    for machine in world.members(&set, 3).await {
        for words in ["6 hosts: ", "1 paused (worker-1)", "1 detached (worker-2)", "1 registration error (worker-3)"] {
            machine.has_error("InsufficientResources", words).await;
        }
    }
    let claimed = async || {
        let hosts = world.hosts().list().await;
        let claimed = hosts.iter().filter(|host| host["spec"]["consumerRef"].is_object());
        claimed.map(|host| name(host).to_owned()).collect::<Vec<_>>()
    };
    a_while().await;
    assert_eq!(claimed().await, [""; 0]);

    hosts[0].annotate(PAUSED, None).await;
    hosts[1].annotate(DETACHED, None).await;
    hosts[2].edit(json!({ "bmc": { "credentialsName": "bmc" } })).await;
    eventually("the mended hosts taken", async || claimed().await == ["worker-1", "worker-2", "worker-3"]).await;
}

#[tokio::test]
async fn each_operator_of_a_host_selector_takes_and_leaves_what_it_should() {
    let world = World::with_machine_api(&[]).await;
    // The operator, and the key and values with which it leaves and takes a host in rack 10.
    let cases: [(&str, [Operands; 2]); 9] = [
        ("In", [("rack", &["1", "2"]), ("rack", &["1", "10"])]),
        ("NotIn", [("rack", &["1", "10"]), ("absent", &["10"])]),
        ("exists", [("absent", &[]), ("rack", &[])]),
        ("!", [("rack", &[]), ("absent", &[])]),
        ("=", [("rack", &["1"]), ("rack", &["10"])]),
        ("==", [("absent", &["10"]), ("rack", &["10"])]),
        ("!=", [("rack", &["10"]), ("rack", &["1"])]),
        ("gt", [("rack", &["10"]), ("rack", &["9"])]),
        ("Lt", [("rack", &["9"]), ("rack", &["100"])]),
    ];
    let check = async |(n, (operator, [leaves, takes])): (u32, (&str, [Operands; 2]))| {
        let worker = world.worker_with(n, labelled(json!({ "rack": "10" }))).await;
        let create = async |name: String, (key, values): Operands| {
            let expressions = json!([{ "key": key, "operator": operator, "values": values }]);
            let selector = with(on_worker(n), json!({ "hostSelector": { "matchExpressions": expressions } }));
            // Claiming is all that matters here, so there is nothing to install.
            let value = with(selector, json!({ "image": { "url": world.files.url("absent") } }));
            world.machines().create(&name, world.template(value)).await
        };
        create(format!("leaves-{n}"), leaves).await.has_error("InsufficientResources", "not match").await;
        let taker = create(format!("takes-{n}"), takes).await;
        assert_eq!(world.host_of(&taker).await.name, worker.host.name, "{operator}");
        worker
    };
    join_all((1..).zip(cases).map(check)).await;
}

#[tokio::test]
async fn a_mistake_in_a_machine_is_named_claims_nothing_and_is_mended_in_place() {
    let world = World::with_machine_api(&[]).await;
    let worker = world.worker(1).await;
    let expression = |operator: &str, values: &[&str]| json!({ "hostSelector": { "matchExpressions": [{ "key": "rack", "operator": operator, "values": values }] } });
    let cases = [
        (json!({ "hostselector": { "matchLabels": { "a": "b" } } }), "hostselector"),
        (json!({ "networkData": { "name": "net" } }), "networkData"),
        (json!({ "image": { "checksumType": "sha256" } }), "checksumType"),
        (json!({ "hostSelector": { "labels": { "a": "b" } } }), "labels"),
        (json!({ "image": null }), "image"),
        (json!({ "image": { "checksum": null } }), "checksum"),
        (json!({ "image": { "url": "" } }), "url"),
        (expression("DoesNotExist", &[]), "DoesNotExist"),
        (expression("gt", &["seven"]), "whole number"),
        (expression("in", &[]), "matchExpressions[0]"),
    ];
    for (n, (mistake, words)) in cases.into_iter().enumerate() {
        let machine = world.machines().create(&format!("mistake-{n}"), world.template(mistake)).await;
        machine.has_error("InvalidConfiguration", words).await;
        assert_eq!(machine.get().await["status"]["phase"], "Provisioning", "{words}");
    }
    let unlabelled = with(world.template(json!({})), labelled(json!({ CLUSTER_LABEL: null })));
    let valueless = with(world.template(json!({})), json!({ "spec": { "providerSpec": { "value": null } } }));
    for (name, machine, words) in [("unlabelled", unlabelled, CLUSTER_LABEL), ("valueless", valueless, "providerSpec")]
    {
        let machine = world.machines().create(name, machine).await;
        machine.has_error("InvalidConfiguration", words).await;
        machine.has_event("Warning FailedValidate").await;
        machine.delete().await;
        machine.goes().await;
    }
    assert!(worker.host.get().await["spec"]["consumerRef"].is_null());

    // A custom deployment needs no image, and `metadata` is allowed.
    let mended = world.machines().named("mistake-4");
    let value = json!({ "customDeploy": { "method": "by_hand" }, "metadata": { "creationTimestamp": "never" } });
    mended.edit(json!({ "providerSpec": { "value": value } })).await;
    let spec =
        world.host_of(&mended).await.until("a claim", |host| host["spec"]["online"] == true).await["spec"].take();
    assert_eq!((&spec["customDeploy"], &spec["image"]), (&json!({ "method": "by_hand" }), &Value::Null));
    mended.until("no such error", |machine| machine["status"]["errorReason"] != "InvalidConfiguration").await;
    mended.delete().await;
    mended.goes().await;
    assert!(worker.host.get().await["spec"]["customDeploy"].is_null());
}

#[tokio::test]
async fn a_provisioning_error_shows_on_the_machine_and_scaling_down_frees_the_host() {
    let world = World::with_machine_api(&[]).await;
    let cleaned = json!({ "spec": { "automatedCleaningMode": "metadata" } });
    let unfit = with(cleaned.clone(), json!({ "spec": { "rootDeviceHints": { "serialNumber": "NONE" } } }));
    let cases = [
        (cleaned, json!({ "image": { "url": world.files.url("typo.qcow2") } }), AgentFault::None, Some("404")),
        (unfit, json!({}), AgentFault::None, Some("no disk matches")),
        (json!({}), json!({}), AgentFault::DiskErrors, Some("")),
        (json!({}), json!({}), AgentFault::NeverStarts, None),
    ];
    let check = async |(n, (host, value, fault, words)): (u32, (Value, Value, AgentFault, Option<&str>))| {
        let Worker { bmc, host } = world.worker_with(n, host).await;
        bmc.server(0).set_agent(fault);
        let set = world.machine_set(&format!("set-{n}"), 1, world.template(with(on_worker(n), value))).await;
        let machine = world.members(&set, 1).await.remove(0);
        if let Some(words) = words {
            let failed = host.until("an error", |host| host["status"]["errorType"] == "provisioning error").await;
            let message = text(&failed["status"]["errorMessage"]);
            assert!(message.contains(words), "{message}");
            machine.has_error("CreateError", message).await;
        } else {
            eventually("the boot that leads nowhere", async || boots(&bmc) == ["cd"]).await;
        }
        machine.until("the host's state", |machine| annotation(machine, INSTANCE_STATE) == "provisioning").await;
        assert_eq!(machine.get().await["status"]["phase"], "Provisioning");

        set.edit(json!({ "replicas": 0 })).await;
        world.members(&set, 0).await;
        host.reaches("available").await;
        assert!(host.get().await["spec"]["consumerRef"].is_null());
    };
    join_all((1..).zip(cases).map(check)).await;
}
