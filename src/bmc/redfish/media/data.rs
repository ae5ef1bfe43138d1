//! A data image, beside the CD that the server may boot from.

use serde_json::Value;

use super::{INSERT, MAX_SLOTS_TRIED, action, image, is_inserted, known::Insert};
use crate::bmc::redfish::{Error, Redfish, Result, write::Resource};

impl Redfish {
    pub(in crate::bmc::redfish) async fn attach_data(&self, system: &str, url: &str) -> Result<()> {
        let (vendor, mut slots) = self.cd_slots(system).await?;
        let note = |path: &str, shown: &Value| {
            let insert = Insert { url: url.to_owned(), path: path.to_owned(), shown_as: image(shown) };
            self.session.drives.note_data(system, Some(insert));
        };
        if let Some(slot) = self.slot_with_data(system, &slots, url) {
            note(&slot.path, &slot.body);
            return Ok(());
        }
        slots.retain(|slot| !is_inserted(&slot.body) && vendor.may_hold_data(&slot.body));
        // From the far end, to leave free the slot that a boot would use.
        slots.reverse();
        slots.sort_by_key(|slot| (action(&slot.body, INSERT).is_none(), vendor.prefers_slot(&slot.body)));
        slots.truncate(MAX_SLOTS_TRIED);
        if slots.is_empty() {
            return Err(Error::Unable("has no free virtual CD drive for a data image".into()));
        }
        let (slot, shown) = self.fill_any(vendor, &slots, url).await?;
        note(&slot.path, &shown);
        Ok(())
    }

    pub(in crate::bmc::redfish) async fn detach_data(&self, system: &str, url: &str) -> Result<()> {
        let (_, slots) = self.cd_slots(system).await?;
        if let Some(slot) = self.slot_with_data(system, &slots, url) {
            self.empty(slot).await?;
            self.session.drives.note_data(system, None);
        }
        Ok(())
    }

    /// The data image that we attached, if this slot shows it.
    pub(super) fn data_in(&self, system: &str, slot: &Resource) -> Option<String> {
        let data = self.session.drives.data_of(system)?;
        (data.path == slot.path && data.shown_as == image(&slot.body)).then_some(data.url)
    }

    /// Stricter than for a boot, as a mistake here would eject what the server runs from.
    fn slot_with_data<'a>(&self, system: &str, slots: &'a [Resource], url: &str) -> Option<&'a Resource> {
        let filled = || slots.iter().rev().filter(|slot| is_inserted(&slot.body));
        let without_query = url.split('?').next().unwrap_or(url);
        let by_name = |slot: &&Resource| {
            let shown = image(&slot.body);
            !shown.is_empty() && (shown == without_query || without_query.ends_with(&format!("/{shown}")))
        };
        filled()
            .find(|slot| image(&slot.body) == url || self.data_in(system, slot).is_some_and(|data| data == url))
            .or_else(|| filled().find(by_name))
    }
}
