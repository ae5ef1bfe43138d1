//! The lab behaves as `docs/lab.md` says, seen over real HTTP.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod bmc;
mod controller;
mod simulated;
mod support;
mod vm;
