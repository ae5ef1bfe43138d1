//! Metal3's Lease: the way here, and the way back.

use super::*;

const NAME: &str = "baremetal-operator";
const HELD: &str = "Metal3 (metal3-pod) holds the Lease";

#[tokio::test]
async fn nothing_is_written_while_metal3_holds_its_lease_before_or_after_our_turn() {
    let mut world = World::with_machine_api(&[]).await;
    world.kill();
    let keys = Objects::new(&world.client, "v1", "Secret", Some("rackwright-system")).named("rackwright-boot");
    if !keys.get().await.is_null() {
        keys.delete().await;
    }
    let lease = leases(&world).create(NAME, json!({ "spec": term(3600) })).await;
    leases(&world).create("another-operator", json!({ "spec": term(3600) })).await;
    let bmc = world.bmc(1).await;
    let host = world.inherited("host", online(&bmc), in_state("available", &bmc)).await;
    let choosy = world.template(json!({ "hostSelector": { "matchLabels": { "no": "such" } } }));
    let set = world.machine_set("workers", 1, choosy).await;

    let address = world.free_address();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let probe = async |code: u16, words: &str| {
        let shown = async || match client.get(format!("http://{address}/readyz")).send().await {
            Ok(reply) => reply.status() == code && reply.text().await.is_ok_and(|body| body.contains(words)),
            Err(_) => false,
        };
        eventually(words, shown).await;
    };
    let before = everything(&world);
    world.start_with(&address.to_string());
    probe(503, HELD).await;
    a_while().await;
    assert_eq!((everything(&world), bmc.requests().len()), (before, 0));
    assert!(keys.get().await.is_null() && world.machines().list().await.is_empty());
    assert_eq!((world.log().matches(HELD).count(), lease.events().await.len()), (1, 1));

    // Metal3 is killed, and its Lease runs out.
    lease.edit(term(1)).await;
    probe(200, "ok").await;
    host.shows_power(true).await;
    eventually("power", async || bmc.server(0).powered_on()).await;
    world.members(&set, 1).await;
    assert!(!keys.get().await.is_null());

    lease.edit(term(3600)).await;
    probe(503, HELD).await;
    eventually("no session left", async || bmc.open_sessions() == 0).await;
    host.edit(json!({ "online": false })).await;
    world.scale(&set, 2);
    let before = (everything(&world), bmc.requests().len());
    a_while().await;
    assert_eq!((everything(&world), bmc.requests().len()), before);
    assert_eq!(world.machines().list().await.len(), 1);

    // Metal3 stops in good order.
    lease.edit(json!({ "holderIdentity": "" })).await;
    host.shows_power(false).await;
    world.members(&set, 2).await;
    lease.delete().await;
    world.stop().await;
}

#[tokio::test]
async fn a_role_that_may_not_see_leases_warns_and_goes_on() {
    let mut world = World::stopped().await;
    world.spoiled = true;
    let role = Objects::new(&world.client, "rbac.authorization.k8s.io/v1", "ClusterRole", None).named("rackwright");
    let mut rules = items(&role.get().await["rules"]).to_vec();
    rules.retain(|rule| rule["apiGroups"][0] != "coordination.k8s.io");
    role.patch(json!({ "rules": rules })).await;
    let denied = async || !world.cluster().kubectl("controller", &["auth", "can-i", "-A", "list", "leases"]).0;
    eventually("the older role in force", denied).await;
    world.start();
    world.available("host", &world.bmc(1).await).await;
    assert_eq!(world.log().matches("a running Metal3 would go unnoticed").count(), 1);
}
