//! `registering`: the BMC has answered and the keys are held, so only the way on is left to choose.

use crate::{
    api::{ErrorType, State},
    lifecycle::{
        decision::{Flow, Pass, Retry, fail},
        profiles,
    },
};

pub fn step(pass: Pass) -> Flow {
    let profile = profiles::name_for(pass.host);
    if let Some(rule) = profiles::fault(profile) {
        return fail(ErrorType::Registration, format!("{rule}, not {profile:?}"), Retry::OnChange);
    }
    pass.advance(|host| {
        host.announce("Registered", "Registered");
        host.announce("ProfileSet", format!("Hardware profile {profile}"));
        host.status.hardware_profile = profile.to_owned();
        if host.spec.externally_provisioned {
            super::externally_provisioned::enter(host, pass.now);
        } else if host.inspection_disabled() {
            super::inspecting::skip(host, pass.now);
        } else if host.record.inventory.inspected && host.status.hardware.is_some() {
            host.announce("InspectionSkipped", "The host has brought its inventory along");
            host.enter(State::Preparing, pass.now);
        } else if host.record.takeover.was_inspected {
            host.announce("InspectionSkipped", "The host was inspected before it was restored");
            host.enter(State::Preparing, pass.now);
        } else {
            super::inspecting::enter(host, pass.now);
        }
    })
}
