//! `provisioning`: one attempt at a live ISO or a disk image, and what follows if it fails.

pub mod disk_image;
mod live_iso;

use crate::{
    api::{ErrorType, Image},
    lifecycle::{
        agent,
        decision::{Flow, Pass, Retry, Verified, fail},
        record::{CdStep, DiskStep, Operation, Os, Step},
        schedule::{after, back_off},
    },
};

pub const MAX_ATTEMPTS: i64 = 5;

pub fn step(pass: Pass, machine: &Verified) -> Flow {
    let host = pass.host;
    if let Some(os) = &host.record.os {
        return complete(pass, os.clone());
    }
    let operation = host.record.operation.as_ref();
    if !host.spec.wants_provisioning() || operation.is_some_and(|operation| is_withdrawn(pass, operation)) {
        return pass.advance(|host| host.enter_deprovisioning(pass.now));
    }
    let image = match possible_image(pass, machine) {
        Ok(image) => image,
        Err(message) => {
            // The error comes first, and stays shown while the power changes.
            if operation.is_none() && host.status.error_type == Some(ErrorType::Provisioning) {
                super::available::idle(pass, machine)?;
            }
            return fail(ErrorType::Provisioning, message, Retry::OnChange);
        }
    };
    let Some(operation) = operation else {
        if image.is_live_iso() {
            agent::dismiss(pass, machine)?;
        }
        let step = if image.is_live_iso() { Step::Cd(CdStep::Eject) } else { Step::Disk(DiskStep::Check) };
        let operation =
            Operation { image: image.clone(), step, failed_at: None, digest: None, packed: None, ordered_again: false };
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
    match operation.step {
        Step::Cd(step) => live_iso::boot(pass, machine, image, step)?,
        Step::Disk(step) => disk_image::install(pass, machine, operation, step)?,
    }
    let from_cd = image.is_live_iso();
    complete(pass, Os { image: Some(image.clone()), from_cd, ..Os::default() })
}

fn is_withdrawn(pass: Pass, operation: &Operation) -> bool {
    let (spec, begun) = (&pass.host.spec, &operation.image);
    let untouched = operation.step == Step::Disk(DiskStep::Check);
    let replaced = |wanted: &Image| wanted.url != begun.url || wanted.is_live_iso() != begun.is_live_iso();
    spec.wanted_image().is_none_or(replaced) || (untouched && !spec.online)
}

fn complete(pass: Pass, os: Os) -> Flow {
    pass.advance(|host| {
        host.announce("ProvisioningComplete", "The server was started from the image");
        host.enter_provisioned(os, pass.now);
    })
}

pub fn possible_image<'a>(pass: Pass<'a>, machine: &Verified) -> Result<&'a Image, String> {
    let spec = &pass.host.spec;
    let Some(image) = spec.wanted_image().filter(|_| spec.wanted_custom_deploy().is_none()) else {
        return Err("spec.customDeploy is not supported yet; remove it".into());
    };
    if image.is_live_iso() {
        live_iso::check(pass.host, machine, image)?;
    } else {
        disk_image::ramdisk(pass)?;
    }
    Ok(image)
}
