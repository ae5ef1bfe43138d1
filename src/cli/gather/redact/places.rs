//! Where secrets sit in an object. Where anybody can write anything, only what is listed here is kept.

use std::sync::LazyLock;

use clap::CommandFactory;
use serde_json::Value;

use super::{
    MASK, Redactor,
    address::Address,
    document,
    names::{is_reference, is_secret},
    shapes,
};
use crate::{
    api::{machine::names as machine, names as host},
    cli::Cli,
    lifecycle::baseline::Baseline,
};

const JSON_ANNOTATIONS: [&str; 7] = [
    host::RECORD,
    host::STATUS,
    host::HARDWARE_DETAILS,
    host::DETACHED,
    host::REBOOT,
    machine::CHOSEN_HOST,
    machine::LABELS_BACKUP,
];
const PLAIN_ANNOTATIONS: [&str; 12] = [
    host::INSPECT,
    host::CONFIRMED_MACHINE,
    host::CD_BOOT_TARGET,
    host::CLEAN_DISKS,
    host::CLEAN_METHOD,
    host::NODE_ADDRESS,
    machine::HOST,
    machine::MACHINE,
    machine::INSTANCE_STATE,
    machine::POWER_ON_DEADLINE,
    machine::GUEST,
    machine::NEXT_MACHINE,
];
/// The API server does not check a `providerSpec.value`, so it can have user data inline.
const PROVIDER_FIELDS: [(&str, Option<&[&str]>); 6] = [
    ("apiVersion", None),
    ("kind", None),
    ("image", Some(&["url", "checksum"])),
    ("customDeploy", Some(&["method"])),
    ("userData", Some(&["name", "namespace"])),
    ("hostSelector", Some(&["matchLabels", "matchExpressions"])),
];
/// Those that the controller reads, and that no flag stands for.
const VARIABLES: [&str; 7] =
    ["RUST_LOG", "POD_IP", "POD_NAMESPACE", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];
const SUBCOMMAND: &str = "run";
/// A shorter path is a word, such as `events`.
const MIN_SECRET_PATH: usize = 16;

/// The controller's flags, and their variables.
static SETTINGS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let (command, mut names) = (Cli::command(), Vec::new());
    for flag in command.find_subcommand(SUBCOMMAND).into_iter().flat_map(|run| run.get_arguments()) {
        names.extend(flag.get_long().map(|name| format!("--{name}")));
        names.extend(flag.get_env().map(|name| name.to_string_lossy().into_owned()));
    }
    names
});

pub struct Walk<'a> {
    redactor: &'a Redactor,
    secrets: Vec<String>,
}

impl<'a> Walk<'a> {
    /// Returns the secrets that it took out and that may be echoed elsewhere.
    pub fn over(value: &mut Value, redactor: &'a Redactor) -> Vec<String> {
        let mut walk = Self { redactor, secrets: Vec::new() };
        walk.within("", value);
        walk.secrets
    }

    fn within(&mut self, name: &str, value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.remove("managedFields");
                fields.iter_mut().for_each(|(key, field)| self.field(name, key, field));
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.within(name, item)),
            Value::String(text) => *text = self.string(name, text),
            _ => {}
        }
    }

    fn field(&mut self, parent: &str, name: &str, value: &mut Value) {
        match (parent, name) {
            ("metadata", "name" | "namespace") if value.is_string() => {}
            ("annotations", _) => self.annotation(name, value),
            ("data" | "binaryData", _) if value.as_str().is_some_and(|text| Baseline::read(text).is_ok()) => {
                self.embedded(value);
            }
            // The last is every image on a Node.
            ("data" | "binaryData", _) | ("spec", "description") | ("status", "images") => mask(value),
            ("providerSpec", _) => {
                keep_provider_fields(value);
                self.within(name, value);
            }
            (_, "env" | "httpHeaders") if value.is_array() => items(value).for_each(|item| self.variable(item)),
            (_, "command" | "args") if value.is_array() => self.arguments(value),
            _ if is_secret(name, value.as_str().unwrap_or_default()) => self.hide(value),
            _ if self.redactor.passwords.contains(name) => self.hide(value),
            _ => self.within(name, value),
        }
    }

    fn string(&mut self, name: &str, text: &str) -> String {
        match name {
            // A webhook's secret is usually its path.
            "destination" => {
                let address = self.address(text);
                if address.path().len() >= MIN_SECRET_PATH {
                    self.secrets.push(address.path().to_owned());
                }
                address.without_path()
            }
            "checksum" if !text.contains(['/', '@']) => shapes::without_secrets(text),
            "address" | "url" | "checksum" | "isoMirror" => shapes::without_tokens(&self.address(text).alone()),
            // Echoes are looked for in prose only, so that a password such as "provisioning" changes no state.
            "state" | "errorType" => shapes::without_secrets(text),
            _ if name == "message" || text.contains(char::is_whitespace) => self.redactor.text(text),
            _ => shapes::without_secrets(text),
        }
    }

    fn address<'t>(&mut self, text: &'t str) -> Address<'t> {
        let address = Address::of(text);
        self.secrets.extend(address.passwords());
        address
    }

    /// All of it but the names of Secrets.
    fn hide(&mut self, value: &mut Value) {
        self.secrets.extend(value.as_str().map(str::to_owned));
        mask_all_but_references(value);
    }

    /// Its key stays, as some annotations act by being there.
    fn annotation(&mut self, key: &str, value: &mut Value) {
        let is_reboot = key.strip_prefix(host::REBOOT).is_some_and(|suffix| suffix.starts_with('/'));
        if is_reboot || JSON_ANNOTATIONS.contains(&key) {
            self.embedded(value);
        } else if PLAIN_ANNOTATIONS.contains(&key) {
            self.within(key, value);
        } else {
            // kubectl's copy also has the fields that the API server dropped, such as spec.bmc.password.
            if key.ends_with("/last-applied-configuration") {
                self.embedded(value);
            }
            mask(value);
        }
    }

    /// JSON in a string. If it is damaged, nothing tells where its secrets are.
    fn embedded(&mut self, value: &mut Value) {
        let Some(mut fields) = value.as_str().and_then(document) else { return mask(value) };
        self.within("", &mut fields);
        *value = fields.to_string().into();
    }

    fn variable(&mut self, variable: &mut Value) {
        let name = variable.get("name").and_then(Value::as_str).unwrap_or_default().to_owned();
        if let Some(Value::String(value)) = variable.get_mut("value") {
            *value = self.setting(&name, value);
        }
    }

    fn arguments(&mut self, words: &mut Value) {
        let is_flag = |word: &str| word.starts_with("--") && word.chars().all(|c| c.is_ascii_lowercase() || c == '-');
        let mut previous = String::new();
        for word in items(words) {
            let written = word.as_str().unwrap_or_default().to_owned();
            *word = Value::String(match written.split_once('=') {
                Some((flag, value)) if is_flag(flag) => format!("{flag}={}", self.setting(flag, value)),
                _ if is_flag(&written) || written == SUBCOMMAND => written.clone(),
                _ => self.setting(&previous, &written),
            });
            previous = written;
        }
    }

    fn setting(&mut self, name: &str, value: &str) -> String {
        let is_ours = SETTINGS.iter().any(|ours| ours == name) || VARIABLES.contains(&name.to_uppercase().as_str());
        if is_ours {
            return self.string(if value.contains('@') { "url" } else { "" }, value);
        }
        if is_secret(name, value) {
            self.secrets.push(value.to_owned());
        }
        MASK.to_owned()
    }
}

fn items(value: &mut Value) -> impl Iterator<Item = &mut Value> {
    value.as_array_mut().into_iter().flatten()
}

fn keep_provider_fields(value: &mut Value) {
    let Value::Object(fields) = value else { return mask(value) };
    for (name, field) in fields {
        match (PROVIDER_FIELDS.into_iter().find(|(known, _)| *known == name.as_str()), field) {
            (Some((_, None)), Value::String(_)) => {}
            (Some((_, Some(kept))), Value::Object(inner)) => {
                inner.iter_mut().filter(|(name, _)| !kept.contains(&name.as_str())).for_each(|(_, it)| mask(it));
            }
            (_, other) => mask(other),
        }
    }
}

fn mask_all_but_references(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            for (name, field) in fields {
                if !field.as_str().is_some_and(|text| is_reference(name, text)) {
                    mask_all_but_references(field);
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(mask_all_but_references),
        other => mask(other),
    }
}

/// That a value is empty, or a switch, can matter and tells no secret.
fn mask(value: &mut Value) {
    if !(value.is_null() || value.is_boolean() || value.as_str() == Some("")) {
        *value = MASK.into();
    }
}
