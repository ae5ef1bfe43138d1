//! The part of the record that keeps the inventory.

use serde::{Deserialize, Serialize};

use crate::api::Hardware;

/// A move leaves `status.hardware` behind, and the annotation with the Node's addresses covers parts of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct KeptInventory {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hardware: Option<Box<Hardware>>,
    /// The host got past inspection with it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub inspected: bool,
    /// The status may show the Node's addresses, so only `hardware` is the inventory. Never unset: the record is
    /// written ahead of the status.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub addressed: bool,
    /// The host was moved or restored without one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lost: bool,
}

impl KeptInventory {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
