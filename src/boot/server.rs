//! The listeners. The plain one serves what a server boots from, and nothing else.

use std::{io, net::TcpListener, sync::Arc, time::Duration};

use axum_server::{
    Server,
    accept::NoDelayAcceptor,
    tls_rustls::{RustlsAcceptor, RustlsConfig},
};
use hyper_util::rt::TokioTimer;

use super::{Boot, Hosts, Routes};

/// Also how long a connection may sit idle.
const REQUEST_PATIENCE: Duration = Duration::from_secs(120);
const SWEEP: Duration = Duration::from_secs(60);

/// Both are non-blocking.
pub struct Listeners {
    pub tls: TcpListener,
    pub plain: Option<TcpListener>,
}

/// Returns only if a listener fails.
pub async fn serve(boot: Arc<Boot>, hosts: Arc<dyn Hosts>, listeners: Listeners) -> io::Result<()> {
    let routes = Routes { boot, hosts };
    let acceptor =
        RustlsAcceptor::new(RustlsConfig::from_config(routes.boot.keys.tls.clone())).acceptor(NoDelayAcceptor);
    let everything = routes.over_tls();
    let tls = server(listeners.tls)?.acceptor(acceptor).serve(everything.into_make_service());
    let plain = async {
        let Some(listener) = listeners.plain else { return std::future::pending().await };
        let media = routes.in_the_clear();
        server(listener)?.acceptor(NoDelayAcceptor).serve(media.into_make_service()).await
    };
    tokio::select! {
        result = tls => result,
        result = plain => result,
        result = sweep(&routes) => result,
    }
}

fn server(listener: TcpListener) -> io::Result<Server<std::net::SocketAddr>> {
    let mut server = axum_server::from_tcp(listener)?.http1_only();
    server.http_builder().http1().timer(TokioTimer::new()).header_read_timeout(REQUEST_PATIENCE);
    Ok(server)
}

async fn sweep(routes: &Routes) -> io::Result<()> {
    loop {
        tokio::time::sleep(SWEEP).await;
        routes
            .boot
            .sessions
            .keep_only(|host, boot| routes.hosts.ticket(host).is_some_and(|ticket| ticket.boot == boot));
    }
}
