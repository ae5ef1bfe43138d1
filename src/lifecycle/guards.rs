//! Rules that apply in every state, before the BMC is involved.

use std::ops::ControlFlow::Continue;

use serde_json::Value;

use super::{
    Host, Outcome, agent,
    decision::{Flow, Pass, Retry, fail, stop},
    deletion,
};
use crate::api::{ErrorType, State, names};

pub fn paused(pass: Pass) -> Flow {
    if pass.host.annotation(names::PAUSED).is_some() { stop(Outcome::Leave) } else { Continue(()) }
}

/// Consumers fence on `status.poweredOn` even where no BMC has ever answered.
pub fn said_to_run(pass: Pass) -> Flow {
    let host = pass.host;
    let unread =
        matches!(host.state(), State::New | State::Unmanaged | State::Registering) && host.record.claim.is_none();
    if host.spec.externally_provisioned && unread && !host.status.powered_on {
        return pass.advance(|host| host.status.powered_on = true);
    }
    Continue(())
}

/// Acting on a host that we only half understand could do anything, so it is left as it is.
pub fn readable(pass: Pass) -> Flow {
    let host = pass.host;
    let Some(defect) = defect(host) else { return Continue(()) };
    match (host.deleted, host.has_finalizer) {
        (true, true) => match Detachment::of(host) {
            Some(detachment) if detachment.delays_deletion() => stop(Outcome::Detached),
            None if deletion::must_wait(pass) => fail(host.access_error(), defect, Retry::OnChange),
            _ => stop(Outcome::Release),
        },
        (true, false) => stop(Outcome::Leave),
        (false, _) => fail(host.access_error(), defect, Retry::OnChange),
    }
}

pub fn defect(host: &Host) -> Option<String> {
    match (&host.defect, host.state()) {
        (None, State::Unknown(state)) => {
            Some(format!("status.provisioning.state is \"{state}\", which is no known state; correct it"))
        }
        (defect, _) => defect.clone(),
    }
}

pub struct Detachment {
    force: bool,
    delay: bool,
}

impl Detachment {
    pub fn of(host: &Host) -> Option<Self> {
        // Each key by itself, so that a mistake in one does not undo the other.
        let options: Value = serde_json::from_str(host.annotation(names::DETACHED)?).unwrap_or_default();
        Some(Self { force: options["force"] == true, delay: options["deleteAction"] == "delay" })
    }

    pub fn delays_deletion(&self) -> bool {
        self.delay
    }
}

pub fn detached(pass: Pass) -> Flow {
    let host = pass.host;
    if !Detachment::of(host).is_some_and(|detachment| detachment.force || host.deleted || host.state().is_stable()) {
        return Continue(());
    }
    // Resumed later, an old request to shut down would count as ignored and be forced.
    pass.ensure(|host| {
        host.record.power = None;
        host.record.forget_idle_disks();
        // The agent stops once its token is refused, and the work begins again when the host is attached.
        if !host.state().is_stable() {
            agent::end_boot(host);
        }
    })?;
    stop(Outcome::Detached)
}

pub fn managed(pass: Pass) -> Flow {
    let host = pass.host;
    match (host.state(), host.spec.has_bmc()) {
        (State::New | State::Unmanaged, true) => pass.enter(State::Registering),
        (State::New | State::Registering, false) if host.record.claim.is_none() => pass.advance(|host| {
            host.announce("Discovered", "The host has no BMC details, so it is not managed");
            host.enter(State::Unmanaged, pass.now);
        }),
        (State::New, false) => pass.enter(State::Registering),
        (State::Unmanaged, false) => stop(Outcome::Unmanaged),
        // The status of a host that was being deleted, restored onto one that is not.
        (State::PoweringOffBeforeDelete | State::Deleting, _) if !host.deleted => pass.enter(State::Registering),
        _ => Continue(()),
    }
}

/// Failed attempts count against one image only, and not against whoever claims the host next.
pub fn image_changed(pass: Pass) -> Flow {
    let host = pass.host;
    let changed = match &host.status.last_attempted_image {
        Some(attempted) => Some(attempted) != host.spec.wanted_image(),
        // The attempts were at spec.customDeploy alone.
        None => {
            host.status.provisioning_fail_count > 0
                && host.record.last_failure.is_some()
                && (host.spec.wanted_image().is_some() || host.spec.wanted_custom_deploy().is_none())
        }
    };
    if !changed {
        return Continue(());
    }
    pass.advance(|host| {
        host.forget_failed_attempts();
        if host.status.error_type == Some(ErrorType::Provisioning) {
            host.clear_error();
        }
    })
}
