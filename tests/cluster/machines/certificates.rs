//! Approving the certificates of kubelets.

use std::time::Duration;

use futures::future::join_all;

use super::fixtures::*;

const KUBEADM_GROUP: &str = "system:bootstrappers:kubeadm:default-node-token";

/// Each request gets an event with its words.
async fn are_refused(world: &World, cases: Vec<(Request, &str)>) -> Vec<Object> {
    let mut requests = Vec::new();
    for (request, _) in &cases {
        requests.push(request.submit(world.cluster(), &format!("refused-{}", requests.len())).await);
    }
    join_all(requests.iter().zip(&cases).map(|(request, (_, words))| stays_pending(request, request, words))).await;
    requests
}

#[tokio::test]
async fn a_client_certificate_is_only_for_a_bootstrapping_node_that_a_machine_expects() {
    let world = World::with_machine_api(&[]).await;
    world.adopted("expecting", &format!("{},Node-1.", ip(1)), json!({})).await;
    world.adopted("in-full", "node-2.rack.test", json!({})).await;
    world.running(3, json!({})).await.1.delete().await;
    world.are_linked(&world.adopted("in-time", &ip(4), json!({})).await, &join(&world.client, 4).await).await;
    world.adopted("too-late", "node-4", json!({})).await.is_unlinked("").await;

    let good = || Request::client("node-1");
    let more_groups = [&OPENSHIFT_GROUPS[..], &["tenants"]].concat();
    let cases = vec![
        (good().by("system:serviceaccount:default:tenant", &OPENSHIFT_GROUPS), "no bootstrap identity"),
        (good().by(OPENSHIFT_USER, &more_groups), "no bootstrap identity"),
        (good().by(OPENSHIFT_USER, &OPENSHIFT_GROUPS[..1]), "no bootstrap identity"),
        (good().by("system:bootstrap:abcdef", &["system:bootstrappers", KUBEADM_GROUP]), "no bootstrap identity"),
        (Request { organizations: vec!["tenants"], ..good() }, "organization"),
        (Request { organizations: vec!["system:nodes", "system:masters"], ..good() }, "organization"),
        (Request { common_name: "node-1".into(), ..good() }, "common name"),
        (Request::client(""), "common name"),
        (good().also_for("DNS:node-1"), "DNS name"),
        (good().also_for("IP:127.2.0.1"), "IP"),
        (good().also_for("email:root@node-1.test"), "email"),
        (good().also_for("URI:spiffe://node-1.test"), "URI"),
        (Request { usages: vec!["client auth"], ..good() }, "usages"),
        (Request { usages: vec!["digital signature", "client auth", "server auth"], ..good() }, "usages"),
        (Request::client("stranger"), "no Machine has the name stranger"),
        (Request::client("node-2"), "no Machine has the name node-2"),
        (Request::client("node-1.rack.test"), "no Machine has the name node-1.rack.test"),
        (Request::client("node-3"), "has had a Node"),
        (Request::client("node-4"), "exists"),
    ];
    let not_ours = [
        Request { signer: "kubernetes.io/kube-apiserver-client", ..good() }.submit(world.cluster(), "signer").await,
        good().by("system:node:node-1", &["system:nodes"]).submit(world.cluster(), "renewal").await,
    ];
    let refused = are_refused(&world, cases).await;
    stays_pending(&refused[17], &world.machines().named("node-3"), "has had a Node").await;

    is_approved(&good().submit(world.cluster(), "good").await).await;
    let usages = vec!["key encipherment", "digital signature", "client auth"];
    is_approved(&Request { usages, ..Request::client("node-2.rack.test") }.submit(world.cluster(), "rsa").await).await;
    for request in refused.iter().chain(&not_ours) {
        assert!(request.get().await["status"]["conditions"].is_null(), "{}", request.name);
    }
    assert_eq!(refused[0].events().await.len(), 1);

    world.hosts().named("expecting").annotate(NODE_ADDRESS, Some("stranger")).await;
    is_approved(&refused[14]).await;
}

#[tokio::test]
async fn a_client_request_must_not_come_before_its_machine_or_its_installation() {
    let world = World::with_machine_api(&[]).await;
    let early = Request::client("early").submit(world.cluster(), "early").await;
    // Ten seconds are allowed for clocks that differ.
    let allowance = tokio::time::sleep(Duration::from_secs(12));

    // A host that is still being installed has no business asking.
    let worker = world.worker(1).await;
    worker.bmc.server(0).set_agent(AgentFault::NeverStarts);
    let installing = world.machines().create("installing", world.template(json!({}))).await;
    world.host_of(&installing).await;
    let premature = Request::client("node-1").submit(world.cluster(), "premature").await;
    stays_pending(&premature, &premature, "node-1").await;

    allowance.await;
    let machine = world.adopted("early", "early", json!({})).await;
    stays_pending(&early, &machine, "older than its Machine").await;
    is_approved(&Request::client("early").submit(world.cluster(), "in-time").await).await;
}

#[tokio::test]
async fn a_serving_certificate_is_only_for_the_addresses_of_the_nodes_own_machine() {
    let world = World::with_machine_api(&[]).await;
    world.set_dns("127.2.0.1 only-in-dns.test");
    let (machine, node) = world.running(1, json!({})).await;
    world.running(2, json!({})).await;
    world.adopted("unlinked", &format!("{},node-3", ip(3)), json!({})).await;
    // A kubelet writes its Node's addresses itself, so they prove nothing.
    node.patch_status(super::fixtures::node(&[ip(1), ip(99)])["status"].take()).await;

    let good = || Request::serving(1);
    let cases = vec![
        (Request::serving(3), "no Machine is linked"),
        (good().also_for("IP:127.2.0.99"), "does not have 127.2.0.99"),
        (good().also_for("IP:127.2.0.2"), "does not have 127.2.0.2"),
        (good().also_for("DNS:node-2"), "does not have node-2"),
        (good().also_for("DNS:node-1.rack.test"), "does not have node-1.rack.test"),
        (good().also_for("DNS:only-in-dns.test"), "does not have only-in-dns.test"),
        (good().also_for("DNS:*.node-1"), "*.node-1"),
        (good().also_for("email:root@node-1.test"), "email"),
        (good().also_for("URI:spiffe://node-1.test"), "URI"),
        (good().by("system:node:node-2", &["system:nodes"]), "comes from system:node:node-2"),
        (good().by("system:node:node-1", &["tenants"]), "comes from"),
        (good().by(OPENSHIFT_USER, &OPENSHIFT_GROUPS), "comes from"),
        (Request { organizations: vec!["tenants"], ..good() }, "organization"),
        (Request { usages: vec!["digital signature", "client auth"], ..good() }, "usages"),
        (Request { usages: vec!["server auth"], ..good() }, "usages"),
    ];
    let refused = are_refused(&world, cases).await;
    machine.has_event("Warning CertificateNotApproved").await;

    is_approved(&good().submit(world.cluster(), "good").await).await;
    let usages = vec!["key encipherment", "digital signature", "server auth"];
    let subset = Request { usages, alternative_names: vec!["DNS:NODE-1".into()], ..good() };
    is_approved(&subset.submit(world.cluster(), "subset").await).await;

    join(&world.client, 3).await;
    is_approved(&refused[0]).await;
    world.hosts().named("node-1").annotate(NODE_ADDRESS, Some("node-1,127.2.0.1,127.2.0.99")).await;
    is_approved(&refused[1]).await;
    for request in &refused[2..] {
        assert!(request.get().await["status"]["conditions"].is_null(), "{}", request.name);
    }
}

#[tokio::test]
async fn flags_replace_the_bootstrap_identity_with_that_of_kubeadm_or_another() {
    let world = World::with_machine_api(&["--bootstrap-group", KUBEADM_GROUP, "--bootstrap-user", "joiner"]).await;
    world.adopted("expecting", "node-1", json!({})).await;
    let request = || Request::client("node-1");
    let token = request().by("system:bootstrap:abcdef", &["system:bootstrappers", KUBEADM_GROUP]);
    is_approved(&token.submit(world.cluster(), "token").await).await;
    is_approved(&request().by("joiner", &["tenants"]).submit(world.cluster(), "user").await).await;
    let other_token = request().by("system:bootstrap:ghijkl", &["system:bootstrappers"]);
    let named_as_the_group = request().by(KUBEADM_GROUP, &["joiner"]);
    are_refused(&world, [request(), other_token, named_as_the_group].map(|request| (request, "--bootstrap")).into())
        .await;
}

#[tokio::test]
async fn a_flood_of_requests_stops_all_approval_until_it_is_cleared() {
    let world = World::with_machine_api(&[]).await;
    let machine = world.adopted("expecting", "node-1", json!({})).await;
    let names: Vec<_> = (0..102).map(|n| format!("flood-{n}")).collect();
    let flood = Request::client("stranger").submit_as_each(world.cluster(), &names).await;
    let good = Request::client("node-1").submit(world.cluster(), "good").await;
    a_while().await;
    // One event for them all, since one for each would be a second flood.
    stays_pending(&good, &machine, "are pending").await;
    join_all(flood[..2].iter().map(Object::delete)).await;
    is_approved(&good).await;
}
