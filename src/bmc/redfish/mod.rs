//! A thin, tolerant Redfish client. It follows links rather than building paths, and parses only what it needs.

mod account;
mod allowance;
mod body;
mod boot;
mod error;
#[cfg(test)]
mod fuzz;
mod inventory;
mod media;
mod power;
mod quirks;
mod reply;
mod resource;
mod session;
mod setup;
mod survey;
mod system;
mod transport;
mod write;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use async_trait::async_trait;
use error::Error;
use futures::TryFutureExt;
use secrecy::ExposeSecret;
use session::Session;
pub use survey::Greeter;
use transport::Transport;
use url::Url;

use super::{Bmc, Bmcs, Credentials, Setup};
use crate::{
    egress::{Egress, Renewing},
    identity::{BmcAddress, BootMethod, Protocol},
    lifecycle::{BmcFailure, Effect, Inventory, Query, Reading},
};

/// Bounds a read of many requests, each of which is answered just in time.
const READ_LIMIT: Duration = Duration::from_secs(300);

type Result<T> = std::result::Result<T, Error>;

/// One host's view of a BMC.
pub struct Redfish {
    session: Arc<Session>,
    credentials: Credentials,
    /// The system path in the host's address.
    named_system: Option<String>,
    uses_media: bool,
}

#[async_trait]
impl Bmc for Redfish {
    async fn read(&self, query: &Query) -> std::result::Result<Reading, BmcFailure> {
        self.operate(bounded(self.read_system(query))).await
    }

    async fn inventory(&self, system: &str) -> std::result::Result<Inventory, BmcFailure> {
        self.operate(bounded(self.read_inventory(system))).await
    }

    async fn perform(&self, system: &str, effect: &Effect) -> std::result::Result<(), BmcFailure> {
        self.operate(async {
            match effect {
                Effect::Power(request) => self.request_power(system, *request).await,
                Effect::Restart { graceful } => self.restart(system, *graceful).await,
                Effect::Attachments(_) | Effect::Firmware(_) => Err(Error::Unable("was asked in the wrong way".into())),
                Effect::EjectCd => self.eject_cd(system).await,
                Effect::InsertCd { url } => self.insert_cd(system, url).await,
                Effect::BootFromCd(mode, target) => self.boot_from_cd(system, *mode, *target).await,
                Effect::BootFromCdIfInserted(mode, target) => {
                    self.boot_from_cd_if_inserted(system, *mode, *target).await
                }
                Effect::BootFromNetwork(mode) => self.boot_from_network(system, *mode).await,
                Effect::BootFromUrl { url } => self.boot_from_url(system, url).await,
                Effect::BootFromDisk(mode) => self.boot_from_disk(system, *mode).await,
                Effect::StopBootingFromCd => self.stop_booting_from_cd(system).await,
            }
        })
        .await
    }

    fn setup(&self) -> Option<&dyn Setup> {
        Some(self)
    }
}

impl Redfish {
    /// Every operation goes through here.
    fn operate<T>(
        &self,
        operation: impl Future<Output = Result<T>>,
    ) -> impl Future<Output = std::result::Result<T, BmcFailure>> {
        allowance::separate(operation).map_err(|error| error.at(self.session.transport.authority()))
    }
}

async fn bounded<T>(read: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(READ_LIMIT, read).await.unwrap_or(Err(Error::Silent(READ_LIMIT)))
}

fn origin(address: &BmcAddress, tls: bool) -> std::result::Result<Url, url::ParseError> {
    Url::parse(&format!("{}://{}", if tls { "https" } else { "http" }, address.authority()))
}

impl Bmcs {
    /// Only Redfish can be. Its name is then the proxy's to look up, and may mean nothing or something else here.
    pub fn is_behind_proxy(&self, address: &BmcAddress) -> bool {
        let Protocol::Redfish { tls } = address.protocol else { return false };
        origin(address, tls).is_ok_and(|origin| self.redfish.verifying.proxy_for(&origin).is_some())
    }
}

/// Origin, whether its certificate is checked, and user name.
type Identity = (Url, bool, String);

pub struct Pool {
    verifying: Arc<Renewing>,
    trusting: Arc<Renewing>,
    /// More than one session an account only while hosts disagree about its password.
    sessions: Mutex<HashMap<Identity, Vec<Weak<Session>>>>,
}

impl Pool {
    pub fn new(egress: &Egress) -> reqwest::Result<Self> {
        Ok(Self {
            verifying: Arc::new(Renewing::new(egress, transport::builder, true)?),
            trusting: Arc::new(Renewing::new(egress, transport::builder, false)?),
            sessions: Mutex::default(),
        })
    }

    pub fn connect(
        &self,
        address: &BmcAddress,
        tls: bool,
        verify: bool,
        credentials: &Credentials,
    ) -> std::result::Result<Redfish, BmcFailure> {
        let origin =
            origin(address, tls).map_err(|error| Error::Connection(error.to_string()).at(&address.authority()))?;
        let mut sessions = self.sessions.lock().unwrap_or_else(PoisonError::into_inner);
        if sessions.len() == sessions.capacity() {
            sessions.retain(|_, known| known.iter().any(|session| session.strong_count() > 0));
        }
        let known = sessions.entry((origin.clone(), verify || !tls, credentials.username.clone())).or_default();
        known.retain(|session| session.strong_count() > 0);
        let password = credentials.password.expose_secret();
        let session =
            known.iter().filter_map(Weak::upgrade).find(|session| session.has_password(password)).unwrap_or_else(
                || {
                    let client = if verify { &self.verifying } else { &self.trusting };
                    let transport = Transport::new(client.clone(), origin, address.authority());
                    let session = Arc::new(Session::new(transport, credentials));
                    known.push(Arc::downgrade(&session));
                    session
                },
            );
        Ok(Redfish {
            session,
            credentials: credentials.clone(),
            named_system: address.system.clone(),
            uses_media: address.boot == BootMethod::VirtualMedia,
        })
    }

    pub fn log_out(&self) -> impl Future<Output = ()> + use<> {
        let sessions = self.sessions.lock().unwrap_or_else(PoisonError::into_inner);
        let open: Vec<Arc<Session>> = sessions.values().flatten().filter_map(Weak::upgrade).collect();
        async move {
            futures::future::join_all(open.iter().map(|session| session.log_out())).await;
        }
    }
}
