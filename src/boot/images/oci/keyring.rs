//! The logins of a pull Secret. Two keyrings are equal if they mean the same, however they were written. No I/O.

use std::{collections::BTreeMap, sync::Arc};

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
};
use reqwest::header::HeaderValue;
use serde_json::Value;

use crate::boot::images::location::{Location, Scope, split_scheme};

/// The default is that of a host which names no Secret.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Keyring(Option<Arc<BTreeMap<Scope, Option<HeaderValue>>>>);

/// What a keyring has for one repository.
pub enum Login {
    NoSecret,
    NoEntry,
    /// This spoils no other entry.
    Unusable,
    /// For the header `Authorization`.
    Basic(HeaderValue),
}

impl Keyring {
    /// Takes a `.dockerconfigjson` or a `.dockercfg`. The error completes "the Secret …", and quotes none of it.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = crate::text::decode(bytes).ok_or("has logins that are not text; save them as UTF-8")?;
        crate::intake::check_secret(&text).map_err(|error| error.to_string())?;
        let config: Value = serde_json::from_str(&text)
            .map_err(|error| format!("is not valid JSON (line {}, column {})", error.line(), error.column()))?;
        let entries =
            config.get("auths").unwrap_or(&config).as_object().ok_or("has no map of registries under auths")?;
        // Of two spellings of one registry the same one wins, in whichever order they come.
        let entries: BTreeMap<&String, &Value> = entries.iter().collect();
        let mut logins = BTreeMap::new();
        for (scope, entry) in entries.into_iter().filter_map(|(key, entry)| Some((scope(key)?, entry))) {
            let login: &mut Option<HeaderValue> = logins.entry(scope).or_default();
            *login = login.take().or_else(|| basic(entry));
        }
        Ok(Self(Some(Arc::new(logins))))
    }

    pub(super) fn login(&self, repository: &Location) -> Login {
        let Some(logins) = &self.0 else { return Login::NoSecret };
        let entries = logins.iter().filter(|(scope, _)| scope.rest(repository).is_some());
        match entries.max_by_key(|(scope, _)| scope.precision()) {
            None => Login::NoEntry,
            Some((_, login)) => login.clone().map_or(Login::Unusable, Login::Basic),
        }
    }
}

/// `docker login` used to write the URL of the API.
fn scope(key: &str) -> Option<Scope> {
    let key = split_scheme(key.trim()).1.trim_end_matches('/');
    match key.split_once('/') {
        Some((registry, "v1" | "v2")) => Scope::parse(registry),
        _ => Scope::parse(key),
    }
}

fn basic(entry: &Value) -> Option<HeaderValue> {
    let text = |field: &str| entry[field].as_str().filter(|text| !text.is_empty());
    let pair = match text("auth") {
        Some(auth) => BASE64_STANDARD_NO_PAD.decode(auth.replace(|c: char| c.is_whitespace() || c == '=', "")).ok()?,
        None => format!("{}:{}", text("username")?, text("password")?).into_bytes(),
    };
    // `echo user:password | base64` adds a line end.
    let end = pair.iter().rposition(|byte| !b"\r\n".contains(byte)).filter(|_| pair.contains(&b':'))?;
    let mut header = HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(&pair[..=end]))).ok()?;
    header.set_sensitive(true);
    Some(header)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_narrowest_entry_counts() {
        let entries = ["https://index.docker.io/v1/", "quay.test", "quay.test/team", "quay.test:5000", "*.corp.test"];
        let entries = entries.map(|key| (key.to_owned(), serde_json::json!({ "username": key, "password": "p" })));
        let keyring = Keyring::parse(Value::Object(entries.into_iter().collect()).to_string().as_bytes()).unwrap();
        for (repository, user) in [
            ("docker.io/library/os", Some("https://index.docker.io/v1/")),
            ("quay.test/team/os", Some("quay.test/team")),
            ("quay.test/teams/os", Some("quay.test")),
            ("quay.test:5000/team/os", Some("quay.test:5000")),
            ("a.corp.test/os", Some("*.corp.test")),
            ("quay.test:5001/os", None),
            ("quay.test.example/os", None),
        ] {
            let found = match keyring.login(&Location::parse(repository).unwrap()) {
                Login::Basic(header) => Some(header.to_str().unwrap().to_owned()),
                _ => None,
            };
            assert_eq!(found, user.map(|user| format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:p")))));
        }
    }
}
