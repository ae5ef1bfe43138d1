//! The code behind the Rackwright binaries and their tests. It is not a public API.

pub mod agent;
pub mod api;
pub mod bmc;
pub mod boot;
pub mod cli;
pub mod controller;
pub mod egress;
#[cfg(test)]
mod fuzz;
mod gate;
pub mod identity;
mod intake;
mod kubernetes;
pub mod lab;
pub mod lifecycle;
mod listener;
pub mod machines;
mod metrics;
pub mod protocol;
pub mod scope;
mod text;

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with nothing but a C compiler")]
fn crypto_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
