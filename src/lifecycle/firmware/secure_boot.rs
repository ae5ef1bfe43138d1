//! Secure Boot follows `spec.bootMode`. Where it is on and no spec ever asked for it, it is left on.

use std::ops::ControlFlow::Continue;

use jiff::SignedDuration;

use super::{job::Job, proof, seen};
use crate::{
    api::{BootMode, ErrorType, State},
    lifecycle::{
        agent,
        decision::{Flow, Pass, Retry, Verified, fail},
        schedule::after,
        setup::Change,
    },
};

/// Longer than one start takes to arrange, so that a refusal is not asked for at each of its steps.
const PAUSE: SignedDuration = SignedDuration::from_secs(60);

/// The server is off, and about to be started in this mode.
pub fn set_secure_boot(pass: Pass, machine: &Verified, mode: BootMode) -> Flow {
    let (host, kept) = (pass.host, &pass.host.record.firmware);
    let on = mode == BootMode::UefiSecureBoot;
    if !on && !kept.secure_boot.ours {
        return pass.ensure(|host| host.record.firmware.secure_boot = Default::default());
    }
    let Some(obstacle) = switch(pass, machine, on)? else { return Continue(()) };
    // The agent says how it was started, and no disk is written if that is not as asked. An ISO does not.
    let live_iso = host.record.operation.as_ref().is_some_and(|operation| operation.image.is_live_iso());
    if on && live_iso && *host.state() == State::Provisioning {
        let message = format!("spec.bootMode is UEFISecureBoot, and the ISO is not started without it: {obstacle}");
        return fail(ErrorType::Provisioning, message, Retry::BackOff);
    }
    Continue(())
}

/// Gives why it is not as wanted, if it is not.
fn switch(pass: Pass, machine: &Verified, on: bool) -> Flow<Option<String>> {
    let kept = &pass.host.record.firmware;
    if kept.jobs.iter().any(|job| job.change == Change::SecureBoot(on)) {
        return Continue(None);
    }
    let state = match seen::secure_boot(pass, machine)? {
        Err(failure) => return Continue(Some(format!("reading Secure Boot failed: {failure}"))),
        Ok(None) if on => {
            return Continue(Some("the BMC has no Secure Boot resource, or no licence for it; use UEFI".into()));
        }
        Ok(state) => state,
    };
    if state.is_none_or(|state| state.enabled == on) {
        pass.ensure(|host| {
            host.record.firmware.secure_boot = super::kept::SecureBoot { ours: on, ..Default::default() }
        })?;
        return Continue(None);
    }
    if let Some(fault) = kept.secure_boot.fault.as_ref().filter(|fault| pass.now < after(fault.at, PAUSE)) {
        return Continue(Some(fault.message.clone()));
    }
    let missing = proof::missing(pass, machine)?;
    pass.ensure(|host| {
        let secure_boot = &mut host.record.firmware.secure_boot;
        secure_boot.put_off = on && missing.is_some();
        secure_boot.ours |= missing.is_none();
    })?;
    if missing.is_some() {
        return Continue(missing);
    }
    if pass.host.deleted {
        return Continue(Some("the host is being deleted".into()));
    }
    let failure = Job::begin(pass, machine, Change::SecureBoot(on), Vec::new())?;
    Continue(Some(format!("reading the BMC's tasks failed: {failure}")))
}

pub fn note(pass: Pass, machine: &Verified) -> Flow {
    let (host, kept) = (pass.host, &pass.host.record.firmware.secure_boot);
    let installed_with_it =
        *host.state() == State::Provisioned && host.status.provisioning.boot_mode == Some(BootMode::UefiSecureBoot);
    if installed_with_it && !kept.ours {
        return pass.advance(|host| host.record.firmware.secure_boot.ours = true);
    }
    // The agent has brought the proof, and is started again to get Secure Boot.
    if kept.put_off && *host.state() == State::Provisioning && proof::missing(pass, machine)?.is_none() {
        return pass.advance(|host| {
            host.record.firmware.secure_boot.put_off = false;
            if !host.record.has_used_a_disk() {
                agent::end_boot(host);
            }
        });
    }
    Continue(())
}
