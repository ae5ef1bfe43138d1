//! All that `explain` says, which is also its JSON.

use std::slice;

use jiff::Timestamp;
use kube::api::DynamicObject;
use serde::Serialize;

use super::{
    find::Found,
    timeline::{self, Entry},
};
use crate::{
    api::OperationalStatus,
    cli::{cluster, output::cell, shell},
    identity::ObjectName,
    lifecycle::diagnosis::{self, Command, Erasure, Rivals, Trouble, Vitals, Wait},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    #[serde(flatten)]
    pub host: ObjectName,
    pub state: String,
    pub operational_status: OperationalStatus,
    pub paused: bool,
    pub deleted: bool,
    /// `None` if the BMC has never been read.
    pub powered_on: Option<bool>,
    pub online: bool,
    /// `None` too if it does not parse.
    pub bmc_address: Option<String>,
    pub error: Option<Trouble>,
    pub wait: Option<Wait>,
    pub timeline: Vec<Entry>,
    pub conflicts: Rivals,
    pub warnings: Vec<String>,
    pub agent_log: Vec<String>,
    pub spares_the_disks: bool,
    pub next_steps: Vec<Erasure>,
    pub cures: Vec<Cure>,
    /// What could not be read, and is therefore missing.
    pub gaps: Vec<String>,
}

#[derive(Serialize)]
pub struct Cure {
    pub advice: String,
    pub warning: Option<String>,
    pub command: Option<String>,
}

impl Report {
    pub fn of(
        found: &Found,
        events: Result<Vec<DynamicObject>, cluster::Error>,
        flags: &cluster::Arguments,
        now: Timestamp,
    ) -> Self {
        let host = &found.host;
        let (vitals, conflicts) = (Vitals::of(host, &found.meta), Rivals::of(host, &found.fleet));
        let cure = |cure: diagnosis::Cure| Cure {
            command: cure.command.as_ref().map(|command| command_line(command, &host.name.namespace, flags)),
            advice: cure.advice,
            warning: cure.warning,
        };
        let gaps = [
            found.gap.map(|gap| format!("{gap}, so conflicts with them may be missing")),
            events.as_ref().err().map(|error| cell(&format!("The timeline has no events: {error}"))),
        ];
        Self {
            cures: diagnosis::cures(host, &vitals, &conflicts, now).into_iter().map(cure).collect(),
            wait: diagnosis::wait(host, &vitals, now),
            host: vitals.name,
            state: vitals.state,
            operational_status: vitals.status,
            paused: vitals.paused,
            deleted: host.deleted,
            powered_on: diagnosis::powered_on(host),
            online: host.spec.online,
            bmc_address: diagnosis::address(host),
            error: vitals.error,
            timeline: timeline::of(host, &found.meta, events.unwrap_or_default()),
            conflicts,
            warnings: diagnosis::warnings(host),
            agent_log: diagnosis::agent_log(host),
            spares_the_disks: diagnosis::spares_the_disks(host),
            next_steps: diagnosis::erasures(host),
            gaps: gaps.into_iter().flatten().collect(),
        }
    }
}

fn command_line(command: &Command, namespace: &str, flags: &cluster::Arguments) -> String {
    match command {
        Command::InNamespace(words) => shell::client(flags, Some(namespace), words),
        Command::InCluster(words) => shell::client(flags, None, words),
        Command::Explain(host) => shell::rackwright(flags, &host.namespace, "explain", slice::from_ref(&host.name)),
        Command::Probe(words) => shell::rackwright(flags, namespace, "probe", words),
    }
}
