//! An HTTP or HTTPS port on loopback that can be unplugged. Every socket the lab listens on is made here.

use std::{io, net::SocketAddr, time::Duration};

use axum::Router;
use axum_server::{Handle, accept::NoDelayAcceptor, tls_rustls::RustlsAcceptor};
use tokio::{net::TcpSocket, task::JoinHandle};

use super::{Certificate, Error, Result};

pub struct Listener {
    addr: SocketAddr,
    tls: Option<Certificate>,
    router: Router,
    serving: Option<Serving>,
    /// Bound but not listening while unplugged: connections are refused, yet the port is not handed to anyone else.
    reserved: Option<TcpSocket>,
}

struct Serving {
    handle: Handle<SocketAddr>,
    task: JoinHandle<io::Result<()>>,
}

impl Listener {
    pub fn start(addr: SocketAddr, tls: Option<Certificate>, router: Router) -> Result<Self> {
        if !addr.ip().is_loopback() {
            return Err(Error::NotLoopback(addr));
        }
        let mut listener = Self { addr, tls, router, serving: None, reserved: None };
        listener.plug_in()?;
        Ok(listener)
    }

    pub fn addr(&self) -> SocketAddr {
        self.addr
    }

    pub fn plug_in(&mut self) -> Result<()> {
        if self.serving.is_none() {
            self.serving = Some(self.serve().map_err(|source| Error::Listen { addr: self.addr, source })?);
        }
        Ok(())
    }

    /// Returns once the port and every connection to it are closed.
    pub async fn unplug(&mut self) {
        let Some(Serving { handle, task }) = self.serving.take() else { return };
        handle.shutdown();
        let _ = task.await;
        self.reserved = bind(self.addr).ok();
        while handle.connection_count() > 0 {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }

    /// Gives the old address up.
    pub async fn move_to(&mut self, addr: SocketAddr) -> Result<()> {
        self.unplug().await;
        *self = Self::start(addr, self.tls.clone(), self.router.clone())?;
        Ok(())
    }

    fn serve(&mut self) -> io::Result<Serving> {
        let socket = self.reserved.take().map_or_else(|| bind(self.addr), Ok)?;
        self.addr = socket.local_addr()?;
        let handle = Handle::new();
        let server = axum_server::from_tcp(socket.listen(1024)?.into_std()?)?.http1_only().handle(handle.clone());
        let service = self.router.clone().into_make_service();
        let task = match &self.tls {
            Some(certificate) => {
                let acceptor = RustlsAcceptor::new(certificate.config()).acceptor(NoDelayAcceptor);
                tokio::spawn(server.acceptor(acceptor).serve(service))
            }
            None => tokio::spawn(server.acceptor(NoDelayAcceptor).serve(service)),
        };
        Ok(Serving { handle, task })
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Some(serving) = &self.serving {
            serving.handle.shutdown();
        }
    }
}

fn bind(addr: SocketAddr) -> io::Result<TcpSocket> {
    let socket = if addr.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(addr)?;
    Ok(socket)
}
