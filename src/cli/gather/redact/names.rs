//! Whether the name of a field, a BIOS setting, a variable or a flag says that its value is a secret.

use crate::{
    kubernetes::is_valid_name,
    lifecycle::baseline::{may_be_secret, mentions},
};

/// HTTP headers whose values have several words.
pub const HEADERS: [&str; 2] = ["authorization", "cookie"];
/// Besides those that a baseline leaves out.
const PARTS: [&str; 10] =
    ["community", "token", "credential", "username", "userdata", "networkdata", "key", "psk", "signature", "licens"];
/// A subscription's `context` is how its receiver knows the sender. In the record, `instance` goes with the agent's
/// token, and `wishes` is a quick hash of BIOS settings.
const WHOLE: [&str; 6] = ["user", "pass", "auth", "context", "instance", "wishes"];
/// Too short to be looked for inside a name, as in `Bypass` and `Mapping`.
const ENDINGS: [&str; 9] = ["Pass", "_PASS", "_pass", "Pw", "PW", "_pw", "Pin", "PIN", "_pin"];
/// Only its case tells it from an object's `metadata`.
const META_DATA: &str = "metaData";
/// Those of taints and selectors.
const LABEL_KEYS: [&str; 2] = ["key", "topologyKey"];

pub fn is_secret(name: &str, value: &str) -> bool {
    let is_listed = (mentions(name, &PARTS) && !LABEL_KEYS.contains(&name))
        || mentions(name, &HEADERS)
        || name == META_DATA
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || WHOLE.iter().any(|whole| name.eq_ignore_ascii_case(whole));
    // Either way, a value such as Enabled is a switch and stays.
    may_be_secret(if is_listed { "secret" } else { name }, value) && !is_reference(name, value)
}

/// It only points to a Secret. A value that no Secret can be called may be its contents, pasted in by mistake.
pub fn is_reference(name: &str, value: &str) -> bool {
    let points = matches!(name, "name" | "namespace" | "credentialsVersion") || name.ends_with("Name");
    points && !mentions(name, &["username"]) && is_valid_name(value.trim())
}
