//! `provisioned`: only a change to the spec's image, or deletion, leads out of here.

use std::ops::ControlFlow::Continue;

use crate::{
    api::{ErrorType, State},
    lifecycle::{
        Effect, Host, Power, agent,
        decision::{Flow, Pass, Retry, Verified, fail},
        power,
    },
};

/// Needs no BMC, so that a change of consumer during an outage is not later taken for part of a swap.
pub fn note_consumer(pass: Pass) -> Flow {
    let (host, consumer) = (pass.host, Some(pass.host.consumer()));
    let outdated = host.record.os.as_ref().is_some_and(|os| os.consumer != consumer);
    if outdated && *host.state() == State::Provisioned && !is_withdrawn(host) {
        return pass.advance(|host| host.record.os.iter_mut().for_each(|os| os.consumer.clone_from(&consumer)));
    }
    Continue(())
}

pub fn step(pass: Pass, machine: &Verified) -> Flow {
    let host = pass.host;
    let held = swap(host);
    if held.is_none() && is_withdrawn(host) {
        return pass.advance(|host| host.enter_deprovisioning(pass.now));
    }
    agent::dismiss(pass, machine)?;
    // Some BMCs keep an override for one boot only. An ISO that ejected itself, as installers do, stays out.
    let about_to_start = host.spec.online && machine.reading.power == Power::Off && host.record.power.is_none();
    if about_to_start && host.record.runs_from_cd() {
        let mode = host.status.provisioning.boot_mode.unwrap_or_default();
        pass.require(machine, Effect::BootFromCdIfInserted(mode), "Setting the server to boot from the ISO")?;
    }
    power::follow_online(pass, machine)?;
    held.map_or(Continue(()), |message| fail(ErrorType::Provisioning, message, Retry::OnChange))
}

/// A new consumer and a new image in one write is how a stale claim wipes a live node.
fn swap(host: &Host) -> Option<String> {
    let (old, new) = (host.record.os.as_ref()?.consumer.as_ref()?, host.consumer());
    let swapped = is_withdrawn(host) && host.spec.wants_provisioning() && !new.is_empty() && new != *old;
    swapped.then(|| {
        format!(
            "both the image and the consumer (from {} to {new}) were changed while the host was provisioned, so the \
             running system is kept; change them back, or to erase it remove spec.image and set it again once the host \
             is available",
            if old.is_empty() { "none" } else { old }
        )
    })
}

fn is_withdrawn(host: &Host) -> bool {
    let (spec, done) = (&host.spec, &host.status.provisioning);
    let image = done.image.as_ref().filter(|image| !image.url.is_empty());
    let deploy = done.custom_deploy.as_ref().filter(|deploy| !deploy.method.is_empty());
    !spec.wants_provisioning()
        || image.is_some_and(|image| spec.wanted_image().is_none_or(|wanted| wanted.url != image.url))
        || deploy.is_some_and(|deploy| spec.wanted_custom_deploy() != Some(deploy))
}
