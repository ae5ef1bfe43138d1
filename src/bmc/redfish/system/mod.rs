//! Finding the system that an address means, and reading who it is.

mod chassis;
mod identity;
mod ports;

pub use identity::Acquaintances;
use identity::Identity;
pub use ports::Port;
use serde_json::{Value, json};

use super::{
    Error, Redfish, Result,
    quirks::nvidia,
    reply::link,
    resource::{Part, Parts, targets},
};
use crate::{
    identity::comparable_path,
    lifecycle::{Health, Power, Query, Reading},
    text,
};

/// With more systems than this, nobody means "the only one".
const MAX_SEARCHED: usize = 16;
const MAX_SHOWN: usize = 8;
/// The standard fixes this path, and AMI's root loses its links at times.
const SYSTEMS: &str = "/redfish/v1/Systems";

impl Redfish {
    pub(super) async fn read_system(&self, query: &Query) -> Result<Reading> {
        let (system, body, only_system) = match query {
            Query::Locate => self.locate().await?,
            Query::Identify(system) | Query::Glance(system) => (system.clone(), self.get_system(system).await?, None),
        };
        let complete = !matches!(query, Query::Glance(_));
        let Identity { fingerprint, listed_macs } = match query {
            Query::Locate => self.read_fingerprint(&system, &body, None).await?,
            Query::Identify(_) => {
                let known = self.session.reading.machines().get(&system);
                self.read_fingerprint(&system, &body, known).await?
            }
            Query::Glance(_) => Identity { fingerprint: identity::fingerprint(&body, &[]), ..Identity::default() },
        };
        let health = match body["Status"]["HealthRollup"].as_str().or(body["Status"]["Health"].as_str()) {
            Some("OK") => Some(Health::Ok),
            Some("Warning") => Some(Health::Warning),
            Some("Critical") => Some(Health::Critical),
            _ => None,
        };
        Ok(Reading { system, only_system, power: power_of(&body), health, fingerprint, listed_macs, complete })
    }

    async fn get_system(&self, path: &str) -> Result<Value> {
        match self.get_optional(Some(path)).await? {
            Some(body) => Ok(body),
            None => Err(no_such_system(path, &self.systems().await?)),
        }
    }

    async fn systems(&self) -> Result<Vec<String>> {
        let root = self.checked_root().await?;
        let systems = targets(&root["Systems"]).pop().unwrap_or_else(|| SYSTEMS.to_owned());
        self.members(&json!(systems)).await
    }

    /// The system that the address names, or else every one that is a server. Never empty.
    pub(super) async fn server_paths(&self) -> Result<Vec<String>> {
        let systems = self.systems().await?;
        if let Some(named) = &self.named_system {
            return Ok(vec![named.clone()]);
        }
        let paths: Vec<String> = self.servers_among(&systems).await?.into_iter().map(|(path, _)| path).collect();
        if paths.is_empty() { Err(Error::NoSystem(shown(&systems))) } else { Ok(paths) }
    }

    /// Gives the path as the BMC lists it, so that an alias cannot pass for a second system.
    async fn locate(&self) -> Result<(String, Value, Option<bool>)> {
        let systems = self.systems().await?;
        let listed = |path: &str| {
            let path = comparable_path(path);
            systems.iter().find(|system| comparable_path(system) == path).cloned()
        };
        let Some(named) = &self.named_system else {
            if systems.len() > MAX_SEARCHED {
                return Err(Error::SeveralSystems(shown(&systems)));
            }
            let mut servers = self.servers_among(&systems).await?;
            return match servers.pop() {
                Some((path, body)) if servers.is_empty() => Ok((path, body, Some(true))),
                Some((last, _)) => {
                    let paths: Vec<String> = servers.into_iter().map(|(path, _)| path).chain([last]).collect();
                    Err(Error::SeveralSystems(shown(&paths)))
                }
                None => Err(Error::NoSystem(shown(&systems))),
            };
        };
        let path = listed(named);
        let body = self.get_optional(Some(path.as_ref().unwrap_or(named))).await?;
        let found = body.and_then(|body| Some((path.or_else(|| listed(link(&body)?))?, body)));
        let (path, body) = found.ok_or_else(|| no_such_system(named, &systems))?;
        let only_system = self.is_the_only_server(&path, &body, &systems).await;
        Ok((path, body, Some(only_system)))
    }

    /// Whether an address with no path would mean this system too. A sibling that fails counts as a server.
    async fn is_the_only_server(&self, path: &str, system: &Value, systems: &[String]) -> bool {
        if systems.len() > MAX_SEARCHED {
            return false;
        }
        for sibling in systems {
            if sibling == path {
                continue;
            }
            let Ok(sibling) = self.get_optional(Some(sibling)).await else { return false };
            if sibling.is_some_and(|sibling| can_be_reset(&sibling) && (is_a_card(system) || !is_a_card(&sibling))) {
                return false;
            }
        }
        true
    }

    /// A member that the BMC lists but will not show may be a second server, and the one that is meant.
    async fn servers_among(&self, systems: &[String]) -> Result<Vec<Part>> {
        let Parts { mut found, refused, .. } = self.parts_at(systems.to_vec()).await?;
        found.retain(|(_, body)| systems.len() == 1 || can_be_reset(body));
        if !found.iter().all(|(_, body)| is_a_card(body)) {
            found.retain(|(_, body)| !is_a_card(body));
        }
        match refused {
            Some(error) if found.is_empty() => Err(error),
            Some(error) if !found.iter().all(|(_, body)| nvidia::has_phantom_siblings(body)) => {
                let advice = "so that may be a second server; add the system's path to spec.bmc.address";
                Err(Error::Unable(format!("{error}, {advice}: {}", shown(systems))))
            }
            _ => Ok(found),
        }
    }
}

pub fn reset_action(system: &Value) -> &Value {
    &system["Actions"]["#ComputerSystem.Reset"]
}

fn can_be_reset(system: &Value) -> bool {
    reset_action(system)["target"].is_string()
}

fn is_a_card(system: &Value) -> bool {
    system["SystemType"] == "DPU"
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
