//! IPMI's part in a survey: power and the GUID, from one session.

use super::{Ipmi, probe};
use crate::{
    bmc::{
        Bmc,
        survey::{BootMethods, Findings, Server},
    },
    identity::BmcAddress,
    lifecycle::{BmcFailure, Query},
};

pub async fn greet(address: &BmcAddress) -> Result<(), BmcFailure> {
    probe::find(address).await.map(drop).map_err(|error| error.at(&address.authority()))
}

impl Ipmi {
    pub async fn survey(&self, found: &mut Findings) -> Result<(), BmcFailure> {
        self.endpoint.lock().await.one_try = true;
        let reading = self.read(&Query::Locate).await?;
        let (yes, no) = (Some(true), Some(false));
        let boot = BootMethods { virtual_media: no, pxe: yes, uefi_http: no, ..BootMethods::default() };
        found.logged_in = true;
        found.servers.push(Server { boot: Some(boot), ..Server::new(reading) });
        Ok(())
    }

    pub async fn between_logins(&self) {
        drop(self.endpoint.lock().await);
    }
}
