//! The inventory in `status.hardware`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_default;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hardware {
    #[serde(default, skip_serializing_if = "is_default")]
    pub hostname: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ram_mebibytes: i64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub system_vendor: SystemVendor,
    #[serde(default, skip_serializing_if = "is_default")]
    pub firmware: Firmware,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cpu: Cpu,
    #[serde(default, skip_serializing_if = "is_default")]
    pub nics: Vec<Nic>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub storage: Vec<Disk>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SystemVendor {
    #[serde(default, skip_serializing_if = "is_default")]
    pub manufacturer: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub product_name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub serial_number: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Firmware {
    #[serde(default, skip_serializing_if = "is_default")]
    pub bios: Bios,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Bios {
    #[serde(default, skip_serializing_if = "is_default")]
    pub date: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub vendor: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub version: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cpu {
    #[serde(default, skip_serializing_if = "is_default")]
    pub arch: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub model: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub clock_megahertz: f64,
    /// Hardware threads, over all sockets.
    #[serde(default, skip_serializing_if = "is_default")]
    pub count: i64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub flags: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Nic {
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub model: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub mac: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ip: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub speed_gbps: i64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub pxe: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub pci_address: String,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(range(min = 0, max = 4094))]
    pub vlan_id: i32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub vlans: Vec<Vlan>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub lldp: Option<Lldp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Vlan {
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(range(min = 0, max = 4094))]
    pub id: i32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Lldp {
    #[serde(rename = "switchID", default, skip_serializing_if = "is_default")]
    pub switch_id: String,
    #[serde(rename = "portID", default, skip_serializing_if = "is_default")]
    pub port_id: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub switch_system_name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Disk {
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub alternate_names: Vec<String>,
    #[serde(rename = "type", default, skip_serializing_if = "is_default")]
    pub kind: Option<DiskKind>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub rotational: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub size_bytes: i64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub vendor: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub model: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub serial_number: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub wwn: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub wwn_vendor_extension: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub wwn_with_extension: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hctl: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DiskKind {
    #[serde(rename = "HDD")]
    Hdd,
    #[serde(rename = "SSD")]
    Ssd,
    #[serde(rename = "NVME")]
    Nvme,
}
