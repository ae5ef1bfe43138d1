//! A well-behaved tree of our own making, for tests to spoil.

use rackwright::lab::replay::Tree;
use serde_json::{Map, Value, json};

use crate::support::with;

pub const GB: i64 = 1_000_000_000;
pub const UUID: &str = "4c4c4544-0035-3410-8050-000000000001";
pub const OUTLINE: &str = "64 GiB, 32 threads, NICs 01 02 03, disks 480 960";
pub const SYSTEM: &str = "Systems/1";
pub const NICS: &str = "Systems/1/EthernetInterfaces";
pub const CPUS: &str = "Systems/1/Processors";
pub const ADAPTERS: &str = "Chassis/1/NetworkAdapters";
pub const FUNCTIONS: &str = "Chassis/1/NetworkAdapters/A/NetworkDeviceFunctions";

/// Paths are below the service root.
#[derive(Clone)]
pub struct Sample(pub Map<String, Value>);

pub fn uri(path: &str) -> String {
    format!("/redfish/v1/{path}").trim_end_matches('/').into()
}

pub fn link(path: &str) -> Value {
    json!({ "@odata.id": uri(path) })
}

pub fn mac(last: u8) -> String {
    format!("52:54:00:AB:CD:{last:02X}")
}

pub fn resettable() -> Value {
    json!({ "Actions": { "#ComputerSystem.Reset": { "target": uri("Reset") } } })
}

pub fn drive(gb: i64, serial: &str) -> Value {
    json!({ "CapacityBytes": gb * GB, "SerialNumber": serial, "MediaType": "SSD", "Protocol": "SATA" })
}

impl Sample {
    /// The MAC ending 01 is only in `EthernetInterfaces`, 03 only on the adapter, and 02 in both.
    pub fn new() -> Self {
        let mut tree = Self(Map::new());
        let expand = json!({ "NoLinks": true, "Levels": true, "MaxLevels": 1 });
        let root = json!({
            "RedfishVersion": "1.15.0", "Systems": link("Systems"), "Chassis": link("Chassis"),
            "Links": { "Sessions": link("SessionService/Sessions") },
            "ProtocolFeaturesSupported": { "ExpandQuery": expand },
        });
        tree.edit("", root);
        let system = json!({
            "UUID": UUID, "SerialNumber": "S1", "Manufacturer": "Acme", "Model": "One", "PowerState": "On",
            "MemorySummary": { "TotalSystemMemoryGiB": 64 }, "ProcessorSummary": { "LogicalProcessorCount": 32 },
            "Processors": link(CPUS), "EthernetInterfaces": link(NICS), "Storage": link("Systems/1/Storage"),
            "Links": { "Chassis": [link("Chassis/1")] },
        });
        tree.add("Systems", "1", with(system, resettable()));
        for id in ["1", "2"] {
            let cpu = json!({ "ProcessorType": "CPU", "Model": "Fast", "TotalCores": 8, "TotalThreads": 16 });
            tree.add(CPUS, id, with(cpu, json!({ "InstructionSet": "x86-64" })));
        }
        for n in [1, 2] {
            tree.add(NICS, &n.to_string(), json!({ "MACAddress": mac(n), "SpeedMbps": 10_000 }));
            tree.add(FUNCTIONS, &n.to_string(), json!({ "Ethernet": { "MACAddress": mac(n + 1) } }));
        }
        tree.add("Systems/1/Storage", "1", json!({ "Drives": [link("Drives/1"), link("Drives/2")] }));
        tree.edit("Drives/1", with(drive(480, "D1"), json!({ "Id": "1" })));
        tree.edit("Drives/2", with(drive(960, "D2"), json!({ "Id": "2" })));
        let links = json!({ "ComputerSystems": [link(SYSTEM)] });
        let chassis = json!({ "ChassisType": "RackMount", "NetworkAdapters": link(ADAPTERS), "Links": links });
        tree.add("Chassis", "1", chassis);
        tree.add(ADAPTERS, "A", json!({ "NetworkDeviceFunctions": link(FUNCTIONS) }));
        tree
    }

    pub fn changed(change: impl FnOnce(&mut Self)) -> Self {
        let mut tree = Self::new();
        change(&mut tree);
        tree
    }

    /// Makes the resource if need be. Null removes a property.
    pub fn edit(&mut self, path: &str, changes: Value) {
        let old = self.0.remove(&uri(path)).unwrap_or_else(|| link(path));
        self.0.insert(uri(path), with(old, changes));
    }

    pub fn body(&mut self, path: &str) -> &mut Value {
        self.0.get_mut(&uri(path)).unwrap()
    }

    /// Links to it stay.
    pub fn remove(&mut self, path: &str) {
        self.0.remove(&uri(path)).unwrap();
    }

    pub fn add(&mut self, collection: &str, id: &str, body: Value) {
        let path = format!("{collection}/{id}");
        self.edit(&path, with(body, json!({ "Id": id })));
        self.edit(collection, json!({}));
        let mut members = self.body(collection)["Members"].as_array().cloned().unwrap_or_default();
        members.push(link(&path));
        self.edit(collection, json!({ "Members@odata.count": members.len(), "Members": members }));
    }

    pub fn tree(&self) -> Tree {
        Tree::new(self.0.clone())
    }
}
