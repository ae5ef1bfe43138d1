//! NVIDIA DGX.

use serde_json::Value;

use crate::bmc::redfish::reply::string;

/// Its BMC has one server, and at times lists systems that do not exist.
pub fn has_phantom_siblings(system: &Value) -> bool {
    string(&system["Model"]).starts_with("DGX")
}
