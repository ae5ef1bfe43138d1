//! BIOS attributes: read as text, and written back in the JSON type that the BIOS has them in.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::{
    lacks,
    start::{PATIENCE, begun, nothing_begun},
};
use crate::{
    bmc::redfish::{
        Error, Redfish, Result,
        reply::{link, lists},
        write::Resource,
    },
    lifecycle::setup::{Bios, Settings},
    text,
};

pub const MAX_ATTRIBUTES: usize = 8192;
const MAX_NAME: usize = 256;
const MAX_VALUE: usize = 1024;
/// Of names and values together. More would not fit in a HostFirmwareSettings object.
const MAX_SETTINGS_MIB: usize = 1;
const READ_BACK: Duration = Duration::from_secs(3);
/// An iDRAC shows the hashes of its passwords, and iSCSI's secrets as they are.
const SECRETS: [&str; 5] = ["password", "passwd", "pwd", "passphrase", "secret"];

impl Redfish {
    pub(super) async fn live_bios(&self, system: &str) -> Result<Option<Resource>> {
        self.feature(&self.get(system).await?.body["Bios"]).await
    }

    pub(super) async fn read_bios(&self, system: &str) -> Result<Option<Bios>> {
        let Some(live) = self.live_bios(system).await? else { return Ok(None) };
        let current = settings_in(&live.body);
        let bytes: usize = current.iter().map(|(name, value)| name.len() + value.len()).sum();
        if current.len() > MAX_ATTRIBUTES || bytes > MAX_SETTINGS_MIB << 20 {
            return Err(Error::TooMuch(format!(
                "over {MAX_ATTRIBUTES} BIOS settings, or {MAX_SETTINGS_MIB} MiB of them"
            )));
        }
        // Until the server has started once, its BMC may know of no attribute.
        if current.is_empty() {
            return Ok(None);
        }
        let mut pending = settings_in(&self.get_optional(settings_object(&live.body)).await?.unwrap_or_default());
        pending.retain(|name, value| current.get(name).is_some_and(|now| now != value));
        Ok(Some(Bios { current, pending }))
    }

    /// All in one request, as an iDRAC takes no other while its job waits.
    pub(super) async fn set_bios(&self, system: &str, wanted: &Settings) -> Result<Option<String>> {
        let live = self.live_bios(system).await.map_err(nothing_begun)?.ok_or_else(|| lacks("BIOS settings"))?;
        let attributes = wanted.iter().map(|(name, value)| Ok((name.clone(), typed(&live.body, name, value)?)));
        let mut body = json!({ "Attributes": attributes.collect::<Result<Map<_, _>>>()? });
        if lists(&live.body["@Redfish.Settings"]["SupportedApplyTimes"], "OnReset") {
            body["@Redfish.SettingsApplyTime"] = json!({ "ApplyTime": "OnReset" });
        }
        let future = match settings_object(&live.body) {
            Some(path) => match self.resource(path).await {
                // AMI's may not exist until something is pending.
                Err(error) if error.has_status(404) => Some(Resource::unread(path)),
                read => Some(read.map_err(nothing_begun)?),
            },
            None => None,
        };
        let reply = self.begin_patch(future.as_ref().unwrap_or(&live), &body, PATIENCE).await?;
        let task = self.task_in(&reply).await;
        let Some(future) = future.filter(|_| task.is_none()) else { return Ok(task) };

        // A PATCH of which a part was refused is still a success.
        let asked = settings_in(&body);
        let missing_from = |future: &Value| -> Vec<&str> {
            let mut next = settings_in(&live.body);
            next.extend(settings_in(future));
            asked.iter().filter(|(name, value)| next.get(*name) != Some(value)).map(|(name, _)| &name[..]).collect()
        };
        let shown = self.comes_to_show(&future.path, READ_BACK, |future| missing_from(future).is_empty()).await;
        if shown.map_err(begun)?.is_some() {
            return Ok(None);
        }
        let missing = missing_from(&self.get(&future.path).await.map_err(begun)?.body);
        if missing.is_empty() {
            return Ok(None);
        }
        let (names, why) = (text::line(&missing.join(", "), 200), self.session.explanation(&reply));
        let error = Error::Unable(format!("did not take the BIOS settings {names}. {why}").trim_end().into());
        Err(if missing.len() == asked.len() { error } else { begun(error) })
    }
}

fn settings_object(bios: &Value) -> Option<&str> {
    link(&bios["@Redfish.Settings"]["SettingsObject"])
}

pub fn is_a_name(name: &str) -> bool {
    (1..=MAX_NAME).contains(&name.len()) && !name.contains(text::is_unprintable)
}

fn is_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    SECRETS.iter().any(|word| name.contains(word))
}

fn settings_in(bios: &Value) -> Settings {
    let attributes = bios["Attributes"].as_object().into_iter().flatten();
    let shown = attributes.filter(|(name, _)| is_a_name(name) && !name.contains('@') && !is_secret(name));
    shown.filter_map(|(name, value)| Some((name.clone(), spelt(value)?))).collect()
}

/// An iLO pads its strings. Spaces within stay, as a value must read back as it was written.
pub fn spelt(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => {
            Some(text.trim().chars().filter(|c| !text::is_unprintable(*c)).take(MAX_VALUE).collect())
        }
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn typed(bios: &Value, name: &str, value: &str) -> Result<Value> {
    let unfit = |why: &str| Error::Unable(format!("cannot set the BIOS setting {}: {why}", text::line(name, 100)));
    match bios["Attributes"].get(name) {
        _ if is_secret(name) => Err(unfit("passwords are not handled; set it on the BMC")),
        None => Err(unfit("it has none of that name")),
        Some(Value::Bool(_)) => {
            value.to_lowercase().parse().map(Value::Bool).map_err(|_| unfit("it must be true or false"))
        }
        Some(Value::Number(_)) => value.parse().map(Value::Number).map_err(|_| unfit("it must be a number")),
        Some(_) => Ok(value.into()),
    }
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use crate::fuzz;

    #[test]
    fn settings() {
        fuzz::json(
            &[json!({ "Attributes": { "Mode": "Uefi ", "Cores": 4, "On": true, "SetupPassword": "a" } })],
            |bios| {
                let settings = settings_in(bios);
                for (name, value) in &settings {
                    fuzz::assert_fit(name, MAX_NAME);
                    fuzz::assert_fit(value, MAX_VALUE);
                    assert!(!name.contains("Password") && typed(bios, name, value).is_ok());
                }
                settings.iter().next().map(drop)
            },
        );
    }
}
