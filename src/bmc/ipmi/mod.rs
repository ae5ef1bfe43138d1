//! IPMI 2.0 through `ipmitool`: power, the boot device and the GUID.

mod boot;
mod error;
#[cfg(test)]
mod fuzz;
mod probe;
mod request;
mod survey;
mod tool;
mod turn;
mod watchdog;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use async_trait::async_trait;
use error::Error;
use request::{Control, Reply, Request};
use secrecy::ExposeSecret;
pub use survey::greet;
use turn::{Endpoint, Lanes, Turn};

use super::{Bmc, Credentials};
use crate::{
    identity::{BmcAddress, Fingerprint},
    lifecycle::{BmcFailure, Cause, Effect, Inventory, Power, PowerRequest, Query, Reading},
};

pub const MAX_USERNAME: usize = 16;
pub const MAX_PASSWORD: usize = 20;
/// How long each may wait for its turn. A write must not come long after the checks that allowed it.
const READ_PATIENCE: Duration = Duration::from_secs(300);
const WRITE_PATIENCE: Duration = Duration::from_secs(30);

type Result<T> = std::result::Result<T, Error>;

/// One host's view of a BMC.
pub struct Ipmi {
    address: BmcAddress,
    credentials: Credentials,
    endpoint: Arc<tokio::sync::Mutex<Endpoint>>,
    lanes: Arc<Lanes>,
    /// What the last reading showed, and so the machine that a write is meant for.
    shown: Mutex<Option<Fingerprint>>,
}

#[async_trait]
impl Bmc for Ipmi {
    /// The GUID costs one datagram beside the power, so every reading is complete and a write needs no second one.
    async fn read(&self, _: &Query) -> std::result::Result<Reading, BmcFailure> {
        let (_, reading) = self.begin(READ_PATIENCE).await.map_err(|error| self.explained(error))?;
        *self.shown.lock().unwrap_or_else(PoisonError::into_inner) = Some(reading.fingerprint.clone());
        Ok(reading)
    }

    async fn inventory(&self, _: &str) -> std::result::Result<Inventory, BmcFailure> {
        Ok(Inventory { withheld: ["everything: over IPMI, only the agent can inspect"].into(), ..Inventory::default() })
    }

    async fn perform(&self, _: &str, effect: &Effect) -> std::result::Result<(), BmcFailure> {
        self.carry_out(effect).await.map_err(|error| self.explained(error))
    }
}

impl Ipmi {
    async fn carry_out(&self, effect: &Effect) -> Result<()> {
        match effect {
            Effect::Power(request) => self.request_power(*request).await,
            // IPMI has no graceful restart.
            Effect::Restart { .. } => self.before_write().await?.0.control(Control::Reset).await,
            Effect::BootFromNetwork(mode) => self.before_write().await?.0.boot_from_network(*mode).await,
            Effect::BootFromDisk(mode) => self.before_write().await?.0.boot_from_disk(*mode).await,
            Effect::StopBootingFromCd => self.before_write().await?.0.clear_override().await,
            Effect::Attachments(_) | Effect::Firmware(_) => Err(Error::NoMedia),
            Effect::EjectCd | Effect::BootFromCdIfInserted(..) => Ok(()),
            Effect::InsertCd { .. } | Effect::BootFromCd(..) | Effect::BootFromUrl { .. } => Err(Error::NoMedia),
        }
    }

    async fn request_power(&self, request: PowerRequest) -> Result<()> {
        let (goal, control) = match request {
            PowerRequest::On => (Power::On, Control::On),
            PowerRequest::Shutdown => (Power::Off, Control::Shutdown),
            PowerRequest::ForceOff => (Power::Off, Control::Off),
        };
        let (mut turn, power) = self.before_write().await?;
        if power == goal { Ok(()) } else { turn.control(control).await }
    }

    /// The address may have passed to another machine while this waited for its turn.
    async fn before_write(&self) -> Result<(Turn<'_>, Power)> {
        let (turn, reading) = self.begin(WRITE_PATIENCE).await?;
        let same = self.shown.lock().unwrap_or_else(PoisonError::into_inner).as_ref() == Some(&reading.fingerprint);
        if same { Ok((turn, reading.power)) } else { Err(Error::Swapped) }
    }

    async fn begin(&self, patience: Duration) -> Result<(Turn<'_>, Reading)> {
        let (turn, [status, guid]) = Turn::begin(self, patience, [Request::ChassisStatus, Request::SystemGuid]).await?;
        let reading = Reading {
            system: String::new(),
            // That is a fact about a Redfish service.
            only_system: Some(false),
            power: request::power(&status?),
            health: None,
            fingerprint: fingerprint(guid)?,
            listed_macs: Default::default(),
            complete: true,
        };
        Ok((turn, reading))
    }

    fn explained(&self, error: Error) -> BmcFailure {
        error.at(&self.address.authority())
    }
}

/// A BMC need not have a GUID, but one that is busy must not pass for one that has none.
fn fingerprint(guid: Reply) -> Result<Fingerprint> {
    match guid {
        Ok(bytes) => Ok(Fingerprint::new(&request::guid(&bytes).unwrap_or_default().to_string(), "", [])),
        Err(error) if error.is_unsupported() => Ok(Fingerprint::default()),
        Err(error) => Err(error),
    }
}

#[derive(Default)]
pub struct Pool {
    lanes: Arc<Lanes>,
    endpoints: Mutex<HashMap<String, Weak<tokio::sync::Mutex<Endpoint>>>>,
}

impl Pool {
    pub fn connect(&self, address: &BmcAddress, credentials: &Credentials) -> std::result::Result<Ipmi, BmcFailure> {
        check(credentials)?;
        let mut endpoints = self.endpoints.lock().unwrap_or_else(PoisonError::into_inner);
        if endpoints.len() == endpoints.capacity() {
            endpoints.retain(|_, known| known.strong_count() > 0);
        }
        let known = endpoints.entry(address.authority()).or_default();
        let endpoint = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&endpoint);
        let (address, credentials) = (address.clone(), credentials.clone());
        Ok(Ipmi { address, credentials, endpoint, lanes: self.lanes.clone(), shown: Mutex::default() })
    }
}

/// Some versions of ipmitool cut a long one short, and then fail a login.
fn check(credentials: &Credentials) -> std::result::Result<(), BmcFailure> {
    let fields = [
        ("username", credentials.username.as_str(), MAX_USERNAME),
        ("password", credentials.password.expose_secret(), MAX_PASSWORD),
    ];
    let unfit = fields.into_iter().find(|(_, text, limit)| text.len() > *limit || text.contains('\0'));
    let Some((key, _, limit)) = unfit else { return Ok(()) };
    let message = format!(
        "the {key} in the Secret {} does not fit IPMI, which takes at most {limit} bytes and no NUL; change it on the \
         BMC and in the Secret, or use the BMC's Redfish address",
        credentials.secret.name
    );
    Err(BmcFailure { cause: Cause::Refused, message })
}
