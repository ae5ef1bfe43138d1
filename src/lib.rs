//! The code behind the Rackwright binaries and their tests. It is not a public API.

pub mod lab;
