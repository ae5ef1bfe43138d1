//! `deprovisioning`: undoes what the record says was done, and nothing else.

use crate::{
    api::{ErrorType, State},
    lifecycle::{
        Effect, Power, PowerRequest,
        decision::{Flow, Pass, Retry, Verified, fail},
        power,
        record::Step,
    },
};

pub fn step(pass: Pass, machine: &Verified) -> Flow {
    let host = pass.host;
    let step = host.record.operation.as_ref().map(|operation| operation.step);
    let running = host.record.os.is_some() || host.record.may_have_booted();
    let left_running = running && host.spec.disable_power_off && machine.reading.power != Power::Off;
    if left_running && host.deleted {
        // Taking the CD from under a live system would only crash it.
        return pass.enter(State::Deleting);
    }
    if left_running {
        let message = "deprovisioning a running server with spec.disablePowerOff is not supported yet; unset it";
        return fail(ErrorType::Provisioning, message, Retry::OnChange);
    }
    if running {
        power::reach(pass, machine, PowerRequest::ForceOff)?;
    }
    let from_cd = host.record.runs_from_cd();
    if from_cd || step.is_some_and(|step| step != Step::Eject) {
        pass.require(machine, Effect::EjectCd, "Ejecting the ISO")?;
    }
    if from_cd || matches!(step, Some(Step::Stop | Step::Start)) {
        pass.require(machine, Effect::StopBootingFromCd, "Clearing the boot override")?;
    }
    pass.advance(|host| {
        host.record.os = None;
        host.record.os_in_doubt = false;
        host.record.operation = None;
        host.status.provisioning.image = None;
        host.status.provisioning.custom_deploy = None;
        host.announce("DeprovisioningComplete", "Deprovisioned");
        host.enter(if host.deleted { State::PoweringOffBeforeDelete } else { State::Available }, pass.now);
    })
}
