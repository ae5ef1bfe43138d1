//! The CustomResourceDefinitions in `crds/`.

use kube::CustomResourceExt;
use serde_json::{Value, json};

use super::{
    BareMetalHost, DataImage, FirmwareSchema, HardwareData, HostFirmwareComponents, HostFirmwareSettings,
    HostUpdatePolicy, Subscription,
    machine::{Machine, MachineSet},
    rules::{self, Rule},
};

const SCHEMA: &str = "/spec/versions/0/schema/openAPIV3Schema";
/// The only fields where Metal3 keeps a null. Elsewhere the API server drops it.
const NULLABLE: [&str; 4] = ["hardwareRAIDVolumes", "softwareRAIDVolumes", "start", "end"];

pub fn crd() -> Value {
    validated(as_metal3::<BareMetalHost>(), rules::of_hosts())
}

pub fn companion_crds() -> [Value; 7] {
    let mut policy = companion::<HostUpdatePolicy>();
    extend(&mut policy, "/properties", "status", json!({ "type": "object" }));
    [
        companion::<HardwareData>(),
        companion::<HostFirmwareSettings>(),
        companion::<FirmwareSchema>(),
        companion::<HostFirmwareComponents>(),
        policy,
        companion::<DataImage>(),
        validated(companion::<Subscription>(), rules::of_subscriptions()),
    ]
}

/// Metal3 stores these without a spec, too.
fn companion<K: CustomResourceExt>() -> Value {
    let mut crd = as_metal3::<K>();
    if let Some(Value::Object(schema)) = crd.pointer_mut(SCHEMA) {
        schema.remove("required");
    }
    crd
}

fn as_metal3<K: CustomResourceExt>() -> Value {
    let mut crd = json!(K::crd());
    forbid_nulls("", &mut crd["spec"]["versions"][0]["schema"]);
    let truth = "/properties/status/properties/conditions/items/properties/status";
    extend(&mut crd, truth, "enum", json!(["True", "False", "Unknown"]));
    crd
}

fn validated(mut crd: Value, rules: Vec<Rule>) -> Value {
    for (field, rule) in rules {
        let step = |name| if name == "[]" { "/items".to_owned() } else { format!("/properties/{name}") };
        let path: String = field.split_terminator('.').map(step).collect();
        if let Some(Value::Object(schema)) = crd.pointer_mut(&format!("{SCHEMA}{path}"))
            && let Value::Array(all) = schema.entry("x-kubernetes-validations").or_insert(json!([]))
        {
            all.push(rule);
        }
    }
    crd
}

fn extend(crd: &mut Value, field: &str, key: &str, value: Value) {
    if let Some(schema) = crd.pointer_mut(&format!("{SCHEMA}{field}")) {
        schema[key] = value;
    }
}

pub fn machine_set_crd() -> Value {
    let rule = json!({ "rule": "self == oldSelf", "message": "the selector cannot be changed" });
    with_rules(json!(MachineSet::crd()), "/properties/spec/properties/selector", json!([rule]))
}

pub fn machine_crd() -> Value {
    // A rule cannot see the deletion timestamp.
    let rule = |hooks: &str| {
        let (new, old) = (format!("self.spec.lifecycleHooks.{hooks}"), format!("oldSelf.spec.lifecycleHooks.{hooks}"));
        let lives = "!has(oldSelf.status) || !has(oldSelf.status.phase) || oldSelf.status.phase != 'Deleting'";
        let has_none = format!("!has(self.spec.lifecycleHooks) || !has({new})");
        let had_each = format!("has(oldSelf.spec.lifecycleHooks) && has({old}) && hook in {old}");
        json!({
            "rule": format!("{lives} || {has_none} || {new}.all(hook, {had_each})"),
            "message": format!("{hooks} hooks can only be removed once the Machine is being deleted"),
        })
    };
    with_rules(json!(Machine::crd()), "", json!([rule("preDrain"), rule("preTerminate")]))
}

fn with_rules(mut crd: Value, field: &str, rules: Value) -> Value {
    forbid_nulls("", &mut crd["spec"]["versions"][0]["schema"]);
    extend(&mut crd, field, "x-kubernetes-validations", rules);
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
