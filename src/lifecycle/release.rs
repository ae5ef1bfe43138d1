//! A release that a new claim overtakes. Passes see only a host's latest version, where the two would look like one
//! write that swaps the consumer: held if the image differs, and if not, the old system handed to the new consumer.

use std::ops::ControlFlow::Continue;

use super::{
    Host,
    decision::{Flow, Pass},
};
use crate::api::{State, names};

/// For every version that the watch brings. An image that comes back for the same consumer takes the order back.
pub fn note(host: &mut Host, noted_earlier: bool) {
    let consumer = host.consumer();
    let heeded = [names::PAUSED, names::DETACHED].iter().all(|name| host.annotation(name).is_none())
        && host.defect.is_none()
        && !host.spec.externally_provisioned;
    let provisioned = *host.state() == State::Provisioned;
    let Some(os) = host.record.os.as_mut().filter(|_| provisioned) else { return };
    let newcomer = !consumer.is_empty() && os.consumer.as_ref().is_some_and(|old| *old != consumer);
    os.released = heeded && (!host.spec.wants_provisioning() || ((os.released || noted_earlier) && newcomer));
}

pub fn is_noted(host: &Host) -> bool {
    *host.state() == State::Provisioned && host.record.os.as_ref().is_some_and(|os| os.released)
}

pub fn obey(pass: Pass) -> Flow {
    if is_noted(pass.host) && pass.host.spec.wants_provisioning() {
        return pass.advance(|host| host.enter_deprovisioning(pass.now));
    }
    Continue(())
}
