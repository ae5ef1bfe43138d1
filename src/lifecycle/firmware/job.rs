//! One change, from before it is asked for until it has ended.

use std::ops::ControlFlow::Continue;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{
    Effect,
    kept::{Fault, Flash, FlashResult, Trouble},
    seen, wishes,
};
use crate::{
    api::is_default,
    lifecycle::{
        self, BmcFailure, Cause, Host, baseline,
        decision::{Flow, Pass, Verified},
        host::stamp,
        schedule::after,
        setup::Change,
    },
};

const RETRY_PAUSE: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Job {
    pub change: Change,
    pub stage: Stage,
    /// Of this stage.
    pub since: Timestamp,
    /// The run of the controller that stored it.
    pub run: u32,
    /// A digest of all that was wanted then.
    pub wishes: String,
    /// The component's version, or the links of the volumes, before the change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub before: Vec<String>,
    /// The BMC's tasks that are known not to be this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_tasks: Vec<String>,
    /// Until it has ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    /// The BMC is known to have said yes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub accepted: bool,
    /// The server has been started for it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub started: bool,
    /// When a task that may have taken the place of ours was last seen running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub successor_seen: Option<Timestamp>,
    /// The user has said that none of the BMC's tasks is this one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub all_clear: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Stage {
    /// The request may or may not have been sent.
    Asked,
    Running,
    /// The answer was lost or the task has vanished, and the work may be going on.
    Unseen,
    /// Its effect is yet to show.
    Settling,
    /// It takes effect at a start, and the server has not been seen off since.
    AwaitsStop,
    AwaitsStart,
}

pub(super) enum End<'a> {
    /// With the new version, after a flash.
    Done(&'a str),
    /// The server has not changed, so asking again is safe.
    NotBegun(String),
    Failed(String),
    /// Nobody wants it any more.
    Dropped,
}

impl Job {
    pub fn new(pass: Pass, change: Change, stage: Stage) -> Flow<Self> {
        let objects = seen::objects(pass)?;
        Continue(Self {
            change,
            stage,
            since: pass.now,
            run: objects.run,
            wishes: wishes::digest(pass.host, objects),
            before: Vec::new(),
            other_tasks: Vec::new(),
            task: None,
            accepted: false,
            started: false,
            successor_seen: None,
            all_clear: false,
        })
    }

    pub fn is_staged(&self) -> bool {
        matches!(self.stage, Stage::AwaitsStop | Stage::AwaitsStart)
    }

    pub fn is_raid(&self) -> bool {
        matches!(self.change, Change::CreateVolume { .. } | Change::DeleteVolume { .. })
    }

    pub fn flashes(&self) -> Option<&str> {
        match &self.change {
            Change::Flash { component, .. } => Some(component),
            _ => None,
        }
    }

    pub fn enter(&mut self, stage: Stage, now: Timestamp) {
        (self.stage, self.since) = (stage, now);
    }

    pub fn note_start(&mut self, now: Timestamp) {
        self.started = true;
        self.enter(Stage::Settling, now);
    }

    /// It names no URL, as those can hold tokens.
    pub fn activity(&self) -> String {
        match &self.change {
            Change::Settings(_) => "Changing BIOS settings".into(),
            Change::SecureBoot(on) => format!("Switching Secure Boot {}", if *on { "on" } else { "off" }),
            Change::Flash { component, .. } => format!("Flashing {component}"),
            Change::DeleteVolume { .. } => "Deleting a RAID volume".into(),
            Change::CreateVolume { name, .. } => format!("Creating the RAID volume {name}"),
        }
    }

    /// Stores the job and sends its request. Continues only if it could not.
    pub fn begin<'a>(pass: Pass<'a>, machine: &Verified, change: Change, before: Vec<String>) -> Flow<&'a BmcFailure> {
        let job = Self::new(pass, change.clone(), Stage::Asked)?;
        let other_tasks = match seen::open_tasks(pass)? {
            Ok(tasks) => tasks.clone(),
            Err(failure) => return Continue(failure),
        };
        let effect = lifecycle::Effect::Firmware(Effect { change, asked: job.since });
        pass.perform(machine, effect, &job.activity(), |host| {
            baseline::expect(host, &job.change);
            host.record.firmware.trouble = None;
            host.record.firmware.jobs.push(Self { before, other_tasks, ..job.clone() });
        })
    }

    /// Takes the job out of the record, and leaves there what must be known of it.
    pub fn end(&self, host: &mut Host, end: End, now: Timestamp) {
        let (activity, generation, kept) = (self.activity(), host.generation, &mut host.record.firmware);
        kept.jobs.retain(|job| job != self);
        // A server runs its jobs one after another, so the next one's time begins now.
        kept.jobs.iter_mut().filter(|job| job.stage == Stage::Settling).for_each(|job| job.since = now);
        // Trying at every start would hold up a host that does not need it.
        kept.secure_boot.ours &= !matches!((&self.change, &end), (Change::SecureBoot(false), End::Failed(_)));
        if !matches!(end, End::NotBegun(_)) {
            kept.changes = kept.changes.wrapping_add(1);
        }
        let trouble = |message, retry_at| Some(Trouble { message, wishes: self.wishes.clone(), generation, retry_at });
        let flash = |url: &String, result| Flash { url: url.clone(), at: stamp(now).0, result };
        match (&self.change, end) {
            (Change::Flash { component, url }, End::Done(version)) => {
                kept.flashes.insert(component.clone(), flash(url, FlashResult::Version(version.into())));
                let before = self.before.first().map_or("", String::as_str);
                if before == version {
                    let message = format!(
                        "The BMC reports {component} as flashed, but the version is still {version}; if the image holds \
                         another, the BMC may need a restart"
                    );
                    host.warn("FirmwareUnchanged", message);
                } else {
                    host.announce("FirmwareUpdated", format!("Flashed {component}: {before} → {version}"));
                }
            }
            (Change::Flash { component, url }, End::Failed(cause)) => {
                let message = format!(
                    "{activity} failed: {cause}. It is not tried again: check the BMC, then remove the update from the \
                     HostFirmwareComponents, and add it again to flash once more"
                );
                kept.flashes.insert(component.clone(), flash(url, FlashResult::Failed(message)));
            }
            (Change::Settings(settings), End::Done(_)) => {
                let names: Vec<&str> = settings.keys().map(String::as_str).take(20).collect();
                host.announce("FirmwareSettingsApplied", format!("Changed the BIOS settings {}", names.join(", ")));
            }
            (Change::SecureBoot(on), End::Done(_)) => {
                host.announce("SecureBootChanged", format!("Secure Boot is {}", if *on { "on" } else { "off" }));
            }
            (Change::SecureBoot(_), End::NotBegun(cause) | End::Failed(cause)) => {
                kept.secure_boot.fault = Some(Fault { at: now, message: format!("{activity} failed: {cause}") });
            }
            (_, End::Done(_)) => {}
            (_, End::NotBegun(cause)) => {
                kept.trouble = trouble(format!("{activity} failed: {cause}"), Some(after(now, RETRY_PAUSE)));
            }
            (_, End::Failed(cause)) => {
                let place = if self.is_raid() {
                    "spec.raid.hardwareRAIDVolumes"
                } else {
                    "the HostFirmwareSettings' spec.settings"
                };
                let message =
                    format!("{activity} failed: {cause}. To try again, change {place}, or empty it and set it again");
                kept.trouble = trouble(message, None);
            }
            (_, End::Dropped) => {
                host.warn(
                    "FirmwareWorkAbandoned",
                    format!("{activity} is no longer asked for, and its end is unknown"),
                );
            }
        }
    }
}

/// Under `spec.disablePowerOff` no server is seen off, and a reset stands for the start.
pub(super) fn note_reset(host: &mut Host, now: Timestamp) {
    let staged = host.record.firmware.jobs.iter_mut().filter(|job| job.stage == Stage::AwaitsStop);
    staged.for_each(|job| job.note_start(now));
}

pub(super) fn reset_was_refused(pass: Pass) -> bool {
    matches!(
        pass.seen.performed.last(),
        Some((_, lifecycle::Effect::Restart { .. }, Err(failure))) if failure.cause != Cause::Unanswered
    )
}

/// For a change that could not even be asked for.
pub(super) fn postpone<T>(pass: Pass, message: String) -> Flow<T> {
    let wishes = wishes::digest(pass.host, seen::objects(pass)?);
    let trouble =
        Trouble { message, wishes, generation: pass.host.generation, retry_at: Some(after(pass.now, RETRY_PAUSE)) };
    pass.advance(|host| host.record.firmware.trouble = Some(trouble))
}
