//! `available`: ready for an image.

use std::ops::ControlFlow::Continue;

use super::{inspecting, preparing};
use crate::{
    api::{ErrorType, State},
    lifecycle::{
        agent,
        decision::{Flow, Pass, Retry, Verified, fail},
        power, slots,
    },
};

pub fn step(pass: Pass, machine: &Verified) -> Flow {
    let host = pass.host;
    // The record is ahead of the status, and `provisioning` knows what to make of it.
    if host.record.operation.is_some() || host.record.os.is_some() {
        return pass.enter(State::Provisioning);
    }
    if inspecting::is_requested(host) {
        return slots::admit(pass, pass.advance(|host| inspecting::enter(host, pass.now)));
    }
    if preparing::is_needed(host) {
        return pass.enter(State::Preparing);
    }
    let attempts = host.status.provisioning_fail_count;
    let given_up = !pass.seen.site.limits.allow_another_attempt(host) && host.spec.wants_provisioning();
    if host.spec.online && host.spec.wants_provisioning() && !given_up {
        let begin = pass.advance(|host| {
            host.announce("ProvisioningStarted", "Provisioning started");
            host.status.last_attempted_image = host.spec.wanted_image().cloned();
            host.enter(State::Provisioning, pass.now);
        });
        return slots::admit(pass, begin);
    }
    idle(pass, machine)?;
    if given_up {
        let field = if host.spec.wanted_image().is_some() { "spec.image" } else { "spec.customDeploy" };
        let message = format!(
            "provisioning failed {attempts} times and has stopped; change or remove {field}, or set \
             status.provisioningFailCount to 0. Last failure: {}",
            host.record.last_failure.as_deref().unwrap_or("not recorded")
        );
        return fail(ErrorType::Provisioning, message, Retry::OnChange);
    }
    Continue(())
}

/// The agent stays up while the server is to be on, because a real server takes minutes to boot.
pub fn idle(pass: Pass, machine: &Verified) -> Flow {
    if !(pass.host.spec.online && agent::is_up(pass, machine)) {
        agent::dismiss(pass, machine)?;
    }
    power::follow_online(pass, machine)
}
