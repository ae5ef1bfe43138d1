//! The limits that every listener of ours has, whoever connects.

use std::{
    future::{Ready, ready},
    io,
    net::{SocketAddr, TcpListener},
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use axum::{Extension, Router, middleware::AddExtension};
use axum_server::{
    Server,
    accept::Accept,
    tls_rustls::{RustlsAcceptor, RustlsConfig},
};
use hyper_util::rt::TokioTimer;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpStream;
use tower::Layer;

const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(10);
const BETWEEN_WARNINGS: Duration = Duration::from_secs(60);

/// Who a listener is for.
#[derive(Clone, Copy)]
pub struct Callers {
    connections: u64,
    /// Anybody can make each connection hold this much. hyper panics below 8 KiB.
    head_bytes: usize,
    /// Also how long a connection may sit idle.
    head_patience: Duration,
}

impl Callers {
    /// BMCs, firmware, agents and probes send a few short headers.
    pub const MANY: Self = Self { connections: 16_384, head_bytes: 8 << 10, head_patience: Duration::from_secs(120) };
    /// A bearer token may list all of its user's groups.
    pub const FEW: Self = Self { connections: 64, head_bytes: 64 << 10, head_patience: Duration::from_secs(10) };
}

/// The soft limit is often 1,024, and each BMC that is being asked and each agent takes a descriptor.
pub fn raise_open_files_limit() -> io::Result<()> {
    let limit = getrlimit(Resource::Nofile);
    Ok(setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit })?)
}

/// The listener is non-blocking. Returns only if it fails.
pub async fn serve(
    listener: TcpListener,
    tls: Option<RustlsConfig>,
    callers: Callers,
    routes: Router,
) -> io::Result<()> {
    let door = Door {
        most: callers.connections,
        address: listener.local_addr()?,
        seats: Arc::default(),
        warned: Arc::default(),
    };
    let mut server: Server<SocketAddr> = axum_server::from_tcp(listener)?.http1_only();
    server.http_builder().http1().timer(TokioTimer::new()).header_read_timeout(callers.head_patience);
    server.http_builder().http1().max_buf_size(callers.head_bytes);
    match tls {
        Some(tls) => {
            let tls = RustlsAcceptor::new(tls).handshake_timeout(HANDSHAKE_PATIENCE);
            server.acceptor(tls.acceptor(door)).serve(routes.into_make_service()).await
        }
        None => server.acceptor(door).serve(routes.into_make_service()).await,
    }
}

/// Closes the connections for which there is no seat.
#[derive(Clone)]
struct Door {
    most: u64,
    address: SocketAddr,
    seats: Arc<Mutex<u64>>,
    warned: Arc<Mutex<Option<Instant>>>,
}

/// Lives in a connection's service, and so for as long as the connection.
struct Seat(Arc<Mutex<u64>>);

impl Door {
    fn seat(&self) -> io::Result<Seat> {
        // The other descriptors are for the other listeners, the BMCs and the API server.
        let limit = getrlimit(Resource::Nofile).current.map_or(self.most, |files| self.most.min(files / 4));
        let mut taken = self.seats.lock().unwrap_or_else(PoisonError::into_inner);
        if *taken < limit {
            *taken += 1;
            return Ok(Seat(self.seats.clone()));
        }
        let mut warned = self.warned.lock().unwrap_or_else(PoisonError::into_inner);
        if warned.is_none_or(|at| at.elapsed() >= BETWEEN_WARNINGS) {
            *warned = Some(Instant::now());
            let advice = if limit < self.most { "; raise the limit on open files for more" } else { "" };
            tracing::warn!(address = %self.address, "refusing connections, as {limit} are open{advice}");
        }
        Err(io::ErrorKind::ConnectionRefused.into())
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) -= 1;
    }
}

impl<S> Accept<TcpStream, S> for Door {
    type Stream = TcpStream;
    type Service = AddExtension<S, Arc<Seat>>;
    type Future = Ready<io::Result<(TcpStream, Self::Service)>>;

    fn accept(&self, stream: TcpStream, service: S) -> Self::Future {
        let seat = stream.set_nodelay(true).and_then(|()| self.seat());
        ready(seat.map(|seat| (stream, Extension(Arc::new(seat)).layer(service))))
    }
}
