//! The listeners. The plain one serves what a server boots from, and nothing else.

use std::{io, net::TcpListener, sync::Arc, time::Duration};

use axum_server::tls_rustls::RustlsConfig;

use super::{Boot, Hosts, Routes};
use crate::listener::{self, Callers};

const SWEEP: Duration = Duration::from_secs(60);

/// Both are non-blocking.
pub struct Listeners {
    pub tls: TcpListener,
    pub plain: Option<TcpListener>,
}

/// Returns only if a listener fails.
pub async fn serve(boot: Arc<Boot>, hosts: Arc<dyn Hosts>, listeners: Listeners) -> io::Result<()> {
    let routes = Routes { boot, hosts };
    let config = RustlsConfig::from_config(routes.boot.keys.tls.clone());
    let tls = listener::serve(listeners.tls, Some(config), Callers::MANY, routes.over_tls());
    let plain = async {
        let Some(plain) = listeners.plain else { return std::future::pending().await };
        listener::serve(plain, None, Callers::MANY, routes.in_the_clear()).await
    };
    tokio::select! {
        result = tls => result,
        result = plain => result,
        result = sweep(&routes) => result,
    }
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
