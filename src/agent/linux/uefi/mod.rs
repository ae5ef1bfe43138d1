//! Gives the system that was just written the first place in the firmware's boot order.

mod loader;

use std::{fs, io, path::Path, thread, time::Duration};

use rustix::mount::{MountFlags, UnmountFlags};

use self::loader::{FALLBACK, Loader};
use super::{
    RUN_DIRECTORY, drives, program,
    root::{Root, Udev},
};
use crate::{agent::Log, protocol::Drive};

/// As udev spells them, for GPT and for MBR.
const ESP_TYPES: [&str; 2] = ["c12a7328-f81f-11d2-ba4b-00a0c93ec93b", "0xef"];
/// Ends the label of each entry that we make, so that the next installation finds it.
const MARK: &str = "(Rackwright)";
const ATTEMPTS: u32 = 5;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the new partition table: {0}")]
    Table(io::Error),
    #[error("cannot read the EFI system partition {0}: {1}")]
    Mount(String, io::Error),
    #[error("the firmware took no boot entry, and the image has no {FALLBACK} to start without one: {0}")]
    Entry(io::Error),
}

#[derive(Debug, PartialEq)]
struct Partition {
    device: String,
    number: u32,
}

/// Each drive has a copy of the system, and gets an entry.
pub fn make_bootable(root: &Root, drives: &[Drive], log: &Log) -> Result<bool, Error> {
    // A new entry goes before all others, so the first drive comes last.
    for (done, drive) in drives.iter().rev().enumerate() {
        let Some((partition, loader)) = await_loader(root, drive)? else { return Ok(false) };
        let copy = if drives.len() > 1 { format!(", disk {}", drives.len() - done) } else { String::new() };
        // First, because the firmware's store may be full.
        let room = if done == 0 { remove_stale_entries(&loader, log) } else { Ok(()) };
        match room.and_then(|()| add_entry(drive, &partition, &loader, &format!("{}{copy} {MARK}", loader.label))) {
            Ok(()) => log.say(format!("the firmware will start {} on {}", loader.path, partition.device)),
            Err(error) if loader.has_fallback => log.say(format!("made no boot entry, so {FALLBACK} must do: {error}")),
            Err(error) => return Err(Error::Entry(error)),
        }
    }
    Ok(true)
}

/// udev re-reads the table too once a disk is closed, and the partitions are gone for a moment.
fn await_loader(root: &Root, drive: &Drive) -> Result<Option<(Partition, Loader)>, Error> {
    let mut found = find_loader(root, drive);
    for _ in 1..ATTEMPTS {
        if !matches!(found, Ok(Some(_))) {
            thread::sleep(Duration::from_secs(1));
            found = find_loader(root, drive);
        }
    }
    found
}

fn find_loader(root: &Root, drive: &Drive) -> Result<Option<(Partition, Loader)>, Error> {
    program::let_udev_finish();
    program::run("blockdev", ["--rereadpt", &drive.device]).map_err(Error::Table)?;
    program::let_udev_finish();
    let mut outcome = Ok(None);
    for partition in candidates(root, drives::kernel_name(drive)) {
        match look_inside(&partition) {
            Ok(Some(loader)) => return Ok(Some((partition, loader))),
            Ok(None) => {}
            Err(error) => outcome = Err(Error::Mount(partition.device, error)),
        }
    }
    outcome
}

/// EFI system partitions, and then other FAT partitions, which firmware starts from as well.
fn candidates(root: &Root, disk: &str) -> Vec<Partition> {
    let block = root.at("sys/block").at(disk);
    let is_esp = |udev: &Udev| udev.get("ID_PART_ENTRY_TYPE").is_some_and(|kind| ESP_TYPES.contains(&kind));
    let read = |name: String| {
        let number = block.at(&name).number("partition")?;
        let udev = drives::probe(root, &format!("{disk}/{name}"))?;
        let partition = Partition { device: format!("/dev/{name}"), number };
        (is_esp(&udev) || udev.get("ID_FS_TYPE") == Some("vfat")).then(|| (!is_esp(&udev), partition))
    };
    let mut found: Vec<_> = block.entries("").into_iter().filter_map(read).collect();
    found.sort_by_key(|(other_kind, partition)| (*other_kind, partition.number));
    found.into_iter().map(|(_, partition)| partition).collect()
}

fn look_inside(partition: &Partition) -> io::Result<Option<Loader>> {
    let directory = Path::new(RUN_DIRECTORY).join("esp");
    fs::create_dir_all(&directory)?;
    let flags = MountFlags::RDONLY | MountFlags::NOEXEC | MountFlags::NODEV | MountFlags::NOSUID;
    rustix::mount::mount(&partition.device, &directory, "vfat", flags, None)?;
    let loader = loader::choose(&Root::new(&directory));
    rustix::mount::unmount(&directory, UnmountFlags::DETACH)?;
    Ok(loader)
}

fn remove_stale_entries(loader: &Loader, log: &Log) -> io::Result<()> {
    for number in stale_entries(&program::run("efibootmgr", [""; 0])?, &loader.label) {
        if let Err(error) = program::run("efibootmgr", ["--bootnum", number, "--delete-bootnum"]) {
            log.say(format!("cannot remove the old boot entry {number}: {error}"));
        }
    }
    Ok(())
}

fn add_entry(drive: &Drive, partition: &Partition, loader: &Loader, label: &str) -> io::Result<()> {
    let number = partition.number.to_string();
    let mut arguments =
        vec!["--create", "--disk", &drive.device, "--part", &number, "--label", label, "--loader", &loader.path];
    if !loader.options.is_empty() {
        arguments.extend(["--unicode", "--", &loader.options]);
    }
    program::run("efibootmgr", arguments).map(drop)
}

/// Ours, and those that an earlier copy of this system made for itself. Lines read `Boot0003* debian`, and newer
/// versions of efibootmgr add a tab and the path.
fn stale_entries<'a>(listing: &'a str, label: &str) -> Vec<&'a str> {
    let stale = |line: &'a str| {
        let (number, rest) = line.strip_prefix("Boot")?.split_at_checked(4)?;
        let name = rest.strip_prefix(['*', ' '])?.split('\t').next()?.trim();
        let is_entry = number.bytes().all(|digit| digit.is_ascii_hexdigit());
        (is_entry && (name.ends_with(MARK) || name.eq_ignore_ascii_case(label))).then_some(number)
    };
    listing.lines().filter_map(stale).collect()
}

#[cfg(test)]
mod tests {
    use super::{super::tree::Tree, *};

    #[test]
    fn only_our_entries_and_those_of_the_same_system_are_stale() {
        let listing = "BootNext: debian\nBootCurrent: 0001\nBootOrder: 0003,0001\nBoot0000* UiApp\n\
            Boot0001* Virtual CD\nBoot0003* debian\nBoot0004* debian rescue\n\
            Boot000A  Fedora (Rackwright)\nBoot000B* Debian\tHD(1,GPT)/File(\\EFI\\debian\\shimx64.efi)\nBoot0é";
        assert_eq!(stale_entries(listing, "debian"), ["0003", "000A", "000B"]);
    }

    #[test]
    fn system_partitions_are_tried_before_other_fat() {
        let tree = Tree::new();
        tree.disk("sda", "0:0:0:0", "8:0");
        for (number, property) in [
            (1, "E:ID_FS_TYPE=ext4"),
            (2, "E:ID_FS_TYPE=vfat"),
            (3, "E:ID_PART_ENTRY_TYPE=0xef"),
            (15, "E:ID_PART_ENTRY_TYPE=c12a7328-f81f-11d2-ba4b-00a0c93ec93b"),
        ] {
            let attributes = [("partition", &*number.to_string()), ("dev", &format!("8:{number}"))];
            tree.write(&format!("sys/block/sda/sda{number}"), &attributes);
            tree.udev(&format!("b8:{number}"), &[property]);
        }
        let expected = [3, 15, 2].map(|number| Partition { device: format!("/dev/sda{number}"), number });
        assert_eq!(candidates(&tree.root, "sda"), expected);
    }
}
