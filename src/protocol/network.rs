//! The ramdisk's network settings, in the shape of OpenStack's `network_data.json`.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NetworkData {}
