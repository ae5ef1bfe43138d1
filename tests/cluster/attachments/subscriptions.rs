//! Redfish event subscriptions. The lab sends no events, so nothing listens at the destinations.

use super::{DETACHED, all, has_finalizers, running};
use crate::{metal3_schema, support::*};

pub const FINALIZER: &str = "bmceventsubscription.metal3.io";
const TOKEN: &str = "Bearer hunter2-of-the-sink";

async fn create(world: &World, name: &str, host: &str, changes: Value) -> Object {
    let spec = with(json!({ "hostName": host, "destination": world.files.url("events"), "context": name }), changes);
    all(world, "BMCEventSubscription").create(name, json!({ "spec": spec })).await
}

async fn is_made(subscription: &Object) -> String {
    let made = |status: &Value| status["subscriptionID"].is_string() && status["error"].is_null();
    text(&subscription.until("an id", |object| made(&object["status"])).await["status"]["subscriptionID"]).into()
}

async fn says(subscription: &Object, words: &str) {
    let object = subscription.until(words, |object| text(&object["status"]["error"]).contains(words)).await;
    assert!(!object.to_string().contains("hunter2"), "{object}");
}

fn contexts(bmc: &Bmc) -> Vec<String> {
    bmc.subscriptions().into_iter().map(|subscription| subscription.context).collect()
}

pub async fn made_once_and_removed(world: &mut World) {
    let bmc = world.bmc(13).await;
    let alerts = create(world, "alerts", "sender", json!({ "httpHeadersRef": { "name": "headers" } })).await;
    says(&alerts, "there is no BareMetalHost").await;
    let host = running(world, "sender", &bmc).await;
    says(&alerts, "the Secret headers (spec.httpHeadersRef) does not exist").await;
    world.put_secret("headers", json!({ "Authorization": format!("{TOKEN}\r\nX-More: 1") })).await;
    says(&alerts, "has a Authorization that is not one line").await;
    assert_eq!(bmc.writes(), 0);

    let body = json!({ "error": { "message": format!("The value {TOKEN} is not welcome") } }).to_string();
    let echo = Effect::Body { status: 400, content_type: "application/json".into(), body };
    bmc.inject(Fault::new(echo).method("POST").path("Subscriptions"));
    world.put_secret("headers", json!({ "Authorization": format!("{TOKEN}\n") })).await;
    says(&alerts, "is not welcome").await;
    assert!(!host.get().await.to_string().contains("hunter2"));
    host.reaches("externally provisioned").await;
    bmc.clear_faults();
    bmc.inject(Fault::new(Effect::ActThenDrop).method("POST").path("Subscriptions").times(1));
    let retried = async || {
        host.nudge().await;
        a_while().await;
        alerts.status().await["subscriptionID"].is_string()
    };
    eventually("a retry", retried).await;
    let id = is_made(&alerts).await;
    has_finalizers(&alerts, &[FINALIZER]).await;
    let [made] = &bmc.subscriptions()[..] else { panic!("{:?}", contexts(&bmc)) };
    assert!(id.ends_with(&made.id), "{id}");
    assert_eq!((&made.destination, made.headers["Authorization"].as_str()), (&world.files.url("events"), TOKEN));

    let writes = bmc.writes();
    world.restart();
    let twin = create(world, "twin", "sender", json!({ "context": "alerts" })).await;
    assert_eq!(is_made(&twin).await, id);
    twin.delete().await;
    twin.goes().await;
    assert_eq!(bmc.writes(), writes);

    let audit = create(world, "audit", "sender", json!({})).await;
    is_made(&audit).await;
    host.annotate("baremetalhost.metal3.io/paused", Some("")).await;
    alerts.delete().await;
    says(&alerts, "deletion waits for the BMC").await;
    host.annotate("baremetalhost.metal3.io/paused", None).await;
    alerts.goes().await;
    assert_eq!(contexts(&bmc), ["audit"]);

    host.delete().await;
    host.goes().await;
    says(&audit, "there is no BareMetalHost").await;
    has_finalizers(&audit, &[]).await;
    assert!(bmc.subscriptions().is_empty() && !world.log().contains("hunter2"));
}

#[tokio::test]
async fn one_is_made_once_with_its_headers_and_goes_with_its_object_or_its_host() {
    made_once_and_removed(&mut World::new().await).await;
}

#[tokio::test]
async fn with_no_validation_the_controller_keeps_the_rules_and_metal3s_subscriptions_are_taken_over() {
    let mut world = World::stopped().await;
    metal3_schema::drop_validation(&mut world).await;
    world.start();
    let bmc = world.bmc(1).await;
    let host = running(&world, "host", &bmc).await;
    for (name, changes, words) in [
        ("nameless", json!({ "hostName": null }), "spec.hostName is required"),
        ("pathless", json!({ "destination": "http://127.0.0.1?a=/" }), "must be a URL with a path"),
        ("nosy", json!({ "httpHeadersRef": { "name": "bmc", "namespace": "default" } }), "in the same namespace"),
    ] {
        says(&create(&world, name, "host", changes).await, words).await;
    }
    assert_eq!(bmc.writes(), 0);
    let edited = create(&world, "edited", "host", json!({})).await;
    is_made(&edited).await;
    edited.edit(json!({ "context": "anew" })).await;
    eventually("the edit", async || contexts(&bmc) == ["anew"]).await;
    is_made(&edited).await;
    let kept = create(&world, "kept", "host", json!({})).await;
    is_made(&kept).await;

    host.annotate(DETACHED, Some("")).await;
    edited.delete().await;
    edited.goes().await;

    // Only the object's status tells of the subscription, and its deletion has begun.
    world.kill();
    host.force_delete().await;
    let external = with(spec(&bmc), json!({ "online": true, "externallyProvisioned": true }));
    world.inherited("host", external, json!({ "provisioning": { "state": "externally provisioned" } })).await;
    kept.delete().await;
    world.start();
    kept.goes().await;
    assert_eq!(contexts(&bmc), ["anew"]);
}
