//! The listeners. The plain one serves what a server boots from, and nothing else.

use std::{io, net::TcpListener, sync::Arc, time::Duration};

use super::{Boot, Hosts, Routes, agent_api, ipxe, media};
use crate::listener;

const SWEEP: Duration = Duration::from_secs(60);

/// Both are non-blocking.
pub struct Listeners {
    pub tls: TcpListener,
    pub plain: Option<TcpListener>,
}

/// Returns only if a listener fails.
pub async fn serve(boot: Arc<Boot>, hosts: Arc<dyn Hosts>, listeners: Listeners) -> io::Result<()> {
    let routes = Routes { boot, hosts };
    let everything = media::routes().merge(agent_api::routes()).with_state(routes.clone());
    let tls = listener::serve(listeners.tls, Some(routes.boot.keys.tls.clone()), everything);
    let plain = async {
        let Some(plain) = listeners.plain else { return std::future::pending().await };
        let scripts = routes.boot.settings.ipxe.then(ipxe::routes).unwrap_or_default();
        let media = media::routes().merge(scripts).with_state(routes.clone());
        listener::serve(plain, None, media).await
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
