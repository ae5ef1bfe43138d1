//! Where an override is written. A PATCH can answer 200 and keep only part of itself, so each is read back.

use std::time::Duration;

use serde_json::{Value, json};

use super::forms::{self, ENABLED, MODE, TARGET, allowable, is_in_mode};
use crate::bmc::redfish::{Error, Redfish, Result, quirks::Vendor, reply::link, transport::TIMEOUT, write::Resource};
use crate::lifecycle::CdTarget;

const READ_BACK: Duration = Duration::from_secs(3);

/// Whether a `Boot` object is as wanted.
type Check<'a> = &'a (dyn Fn(&Value) -> bool + Sync);

/// The resources that hold one system's override.
pub struct Override {
    pub vendor: Vendor,
    pub system: Resource,
    /// What the system is to become at its next start. Some BMCs take an override only here, and some ignore it here.
    settings: Option<Resource>,
}

impl Override {
    /// In the order to try: whichever lists the targets is the one that is meant to be written.
    fn places(&self) -> Vec<&Resource> {
        let mut places: Vec<&Resource> = std::iter::once(&self.system).chain(&self.settings).collect();
        places.sort_by_key(|place| !allowable(&place.body["Boot"], TARGET).is_array());
        places
    }

    pub fn everywhere(&self, holds: impl Fn(&Value) -> bool) -> bool {
        self.places().iter().all(|place| holds(&place.body["Boot"]))
    }

    pub fn is_undone_by_settings(&self, done: Check<'_>) -> bool {
        !self.vendor.may_ignore_its_settings_object()
            && self.settings.as_ref().is_some_and(|settings| !done(&settings.body["Boot"]))
    }

    pub fn allowable(&self, property: &str) -> &Value {
        let mut lists = self.places().into_iter().map(|place| allowable(&place.body["Boot"], property));
        lists.find(|list| list.is_array()).unwrap_or(&Value::Null)
    }

    pub fn cd_target(&self, named: Option<CdTarget>) -> &'static str {
        match named {
            Some(CdTarget::Cd) => "Cd",
            Some(CdTarget::UsbCd) => "UsbCd",
            None => self.vendor.cd_target(&self.system.body, self.allowable(TARGET)),
        }
    }

    /// The mode that the BMC can show before the next start.
    pub fn mode_for_now<'a>(&'a self, wanted: &'a str) -> &'a str {
        self.system.body["Boot"][MODE].as_str().filter(|_| self.vendor.changes_mode_at_next_start()).unwrap_or(wanted)
    }
}

impl Redfish {
    pub(super) async fn read_override(&self, system: &str) -> Result<Override> {
        let system = self.resource(system).await?;
        let settings = match link(&system.body["@Redfish.Settings"]["SettingsObject"]) {
            None => None,
            Some(path) => match self.resource(path).await {
                // Lenovo's holds only the boot order.
                Ok(settings) => Some(settings).filter(|settings| has_override(&settings.body["Boot"])),
                Err(error) if error.is_refusal() => None,
                Err(error) => return Err(error),
            },
        };
        Ok(Override { vendor: Vendor::of(&system.body), system, settings })
    }

    pub(super) async fn first_that_holds(&self, now: &Override, wishes: &[Value], done: Check<'_>) -> Result<()> {
        let mut failure = None;
        let mut places = now.places();
        // Reading the system back would prove nothing.
        if done(&now.system.body["Boot"]) && now.is_undone_by_settings(done) {
            places.sort_by_key(|place| place.path == now.system.path);
        }
        for place in places {
            match self.first_that_holds_at(now, place, wishes, done).await {
                Err(error) if error.is_refusal() => {
                    let may_go_on = is_read_only(&error) || !now.vendor.may_ignore_its_settings_object();
                    // Of two refusals, the one that is not "wrong place" says what to change.
                    failure = Some(failure.filter(|first| !is_read_only(first)).unwrap_or(error));
                    if !may_go_on {
                        break;
                    }
                }
                result => return result,
            }
        }
        Err(failure.unwrap_or_else(not_kept))
    }

    async fn first_that_holds_at(
        &self,
        now: &Override,
        place: &Resource,
        wishes: &[Value],
        done: Check<'_>,
    ) -> Result<()> {
        let (mut failure, mut read_again) = (not_kept(), None);
        for wish in wishes {
            let current: &Resource = read_again.as_ref().unwrap_or(place);
            match self.send_wish(now.vendor, current, wish).await {
                Ok(()) => {}
                Err(error) if error.is_refusal() && !is_read_only(&error) => {
                    failure = error;
                    continue;
                }
                Err(error) => return Err(error),
            }
            let shows = |body: &Value| done(&body["Boot"]);
            if self.comes_to_show(&place.path, READ_BACK, shows).await?.is_some() {
                return Ok(());
            }
            // A settings object that is applied at once is empty again, and the system shows the change.
            let system = self.resource(&now.system.path).await?;
            if shows(&system.body) && !shows(&now.system.body) {
                return Ok(());
            }
            let current = if place.path == system.path { system } else { self.resource(&place.path).await? };
            if wish[MODE].as_str().is_some_and(|mode| !is_in_mode(&current.body["Boot"], mode)) {
                failure = Error::Unable(
                    "did not keep the boot override's mode; set spec.bootMode to the server's, or change the mode in \
                     its firmware and start it once"
                        .into(),
                );
            }
            read_again = Some(current);
        }
        Err(failure)
    }

    /// In the first wording that the BMC takes. Its objection to the first is the one that is reported.
    async fn send_wish(&self, vendor: Vendor, place: &Resource, wish: &Value) -> Result<()> {
        let mut refusal = None;
        for wording in forms::wordings(&place.body["Boot"], wish, vendor.wants_the_whole_override()) {
            if wording.is_empty() {
                return Ok(());
            }
            match self.patch(place, &json!({ "Boot": wording }), TIMEOUT).await {
                Ok(_) => return Ok(()),
                Err(error) if error.is_refusal() && !is_read_only(&error) => refusal = refusal.or(Some(error)),
                Err(error) => return Err(error),
            }
        }
        Err(refusal.unwrap_or_else(not_kept))
    }
}

fn has_override(boot: &Value) -> bool {
    boot.get(TARGET).is_some() || allowable(boot, TARGET).is_array()
}

/// No wording will do at this place.
fn is_read_only(error: &Error) -> bool {
    error.mentions(&["PropertyNotWritable"]) && error.mentions(&[TARGET, ENABLED])
}

fn not_kept() -> Error {
    Error::Unable("did not keep the boot override".into())
}
