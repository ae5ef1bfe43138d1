//! The resources that set a server up: BIOS, secure boot, firmware, volumes and events.

pub mod bios;
pub mod events;
pub mod jobs;
pub mod registry;
pub mod secure_boot;
pub mod update;
pub mod volumes;

use serde_json::{Map, Value};

use super::Reply;

fn only_known(properties: &Map<String, Value>, known: &[&str]) -> Result<(), Reply> {
    match properties.keys().find(|name| !known.contains(&name.as_str())) {
        Some(name) => Err(Reply::error(400, "PropertyUnknown", format!("The property {name} is not known."))),
        None => Ok(()),
    }
}

fn missing(name: &str) -> Reply {
    Reply::error(400, "PropertyMissing", format!("The property {name} is required."))
}
