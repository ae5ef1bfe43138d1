//! The subcommands that need no cluster, run as a user runs them.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod import;
mod lint;
mod manifests;
mod plugin;
mod ran;
mod support;
