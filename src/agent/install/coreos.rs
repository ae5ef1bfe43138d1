//! Puts files where CoreOS's first boot looks for them: on the boot partition, which is ext4.
//!
//! `debugfs` does it. Unlike a mount it needs no partition table, so that can still come last, and no root, so it
//! works on a simulated server's files too. It ends with status 0 whatever happens, so all is read back.

use std::{
    collections::BTreeSet,
    env, fs, io,
    ops::Range,
    process::{Command, Output, Stdio},
};

use crate::{
    agent::{
        disk::Disk,
        error::{Failure, Result},
        job::Context,
    },
    protocol::coreos::BootFiles,
    text,
};

/// GRUB starts Ignition only while this is there.
const FIRST_BOOT_MARK: &str = "/ignition.firstboot";
const IGNITION: (&str, &str) = ("/ignition", "config.ign");
const NETWORK_FOLDER: &str = "/coreos-firstboot-network";
const SUPERBLOCK_OFFSET: u64 = 1024;

struct BootFile<'a> {
    folder: &'static str,
    path: String,
    text: &'a str,
}

/// What can be known before a disk is touched.
pub fn check(files: &BootFiles) -> Result<()> {
    // They become words of a script.
    if !files.connections.keys().all(|name| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric())) {
        return Err(Failure::BootFiles);
    }
    debugfs().arg("-V").output().map(drop).map_err(Failure::Debugfs)
}

pub fn configure(job: &Context, disk: &Disk, partition: &Range<u64>, files: &BootFiles) -> Result<()> {
    job.step(format!("Writing the Ignition config to {}", disk.device), 0)?;
    let superblock = disk.read(partition.start + SUPERBLOCK_OFFSET, 1024)?;
    if file_system_bytes(&superblock).is_none_or(|bytes| bytes > partition.end - partition.start) {
        return Err(Failure::BootPartition("holds no ext4 file system of its size".into()));
    }
    let file = |folder, name: &str, text| BootFile { folder, path: format!("{folder}/{name}"), text };
    let connections = files.connections.iter();
    let connections = connections.map(|(name, text)| file(NETWORK_FOLDER, &format!("{name}.nmconnection"), text));
    let files: Vec<_> = connections.chain([file(IGNITION.0, IGNITION.1, &files.ignition)]).collect();
    let folders: BTreeSet<_> = files.iter().map(|file| file.folder).collect();
    let paths = || files.iter().map(|file| file.path.as_str());
    let volume = Volume { disk, offset: partition.start, scratch: tempfile::tempdir().map_err(Failure::Debugfs)? };

    let asked: Vec<_> = folders.iter().copied().chain(paths()).chain([FIRST_BOOT_MARK]).collect();
    let found = asked.iter().zip(volume.read(&asked)?).filter(|(_, contents)| contents.is_some());
    let present: BTreeSet<&str> = found.map(|(path, _)| *path).collect();
    if !present.contains(FIRST_BOOT_MARK) {
        return Err(Failure::BootPartition(format!("has no {FIRST_BOOT_MARK}, so Ignition would not run")));
    }

    // Making a name that exists would leave the file system damaged.
    let mut script = String::new();
    for folder in folders.difference(&present) {
        script += &format!("mkdir {folder}\nset_inode_field {folder} mode 040700\n");
    }
    for (index, BootFile { path, text, .. }) in files.iter().enumerate() {
        fs::write(volume.scratch.path().join(format!("in{index}")), text).map_err(Failure::Debugfs)?;
        if present.contains(path.as_str()) {
            script += &format!("rm {path}\n");
        }
        script += &format!("write in{index} {path}\nset_inode_field {path} mode 0100600\n");
    }
    let complaints = volume.run(&["-w"], &script)?.stderr;

    for (file, found) in files.iter().zip(volume.read(&paths().collect::<Vec<_>>())?) {
        if found.as_deref() != Some(file.text.as_bytes()) {
            let complaints = text::line(&String::from_utf8_lossy(&complaints), 300);
            return Err(Failure::BootPartition(format!("did not take {}: {complaints}", file.path)));
        }
    }
    Ok(())
}

struct Volume<'a> {
    disk: &'a Disk,
    offset: u64,
    scratch: tempfile::TempDir,
}

impl Volume<'_> {
    /// `None` for each path that is not there.
    fn read(&self, paths: &[&str]) -> Result<Vec<Option<Vec<u8>>>> {
        let script: String =
            paths.iter().enumerate().map(|(index, path)| format!("dump {path} out{index}\n")).collect();
        self.run(&[], &script)?;
        let take = |index| {
            let copy = self.scratch.path().join(format!("out{index}"));
            match fs::read(&copy) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
                read => read.and_then(|bytes| fs::remove_file(copy).map(|()| Some(bytes))),
            }
        };
        (0..paths.len()).map(take).collect::<io::Result<_>>().map_err(Failure::Debugfs)
    }

    /// The disk goes by its descriptor, as its name may have passed to another since it was opened.
    fn run(&self, flags: &[&str], script: &str) -> Result<Output> {
        fs::write(self.scratch.path().join("script"), script).map_err(Failure::Debugfs)?;
        let mut command = debugfs();
        command.current_dir(self.scratch.path()).args(flags).args(["-f", "script"]);
        command.arg(format!("/proc/self/fd/0?offset={}", self.offset));
        self.disk.lend(|file| command.stdin(file).output())?.map_err(Failure::Debugfs)
    }
}

fn debugfs() -> Command {
    let mut path = env::var_os("PATH").unwrap_or_default();
    path.push(":/usr/sbin:/sbin");
    let mut command = Command::new("debugfs");
    command.env("PATH", path).stdin(Stdio::null());
    command
}

/// `debugfs` goes by this, and knows nothing of the partition's end.
fn file_system_bytes(superblock: &[u8]) -> Option<u64> {
    let number = |offset: usize| Some(u32::from_le_bytes(*superblock.get(offset..)?.first_chunk()?));
    let blocks = u64::from(number(0x150)?) << 32 | u64::from(number(0x04)?);
    let block_bytes = 1024 << Some(number(0x18)?).filter(|shift| *shift <= 6)?;
    blocks.checked_mul(block_bytes).filter(|_| superblock.get(0x38..0x3a) == Some(&[0x53, 0xef]))
}
