//! Huawei and xFusion iBMC, whose slots have an action of their own. It is found under any `Oem` key, as the firmware
//! is sold under several names.

use serde_json::{Value, json};

use crate::bmc::redfish::{Error, reply::uri};

pub fn media_control(slot: &Value) -> Option<&str> {
    slot["Oem"].as_object()?.values().find_map(|oem| uri(&oem["Actions"]["#VirtualMedia.VmmControl"]["target"]))
}

/// An empty slot may list no media types.
pub fn is_cd(slot: &Value) -> bool {
    slot["Id"] == "CD" && media_control(slot).is_some()
}

pub fn connect(url: &str) -> Value {
    json!({ "VmmControlType": "Connect", "Image": url })
}

pub fn disconnect() -> Value {
    json!({ "VmmControlType": "Disconnect" })
}

pub fn explained(error: Error, url: &str) -> Error {
    if error.is_refusal() && url.to_ascii_lowercase().starts_with("http:") {
        return Error::Unable(format!("{error} (an iBMC does not fetch by plain HTTP; serve the ISO by HTTPS)"));
    }
    error
}
