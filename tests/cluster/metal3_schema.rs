//! OpenShift puts its own CRD back, so everything must work under Metal3's schema.

use std::{collections::BTreeSet, env, fs, path::Path};

use axum::http::Request;
use rackwright::api;

use crate::{attachments, lifecycle::main_flow, support::*};

const SCHEMA: &str = "/spec/versions/0/schema/openAPIV3Schema";

fn our_crds() -> impl Iterator<Item = Value> {
    [api::crd()].into_iter().chain(api::companion_crds())
}

fn metal3_schema(crd: &Value) -> Value {
    let folder = env::var("METAL3_SCHEMAS").expect("METAL3_SCHEMAS names the folder with BareMetalHost.json");
    let file = format!("{}.json", text(&crd["spec"]["names"]["kind"]));
    serde_json::from_slice(&fs::read(Path::new(&folder).join(file)).unwrap()).unwrap()
}

/// Returns once `schema`, or else the CRD's own, is in force.
pub async fn set_schema(world: &mut World, crd: &Value, schema: Option<Value>) {
    world.spoiled = true;
    // A column that comes with it shows when that is.
    let mark = format!("Mark{}", fastrand::u32(..));
    let mut version = crd["spec"]["versions"][0].clone();
    let column = json!({ "name": mark, "type": "string", "jsonPath": ".metadata.uid", "priority": 1 });
    version["additionalPrinterColumns"] =
        items(&version["additionalPrinterColumns"]).iter().cloned().chain([column]).collect();
    if let Some(schema) = schema {
        version["schema"]["openAPIV3Schema"] = schema;
    }
    let crds = Objects::new(&world.client, "apiextensions.k8s.io/v1", "CustomResourceDefinition", None);
    crds.named(text(&crd["metadata"]["name"])).edit(json!({ "versions": [version] })).await;
    let path = format!("/apis/metal3.io/v1alpha1/{}?limit=1", text(&crd["spec"]["names"]["plural"]));
    eventually("the schema in force", async || {
        let request = Request::get(&path).header("accept", "application/json;as=Table;g=meta.k8s.io;v=v1");
        world.client.request_text(request.body(Vec::new()).unwrap()).await.is_ok_and(|table| table.contains(&mark))
    })
    .await;
}

/// Metal3's schemas, for all kinds.
pub async fn install(world: &mut World) {
    for crd in our_crds() {
        set_schema(world, &crd, Some(metal3_schema(&crd))).await;
    }
}

/// Lets through what only Metal3's webhook would refuse, for tests of the controller's own checks.
pub async fn drop_validation(world: &mut World) {
    fn strip(schema: &mut Value) -> bool {
        let Value::Object(fields) = schema else { return false };
        let had_rules = fields.remove("x-kubernetes-validations").is_some();
        fields.values_mut().map(strip).filter(|stripped| *stripped).count() > 0 || had_rules
    }
    for crd in our_crds() {
        let mut schema = crd.pointer(SCHEMA).unwrap().clone();
        if strip(&mut schema) {
            set_schema(world, &crd, Some(schema)).await;
        }
    }
}

#[tokio::test]
async fn the_companions_work() {
    let mut world = World::stopped().await;
    install(&mut world).await;
    world.start();
    attachments::hardware_data::fast_inspection(&mut world).await;
    attachments::data_image::attach_swap_and_detach(&mut world).await;
    attachments::subscriptions::made_once_and_removed(&mut world).await;
}

#[tokio::test]
async fn the_main_flow_works() {
    let mut world = World::stopped().await;
    install(&mut world).await;
    let dashed = json!({ "spec": { "online": false, "bootMACAddress": "52-54-00-00-00-01" } });
    let refusal = world.host_in(&world.namespace, "dashed").try_create(dashed).await.unwrap_err();
    assert!(refusal.to_string().contains("should match"), "{refusal}");
    main_flow(&mut world).await;

    world.kill();
    world.start_with_ramdisk(&[]);
    let bmc = world.server(77).await;
    let host = world.installed("installed", &bmc).await;
    assert!(host.status().await["hardware"]["nics"][0]["lldp"]["portID"].is_string());
    host.delete().await;
    host.goes().await;
    assert!(!disk::has_signatures(&bmc.server(0).disk(0)));
}

/// One line for each fact about each field, but for descriptions and validation patterns.
fn facts(path: &str, schema: &Value, into: &mut BTreeSet<String>) {
    let extensions = ["x-kubernetes-list-type", "x-kubernetes-map-type", "x-kubernetes-int-or-string"];
    for key in ["type", "default", "nullable"].into_iter().chain(extensions) {
        into.extend(schema.get(key).map(|value| format!("{path} {key} {value}")));
    }
    for key in ["enum", "required"] {
        let values = schema[key].as_array().into_iter().flatten().filter(|value| !value.is_boolean());
        into.extend(values.map(|value| format!("{path} {key} {value}")));
    }
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        facts(&format!("{path}.{name}"), field, into);
    }
    if let Some(items) = schema.get("items") {
        facts(&format!("{path}[]"), items, into);
    }
    if let Some(values) = schema.get("additionalProperties") {
        facts(&format!("{path}.*"), values, into);
    }
}

#[test]
fn our_crds_have_the_same_fields() {
    for crd in our_crds() {
        let [ours, theirs] = [crd.pointer(SCHEMA).unwrap(), &metal3_schema(&crd)].map(|schema| {
            let mut all = BTreeSet::new();
            ["spec", "status"].iter().for_each(|part| facts(part, &schema["properties"][part], &mut all));
            all
        });
        assert!(!theirs.is_empty());
        assert_eq!((&ours - &theirs, &theirs - &ours), Default::default(), "{}", crd["metadata"]["name"]);
    }
}
