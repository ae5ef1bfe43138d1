//! Finding the system that an address means, and reading who it is.

use serde_json::Value;

use super::{
    Error, Redfish, Result,
    reply::{link, string},
    session::{ROOT, check_root},
};
use crate::{
    identity::{Fingerprint, comparable_path},
    lifecycle::{Health, Power, Query, Reading},
    text,
};

/// With more systems than this, nobody means "the only one".
const MAX_SEARCHED: usize = 16;
const MAX_SHOWN: usize = 8;

impl Redfish {
    pub(super) async fn read_system(&self, query: &Query) -> Result<Reading> {
        let (system, body, only_system) = match query {
            Query::Locate => self.locate().await?,
            Query::Identify(system) | Query::Glance(system) => (system.clone(), self.get_system(system).await?, None),
        };
        let complete = !matches!(query, Query::Glance(_));
        let interfaces = if complete { self.host_interfaces(&body).await? } else { Vec::new() };
        let macs = interfaces.iter().flat_map(macs_of);
        let health = match body["Status"]["HealthRollup"].as_str().or(body["Status"]["Health"].as_str()) {
            Some("OK") => Some(Health::Ok),
            Some("Warning") => Some(Health::Warning),
            Some("Critical") => Some(Health::Critical),
            _ => None,
        };
        let fingerprint = Fingerprint::new(&string(&body["UUID"]), &string(&body["SerialNumber"]), macs);
        Ok(Reading { system, only_system, power: power_of(&body), health, fingerprint, complete })
    }

    /// The server's own NICs, without its USB link to the BMC.
    pub(super) async fn host_interfaces(&self, system: &Value) -> Result<Vec<Value>> {
        let is_bmc_link = |nic: &Value| matches!(nic["Id"].as_str(), Some("ToManager" | "ToHost"));
        let interfaces = self.get_members(&system["EthernetInterfaces"]).await?;
        Ok(interfaces.into_iter().map(|(_, nic)| nic).filter(|nic| !is_bmc_link(nic)).collect())
    }

    async fn get_system(&self, path: &str) -> Result<Value> {
        match self.get_optional(Some(path)).await? {
            Some(body) => Ok(body),
            None => Err(no_such_system(path, &self.systems().await?)),
        }
    }

    async fn systems(&self) -> Result<Vec<String>> {
        let root = self.get(ROOT).await.map_err(|error| match error {
            Error::Malformed(_) => Error::NotRedfish("is not JSON".into()),
            other => other,
        })?;
        check_root(&root)?;
        self.members(&root.body["Systems"]).await
    }

    /// Gives the path as the BMC lists it, so that an alias cannot pass for a second system.
    async fn locate(&self) -> Result<(String, Value, Option<bool>)> {
        let systems = self.systems().await?;
        let listed = |path: &str| {
            let path = comparable_path(path);
            systems.iter().find(|system| comparable_path(system) == path).cloned()
        };
        let Some(named) = &self.named_system else {
            let mut resettable = self.resettable(&systems).await?;
            return match resettable.pop() {
                Some((path, body)) if resettable.is_empty() => Ok((path, body, Some(true))),
                Some((last, _)) => {
                    let paths: Vec<String> = resettable.into_iter().map(|(path, _)| path).chain([last]).collect();
                    Err(Error::SeveralSystems(shown(&paths)))
                }
                None => Err(Error::NoSystem(shown(&systems))),
            };
        };
        let path = listed(named);
        let body = self.get_optional(Some(path.as_ref().unwrap_or(named))).await?;
        let found = body.and_then(|body| Some((path.or_else(|| listed(link(&body)?))?, body)));
        let (path, body) = found.ok_or_else(|| no_such_system(named, &systems))?;
        let only_system = self.is_the_only_server(&path, &systems).await;
        Ok((path, body, Some(only_system)))
    }

    /// Whether an address with no path would mean this system too. A sibling that fails counts as a server.
    async fn is_the_only_server(&self, path: &str, systems: &[String]) -> bool {
        if systems.len() > MAX_SEARCHED {
            return false;
        }
        for sibling in systems.iter().filter(|system| *system != path) {
            if !self.get_optional(Some(sibling)).await.is_ok_and(|body| !body.as_ref().is_some_and(can_be_reset)) {
                return false;
            }
        }
        true
    }

    async fn resettable(&self, systems: &[String]) -> Result<Vec<(String, Value)>> {
        if systems.len() > MAX_SEARCHED {
            return Err(Error::SeveralSystems(shown(systems)));
        }
        let mut found = self.get_each(systems.to_vec()).await?;
        found.retain(|(_, body)| systems.len() == 1 || can_be_reset(body));
        Ok(found)
    }
}

pub fn macs_of(interface: &Value) -> impl Iterator<Item = &str> {
    [&interface["MACAddress"], &interface["PermanentMACAddress"]].into_iter().filter_map(Value::as_str)
}

pub fn reset_action(system: &Value) -> &Value {
    &system["Actions"]["#ComputerSystem.Reset"]
}

fn can_be_reset(system: &Value) -> bool {
    reset_action(system)["target"].is_string()
}

pub fn power_of(system: &Value) -> Power {
    match system["PowerState"].as_str() {
        Some("On" | "Paused") => Power::On,
        Some("Off") => Power::Off,
        Some("PoweringOn" | "PoweringOff") => Power::Changing,
        _ => Power::Unknown,
    }
}

fn no_such_system(path: &str, systems: &[String]) -> Error {
    Error::NoSuchSystem { path: text::line(path, 200), known: shown(systems) }
}

fn shown(systems: &[String]) -> String {
    let mut names: Vec<String> = systems.iter().take(MAX_SHOWN).map(|system| text::line(system, 80)).collect();
    if systems.len() > MAX_SHOWN {
        names.push(format!("and {} more", systems.len() - MAX_SHOWN));
    }
    if names.is_empty() { "(it lists none)".to_owned() } else { names.join(", ") }
}
