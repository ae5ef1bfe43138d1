//! The real machine, seen from the ramdisk: sysfs and udev's database for facts, programs on `PATH` for changes.

mod drives;
mod erase;
mod lldp;
mod mdadm;
mod network;
mod nics;
mod ports;
mod program;
mod root;
mod settle;
mod smbios;
mod system;
#[cfg(test)]
mod tree;
mod uefi;

use std::{
    fs::{self, File},
    io,
    os::unix::fs::{FileTypeExt, OpenOptionsExt},
    path::Path,
    thread,
    time::{Duration, Instant},
};

use self::{drives::Drives, lldp::Neighbours, network::Network, root::Root};
use super::{Log, Server};
use crate::{
    api::Hardware,
    protocol::{BootConfig, CONFIG_FILE, Drive, Firmware, Identity, raid::Array},
};

/// For the DHCP hook and the mount point.
const RUN_DIRECTORY: &str = "/run/rackwright";
/// udev claims a disk for a moment whenever it re-reads the partition table.
const BUSY_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read /{CONFIG_FILE} ({0}); the agent runs only from the boot media that the controller serves")]
    Unreadable(io::Error),
    /// The parser's own message might quote the token.
    #[error("/{CONFIG_FILE} is not what this agent expects; build the ramdisk from the controller's version")]
    Malformed,
}

pub fn read_config() -> Result<BootConfig, ConfigError> {
    let bytes = fs::read(Path::new("/").join(CONFIG_FILE)).map_err(ConfigError::Unreadable)?;
    serde_json::from_slice(&bytes).map_err(|_| ConfigError::Malformed)
}

pub struct Linux {
    root: Root,
    drives: Drives,
    network: Network,
    neighbours: Neighbours,
}

impl Linux {
    /// Takes over the machine's network for good, and returns when devices have stopped appearing. What fails is
    /// logged and tried again: the controller may be within reach all the same.
    pub fn start(config: &BootConfig, log: &Log) -> Self {
        let root = Root::new("/");
        let network = Network::start(&root, config, log);
        let neighbours = Neighbours::listen(&root, log);
        settle::wait(&root, log);
        Self { root, drives: Drives::default(), network, neighbours }
    }
}

impl Server for Linux {
    fn identity(&self) -> Identity {
        system::identity(&self.root)
    }

    fn drives(&self) -> Vec<Drive> {
        self.drives.list(&self.root)
    }

    fn inspect(&self, log: &Log) -> io::Result<Hardware> {
        let neighbours = self.neighbours.wait(&self.root, log);
        let interfaces = serde_json::from_str(&program::run("ip", ["-json", "-details", "address", "show"])?);
        let interfaces: Vec<nics::Interface> = interfaces?;
        let nics = nics::inventory(&ports::list(&self.root), &interfaces, &neighbours);
        Ok(Hardware {
            hostname: self.network.hostname(nics.iter().filter_map(|nic| nic.ip.parse().ok())),
            nics,
            storage: self.drives().into_iter().map(|drive| drive.disk).collect(),
            ..system::hardware(&self.root)
        })
    }

    fn open(&self, drive: &Drive) -> io::Result<File> {
        let exclusive = rustix::fs::OFlags::EXCL.bits().cast_signed();
        let file = while_busy(|| File::options().read(true).write(true).custom_flags(exclusive).open(&drive.device))?;
        if file.metadata()?.file_type().is_block_device() {
            Ok(file)
        } else {
            Err(io::Error::other("it is not a block device"))
        }
    }

    fn erase_in_hardware(&self, drive: &Drive, log: &Log) -> bool {
        erase::in_hardware(&self.root, drive, log)
    }

    fn makes_arrays(&self) -> bool {
        mdadm::is_present(&self.root)
    }

    fn make_array(&self, array: &Array) -> io::Result<()> {
        mdadm::make(&self.root, array)
    }

    fn make_bootable(&self, drives: &[Drive], log: &Log) -> io::Result<bool> {
        match system::firmware(&self.root) {
            Firmware::Bios => Ok(true),
            Firmware::Uefi | Firmware::UefiSecureBoot => {
                uefi::make_bootable(&self.root, drives, log).map_err(io::Error::other)
            }
        }
    }
}

fn while_busy<T>(attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy && start.elapsed() < BUSY_PATIENCE => {
                thread::sleep(Duration::from_millis(100));
            }
            result => return result,
        }
    }
}
