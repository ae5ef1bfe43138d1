//! OpenShift puts its own CRD back, so everything must work under Metal3's schema.

use std::{collections::BTreeSet, env, fs, path::Path};

use crate::{lifecycle::main_flow, support::*};

fn metal3_schema() -> Value {
    let folder = env::var("METAL3_SCHEMAS").expect("METAL3_SCHEMAS names the folder with BareMetalHost.json");
    serde_json::from_slice(&fs::read(Path::new(&folder).join("BareMetalHost.json")).unwrap()).unwrap()
}

#[tokio::test]
async fn the_main_flow_works() {
    let mut world = World::stopped().await;
    world.spoiled = true;
    let patch =
        json!([{ "op": "replace", "path": "/spec/versions/0/schema/openAPIV3Schema", "value": metal3_schema() }]);
    world.kubectl(&["patch", "crd", "baremetalhosts.metal3.io", "--type=json", "-p", &patch.to_string()]);
    let dashed = json!({
        "apiVersion": "metal3.io/v1alpha1", "kind": "BareMetalHost", "metadata": { "name": "dashed" },
        "spec": { "online": false, "bootMACAddress": "52-54-00-00-00-01" },
    });
    let file = world.dir.path().join("dashed.json");
    fs::write(&file, dashed.to_string()).unwrap();
    let create = ["create", "--dry-run=server", "-f", file.to_str().unwrap()];
    eventually("Metal3's stricter schema in force", async || {
        world.cluster().kubectl("admin", &create).1.contains("should match")
    })
    .await;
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
    for key in ["type", "default", "nullable", "x-kubernetes-list-type", "x-kubernetes-map-type"] {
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
}

#[test]
fn our_crd_has_the_same_fields() {
    let [ours, theirs] =
        [rackwright::api::crd()["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take(), metal3_schema()].map(
            |schema| {
                let mut all = BTreeSet::new();
                ["spec", "status"].iter().for_each(|part| facts(part, &schema["properties"][part], &mut all));
                all
            },
        );
    assert_eq!((&ours - &theirs, &theirs - &ours), (BTreeSet::new(), BTreeSet::new()));
}
