//! The `Boot` object: what it says, and the ways to word a change to it. No one wording suits every BMC.

use serde_json::{Map, Value};

pub const TARGET: &str = "BootSourceOverrideTarget";
pub const ENABLED: &str = "BootSourceOverrideEnabled";
pub const MODE: &str = "BootSourceOverrideMode";
pub const URI: &str = "HttpBootUri";

/// The target of the override, if one is in force.
pub fn target(boot: &Value) -> Option<&str> {
    boot[TARGET].as_str().filter(|target| *target != "None" && boot[ENABLED] != "Disabled")
}

/// A BMC that shows no mode has none to change.
pub fn is_in_mode(boot: &Value, mode: &str) -> bool {
    boot[MODE].as_str().is_none_or(|current| current == mode)
}

pub fn allowable<'a>(boot: &'a Value, property: &str) -> &'a Value {
    &boot[format!("{property}@Redfish.AllowableValues")]
}

/// The bodies that would make `wish` true of `boot`, to be tried in order. An empty one means that it is true already.
pub fn wordings(boot: &Value, wish: &Value, whole_first: bool) -> Vec<Map<String, Value>> {
    let wish = wish.as_object().cloned().unwrap_or_default();

    // Where the mode is read-only, even repeating it fails the whole PATCH.
    let mut usual = wish.clone();
    usual.retain(|name, value| name != MODE || !is_in_mode(boot, value.as_str().unwrap_or_default()));

    // Some refuse a part of the three, and some reset what is left out.
    let mut whole = wish;
    for name in [TARGET, ENABLED, MODE] {
        if let Some(current) = boot[name].as_str().or(allowable(boot, name)[0].as_str()) {
            whole.entry(name).or_insert_with(|| current.into());
        }
    }
    whole.retain(|name, _| name != MODE || boot.get(MODE).is_some());

    // Some refuse a value that they already have.
    let mut changed = usual.clone();
    changed.retain(|name, value| boot[name.as_str()] != *value);

    let mut wordings = Vec::new();
    for wording in if whole_first { [whole, usual, changed] } else { [usual, whole, changed] } {
        if !wordings.contains(&wording) {
            wordings.push(wording);
        }
    }
    wordings
}
