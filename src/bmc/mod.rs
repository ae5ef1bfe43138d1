//! Talking to BMCs. Everything that a BMC says is bounded and cleaned before it leaves this module.

mod ipmi;
mod redfish;
mod setup;
pub mod survey;

use std::{net::IpAddr, sync::Arc, time::Duration};

use async_trait::async_trait;
use secrecy::{ExposeSecret, SecretString};

pub use self::{
    ipmi::{MAX_PASSWORD as MAX_IPMI_PASSWORD, MAX_USERNAME as MAX_IPMI_USERNAME},
    setup::Setup,
};
use crate::{
    egress::Egress,
    identity::{BmcAddress, BmcHost, ObjectName, Protocol},
    lifecycle::{BmcFailure, Cause, Effect, Inventory, Query, Reading},
    text,
};

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(15);

#[async_trait]
pub trait Bmc: Send + Sync {
    async fn read(&self, query: &Query) -> Result<Reading, BmcFailure>;
    async fn inventory(&self, system: &str) -> Result<Inventory, BmcFailure>;
    async fn perform(&self, system: &str, effect: &Effect) -> Result<(), BmcFailure>;

    fn setup(&self) -> Option<&dyn Setup> {
        None
    }
}

#[derive(Clone, Debug)]
pub struct Credentials {
    pub username: String,
    pub password: SecretString,
    /// Where they came from: new data in the Secret is leave to try rejected ones again.
    pub secret: ObjectName,
    pub secret_digest: String,
    /// The host's status says that its BMC has accepted them, perhaps before a restart.
    pub known_good: bool,
}

impl Credentials {
    pub fn same_login(&self, other: &Self) -> bool {
        self.username == other.username && self.password.expose_secret() == other.password.expose_secret()
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot set up TLS for BMCs; install CA certificates or set SSL_CERT_FILE: {0}")]
pub struct SetupError(String);

/// Hands out connections. Hosts with the same BMC and credentials share one, which ends with its last user.
pub struct Bmcs {
    redfish: redfish::Pool,
    ipmi: ipmi::Pool,
}

impl Bmcs {
    pub fn new(egress: &Egress) -> Result<Self, SetupError> {
        let redfish = redfish::Pool::new(egress).map_err(|error| SetupError(text::root_cause(&error)))?;
        Ok(Self { redfish, ipmi: ipmi::Pool::default() })
    }

    /// Sends nothing yet.
    pub fn connect(
        &self,
        address: &BmcAddress,
        verify_tls: bool,
        credentials: &Credentials,
    ) -> Result<Arc<dyn Bmc>, BmcFailure> {
        match address.protocol {
            Protocol::Redfish { tls } => Ok(Arc::new(self.redfish.connect(address, tls, verify_tls, credentials)?)),
            Protocol::Ipmi => Ok(Arc::new(self.ipmi.connect(address, credentials)?)),
        }
    }

    /// Ends the sessions that are open now, even if their users are gone by the time this is awaited.
    pub fn log_out(&self) -> impl Future<Output = ()> + use<> {
        self.redfish.log_out()
    }
}

/// The sorted addresses of a BMC's name.
pub async fn resolve(address: &BmcAddress) -> Result<Vec<IpAddr>, BmcFailure> {
    let BmcHost::Name(name) = &address.host else { return Ok(Vec::new()) };
    let lookup = tokio::time::timeout(LOOKUP_TIMEOUT, tokio::net::lookup_host((name.as_str(), address.port))).await;
    let mut ips: Vec<IpAddr> = lookup.into_iter().flatten().flatten().map(|found| found.ip().to_canonical()).collect();
    ips.sort_unstable();
    ips.dedup();
    if ips.is_empty() {
        let message =
            format!("the name {name} was not found in DNS; correct spec.bmc.address, or use the BMC's IP address");
        return Err(BmcFailure { cause: Cause::Unanswered, message });
    }
    Ok(ips)
}
