//! Lenovo XClarity Controller.

use serde_json::Value;

use crate::bmc::redfish::reply::string;

/// Ten slots claim to be CD drives. The others are for uploads and for the remote console.
pub fn takes_a_url(slot_id: &str) -> bool {
    slot_id.starts_with("EXT")
}

pub fn hangs_on_force_restart(system: &Value) -> bool {
    string(&system["Model"]).contains("SR675 V3")
}
