//! The virtual CD drive, which hangs under the system or, on older BMCs, under its manager.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    Error, Redfish, Result,
    reply::{link, lists, one_or_many},
    transport::TIMEOUT,
};

/// Some BMCs download the whole image before they answer.
const INSERT_PATIENCE: Duration = Duration::from_secs(180);
const READ_BACK: Duration = Duration::from_secs(30);

type Slot = (String, Value);

impl Redfish {
    pub(super) async fn has_cd(&self, system: &str) -> Result<bool> {
        Ok(self.cd_slots(system).await?.iter().any(|(_, slot)| is_inserted(slot)))
    }

    /// Every CD slot is emptied, as the server might boot from any.
    pub(super) async fn eject_cd(&self, system: &str) -> Result<()> {
        for slot in self.cd_slots(system).await?.iter().filter(|(_, slot)| is_inserted(slot)) {
            let patch = json!({ "Image": null, "Inserted": false });
            self.change_media(slot, "#VirtualMedia.EjectMedia", &json!({}), &patch, TIMEOUT).await?;
            if !self.comes_to_show(&slot.0, READ_BACK, |slot| !is_inserted(slot)).await? {
                return Err(Error::Unable("still shows the CD after ejecting it".into()));
            }
        }
        Ok(())
    }

    pub(super) async fn insert_cd(&self, system: &str, url: &str) -> Result<()> {
        let slots = self.cd_slots(system).await?;
        let slot = slots.first().ok_or_else(|| {
            Error::Unable("offers no virtual CD drive for this system alone; check its licence and firmware".into())
        })?;
        // Some BMCs show only the file's name.
        let is_ours =
            |image: &str| !image.is_empty() && url.split('?').take(1).chain([url]).any(|url| url.ends_with(image));
        let holds_ours = |slot: &Value| is_inserted(slot) && slot["Image"].as_str().is_some_and(is_ours);
        if holds_ours(&slot.1) {
            return Ok(());
        }
        let (action, patch) = (json!({ "Image": url }), json!({ "Image": url, "Inserted": true }));
        match self.change_media(slot, "#VirtualMedia.InsertMedia", &action, &patch, INSERT_PATIENCE).await {
            Ok(()) if self.comes_to_show(&slot.0, READ_BACK, is_inserted).await? => Ok(()),
            Ok(()) => {
                Err(Error::Unable("accepted the ISO but does not show it; check that it can fetch the URL".into()))
            }
            // The reply was lost, or an insert from before a restart has only now finished.
            Err(_) if self.comes_to_show(&slot.0, Duration::ZERO, holds_ours).await? => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// By the action where the slot has one, else by PATCH.
    async fn change_media(
        &self,
        (path, slot): &Slot,
        action: &str,
        parameters: &Value,
        patch: &Value,
        patience: Duration,
    ) -> Result<()> {
        match slot["Actions"][action]["target"].as_str() {
            Some(target) => self.post(target, parameters, patience).await,
            None => self.patch(path, patch, patience).await,
        }
    }

    async fn cd_slots(&self, system: &str) -> Result<Vec<Slot>> {
        let system = self.get(system).await?.body;
        let mut slots = self.cd_slots_of(&system).await?;
        if slots.is_empty() {
            let managers = one_or_many(&system["Links"]["ManagedBy"]).iter().filter_map(link).map(str::to_owned);
            for (_, manager) in self.get_each(managers.collect()).await? {
                // A drive that several servers share may be what another one is running from.
                if slots.is_empty() && one_or_many(&manager["Links"]["ManagerForServers"]).len() <= 1 {
                    slots = self.cd_slots_of(&manager).await?;
                }
            }
        }
        Ok(slots)
    }

    async fn cd_slots_of(&self, owner: &Value) -> Result<Vec<Slot>> {
        let mut slots = self.get_members(&owner["VirtualMedia"]).await?;
        slots.retain(|(_, slot)| lists(&slot["MediaTypes"], "CD") || lists(&slot["MediaTypes"], "DVD"));
        Ok(slots)
    }
}

/// `Image` may keep its old value after an eject.
fn is_inserted(slot: &Value) -> bool {
    slot["Inserted"].as_bool().unwrap_or_else(|| slot["Image"].as_str().is_some_and(|image| !image.is_empty()))
}
