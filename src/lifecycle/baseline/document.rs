//! A host's baseline, with the differences from it that have been reported.
//!
//! This is a stored format. Every version that was released must go on opening whole.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::part::{Difference, Items, Part};
use crate::text;

const VERSION: u64 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    version: u64,
    /// When it was last taken, renewed or added to.
    pub taken: Timestamp,
    pub(super) parts: BTreeMap<Part, Known>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Known {
    pub items: Items,
    /// What is there instead. `None` is nothing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub found: BTreeMap<String, Option<String>>,
    /// The BMC has shown all the items while the server was on.
    pub shown_on: bool,
    pub shown_off: bool,
    /// Planned work may have changed it, and it has not been read since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outdated: bool,
}

/// The words complete "the ConfigMap …".
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unreadable {
    #[error("has version {0}, from a newer Rackwright")]
    Newer(u64),
    #[error("is damaged ({0})")]
    Damaged(String),
}

impl Baseline {
    pub(super) fn empty(now: Timestamp) -> Self {
        Self { version: VERSION, taken: now, parts: BTreeMap::new() }
    }

    pub fn read(text: &str) -> Result<Self, Unreadable> {
        #[derive(Deserialize)]
        struct Marks {
            version: u64,
        }
        let damaged = |error: serde_json::Error| Unreadable::Damaged(text::line(&text::without_value(&error), 100));
        match serde_json::from_str::<Marks>(text).map_err(damaged)?.version {
            version if version > VERSION => Err(Unreadable::Newer(version)),
            _ => serde_json::from_str(text).map_err(damaged),
        }
    }

    pub fn write(&self) -> String {
        serde_json::json!(self).to_string()
    }

    pub(super) fn differences(&self) -> Vec<Difference> {
        let each = self.parts.iter().flat_map(|(part, known)| {
            known.found.iter().map(|(name, is)| Difference {
                part: *part,
                name: name.clone(),
                was: known.items.get(name).cloned(),
                is: is.clone(),
            })
        });
        each.collect()
    }
}

impl Known {
    pub fn has_reported(&self, difference: &Difference) -> bool {
        self.found.get(&difference.name) == Some(&difference.is)
    }

    pub fn take_in(&mut self, difference: &Difference) {
        match &difference.is {
            Some(value) => self.items.insert(difference.name.clone(), value.clone()),
            None => self.items.remove(&difference.name),
        };
    }
}
