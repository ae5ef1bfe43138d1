//! Whether a server is still what it was.
//!
//! A check runs beside the host's passes, which only order it and show its report. So it can neither fail nor delay one.

mod document;
mod part;
mod planned;
mod report;
mod review;
mod schedule;
mod settings;
mod survey;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, ops::ControlFlow::Continue};

use jiff::Timestamp;

pub use self::{
    document::{Baseline, Unreadable},
    planned::{Kept, expect},
    report::Report,
    review::{Review, Suspects},
    schedule::Schedule,
    settings::{may_be_secret, mentions},
    survey::{Answers, Survey},
};
use self::{part::Part, planned::Maintenance, report::CONDITION};
use super::{
    Host, Power, Reading, conditions,
    decision::{self, Flow, Pass, Verified, observe},
};
use crate::{
    api::{State, names},
    identity::{Comparison, Fingerprint},
};

pub const ACCEPT: &str = "rackwright.dev/accept-baseline";
pub(super) const MAINTENANCE: &str = "rackwright.dev/maintenance";

/// The latest report on this order. Asking is what starts a check that is due.
#[derive(Clone, Debug, PartialEq)]
pub struct Need {
    pub order: Box<Order>,
    /// Checks of the servers behind one BMC take turns.
    pub bmc: String,
    /// The status has no report, so a check does not wait for the host's turn.
    pub unreported: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Seen {
    pub answer: Option<(Box<Order>, Option<Report>)>,
}

/// All that a check depends on. Once any of it has changed, the check counts for nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    pub system: String,
    pub running: bool,
    pub taken: Option<Timestamp>,
    pub asked_to_accept: bool,
    maintained: bool,
    replaced: bool,
    renew: BTreeSet<Part>,
    works: u32,
    state: State,
    fingerprint: Fingerprint,
}

impl Order {
    /// `None` if the host is not to be checked now.
    pub fn of(host: &Host) -> Option<Self> {
        let (record, kept) = (&host.record, &host.record.baseline);
        let claim = record.claim.as_ref()?;
        let left_alone =
            [names::PAUSED, names::DETACHED, MAINTENANCE].iter().any(|name| host.annotation(name).is_some());
        let busy = host.deleted || !host.state().is_stable() || record.power.is_some() || record.firmware.is_at_work();
        (!left_alone && !busy).then(|| Self {
            system: claim.system.clone(),
            running: host.status.powered_on,
            taken: kept.taken,
            asked_to_accept: host.annotation(ACCEPT).is_some(),
            maintained: kept.maintenance.is_some(),
            replaced: kept.replaced,
            renew: kept.renew.clone(),
            works: kept.works,
            state: host.state().clone(),
            fingerprint: claim.fingerprint.clone(),
        })
    }

    pub fn accepts_all(&self) -> bool {
        self.asked_to_accept || self.maintained
    }

    pub fn renews(&self) -> bool {
        self.accepts_all() || self.replaced || !self.renew.is_empty()
    }

    /// Whether even what has been reported of the part is to be taken in. Disks are not on a mainboard.
    fn accepts(&self, part: Part) -> bool {
        self.accepts_all() || (self.replaced && part != Part::Disks)
    }

    /// Whether it is still the same server, and neither starting nor stopping.
    pub fn fits(&self, reading: &Reading) -> bool {
        reading.power == if self.running { Power::On } else { Power::Off }
            && self.fingerprint.compare(&reading.fingerprint) != Comparison::Different
    }
}

pub(super) fn warnings(host: &Host) -> Vec<String> {
    let waits = host.annotation(ACCEPT).is_some() && host.annotation(MAINTENANCE).is_some();
    waits.then(|| format!("the annotation {ACCEPT} waits until {MAINTENANCE} is removed")).into_iter().collect()
}

/// Before the BMC is involved, and so also for hosts that are detached or failing.
pub(super) fn note(pass: Pass) -> Flow {
    let host = pass.host;
    if host.deleted {
        return Continue(());
    }
    let kept = planned::noted(host);
    if kept != host.record.baseline {
        return pass.advance(|host| host.record.baseline = kept);
    }
    let shown = conditions::find(host, CONDITION).map(|condition| condition.reason.as_str());
    let (reason, message) = match (pass.seen.site.baseline_interval, kept.maintenance) {
        (None, _) if host.annotation(ACCEPT).is_some() => {
            ("Disabled", format!("The annotation {ACCEPT} has no effect while --baseline-interval is 0"))
        }
        (None, _) if shown.is_some() => return pass.advance(|host| conditions::remove(host, CONDITION)),
        (None, _) => return Continue(()),
        _ if host.record.claim.as_ref().is_some_and(|claim| claim.target.is_ipmi()) => {
            ("Unsupported", "IPMI does not show what a server is made of; a baseline needs Redfish".into())
        }
        (_, Some(Maintenance::UnderWay)) => {
            ("Maintenance", format!("Not checked until the annotation {MAINTENANCE} is removed"))
        }
        _ if matches!(shown, Some("Maintenance" | "Disabled" | "Unsupported")) => {
            ("Pending", "Waiting for the next check".into())
        }
        _ => return Continue(()),
    };
    pass.ensure(|host| report::set(host, (None, reason), &message, pass.now))
}

/// Once the host's state has nothing left to do.
pub(super) fn at_rest(pass: Pass, machine: &Verified) -> Flow {
    let host = pass.host;
    let checked = pass.seen.site.baseline_interval.is_some() && !host.target().is_ipmi();
    let Some(order) = checked.then(|| Order::of(host)).flatten().filter(|order| order.fits(machine.reading)) else {
        return Continue(());
    };
    match &pass.seen.baseline.answer {
        None => {
            let unreported = conditions::find(host, CONDITION).is_none_or(|condition| condition.reason == "Pending");
            observe(decision::Need::Baseline(Need {
                order: order.into(),
                bmc: machine.address.authority(),
                unreported,
            }))
        }
        // A save makes one event, in which a warning would take the place of other news. The report keeps.
        Some((asked, Some(report))) if **asked == order && host.news.is_empty() => {
            pass.ensure(|host| report.show(host, &order, pass.now))
        }
        Some(_) => Continue(()),
    }
}
