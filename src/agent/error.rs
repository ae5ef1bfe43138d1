//! Why the agent ends, and why a job does.

use std::io;

use super::table::Unfit;
use crate::protocol::{Size, coreos::NotCoreos};

/// Why [`run`](super::run) returned.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the controller has ended this boot")]
    Dismissed,
    #[error("the boot media's settings are unusable: {0}")]
    BootConfig(&'static str),
    #[error("cannot set up TLS: {0}")]
    Tls(String),
}

pub(super) type Result<T, E = Failure> = std::result::Result<T, E>;

/// Why a job did not finish. Users read it in the host's status.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("cancelled")]
    Cancelled,
    #[error("the agent hit a bug: {0}")]
    Bug(String),
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
    #[error("the kernel gave no random numbers")]
    NoRandomness,
    #[error("cannot inspect the server: {0}")]
    Inspection(io::Error),
    #[error("{0} is gone or is no longer the disk that was chosen, so it was left alone")]
    DriveChanged(String),
    #[error("{0} is read-only; choose another disk with rootDeviceHints")]
    ReadOnly(String),
    #[error("{drive} is too small: the image and its config drive need {}", Size(*needed))]
    TooSmall { drive: String, needed: u64 },
    #[error("{device} has {bytes}-byte sectors; only 512 and 4096 are supported")]
    OddSectors { device: String, bytes: u32 },
    #[error("the RAID volume \"{name}\" cannot be made: {fault}")]
    Array { name: String, fault: String },
    #[error("the order has no readable config drive")]
    ConfigDrive,
    #[error("the order has no readable Ignition config")]
    BootFiles,
    #[error("cannot run debugfs, which a ramdisk of the controller's version has: {0}")]
    Debugfs(io::Error),
    #[error(transparent)]
    NotCoreos(#[from] NotCoreos),
    #[error("the image's boot partition {0}")]
    BootPartition(String),
    #[error(transparent)]
    Unfit(#[from] Unfit),
    #[error("the image in the controller's cache is damaged at byte {offset}: {what}")]
    Damaged { offset: u64, what: &'static str },
    #[error("no more of the image has arrived for {minutes} minutes: {cause}")]
    Starved { minutes: u64, cause: String },
    #[error("cannot {action} {device}: {source}")]
    Device { action: &'static str, device: String, source: io::Error },
    #[error("cannot {action} {device} at byte {offset}: {source}")]
    Transfer { action: &'static str, device: String, offset: u64, source: io::Error },
    #[error("{device} does not hold what was written at byte {offset}; the disk may be failing")]
    Mismatch { device: String, offset: u64 },
}
