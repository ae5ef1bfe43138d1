//! One boot of a simulated server, as its agent sees it. Once halted, it changes nothing for anybody.

use std::{
    collections::BTreeSet,
    fs::File,
    io,
    path::PathBuf,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
};

use rustix::{
    fs::{FallocateFlags, fallocate},
    io::Errno,
};

use super::{AgentFault, inventory, md, power_cut};
use crate::{
    agent::{self, Log},
    api,
    lab::{
        Bus, Event,
        drive::{Drive, Store},
        lock,
        machine::Startup,
    },
    protocol::{self, Identity, raid::Array},
};

pub struct Os {
    startup: Startup,
    store: Store,
    boot_entries: Arc<Mutex<Vec<String>>>,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    halted: bool,
    fault: AgentFault,
    opened: BTreeSet<PathBuf>,
}

impl Os {
    pub fn new(startup: Startup, store: Store, boot_entries: Arc<Mutex<Vec<String>>>, fault: AgentFault) -> Self {
        let state = Mutex::new(State { halted: false, fault, opened: BTreeSet::new() });
        Self { startup, store, boot_entries, state, changed: Condvar::new() }
    }

    pub fn set_fault(&self, fault: AgentFault) {
        lock(&self.state).fault = fault;
        self.changed.notify_all();
    }

    pub fn halt(&self) {
        let mut state = lock(&self.state);
        state.halted = true;
        self.changed.notify_all();
        for path in &state.opened {
            if let Err(error) = power_cut::revoke(path) {
                tracing::error!(%error, path = %path.display(), "a disk could not be taken from its agent");
            }
        }
    }

    /// Goes by the device name alone, as a kernel would. No halt comes while the guard is held.
    fn reach(&self, wanted: &protocol::Drive) -> io::Result<(&Drive, MutexGuard<'_, State>)> {
        let stalled = |state: &mut State| state.fault == AgentFault::StallsDisks && !state.halted;
        let state = self.changed.wait_while(lock(&self.state), stalled).unwrap_or_else(PoisonError::into_inner);
        if state.halted || state.fault == AgentFault::DiskErrors {
            return Err(Errno::IO.into());
        }
        let mut drives = self.startup.drives.iter().zip(inventory::drives(&self.startup));
        let (drive, _) = drives.find(|(_, seen)| seen.device == wanted.device).ok_or(Errno::NOENT)?;
        if drive.read_only { Err(Errno::ROFS.into()) } else { Ok((drive, state)) }
    }

    fn note_touched(&self, drive: &Drive) {
        self.startup.journal.note(Event::DiskTouched { serial: drive.disk.serial.clone() });
    }

    fn erase(&self, wanted: &protocol::Drive) -> io::Result<()> {
        let (drive, _state) = self.reach(wanted)?;
        if drive.bus == Bus::Usb {
            return Err(Errno::OPNOTSUPP.into());
        }
        self.note_touched(drive);
        let file = File::options().write(true).open(self.store.file(drive)?)?;
        Ok(fallocate(file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, 0, drive.disk.size_bytes)?)
    }
}

impl agent::Server for Os {
    fn identity(&self) -> Identity {
        let hardware = &self.startup.hardware;
        Identity {
            uuid: hardware.uuid.clone(),
            serial: hardware.serial.clone(),
            macs: hardware.macs.clone(),
            booted_by: self.startup.firmware,
        }
    }

    fn drives(&self) -> Vec<protocol::Drive> {
        inventory::drives(&self.startup)
    }

    fn inspect(&self, _: &Log) -> io::Result<api::Hardware> {
        Ok(inventory::hardware(&self.startup))
    }

    fn open(&self, wanted: &protocol::Drive) -> io::Result<File> {
        let (drive, mut state) = self.reach(wanted)?;
        self.note_touched(drive);
        let path = self.store.file(drive)?;
        let file = power_cut::lend(&path)?;
        state.opened.insert(path);
        Ok(file)
    }

    fn erase_in_hardware(&self, drive: &protocol::Drive, log: &Log) -> bool {
        self.erase(drive)
            .inspect_err(|error| log.say(format!("{} did not erase itself: {error}", drive.device)))
            .is_ok()
    }

    fn makes_arrays(&self) -> bool {
        lock(&self.state).fault != AgentFault::LacksMdadm
    }

    fn make_array(&self, array: &Array) -> io::Result<()> {
        array.members.iter().try_for_each(|member| md::write_superblock(&self.open(member)?, array))
    }

    fn make_bootable(&self, drives: &[protocol::Drive], _: &Log) -> io::Result<bool> {
        for wanted in drives {
            let (drive, _state) = self.reach(wanted)?;
            let mut entries = lock(&self.boot_entries);
            entries.retain(|serial| *serial != drive.disk.serial);
            entries.push(drive.disk.serial.clone());
        }
        Ok(true)
    }
}
