//! What the cluster tests share.

mod cluster;
pub mod disk;
mod host;
pub mod machines;
mod namespace;
mod object;
mod ramdisk;
mod resolver;
mod world;

use std::time::Duration;

pub use cluster::{Cluster, Process, root, server_program};
pub use host::Host;
pub use namespace::isolated;
pub use object::{Object, Objects, condition, items, text};
pub use rackwright::lab::{
    AgentFault, Behaviour, Bmc, BmcSpec, Boot, Bus, DriveSpec, Effect, Fault, Hardware, ServerSpec,
};
pub use ramdisk::{boots, contents};
pub use serde_json::{Value, json};
pub use world::World;

/// Shorter than the controller's fallback poll, so that a missed wake-up fails a test. Not a speed target.
pub const PATIENCE: Duration = Duration::from_secs(45);

pub async fn eventually(what: &str, condition: impl AsyncFn() -> bool) {
    eventually_within(PATIENCE, what, condition).await;
}

pub async fn eventually_within(patience: Duration, what: &str, condition: impl AsyncFn() -> bool) {
    let deadline = tokio::time::Instant::now() + patience;
    while !condition().await {
        assert!(tokio::time::Instant::now() < deadline, "never saw: {what}");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// Leaves the controller time to do something that it should not.
pub async fn a_while() {
    tokio::time::sleep(Duration::from_millis(1500)).await;
}

pub fn mac(bmc: &Bmc) -> String {
    bmc.server(0).hardware().macs[0].clone()
}

/// A host for the BMC's first server, powered off and with no image.
pub fn spec(bmc: &Bmc) -> Value {
    json!({ "online": false, "bootMACAddress": mac(bmc), "bmc": { "address": bmc.address(0), "credentialsName": "bmc" } })
}

/// Merges `changes` into `value`; null removes.
pub fn with(mut value: Value, changes: Value) -> Value {
    let Value::Object(changes) = changes else { return changes };
    for (key, change) in changes {
        let old = value.as_object_mut().and_then(|fields| fields.remove(&key)).unwrap_or_default();
        if !change.is_null() {
            value[key] = with(old, change);
        }
    }
    value
}

pub fn at(address: &str) -> Value {
    json!({ "bmc": { "address": address } })
}

/// The same server under a name, which only DNS shows to be the same. Its BMC must be on 127.0.0.1.
pub fn by_name(bmc: &Bmc) -> String {
    bmc.address(0).replace("127.0.0.1", "localhost")
}
