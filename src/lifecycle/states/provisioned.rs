//! `provisioned`: only a change to the spec's image, or deletion, leads out of here.

use crate::lifecycle::{
    Effect, Host, Power,
    decision::{Flow, Pass, Verified},
    power,
};

pub fn step(pass: Pass, machine: &Verified) -> Flow {
    let host = pass.host;
    if is_withdrawn(host) {
        return pass.advance(|host| host.enter_deprovisioning(pass.now));
    }
    // Some BMCs keep an override for one boot only. An ISO that ejected itself, as installers do, stays out.
    let about_to_start = host.spec.online && machine.reading.power == Power::Off && host.record.power.is_none();
    if about_to_start && host.record.runs_from_cd() {
        let mode = host.status.provisioning.boot_mode.unwrap_or_default();
        pass.require(machine, Effect::BootFromCdIfInserted(mode), "Setting the server to boot from the ISO")?;
    }
    power::follow_online(pass, machine)
}

fn is_withdrawn(host: &Host) -> bool {
    let (spec, done) = (&host.spec, &host.status.provisioning);
    let image = done.image.as_ref().filter(|image| !image.url.is_empty());
    let deploy = done.custom_deploy.as_ref().filter(|deploy| !deploy.method.is_empty());
    !spec.wants_provisioning()
        || image.is_some_and(|image| spec.wanted_image().is_none_or(|wanted| wanted.url != image.url))
        || deploy.is_some_and(|deploy| spec.wanted_custom_deploy() != Some(deploy))
}
