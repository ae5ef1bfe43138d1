//! Kubernetes' rules for the names in any object's metadata.

use super::notes::Notes;
use crate::{
    cli::lint::{field::Field, node::Node, report::Code},
    kubernetes, scope,
};

const MAX_LABEL_BYTES: usize = 63;
const MAX_ANNOTATIONS_KIB: usize = 256;

pub const NAME_RULE: &str =
    "must be up to 253 lower-case letters, digits, hyphens and dots, with a letter or digit at each end";
const NAMESPACE_RULE: &str = "must be up to 63 lower-case letters, digits and hyphens, with no hyphen at an end";
const LABEL_RULE: &str = "up to 63 letters, digits, hyphens, underscores and dots, with a letter or digit at each end";

pub fn namespace_of<'a>(manifest: &'a Node, default: &'a str) -> &'a str {
    let written = manifest.get("metadata").and_then(|metadata| metadata.text_of("namespace"));
    written.filter(|namespace| !namespace.is_empty()).unwrap_or(default)
}

pub fn check(manifest: &Node, notes: &mut Notes) {
    let Some(metadata) = manifest.get("metadata") else { return };
    let mut refuse = |field: Field, rule: &str| notes.add(&field, Code::InvalidValue, format!("{field} {rule}"));
    if metadata.text_of("name").is_some_and(|name| !is_name(name)) {
        refuse(Field::of("metadata.name"), NAME_RULE);
    }
    if metadata.text_of("namespace").is_some_and(|name| !name.is_empty() && !scope::is_namespace(name)) {
        refuse(Field::of("metadata.namespace"), NAMESPACE_RULE);
    }

    let key_rule = || format!("is no valid key: after a DNS name and a slash, if any, it must have {LABEL_RULE}");
    for (key, value) in entries(manifest, "labels") {
        if !is_key(key) {
            refuse(Field::of("metadata.labels").key(key), &key_rule());
        } else if !is_label_value(value) {
            refuse(Field::of("metadata.labels").key(key), &format!("must be {LABEL_RULE}"));
        }
    }
    for (key, _) in entries(manifest, "annotations").filter(|(key, _)| !is_key(&key.to_ascii_lowercase())) {
        refuse(Field::annotation(key), &key_rule());
    }
    let bytes: usize = entries(manifest, "annotations").map(|(key, value)| key.len() + value.len()).sum();
    if bytes > MAX_ANNOTATIONS_KIB << 10 {
        refuse(Field::of("metadata.annotations"), &format!("must fit in {MAX_ANNOTATIONS_KIB} KiB"));
    }
}

/// Of the `labels` or the `annotations`. A value that is not text is the schema's matter, and empty here.
pub fn entries<'a>(manifest: &'a Node, map: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let map = manifest.get("metadata").and_then(|metadata| metadata.get(map));
    map.into_iter().flat_map(|map| map.fields()).map(|(key, value)| (key, value.text().unwrap_or_default()))
}

pub fn is_name(name: &str) -> bool {
    kubernetes::is_valid_name(name) && name.split('.').all(|part| !part.is_empty() && part.trim_matches('-') == part)
}

fn is_key(key: &str) -> bool {
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_name) && !name.is_empty() && is_label_value(name)
}

fn is_label_value(text: &str) -> bool {
    let is_mark = |c: char| matches!(c, '-' | '_' | '.');
    text.len() <= MAX_LABEL_BYTES
        && text.trim_matches(is_mark) == text
        && text.chars().all(|c| c.is_ascii_alphanumeric() || is_mark(c))
}
