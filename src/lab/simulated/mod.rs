//! A simulated server's insides: it runs the real agent in this process, over files that stand for its disks.

mod firmware;
mod inventory;
mod md;
mod os;
mod power_cut;

use std::sync::{Arc, Mutex};

use tokio::{runtime::Handle, task::JoinHandle};

use super::{drive::Store, fetch, lock, machine::Startup};
use crate::agent;
pub use firmware::Source;
use os::Os;

/// What goes wrong on a simulated server. It holds over all boots until another is set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AgentFault {
    #[default]
    None,
    /// The server boots, but no call comes. An agent that already runs goes on.
    NeverStarts,
    /// The agent stops dead, and the power stays on. Only a new boot brings one back.
    Freezes,
    /// Opening or erasing a disk fails, and so does making it bootable.
    DiskErrors,
    /// Opening or erasing a disk blocks until the fault is cleared or the power changes. Calls go on.
    StallsDisks,
    /// The ramdisk is from before software RAID.
    LacksMdadm,
}

pub struct Simulated {
    /// Somebody may press the power button from any thread.
    runtime: Handle,
    store: Store,
    fault: AgentFault,
    boot_entries: Arc<Mutex<Vec<String>>>,
    running: Option<Running>,
}

impl Simulated {
    pub fn new(store: Store) -> Self {
        Self { runtime: Handle::current(), store, fault: AgentFault::None, boot_entries: Arc::default(), running: None }
    }

    pub fn start_agent(&mut self, startup: Startup, source: Source) {
        if matches!(self.fault, AgentFault::NeverStarts | AgentFault::Freezes) {
            return;
        }
        super::install_crypto_provider();
        let os = Arc::new(Os::new(startup, self.store.clone(), self.boot_entries.clone(), self.fault));
        let server = os.clone();
        let task = self.runtime.spawn(async move {
            let Some(config) = source.load().await else { return };
            if !config.urls().all(|url| url.parse().is_ok_and(|url| fetch::is_loopback(&url))) {
                return tracing::error!(
                    "the agent was not started: a simulated server reaches loopback addresses only"
                );
            }
            let reason = agent::run(&config, server, agent::Log::default()).await;
            tracing::info!(%reason, "a simulated server's agent ended");
        });
        self.running = Some(Running { os, task });
    }

    pub fn kill(&mut self) {
        self.running = None;
    }

    pub fn set_fault(&mut self, fault: AgentFault) {
        self.fault = fault;
        match &self.running {
            Some(_) if fault == AgentFault::Freezes => self.kill(),
            Some(running) => running.os.set_fault(fault),
            None => {}
        }
    }

    pub fn boot_entries(&self) -> Vec<String> {
        lock(&self.boot_entries).clone()
    }
}

struct Running {
    os: Arc<Os>,
    task: JoinHandle<()>,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.task.abort();
        self.os.halt();
    }
}
