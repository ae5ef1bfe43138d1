//! From a deletion timestamp to a released finalizer. No fault keeps a host here for long, unless it
//! would leave data behind that was to be erased, or a BMC in the middle of a task.

use std::ops::ControlFlow::Continue;

use jiff::SignedDuration;

use super::{
    Decision, Failure, Outcome, PowerRequest, agent, conditions,
    decision::{Flow, Pass, Retry, Verified, fail, stop},
    disks::cleaning,
    guards::Detachment,
    power,
    schedule::after,
    site::Obstacle,
    states,
};
use crate::api::{ErrorType, State, names};

/// Failures in a row after which the machine is left as it is.
const ATTEMPTS: i64 = 4;
const WAITER_PATIENCE: SignedDuration = SignedDuration::from_secs(10);

pub fn begin(pass: Pass) -> Flow {
    let host = pass.host;
    if !host.deleted {
        return Continue(());
    }
    if !host.has_finalizer {
        return stop(Outcome::Leave);
    }
    let detachment = Detachment::of(host);
    let refused = !pass.seen.verdict.conflicts.is_empty()
        || pass.seen.verdict.abandoned_by.is_some()
        || host.record.refusal.as_ref().is_some_and(|refusal| refusal.until_edited.is_some());
    match host.state() {
        State::Deleting => release(pass),
        _ if detachment.as_ref().is_some_and(Detachment::delays_deletion) => Continue(()),
        state if detachment.is_some() || refused || !state.is_past_registering() => pass.enter(State::Deleting),
        // The work is finished by the state that began it.
        _ if host.record.firmware.is_at_work() => Continue(()),
        State::Provisioning | State::Provisioned if host.spec.externally_provisioned => {
            pass.advance(|host| states::externally_provisioned::enter(host, pass.now))
        }
        State::Provisioning | State::Provisioned => pass.advance(|host| host.enter_deprovisioning(pass.now)),
        State::Deprovisioning => match pass.seen.site.ramdisk_for(host) {
            Err(obstacle) if obstacle != Obstacle::NoRamdisk && cleaning::is_wanted(host) => {
                fail(ErrorType::Provisioning, obstacle.to_string(), Retry::OnChange)
            }
            _ => Continue(()),
        },
        State::PoweringOffBeforeDelete => Continue(()),
        _ => pass.enter(State::PoweringOffBeforeDelete),
    }
}

pub fn power_off(pass: Pass, machine: &Verified) -> Flow {
    // A server that has shown itself to be somebody else's keeps its power.
    if !pass.host.spec.disable_power_off && pass.host.record.stranger.is_none() {
        power::reach(pass, machine, PowerRequest::ForceOff)?;
    }
    agent::dismiss(pass, machine)?;
    pass.enter(State::Deleting)
}

/// Once this host is gone, its waiters' own records are the only account of whether it left an OS.
fn release(pass: Pass) -> Flow {
    let Some(waiter) = &pass.seen.uninformed_waiter else { return stop(Outcome::Release) };
    let since = conditions::deleting_since(pass.host).unwrap_or(pass.now);
    let deadline = after(since, WAITER_PATIENCE);
    if pass.now >= deadline {
        return stop(Outcome::Release);
    }
    let reason =
        format!("Waiting for the duplicate {} to note this host's departure", waiter.seen_from(&pass.host.name));
    stop(Outcome::Wait { reason, since, deadline })
}

/// Whether no failure is a reason to let the host go.
pub fn must_wait(pass: Pass) -> bool {
    duty(pass).is_some()
}

/// Completes "deletion waits …".
fn duty(pass: Pass) -> Option<&'static str> {
    let (host, record) = (pass.host, &pass.host.record);
    if record.firmware.is_at_work() || record.firmware.has_task() {
        return Some("for a task of the BMC");
    }
    let installed = matches!(host.state(), State::Provisioning | State::Provisioned | State::Deprovisioning);
    (installed && pass.seen.site.ramdisk.is_some() && cleaning::is_wanted(host)).then_some("to clean the disks")
}

pub fn after_failure(pass: Pass, failure: Failure) -> Decision {
    let host = pass.host;
    if let Some(duty) = duty(pass) {
        let message = format!(
            "deletion waits {duty} (the annotation {} lets the host go as it is): {}",
            names::DETACHED,
            failure.message
        );
        return Decision::Stop(Outcome::Fail(Failure { message, ..failure }));
    }
    let step = if *host.state() == State::Deprovisioning { "deprovision" } else { "power off" };
    if pass.seen.retry_due && host.status.error_count >= ATTEMPTS - 1 {
        return Decision::Advance(pass.changed(|host| {
            let message = format!("Could not {step} the server, which may still be running: {}", failure.message);
            host.warn("DeletedWithoutCleanup", message);
            host.enter(State::Deleting, pass.now);
        }));
    }
    let message =
        format!("deletion waits to {step} the server, and gives up after {ATTEMPTS} tries: {}", failure.message);
    Decision::Stop(Outcome::Fail(Failure { message, retry: Retry::BackOff, ..failure }))
}
