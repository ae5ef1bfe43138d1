//! Makes an array with mdadm. Nothing here, or elsewhere in the ramdisk, scans for arrays or assembles one.

use std::{io, thread, time::Duration};

use super::{program, root::Root};
use crate::protocol::raid::{Array, CHUNK_BYTES, Layout};

/// No other array runs in the ramdisk.
const DEVICE: &str = "/dev/md0";
const ATTEMPTS: u32 = 10;

pub fn is_present(root: &Root) -> bool {
    root.has("usr/sbin/mdadm")
}

pub fn make(root: &Root, array: &Array) -> io::Result<()> {
    program::run("modprobe", ["--all", "raid0", "raid1", "raid10"])?;
    program::let_udev_finish();
    let made = program::run("mdadm", arguments(array));
    // Also after a failure, as a half-made array holds its members.
    let stopped = stop(root);
    made.and(stopped)
}

/// The array is not marked as clean, so the installed system makes equal what the image does not cover.
fn arguments(array: &Array) -> Vec<String> {
    let kib = |bytes: u64| format!("{}K", bytes >> 10);
    let (level, metadata) = match array.layout {
        Layout::BootMirror => (1, "1.0"),
        Layout::Mirror => (1, "1.2"),
        Layout::Stripes => (0, "1.2"),
        Layout::MirroredStripes => (10, "1.2"),
    };
    // With "any", a system of whatever name takes the array for its own.
    let mut words = Vec::from(["--create", DEVICE, "--run", "--homehost=any"].map(String::from));
    words.extend([
        format!("--name={}", array.name),
        format!("--level={level}"),
        format!("--metadata={metadata}"),
        format!("--raid-devices={}", array.members.len()),
    ]);
    if level != 0 {
        words.extend([format!("--size={}", kib(array.member_bytes)), "--bitmap=internal".into()]);
    }
    if level != 1 {
        words.push(format!("--chunk={}", kib(CHUNK_BYTES)));
    }
    if array.layout == Layout::BootMirror {
        words.extend(array.members.iter().map(|member| member.device.clone()));
    } else {
        words.push("--data-offset=variable".into());
        words
            .extend(array.members.iter().map(|member| format!("{}:{}", member.device, kib(array.data_offset(member)))));
    }
    words
}

/// udev may have the new device open for a moment.
fn stop(root: &Root) -> io::Result<()> {
    let attempt = || {
        program::let_udev_finish();
        if root.entries("sys/block/md0/slaves").is_empty() {
            return Ok(());
        }
        program::run("mdadm", ["--stop", DEVICE]).map(drop)
    };
    for _ in 1..ATTEMPTS {
        if attempt().is_ok() {
            return Ok(());
        }
        thread::sleep(Duration::from_secs(1));
    }
    attempt()
}
