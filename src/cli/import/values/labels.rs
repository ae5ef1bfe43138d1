//! Labels, checked as the API server checks them.

use std::collections::BTreeMap;

use super::{has_plain_ends, is_padding, is_subdomain};

const WORD: &str = "up to 63 letters, digits, hyphens, underscores and dots, with a letter or digit at each end";

/// `KEY=VALUE` pairs with commas, semicolons, bars or white space between them.
pub fn add_list(labels: &mut BTreeMap<String, String>, list: &str) -> Result<(), String> {
    let list = list.split('=').map(|part| part.trim_matches(' ')).collect::<Vec<_>>().join("=");
    for pair in list.split(|c: char| is_padding(c) || ",;|".contains(c)).filter(|pair| !pair.is_empty()) {
        let (key, value) = pair.split_once('=').ok_or("is no list of labels; write KEY=VALUE; KEY=VALUE")?;
        check_key(key)?;
        add(labels, key, value)?;
    }
    Ok(())
}

/// The key has been checked.
pub fn add(labels: &mut BTreeMap<String, String>, key: &str, value: &str) -> Result<(), String> {
    if !value.is_empty() && !is_word(value) {
        return Err(format!("has a label value that Kubernetes refuses; write {WORD}"));
    }
    match labels.insert(key.to_owned(), value.to_owned()) {
        Some(earlier) if earlier != value => Err("gives a second value to one of the row's labels; remove one".into()),
        _ => Ok(()),
    }
}

pub fn check_key(key: &str) -> Result<(), String> {
    if key.split_once('/').map_or(is_word(key), |(prefix, name)| is_subdomain(prefix) && is_word(name)) {
        return Ok(());
    }
    Err(format!("has a label key that Kubernetes refuses; write {WORD}, perhaps after a lower-case DNS name and /"))
}

fn is_word(text: &str) -> bool {
    text.len() <= 63 && has_plain_ends(text) && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}
