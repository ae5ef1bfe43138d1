//! Lets a disk erase itself, which takes seconds where overwriting takes hours.

use std::io;

use serde::Deserialize;

use super::{drives::kernel_name, program, root::Root};
use crate::{agent::Log, api::DiskKind, protocol::Drive};

/// From NVMe's Identify Controller.
#[derive(Deserialize)]
struct Controller {
    /// Optional admin commands.
    oacs: u16,
    /// Format attributes.
    fna: u8,
    /// How many namespaces it can have. Those that exist may be detached, and so hidden from us.
    nn: u32,
}

impl Controller {
    const CAN_FORMAT: u16 = 0b10;
    const FORMATS_OR_ERASES_ALL_NAMESPACES: u8 = 0b11;

    fn can_format_one_namespace(&self) -> bool {
        self.oacs & Self::CAN_FORMAT != 0 && (self.fna & Self::FORMATS_OR_ERASES_ALL_NAMESPACES == 0 || self.nn == 1)
    }
}

pub fn in_hardware(root: &Root, drive: &Drive, log: &Log) -> bool {
    let device = &drive.device;
    let worked = |method: &str, outcome: io::Result<()>| {
        match &outcome {
            Ok(()) => log.say(format!("erased {device} by {method}")),
            Err(error) => log.say(format!("cannot erase {device} by {method}: {error}")),
        }
        outcome.is_ok()
    };
    let discard_bytes = root.at("sys/block").at(kernel_name(drive)).number::<u64>("queue/discard_max_bytes");
    (drive.disk.kind == Some(DiskKind::Nvme) && worked("NVMe format", format(device)))
        || (discard_bytes > Some(0) && worked("discard", program::run("blkdiscard", ["--force", device]).map(drop)))
}

fn format(device: &str) -> io::Result<()> {
    let controller: Controller = serde_json::from_str(&program::run("nvme", ["id-ctrl", device, "-o", "json"])?)?;
    if !controller.can_format_one_namespace() {
        return Err(io::Error::other("the drive cannot format this namespace alone"));
    }
    // With no format named, the namespace keeps its sector size.
    program::run("nvme", ["format", device, "--ses=1", "--force", "--timeout=3600000"])?;
    program::let_udev_finish();
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_that_could_reach_another_namespace_is_not_used() {
        for (oacs, fna, nn, expected) in [
            (0x5f, 0b100, 32, true),
            (0x5f, 0b001, 32, false),
            (0x5f, 0b010, 32, false),
            (0x17, 0b011, 1, true),
            (0x15, 0b000, 1, false),
        ] {
            assert_eq!(Controller { oacs, fna, nn }.can_format_one_namespace(), expected, "{oacs} {fna} {nn}");
        }
    }
}
