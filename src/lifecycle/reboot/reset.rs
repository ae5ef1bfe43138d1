//! A reboot under `spec.disablePowerOff`. A reset leaves no trace that could be read back, so it is sent at most once,
//! and one whose answer was lost is an error for the user to settle.

use std::ops::ControlFlow::Continue;

use super::{Request, restart, spend};
use crate::{
    api::{ErrorType, names},
    lifecycle::{
        BmcFailure, Cause, Effect,
        decision::{Flow, Pass, Retry, Verified, fail},
    },
};

pub fn send(pass: Pass, machine: &Verified, request: &Request) -> Flow {
    let kind = ErrorType::PowerManagement;
    if pass.host.record.resetting {
        let message = format!(
            "a reset may or may not have reached the server, and is not repeated; remove the annotation {}, and add \
             it again if the server has not restarted",
            names::REBOOT
        );
        return fail(kind, message, Retry::OnChange);
    }
    match answer(pass, request) {
        Some(Err(failure)) => fail(kind, format!("Resetting failed: {failure}"), Retry::BackOff),
        _ => pass.perform(machine, effect(request), "Resetting", |host| host.record.resetting = true),
    }
}

/// Comes before the BMC is read again, which may fail.
pub fn note_answer(pass: Pass) -> Flow {
    if !pass.host.record.resetting {
        return Continue(());
    }
    let Some(request) = Request::of(pass.host).filter(|request| request.plain) else {
        return pass.advance(|host| host.record.resetting = false);
    };
    match answer(pass, &request) {
        Some(Ok(())) => pass.save(|host| {
            host.record.resetting = false;
            host.announce("Reset", format!("The server was reset, for the annotation {}", names::REBOOT));
            restart::forget_doubt(host);
            spend(host);
        }),
        Some(Err(failure)) if failure.cause != Cause::Unanswered => pass.advance(|host| host.record.resetting = false),
        _ => Continue(()),
    }
}

fn effect(request: &Request) -> Effect {
    Effect::Restart { graceful: !request.hard }
}

fn answer<'a>(pass: Pass<'a>, request: &Request) -> Option<Result<(), &'a BmcFailure>> {
    pass.result_of(&effect(request))
}
