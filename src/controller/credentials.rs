//! Reading a BMC's login from a Secret. Each error completes "the Secret …", and repeats nothing that it holds.

use k8s_openapi::{ByteString, api::core::v1::Secret};
use sha2::{Digest, Sha256};

use crate::{bmc::Credentials, identity::ObjectName};

pub const MAX_CREDENTIAL_BYTES: usize = 1024;

pub fn credentials_in(name: &ObjectName, secret: &Secret) -> Result<Credentials, String> {
    let value = |key: &str| {
        let bytes = secret.data.as_ref().and_then(|data| data.get(key));
        read_credential(key, bytes.map(|bytes| bytes.0.as_slice()))
    };
    Ok(Credentials {
        username: value("username")?,
        password: value("password")?.into(),
        secret: name.clone(),
        secret_digest: digest(secret, tidied),
        known_good: false,
    })
}

/// `bytes` is what the Secret has under `key`.
pub fn read_credential(key: &str, bytes: Option<&[u8]>) -> Result<String, String> {
    let bytes = bytes.ok_or_else(|| format!("has no key {key}; add it"))?;
    let text =
        std::str::from_utf8(bytes).map_err(|_| format!("has a {key} that is not UTF-8 text; save it as UTF-8"))?;
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Err(format!("has an empty {key}; set it")),
        text if text.len() > MAX_CREDENTIAL_BYTES => {
            Err(format!("has a {key} of over {MAX_CREDENTIAL_BYTES} bytes; correct it"))
        }
        text => Ok(text.to_owned()),
    }
}

/// Of the data as it is saved, which is what earlier releases recorded.
pub fn literal_digest(secret: &Secret) -> String {
    digest(secret, <[u8]>::to_vec)
}

/// Goes into hosts' records. It is short, and salted with a UID that their readers do not know, so
/// that a password cannot be guessed from it.
fn digest(secret: &Secret, form: fn(&[u8]) -> Vec<u8>) -> String {
    let data: std::collections::BTreeMap<_, _> =
        secret.data.iter().flatten().map(|(key, value)| (key, ByteString(form(&value.0)))).collect();
    let hash = Sha256::digest(serde_json::json!([secret.metadata.uid, data]).to_string());
    hash.iter().take(4).map(|byte| format!("{byte:02x}")).collect()
}

/// Saving a rejected password with other line ends is no reason to try it again.
fn tidied(bytes: &[u8]) -> Vec<u8> {
    let tidy = |text: &str| text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n").into_bytes();
    std::str::from_utf8(bytes).map_or_else(|_| bytes.to_vec(), tidy)
}
