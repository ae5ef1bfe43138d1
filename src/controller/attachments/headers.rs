//! The Secret with a subscription's HTTP headers. It is read when needed and never kept. No message quotes a value.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{Mutex, PoisonError},
};

use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client};
use secrecy::{ExposeSecret, SecretString};

use crate::{
    identity::ObjectName,
    kubernetes::{call, is_valid_name},
    lifecycle::BmcFailure,
};

const MAX_BYTES: usize = 16 << 10;

pub type Headers = BTreeMap<String, SecretString>;

/// The hosts that have asked for each Secret since it last changed.
#[derive(Default)]
pub struct Awaited(Mutex<HashMap<ObjectName, HashSet<ObjectName>>>);

impl Awaited {
    pub fn add(&self, secret: &ObjectName, host: &ObjectName) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(secret.clone()).or_default().insert(host.clone());
    }

    pub fn take(&self, secret: &ObjectName) -> HashSet<ObjectName> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(secret).unwrap_or_default()
    }
}

pub async fn read(client: &Client, name: &ObjectName) -> Result<Headers, String> {
    if !is_valid_name(&name.name) {
        return Err("spec.httpHeadersRef.name is not a valid name for a Secret".into());
    }
    let fault = |words: String| format!("the Secret {} (spec.httpHeadersRef) {words}", name.name);
    let found = call(Api::<Secret>::namespaced(client.clone(), &name.namespace).get_opt(&name.name)).await;
    let found = found.map_err(|error| fault(format!("cannot be read: {error}")))?;
    let data = found.ok_or_else(|| fault("does not exist; create it".into()))?.data.unwrap_or_default();
    if data.iter().map(|(key, value)| key.len() + value.0.len()).sum::<usize>() > MAX_BYTES {
        return Err(fault(format!("has over {} KiB of headers", MAX_BYTES >> 10)));
    }
    data.into_iter()
        .map(|(key, value)| match std::str::from_utf8(&value.0).map(str::trim) {
            Ok(text) if !text.contains(char::is_control) => Ok((key, text.into())),
            _ => Err(fault(format!("has a {key} that is not one line of text; correct it"))),
        })
        .collect()
}

/// BMCs echo what they were sent, in part or escaped. So every word that has a piece of a value in it goes.
pub fn scrubbed(failure: BmcFailure, headers: &Headers) -> BmcFailure {
    const PIECE: usize = 6;
    let parts = || headers.values().flat_map(|value| value.expose_secret().split_whitespace());
    let tells = |word: &str| {
        let mut pieces = parts().flat_map(|part| part.as_bytes().windows(PIECE.min(part.len())));
        pieces.any(|piece| word.as_bytes().windows(piece.len()).any(|window| window == piece))
    };
    let words: Vec<&str> = failure.message.split(' ').map(|word| if tells(word) { "***" } else { word }).collect();
    BmcFailure { message: words.join(" "), ..failure }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lifecycle::Cause;

    #[test]
    fn an_echo_is_taken_out_even_if_it_is_escaped_or_cut_short() {
        let headers = Headers::from([("Authorization".into(), "Bearer c2VjcmV0/dG9rZW4=".into())]);
        let message = r#"The value "Bearer c2VjcmV0\/dG9rZW4=" is wrong: c2VjcmV"#.into();
        let failure = scrubbed(BmcFailure { cause: Cause::Refused, message }, &headers);
        assert_eq!(failure.message, "The value *** *** is wrong: ***");
    }
}
