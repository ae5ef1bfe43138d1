//! A server's drives, and the sparse files that stand for them.

use std::{
    fs::File,
    io,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use tempfile::TempDir;

use super::{Disk, lock};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bus {
    Sata,
    Nvme,
    Virtio,
    Usb,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DriveSpec {
    pub bus: Bus,
    pub mib: u64,
    pub serial: String,
    /// Empty for none. QEMU takes 16 hex digits after `0x`, for SATA only.
    pub wwn: String,
    /// QEMU can do this for virtio and USB only.
    pub read_only: bool,
}

impl DriveSpec {
    pub fn new(bus: Bus, mib: u64, serial: impl Into<String>) -> Self {
        Self { bus, mib, serial: serial.into(), wwn: String::new(), read_only: false }
    }
}

#[derive(Clone)]
pub struct Drive {
    pub bus: Bus,
    pub disk: Disk,
    pub wwn: String,
    pub read_only: bool,
    /// A bare name that needs no escaping. It stays with the drive when that changes places.
    pub file_name: String,
}

impl Drive {
    pub fn specified(index: usize, spec: &DriveSpec) -> Self {
        let model = match spec.bus {
            Bus::Sata => "Lab SSD",
            Bus::Nvme => "Lab NVMe",
            Bus::Virtio => "Lab Virtual Disk",
            Bus::Usb => "Lab Stick",
        };
        let size_bytes = spec.mib.saturating_mul(1 << 20);
        Self {
            bus: spec.bus,
            disk: Disk { model: model.into(), serial: spec.serial.clone(), size_bytes, rotational: false },
            wwn: spec.wwn.clone(),
            read_only: spec.read_only,
            file_name: if index == 0 { "disk.raw".into() } else { format!("disk-{index}.raw") },
        }
    }

    /// The file is named after the serial too, so that replaced hardware comes with blank disks.
    pub fn built_in(index: usize, disk: &Disk) -> Self {
        let file_name = format!("disk-{index}-{}.raw", hex::encode(&disk.serial));
        Self { bus: Bus::Sata, disk: disk.clone(), wwn: String::new(), read_only: false, file_name }
    }
}

/// Where one server's drives have their files.
#[derive(Clone)]
pub enum Store {
    In(PathBuf),
    /// Made on first use, and removed with the last handle.
    Temporary(Arc<Mutex<Option<TempDir>>>),
}

impl Store {
    /// Makes a blank file if there is none.
    pub fn file(&self, drive: &Drive) -> io::Result<PathBuf> {
        let create_in = |dir: &std::path::Path| {
            let path = dir.join(&drive.file_name);
            match File::create_new(&path) {
                Ok(file) => file.set_len(drive.disk.size_bytes).map(|()| path),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(path),
                Err(error) => Err(error),
            }
        };
        match self {
            Self::In(dir) => create_in(dir),
            Self::Temporary(dir) => match &mut *lock(dir) {
                Some(dir) => create_in(dir.path()),
                absent => create_in(absent.insert(TempDir::with_prefix("rackwright-lab.")?).path()),
            },
        }
    }
}
