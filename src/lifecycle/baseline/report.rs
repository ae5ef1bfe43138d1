//! How a check ended, and the condition and events that tell it.

use jiff::Timestamp;

use super::{ACCEPT, Order};
use crate::lifecycle::{
    Host,
    conditions::{self, Verdict},
};

pub(super) const CONDITION: &str = "Drifted";

#[derive(Clone, Debug, PartialEq)]
pub enum Report {
    /// Each text is empty if there is nothing to tell.
    Compared {
        taken: Timestamp,
        taken_in: String,
        differences: String,
        uncompared: String,
    },
    NothingRead,
    /// Why the baseline cannot be had or kept, and the cure.
    NoBaseline(String),
}

impl Report {
    /// Changes nothing the second time.
    pub(super) fn show(&self, host: &mut Host, order: &Order, now: Timestamp) {
        let shown = conditions::find(host, CONDITION);
        let had_baseline = shown.is_none_or(|shown| shown.reason != "NoBaseline");
        let drift = shown.filter(|shown| shown.status == "True").map(|shown| shown.message.clone());
        match self {
            Self::NothingRead if drift.is_some() => {}
            Self::NothingRead => {
                set(host, (None, "NotRead"), "The BMC showed nothing to compare at the last check", now)
            }
            Self::NoBaseline(why) => {
                if had_baseline {
                    host.warn("BaselineUnavailable", why);
                }
                // Losing the baseline must not be a way to be rid of a report.
                set(host, (drift.is_some().then_some(true), "NoBaseline"), drift.as_ref().unwrap_or(why), now);
            }
            Self::Compared { taken, taken_in, differences, uncompared } => {
                if host.record.baseline.taken != Some(*taken) {
                    note_new_baseline(host, order, *taken, taken_in);
                }
                if differences.is_empty() {
                    if drift.is_some() && !order.renews() {
                        host.announce("DriftEnded", "The server is as in its baseline again");
                    }
                    let message = if uncompared.is_empty() {
                        String::new()
                    } else {
                        format!("Not compared, as the BMC did not show them whole: {uncompared}")
                    };
                    return set(host, conditions::no("AsInBaseline"), &message, now);
                }
                if drift.as_ref() != Some(differences) {
                    host.warn(
                        "Drifted",
                        format!("{differences}. If that is as it should be, add the annotation {ACCEPT}"),
                    );
                }
                set(host, conditions::yes("Changed"), differences, now);
            }
        }
    }
}

fn note_new_baseline(host: &mut Host, order: &Order, taken: Timestamp, taken_in: &str) {
    let kept = &mut host.record.baseline;
    (kept.taken, kept.maintenance, kept.replaced) = (Some(taken), None, false);
    kept.renew.clear();
    host.annotations.remove(ACCEPT);
    let (reason, what) = match order {
        Order { taken: None, .. } => ("BaselineTaken", "Took the baseline"),
        Order { asked_to_accept: true, .. } => ("BaselineAccepted", "Accepted the server as it is"),
        _ if order.renews() => ("BaselineRenewed", "Renewed the baseline after planned work"),
        _ => ("BaselineExtended", "Took into the baseline what the BMC had not shown before"),
    };
    host.announce(reason, if taken_in.is_empty() { what.to_owned() } else { format!("{what}: {taken_in}") });
}

pub(super) fn set(host: &mut Host, verdict: Verdict, message: &str, now: Timestamp) {
    conditions::set(host, CONDITION, verdict, message, now);
}
