//! What a host waits for. Some waits have no deadline, because only the user can end them.

use jiff::Timestamp;
use serde::Serialize;

use super::{Vitals, discreet};
use crate::{
    api::{OperationalStatus, State, names},
    lifecycle::{Host, LOGIN_BACK_OFF, conditions, reboot, schedule::after},
};

/// A reason to stand still that is no error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Hold<'a> {
    Paused,
    OtherFinalizers,
    Detached,
    Unmanaged,
    Delayed,
    /// By this annotation.
    KeptOff(&'a str),
    Offline,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    pub what: String,
    pub percent: Option<u8>,
    pub until: Option<Timestamp>,
    pub overdue: bool,
}

impl<'a> Hold<'a> {
    /// The one that must go first comes first.
    pub(super) fn all_of(host: &'a Host) -> Vec<Self> {
        let (spec, status) = (&host.spec, host.status.operational_status);
        let holds = [
            host.annotation(names::PAUSED).map(|_| Self::Paused),
            (host.deleted && !host.has_finalizer).then_some(Self::OtherFinalizers),
            (status == OperationalStatus::Detached).then_some(Self::Detached),
            (*host.state() == State::Unmanaged).then_some(Self::Unmanaged),
            (status == OperationalStatus::Delayed).then_some(Self::Delayed),
            reboot::Request::of(host).and_then(|request| request.hold).map(Self::KeptOff),
            (*host.state() == State::Available && spec.wants_provisioning() && !spec.online).then_some(Self::Offline),
        ];
        holds.into_iter().flatten().collect()
    }

    fn words(self, host: &Host) -> String {
        match self {
            Self::Paused => format!("Nothing happens until the annotation {} is removed", names::PAUSED),
            Self::OtherFinalizers => "Deletion waits for finalizers that are not Rackwright's".into(),
            Self::Detached | Self::Unmanaged | Self::Delayed => {
                let said = conditions::find(host, "Progressing").map(|condition| condition.message.clone());
                said.unwrap_or_default()
            }
            Self::KeptOff(key) => format!("The server is held off until the annotation {key} is removed"),
            Self::Offline => "Provisioning starts when spec.online is true".into(),
        }
    }
}

/// `None` for a host that is as its spec asks.
pub fn wait(host: &Host, vitals: &Vitals, now: Timestamp) -> Option<Wait> {
    let waiting = |what: &str, until: Option<Timestamp>| {
        Some(Wait { what: discreet(host, what), percent: None, until, overdue: false })
    };
    if let Some(progress) = &vitals.progress {
        let (what, overdue) = (progress.activity.clone(), progress.is_overdue(now));
        return Some(Wait { what, percent: progress.percent, until: progress.deadline, overdue });
    }
    if let Some(neglect) = vitals.unanswered {
        return waiting(&format!("Waiting for the controller: {}", neglect.words()), None);
    }
    let rejected = host.record.rejected_login.as_ref().filter(|it| host.status.error_message.ends_with(&it.message));
    let hold = Hold::all_of(host).first().copied();
    match (hold, &vitals.error, rejected) {
        (Some(hold @ (Hold::Paused | Hold::OtherFinalizers)), ..) | (Some(hold), None, _) => {
            waiting(&hold.words(host), None)
        }
        (_, Some(_), Some(rejected)) => waiting(
            "Waiting for a change to the Secret, or else for the next login",
            Some(after(rejected.at, LOGIN_BACK_OFF)),
        ),
        (_, Some(_), None) => waiting("Waiting for the cause of the error to be mended", None),
        (None, None, _) => None,
    }
}
