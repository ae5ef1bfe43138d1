//! `provisioning`: one attempt at a live ISO or a disk image, and what follows if it fails.

pub mod coreos;
pub mod disk_image;
mod launch;
pub mod live_iso;

use crate::{
    api::ErrorType,
    identity::BootMethod,
    lifecycle::{
        agent,
        decision::{Flow, Pass, Retry, Verified, fail},
        record::{DiskStep, Operation, Os, Step},
        rules,
        schedule::{after, back_off},
    },
};

pub fn step(pass: Pass, machine: &Verified) -> Flow {
    let host = pass.host;
    if let Some(os) = &host.record.os {
        return complete(pass, os.clone());
    }
    let operation = host.record.operation.as_ref();
    if !host.spec.wants_provisioning() || operation.is_some_and(|operation| is_withdrawn(pass, machine, operation)) {
        return pass.advance(|host| host.enter_deprovisioning(pass.now));
    }
    if let Err(message) = check(pass, machine) {
        // The error comes first, and stays shown while the power changes.
        if operation.is_none() && host.status.error_type == Some(ErrorType::Provisioning) {
            super::available::idle(pass, machine)?;
        }
        return fail(ErrorType::Provisioning, message, Retry::OnChange);
    }
    let Some(operation) = operation else {
        let operation = Operation::begin(&host.spec);
        let mut mirror = None;
        if operation.image.is_live_iso() {
            mirror = live_iso::mirror(pass, &operation.image)?;
            // The ISO's own reset will do for the agent too.
            if host.spec.disable_power_off {
                pass.ensure(agent::end_boot)?;
            }
            agent::dismiss(pass, machine)?;
        }
        return pass.advance(|host| {
            host.record.iso_mirror = mirror;
            host.record.iso_by_http = is_by_http(machine, &operation);
            host.record.operation = Some(operation);
        });
    };
    if let Some(failed_at) = operation.failed_at {
        let attempts = host.status.provisioning_fail_count;
        let retry_at = after(failed_at, back_off(attempts.saturating_add(1)));
        return match &host.record.last_failure {
            Some(cause) if pass.now < retry_at && pass.seen.site.limits.allow_another_attempt(host) => {
                fail(ErrorType::Provisioning, cause, Retry::NotBefore(retry_at))
            }
            _ => pass.advance(|host| host.enter_deprovisioning(pass.now)),
        };
    }
    match operation.step {
        Step::Cd(step) => live_iso::boot(pass, machine, &operation.image, step)?,
        Step::Disk(step) => disk_image::install(pass, machine, operation, step)?,
    }
    let (image, custom_deploy) = (host.spec.wanted_image().cloned(), host.spec.wanted_custom_deploy().cloned());
    complete(pass, Os { image, custom_deploy, from_cd: operation.image.is_live_iso(), ..Os::default() })
}

fn is_withdrawn(pass: Pass, machine: &Verified, operation: &Operation) -> bool {
    let spec = &pass.host.spec;
    let untouched = operation.step == Step::Disk(DiskStep::Check);
    let scheme_changed = pass.host.record.iso_by_http != is_by_http(machine, operation);
    !operation.is_asked_for(spec) || (untouched && !spec.online) || scheme_changed
}

fn is_by_http(machine: &Verified, operation: &Operation) -> bool {
    operation.image.is_live_iso() && machine.address.boot == BootMethod::UefiHttp
}

fn complete(pass: Pass, os: Os) -> Flow {
    pass.advance(|host| {
        host.announce("ProvisioningComplete", "The server was started from the image");
        host.enter_provisioned(os, pass.now);
    })
}

/// Whether the spec, which asks for something, asks for what can be done here.
pub fn check(pass: Pass, machine: &Verified) -> Result<(), String> {
    rules::raid_fault(pass.host).map_or(Ok(()), Err)?;
    coreos::check(&pass.host.spec)?;
    match pass.host.spec.wanted_image().filter(|image| image.is_live_iso()) {
        Some(image) => live_iso::check(pass.host, &machine.address, image),
        None => disk_image::ramdisk(pass).map(drop),
    }
}
