//! Who stands in a host's way, and in whose way it stands.
//!
//! The index is built anew from the hosts that could be listed. It lacks what only DNS knows, and the namespaces that
//! could not be read, so the records are asked too.

use std::sync::Arc;

use serde::Serialize;

use super::{discreet, vitals::state_name};
use crate::{
    identity::{
        ObjectName,
        claims::{Claims, Holder},
    },
    lifecycle::{
        Host,
        refusal::{CONFLICTS_WITH, describe},
    },
};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rival {
    #[serde(flatten)]
    pub host: ObjectName,
    /// What the two have in common, such as "MAC address 52:54:00:00:00:01".
    pub key: Option<String>,
    /// `None` if it has gone, or could not be listed.
    pub state: Option<String>,
    pub runs_os: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rivals {
    pub blocked_by: Vec<Rival>,
    pub blocks: Vec<Rival>,
}

impl Rivals {
    /// `fleet` includes the host.
    pub fn of(host: &Host, fleet: &[Arc<Host>]) -> Self {
        let claims = Claims::of(fleet.iter().map(|member| (member.uid.clone(), member.profile())));

        let holder = |(holder, key): (Holder, Option<String>)| match fleet.iter().find(|it| it.uid == holder.uid) {
            Some(listed) => Rival::listed(listed, key),
            None => Rival { host: holder.host, key, state: None, runs_os: holder.has_os },
        };
        let mut blocked_by: Vec<Rival> = obstacles(host, &claims).into_iter().map(holder).collect();
        let left_by = host.record.refusal.as_ref().and_then(|refusal| refusal.until_edited.as_ref()?.left_by.clone());
        let left_by = left_by.filter(|gone| blocked_by.iter().all(|rival| rival.host != *gone));
        blocked_by.extend(left_by.map(|gone| Rival { host: gone, key: None, state: None, runs_os: true }));

        let waiter = |other: &Arc<Host>| {
            let (_, key) = obstacles(other, &claims).into_iter().find(|(holder, _)| holder.uid == host.uid)?;
            Some(Rival::listed(other, key))
        };
        Self { blocked_by, blocks: fleet.iter().filter_map(waiter).collect() }
    }
}

impl Rival {
    fn listed(host: &Host, key: Option<String>) -> Self {
        Self { host: host.name.clone(), key, state: Some(state_name(host)), runs_os: host.profile().has_os }
    }
}

fn obstacles(host: &Host, claims: &Claims) -> Vec<(Holder, Option<String>)> {
    let conflicts = claims.verdict(&host.uid).conflicts.into_iter();
    let mut found: Vec<(Holder, Option<String>)> =
        conflicts.map(|conflict| (conflict.holder, Some(discreet(host, &describe(host, &conflict.key))))).collect();
    for holder in host.record.refusal.iter().flat_map(|refusal| &refusal.holders) {
        if found.iter().all(|(known, _)| known.uid != holder.uid) {
            found.push((holder.clone(), key_in_the_error(host, holder)));
        }
    }
    found
}

fn key_in_the_error(host: &Host, holder: &Holder) -> Option<String> {
    let (key, named) = host.status.error_message.split_once(CONFLICTS_WITH)?;
    (named == holder.host.seen_from(&host.name)).then(|| discreet(host, key))
}
