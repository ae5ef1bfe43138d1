//! A release that a new claim overtakes. Passes see only a host's latest version, where the two would look like one
//! write that swaps the consumer: held if the image differs, and if not, the old system handed to the new consumer.

use std::ops::ControlFlow::Continue;

use super::{
    Host,
    decision::{Flow, Pass},
    record::Record,
};
use crate::api::{ErrorType, State, names};

/// For every version that the watch brings. `earlier` is the last version's record, if that noted a release.
pub fn note(host: &mut Host, earlier: Option<&Record>) {
    let for_nobody = Some(String::new());
    let was_vacated = earlier.and_then(|record| record.os.as_ref()).is_some_and(|os| os.consumer == for_nobody);
    let consumer = host.consumer();
    let record = &host.record;
    let heeded = [names::PAUSED, names::DETACHED].iter().all(|name| host.annotation(name).is_none())
        && host.defect.is_none()
        && !host.spec.externally_provisioned;
    let (noted, withdrawn) = (record.released || earlier.is_some(), !host.spec.wants_provisioning());
    host.record.released = heeded
        && match (host.state(), &record.os) {
            // An image that comes back for the same consumer takes the order back, unless that had let go of the host.
            (State::Provisioned, Some(os)) => {
                let is_new = was_vacated || os.consumer.as_ref().is_some_and(|old| *old != consumer);
                withdrawn || (noted && !consumer.is_empty() && is_new)
            }
            (State::Provisioning, None) => record.operation.is_some() && (withdrawn || noted),
            (State::Available, None) => record.last_failure.is_some() && (withdrawn || noted),
            (State::Deprovisioning, _) => record.released,
            _ => false,
        };
    let vacated = host.record.released && (was_vacated || consumer.is_empty());
    if let Some(os) = host.record.os.as_mut().filter(|_| vacated) {
        os.consumer = for_nobody;
    }
}

/// The note lasts until the host is available, as the record is stored ahead of the state.
pub fn obey(pass: Pass) -> Flow {
    if !pass.host.record.released {
        return Continue(());
    }
    let forget = |host: &mut Host| {
        host.forget_failed_attempts();
        if host.status.error_type == Some(ErrorType::Provisioning) {
            host.clear_error();
        }
    };
    match pass.host.state() {
        State::Provisioning | State::Provisioned if pass.host.spec.wants_provisioning() => pass.advance(|host| {
            forget(host);
            host.enter_deprovisioning(pass.now);
        }),
        State::Available => pass.advance(|host| {
            forget(host);
            host.record.released = false;
        }),
        _ => Continue(()),
    }
}
