//! HardwareData, DataImage and BMCEventSubscription, and clusters that lack their CRDs.

pub mod data_image;
pub mod hardware_data;
pub mod subscriptions;
mod validation;

use std::fs;

use crate::support::*;

const DETACHED: &str = "baremetalhost.metal3.io/detached";

fn all(world: &World, kind: &str) -> Objects {
    Objects::new(&world.client, "metal3.io/v1alpha1", kind, Some(&world.namespace))
}

async fn has_finalizers(object: &Object, finalizers: &[&str]) -> Value {
    let has = |object: &Value| !object.is_null() && items(&object["metadata"]["finalizers"]) == finalizers;
    object.until(&format!("the finalizers {finalizers:?}"), has).await
}

async fn running(world: &World, name: &str, bmc: &Bmc) -> Host {
    bmc.server(0).set_power(true);
    let host = world.create(name, with(spec(bmc), json!({ "online": true, "externallyProvisioned": true }))).await;
    host.reaches("externally provisioned").await;
    host
}

#[tokio::test]
async fn hosts_work_while_the_companion_crds_are_missing_come_go_and_are_denied() {
    let mut world = World::new().await;
    world.spoiled = true;
    let bmcs = [world.bmc(1).await, world.bmc(2).await, world.bmc(3).await];
    let first = world.available("first", &bmcs[0]).await;
    let copy = all(&world, "HardwareData").named("first");
    has_finalizers(&copy, &[hardware_data::FINALIZER]).await;

    // This ends only once the finalizer is lifted.
    let crds = rackwright::api::companion_crds();
    let names = crds.iter().map(|crd| text(&crd["metadata"]["name"]));
    world.kubectl(&["delete", "--timeout=60s", "crd"].into_iter().chain(names).collect::<Vec<_>>());
    world.provisioned("second", &bmcs[1]).await;
    world.restart();
    first.edit(world.live_iso()).await;
    let status = first.reaches("provisioned").await;

    world.kubectl(&["apply", "-f", "crds"]);
    world.kubectl(&["wait", "--for=condition=Established", "crd", "--all"]);
    copy.until("a new copy", |copy| copy["spec"]["hardware"] == status["hardware"]).await;

    // The role of the release before these kinds.
    world.kill();
    let mut role: Value =
        serde_json::from_str(&world.kubectl(&["get", "clusterrole", "rackwright", "-ojson"])).unwrap();
    let rules = role["rules"].as_array_mut().unwrap();
    rules.retain(|rule| {
        rule["apiGroups"][0] != "metal3.io" || text(&rule["resources"][0]).starts_with("baremetalhosts")
    });
    rules.push(json!({ "apiGroups": ["metal3.io"], "resources": ["hardwaredata"], "verbs": ["get"] }));
    world.kubectl(&["patch", "clusterrole", "rackwright", "-p", &json!({ "rules": rules }).to_string()]);
    let may_list = || world.cluster().kubectl("controller", &["auth", "can-i", "-A", "list", "dataimages"]).0;
    eventually("the older role in force", async || !may_list()).await;
    world.start();
    let third = world.provisioned("third", &bmcs[2]).await;
    assert!(world.log().contains("may not list dataimages"));
    third.delete().await;
    third.goes().await;
}

#[tokio::test]
async fn metal3s_finalizers_are_lifted_from_deleted_objects_of_every_kind_and_no_others() {
    let mut world = World::stopped().await;
    world.spoiled = true;
    for (kind, plural) in [("PreprovisioningImage", "preprovisioningimages"), ("HostClaim", "hostclaims")] {
        let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": { "name": format!("{plural}.metal3.io") },
            "spec": {
                "group": "metal3.io", "scope": "Namespaced", "names": { "kind": kind, "plural": plural },
                "versions": [{ "name": "v1alpha1", "served": true, "storage": true, "schema": schema }],
            },
        });
        let file = world.dir.path().join("crd.json");
        fs::write(&file, crd.to_string()).unwrap();
        world.kubectl(&["create", "-f", file.to_str().unwrap()]);
        world.kubectl(&["wait", "--for=condition=Established", "-f", file.to_str().unwrap()]);
    }
    let images = ["baremetalhost.metal3.io/preprovisioningImage", "preprovisioningimage.metal3.io"];
    let subscription = json!({ "hostName": "gone", "destination": world.files.url("events") });
    let mut deleted = Vec::new();
    for (kind, finalizers, spec) in [
        ("HardwareData", &[hardware_data::FINALIZER][..], json!({})),
        ("DataImage", &[data_image::FINALIZER], json!({ "url": world.files.url("live.iso") })),
        ("BMCEventSubscription", &[subscriptions::FINALIZER], subscription),
        ("PreprovisioningImage", &images, json!({})),
        ("HostClaim", &["metal3.io/hostclaim"], json!({})),
    ] {
        let finalizers = [finalizers, &["example.com/backup"]].concat();
        let object = json!({ "metadata": { "finalizers": finalizers }, "spec": spec });
        deleted.push(all(&world, kind).create("gone", object).await);
    }
    deleted[1].patch_status(json!({ "attachedImage": { "url": world.files.url("live.iso") } })).await;
    deleted[2].patch_status(json!({ "subscriptionID": "7" })).await;
    for object in &deleted {
        object.delete().await;
    }
    let staying = json!({ "metadata": { "finalizers": images } });
    let staying = all(&world, "PreprovisioningImage").create("staying", staying).await;

    world.start();
    for object in &deleted {
        has_finalizers(object, &["example.com/backup"]).await;
    }
    assert_eq!(staying.get().await["metadata"]["finalizers"], json!(images));
    staying.delete().await;
    staying.goes().await;
}
