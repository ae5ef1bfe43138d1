//! What a test can see of a server's set-up, and change behind its controller's back.

use std::path::PathBuf;

use serde_json::{Map, Value};

use super::{JobKind, Volume};
use crate::lab::Server;

impl Server {
    pub fn bios_setting(&self, name: &str) -> Value {
        self.machine().setup.bios.get(name).cloned().unwrap_or_default()
    }

    pub fn pending_bios_settings(&self) -> Map<String, Value> {
        self.machine().setup.pending.clone()
    }

    pub fn set_bios_setting(&self, name: &str, value: impl Into<Value>) {
        self.machine().setup.bios.insert(name.into(), value.into());
    }

    /// For the next start.
    pub fn secure_boot(&self) -> bool {
        let setup = &self.machine().setup;
        setup.next_secure_boot.unwrap_or(setup.secure_boot)
    }

    pub fn booted_securely(&self) -> bool {
        self.machine().setup.booted_securely
    }

    pub fn set_secure_boot(&self, on: bool) {
        let setup = &mut self.machine().setup;
        (setup.secure_boot, setup.next_secure_boot) = (on, None);
    }

    /// The version that `bios`, `bmc` or `nic:NIC.1` runs.
    pub fn firmware(&self, component: &str) -> String {
        let machine = self.machine();
        match component {
            "bios" => machine.hardware.bios_version.clone(),
            _ => machine.setup.versions.get(component).cloned().unwrap_or_default(),
        }
    }

    pub fn set_firmware(&self, component: &str, version: &str) {
        self.machine().set_firmware(component, version);
    }

    /// The component of every update that was accepted.
    pub fn flashes(&self) -> Vec<String> {
        self.machine().setup.flashes.clone()
    }

    /// Flashes that a power-off or a restart has cut short.
    pub fn brickings(&self) -> usize {
        self.machine().setup.interrupted.iter().filter(|kind| **kind == JobKind::Flash).count()
    }

    /// The same for flashes, settings and volume changes together.
    pub fn interrupted_tasks(&self) -> usize {
        self.machine().setup.interrupted.len()
    }

    pub fn volumes(&self) -> Vec<Volume> {
        self.machine().setup.volumes.clone()
    }

    /// Of a level such as `RAID1`, over all the room on the drives at these indices, which must allow it.
    pub fn add_volume(&self, name: &str, level: &str, drives: &[usize]) {
        let mut machine = self.machine();
        let bays = machine.listed_drives();
        let planned = machine.setup.plan_volume(&bays, (name, level), drives.to_vec(), None);
        assert!(planned.is_ok(), "{planned:?}");
        machine.setup.volumes.extend(planned);
    }

    /// Like `disk`, for the volume at `index` in `volumes`.
    pub fn volume_disk(&self, index: usize) -> PathBuf {
        let machine = self.machine();
        machine.file(&machine.setup.volumes[index].as_drive()).unwrap_or_else(|error| {
            tracing::error!(%error, "the volume's file could not be made");
            PathBuf::new()
        })
    }

    /// Its bay is empty at once, and the next boot lacks it.
    pub fn pull_drive(&self, index: usize) {
        self.machine().setup.pulled_drives.push(index);
    }

    /// The URL of the image in the second CD slot.
    pub fn data_media(&self) -> Option<String> {
        self.machine().setup.data_media.clone()
    }
}
