//! A DataImage goes in, changes and comes out while a provisioned server is off and about to be started.

use std::ops::ControlFlow::Continue;

use serde::{Deserialize, Serialize};

use super::{Effect, MAX_TEXT, Need, Progress, plain_url};
use crate::{
    api::names,
    identity::Protocol,
    lifecycle::{
        self, Host,
        decision::{Flow, Pass, Verified, observe},
    },
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ImageObject {
    pub url: String,
    pub deleted: bool,
    /// What its status says is in the drive.
    pub attached: Option<String>,
}

/// It outlasts the image, for as long as there is an object whose status might be believed instead.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Drive {
    pub url: String,
    pub progress: Progress,
    /// The object asks for something else than what is there.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    awaits_start: bool,
}

pub fn warning(host: &Host) -> Option<String> {
    let drive = host.record.attachments.drive.as_ref()?;
    let cure = if host.spec.disable_power_off {
        "which spec.disablePowerOff forbids".to_owned()
    } else {
        format!("as by the annotation {}", names::REBOOT)
    };
    match drive.progress.trouble() {
        Some((message, _)) => Some(message.to_owned()),
        None => drive.awaits_start.then(|| format!("the DataImage waits for the server to go off and on, {cure}")),
    }
}

pub fn note_answer(pass: Pass) -> Flow {
    let Some(drive) = &pass.host.record.attachments.drive else { return Continue(()) };
    let Some((effect @ (Effect::Attach { url } | Effect::Detach { url }), result)) = drive.progress.answer(pass) else {
        return Continue(());
    };
    if *url != drive.url {
        return Continue(());
    }
    pass.advance(|host| drive_of(host).progress.note(effect, result, pass.now))
}

pub fn tend(pass: Pass, machine: &Verified) -> Flow {
    let host = pass.host;
    let object = pass.seen.attachments.image.as_ref().and_then(Option::as_ref);
    let mut drive = match (&host.record.attachments.drive, object) {
        (Some(drive), _) => drive.clone(),
        (None, None) => return Continue(()),
        // Metal3 has attached it.
        (None, Some(ImageObject { attached: Some(url), .. })) if url.len() <= MAX_TEXT => {
            Drive { url: url.clone(), progress: Progress::present(), awaits_start: false }
        }
        (None, Some(_)) => Drive::default(),
    };
    let in_use = host.state().is_provisioned() && !host.deleted;
    let wanted = wanted(pass).filter(|_| in_use);
    if !drive.progress.may_be_present() {
        drive = match wanted.map(|url| (url, obstacle(host, machine, url))) {
            Some((_, Some(obstacle))) => {
                Drive { progress: Progress::hindered(&obstacle, &Progress::default()), ..Drive::default() }
            }
            Some((url, None)) if url == drive.url => drive,
            _ => Drive::default(),
        };
    }
    let there = drive.progress.may_be_present().then_some(drive.url.as_str());
    drive.awaits_start = in_use && pass.seen.attachments.image.is_some() && wanted != there;
    let needed = object.is_some() || there.is_some();
    pass.ensure(|host| host.record.attachments.drive = needed.then_some(drive))?;
    // It is not for the server's next user to read.
    if in_use { Continue(()) } else { detach(pass, machine, true) }
}

/// A failure does not keep the server from being started.
pub(in crate::lifecycle) fn before_start(pass: Pass, machine: &Verified) -> Flow {
    let seen = &pass.seen.attachments;
    if seen.image.is_none() || pass.host.record.stranger.is_some() {
        return Continue(());
    }
    if !seen.image_is_fresh {
        return observe(lifecycle::Need::Attachments(Need::DataImage));
    }
    let Some(drive) = &pass.host.record.attachments.drive else { return Continue(()) };
    let wanted = wanted(pass);
    if drive.progress.may_be_present() && wanted != Some(&drive.url) {
        return detach(pass, machine, false);
    }
    let Some(url) = wanted.filter(|url| obstacle(pass.host, machine, url).is_none()) else { return Continue(()) };
    // Also if it was attached before: a BMC that restarts forgets its CDs.
    let effect = Effect::Attach { url: url.to_owned() };
    if !drive.progress.is_due(pass, &effect, false) {
        return Continue(());
    }
    ask(pass, machine, effect, url)
}

fn detach(pass: Pass, machine: &Verified, patient: bool) -> Flow {
    let drive = pass.host.record.attachments.drive.as_ref();
    let Some(drive) = drive.filter(|drive| drive.progress.may_be_present()) else { return Continue(()) };
    let effect = Effect::Detach { url: drive.url.clone() };
    if drive.progress.is_due(pass, &effect, patient) { ask(pass, machine, effect, &drive.url) } else { Continue(()) }
}

fn ask(pass: Pass, machine: &Verified, effect: Effect, url: &str) -> Flow {
    let activity = effect.activity();
    pass.perform(machine, effect.into(), activity, |host| {
        let drive = drive_of(host);
        url.clone_into(&mut drive.url);
        drive.progress.ask();
    })
}

fn wanted<'a>(pass: Pass<'a>) -> Option<&'a str> {
    let object = pass.seen.attachments.image.as_ref()?.as_ref()?;
    (!object.deleted).then_some(&object.url)
}

fn obstacle(host: &Host, machine: &Verified, url: &str) -> Option<String> {
    let booted = host.status.provisioning.image.as_ref().filter(|image| image.is_live_iso());
    let fault = if machine.address.protocol == Protocol::Ipmi {
        "IPMI has no virtual CD; use a Redfish address in spec.bmc.address".to_owned()
    } else if plain_url(url).is_none() {
        format!("its spec.url is not a URL without spaces, of at most {MAX_TEXT} bytes")
    } else if booted.map(|image| &image.url).into_iter().chain(&host.record.iso_mirror).any(|iso| iso == url) {
        "it is the live ISO that the server boots from".to_owned()
    } else {
        return None;
    };
    Some(format!("the DataImage cannot be attached, because {fault}"))
}

fn drive_of(host: &mut Host) -> &mut Drive {
    host.record.attachments.drive.get_or_insert_default()
}
