//! A host that another stands in the way of: what it is told, and what it remembers.

use std::ops::ControlFlow::Continue;

use super::{
    Host,
    decision::{Flow, Pass, Retry, fail},
    record::{Claim, Refusal, UntilEdited},
};
use crate::identity::{
    Key,
    claims::{Conflict, Source},
};

/// In a refusal, between the key and its holder.
pub const CONFLICTS_WITH: &str = " conflicts with existing node ";

/// Keeps the record's account of who is in the way, and whether they have an OS, up to date.
pub fn note(pass: Pass, just_found: Option<Claim>) -> Flow {
    let (host, verdict) = (pass.host, &pass.seen.verdict);
    let old = host.record.refusal.as_ref();
    let until_edited = old.and_then(|old| old.until_edited.clone()).or_else(|| {
        let left_by = Some(verdict.abandoned_by.clone()?);
        Some(UntilEdited { generation: host.generation, left_by })
    });
    let still_there = |found: &Claim| !matches!(&pass.seen.addresses, Some(Ok(ips)) if *ips != found.ips);
    let refusal = (until_edited.is_some() || !verdict.conflicts.is_empty()).then(|| Refusal {
        target: host.target(),
        holders: verdict.conflicts.iter().map(|conflict| conflict.holder.clone()).collect(),
        found: just_found.or_else(|| old.and_then(|old| old.found.clone()).filter(still_there)),
        until_edited,
    });
    if host.record.refusal == refusal { Continue(()) } else { pass.advance(|host| host.record.refusal = refusal) }
}

/// Refuses a conflict over a key from `source` that reading the BMC could not settle.
pub fn before_contact(pass: Pass, source: Source) -> Flow {
    let host = pass.host;
    let worth_reading = |conflict: &Conflict| match source {
        // The endpoint goes to the host whose fingerprint it shows.
        Source::Spec | Source::Dns => conflict.key.is_endpoint() && host.record.claim.is_some(),
        Source::Bmc => host.known_fingerprint().is_some(),
    };
    let mut conflicts = pass.seen.verdict.conflicts.iter();
    conflicts
        .find(|conflict| conflict.source == source && !worth_reading(conflict))
        .map_or(Continue(()), |conflict| refuse(host, conflict))
}

pub fn after_contact(pass: Pass) -> Flow {
    pass.seen.verdict.conflicts.first().map_or(Continue(()), |conflict| refuse(pass.host, conflict))
}

pub fn until_edited(pass: Pass) -> Flow {
    let host = pass.host;
    let Some(held) = host.record.refusal.as_ref().and_then(|refusal| refusal.until_edited.as_ref()) else {
        return Continue(());
    };
    let why = match &held.left_by {
        Some(holder) => {
            format!("{} held this host's MAC or BMC and left a running system behind", holder.seen_from(&host.name))
        }
        None => "this host was a refused duplicate when it was moved or restored".to_owned(),
    };
    let message = format!(
        "{why}, so this host stays refused until edited; delete it, correct it, or make any edit to its spec to let \
         it take over the machine"
    );
    fail(host.access_error(), message, Retry::OnChange)
}

fn refuse(host: &Host, conflict: &Conflict) -> Flow {
    let (what, holder) = (describe(host, &conflict.key), conflict.holder.host.seen_from(&host.name));
    fail(host.access_error(), format!("{what}{CONFLICTS_WITH}{holder}"), Retry::OnChange)
}

/// One of the host's own keys.
pub fn describe(host: &Host, key: &Key) -> String {
    match key {
        Key::Mac(mac) => format!("MAC address {mac}"),
        Key::Redfish { .. } | Key::Ipmi { .. } | Key::DefaultSystem { .. } | Key::OnlySystem(_) => {
            format!("BMC address {}", host.target().address)
        }
        Key::Serial { serial, .. } => format!("Serial number {serial}"),
        Key::Uuid { uuid, .. } => {
            // The key has lost the byte order that the BMC shows.
            let found = host.record.refusal.as_ref().and_then(|refusal| refusal.found.as_ref()?.fingerprint.uuid);
            format!("System UUID {}", found.unwrap_or(*uuid))
        }
    }
}
