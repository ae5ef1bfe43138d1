//! Kubernetes' rules for the names in any object's metadata.

use super::notes::Notes;
use crate::{
    api::name_rules::{LABEL_RULE, NAME_RULE, NAMESPACE_RULE, is_label_key, is_label_value, is_name, is_namespace},
    cli::lint::{field::Field, node::Node, report::Code},
};

const MAX_ANNOTATIONS_KIB: usize = 256;

pub fn namespace_of<'a>(manifest: &'a Node, default: &'a str) -> &'a str {
    let written = manifest.get("metadata").and_then(|metadata| metadata.text_of("namespace"));
    written.filter(|namespace| !namespace.is_empty()).unwrap_or(default)
}

pub fn check(manifest: &Node, notes: &mut Notes) {
    let Some(metadata) = manifest.get("metadata") else { return };
    let mut refuse = |field: Field, rule: &str| notes.add(&field, Code::InvalidValue, format!("{field} {rule}"));
    if metadata.text_of("name").is_some_and(|name| !is_name(name)) {
        refuse(Field::of("metadata.name"), &format!("must be {NAME_RULE}"));
    }
    if metadata.text_of("namespace").is_some_and(|name| !is_namespace(name)) {
        refuse(Field::of("metadata.namespace"), &format!("must be {NAMESPACE_RULE}, with no hyphen at an end"));
    }

    let key_rule = || format!("is no valid key: after a DNS name and a slash, if any, it must have {LABEL_RULE}");
    for (key, value) in entries(manifest, "labels") {
        if !is_label_key(key) {
            refuse(Field::of("metadata.labels").key(key), &key_rule());
        } else if !is_label_value(value) {
            refuse(Field::of("metadata.labels").key(key), &format!("must be {LABEL_RULE}"));
        }
    }
    for (key, _) in entries(manifest, "annotations").filter(|(key, _)| !is_label_key(&key.to_ascii_lowercase())) {
        refuse(Field::annotation(key), &key_rule());
    }
    let bytes: usize = entries(manifest, "annotations").map(|(key, value)| key.len() + value.len()).sum();
    if bytes > MAX_ANNOTATIONS_KIB << 10 {
        refuse(Field::of("metadata.annotations"), &format!("must fit in {MAX_ANNOTATIONS_KIB} KiB"));
    }
}

/// Of the `labels` or the `annotations`. One with no value is stored as empty; one that is not text is the schema's matter.
pub fn entries<'a>(manifest: &'a Node, map: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let map = manifest.get("metadata").and_then(|metadata| metadata.get(map));
    map.into_iter()
        .flat_map(|map| map.entries())
        .filter_map(|(key, value)| Some((key.as_str(), value.text().or(value.is_null().then_some(""))?)))
}
