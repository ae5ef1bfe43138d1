//! Hosts with versions, merge patches, finalizers and watches: as much of an API server as decisions depend on.

use std::collections::BTreeMap;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use rackwright::api::names;
use serde_json::{Value, json};

use crate::{
    executor::{Millis, timestamp},
    world::World,
};

#[derive(Default)]
pub struct Storage {
    pub hosts: BTreeMap<String, Value>,
    version: u64,
    watches: Vec<UnboundedSender<(Millis, Event)>>,
}

#[derive(Clone)]
pub enum Event {
    Applied(Value),
    Deleted(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ApiError {
    /// A conflict, or no such host.
    Stale,
    Unavailable,
}

impl Storage {
    pub fn list_and_watch(&mut self) -> (Vec<Value>, UnboundedReceiver<(Millis, Event)>) {
        let (sender, receiver) = unbounded();
        self.watches.push(sender);
        (self.hosts.values().cloned().collect(), receiver)
    }

    pub fn expire_watches(&mut self) {
        self.watches.clear();
    }

    fn publish(&mut self, now: Millis, event: &Event) {
        self.watches.retain(|watch| watch.unbounded_send((now, event.clone())).is_ok());
    }
}

impl World {
    pub fn create(&mut self, name: &str, spec: Value, annotations: Value) {
        let metadata = json!({
            "namespace": "metal", "name": name, "uid": name, "generation": 1, "annotations": annotations,
            "creationTimestamp": timestamp(self.now / 1000 * 1000),
        });
        self.histories.insert(name.into(), Default::default());
        self.commit(name, json!({ "metadata": metadata, "spec": spec }));
    }

    pub fn get(&self, name: &str) -> Result<Value, ApiError> {
        self.storage.hosts.get(name).cloned().ok_or(ApiError::Stale)
    }

    pub fn patch(&mut self, name: &str, patch: &Value) -> Result<Value, ApiError> {
        let old = self.storage.hosts.get(name).ok_or(ApiError::Stale)?;
        if patch["metadata"].get("resourceVersion").is_some_and(|basis| *basis != old["metadata"]["resourceVersion"]) {
            return Err(ApiError::Stale);
        }
        let mut new = old.clone();
        merge(&mut new, patch);
        if new == *old {
            return Ok(new);
        }
        if new["spec"] != old["spec"] || is_deleted(&new) != is_deleted(old) {
            new["metadata"]["generation"] = json!(generation(old) + 1);
        }
        Ok(self.commit(name, new))
    }

    fn commit(&mut self, name: &str, mut new: Value) -> Value {
        self.storage.version += 1;
        new["metadata"]["resourceVersion"] = self.storage.version.to_string().into();
        let old = self.storage.hosts.remove(name).unwrap_or_default();
        self.check_version(name, &old, &new);
        if is_deleted(&new) && new["metadata"]["finalizers"].as_array().is_none_or(Vec::is_empty) {
            self.note_departure(name, &new);
            self.storage.publish(self.now, &Event::Deleted(name.into()));
        } else {
            self.storage.hosts.insert(name.into(), new.clone());
            self.storage.publish(self.now, &Event::Applied(new.clone()));
        }
        new
    }
}

fn merge(target: &mut Value, patch: &Value) {
    let Value::Object(fields) = patch else { return *target = patch.clone() };
    if !target.is_object() {
        *target = json!({});
    }
    for (key, value) in fields {
        match value {
            Value::Null => drop(target.as_object_mut().unwrap().remove(key)),
            _ => merge(&mut target[key], value),
        }
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn is_deleted(host: &Value) -> bool {
    host["metadata"]["deletionTimestamp"].is_string()
}

pub fn generation(host: &Value) -> i64 {
    host["metadata"]["generation"].as_i64().unwrap()
}

pub fn annotation<'a>(host: &'a Value, name: &str) -> Option<&'a str> {
    host["metadata"]["annotations"][name].as_str()
}

pub fn state(host: &Value) -> &str {
    text(&host["status"]["provisioning"]["state"])
}

pub fn error(host: &Value) -> &str {
    text(&host["status"]["errorMessage"])
}

/// Null if it has none of its own.
pub fn record(host: &Value) -> Value {
    let record = annotation(host, names::RECORD).map(|text| serde_json::from_str::<Value>(text).unwrap());
    record.filter(|record| record["uid"] == host["metadata"]["uid"]).unwrap_or_default()
}
