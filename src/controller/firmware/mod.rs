//! The I/O of [`crate::lifecycle::firmware`].
#![allow(dead_code, unused_variables)] // SKELETON

use super::pass::{Halt, Pass};
use crate::lifecycle::firmware::Need;

/// Lasts as long as the controller.
#[derive(Default)]
pub struct Memory {}

pub async fn observe(pass: &mut Pass<'_>, need: Need) -> Result<(), Halt> {
    match need {}
}

/// Runs after the record was stored and the machine confirmed. What it gives is applied to what the pass has seen.
pub async fn perform(
    context: std::sync::Arc<super::Context>,
    bmc: std::sync::Arc<dyn crate::bmc::Bmc>,
    host: crate::lifecycle::Host,
    system: String,
    effect: crate::lifecycle::firmware::Effect,
) -> Result<super::pass::Learned, crate::lifecycle::BmcFailure> {
    match effect {}
}
