//! What there is to count in a save, and in the end of a pass. No I/O.

use super::{counted::Counted, labels::Phase, standing::Standing};
use crate::{
    api::{HostStatus, OperationalStatus},
    lifecycle::{self, Host, Observed, Outcome, SecretState, Stored},
};

#[derive(Debug, Default, PartialEq)]
pub struct Change {
    pub counted: Vec<Counted>,
    /// The states that were left, and after how many seconds.
    pub stays: Vec<(Phase, f64)>,
    /// The state in which the host has begun to wait for a provisioning slot.
    pub delayed_in: Option<Phase>,
}

impl Change {
    pub fn between(before: &Stored, after: &Host) -> Self {
        let mut change = Self::default();
        let mut standing = Standing::of(before);
        // States that are crossed between two saves count one by one. A restored one was never entered.
        let entered = after.entered.iter().map(|(state, at)| (state, Some(*at)));
        for (state, at) in entered.chain([(after.state(), None)]) {
            let (from, to) = (standing.phase, Phase::of(state));
            if from != to {
                change.counted.push(Counted::StateChange(from, to));
                change.counted.extend(meaning(from, to, after));
                change.stays.extend(at.and_then(|at| standing.seconds_until(at)).map(|seconds| (from, seconds)));
                (standing.phase, standing.since) = (to, at);
            }
        }

        let (old, new) = (&before.host.status, &after.status);
        if let Some(kind) = new.error_type.filter(|_| has_failed_anew(old, new)) {
            change.counted.push(Counted::HostError(lifecycle::event_reason(kind)));
        }
        if new.tried_credentials != old.tried_credentials {
            change.counted.push(Counted::CredentialsUpdated);
        }
        let is_delayed = |status: &HostStatus| status.operational_status == OperationalStatus::Delayed;
        change.delayed_in = (is_delayed(new) && !is_delayed(old)).then_some(standing.phase);
        change
    }
}

fn meaning(from: Phase, to: Phase, host: &Host) -> Option<Counted> {
    let gave_up = || host.news.iter().any(|notice| notice.reason == "DeletedWithoutCleanup");
    match (from, to) {
        (_, Phase::Unmanaged) => Some(Counted::Unmanaged),
        (_, Phase::Registering) => Some(Counted::RegistrationRequired),
        (Phase::Deprovisioning, Phase::Deleting) if gave_up() => Some(Counted::DeletedWithoutDeprovisioning),
        (_, Phase::Deleting) if gave_up() => Some(Counted::DeletedWithoutPoweringOff),
        _ => None,
    }
}

fn has_failed_anew(old: &HostStatus, new: &HostStatus) -> bool {
    new.error_type != old.error_type || new.error_message != old.error_message || new.error_count > old.error_count
}

/// What Metal3 counts each time that it finds it so, whether or not that is news.
pub fn findings(host: &Host, seen: &Observed, outcome: Option<&Outcome>) -> impl Iterator<Item = Counted> + use<> {
    let found = match outcome {
        Some(Outcome::Detached) if host.deleted => [Some(Counted::DeletionDelayedForDetached), None],
        Some(Outcome::Fail(failure)) if failure.kind == host.access_error() => {
            let cause = match &seen.secret {
                Some(SecretState::Missing) => Some(Counted::CredentialsMissing),
                Some(SecretState::Unusable(_)) => Some(Counted::CredentialsInvalid),
                Some(SecretState::Unreadable(_)) => Some(Counted::CredentialsUnreadable),
                // The spec names no Secret.
                None if failure.reason == Some("BMCCredentialError") => Some(Counted::CredentialsInvalid),
                _ if matches!(seen.reading, Some(Err(_))) || matches!(seen.addresses, Some(Err(_))) => {
                    Some(Counted::NoManagementAccess)
                }
                _ => None,
            };
            [Some(Counted::RegistrationRequired), cause]
        }
        _ => [None, None],
    };
    found.into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        api::{ErrorType, State},
        lifecycle::Notice,
    };

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn stored(state: &str, history: Value) -> Stored {
        let status = json!({
            "operationalStatus": "OK", "errorMessage": "", "errorCount": 0, "provisioningFailCount": 0, "poweredOn": false,
            "lastUpdated": at(0), "provisioning": { "ID": "", "state": state }, "operationHistory": history,
        });
        Stored::read(Default::default(), &json!({ "spec": { "online": false }, "status": status }), None)
    }

    fn moved(before: &Stored, entered: &[(State, i64)]) -> Host {
        let mut host = Host::clone(&before.host);
        host.entered = entered.iter().map(|(state, second)| (state.clone(), at(*second))).collect();
        host.status.provisioning.state = entered.last().unwrap().0.clone();
        host
    }

    #[test]
    fn each_state_crossed_in_one_save_is_counted_and_timed_from_the_stored_start() {
        let before = stored("registering", json!({ "register": { "start": at(100) } }));
        let path = [(State::Inspecting, 103), (State::Inspecting, 104), (State::Available, 110)];
        let counted = vec![
            Counted::StateChange(Phase::Registering, Phase::Inspecting),
            Counted::StateChange(Phase::Inspecting, Phase::Available),
        ];
        let stays = vec![(Phase::Registering, 3.0), (Phase::Inspecting, 7.0)];
        assert_eq!(Change::between(&before, &moved(&before, &path)), Change { counted, stays, delayed_in: None });
        assert_eq!(Change::between(&before, &before.host), Change::default());
    }

    #[test]
    fn an_error_or_a_delay_counts_when_it_is_new_and_not_when_it_is_saved_again() {
        let mut before = stored("deprovisioning", json!({}));
        let mut after = Host::clone(&before.host);
        after.status.operational_status = OperationalStatus::Delayed;
        (after.status.error_type, after.status.error_count) = (Some(ErrorType::PowerManagement), 1);
        let failed = vec![Counted::HostError("PowerManagementError")];
        let change = Change::between(&before, &after);
        assert_eq!((&change.counted, change.delayed_in), (&failed, Some(Phase::Deprovisioning)));

        before.host = after.clone().into();
        assert_eq!(Change::between(&before, &after), Change::default());
        after.status.error_count = 2;
        assert_eq!(Change::between(&before, &after).counted, failed);
    }

    #[test]
    fn only_a_deletion_that_gave_up_counts_as_one_without_its_step() {
        for (state, expected) in [
            ("deprovisioning", Counted::DeletedWithoutDeprovisioning),
            ("powering off before delete", Counted::DeletedWithoutPoweringOff),
        ] {
            let before = stored(state, json!({}));
            let mut after = moved(&before, &[(State::Deleting, 5)]);
            assert!(!Change::between(&before, &after).counted.contains(&expected));
            after.news.push(Notice { reason: "DeletedWithoutCleanup", message: String::new(), warning: true });
            assert!(Change::between(&before, &after).counted.contains(&expected));
        }
    }
}
