//! A handle on one server, and the passing of time for it.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use super::{
    AgentFault, Boot, BootOverride, Entry, Hardware, PowerState, Result, ServerSpec, fetch, lock,
    machine::{Engine, Machine, Medium},
};
use crate::protocol::BootConfig;

const GUEST_POLL: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Server(Arc<Inner>);

struct Inner {
    id: String,
    resettable: bool,
    power_delay: Duration,
    machine: Mutex<Machine>,
}

pub(super) enum InsertError {
    Occupied,
    Fetch(fetch::Error),
}

impl Server {
    pub(super) fn new(spec: &ServerSpec) -> Result<Self> {
        let inner = Arc::new(Inner {
            id: spec.id.clone(),
            resettable: spec.resettable,
            power_delay: spec.power_delay,
            machine: Mutex::new(Machine::new(spec)?),
        });
        if spec.qemu.is_some() {
            let weak = Arc::downgrade(&inner);
            tokio::spawn(async move {
                while weak.upgrade().map(|inner| lock(&inner.machine).follow_guest()).is_some() {
                    tokio::time::sleep(GUEST_POLL).await;
                }
            });
        }
        Ok(Self(inner))
    }

    pub fn id(&self) -> &str {
        &self.0.id
    }

    pub fn power_state(&self) -> PowerState {
        self.machine().power
    }

    /// Changes only when a transition ends: true while powering off, false while powering on or restarting.
    pub fn powered_on(&self) -> bool {
        matches!(self.power_state(), PowerState::On | PowerState::PoweringOff)
    }

    /// Somebody presses the button. It takes effect at once, and is no write.
    pub fn set_power(&self, on: bool) {
        let mut machine = self.machine();
        if !on {
            machine.enter(PowerState::Off);
        } else if machine.power != PowerState::On {
            machine.boot();
        }
    }

    /// The BMC's writes that were aimed at this system or its manager, which includes its media.
    pub fn writes(&self) -> usize {
        self.machine().writes
    }

    /// Every `ResetType` that reached the reset action, accepted or not.
    pub fn resets(&self) -> Vec<String> {
        self.machine().resets.clone()
    }

    /// One entry for every start or restart, added as the power comes on.
    pub fn boots(&self) -> Vec<Boot> {
        self.machine().boots.clone()
    }

    /// Oldest first.
    pub fn journal(&self) -> Vec<Entry> {
        self.machine().journal.entries()
    }

    /// The URL of the image in the CD slot.
    pub fn media(&self) -> Option<String> {
        self.machine().media.as_ref().map(|medium| medium.url.clone())
    }

    /// What the image in the CD slot would tell an agent.
    pub fn agent_config(&self) -> Option<BootConfig> {
        self.machine().media.as_ref()?.agent_config.clone()
    }

    /// The file behind the drive at `index` in the spec, which must exist, wherever that drive now sits. It is made if
    /// need be. Open it afresh after a change of power, which may put another file under the name.
    pub fn disk(&self, index: usize) -> PathBuf {
        let machine = self.machine();
        machine.file(&machine.drives()[index]).unwrap_or_else(|error| {
            tracing::error!(%error, "the disk's file could not be made");
            PathBuf::new()
        })
    }

    /// The drives at these indices in the spec change places at the next boot, and so names if their buses share them.
    pub fn swap_drives(&self, a: usize, b: usize) {
        self.machine().swaps.push((a, b));
    }

    /// The serials of the drives that a simulated server's agents made bootable, each once, the latest last.
    pub fn boot_entries(&self) -> Vec<String> {
        self.machine().simulated().map(|simulated| simulated.boot_entries()).unwrap_or_default()
    }

    /// Has no effect on a QEMU server.
    pub fn set_agent(&self, fault: AgentFault) {
        if let Some(simulated) = self.machine().simulated() {
            simulated.set_fault(fault);
        }
    }

    pub fn boot_override(&self) -> BootOverride {
        self.machine().boot_override.clone()
    }

    pub fn hardware(&self) -> Hardware {
        self.machine().hardware.clone()
    }

    /// Redfish shows the new hardware at once, and the next boot finds it, unless the spec has `actual` hardware.
    pub fn replace_hardware(&self, hardware: Hardware) {
        self.machine().hardware = hardware;
    }

    pub fn set_ignores_graceful_shutdown(&self, ignores: bool) {
        self.machine().ignores_graceful_shutdown = ignores;
    }

    /// The serial console's output over all boots. Empty without QEMU.
    pub fn serial_log(&self) -> String {
        self.machine().qemu().map(|qemu| qemu.serial_log()).unwrap_or_default()
    }

    pub(super) fn serial_log_path(&self) -> Option<PathBuf> {
        self.machine().qemu().map(|qemu| qemu.serial_log_path())
    }

    pub(super) fn resettable(&self) -> bool {
        self.0.resettable
    }

    pub(super) fn machine(&self) -> MutexGuard<'_, Machine> {
        lock(&self.0.machine)
    }

    /// Returns false if the reset makes no sense in the present power state.
    pub(super) fn reset(&self, reset_type: &str) -> bool {
        let mut machine = self.machine();
        let before = machine.epoch;
        let accepted = machine.reset(reset_type);
        let epoch = machine.epoch;
        if epoch != before {
            let server = self.clone();
            tokio::spawn(async move {
                tokio::time::sleep(server.0.power_delay).await;
                let mut machine = server.machine();
                if machine.epoch == epoch {
                    machine.settle();
                }
            });
        }
        accepted
    }

    pub(super) async fn insert(&self, url: &str, fetched: bool) -> Result<(), InsertError> {
        let (download, routes) = match &mut *self.machine() {
            Machine { media: Some(_), .. } => return Err(InsertError::Occupied),
            machine => machine.qemu().filter(|_| fetched).map(|qemu| (qemu.download(), qemu.routes())).unzip(),
        };
        let (routes, keep) = (routes.unwrap_or_default(), download.as_ref().map(AsRef::as_ref));
        let agent_config =
            if fetched { fetch::fetch(url, &routes, keep).await.map_err(InsertError::Fetch)? } else { None };
        let mut machine = self.machine();
        // Another insert may have finished during the fetch.
        if machine.media.is_some() {
            return Err(InsertError::Occupied);
        }
        if let (Some(qemu), Some(download)) = (machine.qemu(), download) {
            qemu.insert(&download).map_err(|error| InsertError::Fetch(error.into()))?;
        }
        machine.media = Some(Medium { url: url.into(), fetched, agent_config });
        Ok(())
    }

    /// Ends QEMU or the agent for good, even though handles and timers may outlive the BMC.
    pub(super) fn retire(&self) {
        self.machine().engine = Engine::Retired;
    }
}
