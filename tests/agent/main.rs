//! The agent against a stand-in controller over real TLS, with files for disks and util-linux as the judge.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod calls;
mod cleaning;
mod coreos;
mod raid;
mod streams;
mod support;
mod tables;
