//! A guest's disks and CD drive, and the order in which a BIOS tries them.

use std::{fs::File, io, os::unix::fs::FileExt, path::Path, process::Command};

use super::{CD, escape};
use crate::{
    lab::{Boot, Bus, DriveSpec, Error, Result, drive::Store, machine::Startup},
    protocol::Firmware,
};

/// The chipset has six, and the CD drive takes the first.
const SATA_PORTS: usize = 5;
const USB_PORTS: usize = 4;
const MAX_SERIAL_BYTES: usize = 20;

pub fn check(drives: &[DriveSpec]) -> Result<()> {
    for drive in drives {
        let neighbours = drives.iter().filter(|other| other.bus == drive.bus).count();
        let reason = match drive.bus {
            Bus::Sata if neighbours > SATA_PORTS => "at most 5 drives can be SATA",
            Bus::Usb if neighbours > USB_PORTS => "at most 4 drives can be USB",
            Bus::Sata | Bus::Nvme if drive.read_only => "only virtio and USB drives can be read-only",
            // Linux distrusts the identifiers of QEMU's NVMe controller, and makes up its own.
            Bus::Nvme | Bus::Virtio | Bus::Usb if !drive.wwn.is_empty() => "only SATA drives can have a WWN",
            Bus::Nvme if drive.serial.is_empty() => "an NVMe drive needs a serial",
            _ if !drive.wwn.is_empty() && wwn(&drive.wwn).is_none() => "a WWN is 16 hex digits after 0x",
            _ if drive.serial.len() > MAX_SERIAL_BYTES => "a serial has at most 20 characters",
            _ => continue,
        };
        return Err(Error::Unfit { what: format!("the drive {:?}", drive.serial), reason });
    }
    Ok(())
}

fn wwn(text: &str) -> Option<u64> {
    let digits = text.strip_prefix("0x").filter(|digits| digits.len() == 16)?;
    u64::from_str_radix(digits, 16).ok()
}

/// Under UEFI nothing gets a `bootindex`, which would make OVMF reorder and delete the entries in its variables.
pub fn add(command: &mut Command, startup: &Startup, store: &Store, has_cd: bool) -> io::Result<()> {
    let (bios, from_cd) = (startup.firmware == Firmware::Bios, matches!(startup.boot, Boot::Cd { .. }));
    let files = startup.drives.iter().map(|drive| store.file(drive)).collect::<io::Result<Vec<_>>>()?;
    // SeaBIOS tries one hard disk only, where a server's BIOS goes on to the next.
    let bios_disk = bios.then(|| files.iter().position(|file| has_boot_sector(file)).unwrap_or(0));
    if bios {
        command.args(["-boot", "strict=on"]);
    }

    // OVMF would fall through to a CD that nobody asked for, so it is shown none.
    let medium = if has_cd && (bios || from_cd) { format!(",format=raw,file={CD}") } else { String::new() };
    let order = if bios && from_cd { ",bootindex=0" } else { "" };
    command.args(["-drive", &format!("if=none,id=medium,media=cdrom,readonly=on{medium}")]);
    command.args(["-device", &format!("ide-cd,id=cd,bus=ide.0,drive=medium{order}")]);

    if startup.drives.iter().any(|drive| drive.bus == Bus::Usb) {
        command.args(["-device", "qemu-xhci"]);
    }
    for (place, drive) in startup.drives.iter().enumerate() {
        let (file, read_only) = (&drive.file_name, if drive.read_only { "on" } else { "off" });
        let options = format!("format=raw,cache=unsafe,discard=unmap,readonly={read_only}");
        command.args(["-drive", &format!("if=none,id=disk{place},file={file},{options}")]);

        let order = if bios_disk == Some(place) { ",bootindex=1" } else { "" };
        let backend = format!("drive=disk{place}{order}");
        let serial = Some(&drive.disk.serial).filter(|serial| !serial.is_empty());
        let serial = serial.map(|serial| format!(",serial={}", escape(serial))).unwrap_or_default();
        let device = match drive.bus {
            Bus::Virtio => format!("virtio-blk-pci,{backend}{serial}"),
            Bus::Nvme => format!("nvme,{backend}{serial}"),
            Bus::Usb => format!("usb-storage,{backend}{serial}"),
            Bus::Sata => {
                let port = startup.drives[..=place].iter().filter(|other| other.bus == Bus::Sata).count();
                format!("ide-hd,bus=ide.{port},{backend}{serial},wwn={:#x}", wwn(&drive.wwn).unwrap_or(0))
            }
        };
        command.args(["-device", &device]);
    }
    Ok(())
}

fn has_boot_sector(disk: &Path) -> bool {
    let mut signature = [0; 2];
    File::open(disk).and_then(|disk| disk.read_exact_at(&mut signature, 510)).is_ok() && signature == [0x55, 0xaa]
}
