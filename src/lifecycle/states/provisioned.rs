//! `provisioned`: only a change to the spec's image or customDeploy, or deletion, leads out of here.

use std::ops::ControlFlow::{Break, Continue};

use super::provisioning::{self, disk_image};
use crate::{
    api::{ErrorType, Image, State},
    identity::BootMethod,
    lifecycle::{
        CdTarget, Decision, Effect, Host, Power, agent, cd,
        decision::{Flow, Pass, Retry, Verified, fail},
        power, reboot, rules,
    },
};

/// A new consumer and a new image in one write is how a stale claim wipes a live node. That is noted without the BMC,
/// so that separate writes during an outage are not taken for one, and it stays noted until the image is put right.
pub fn note_consumer(pass: Pass) -> Flow {
    let (host, consumer) = (pass.host, pass.host.consumer());
    let Some(os) = host.record.os.as_ref().filter(|_| *host.state() == State::Provisioned) else { return Continue(()) };
    let mut noted = os.clone();
    if !is_withdrawn(host) {
        (noted.consumer, noted.usurper) = (Some(consumer), None);
    } else if !consumer.is_empty() && os.consumer.as_ref().is_some_and(|old| *old != consumer) {
        noted.usurper = Some(consumer);
    }
    if noted == *os { Continue(()) } else { pass.advance(|host| host.record.os = Some(noted)) }
}

pub fn step(pass: Pass, machine: &Verified) -> Flow {
    let host = pass.host;
    let held = match is_withdrawn(host).then(|| may_be_replaced(pass, machine)) {
        None => Continue(()),
        Some(Continue(())) => return pass.advance(|host| host.enter_deprovisioning(pass.now)),
        Some(held @ Break(Decision::Stop(_))) => held,
        Some(next) => return next,
    };
    agent::dismiss(pass, machine)?;
    // Some BMCs keep an override for one boot only. An ISO that ejected itself, as installers do, stays out.
    let about_to_start = host.spec.online
        && machine.reading.power == Power::Off
        && host.record.power.is_none()
        && reboot::Request::of(host).is_none();
    let about_to_reset = host.spec.disable_power_off
        && machine.reading.power != Power::Off
        && !host.record.resetting
        && reboot::Request::of(host).is_some_and(|request| request.hold.is_none());
    if (about_to_start || about_to_reset) && host.record.runs_from_cd() {
        boot_the_iso_again(pass, machine)?;
    }
    power::follow_online(pass, machine)?;
    held
}

fn boot_the_iso_again(pass: Pass, machine: &Verified) -> Flow {
    let (done, activity) = (&pass.host.status.provisioning, "Setting the server to boot from the ISO");
    match &done.image {
        _ if !pass.host.record.iso_by_http => cd::tend(
            pass,
            machine,
            Effect::BootFromCdIfInserted(done.boot_mode.unwrap_or_default(), CdTarget::of(pass.host)),
            activity,
        ),
        Some(image) if image.is_live_iso() && machine.address.boot == BootMethod::UefiHttp => {
            let url = pass.host.record.iso_mirror.as_ref().unwrap_or(&image.url).clone();
            pass.require(machine, Effect::BootFromUrl { url }, activity)
        }
        _ => Continue(()),
    }
}

fn may_be_replaced(pass: Pass, machine: &Verified) -> Flow {
    let spec = &pass.host.spec;
    let usurper = pass.host.record.os.as_ref().and_then(|os| os.usurper.as_ref());
    if let Some(usurper) = usurper.filter(|_| spec.wants_provisioning()) {
        let field =
            if spec.wanted_custom_deploy().is_some() { "spec.customDeploy and spec.image" } else { "spec.image" };
        let message = format!(
            "both the image and the consumer (to {usurper}) were changed while the host was provisioned, so the running \
             system is kept; put the old {field} back, or to erase the system remove {field} and set it again \
             once the host is available"
        );
        return fail(ErrorType::Provisioning, message, Retry::OnChange);
    }
    rules::allow_image(pass)?;
    // A mistake in the next image must not cost the system on the disk.
    if spec.wants_provisioning()
        && pass.host.record.has_used_a_disk()
        && let Err(message) = provisioning::check(pass, machine)
    {
        return fail(ErrorType::Provisioning, message, Retry::OnChange);
    }
    let writes_a_disk = spec.wants_provisioning() && !spec.wanted_image().is_some_and(Image::is_live_iso);
    if writes_a_disk && provisioning::check(pass, machine).is_ok() { disk_image::check(pass) } else { Continue(()) }
}

pub fn is_withdrawn(host: &Host) -> bool {
    let (spec, done) = (&host.spec, &host.status.provisioning);
    let image = done.image.as_ref().filter(|image| !image.url.is_empty());
    let deploy = done.custom_deploy.as_ref().filter(|deploy| !deploy.method.is_empty());
    !spec.wants_provisioning()
        || image.is_some_and(|image| spec.wanted_image().is_none_or(|wanted| wanted.url != image.url))
        || deploy.is_some_and(|deploy| spec.wanted_custom_deploy() != Some(deploy))
}
