//! Whether a BMC is there at all. One that is not costs a socket for a few seconds, and never a process.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use futures::future::select_ok;
use tokio::{net::UdpSocket, time::timeout};

use super::{Error, Result};
use crate::{
    bmc::resolve,
    identity::{BmcAddress, BmcHost},
    text,
};

/// Get Channel Authentication Capabilities, which needs no session and is how every session begins.
const HELLO: [u8; 23] = [6, 0, 0xff, 7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 9, 0x20, 0x18, 0xc8, 0x81, 0, 0x38, 0x8e, 4, 0xb5];
const WAITS: [u64; 3] = [1, 2, 3];
const MAX_ADDRESSES: usize = 4;

/// The first of the BMC's addresses to answer.
pub async fn find(address: &BmcAddress) -> Result<SocketAddr> {
    let ips = match address.host {
        BmcHost::Ip(ip) => vec![ip],
        BmcHost::Name(_) => resolve(address).await.unwrap_or_default(),
    };
    if ips.is_empty() {
        return Err(Error::NoAddress);
    }
    let greetings = ips.into_iter().take(MAX_ADDRESSES).map(|ip| Box::pin(greet(SocketAddr::new(ip, address.port))));
    let greetings = select_ok(greetings);
    greetings.await.map(|(peer, _)| peer).map_err(|error| match error.kind() {
        io::ErrorKind::ConnectionRefused => Error::PortClosed,
        io::ErrorKind::TimedOut => Error::Silent,
        _ => Error::Unreachable(text::root_cause(&error)),
    })
}

async fn greet(peer: SocketAddr) -> io::Result<SocketAddr> {
    let any: IpAddr = if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0)).await?;
    socket.connect(peer).await?;
    for wait in WAITS {
        socket.send(&HELLO).await?;
        if let Ok(received) = timeout(Duration::from_secs(wait), socket.recv(&mut [0; 64])).await {
            return received.map(|_| peer);
        }
    }
    Err(io::ErrorKind::TimedOut.into())
}
