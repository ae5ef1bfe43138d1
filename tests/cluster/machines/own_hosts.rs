//! Machines that already run are adopted, and set up once however they are named (OpenShift bug 2020650).

use futures::future::join_all;

use super::fixtures::*;

/// A server that runs, and the host `own-{n}` for it.
async fn own_host(world: &World, n: u32, node_address: &str) -> Worker {
    let bmc = world.server_with(n, |server| server.powered_on = true).await;
    let host = external(world, &format!("own-{n}"), spec(&bmc), node_address).await;
    host.reaches("externally provisioned").await;
    Worker { bmc, host }
}

async fn external(world: &World, name: &str, spec: Value, node_address: &str) -> Host {
    let spec = with(spec, json!({ "online": true, "externallyProvisioned": true }));
    let host = with(annotated(json!({ NODE_ADDRESS: node_address })), json!({ "spec": spec }));
    world.host_in(&world.namespace, name).create(host).await
}

#[tokio::test]
async fn a_running_server_is_linked_by_any_of_its_names_and_never_touched() {
    let mut world = World::with_machine_api(&[]).await;
    world.set_dns("127.2.0.2 alias.rack.test\n127.2.0.3 three.rack.test\n127.2.0.4 four.rack.test");
    // What the host says, and the name and IP of the Node.
    let cases = [
        ("127.2.0.1", "one", Some(1)),
        ("Alias.Rack.Test", "two", Some(2)),
        ("127.2.0.3", "three.rack.test", None),
        ("127.2.0.4", "four", None),
        ("FIVE", "five", Some(5)),
        ("six.rack.test.", "six", Some(6)),
        ("Seven", "seven.rack.test", Some(7)),
    ];
    let workers = join_all((1..).zip(cases).map(|(n, (address, ..))| own_host(&world, n, address))).await;
    let (mut pairs, mut before) = (Vec::new(), Vec::new());
    for (Worker { host, bmc }, (_, name, number)) in workers.iter().zip(cases) {
        before.push((contents(bmc), host.get().await["spec"].take()));
        // Even an image in the Machine is not for a host that somebody else installed.
        let machine =
            with(world.adopter(&host.name), if name == "one" { world.template(json!({})) } else { json!({}) });
        let machine = world.machines().create(&host.name, machine).await;
        if pairs.len() % 3 == 1 {
            world.restart();
        }
        pairs.push((machine, nodes(&world.client).create(name, node(number.map(ip).as_slice())).await));
    }
    for (machine, node) in &pairs {
        world.are_linked(machine, node).await;
    }
    assert_eq!(addresses(&pairs[2].0.get().await), ["InternalIP 127.2.0.3"], "DNS adds no address");

    // First the name server is down, and then it gives each name to another.
    let history = History::record(world.machines()).await;
    for entries in ["", "127.2.0.3 four.rack.test\n127.2.0.4 three.rack.test\n127.2.0.7 alias.rack.test"] {
        world.set_dns(entries);
        world.restart();
        let n = 20 + entries.lines().count() as u32;
        let newcomer = world.adopted(&format!("new-{n}"), &format!("node-{n}.rack.test"), json!({})).await;
        world.are_linked(&newcomer, &join(&world.client, n).await).await;
    }
    let changed: Vec<_> = history.finish().await.into_iter().map(|change| change.object).collect();
    assert!(changed.iter().all(|machine| name(machine).starts_with("new-")), "{changed:#?}");
    for ((Worker { host, bmc }, (disks, spec)), (machine, node)) in workers.iter().zip(before).zip(&pairs) {
        world.are_linked(machine, node).await;
        assert_eq!((bmc.server(0).writes(), contents(bmc)), (0, disks), "{}", host.name);
        assert_eq!(with(host.get().await["spec"].take(), json!({ "consumerRef": null })), spec);
    }
}

#[tokio::test]
async fn while_dns_is_down_the_hostname_links_and_what_needs_dns_waits_for_it() {
    let world = World::with_machine_api(&[]).await;
    let hostname = json!({ "status": { "addresses": [{ "type": "Hostname", "address": "ALPHA" }] } });
    let known = nodes(&world.client).create("instance-1", with(node(&[]), hostname)).await;
    let unknown = nodes(&world.client).create("beta.rack.test", node(&[])).await;
    let by_hostname = world.adopted("alpha", &format!("{},alpha.rack.test", ip(1)), json!({})).await;
    let by_lookup = world.adopted("beta", &ip(2), json!({})).await;
    world.are_linked(&by_hostname, &known).await;
    a_while().await;
    by_lookup.is_unlinked("no Node matches").await;

    world.set_dns("127.2.0.2 beta.rack.test");
    world.are_linked(&by_lookup, &unknown).await;
}

#[tokio::test]
async fn a_second_name_for_an_adopted_server_sets_nothing_up_again_and_takes_nothing_with_it() {
    let mut world = World::with_machine_api(&[]).await;
    world.set_dns("127.2.0.1 node-1.rack.test");
    let (Worker { host, bmc }, spare) = (own_host(&world, 1, &ip(1)).await, world.worker(2).await);
    let (first, node) = (world.machines().create("first", world.adopter("own-1")).await, join(&world.client, 1).await);
    world.are_linked(&first, &node).await;
    let (disks, version) = (contents(&bmc), node.version().await);
    world.restart();

    let duplicate = external(&world, "duplicate", spec(&bmc), "node-1.rack.test").await;
    duplicate.fails("registration error", "own-1").await;
    let mut seconds = Vec::new();
    for (name, host, words) in [("same-host", "own-1", "in use"), ("same-bmc", "duplicate", "registration error")] {
        let machine = world.machines().create(name, with(world.template(json!({})), world.adopter(host))).await;
        machine.has_error("InsufficientResources", words).await;
        seconds.push(machine);
    }
    for (name, address) in [("same-ip", "127.2.0.1"), ("upper-case", "NODE-1"), ("full-name", "node-1.rack.test")] {
        let machine = world.adopted(name, address, json!({})).await;
        machine.is_unlinked("first").await;
        seconds.push(machine);
    }
    world.restart();
    let request = Request::client("node-1.rack.test").submit(world.cluster(), "again").await;
    stays_pending(&request, &request, "").await;
    for machine in &seconds {
        assert!(machine.get().await["status"]["nodeRef"].is_null(), "{}", machine.name);
        machine.delete().await;
        machine.goes().await;
    }
    assert_eq!(node.version().await, version);
    assert!(spare.host.get().await["spec"]["consumerRef"].is_null());

    first.delete().await;
    first.has_condition("HostReleased", "False", "externally provisioned").await;
    a_while().await;
    assert_eq!((bmc.server(0).writes(), node.get().await.is_null()), (0, false));
    host.edit(json!({ "online": false })).await;
    first.goes().await;
    assert!(host.get().await["spec"]["consumerRef"].is_null() && node.get().await.is_null());
    assert_eq!(contents(&bmc), disks);
}
