//! Finding the virtual CD drives, which hang under the system or, on older BMCs, under its manager.

use serde_json::Value;
use tokio::time::Instant;

use super::known::Drives;
use crate::bmc::redfish::{
    Error, Redfish, Result,
    quirks::{Vendor, huawei},
    reply::{link, lists, one_or_many},
    write::Resource,
};

const MAX_SLOTS: usize = 64;
const MAX_MANAGERS: usize = 8;

impl Redfish {
    /// As they are now.
    pub(super) async fn cd_slots(&self, system: &str) -> Result<(Vendor, Vec<Resource>)> {
        if let Some(known) = self.session.drives.of(system) {
            let slots = self.read_slots(&known.paths).await?;
            if !slots.is_empty() && slots.len() == known.paths.len() {
                return Ok((known.vendor, slots));
            }
        }
        let body = self.get(system).await?.body;
        let mut slots = self.cd_slots_of(&body).await?;
        for path in managers(&body) {
            if !slots.is_empty() {
                break;
            }
            let manager = self.get_optional(Some(path)).await?.unwrap_or_default();
            // A drive that several servers share may be what another one is running from.
            if one_or_many(&manager["Links"]["ManagerForServers"]).len() <= 1 {
                slots = self.cd_slots_of(&manager).await?;
            }
        }
        let (vendor, paths) = (Vendor::of(&body), slots.iter().map(|slot| slot.path.clone()).collect());
        self.session.drives.keep(system, Drives { vendor, paths, last_insert: None, found_at: Instant::now() });
        Ok((vendor, slots))
    }

    async fn cd_slots_of(&self, owner: &Value) -> Result<Vec<Resource>> {
        self.read_slots(&self.members(&owner["VirtualMedia"]).await?).await
    }

    async fn read_slots(&self, paths: &[String]) -> Result<Vec<Resource>> {
        if paths.len() > MAX_SLOTS {
            return Err(Error::TooMuch(format!("over {MAX_SLOTS} virtual media slots")));
        }
        let mut slots = Vec::new();
        for path in paths {
            match self.resource(path).await {
                Ok(slot) if takes_a_cd(&slot.body) => slots.push(slot),
                Err(error) if !error.is_absent() => return Err(error),
                _ => {}
            }
        }
        Ok(slots)
    }
}

/// Huawei names the link `Managers`.
pub fn managers(system: &Value) -> Vec<&str> {
    let links = &system["Links"];
    let both = one_or_many(&links["ManagedBy"]).iter().chain(one_or_many(&links["Managers"]));
    both.filter_map(link).take(MAX_MANAGERS).collect()
}

fn takes_a_cd(slot: &Value) -> bool {
    lists(&slot["MediaTypes"], "CD") || lists(&slot["MediaTypes"], "DVD") || huawei::is_cd(slot)
}
