//! The Ignition config: the user's, inside one of ours that names the machine. No I/O, and no error quotes any of it.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    api::dns_name,
    intake::{self, TooManyValues},
    text,
};

/// The kernel's limit.
const MAX_HOSTNAME_BYTES: usize = 64;

/// Each completes "the Secret X ...".
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error(
        "is no Ignition config: it is not JSON (line {line}, column {column}); CoreOS takes neither cloud-config nor \
         Butane"
    )]
    NotJson { line: usize, column: usize },
    #[error("is no Ignition config: it is not text in UTF-8 or UTF-16")]
    NotText,
    #[error("is no Ignition config: its ignition.version must be three numbers, as in 3.2.0")]
    MalformedVersion,
    #[error("is no Ignition config: it has no ignition.version")]
    NoVersion,
    #[error("is an Ignition config of another version than 3, which CoreOS cannot read; convert it")]
    OtherVersion,
    #[error(transparent)]
    Values(#[from] TooManyValues),
}

/// Only the image's own Ignition knows which versions and fields it takes, so the rest is left to it. It reads
/// only plain UTF-8, which is what this gives.
pub fn check(bytes: &[u8]) -> Result<String, Error> {
    let text = text::decode(bytes).ok_or(Error::NotText)?;
    intake::check_secret(&text)?;
    let config: Value =
        serde_json::from_str(&text).map_err(|error| Error::NotJson { line: error.line(), column: error.column() })?;
    let version = config["ignition"]["version"].as_str().ok_or(Error::NoVersion)?;
    let parts: Vec<&str> = version.strip_suffix("-experimental").unwrap_or(version).split('.').collect();
    let is_number = |part: &&str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    if parts.len() != 3 || !parts.iter().all(is_number) {
        return Err(Error::MalformedVersion);
    }
    if parts[0] == "3" { Ok(text) } else { Err(Error::OtherVersion) }
}

/// The name as the machine would have it, if it can.
pub fn hostname(text: &str) -> Option<String> {
    dns_name(text.trim()).filter(|name| name.len() <= MAX_HOSTNAME_BYTES && name.split('.').next() != Some("localhost"))
}

/// Merging leaves the user's bytes as they are, and lets an `/etc/hostname` of theirs win. Every Ignition that reads
/// version 3 reads 3.0.0, and takes a later one inside it.
pub fn wrap(user: Option<&[u8]>, hostname: &str) -> String {
    let source = |bytes: &[u8]| json!({ "source": format!("data:;base64,{}", BASE64_STANDARD.encode(bytes)) });
    let contents = source(format!("{hostname}\n").as_bytes());
    json!({
        "ignition": { "version": "3.0.0", "config": { "merge": Vec::from_iter(user.map(source)) } },
        "storage": { "files": [{ "path": "/etc/hostname", "mode": 0o644, "overwrite": true, "contents": contents }] },
    })
    .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_version_3_passes_and_no_refusal_quotes_it() {
        let clean = r#" {"ignition": {"version": "3.6.0-experimental"}, "new": "é"}"#;
        let marked = format!("\u{feff}{clean}");
        let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [clean.as_bytes(), marked.as_bytes(), &utf16] {
            assert_eq!(check(saved).as_deref(), Ok(clean));
        }
        assert_eq!(check(b"\x1f\x8b\x08"), Err(Error::NotText));
        for version in ["3.2", "3.x ", "3.2.0 ", "3.2.", "3.2.0.1", "3.+2.0", "3.2.0-beta"] {
            let config = json!({ "ignition": { "version": version } }).to_string();
            assert_eq!(check(config.as_bytes()), Err(Error::MalformedVersion), "{version}");
        }
        for (config, words) in [
            ("#cloud-config\npassword: hunter2", "not JSON (line 1, column 1)"),
            ("", "not JSON"),
            ("\"hunter2\"", "no ignition.version"),
            (r#"{"ignition": ["hunter2"]}"#, "no ignition.version"),
            (r#"{"ignition": {"version": "2.2.0"}}"#, "another version"),
        ] {
            let error = check(config.as_bytes()).unwrap_err().to_string();
            assert!(error.contains(words) && !error.contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn a_hostname_is_one_that_a_node_can_have() {
        assert_eq!(hostname("Worker-1.Example.com.").as_deref(), Some("worker-1.example.com"));
        for wrong in ["", "localhost", "localhost.localdomain", "a b", "a\nb", "10.0.0.1", &["long"; 14].join(".")] {
            assert_eq!(hostname(wrong), None, "{wrong}");
        }
    }
}
