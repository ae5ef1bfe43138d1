//! The work of `preparing`: updates, then settings, then RAID, with as many restarts as they need.

use std::ops::ControlFlow::Continue;

pub use super::raid::is_pending as is_raid_pending;
use super::{
    job::{self, End, Stage},
    raid, survey,
    wishes::{self, Scope, Starts, Wishes},
};
use crate::{
    api::{ErrorType, State, names},
    lifecycle::{
        Host, Power, PowerRequest, agent,
        decision::{Flow, Pass, Retry, Verified, fail},
        disks::cleaning,
        power,
        reboot::{
            self,
            restart::{Purpose, Reset},
        },
        states::inspecting,
    },
};

/// Comes before an available host's own rules, so that it is not provisioned with the old firmware.
pub fn enter_if_wanted(pass: Pass, machine: &Verified) -> Flow {
    let host = pass.host;
    let leaving = host.spec.externally_provisioned || inspecting::is_requested(host);
    if *host.state() != State::Available || has_a_system(host) || leaving {
        return Continue(());
    }
    wishes::forget_withdrawn(pass)?;
    if !Wishes::of(pass, Scope::ALL)?.is_any() {
        return Continue(());
    }
    survey::now(pass, machine)?;
    pass.enter(State::Preparing)
}

/// The record may be ahead of the status.
fn has_a_system(host: &Host) -> bool {
    host.record.os.is_some() || host.record.operation.is_some()
}

/// Continues when all is done, or with the failure that has stopped the work.
pub fn prepare<'a>(pass: Pass<'a>, machine: &Verified) -> Flow<Option<(&'a str, Retry)>> {
    let (host, kept) = (pass.host, &pass.host.record.firmware);
    if has_a_system(host) {
        return Continue(None);
    }
    wishes::forget_withdrawn(pass)?;
    let wishes = Wishes::of(pass, Scope::ALL)?;
    let has_work = wishes.is_any() || raid::is_pending(host);
    if has_work && wishes::may_try(pass, &wishes) {
        // A shutdown that is under way would strike in the middle of a task.
        if let Some(change) = &host.record.power {
            power::reach(pass, machine, change.request)?;
        }
        wishes::begin_next(pass, machine, Scope::ALL, Starts::AsManyAsNeeded)?;
        if kept.jobs.is_empty() {
            raid::begin_next(pass, machine)?;
        }
    }
    if !kept.jobs.is_empty() {
        restart(pass, machine)?;
    }
    if let Some(failure) = wishes::failure(pass, &wishes).filter(|_| has_work) {
        return Continue(Some(failure));
    }
    if kept.rebuild.is_some() {
        // It knows the disks as they were.
        agent::dismiss(pass, machine)?;
    }
    pass.ensure(|host| (host.record.firmware.rebuild, host.record.firmware.trouble) = (None, None))?;
    Continue(None)
}

/// For a host that is being deleted. What is staged would run at somebody else's start, unguarded, so it is run now,
/// unless that would restart a system, or start one that is to stay off.
pub fn wind_up(pass: Pass, machine: &Verified) -> Flow {
    let host = pass.host;
    let Some(job) = host.record.firmware.jobs.first() else { return Continue(()) };
    let is_ours = match host.state() {
        State::Preparing => true,
        State::Provisioned => {
            let will_be_started = host.spec.online || cleaning::is_owed(host, &pass.seen.site);
            machine.reading.power == Power::Off && will_be_started && !host.spec.externally_provisioned
        }
        _ => false,
    };
    if is_ours && reboot::Request::of(host).is_none() {
        return restart(pass, machine);
    }
    pass.advance(|host| job.end(host, End::Dropped, pass.now))
}

/// `follow` takes over as soon as the server has started.
fn restart(pass: Pass, machine: &Verified) -> Flow {
    if let Some(request) = reboot::Request::of(pass.host) {
        request.obey(pass, machine)?;
        let hold = request.hold.unwrap_or(names::REBOOT);
        let message = format!("preparing waits, because the annotation {hold} holds the server off; remove it");
        return fail(ErrorType::Preparation, message, Retry::OnChange);
    }
    let must_stop = pass.host.record.firmware.jobs.iter().any(|job| job.stage == Stage::AwaitsStop);
    if must_stop && pass.host.spec.disable_power_off {
        // A reset of its own would set off what is staged, and ours would strike that.
        pass.ensure(agent::end_boot)?;
    }
    agent::dismiss(pass, machine)?;
    if must_stop {
        if pass.host.spec.disable_power_off {
            return reboot::restart::once(pass, machine, Purpose::Start);
        }
        power::reach(pass, machine, PowerRequest::ForceOff)?;
    }
    power::reach(pass, machine, PowerRequest::On)
}

/// A reset that may have been sent counts as the start: a second could strike the work that the first has set off.
pub fn note_reset(pass: Pass) -> Flow {
    let record = &pass.host.record;
    let sent = matches!(record.reset, Some(Reset::Sent(Purpose::Start) | Reset::Accepted(Purpose::Start)));
    if record.firmware.jobs.is_empty() || !sent || job::reset_was_refused(pass) {
        return Continue(());
    }
    pass.ensure(|host| {
        // In other states it belongs to the work that has sent it.
        if *host.state() == State::Preparing {
            host.record.reset = None;
        }
        job::note_reset(host, pass.now);
    })
}
