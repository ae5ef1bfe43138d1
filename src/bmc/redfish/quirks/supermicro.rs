//! Supermicro, whose virtual CD is a USB device. `Cd` is allowed too, but means a drive on SATA.

use serde_json::Value;

use crate::bmc::redfish::reply::{lists, string};

/// Models that list `UsbCd`, and boot the virtual CD by `Cd` all the same.
const REVERSED: [&str; 1] = ["ARS-111GL-NHR"];

pub fn cd_target(system: &Value, allowed: &Value) -> &'static str {
    let model = string(&system["Model"]).to_ascii_uppercase();
    if lists(allowed, "UsbCd") && !REVERSED.iter().any(|reversed| model.starts_with(reversed)) { "UsbCd" } else { "Cd" }
}
