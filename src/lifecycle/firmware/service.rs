//! Servicing: changes to a provisioned host, within a reboot that it has anyway, if its HostUpdatePolicy allows.
//!
//! Nothing here switches the power, and no failure keeps the server from starting.

use std::ops::ControlFlow::Continue;

use super::{
    job, seen,
    wishes::{self, Scope, Starts, Wishes},
};
use crate::{
    api::ErrorType,
    lifecycle::{
        Power,
        decision::{Flow, Pass, Retry, Verified, fail},
        reboot,
    },
};

/// A provisioned host, of either kind, is off and about to be started.
pub fn before_start(pass: Pass, machine: &Verified) -> Flow {
    wishes::forget_withdrawn(pass)?;
    wishes::begin_next(pass, machine, Scope::on_reboot(&seen::objects(pass)?.policy), Starts::One)
}

/// A host with `spec.disablePowerOff` is never off, so its turn comes before the reset.
pub fn before_reset(pass: Pass, machine: &Verified) -> Flow {
    let host = pass.host;
    let about_to_reset = host.state().is_provisioned()
        && host.spec.disable_power_off
        && machine.reading.power == Power::On
        && !host.record.resetting
        && reboot::Request::of(host).is_some_and(|request| request.hold.is_none());
    if about_to_reset { before_start(pass, machine) } else { Continue(()) }
}

/// A reset that may have been sent counts as the start that staged jobs wait for.
pub fn note_reset(pass: Pass) -> Flow {
    if !pass.host.record.resetting || job::reset_was_refused(pass) {
        return Continue(());
    }
    pass.ensure(|host| job::note_reset(host, pass.now))
}

pub fn report(pass: Pass) -> Flow {
    if !pass.host.state().is_provisioned() {
        return Continue(());
    }
    wishes::forget_withdrawn(pass)?;
    let wishes = Wishes::of(pass, Scope::on_reboot(&seen::objects(pass)?.policy))?;
    match wishes::failure(pass, &wishes).filter(|_| wishes.is_any()) {
        Some((message, Retry::NotBefore(_))) => {
            fail(ErrorType::Servicing, format!("{message}. The next reboot tries again"), Retry::OnChange)
        }
        Some((message, retry)) => fail(ErrorType::Servicing, message, retry),
        None => Continue(()),
    }
}
