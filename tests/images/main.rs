//! The image cache, against a real HTTP server and registry, and images made by qemu-img, sfdisk and the real compressors.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod cache;
mod fetching;
mod formats;
mod mirrors;
mod oci;
mod registry;
mod support;
