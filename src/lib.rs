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
    let mut provider = rustls::crypto::ring::default_provider();
    // The first is what a client offers. In ring, P-384 would be half of what a power poll costs.
    provider.kx_groups.sort_by_key(|group| group.name() == rustls::NamedGroup::secp384r1);
    provider
}
