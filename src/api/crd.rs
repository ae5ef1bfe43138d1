//! The CustomResourceDefinition in `crds/`.

use kube::CustomResourceExt;
use serde_json::{Value, json};

use super::BareMetalHost;

/// The only fields where Metal3 keeps a null. Elsewhere the API server drops it.
const NULLABLE: [&str; 4] = ["hardwareRAIDVolumes", "softwareRAIDVolumes", "start", "end"];

pub fn crd() -> Value {
    let mut crd = json!(BareMetalHost::crd());
    forbid_nulls("", &mut crd["spec"]["versions"][0]["schema"]);
    let status = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"];
    status["properties"]["conditions"]["items"]["properties"]["status"]["enum"] = json!(["True", "False", "Unknown"]);
    crd
}

fn forbid_nulls(name: &str, schema: &mut Value) {
    let Value::Object(fields) = schema else { return };
    if !NULLABLE.contains(&name) {
        fields.remove("nullable");
    }
    if let Some(Value::Array(choices)) = fields.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    fields.iter_mut().for_each(|(name, field)| forbid_nulls(name, field));
}
