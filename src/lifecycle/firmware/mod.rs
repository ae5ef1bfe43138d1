//! BIOS settings, firmware updates, hardware RAID and Secure Boot: tasks of the BMC that outlive a restart.
#![allow(dead_code, unused_variables)] // SKELETON

use std::ops::ControlFlow::Continue;

use serde::{Deserialize, Serialize};

use super::{
    Host,
    decision::{Flow, Pass, Verified},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Need {}

#[derive(Clone, Debug, Default)]
pub struct Seen {}

/// Its part of the record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kept {}

pub(super) fn warnings(host: &Host) -> Vec<String> {
    Vec::new()
}

/// Before the BMC is involved, and so also for hosts that are detached, failing or being deleted.
pub(super) fn note(pass: Pass) -> Flow {
    Continue(())
}

/// Once the host's state has nothing left to do.
pub(super) fn at_rest(pass: Pass, machine: &Verified) -> Flow {
    Continue(())
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {}

/// A provisioned host, of either kind, is off and about to be started.
pub(super) fn before_start(pass: Pass, machine: &Verified) -> Flow {
    Continue(())
}

/// Comes before all that could change the power, and continues only if no task is under way.
pub(super) fn hold(pass: Pass, machine: &Verified) -> Flow {
    Continue(())
}

/// The server is off, and about to be started in this mode.
pub(super) fn set_secure_boot(pass: Pass, machine: &Verified, mode: crate::api::BootMode) -> Flow {
    Continue(())
}

impl Seen {
    #[cfg(test)]
    pub fn nothing_there() -> Self {
        Self::default()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct RootVolume {
    pub wwn: Option<String>,
    pub bytes: u64,
}

impl Kept {
    pub fn has_task(&self) -> bool {
        false
    }

    pub fn root_volume(&self) -> Option<&RootVolume> {
        None
    }

    /// From before the first change until after the last has shown.
    pub fn is_at_work(&self) -> bool {
        false
    }

    /// Grows with each piece of work that has changed the server, or may have.
    pub fn changes_made(&self) -> u32 {
        0
    }
}
