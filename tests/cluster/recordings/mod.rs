//! Reading BMCs: small trees with each kind of oddity, and vendors' recorded ones. Most need no API server.

mod client;
mod identity;
mod inventory;
mod mutation;
mod requests;
mod sample;
mod vendors;

use std::sync::Arc;

use rackwright::{
    api::Hardware,
    bmc::Bmc,
    identity::Fingerprint,
    lab::replay::{Replay, Tree},
    lifecycle::{BmcFailure, Inventory, Query},
};

/// A replayed tree, and the controller's client for it.
struct Rig {
    replay: Replay,
    bmc: Arc<dyn Bmc>,
}

impl Rig {
    fn new(tree: Tree) -> Self {
        let replay = Replay::start(tree, "127.0.0.1:0".parse().unwrap(), None).unwrap();
        Self { bmc: client::connect(&replay.address()), replay }
    }

    async fn inspect(&self) -> Inventory {
        let system = self.bmc.read(&Query::Locate).await.unwrap().system;
        self.bmc.inventory(&system).await.unwrap()
    }

    async fn register(&self) -> Fingerprint {
        self.bmc.read(&Query::Locate).await.unwrap().fingerprint
    }

    /// As before a write.
    async fn check(&self) -> Result<Fingerprint, BmcFailure> {
        Ok(self.bmc.read(&Query::Identify(sample::uri("Systems/1"))).await?.fingerprint)
    }

    async fn requests_for(&self, operation: impl Future) -> Vec<String> {
        let before = self.replay.requests().len();
        operation.await;
        self.replay.requests().split_off(before)
    }
}

/// RAM in GiB, threads, the last byte of each MAC, and each disk's size in GB.
fn outline(hardware: &Hardware) -> String {
    let macs: Vec<&str> = hardware.nics.iter().map(|nic| &nic.mac[15..]).collect();
    let disks: Vec<String> = hardware.storage.iter().map(|disk| (disk.size_bytes / sample::GB).to_string()).collect();
    let (ram, threads) = (hardware.ram_mebibytes / 1024, hardware.cpu.count);
    format!("{ram} GiB, {threads} threads, NICs {}, disks {}", macs.join(" "), disks.join(" "))
}
