//! Simulated and QEMU-backed servers behind Redfish BMCs, for the demo, tests and benchmarks.
//!
//! The lab behaves like hardware and never helps a client along. It writes its own Redfish JSON and imports nothing
//! from `bmc`, so that one mistake cannot hide on both sides of the wire. It imports `agent`, `protocol` and `api` only
//! so that a simulated server can run the real agent. It listens on, and connects to, loopback only.

mod account;
pub mod behaviour;
mod bmc;
mod cd;
mod control;
mod drive;
mod error;
mod fault;
mod fetch;
mod files;
mod fleet;
mod front;
mod hardware;
pub mod ipmi;
mod journal;
mod listener;
mod machine;
mod qemu;
mod redfish;
pub mod replay;
mod server;
mod service;
mod setup;
mod simulated;
mod spec;
mod tls;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use behaviour::Behaviour;
pub use bmc::Bmc;
pub use cd::stand_in_ramdisk;
pub use drive::{Bus, DriveSpec};
pub use error::{Error, Result};
pub use fault::{Effect, Fault};
pub use files::FileServer;
pub use fleet::{Fleet, FleetSpec};
pub use hardware::{Disk, Hardware};
pub use journal::{Entry, Event};
pub use machine::{Boot, BootOverride, PowerState};
pub use redfish::Subscription;
pub use server::Server;
pub use service::LoggedRequest;
pub use setup::Volume;
pub use simulated::AgentFault;
pub use spec::{BmcSpec, QemuSpec, Route, ServerSpec, Switch};
pub use tls::{Authority, Certificate, install_crypto_provider};

/// Ignores poisoning, because a test that has panicked must still be able to stop its QEMU.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
