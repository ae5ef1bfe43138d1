//! What a booting server talks to: its boot media, the agent API and the image cache.
//!
//! Nothing here decides. A host's record says which boot may be served, and orders come from its pass.

mod advertised;
mod agent_api;
pub mod config_drive;
pub mod coreos;
mod grant;
pub mod images;
mod ipxe;
mod keys;
mod media;
pub mod ramdisk;
mod relay;
mod report;
mod server;
mod sessions;
mod waiting;

use std::{sync::Arc, time::Duration};

pub use advertised::Advertised;
use async_trait::async_trait;
use axum::{Router, http::StatusCode, middleware::from_fn_with_state};
use images::Images;
pub use keys::{Keys, KeysError, Pem};
use ramdisk::Ramdisk;
pub use relay::{Leader, Relay, RelayError};
pub use server::{Listeners, serve};
use sessions::Sessions;
pub use waiting::Waiting;

use crate::{
    gate,
    identity::{Mac, Uid},
    lifecycle::{AgentNews, Ticket},
    protocol::{Order, network::NetworkData},
};

/// What the routes need to know of hosts.
#[async_trait]
pub trait Hosts: Send + Sync {
    /// Until then, a host that is not known may yet exist.
    fn are_listed(&self) -> bool;
    fn ticket(&self, host: &Uid) -> Option<Ticket>;
    /// The host that waits for the server with this MAC to boot by iPXE.
    fn awaiting(&self, mac: Mac) -> Option<(Uid, Ticket)>;
    async fn network(&self, host: &Uid) -> Result<Option<NetworkData>, String>;
    fn wake(&self, host: &Uid);
}

pub struct Settings {
    pub ramdisk: Ramdisk,
    pub images: Images,
    /// Where agents call.
    pub agent_urls: Advertised,
    /// Where BMCs fetch.
    pub media_urls: Advertised,
    /// How long an idle agent's call is held.
    pub hold: Duration,
    /// Whether the plain listener answers iPXE.
    pub ipxe: bool,
}

pub struct Boot {
    settings: Settings,
    keys: Keys,
    sessions: Sessions,
    /// There if there is an election.
    relay: Option<Relay>,
}

#[derive(Clone)]
struct Routes {
    boot: Arc<Boot>,
    hosts: Arc<dyn Hosts>,
}

impl Routes {
    fn over_tls(&self) -> Router {
        let mut routes = self.led(media::routes().merge(agent_api::routes()));
        if self.boot.settings.ipxe {
            let only_relayed = from_fn_with_state(self.clone(), relay::from_a_replica);
            routes = routes.merge(self.led(ipxe::routes()).route_layer(only_relayed));
        }
        routes
    }

    fn in_the_clear(&self) -> Router {
        self.led(media::routes().merge(self.boot.settings.ipxe.then(ipxe::routes).unwrap_or_default()))
    }

    fn led(&self, routes: Router<Self>) -> Router {
        routes.route_layer(from_fn_with_state(self.clone(), relay::to_the_leader)).with_state(self.clone())
    }
}

/// Agents and BMCs take a refusal as final, so none comes from a leader that may have been replaced.
fn refusal(status: StatusCode) -> StatusCode {
    if gate::is_clear() { status } else { StatusCode::SERVICE_UNAVAILABLE }
}

impl Boot {
    pub fn new(settings: Settings, keys: Keys, relay: Option<Relay>) -> Self {
        Self { settings, keys, sessions: Sessions::default(), relay }
    }

    pub fn images(&self) -> &Images {
        &self.settings.images
    }

    pub fn news(&self, host: &Uid, ticket: &Ticket) -> AgentNews {
        let (origin, _) = self.settings.media_urls.for_peer(&ticket.bmc_ips);
        let media_url = origin + &media::path(&self.keys, host, ticket);
        AgentNews { media_url, ..self.sessions.news(host, ticket) }
    }

    /// Whether the agent has asked for this image without a signature, and is waiting for [`Self::prove_image`].
    pub fn image_awaits_proof(&self, host: &Uid, ticket: &Ticket, id: &str) -> bool {
        self.sessions.awaits_proof(host, ticket, id)
    }

    /// `id` must be what the cache answered to the host's own logins, and never be taken from its record.
    pub fn prove_image(&self, host: &Uid, ticket: &Ticket, id: &str) {
        self.sessions.prove(host, ticket, id);
    }

    /// An order that the gate holds back is lost, and is given again as any other that was.
    pub fn order(&self, host: &Uid, ticket: &Ticket, order: Order) {
        if gate::is_clear() {
            self.sessions.post(host, ticket, grant::sign(&self.keys, host, ticket, order));
        }
    }
}
