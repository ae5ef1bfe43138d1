//! The little that a view of the whole fleet needs of each host. It does not depend on the time, so it can be kept.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Serialize;

use super::{Cause, Progress, causes, discreet};
use crate::{
    api::{ErrorType, OperationalStatus, State, names},
    identity::ObjectName,
    lifecycle::{Host, conditions, schedule::after},
};

/// Longer than a pass over a host whose BMC hangs.
const PATIENCE: SignedDuration = SignedDuration::from_secs(60);

#[derive(Clone, Debug)]
pub struct Vitals {
    pub name: ObjectName,
    pub state: String,
    pub status: OperationalStatus,
    pub paused: bool,
    /// In a stable state, with no error and no work under way.
    pub at_rest: bool,
    pub error: Option<Trouble>,
    pub progress: Option<Progress>,
    /// What no controller has answered yet, however new it is.
    pub unanswered: Option<Neglect>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trouble {
    #[serde(rename = "type")]
    pub kind: Option<ErrorType>,
    /// The id of a [`Cause`], or `other`.
    pub cause: &'static str,
    /// The same for all hosts that have this fault.
    pub title: String,
    pub message: String,
    pub count: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "reason", rename_all = "camelCase")]
pub enum Neglect {
    NoStatus { since: Timestamp },
    EditNotSeen { since: Timestamp },
}

impl Vitals {
    pub fn of(host: &Host, meta: &ObjectMeta) -> Self {
        let (status, paused) = (host.status.operational_status, host.annotation(names::PAUSED).is_some());
        let error = Trouble::of(host);
        let is_held =
            matches!(status, OperationalStatus::Discovered | OperationalStatus::Detached | OperationalStatus::Delayed);
        let progress = conditions::find(host, "Progressing")
            .map(|condition| &condition.message)
            .filter(|message| !paused && !is_held && !message.is_empty() && **message != host.status.error_message)
            .map(|message| Progress::read(&discreet(host, message)));
        let is_left = paused || (host.deleted && !host.has_finalizer);
        Self {
            name: host.name.clone(),
            state: state_name(host),
            status,
            paused,
            at_rest: host.state().is_stable()
                && status != OperationalStatus::Delayed
                && error.is_none()
                && progress.is_none(),
            error,
            progress,
            unanswered: if is_left { None } else { Neglect::of(host, meta) },
        }
    }

    pub fn neglect(&self, now: Timestamp) -> Option<Neglect> {
        self.unanswered.filter(|neglect| now > after(neglect.since(), PATIENCE))
    }

    pub fn is_overdue(&self, now: Timestamp) -> bool {
        self.progress.as_ref().is_some_and(|progress| progress.is_overdue(now))
    }
}

pub(super) fn state_name(host: &Host) -> String {
    if *host.state() == State::New { "new".into() } else { crate::text::line(&host.state().to_string(), 64) }
}

impl Trouble {
    fn of(host: &Host) -> Option<Self> {
        let status = &host.status;
        if status.error_message.is_empty() && status.operational_status != OperationalStatus::Error {
            return None;
        }
        let message = discreet(host, &status.error_message);
        let (cause, title) = match Cause::of(&status.error_message) {
            Some(cause) => (cause.id, cause.title.to_owned()),
            None => ("other", causes::outline(&message, &[&host.name.name, host.spec.credentials_name()])),
        };
        Some(Self { kind: status.error_type, cause, title, message, count: status.error_count })
    }
}

impl Neglect {
    fn of(host: &Host, meta: &ObjectMeta) -> Option<Self> {
        match conditions::find(host, "Progressing") {
            None => Some(Self::NoStatus { since: host.created }),
            Some(condition) if condition.observed_generation == Some(host.generation) => None,
            Some(_) => Some(Self::EditNotSeen { since: last_edit(meta).unwrap_or(host.created) }),
        }
    }

    pub fn since(self) -> Timestamp {
        let (Self::NoStatus { since } | Self::EditNotSeen { since }) = self;
        since
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::NoStatus { .. } => "it has no status from Rackwright",
            Self::EditNotSeen { .. } => "its last edit has not been seen",
        }
    }
}

/// An edit that only removes a field leaves no time, and then looks as old as the one before it.
fn last_edit(meta: &ObjectMeta) -> Option<Timestamp> {
    let writers = meta.managed_fields.iter().flatten();
    let of_spec = writers.filter(|entry| entry.fields_v1.as_ref().is_some_and(|it| it.0.get("f:spec").is_some()));
    of_spec.filter_map(|entry| entry.time.as_ref()).chain(&meta.deletion_timestamp).map(|time| time.0).max()
}
