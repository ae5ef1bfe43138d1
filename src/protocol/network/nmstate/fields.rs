//! A YAML map whose fields are taken out one by one, so that whatever is left is known not to have been understood.

use serde_json::{Map, Value};

use crate::protocol::network::{
    MAX_ENTRIES,
    document::{Fault, Text, shown},
};

pub struct Fields {
    /// Empty, or such as `ipv4.`.
    prefix: String,
    map: Map<String, Value>,
}

impl Fields {
    pub fn of(value: Value) -> Option<Self> {
        match value {
            Value::Object(map) => Some(Self { prefix: String::new(), map }),
            Value::Null => Some(Self { prefix: String::new(), map: Map::new() }),
            _ => None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.map.is_empty()
    }

    /// What to call a field in an error.
    pub fn path(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }

    pub fn text(&mut self, key: &str) -> Result<Text, Fault> {
        self.take(key).map(|value| self.scalar(key, value)).transpose()
    }

    pub fn texts(&mut self, key: &str) -> Result<Vec<String>, Fault> {
        self.list(key)?.into_iter().map(|value| self.scalar(key, value)).collect()
    }

    pub fn flag(&mut self, key: &str) -> Result<Option<bool>, Fault> {
        let text = self.text(key)?;
        let read = |text: String| match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            _ => Err(format!("has the {}{key} {}; use true or false", self.prefix, shown(&text))),
        };
        text.map(read).transpose()
    }

    /// For a field that may only say what we would do anyway.
    pub fn only(&mut self, key: &str, allowed: &[&str]) -> Result<(), Fault> {
        match self.text(key)? {
            Some(text) if !allowed.contains(&text.as_str()) => {
                Err(format!("has the {} {}; only {} is supported", self.path(key), shown(&text), allowed.join(" or ")))
            }
            _ => Ok(()),
        }
    }

    /// Empty if there is none.
    pub fn map(&mut self, key: &str) -> Result<Self, Fault> {
        let value = self.take(key).unwrap_or_default();
        self.nested(key, value)
    }

    pub fn maps(&mut self, key: &str) -> Result<Vec<Self>, Fault> {
        self.list(key)?.into_iter().map(|value| self.nested(key, value)).collect()
    }

    /// As [`Self::maps`], for entries that errors name by themselves.
    pub fn entries(&mut self, key: &str) -> Result<Vec<Self>, Fault> {
        Ok(self.maps(key)?.into_iter().map(|entry| Self { prefix: String::new(), ..entry }).collect())
    }

    pub fn finish(self) -> Result<(), Fault> {
        match self.map.keys().next() {
            Some(key) => Err(format!("has the field {}, which is not supported", self.path(&shown(key)))),
            None => Ok(()),
        }
    }

    fn take(&mut self, key: &str) -> Option<Value> {
        self.map.remove(key).filter(|value| !value.is_null())
    }

    fn list(&mut self, key: &str) -> Result<Vec<Value>, Fault> {
        match self.take(key) {
            None => Ok(Vec::new()),
            Some(Value::Array(values)) if values.len() <= MAX_ENTRIES => Ok(values),
            Some(Value::Array(_)) => Err(format!("has more than {MAX_ENTRIES} entries in {}", self.path(key))),
            Some(_) => Err(format!("has something other than a list in {}", self.path(key))),
        }
    }

    fn nested(&self, key: &str, value: Value) -> Result<Self, Fault> {
        let fields = Self::of(value).ok_or_else(|| format!("has something other than a map in {}", self.path(key)))?;
        Ok(Self { prefix: self.path(key) + ".", ..fields })
    }

    fn scalar(&self, key: &str, value: Value) -> Result<String, Fault> {
        match value {
            Value::String(text) => Ok(text.trim().to_owned()),
            Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
            _ => Err(format!("has something other than a single value in {}", self.path(key))),
        }
    }
}
