//! Redfish's part in a survey. Each server is read as it would be for a host whose address names it.

use std::{collections::BTreeMap, sync::Arc};

use reqwest::{Method, header::HeaderMap};

use super::{
    Error, Redfish, bounded, origin,
    session::{ROOT, check_root},
    system::Port,
    transport::{self, Request, Transport},
};
use crate::{
    bmc::{
        Bmc, Setup,
        survey::{BootMethods, Findings, Greeting, Server},
    },
    egress::{Egress, Renewing},
    identity::{BmcAddress, Mac},
    lifecycle::{BmcFailure, Query},
};

/// Asks for the service root as nobody, and always checks the certificate.
pub struct Greeter(Arc<Renewing>);

impl Greeter {
    pub fn new(egress: &Egress) -> reqwest::Result<Self> {
        Ok(Self(Arc::new(Renewing::new(egress, transport::builder, true)?)))
    }

    pub async fn greet(&self, address: &BmcAddress, tls: bool) -> Result<Greeting, BmcFailure> {
        let authority = address.authority();
        let origin = origin(address, tls).map_err(|error| Error::Connection(error.to_string()).at(&authority))?;
        let transport = Transport::new(self.0.clone(), origin, authority.clone());
        let root = transport.send(&Request::new(Method::GET, ROOT, None), &HeaderMap::new()).await;
        // It may be busy, or want a password even for this. The login will show.
        let checked = root.and_then(|root| match root.status {
            401 | 408 | 429 | 500.. => Ok(()),
            _ => check_root(&root),
        });
        match checked {
            Ok(()) => Ok(Greeting::Answered),
            Err(error) => error.distrust().map(Greeting::Untrusted).ok_or_else(|| error.at(&authority)),
        }
    }
}

impl Redfish {
    pub async fn survey(&self, found: &mut Findings) -> Result<(), BmcFailure> {
        self.session.allow_one_try().await;
        let listing = async {
            self.server_paths().await.map_err(|error| match error {
                Error::LoginInDoubt(what_it_did) => Error::OnlyLoginInDoubt(what_it_did),
                other => other,
            })
        };
        let paths = self.operate(bounded(Box::pin(listing))).await;
        found.logged_in = self.session.has_logged_in().await;
        for path in paths? {
            let reading = self.naming(path).read(&Query::Locate).await?;
            found.servers.push(Server::new(reading));
        }
        for server in &mut found.servers {
            let path = server.reading.system.as_str();
            let (inventory, ports) = self.operate(bounded(Box::pin(self.read_inventory_and_ports(path)))).await?;
            (server.inventory, server.links) = (Some(inventory), links(&ports));
            server.boot = Some(self.operate(bounded(Box::pin(self.read_ways_to_boot(path)))).await?);
        }
        Ok(())
    }

    pub async fn between_logins(&self) {
        self.session.has_logged_in().await;
    }

    pub async fn log_out(&self) {
        self.session.log_out().await;
    }

    fn naming(&self, system: String) -> Self {
        Self {
            session: self.session.clone(),
            credentials: self.credentials.clone(),
            named_system: Some(system),
            uses_media: self.uses_media,
        }
    }

    async fn read_ways_to_boot(&self, system: &str) -> Result<BootMethods, Error> {
        let by_override = self.read_boot_methods(system).await?;
        let (has_drive, virtual_media_refusal) = match self.has_cd_drive(system).await {
            Ok(has_drive) => (has_drive, None),
            Err(error) if error.is_refusal() => (false, Some(error.to_string())),
            Err(error) => return Err(error),
        };
        // No manifest depends on it, so a failure only leaves it unknown.
        let secure_boot = self.secure_boot(system).await.ok().flatten().map(|state| state.enabled);
        Ok(BootMethods { virtual_media: Some(has_drive), virtual_media_refusal, secure_boot, ..by_override })
    }
}

/// Several resources may show one port, and not all of them follow the cable. Any that sees a link is believed.
fn links(ports: &[Port]) -> BTreeMap<Mac, bool> {
    let mut links = BTreeMap::<Mac, bool>::new();
    for port in ports {
        let Some(is_up) = port.is_up else { continue };
        for mac in &port.macs {
            *links.entry(*mac).or_default() |= is_up;
        }
    }
    links
}
