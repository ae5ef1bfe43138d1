//! Filling and emptying the virtual CD drive.

mod data;
mod known;
mod slots;

use std::time::Duration;

use known::Insert;
pub use known::KnownDrives;
use serde_json::{Value, json};
pub use slots::managers;

use super::{
    Error, Redfish, Result,
    quirks::{Vendor, huawei},
    reply::string,
    transport::TIMEOUT,
    write::{Pauses, Resource, Written},
};

/// Some BMCs download the whole image before they answer.
const INSERT_PATIENCE: Duration = Duration::from_secs(180);
const READ_BACK: Duration = Duration::from_secs(30);
/// How long a slot may be in two minds after an eject.
const SETTLING: Duration = Duration::from_secs(10);
const MAX_SLOTS_TRIED: usize = 4;

const INSERT: &str = "#VirtualMedia.InsertMedia";
const EJECT: &str = "#VirtualMedia.EjectMedia";

impl Redfish {
    pub(super) async fn has_cd_drive(&self, system: &str) -> Result<bool> {
        Ok(!self.cd_slots(system).await?.1.is_empty())
    }

    /// A data image is none, as far as it can be told from one.
    pub(super) async fn has_cd(&self, system: &str) -> Result<bool> {
        let (vendor, mut slots) = self.cd_slots(system).await?;
        keep_preferred(vendor, &mut slots);
        Ok(slots.iter().any(|slot| is_inserted(&slot.body) && self.data_in(system, slot).is_none()))
    }

    /// Every CD slot is emptied, as the server might boot from any.
    pub(super) async fn eject_cd(&self, system: &str) -> Result<()> {
        let (_, slots) = self.cd_slots(system).await?;
        self.session.drives.note_insert(system, None);
        self.session.drives.note_data(system, None);
        for slot in slots.iter().filter(|slot| is_inserted(&slot.body)) {
            self.empty(slot).await?;
        }
        Ok(())
    }

    async fn empty(&self, slot: &Resource) -> Result<()> {
        // A slot that still shows what an earlier request has ejected refuses to eject it again.
        let (patience, failure) = match self.ask_to_eject(slot).await {
            Ok(_) => (READ_BACK, Error::Unable("still shows the CD after ejecting it".into())),
            Err(error) if error.is_refusal() => (SETTLING, error),
            Err(error) => return Err(error),
        };
        self.comes_to_show(&slot.path, patience, |slot| !is_inserted(slot)).await?.ok_or(failure)?;
        Ok(())
    }

    /// Whatever else is in a CD slot is ejected, and so is an image that the BMC has renamed beyond recognition.
    pub(super) async fn insert_cd(&self, system: &str, url: &str) -> Result<()> {
        if self.still_holds(system, url).await? {
            return Ok(());
        }
        let (vendor, mut slots) = self.cd_slots(system).await?;
        if slots.iter().any(|slot| holds(&slot.body, url)) {
            return Ok(());
        }
        if slots.iter().any(|slot| is_inserted(&slot.body)) {
            self.eject_cd(system).await?;
            slots = self.cd_slots(system).await?.1;
        }
        keep_preferred(vendor, &mut slots);
        slots.sort_by_key(|slot| action(&slot.body, INSERT).is_none());
        let (slot, shown) = self.fill_any(vendor, &slots, url).await?;
        let insert = Insert { url: url.to_owned(), path: slot.path.clone(), shown_as: image(&shown) };
        self.session.drives.note_insert(system, Some(insert));
        Ok(())
    }

    /// Slots that are kept for the console or for uploads look like any other, until they refuse.
    async fn fill_any<'a>(&self, vendor: Vendor, slots: &'a [Resource], url: &str) -> Result<(&'a Resource, Value)> {
        let mut refusals = Vec::new();
        for slot in slots.iter().take(MAX_SLOTS_TRIED) {
            match self.fill(vendor, slot, url).await {
                Ok(Some(shown)) => return Ok((slot, shown)),
                Ok(None) => {
                    let words = "accepted the ISO but does not show it; check that it can fetch the URL";
                    return Err(Error::Unable(words.into()));
                }
                Err(error) if error.is_refusal() => refusals.push(error.to_string()),
                Err(error) => return Err(error),
            }
        }
        Err(Error::Unable(if refusals.is_empty() {
            "offers no virtual CD drive for this system alone; check its licence and firmware".into()
        } else {
            refusals.join("; and ")
        }))
    }

    async fn still_holds(&self, system: &str, url: &str) -> Result<bool> {
        let last = self.session.drives.of(system).and_then(|drives| drives.last_insert);
        let Some(last) = last.filter(|last| last.url == url) else { return Ok(false) };
        let slot = self.get_optional(Some(&last.path)).await?.unwrap_or_default();
        Ok(is_inserted(&slot) && image(&slot) == last.shown_as)
    }

    /// The slot once it shows an image, or `None` if the BMC said yes and it never does.
    async fn fill(&self, vendor: Vendor, slot: &Resource, url: &str) -> Result<Option<Value>> {
        let mut pauses = Pauses::within(SETTLING);
        loop {
            let Err(error) = self.ask_to_insert(slot, url).await else {
                return self.comes_to_show(&slot.path, READ_BACK, is_inserted).await;
            };
            let too_soon = vendor.insert_came_too_soon(&error) && pauses.take().await;
            // The reply was lost, or an insert from before a restart has only now finished.
            let now = self.get(&slot.path).await?.body;
            if holds(&now, url) {
                return Ok(Some(now));
            }
            if is_inserted(&now) {
                // No other slot may be tried. The next attempt begins by emptying this one.
                return Err(Error::MayHaveActed(Box::new(error)));
            }
            if !too_soon {
                return Err(error);
            }
        }
    }

    async fn ask_to_insert(&self, slot: &Resource, url: &str) -> Result<Written> {
        if let Some(target) = action(&slot.body, INSERT) {
            // Some refuse any parameter but the image, so others are sent only when they are asked for.
            let mut parameters = json!({ "Image": url });
            loop {
                let result = self.post(target, &parameters, INSERT_PATIENCE).await;
                if !result.as_ref().is_err_and(|error| add_what_is_missing(&mut parameters, error, url)) {
                    return result;
                }
            }
        }
        if let Some(target) = huawei::media_control(&slot.body) {
            let result = self.post(target, &huawei::connect(url), INSERT_PATIENCE).await;
            return result.map_err(|error| huawei::explained(error, url));
        }
        self.patch_slot(slot, url.into(), INSERT_PATIENCE).await
    }

    async fn ask_to_eject(&self, slot: &Resource) -> Result<Written> {
        match (action(&slot.body, EJECT), huawei::media_control(&slot.body)) {
            (Some(target), _) => self.post(target, &json!({}), TIMEOUT).await,
            (None, Some(target)) => self.post(target, &huawei::disconnect(), TIMEOUT).await,
            (None, None) => self.patch_slot(slot, Value::Null, TIMEOUT).await,
        }
    }

    /// Some mount nothing without `Inserted`, and others do not know it.
    async fn patch_slot(&self, slot: &Resource, image: Value, patience: Duration) -> Result<Written> {
        match self.patch(slot, &json!({ "Image": image, "Inserted": !image.is_null() }), patience).await {
            Err(error)
                if error.is_refusal() && error.mentions(&["Inserted", "PropertyUnknown", "PropertyNotWritable"]) =>
            {
                self.patch(slot, &json!({ "Image": image }), patience).await
            }
            result => result,
        }
    }
}

fn keep_preferred(vendor: Vendor, slots: &mut Vec<Resource>) {
    if slots.iter().any(|slot| vendor.prefers_slot(&slot.body)) {
        slots.retain(|slot| vendor.prefers_slot(&slot.body));
    }
}

/// Returns false if the refusal names no parameter that was left out.
fn add_what_is_missing(parameters: &mut Value, error: &Error, url: &str) -> bool {
    let protocol = url.split(':').next().unwrap_or_default().to_ascii_uppercase();
    let login = ["UserName", "Password"];
    let optional: [(&str, &[&str], Value); 6] = [
        ("TransferProtocolType", &["TransferProtocolType"], protocol.into()),
        ("TransferMethod", &["TransferMethod"], "Stream".into()),
        ("Inserted", &["Inserted"], true.into()),
        ("WriteProtected", &["WriteProtected"], true.into()),
        // A DGX wants a login for the image's server even if that has none.
        ("UserName", &login, "none".into()),
        ("Password", &login, "none".into()),
    ];
    let mut added = false;
    for (name, signs, value) in optional {
        if error.is_refusal() && error.mentions(signs) && parameters.get(name).is_none() {
            (parameters[name], added) = (value, true);
        }
    }
    added
}

fn action<'a>(slot: &'a Value, name: &str) -> Option<&'a str> {
    slot["Actions"][name]["target"].as_str()
}

/// `Image` may keep its old value after an eject.
fn is_inserted(slot: &Value) -> bool {
    slot["Inserted"].as_bool().unwrap_or_else(|| !string(&slot["Image"]).is_empty())
}

fn image(slot: &Value) -> String {
    let names = [&slot["Image"], &slot["ImageName"]];
    names.into_iter().filter_map(Value::as_str).find(|name| !name.is_empty()).unwrap_or_default().to_owned()
}

/// Some BMCs show only the file's name.
fn holds(slot: &Value, url: &str) -> bool {
    let image = image(slot);
    is_inserted(slot) && !image.is_empty() && url.split('?').take(1).chain([url]).any(|url| url.ends_with(&image))
}
