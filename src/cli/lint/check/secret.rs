//! Whether a Secret would do as a BMC's login. Nothing that it holds is repeated, not even a key.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{metadata, repeats};
use crate::{
    cli::lint::{
        field::Field,
        node::Node,
        report::{Code, Problem},
    },
    controller::read_credential,
    identity::ObjectName,
};

/// `None` for another kind, and for a Secret that SOPS has encrypted.
pub fn secret(manifest: &Node, namespace: &str) -> Option<(ObjectName, Vec<Problem>)> {
    if manifest.text_of("kind") != Some("Secret") || manifest.get("sops").is_some() {
        return None;
    }
    let name = manifest.get("metadata")?.text_of("name")?;
    let problem = |(line, fault): (usize, String)| Problem {
        line,
        code: Code::InvalidSecret,
        message: format!("the Secret {name} {fault}"),
    };
    let faults = ["username", "password"].into_iter().filter_map(|key| fault(manifest, key)).map(problem);
    let maps = ["data", "stringData"].into_iter().filter_map(|map| manifest.get(map));
    let repeated = maps
        .flat_map(|map| map.repeats())
        .map(|repeat| repeats::repeated(format!("a key of the Secret {name}"), repeat));
    Some((ObjectName::new(metadata::namespace_of(manifest, namespace), name), faults.chain(repeated).collect()))
}

/// With its line.
fn fault(manifest: &Node, key: &str) -> Option<(usize, String)> {
    let [plain, encoded] = ["stringData", "data"].map(|map| manifest.at(&Field::of(map).key(key)));
    let Some(value) = plain.or(encoded) else {
        return Some((manifest.line_of(&Field::of("metadata.name")), read_credential(key, None).err()?));
    };
    let Some(text) = value.text() else {
        return Some((value.line, format!("has a {key} that is not read as text; put it in quotes")));
    };
    let bytes = match plain {
        Some(_) => Ok(text.as_bytes().to_vec()),
        None => BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")),
    };
    let fault = match bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok()) {
        None => format!("has a {key} under data that is not text in base64; encode it, or move it to stringData"),
        Some(text) => read_credential(key, Some(text.as_bytes())).err()?,
    };
    Some((value.line, fault))
}
