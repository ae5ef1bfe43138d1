//! Taking secrets out of objects and logs, with no I/O. In doubt, a value goes.
//!
//! A secret is found in three ways: by where it sits ([`places`]), by its shape in any text ([`shapes`]), and as an
//! echo of one that was found by its place ([`echoes`]).

mod address;
mod echoes;
mod names;
mod places;
mod shapes;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use serde_json::{Value, json};

use self::{echoes::Echoes, places::Walk};
use crate::{
    api::AttributeType,
    text::{self, MASK, split_where},
};

/// Only a [`Redactor`] can make one.
pub struct Redacted(String);

impl Redacted {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Default)]
pub struct Redactor {
    echoes: Echoes,
    /// The BIOS settings that a FirmwareSchema calls passwords, whatever their names suggest.
    passwords: HashSet<String>,
}

impl Redactor {
    /// One that also finds the secrets of these objects where another object, or a log, repeats them.
    pub fn knowing(objects: &[&Value]) -> Self {
        let password = json!(AttributeType::Password);
        let settings = objects.iter().filter_map(|object| object["spec"]["schema"].as_object()).flatten();
        let passwords = settings.filter(|(_, rule)| rule["attribute_type"] == password).map(|(name, _)| name.clone());
        let first = Self { passwords: passwords.collect(), ..Self::default() };

        let mut secrets: HashSet<String> =
            objects.iter().flat_map(|&object| Walk::over(&mut object.clone(), &first)).collect();
        // A subscription's context is often its host's name, which is in the archive anyway.
        for object in objects {
            for name in ["name", "namespace"].into_iter().filter_map(|field| object["metadata"][field].as_str()) {
                secrets.remove(name);
            }
        }
        Self { echoes: Echoes::of(secrets), ..first }
    }

    /// Keeps its form, so that a host can still be read as one.
    pub fn value(&self, mut value: Value) -> Value {
        Walk::over(&mut value, self);
        value
    }

    pub fn json(&self, value: Value) -> Redacted {
        Redacted(format!("{:#}\n", self.value(value)))
    }

    pub fn text(&self, text: &str) -> String {
        shapes::without_secrets(&self.echoes.removed_from(text))
    }

    /// In text or in JSON. Colours go first, as they would part a name from its value.
    pub fn log(&self, log: &str) -> Redacted {
        let plain: Vec<_> = log.lines().map(|line| anstream::adapter::strip_str(line).to_string()).collect();
        Redacted(shapes::without_pem(&plain.join("\n")).lines().map(|line| self.line(line) + "\n").collect())
    }

    fn line(&self, line: &str) -> String {
        let line = text::blanked(line, usize::MAX);
        let Some(fields) = document(&line) else { return self.text(&line) };
        let clean = self.value(fields.clone());
        if clean == fields { line } else { clean.to_string() }
    }
}

fn document(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().filter(Value::is_object)
}
