//! The kinds that we have a CRD for, and which of them an object is meant to be.

use std::collections::{HashMap, VecDeque};

use kube::{Resource, api::ObjectMeta};
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::{
    api::{self, BareMetalHost, Subscription},
    cli::{
        lint::{field::Field, node::Node},
        spelling,
    },
};

/// Other projects have kinds, such as BareMetalPool, that are three letters away.
const MAX_TYPOS: usize = 2;

pub struct Kinds {
    host: Kind,
    companions: Vec<Kind>,
}

pub struct Kind {
    pub name: String,
    /// The CRD's, with what the API server adds to every kind.
    pub schema: Value,
    /// The fields outside lists, by their bare names, alone and after their parent's. The shallowest has the name.
    homes: HashMap<String, Field>,
}

impl Kinds {
    pub fn from_crds() -> Self {
        let generator = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator();
        let mut metadata = generator.into_root_schema_for::<ObjectMeta>().to_value();
        metadata["required"] = json!(["name"]);
        let kind = |crd: &Value| Kind::from_crd(crd, &metadata);
        Self { host: kind(&api::crd()), companions: api::companion_crds().iter().map(kind).collect() }
    }

    /// Also for an object whose `kind` or `apiVersion` is misspelt or missing, which its schema then finds.
    pub fn of(&self, object: &Node) -> Option<&Kind> {
        let name = object.text_of("kind");
        let is_named = |kind: &&Kind| name.is_some_and(|name| spelling::typos(name, &kind.name) <= MAX_TYPOS);
        if is_named(&&self.host) {
            return Some(&self.host);
        }
        let of_metal3 =
            object.text_of("apiVersion").is_some_and(|version| spelling::bare(version).contains("metal3io"));
        let has_bmc = object.get("metadata").is_some() && object.at(&Field::of("spec.bmc")).is_some();
        let is_host = if name.is_some() { of_metal3 && has_bmc } else { of_metal3 || has_bmc };
        self.companions.iter().filter(|_| of_metal3).find(is_named).or(is_host.then_some(&self.host))
    }
}

impl Kind {
    fn from_crd(crd: &Value, metadata: &Value) -> Self {
        let text = |pointer: &str| crd.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let (name, group, version) = (text("/spec/names/kind"), text("/spec/group"), text("/spec/versions/0/name"));
        let mut schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"].clone();
        let own = schema["required"].as_array().cloned().unwrap_or_default();
        schema["required"] = ["apiVersion", "kind", "metadata"].map(Value::from).into_iter().chain(own).collect();
        let properties = &mut schema["properties"];
        properties["apiVersion"] = json!({ "type": "string", "enum": [format!("{group}/{version}")] });
        properties["kind"] = json!({ "type": "string", "enum": [name] });
        properties["metadata"] = metadata.clone();
        // It is not applied, and no user wrote it.
        properties["status"] = json!({});
        Self { name: name.to_owned(), homes: homes(&schema), schema }
    }

    pub fn is_host(&self) -> bool {
        self.name == BareMetalHost::kind(&())
    }

    pub fn is_subscription(&self) -> bool {
        self.name == Subscription::kind(&())
    }

    /// Where a field of this name belongs.
    pub fn home_of(&self, key: &str) -> Option<&Field> {
        self.homes.get(&spelling::bare(key))
    }
}

fn homes(schema: &Value) -> HashMap<String, Field> {
    let mut homes = HashMap::new();
    let mut queue = VecDeque::from([(schema, Field::default(), "")]);
    while let Some((schema, parent, parent_name)) = queue.pop_front() {
        for (name, schema) in schema["properties"].as_object().into_iter().flatten() {
            let field = parent.key(name);
            for written in [spelling::bare(name), spelling::bare(&format!("{parent_name}{name}"))] {
                homes.entry(written).or_insert_with(|| field.clone());
            }
            queue.push_back((schema, field, name.as_str()));
        }
    }
    homes
}
