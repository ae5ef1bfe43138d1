//! Conditions, and the events that their changes make.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::Notice;
use crate::{
    api::machine::Condition,
    machines::view::{ClusterId, Target, View},
};

pub struct Report {
    pub conditions: Vec<Condition>,
    pub notices: Vec<Notice>,
    about: Target,
    now: Timestamp,
}

impl Report {
    pub fn new(about: Target, conditions: Vec<Condition>, now: Timestamp) -> Self {
        Self { conditions, notices: Vec::new(), about, now }
    }

    /// This and the next two give whether anything changed.
    pub fn holds(&mut self, kind: &str, reason: &str, message: &str) -> bool {
        self.set(kind, "True", reason, message)
    }

    pub fn fails(&mut self, kind: &str, reason: &str, message: &str) -> bool {
        self.set(kind, "False", reason, message)
    }

    pub fn is_in_doubt(&mut self, kind: &str, reason: &str, message: &str) -> bool {
        self.set(kind, "Unknown", reason, message)
    }

    /// As `fails`, with a warning event if that is news.
    pub fn fails_loudly(&mut self, kind: &str, reason: &str, event: &'static str, message: &str) {
        if self.fails(kind, reason, message) {
            self.warn(event, message);
        }
    }

    pub fn remove(&mut self, kind: &str) {
        self.conditions.retain(|condition| condition.kind != kind);
    }

    pub fn announce(&mut self, reason: &'static str, message: &str) {
        self.notices.push(Notice { warning: false, ..Notice::warning(&self.about, reason, message) });
    }

    pub fn warn(&mut self, reason: &'static str, message: &str) {
        self.notices.push(Notice::warning(&self.about, reason, message));
    }

    pub fn paused(&mut self, paused: bool) {
        if paused {
            self.holds(
                "Paused",
                "AuthoritativeAPINotMachineAPI",
                "authoritativeAPI is not MachineAPI, so nothing is done",
            );
        } else {
            self.remove("Paused");
        }
    }

    /// While a guest is first being connected to, what was last said stands.
    pub fn guest(&mut self, view: &View, cluster: &ClusterId) {
        match view.problem_with(cluster) {
            _ if *cluster == ClusterId::Own => self.remove("GuestReachable"),
            Some(problem) => self.fails_loudly("GuestReachable", "GuestUnreachable", "GuestUnreachable", problem),
            None if view.reachable(cluster).is_some() => drop(self.holds("GuestReachable", "", "")),
            None => {}
        }
    }

    fn set(&mut self, kind: &str, status: &str, reason: &str, message: &str) -> bool {
        let old = self.conditions.iter_mut().find(|condition| condition.kind == kind);
        let same_status = old.as_deref().filter(|old| old.status == status);
        if same_status.is_some_and(|old| old.reason == reason && old.message == message) {
            return false;
        }
        let new = Condition {
            kind: kind.into(),
            status: status.into(),
            severity: if status == "False" { "Warning" } else { "" }.into(),
            reason: reason.into(),
            message: message.into(),
            last_transition_time: same_status.map_or(Some(Time(self.now)), |old| old.last_transition_time.clone()),
        };
        match old {
            Some(old) => *old = new,
            None => self.conditions.push(new),
        }
        true
    }
}

/// When a condition became true, if it is.
pub fn true_since(conditions: &[Condition], kind: &str) -> Option<Timestamp> {
    let condition = conditions.iter().find(|condition| condition.kind == kind && condition.status == "True")?;
    Some(condition.last_transition_time.as_ref().map_or(Timestamp::UNIX_EPOCH, |time| time.0))
}
