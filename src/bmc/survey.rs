//! One look at a BMC, for a person: all that the controller would find there, with a single try of the password.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Bmcs, Credentials, SetupError, ipmi, redfish};
use crate::{
    api::BootMode,
    egress::{Egress, Witness},
    identity::{BmcAddress, BootMethod, Mac, Protocol},
    lifecycle::{BmcFailure, Inventory, Reading},
    text,
};

pub struct Surveyor {
    bmcs: Bmcs,
    greeter: redfish::Greeter,
    witness: Witness,
}

pub enum Greeting {
    Answered,
    /// With what is wrong with its certificate. It was sent no request.
    Untrusted(&'static str),
}

/// Filled in as the BMC answers, so that a failure or an interruption loses nothing.
#[derive(Default)]
pub struct Findings {
    pub logged_in: bool,
    pub servers: Vec<Server>,
}

pub struct Server {
    pub reading: Reading,
    /// IPMI has none.
    pub inventory: Option<Inventory>,
    /// Whether each NIC has a link, where the BMC says.
    pub links: BTreeMap<Mac, bool>,
    pub boot: Option<BootMethods>,
}

/// `None` is what the BMC does not say.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BootMethods {
    pub virtual_media: Option<bool>,
    /// What the BMC answered when it was asked for its drives, such as that they need a licence.
    pub virtual_media_refusal: Option<String>,
    pub pxe: Option<bool>,
    pub uefi_http: Option<bool>,
    pub mode: Option<BootMode>,
    pub secure_boot: Option<bool>,
}

/// Must be ended with [`Visit::log_out`].
pub struct Visit(Client);

enum Client {
    Redfish(Box<redfish::Redfish>),
    Ipmi(Box<ipmi::Ipmi>),
}

impl Surveyor {
    pub fn new(egress: &Egress) -> Result<Self, SetupError> {
        let (bmcs, witness) = (Bmcs::new(egress)?, Witness::default());
        let witnessed = egress.with_witness(witness.clone()).map_err(|error| SetupError(text::root_cause(&error)))?;
        let greeter = redfish::Greeter::new(&witnessed).map_err(|error| SetupError(text::root_cause(&error)))?;
        Ok(Self { bmcs, greeter, witness })
    }

    pub fn is_behind_proxy(&self, address: &BmcAddress) -> bool {
        self.bmcs.is_behind_proxy(address)
    }

    /// Sends no credentials.
    pub async fn greet(&self, address: &BmcAddress) -> Result<Greeting, BmcFailure> {
        match address.protocol {
            Protocol::Redfish { tls } => self.greeter.greet(address, tls).await,
            Protocol::Ipmi => ipmi::greet(address).await.map(|()| Greeting::Answered),
        }
    }

    /// The one that the greeting was shown, in DER.
    pub fn certificate(&self) -> Option<Vec<u8>> {
        self.witness.certificate()
    }

    /// Sends nothing yet.
    pub fn visit(
        &self,
        address: &BmcAddress,
        verify_tls: bool,
        credentials: &Credentials,
    ) -> Result<Visit, BmcFailure> {
        Ok(Visit(match address.protocol {
            Protocol::Redfish { tls } => {
                Client::Redfish(Box::new(self.bmcs.redfish.connect(address, tls, verify_tls, credentials)?))
            }
            Protocol::Ipmi => Client::Ipmi(Box::new(self.bmcs.ipmi.connect(address, credentials)?)),
        }))
    }
}

impl Visit {
    pub async fn survey(&self, found: &mut Findings) -> Result<(), BmcFailure> {
        match &self.0 {
            Client::Redfish(bmc) => Box::pin(bmc.survey(found)).await,
            Client::Ipmi(bmc) => bmc.survey(found).await,
        }
    }

    /// A survey must be polled until this returns, and may then be dropped. One that is dropped in the middle of a
    /// login leaves a session that nobody can end.
    pub async fn between_logins(&self) {
        match &self.0 {
            Client::Redfish(bmc) => bmc.between_logins().await,
            Client::Ipmi(bmc) => bmc.between_logins().await,
        }
    }

    /// ipmitool has ended its own session.
    pub async fn log_out(&self) {
        if let Client::Redfish(bmc) = &self.0 {
            bmc.log_out().await;
        }
    }
}

impl Server {
    pub(super) fn new(reading: Reading) -> Self {
        Self { reading, inventory: None, links: BTreeMap::new(), boot: None }
    }
}

impl BootMethods {
    pub fn offers(&self, method: BootMethod) -> Option<bool> {
        match method {
            BootMethod::VirtualMedia => self.virtual_media,
            BootMethod::Ipxe => self.pxe,
            BootMethod::UefiHttp => self.uefi_http,
        }
    }
}
