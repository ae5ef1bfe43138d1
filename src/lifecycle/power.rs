//! Bringing the power to a wanted state, across passes and restarts.

use std::ops::ControlFlow::Continue;

use jiff::SignedDuration;

use super::{
    Cause, Effect, Host, Outcome, Power, PowerRequest, attachments,
    decision::{Flow, Pass, Retry, Verified, fail, stop},
    firmware,
    reboot::{self, Request},
    record::PowerChange,
    schedule::{after, back_off},
};
use crate::api::names;

const SHUTDOWN_LIMIT: SignedDuration = SignedDuration::from_secs(180);
const SWITCH_LIMIT: SignedDuration = SignedDuration::from_secs(120);
/// How long a request that may or may not have been sent gets to show itself.
const DOUBT: SignedDuration = SignedDuration::from_secs(5);
/// Some BMCs go on showing the old state for a while after saying yes.
const LAG: SignedDuration = SignedDuration::from_secs(30);
const UNANSWERED_SHUTDOWNS: u32 = 3;

/// Comes before the BMC is read again, which may fail.
pub fn note_acceptance(pass: Pass) -> Flow {
    match &pass.host.record.power {
        Some(change) if !change.accepted && pass.result_of(&Effect::Power(change.request)) == Some(Ok(())) => {
            accept(pass, change)
        }
        _ => Continue(()),
    }
}

/// The BMC has said yes to a change that it does not show yet.
pub fn is_under_way(host: &Host) -> bool {
    host.record.power.as_ref().is_some_and(|change| change.accepted)
}

/// We have asked for a start, and cannot see what came of it.
pub fn may_have_started(pass: Pass) -> bool {
    !pass.host.status.powered_on && is_starting(pass.host) && !matches!(pass.seen.reading, Some(Ok(_)))
}

fn is_starting(host: &Host) -> bool {
    host.record.power.as_ref().is_some_and(|change| change.request == PowerRequest::On)
}

/// Consumers fence on `status.poweredOn`, so a machine is "on" until it is certainly off.
pub fn show(pass: Pass, power: Power) -> Flow {
    let host = pass.host;
    let asked = reboot::is_annotated(host);
    let on = power != Power::Off || (asked && is_starting(host));
    let note = |host: &mut Host| (host.status.powered_on, host.record.seen_off) = (on, asked && !on);
    match power {
        Power::Unknown => Continue(()),
        // Somebody is watching for `false` right now.
        _ if asked && on && !host.status.powered_on => pass.save(note),
        _ if (host.status.powered_on, host.record.seen_off) == (on, asked && !on) => Continue(()),
        _ => pass.advance(note),
    }
}

/// Continues once the power is as `spec.online` and the reboot annotations ask.
pub fn follow_online(pass: Pass, machine: &Verified) -> Flow {
    let spec = &pass.host.spec;
    if let Some(request) = Request::of(pass.host) {
        return request.obey(pass, machine);
    }
    if spec.online {
        let about_to_start = machine.reading.power == Power::Off && pass.host.record.power.is_none();
        if about_to_start && pass.host.state().is_provisioned() {
            attachments::before_start(pass, machine)?;
            firmware::before_start(pass, machine)?;
        }
        return reach(pass, machine, PowerRequest::On);
    }
    if spec.disable_power_off && machine.reading.power != Power::Off {
        let message = "spec.online is false, but spec.disablePowerOff forbids powering off; change one of them";
        return fail(pass.host.effect_error(), message, Retry::OnChange);
    }
    reach(pass, machine, PowerRequest::Shutdown)
}

/// Continues once the power is as `wanted` leaves it.
pub fn reach(pass: Pass, machine: &Verified, wanted: PowerRequest) -> Flow {
    let power = machine.reading.power;
    match &pass.host.record.power {
        Some(change) if change.request.goal() == power => finished(pass, change.request),
        Some(change) if change.request.goal() != wanted.goal() => {
            if pass.now < after(change.since, if change.accepted { LAG } else { DOUBT }) {
                return wait(change, LAG);
            }
            pass.advance(|host| host.record.power = None)
        }
        _ if power == wanted.goal() => Continue(()),
        _ if power == Power::Unknown => fail(
            pass.host.effect_error(),
            "the BMC does not say whether the server is on; check the BMC",
            Retry::BackOff,
        ),
        Some(change) if change.request == PowerRequest::Shutdown && wanted == PowerRequest::ForceOff => {
            send(pass, machine, wanted)
        }
        Some(change) => pursue(pass, machine, change),
        None if power == Power::Changing => pass.advance(|host| host.record.power = Some(unsent(pass, wanted, 0))),
        None => send(pass, machine, wanted),
    }
}

fn finished(pass: Pass, request: PowerRequest) -> Flow {
    pass.advance(|host| {
        host.record.power = None;
        if host.state().is_stable() {
            let asked = Request::of(pass.host);
            let what = match request {
                PowerRequest::On => return host.announce("PowerOn", "The server is on"),
                PowerRequest::Shutdown => "The server shut down",
                PowerRequest::ForceOff if asked.as_ref().is_some_and(|asked| asked.hard) => {
                    "The server's power was cut"
                }
                PowerRequest::ForceOff => "The server did not shut down, so its power was cut",
            };
            let why = asked.map(|asked| format!(", for the annotation {}", asked.hold.unwrap_or(names::REBOOT)));
            host.announce("PowerOff", format!("{what}{}", why.unwrap_or_default()));
        }
    })
}

fn pursue(pass: Pass, machine: &Verified, change: &PowerChange) -> Flow {
    let (request, kind) = (change.request, pass.host.effect_error());
    let graceful = request == PowerRequest::Shutdown;
    let changing = machine.reading.power == Power::Changing;
    if let Some(Err(failure)) = pass.result_of(&Effect::Power(request)).filter(|_| !changing && !change.accepted) {
        let refused = failure.cause == Cause::Refused;
        if graceful && refused && change.attempts == 1 {
            return send(pass, machine, PowerRequest::ForceOff);
        }
        // An earlier request may have got through, so the OS is given its full time.
        if graceful && (refused || change.attempts >= UNANSWERED_SHUTDOWNS) {
            return accept(pass, change);
        }
        return fail(kind, format!("{} failed: {failure}", request.activity()), Retry::BackOff);
    }

    let under_way = change.accepted || changing;
    let patience = if under_way { request.limit() } else { DOUBT };
    if pass.now < after(change.since, patience) {
        return wait(change, request.limit());
    }
    if graceful && change.attempts > 0 && under_way {
        return send(pass, machine, PowerRequest::ForceOff);
    }
    match change.timed_out_at {
        None if under_way => pass
            .advance(|host| host.record.power = Some(PowerChange { timed_out_at: Some(pass.now), ..change.clone() })),
        Some(at) if pass.now < after(at, back_off(pass.host.status.error_count) / 2) => {
            let message =
                format!("{} did not take effect within {} s; check the server", request.activity(), patience.as_secs());
            fail(kind, message, Retry::BackOff)
        }
        _ => send(pass, machine, request),
    }
}

fn send(pass: Pass, machine: &Verified, request: PowerRequest) -> Flow {
    let earlier = pass.host.record.power.as_ref().filter(|change| change.request == request);
    let change = unsent(pass, request, earlier.map_or(0, |change| change.attempts).saturating_add(1));
    pass.perform(machine, Effect::Power(request), request.activity(), |host| host.record.power = Some(change))
}

fn accept(pass: Pass, change: &PowerChange) -> Flow {
    pass.advance(|host| host.record.power = Some(PowerChange { accepted: true, ..change.clone() }))
}

fn unsent(pass: Pass, request: PowerRequest, attempts: u32) -> PowerChange {
    PowerChange { request, since: pass.now, attempts, accepted: false, timed_out_at: None }
}

fn wait(change: &PowerChange, limit: SignedDuration) -> Flow {
    stop(Outcome::Wait {
        reason: change.request.activity().into(),
        since: change.since,
        deadline: after(change.since, limit),
    })
}

impl PowerRequest {
    fn goal(self) -> Power {
        if self == Self::On { Power::On } else { Power::Off }
    }

    fn limit(self) -> SignedDuration {
        if self == Self::Shutdown { SHUTDOWN_LIMIT } else { SWITCH_LIMIT }
    }

    fn activity(self) -> &'static str {
        match self {
            Self::On => "Powering on",
            Self::Shutdown => "Shutting down",
            Self::ForceOff => "Powering off",
        }
    }
}
