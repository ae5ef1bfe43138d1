//! What the gauges need to know of a stored host. It comes from the object alone, so a restart resets no clock.

use jiff::Timestamp;

use super::labels::Phase;
use crate::{
    api::{ErrorType, OperationalStatus, names},
    lifecycle::{Host, Stored},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Standing {
    pub phase: Phase,
    /// When it entered that state, if its status tells.
    pub since: Option<Timestamp>,
    pub error: Option<ErrorType>,
    pub in_conflict: bool,
    /// Paused or detached, so it is not meant to move.
    pub left_alone: bool,
}

impl Standing {
    pub fn of(stored: &Stored) -> Self {
        let (host, phase) = (&stored.host, Phase::of(&stored.state()));
        Self {
            phase,
            since: since(host, phase),
            error: host.status.error_type,
            in_conflict: host.record.refusal.is_some(),
            left_alone: host.annotations.contains_key(names::PAUSED)
                || host.status.operational_status == OperationalStatus::Detached,
        }
    }

    /// Another writer's clock may be ahead of ours.
    pub fn seconds_until(&self, end: Timestamp) -> Option<f64> {
        self.since.map(|since| end.duration_since(since).as_secs_f64().max(0.0))
    }
}

fn since(host: &Host, phase: Phase) -> Option<Timestamp> {
    let history = &host.status.operation_history;
    let condition = |kind: &str| {
        let changed = host.status.conditions.iter().find(|condition| condition.type_ == kind);
        // A condition does not change when its state is left and entered again between two saves.
        let ends = [&history.inspect.end, &history.provision.end, &history.deprovision.end].into_iter().flatten();
        ends.chain(changed.map(|condition| &condition.last_transition_time)).map(|time| time.0).max()
    };
    match phase {
        Phase::New => Some(host.created),
        Phase::Registering => history.register.start.as_ref().map(|time| time.0),
        Phase::Inspecting => history.inspect.start.as_ref().map(|time| time.0),
        Phase::Provisioning => history.provision.start.as_ref().map(|time| time.0),
        Phase::Deprovisioning => history.deprovision.start.as_ref().map(|time| time.0),
        Phase::Available => condition("AvailableForProvisioning"),
        Phase::Provisioned | Phase::ExternallyProvisioned => condition("Provisioned"),
        Phase::Unmanaged | Phase::Preparing | Phase::PoweringOffBeforeDelete | Phase::Deleting => {
            condition("Progressing")
        }
        Phase::Unknown => None,
    }
}
