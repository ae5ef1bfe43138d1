//! A server whose disks are files.

use std::{
    fs::{self, File},
    io,
    path::PathBuf,
    sync::Mutex,
};

use rackwright::{
    agent::{Log, Server},
    api::{Disk, Hardware},
    protocol::{Drive, Firmware, Identity, raid::Array},
};
use tempfile::TempDir;

use super::{DIRT, read, write};

pub const SUPERBLOCK: &[u8] = b"stands for md's superblock";

pub struct Machine {
    pub dir: TempDir,
    pub drives: Mutex<Vec<Drive>>,
    pub eraser: Mutex<Eraser>,
    pub inspection: Mutex<Inspection>,
    pub made_bootable: Mutex<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Eraser {
    Absent,
    Works,
    Lies,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Inspection {
    Works,
    Hangs,
    Panics,
}

impl Machine {
    pub fn new() -> Self {
        Self {
            dir: TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap(),
            drives: Mutex::default(),
            eraser: Eraser::Absent.into(),
            inspection: Inspection::Works.into(),
            made_bootable: Mutex::default(),
        }
    }

    pub fn blank_drive(&self, name: &str, bytes: u64, sector_bytes: u32) -> Drive {
        let disk = Disk { size_bytes: bytes as i64, serial_number: format!("S-{name}"), ..Disk::default() };
        let drive = Drive { device: format!("/dev/{name}"), disk, sector_bytes, ..Drive::default() };
        File::create(self.path(&drive)).unwrap().set_len(bytes).unwrap();
        self.drives.lock().unwrap().push(drive.clone());
        drive
    }

    pub fn dirty_drive(&self, name: &str, bytes: u64, sector_bytes: u32) -> Drive {
        let drive = self.blank_drive(name, bytes, sector_bytes);
        write(&self.path(&drive), 0, &vec![DIRT; bytes as usize]);
        drive
    }

    /// Changes what the machine reports, and gives the new report.
    pub fn alter(&self, drive: &Drive, change: impl FnOnce(&mut Drive)) -> Drive {
        let mut drives = self.drives.lock().unwrap();
        let drive = drives.iter_mut().find(|known| known.device == drive.device).unwrap();
        change(drive);
        drive.clone()
    }

    pub fn path(&self, drive: &Drive) -> PathBuf {
        self.dir.path().join(drive.device.trim_start_matches("/dev/"))
    }

    pub fn contents(&self, drive: &Drive) -> Vec<u8> {
        read(&self.path(drive), 0, drive.bytes())
    }

    pub fn is_untouched(&self, drive: &Drive) -> bool {
        super::is_all(DIRT, &self.contents(drive))
    }

    pub fn has_open(&self, drive: &Drive) -> bool {
        let path = self.path(drive).canonicalize().unwrap();
        fs::read_dir("/proc/self/fd").unwrap().flatten().any(|fd| fd.path().read_link().is_ok_and(|to| to == path))
    }
}

impl Server for Machine {
    fn identity(&self) -> Identity {
        Identity { uuid: "u".into(), serial: "s".into(), macs: Vec::new(), booted_by: Firmware::Uefi }
    }

    fn drives(&self) -> Vec<Drive> {
        self.drives.lock().unwrap().clone()
    }

    fn inspect(&self, _: &Log) -> io::Result<Hardware> {
        for _ in 0..12_000 {
            let inspection = *self.inspection.lock().unwrap();
            match inspection {
                Inspection::Works => break,
                Inspection::Hangs => std::thread::sleep(std::time::Duration::from_millis(10)),
                Inspection::Panics => panic!("odd firmware"),
            }
        }
        Ok(Hardware { hostname: "inspected".into(), ..Hardware::default() })
    }

    fn open(&self, drive: &Drive) -> io::Result<File> {
        File::options().read(true).write(true).open(self.path(drive))
    }

    fn erase_in_hardware(&self, drive: &Drive, _: &Log) -> bool {
        assert!(!self.has_open(drive));
        let eraser = *self.eraser.lock().unwrap();
        if eraser == Eraser::Works {
            File::create(self.path(drive)).unwrap().set_len(drive.bytes()).unwrap();
        }
        eraser != Eraser::Absent
    }

    fn makes_arrays(&self) -> bool {
        true
    }

    fn make_array(&self, array: &Array) -> io::Result<()> {
        for member in &array.members {
            assert!(!self.has_open(member));
            write(&self.path(member), member.bytes() - 8192, SUPERBLOCK);
        }
        Ok(())
    }

    fn make_bootable(&self, drives: &[Drive], _: &Log) -> io::Result<bool> {
        for drive in drives {
            assert!(!self.has_open(drive));
            self.made_bootable.lock().unwrap().push(drive.device.clone());
        }
        Ok(true)
    }
}
