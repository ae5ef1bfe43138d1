//! A handle on one server, and the passing of time for it.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use super::{Boot, BootOverride, Hardware, PowerState, Result, ServerSpec, fetch, lock, machine::Machine, qemu::Qemu};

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

    /// The URL of the image in the CD slot.
    pub fn media(&self) -> Option<String> {
        self.machine().media.clone()
    }

    pub fn boot_override(&self) -> BootOverride {
        self.machine().boot_override.clone()
    }

    pub fn hardware(&self) -> Hardware {
        self.machine().hardware.clone()
    }

    /// Redfish shows the new hardware at once, and a QEMU guest sees it at its next boot.
    pub fn replace_hardware(&self, hardware: Hardware) {
        self.machine().hardware = hardware;
    }

    pub fn set_ignores_graceful_shutdown(&self, ignores: bool) {
        self.machine().ignores_graceful_shutdown = ignores;
    }

    /// The serial console's output over all boots. Empty without QEMU.
    pub fn serial_log(&self) -> String {
        self.machine().qemu.as_ref().map(Qemu::serial_log).unwrap_or_default()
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

    pub(super) async fn insert(&self, url: &str) -> Result<(), InsertError> {
        let download = match &*self.machine() {
            Machine { media: Some(_), .. } => return Err(InsertError::Occupied),
            machine => machine.qemu.as_ref().map(Qemu::download),
        };
        fetch::fetch(url, download.as_ref().map(AsRef::as_ref)).await.map_err(InsertError::Fetch)?;
        let mut machine = self.machine();
        // Another insert may have finished during the fetch.
        if machine.media.is_some() {
            return Err(InsertError::Occupied);
        }
        if let (Some(qemu), Some(download)) = (&mut machine.qemu, download) {
            qemu.insert(&download).map_err(|error| InsertError::Fetch(error.into()))?;
        }
        machine.media = Some(url.into());
        Ok(())
    }

    /// Ends QEMU for good, even though handles and timers may outlive the BMC.
    pub(super) fn retire(&self) {
        self.machine().qemu = None;
    }
}
