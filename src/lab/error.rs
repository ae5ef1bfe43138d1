//! Why a part of the lab could not be started.

use std::{io, net::SocketAddr, path::PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("refusing to listen on {0}: the lab serves loopback addresses only")]
    NotLoopback(SocketAddr),
    #[error("cannot listen on {addr}: {source}")]
    Listen { addr: SocketAddr, source: io::Error },
    #[error("{servers} servers do not fit in the ports from {first} up")]
    OutOfPorts { servers: u32, first: u16 },
    #[error("cannot make a certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error("cannot set up TLS: {0}")]
    Tls(#[from] rustls::Error),
    #[error("cannot use {}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("cannot run {name} (hack/vm-tools installs it): {source}")]
    Program { name: &'static str, source: io::Error },
    #[error("a QEMU server cannot have {what}: {reason}")]
    Unfit { what: String, reason: &'static str },
    #[error("found no OVMF firmware in {0} (hack/vm-tools installs it)")]
    NoFirmware(&'static str),
}

impl Error {
    pub(super) fn program(name: &'static str) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Program { name, source }
    }

    pub(super) fn file(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File { path: path.into(), source }
    }
}
