//! A BMC that serves a recorded Redfish tree to the user admin/password. A recording shows no writes, so it takes none.

mod service;
mod tree;

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::Router;
use service::Service;
pub use tree::{Expansion, Tree};

use super::{Certificate, Result, listener::Listener, lock};

/// Dropping it closes its port.
pub struct Replay {
    service: Arc<Mutex<Service>>,
    listener: Listener,
    scheme: &'static str,
}

impl Replay {
    pub fn start(tree: Tree, listen: SocketAddr, tls: Option<Certificate>) -> Result<Self> {
        let service = Arc::new(Mutex::new(Service::new(tree)));
        let scheme = if tls.is_some() { "redfish-virtualmedia" } else { "redfish-virtualmedia+http" };
        let router = Router::new().fallback(service::receive).with_state(service.clone());
        Ok(Self { service, listener: Listener::start(listen, tls, router)?, scheme })
    }

    /// What a BareMetalHost's `spec.bmc.address` says, with no system path.
    pub fn address(&self) -> String {
        format!("{}://{}", self.scheme, self.listener.addr())
    }

    /// Sessions stay open.
    pub fn replace(&self, tree: Tree) {
        lock(&self.service).tree = tree;
    }

    /// How long each answer takes.
    pub fn set_delay(&self, delay: Duration) {
        lock(&self.service).delay = delay;
    }

    /// Each as its method, a space, and its path and query.
    pub fn requests(&self) -> Vec<String> {
        lock(&self.service).requests.clone()
    }

    pub fn most_requests_at_once(&self) -> usize {
        lock(&self.service).most_at_once
    }

    /// Sessions ever opened.
    pub fn logins(&self) -> usize {
        lock(&self.service).logins
    }

    pub fn open_sessions(&self) -> usize {
        lock(&self.service).sessions.len()
    }
}
