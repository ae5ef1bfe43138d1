//! `provisioning`: boots a live ISO. The ISO is attached first, so a wrong URL costs no reboot.

use std::ops::ControlFlow::Continue;

use url::Url;

use crate::{
    api::{BootMode, ErrorType, Image},
    identity::BootMethod,
    lifecycle::{
        Cause, Effect, Host, Power, PowerRequest,
        decision::{Flow, Pass, Retry, Verified, fail},
        power,
        record::{Operation, Os, Step},
        schedule::{after, back_off},
    },
};

pub const MAX_ATTEMPTS: i64 = 5;

pub fn step(pass: Pass, machine: &Verified) -> Flow {
    let host = pass.host;
    if let Some(os) = &host.record.os {
        return complete(pass, os.clone());
    }
    let wanted = host.spec.wanted_image();
    let replaced =
        |begun: &Image| wanted.is_none_or(|wanted| (&wanted.url, wanted.format) != (&begun.url, begun.format));
    let operation = host.record.operation.as_ref();
    if !host.spec.wants_provisioning() || operation.is_some_and(|operation| replaced(&operation.image)) {
        return pass.advance(|host| host.enter_deprovisioning(pass.now));
    }
    let image = match bootable_image(host, machine) {
        Ok(image) => image,
        Err(message) => {
            // The error comes first, and stays shown while the power changes.
            if operation.is_none() && host.status.error_type == Some(ErrorType::Provisioning) {
                power::follow_online(pass, machine)?;
            }
            return fail(ErrorType::Provisioning, message, Retry::OnChange);
        }
    };
    let Some(operation) = operation else {
        let operation = Operation { image: image.clone(), step: Step::Eject, failed_at: None };
        return pass.advance(|host| host.record.operation = Some(operation));
    };
    if let Some(failed_at) = operation.failed_at {
        let attempts = host.status.provisioning_fail_count;
        let retry_at = after(failed_at, back_off(attempts.saturating_add(1)));
        return match &host.record.last_failure {
            Some(cause) if pass.now < retry_at && attempts < MAX_ATTEMPTS => {
                fail(ErrorType::Provisioning, cause, Retry::NotBefore(retry_at))
            }
            _ => pass.advance(|host| host.enter_deprovisioning(pass.now)),
        };
    }

    let move_on = |step| pass.advance(|host| host.record.operation = Some(Operation { step, ..operation.clone() }));
    let attach = || attempt(pass, machine, Effect::InsertCd { url: image.url.clone() }, "Attaching the ISO");
    // A BMC that restarts between two steps forgets its CD and its override, and the server would boot its disk.
    let make_ready = || {
        let mode = host.spec.boot_mode.unwrap_or_default();
        attach()?;
        attempt(pass, machine, Effect::BootFromCd(mode), "Setting the server to boot from the ISO")?;
        pass.ensure(|host| host.status.provisioning.boot_mode = Some(mode))
    };
    match operation.step {
        Step::Eject => {
            attempt(pass, machine, Effect::EjectCd, "Emptying the virtual CD drive")?;
            move_on(Step::Insert)
        }
        Step::Insert => {
            attach()?;
            move_on(Step::Stop)
        }
        Step::Stop => {
            // Some BMCs refuse a boot override while the server is starting up.
            power::reach(pass, machine, PowerRequest::ForceOff)?;
            make_ready()?;
            move_on(Step::Start)
        }
        Step::Start => {
            if machine.reading.power == Power::Off && !host.record.power.as_ref().is_some_and(|change| change.accepted)
            {
                make_ready()?;
            }
            power::reach(pass, machine, PowerRequest::On)?;
            complete(pass, Os { image: Some(image.clone()), custom_deploy: None, from_cd: true })
        }
    }
}

fn complete(pass: Pass, os: Os) -> Flow {
    pass.advance(|host| {
        host.announce("ProvisioningComplete", "The server was started from the image");
        host.enter_provisioned(os, pass.now);
    })
}

/// A refusal ends this attempt and counts towards the limit. Silence is retried in place.
fn attempt(pass: Pass, machine: &Verified, effect: Effect, activity: &str) -> Flow {
    let Err(failure) = pass.once(machine, effect, activity)? else { return Continue(()) };
    let message = format!("{activity} failed: {failure}");
    if failure.cause != Cause::Refused {
        return fail(ErrorType::Provisioning, message, Retry::BackOff);
    }
    pass.advance(|host| {
        host.status.provisioning_fail_count = host.status.provisioning_fail_count.saturating_add(1);
        host.status.last_attempted_image = host.spec.wanted_image().cloned();
        host.record.last_failure = Some(message);
        if let Some(operation) = &mut host.record.operation {
            operation.failed_at = Some(pass.now);
        }
    })
}

fn bootable_image<'a>(host: &'a Host, machine: &Verified) -> Result<&'a Image, String> {
    let spec = &host.spec;
    let Some(image) = spec.wanted_image().filter(|_| spec.wanted_custom_deploy().is_none()) else {
        return Err("spec.customDeploy is not supported yet; remove it".into());
    };
    if !image.is_live_iso() {
        return Err("writing a disk image needs a ramdisk, and none is configured; remove spec.image, or give an ISO \
                    with format: live-iso"
            .into());
    }
    if machine.address.boot != BootMethod::VirtualMedia {
        return Err(format!(
            "provisioning through {}:// needs network boot, which is not supported yet; use redfish-virtualmedia:// \
             in spec.bmc.address",
            machine.address.scheme
        ));
    }
    // The BMC gets the URL as written, so it must be right without a parser's repairs.
    let plain = image.url.contains("://") && !image.url.contains(|c: char| c.is_whitespace() || c.is_control());
    if !plain || !Url::parse(&image.url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
        return Err("spec.image.url must be an http:// or https:// URL, without spaces, that the BMC can reach".into());
    }
    if spec.boot_mode == Some(BootMode::UefiSecureBoot) {
        return Err("spec.bootMode UEFISecureBoot is not supported yet; use UEFI".into());
    }
    if spec.disable_power_off && machine.reading.power != Power::Off && !host.record.may_have_booted() {
        return Err("provisioning a running server with spec.disablePowerOff is not supported yet; unset it".into());
    }
    Ok(image)
}
