//! The resets that stand in for a power cut under `spec.disablePowerOff`.
//!
//! A reset leaves no trace that could be read back, and a second could break a system's first start. So one whose
//! answer was lost is taken to have arrived, and the doubt is shown.

use std::ops::ControlFlow::Continue;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{
    api::names,
    lifecycle::{
        Cause, Effect, Host, Power, PowerRequest,
        decision::{Flow, Pass, Retry, Verified, fail},
        power,
        schedule::after,
    },
};

const RESET: Effect = Effect::Restart { graceful: false };
/// By then a system that has not come up has been missed.
const DOUBT_SHOWN: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reset {
    Owed(Purpose),
    /// Or not: this is stored first.
    Sent(Purpose),
    Accepted(Purpose),
    /// The work has gone on without knowing.
    InDoubtSince(Timestamp),
}

/// Keeps what is left of work that was given up from counting for other work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Purpose {
    /// To boot what the server has been set to boot.
    Start,
    StopAgent,
    StopSystem,
}

/// The first half of a restart. Continues once the server is off, or, if it must stay on, at rest.
/// The caller then sets what it boots, and stores its next step together with [`owe`].
pub fn wind_down(pass: Pass, machine: &Verified) -> Flow {
    match (pass.host.spec.disable_power_off, machine.reading.power, &pass.host.record.power) {
        (false, ..) => power::reach(pass, machine, PowerRequest::ForceOff),
        (true, Power::Off, None) => Continue(()),
        (true, Power::Off, Some(change)) if change.request != PowerRequest::On => {
            pass.advance(|host| host.record.power = None)
        }
        (true, ..) => power::reach(pass, machine, PowerRequest::On),
    }
}

pub fn owe(host: &mut Host, machine: &Verified) {
    host.record.reset = (machine.reading.power != Power::Off).then_some(Reset::Owed(Purpose::Start));
}

/// The server still runs what it ran before, although the record's step says that it was started.
pub fn is_owed(host: &Host) -> bool {
    host.record.reset == Some(Reset::Owed(Purpose::Start))
}

/// The second half. Continues once the server is on, having started afresh. `make_ready` comes just before the start,
/// because a BMC that restarts between two steps forgets its CD and its override.
pub fn start(pass: Pass, machine: &Verified, make_ready: impl FnOnce() -> Flow) -> Flow {
    let (host, off) = (pass.host, machine.reading.power == Power::Off);
    if is_owed(host) && !host.spec.disable_power_off {
        power::reach(pass, machine, PowerRequest::ForceOff)?;
    }
    if is_owed(host) || (off && !power::is_under_way(host)) {
        make_ready()?;
    }
    if let Some(Reset::Owed(Purpose::Start) | Reset::Sent(Purpose::Start) | Reset::Accepted(Purpose::Start)) =
        host.record.reset
    {
        once(pass, machine, Purpose::Start)?;
        return pass.advance(|host| close(host, machine, pass.now));
    }
    power::reach(pass, machine, PowerRequest::On)
}

/// Continues once the server is off, or a reset may have gone out. The caller must [`close`] it with its next step.
pub fn once(pass: Pass, machine: &Verified, purpose: Purpose) -> Flow {
    let sent = matches!(pass.host.record.reset, Some(Reset::Sent(old) | Reset::Accepted(old)) if old == purpose);
    if sent || machine.reading.power == Power::Off {
        return Continue(());
    }
    match pass.result_of(&RESET) {
        Some(Err(failure)) if failure.cause != Cause::Unanswered => {
            fail(pass.host.effect_error(), format!("Resetting failed: {failure}"), Retry::BackOff)
        }
        _ => pass.perform(machine, RESET, "Resetting", |host| host.record.reset = Some(Reset::Sent(purpose))),
    }
}

pub fn close(host: &mut Host, machine: &Verified, now: Timestamp) {
    host.record.reset = match host.record.reset.filter(|_| machine.reading.power != Power::Off) {
        Some(Reset::Sent(_)) => {
            // A host that is being deleted will not be there to show it.
            host.warn("Reset", "A reset may or may not have reached the server, and is not repeated");
            Some(Reset::InDoubtSince(now))
        }
        earlier @ Some(Reset::InDoubtSince(_)) => earlier,
        _ => None,
    };
}

/// Comes before the BMC is read again, which may fail.
pub fn note_answer(pass: Pass) -> Flow {
    let host = pass.host;
    let note = |reset| pass.advance(|host| host.record.reset = reset);
    match (host.record.reset, pass.result_of(&RESET)) {
        (Some(Reset::Sent(purpose)), Some(Ok(()))) => note(Some(Reset::Accepted(purpose))),
        (Some(Reset::Sent(purpose)), Some(Err(failure))) if failure.cause != Cause::Unanswered => {
            note(Some(Reset::Owed(purpose)))
        }
        (Some(Reset::InDoubtSince(since)), _) => {
            let agent_came = host.record.agent.as_ref().is_some_and(|boot| !boot.over && boot.instance.is_some());
            let settled = agent_came || !host.status.powered_on || pass.now >= after(since, DOUBT_SHOWN);
            if settled { note(None) } else { Continue(()) }
        }
        _ => Continue(()),
    }
}

impl Host {
    /// For a reset, of either kind, that was stored as sent and certainly was not.
    pub fn take_back_reset(&mut self) {
        match self.record.reset {
            _ if self.record.resetting => self.record.resetting = false,
            Some(Reset::Sent(purpose)) => self.record.reset = Some(Reset::Owed(purpose)),
            _ => {}
        }
    }
}

pub fn forget_doubt(host: &mut Host) {
    host.record.reset.take_if(|reset| matches!(reset, Reset::InDoubtSince(_)));
}

pub fn warning(host: &Host) -> Option<String> {
    let value = if host.state().is_provisioned() { "" } else { " with {\"force\": true}" };
    matches!(host.record.reset, Some(Reset::InDoubtSince(_))).then(|| {
        format!(
            "a reset may or may not have reached the server, and is not repeated; if the server has not restarted, add \
             the annotation {}{value}",
            names::REBOOT
        )
    })
}
