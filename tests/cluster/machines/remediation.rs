//! Fencing and restarting a server whose Machine has the annotation for it.

use super::fixtures::*;

const POWER_OFF: &str = "reboot.metal3.io/capbm-requested-power-off";
const DEADLINE: &str = "remediation.metal3.io/power-on-will-timeout-at";

fn is_remediated(machine: &Value) -> bool {
    machine["metadata"]["annotations"].as_object().unwrap().keys().any(|key| key.contains("remediation"))
}

#[tokio::test]
async fn the_node_is_deleted_only_once_its_server_is_off_and_comes_back_with_its_labels() {
    let mut world = World::with_machine_api(&[]).await;
    let Worker { host, bmc } = world.worker(1).await;
    let machine = world.machines().create("machine", world.template(json!({}))).await;
    let node = join(&world.client, 1).await;
    world.are_linked(&machine, &node).await;
    node.patch(with(labelled(json!({ "kept": "old", "both": "old" })), annotated(json!({ "note": "old" })))).await;
    let resets = bmc.server(0).resets().len();

    bmc.unplug().await;
    machine.annotate(REMEDIATION, Some("")).await;
    let fenced = host.until("the order", |host| annotation(host, POWER_OFF).is_string()).await;
    assert_eq!(serde_json::from_str::<Value>(text(annotation(&fenced, POWER_OFF))).unwrap()["mode"], "hard");
    world.restart();
    a_while().await;
    assert!(!node.get().await.is_null() && bmc.server(0).powered_on());

    bmc.plug_in().await.unwrap();
    host.nudge().await;
    node.goes().await;
    assert_eq!(bmc.server(0).resets()[resets], "ForceOff");
    world.restart();
    let waiting = machine.until("a deadline", |machine| annotation(machine, DEADLINE).is_string()).await;
    let deadline: jiff::Timestamp = text(annotation(&waiting, DEADLINE)).parse().unwrap();
    assert!((15..=20).contains(&deadline.duration_since(jiff::Timestamp::now()).as_mins()), "{deadline}");
    assert!(annotation(&waiting, "remediation.metal3.io/powered-off-for-remediation").is_string());
    let backup = text(annotation(&waiting, "remediation.metal3.io/node-labels-backup"));
    assert_eq!(serde_json::from_str::<Value>(backup).unwrap()["kept"], "old");
    host.until("power", |host| annotation(host, POWER_OFF).is_null() && host["status"]["poweredOn"] == true).await;

    world.kill();
    node.try_create(with(super::fixtures::node(&[ip(1)]), labelled(json!({ "both": "new" })))).await.unwrap();
    world.start();
    machine.until("the end of it", |machine| !is_remediated(machine)).await;
    world.are_linked(&machine, &node).await;
    let back = node.get().await["metadata"].take();
    let restored = [&back["labels"]["kept"], &back["labels"]["both"], &back["annotations"]["note"]];
    assert_eq!(restored, ["old", "new", "old"]);
    a_while().await;
    assert_eq!(bmc.server(0).resets()[resets..], ["ForceOff", "On"]);
    assert_eq!(boots(&bmc), ["cd", "disk", "disk"], "restarted, and not installed again");
}

#[tokio::test]
async fn a_node_that_does_not_come_back_costs_its_machine_only_if_a_set_can_replace_it() {
    let world = World::with_machine_api(&[]).await;
    let workers = world.workers(1..=4).await;
    let master = labelled(json!({ "machine.openshift.io/cluster-api-machine-role": "master" }));
    let set = world.machine_set("workers", 1, world.template(on_worker(1))).await;
    let masters = world.machine_set("masters", 1, with(world.template(on_worker(2)), master)).await;
    let lone = world.machines().create("lone", world.template(on_worker(3))).await;
    workers[3].host.edit(json!({ "externallyProvisioned": true, "online": true })).await;
    let external = with(world.adopter("worker-4"), labelled(json!({ SET_LABEL: "externals" })));
    let external = world.machines().create("external", external).await;
    world.machine_set("externals", 1, world.template(on_worker(4))).await;
    external.until("an owner", |machine| machine["metadata"]["ownerReferences"].is_array()).await;
    let replaceable = world.members(&set, 1).await.remove(0);
    let machines = [replaceable, world.members(&masters, 1).await.remove(0), lone, external];
    for (n, machine) in (1..).zip(&machines) {
        world.are_linked(machine, &join(&world.client, n).await).await;
        machine.annotate(REMEDIATION, Some("")).await;
    }
    for (machine, worker) in machines.iter().zip(&workers).rev() {
        machine.until("a deadline", |machine| annotation(machine, DEADLINE).is_string()).await;
        worker.host.until("no order", |host| annotation(host, POWER_OFF).is_null()).await;
        let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(2);
        machine.annotate(DEADLINE, Some(&soon.strftime("%FT%TZ").to_string())).await;
    }

    machines[0].goes().await;
    world.members(&set, 1).await[0].in_phase("Provisioned").await;
    for machine in &machines[1..] {
        assert_eq!(machine.get().await["status"]["phase"], "Running", "{}", machine.name);
    }
}
