//! An address to listen on, as a flag gives it.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    str::FromStr,
};

use tokio::net::TcpListener;

/// The first of these that can be bound is used.
#[derive(Clone)]
pub struct Listen(Vec<SocketAddr>);

impl Listen {
    /// Both IP versions where the host has IPv6, else IPv4.
    pub fn everywhere(port: u16) -> Self {
        Self(vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()])
    }

    pub fn is_nowhere(&self) -> bool {
        self.0.is_empty()
    }

    pub fn port(&self) -> Option<u16> {
        self.0.first().map(SocketAddr::port)
    }

    /// Where nobody has asked for an address, a port that is taken is no reason not to run.
    pub async fn bind_or_default(asked: Option<Self>, port: u16, what: &str) -> io::Result<Option<TcpListener>> {
        match asked {
            Some(listen) if listen.is_nowhere() => Ok(None),
            Some(listen) => listen.bind().await.map(Some),
            None => {
                let bound = Self::everywhere(port).bind().await;
                Ok(bound.inspect_err(|error| tracing::warn!(%error, "not serving {what} on port {port}")).ok())
            }
        }
    }

    pub async fn bind(&self) -> io::Result<TcpListener> {
        TcpListener::bind(self.0.as_slice()).await
    }
}

impl FromStr for Listen {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.strip_prefix(':') {
            _ if text == "0" => Ok(Self(Vec::new())),
            Some(port) => port.parse().map(Self::everywhere).map_err(|error| format!("the port is not valid: {error}")),
            None => text.parse().map(|address| Self(vec![address])).map_err(|_| "write IP:PORT, :PORT or 0".to_owned()),
        }
    }
}
