//! A Machine from the scale that makes it to the scale that ends it.

use std::time::Duration;

use k8s_openapi::api::authorization::v1::SubjectAccessReview;
use kube::Api;

use super::fixtures::*;

#[tokio::test]
async fn scaling_up_installs_a_host_and_links_its_node_and_scaling_down_gives_it_back() {
    let world = World::with_machine_api(&[]).await;
    let bmc = world.server_with(1, |server| server.dhcp_hostname = Some("node-1".into())).await;
    let host = world.available("host", &bmc).await;
    world.put_secret("join", json!({ "userData": "#cloud-config" })).await;
    let history = History::record(world.machines()).await;
    let place = json!({
        "machine.openshift.io/instance-type": "large",
        "machine.openshift.io/region": "north", "machine.openshift.io/zone": "hall-2",
    });
    let template = with(world.template(json!({ "userData": { "name": "join" } })), labelled(place));
    let set = world.machine_set("workers", 0, template).await;

    world.scale(&set, 1);
    let machine = world.members(&set, 1).await.remove(0);
    let provisioned = machine.in_phase("Provisioned").await;
    let claimed = host.get().await;
    assert_eq!(claimed["status"]["provisioning"]["state"], "provisioned");
    let consumer =
        json!({ "apiVersion": MACHINE_API, "kind": "Machine", "namespace": world.namespace, "name": machine.name });
    assert_eq!(claimed["spec"]["consumerRef"], consumer);
    assert_eq!(claimed["spec"]["userData"], json!({ "name": "join", "namespace": world.namespace }));
    disk::assert_holds(&bmc.server(0).disk(0), &world.raw("disk.qcow2"));
    assert_eq!(disk::config_drive_file(&bmc.server(0).disk(0), "user_data"), b"#cloud-config");

    let provider_id = format!("baremetalhost:///{}/host/{}", world.namespace, text(&claimed["metadata"]["uid"]));
    assert_eq!(provisioned["spec"]["providerID"], provider_id);
    assert_eq!(provisioned["metadata"]["finalizers"], json!(["machine.machine.openshift.io"]));
    assert_eq!(*annotation(&provisioned, HOST_ANNOTATION), format!("{}/host", world.namespace));
    let inspected = ["Hostname node-1", "InternalDNS node-1", "InternalIP 10.0.0.2", "InternalIP 10.0.0.3"];
    assert_eq!(addresses(&provisioned), inspected);

    is_approved(&Request::client("node-1").submit(world.cluster(), "first").await).await;
    let node = join(&world.client, 1).await;
    world.are_linked(&machine, &node).await;
    node.until("the provider ID", |node| node["spec"]["providerID"] == provider_id).await;
    set.until("one available", |set| set["status"]["availableReplicas"] == 1).await;
    let ageless = |arguments: &[&str]| {
        let columns = world.columns(arguments);
        assert!(columns["AGE"].is_string(), "{columns}");
        with(columns, json!({ "AGE": null }))
    };
    let counts = json!({ "NAME": "workers", "DESIRED": "1", "CURRENT": "1", "READY": "1", "AVAILABLE": "1" });
    assert_eq!(ageless(&["machineset"]), counts);
    let narrow =
        json!({ "NAME": machine.name, "PHASE": "Running", "TYPE": "large", "REGION": "north", "ZONE": "hall-2" });
    assert_eq!(ageless(&["machine"]), narrow);
    let wide = with(narrow, json!({ "NODE": "node-1", "PROVIDERID": provider_id, "STATE": "provisioned" }));
    assert_eq!(ageless(&["machine", "-o", "wide"]), wide);

    world.scale(&set, 0);
    machine.goes().await;
    let released = host.get().await;
    assert_eq!(released["status"]["provisioning"]["state"], "available");
    assert_eq!(released["spec"]["online"], false);
    for field in ["consumerRef", "image", "userData"] {
        assert!(released["spec"][field].is_null(), "{field}");
    }
    assert!(node.get().await.is_null());
    assert!(disk::read(&bmc.server(0).disk(0), 0, 512) != disk::read(&world.raw("disk.qcow2"), 0, 512), "not cleaned");
    machine.has_event("Normal Deleted").await;
    set.until("none", |set| set["status"]["replicas"] == 0).await;

    world.machines().create("marker", json!({ "spec": {} })).await;
    let changes = history.finish().await;
    let own = changes.iter().filter(|change| name(&change.object) == machine.name);
    let mut phases: Vec<_> = own.filter_map(|change| change.object["status"]["phase"].as_str()).collect();
    phases.dedup();
    assert_eq!(phases, ["Provisioning", "Provisioned", "Running", "Deleting"]);
}

#[tokio::test]
async fn addresses_follow_the_hosts_annotation_and_a_fault_of_its_bmc_fails_no_machine() {
    let world = World::with_machine_api(&[]).await;
    let Worker { host, bmc } = world.worker(1).await;
    // What inspection through a BMC leaves: NICs without addresses, and no hostname.
    let hardware = json!({ "hostname": "", "nics": [{ "name": "eno1", "mac": mac(&bmc), "ip": "" }] });
    host.patch_status(json!({ "hardware": hardware })).await;
    let machine = world.machines().create("machine", world.template(json!({}))).await;
    assert_eq!(
        addresses(&machine.in_phase("Provisioned").await),
        ["Hostname node-1", "InternalDNS node-1", "InternalIP 127.2.0.1"]
    );

    host.annotate(NODE_ADDRESS, Some("Node-1.Rack.test., [::1]")).await;
    let respelled = ["Hostname node-1.rack.test", "InternalDNS node-1.rack.test", "InternalIP ::1"];
    machine.until("the new addresses", |machine| addresses(machine) == respelled).await;
    host.annotate(NODE_ADDRESS, Some("127.2.0.300")).await;
    host.until("the typo", |host| host["status"]["conditions"].to_string().contains("127.2.0.300")).await;
    machine.is_unlinked(NODE_ADDRESS).await;
    host.annotate(NODE_ADDRESS, Some(&ip(1))).await;
    world.are_linked(&machine, &join(&world.client, 1).await).await;

    host.edit(json!({ "bmc": { "credentialsName": "absent" } })).await;
    let status = machine.has_condition("HostHealthy", "False", "the Secret absent").await["status"].take();
    assert_eq!((text(&status["phase"]), &status["errorReason"]), ("Running", &Value::Null));
    host.edit(json!({ "bmc": { "credentialsName": "bmc" } })).await;
    machine.has_condition("HostHealthy", "True", "").await;
}

#[tokio::test]
async fn a_machine_that_loses_its_host_has_failed_for_good_and_is_not_replaced() {
    let mut world = World::with_machine_api(&[]).await;
    let _workers = world.workers(1..=4).await;
    let set = world.machine_set("workers", 4, world.template(json!({}))).await;
    let (machines, mut hosts) = (world.members(&set, 4).await, Vec::new());
    for machine in &machines {
        machine.in_phase("Provisioned").await;
        hosts.push(world.host_of(machine).await);
    }
    let spare = world.worker(5).await;

    world.kill();
    hosts[0].force_delete().await;
    hosts[1].edit(json!({ "image": null })).await;
    hosts[2].edit(json!({ "consumerRef": { "name": "another" } })).await;
    // The same in all but its UID.
    let (copy, status) = (hosts[3].export().await, hosts[3].status().await);
    hosts[3].force_delete().await;
    hosts[3].clone().create(copy).await.patch_status(status).await;
    world.start();
    for machine in &machines {
        let failed = machine.in_phase("Failed").await;
        assert_eq!(condition(&failed["status"], "InstanceExists")["reason"], "InstanceMissing");
        assert!(addresses(&failed).is_empty() && !text(&failed["status"]["errorMessage"]).is_empty(), "{failed}");
        machine.until("an unknown state", |machine| annotation(machine, INSTANCE_STATE) == "Unknown").await;
    }

    hosts[1].reaches("available").await;
    hosts[1].edit(world.image("disk.qcow2")).await;
    hosts[1].reaches("provisioned").await;
    a_while().await;
    assert_eq!(machines[1].get().await["status"]["phase"], "Failed");
    assert_eq!(names(&world.members(&set, 4).await), names(&machines));
    assert!(spare.host.get().await["spec"]["consumerRef"].is_null());

    let taken = hosts[2].get().await["spec"].take();
    world.scale(&set, 0);
    world.members(&set, 0).await;
    assert_eq!(hosts[2].get().await["spec"], taken, "another's host is not ours to release");
    assert!(hosts[1].get().await["spec"]["consumerRef"].is_null());
}

/// The API server's own count, which also shows writes that change nothing.
fn requests(world: &World, verbs: &[&str], resources: &[&str]) -> u64 {
    let has = |line: &str, label: &str, values: &[&str]| {
        values.iter().any(|value| line.contains(&format!(",{label}=\"{value}\"")))
    };
    let metrics = world.kubectl(&["get", "--raw", "/metrics"]);
    let counters = metrics.lines().filter(|line| line.starts_with("apiserver_request_total{"));
    let wanted = counters.filter(|line| has(line, "verb", verbs) && has(line, "resource", resources));
    wanted.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
}

#[tokio::test]
async fn an_idle_controller_writes_and_lists_nothing_and_a_restart_rewrites_nothing() {
    const WRITES: [&str; 5] = ["POST", "PUT", "PATCH", "APPLY", "DELETE"];
    const OBJECTS: [&str; 5] = ["machinesets", "machines", "baremetalhosts", "nodes", "certificatesigningrequests"];
    let mut world = World::with_machine_api(&[]).await;
    let marks = json!({ "spec": { "metadata": { "labels": { "a": "b" } }, "taints": [{ "key": "a", "effect": "NoSchedule" }] } });
    world.running(1, marks).await;
    world.adopted("lonely", "lonely.rack.test", json!({})).await.is_unlinked("").await;
    join(&world.client, 2).await;
    let set = world.machine_set("waiting", 1, world.template(json!({}))).await;
    world.members(&set, 1).await[0].has_error("InsufficientResources", "2 hosts").await;
    let request = Request::client("stranger").submit(world.cluster(), "stranger").await;
    stays_pending(&request, &request, "stranger").await;
    a_while().await;

    let counts = |world: &World| {
        [(&WRITES[..], &OBJECTS[..]), (&WRITES, &["events"]), (&["LIST"], &OBJECTS)]
            .map(|(verbs, resources)| requests(world, verbs, resources))
    };
    let before = counts(&world);
    assert!(!before.contains(&0), "{before:?}");
    // Longer than any of the controller's short periods.
    tokio::time::sleep(Duration::from_secs(11)).await;
    assert_eq!(counts(&world), before, "writes, events and lists");

    world.restart();
    let listed = async || counts(&world)[2] >= before[2] + OBJECTS.len() as u64;
    eventually("fresh lists", listed).await;
    tokio::time::sleep(Duration::from_secs(4)).await;
    assert_eq!(counts(&world)[0], before[0], "writes after a restart");
}

#[tokio::test]
async fn without_the_flag_machines_are_left_alone() {
    let mut world = World::stopped_with_machine_api().await;
    world.machine_api = false;
    world.start_with_ramdisk(&[]);
    let set = world.machine_set("workers", 1, world.template(json!({}))).await;
    let machine = world.machines().create("lone", world.template(json!({}))).await;
    let before = [set.version().await, machine.version().await];
    let worker = world.worker(1).await;
    a_while().await;
    assert_eq!([set.version().await, machine.version().await], before);
    assert!(worker.host.get().await["spec"]["consumerRef"].is_null());
    assert_eq!(world.machines().list().await.len(), 1);

    world.machine_api = true;
    world.restart();
    world.members(&set, 1).await;
    worker.host.until("a consumer", |host| host["spec"]["consumerRef"].is_object()).await;
}

#[tokio::test]
async fn only_the_overlay_gives_rights_over_nodes_and_no_more_than_are_needed() {
    let (plain, overlaid) = (World::stopped().await, World::stopped_with_machine_api().await);
    let approve = |signer: &str| json!({ "verb": "approve", "group": "certificates.k8s.io", "resource": "signers", "name": signer });
    for (request, needed) in [
        (json!({ "verb": "delete", "resource": "nodes" }), true),
        (json!({ "verb": "create", "resource": "pods", "subresource": "eviction" }), true),
        (approve("kubernetes.io/kubelet-serving"), true),
        (approve("kubernetes.io/kube-apiserver-client"), false),
        (json!({ "verb": "create", "resource": "nodes" }), false),
        (json!({ "verb": "create", "resource": "pods" }), false),
        (json!({ "verb": "delete", "resource": "pods" }), false),
        (json!({ "verb": "create", "group": "certificates.k8s.io", "resource": "certificatesigningrequests" }), false),
        (json!({ "verb": "delete", "group": "metal3.io", "resource": "baremetalhosts" }), false),
    ] {
        let spec =
            json!({ "user": "system:serviceaccount:rackwright-system:rackwright", "resourceAttributes": request });
        let review: SubjectAccessReview = serde_json::from_value(json!({ "metadata": {}, "spec": spec })).unwrap();
        for (world, expected) in [(&plain, false), (&overlaid, needed)] {
            let api = Api::<SubjectAccessReview>::all(world.client.clone());
            let answer = api.create(&Default::default(), &review).await.unwrap();
            assert_eq!(answer.status.unwrap().allowed, expected, "{request}");
        }
    }
    let output = overlaid.kubectl(&["create", "--dry-run=server", "-f", "config/samples/machine-api"]);
    assert!(output.contains("machineset.machine.openshift.io/"), "{output}");
}
