//! Labels, checked as the API server checks them.

use std::collections::BTreeMap;

use super::is_padding;
use crate::api::name_rules::{LABEL_RULE, is_label_key, is_label_value};

/// `KEY=VALUE` pairs with commas, semicolons, bars or white space between them.
pub fn add_list(labels: &mut BTreeMap<String, String>, list: &str) -> Result<(), String> {
    let list = list.split('=').map(|part| part.trim_matches(' ')).collect::<Vec<_>>().join("=");
    for pair in list.split(|c: char| is_padding(c) || ",;|".contains(c)).filter(|pair| !pair.is_empty()) {
        let (key, value) =
            pair.split_once('=').ok_or("is no list of labels; write KEY=VALUE; KEY=VALUE, or rename the column")?;
        check_key(key)?;
        add(labels, key, value)?;
    }
    Ok(())
}

/// The key has been checked.
pub fn add(labels: &mut BTreeMap<String, String>, key: &str, value: &str) -> Result<(), String> {
    if !is_label_value(value) {
        return Err(format!("has a label value that Kubernetes refuses; write {LABEL_RULE}"));
    }
    match labels.insert(key.to_owned(), value.to_owned()) {
        Some(earlier) if earlier != value => Err("gives a second value to one of the row's labels; remove one".into()),
        _ => Ok(()),
    }
}

pub fn check_key(key: &str) -> Result<(), String> {
    if is_label_key(key) {
        return Ok(());
    }
    Err(format!(
        "has a label key that Kubernetes refuses; write {LABEL_RULE}, perhaps after a lower-case DNS name and /"
    ))
}
