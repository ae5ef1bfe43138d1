//! DataImage, BMCEventSubscription and HardwareData.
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
pub(super) fn tend(pass: Pass, machine: &Verified) -> Flow {
    Continue(())
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {}

/// A provisioned host, of either kind, is off and about to be started.
pub(super) fn before_start(pass: Pass, machine: &Verified) -> Flow {
    Continue(())
}
