//! The I/O of [`crate::lifecycle::baseline`].
#![allow(dead_code, unused_variables)] // SKELETON

use super::pass::{Halt, Pass};
use crate::lifecycle::baseline::Need;

/// Lasts as long as the controller.
#[derive(Default)]
pub struct Memory {}

pub async fn observe(pass: &mut Pass<'_>, need: Need) -> Result<(), Halt> {
    match need {}
}
