//! What Metal3's webhook would refuse.
#![allow(unused_variables)] // SKELETON

use std::ops::ControlFlow::Continue;

use super::{
    Host,
    decision::{Flow, Pass, Verified},
};

/// The BMC has answered, and the host's state has not had its turn yet.
pub fn check(pass: Pass, machine: &Verified) -> Flow {
    Continue(())
}

pub fn warnings(host: &Host) -> Vec<String> {
    Vec::new()
}
