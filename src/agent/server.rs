//! What the agent needs of the machine that it runs on.

use std::{fs::File, io};

use super::Log;
use crate::{
    api::Hardware,
    protocol::{Drive, Identity, raid::Array},
};

/// Every method may block.
pub trait Server: Send + Sync {
    fn identity(&self) -> Identity;

    /// Read afresh for every call to the controller. A disk that is still the same gives an equal `Drive`.
    fn drives(&self) -> Vec<Drive>;

    /// The hostname is empty if neither DHCP nor DNS gave one.
    fn inspect(&self, log: &Log) -> io::Result<Hardware>;

    /// For reading and writing: a block device, or a file that stands for one.
    fn open(&self, drive: &Drive) -> io::Result<File>;

    /// Asks the device to erase all of itself and nothing else. False if it cannot, or failed to.
    fn erase_in_hardware(&self, drive: &Drive, log: &Log) -> bool;

    fn makes_arrays(&self) -> bool;

    /// Gives the members their superblocks, and leaves the array stopped. None of them is open.
    fn make_array(&self, array: &Array) -> io::Result<()>;

    /// Makes the firmware prefer the system that was just written, of which each drive has a copy. None is open.
    /// False if that system has no boot loader for this firmware.
    fn make_bootable(&self, drives: &[Drive], log: &Log) -> io::Result<bool>;
}
