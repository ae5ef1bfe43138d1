//! The settings and updates that are wanted and not yet there, and the beginning of the next one's job.

use std::ops::ControlFlow::Continue;

use super::{
    Objects, components,
    job::{self, Job, Stage},
    kept::{self, FlashResult},
    proof, seen, settings, survey,
};
use crate::{
    api::{FirmwareUpdate, HostUpdatePolicySpec, UpdateTime},
    lifecycle::{
        Host, baseline,
        decision::{Flow, Pass, Retry, Verified},
        setup::{Change, Settings},
    },
};

/// What may be changed.
#[derive(Clone, Copy)]
pub struct Scope {
    settings: bool,
    updates: bool,
}

impl Scope {
    pub const ALL: Self = Self { settings: true, updates: true };

    pub fn on_reboot(policy: &HostUpdatePolicySpec) -> Self {
        let allows = |time| time == Some(UpdateTime::OnReboot);
        Self { settings: allows(policy.firmware_settings), updates: allows(policy.firmware_updates) }
    }
}

#[derive(Default)]
pub struct Wishes<'a> {
    settings: Settings,
    updates: Vec<&'a FirmwareUpdate>,
    /// The spec names some, and only a reading can tell whether they are valid and new.
    unchecked_settings: bool,
    unchecked_updates: bool,
}

impl<'a> Wishes<'a> {
    /// As far as the objects' status can tell.
    pub fn of(pass: Pass<'a>, scope: Scope) -> Flow<Self> {
        let (objects, kept, mut wishes) = (seen::objects(pass)?, &pass.host.record.firmware, Self::default());
        if let Some(object) = objects.settings.get().filter(|it| scope.settings && !it.spec.settings.is_empty()) {
            (wishes.settings, wishes.unchecked_settings) = (settings::changes(object), settings::is_unchecked(object));
        }
        if let Some(object) = objects.components.get().filter(|it| scope.updates && !it.spec.updates.is_empty()) {
            wishes.updates = components::pending(object, kept);
            wishes.unchecked_updates = components::is_unchecked(object, kept);
        }
        Continue(wishes)
    }

    pub fn is_unchecked(&self) -> bool {
        self.unchecked_settings || self.unchecked_updates
    }

    pub fn is_any(&self) -> bool {
        self.is_unchecked() || !self.settings.is_empty() || !self.updates.is_empty()
    }

    /// Why a flash that is wanted will not be tried again.
    fn failed_flash(&self, host: &'a Host) -> Option<&'a String> {
        self.updates.iter().find_map(|update| {
            let flash = host.record.firmware.flashes.get(&update.component).filter(|flash| flash.url == update.url)?;
            if let FlashResult::Failed(message) = &flash.result { Some(message) } else { None }
        })
    }
}

pub fn digest(host: &Host, objects: &Objects) -> String {
    let settings = objects.settings.get().map(|object| &object.spec.settings).filter(|it| !it.is_empty());
    let updates = objects.components.get().map(|object| &object.spec.updates).filter(|it| !it.is_empty());
    kept::digest(&(settings, updates, host.spec.raid.as_ref().and_then(|raid| raid.hardware_volumes.as_ref())))
}

pub fn still_names(pass: Pass, settings: &Settings) -> Flow<bool> {
    let object = seen::objects(pass)?.settings.get();
    Continue(object.is_some_and(|object| settings.keys().any(|name| object.spec.settings.contains_key(name))))
}

/// Forgets the failures of what is no longer asked for, so that asking again is another try.
pub fn forget_withdrawn(pass: Pass) -> Flow {
    let (objects, kept) = (seen::objects(pass)?, &pass.host.record.firmware);
    if kept.trouble.as_ref().is_some_and(|trouble| trouble.wishes != digest(pass.host, objects)) {
        return pass.advance(|host| host.record.firmware.trouble = None);
    }
    let Some(object) = objects.components.get() else { return Continue(()) };
    let withdrawn = kept.flashes.iter().find(|(component, flash)| {
        let asked = object.spec.updates.iter().any(|it| it.component == **component && it.url == flash.url);
        matches!(flash.result, FlashResult::Failed(_)) && !asked
    });
    match withdrawn {
        Some((component, _)) => pass.advance(|host| drop(host.record.firmware.flashes.remove(component))),
        None => Continue(()),
    }
}

/// The failure that stands in the way of all further changes.
pub fn failure<'a>(pass: Pass<'a>, wishes: &Wishes<'a>) -> Option<(&'a str, Retry)> {
    if let Some(message) = wishes.failed_flash(pass.host) {
        return Some((message, Retry::OnChange));
    }
    let trouble = pass.host.record.firmware.trouble.as_ref()?;
    Some((&trouble.message, trouble.retry_at.map_or(Retry::OnChange, Retry::NotBefore)))
}

pub fn may_try(pass: Pass, wishes: &Wishes) -> bool {
    let edited = pass.host.record.firmware.trouble.as_ref().is_some_and(|it| it.generation != pass.host.generation);
    let is_due = |(_, retry)| matches!(retry, Retry::NotBefore(time) if edited || time <= pass.now);
    !pass.host.deleted && failure(pass, wishes).is_none_or(is_due)
}

/// Whether settings may wait for the same start as a flash. A new BIOS may have other settings, or reset them.
#[derive(Clone, Copy, PartialEq)]
pub enum Starts {
    One,
    AsManyAsNeeded,
}

/// Continues if there is no job to begin before the server has been started.
pub fn begin_next(pass: Pass, machine: &Verified, scope: Scope, starts: Starts) -> Flow {
    let (wishes, jobs) = (Wishes::of(pass, scope)?, &pass.host.record.firmware.jobs);
    if !wishes.is_any() || !may_try(pass, &wishes) || jobs.iter().any(Job::is_raid) {
        return Continue(());
    }
    // From here on, the wishes are those that a fresh reading has left.
    let unread = survey::now(pass, machine)?;
    let needed = [
        unread.versions.filter(|_| wishes.unchecked_updates || !wishes.updates.is_empty()),
        unread.settings.filter(|_| wishes.unchecked_settings || !wishes.settings.is_empty()),
    ];
    if let Some(failure) = needed.into_iter().flatten().next() {
        return job::postpone(pass, format!("Reading the server's firmware failed: {failure}"));
    }
    let update = wishes.updates.iter().find(|it| jobs.iter().all(|job| job.flashes() != Some(&it.component)));
    let settings_wait = jobs.iter().any(|job| starts == Starts::AsManyAsNeeded || job.flashes().is_none());
    if update.is_none() && (wishes.settings.is_empty() || settings_wait) {
        return Continue(());
    }
    if let Some(missing) = proof::missing(pass, machine)? {
        return job::postpone(pass, format!("the firmware is left alone, because {missing}"));
    }
    let failure = match update {
        Some(FirmwareUpdate { component, url }) => {
            let Some(before) = seen::versions(pass, machine)?.ok().and_then(|versions| versions.get(component)) else {
                return job::postpone(
                    pass,
                    format!("{component} is not flashed, as the BMC does not list it just now"),
                );
            };
            let change = Change::Flash { component: component.clone(), url: url.clone() };
            Job::begin(pass, machine, change, vec![before.clone()])?
        }
        None => {
            let bios = seen::bios(pass, machine)?.ok().and_then(Option::as_ref);
            let is_pending = |(name, value)| bios.is_some_and(|bios| bios.pending.get(name) == Some(value));
            // Some BMCs refuse any change while one is pending.
            if wishes.settings.iter().all(is_pending) {
                let job = Job::new(pass, Change::Settings(wishes.settings), Stage::AwaitsStop)?;
                return pass.advance(|host| {
                    baseline::expect(host, &job.change);
                    host.record.firmware.trouble = None;
                    host.record.firmware.jobs.push(job);
                });
            }
            Job::begin(pass, machine, Change::Settings(wishes.settings), Vec::new())?
        }
    };
    job::postpone(pass, format!("Reading the BMC's tasks failed: {failure}"))
}
