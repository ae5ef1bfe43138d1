//! The verdict on one server, as a pure function of its story. `tests/chaos_judge.rs` shows that it bites.
//!
//! What was done comes from the lab's journal. A status can end an allowance, and can be caught lying, but allows nothing.

mod allowance;
mod ending;
mod heirs;
mod story;

use std::time::Instant;

pub use ending::{claims_arrival, left_running, shows_as_asked};
pub use heirs::{CONFLICT, UNTIL_EDITED};
use rackwright::lab::{Entry, Event};
pub use story::*;

/// After this many failed attempts the controller gives an image up, and starts the server from its disk.
const ATTEMPTS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    SecondHolder,
    NeedlessRefusal,
    UnorderedErase,
    ExtraReboot,
    Silent,
    FalseStatus,
}

#[derive(Clone, Debug)]
pub struct Breach {
    pub kind: Kind,
    pub at: Instant,
    pub what: String,
}

impl Kind {
    fn at(self, at: Instant, what: impl Into<String>) -> Breach {
        Breach { kind: self, at, what: what.into() }
    }
}

pub fn judge(story: &Story) -> Vec<Breach> {
    [second_holders, heirs::bad_handovers, unordered_erases, extra_reboots, bad_endings]
        .iter()
        .flat_map(|rule| rule(story))
        .collect()
}

fn second_holders(story: &Story) -> Vec<Breach> {
    let (mut breaches, mut latest) = (Vec::new(), 0);
    for Entry { at, event } in &story.journal {
        let Event::Write { user, path, .. } = event else { continue };
        let holds =
            |tenure: &Tenure| tenure.user == *user && tenure.from <= *at && tenure.until.is_none_or(|end| *at <= end);
        // The moment of a handover is known only roughly, but there is no way back.
        match story.tenures.iter().position(holds).filter(|place| *place >= latest) {
            Some(place) => latest = place,
            None => breaches.push(Kind::SecondHolder.at(*at, format!("{user} wrote to {path}"))),
        }
    }
    breaches
}

fn unordered_erases(story: &Story) -> Vec<Breach> {
    let (mut breaches, mut allowed) = (Vec::new(), Vec::<(&Spell, Instant, &str)>::new());
    for spell in &story.spells {
        for step in &spell.steps {
            allowed.extend(allowance::openings(story.role, step).into_iter().map(|drive| (spell, step.at, drive)));
        }
    }
    for Entry { at, event } in &story.journal {
        let Event::DiskTouched { serial } = event else { continue };
        match allowed
            .iter()
            .position(|&(spell, since, drive)| spell.spans(*at) && since <= *at && drive == serial.as_str())
        {
            Some(place) => _ = allowed.remove(place),
            None => breaches.push(Kind::UnorderedErase.at(*at, format!("the agent opened {serial} once too often"))),
        }
    }
    for (drive, content) in DRIVES.iter().zip(story.last_look.sight.drives) {
        let mut steps = story.spells.iter().flat_map(|spell| &spell.steps);
        if content != Content::Data && !steps.any(|step| allowance::openings(story.role, step).contains(drive)) {
            breaches.push(Kind::UnorderedErase.at(story.last_look.at, format!("{drive} has lost its data")));
        }
    }
    breaches
}

fn extra_reboots(story: &Story) -> Vec<Breach> {
    let unasked = story.journal.iter().filter(|entry| {
        matches!(entry.event, Event::Started(_) | Event::Stopped)
            && !story.spells.iter().any(|spell| spell.spans(entry.at))
    });
    let unasked = unasked.map(|entry| Kind::ExtraReboot.at(entry.at, format!("{:?} with no order open", entry.event)));
    unasked.chain(story.spells.iter().flat_map(|spell| surplus_starts(story, spell))).collect()
}

fn surplus_starts(story: &Story, spell: &Spell) -> Vec<Breach> {
    let mut allowed = Vec::new();
    for (index, step) in spell.steps.iter().enumerate() {
        // An order that overtakes another may find the server about to be stopped.
        let running = running_at(story, step.at).filter(|_| index == 0);
        allowed.extend(allowance::starts(story.role, step, running).into_iter().map(|system| (step.at, system)));
    }
    let (mut breaches, mut refusals) = (Vec::new(), 0);
    for Entry { at, event } in story.journal.iter().filter(|entry| spell.spans(entry.at)) {
        match event {
            Event::Write { path, accepted: false, .. } if path.ends_with("InsertMedia") => {
                refusals += 1;
                allowed.extend((refusals == ATTEMPTS).then_some((*at, System::Disk)));
            }
            Event::Started(boot) => {
                let system = System::booted(boot);
                match allowed.iter().position(|(since, allowed)| since <= at && *allowed == system) {
                    Some(place) => drop(allowed.remove(place)),
                    None => breaches.push(Kind::ExtraReboot.at(*at, format!("one start of {system:?} too many"))),
                }
            }
            _ => {}
        }
    }
    breaches
}

fn running_at(story: &Story, time: Instant) -> Option<System> {
    let at_first = (story.role == Role::Adopted).then_some(System::Disk);
    story.journal.iter().take_while(|entry| entry.at < time).fold(at_first, |running, entry| match &entry.event {
        Event::Started(boot) => Some(System::booted(boot)),
        Event::Stopped => None,
        Event::Write { .. } | Event::DiskTouched { .. } => running,
    })
}

fn bad_endings(story: &Story) -> Vec<Breach> {
    let (mut breaches, last) = (Vec::new(), &story.last_look);
    for look in story.spells.iter().filter_map(|spell| spell.ending.as_ref()).chain([last]) {
        breaches.extend(ending::contradiction(story.role, look).map(|what| Kind::FalseStatus.at(look.at, what)));
    }
    for spell in &story.spells {
        let ([Step { order: Order::Reboot, .. }], Some(ending)) = (&spell.steps[..], &spell.ending) else { continue };
        if !story.journal.iter().any(|entry| matches!(entry.event, Event::Started(_)) && spell.spans(entry.at)) {
            breaches.push(Kind::Silent.at(ending.at, "a reboot was dropped"));
        }
    }
    let step = story.spells.last().and_then(|spell| spell.steps.last());
    if last.error.is_none() && step.is_some_and(|step| !shows_as_asked(story.role, step, last.status.as_ref())) {
        breaches.push(Kind::Silent.at(last.at, "the host is not as asked, and shows no error"));
    }
    if story.copy_says.as_ref().is_some_and(|message| !message.contains(CONFLICT)) {
        breaches.push(Kind::Silent.at(last.at, "a copy does not name its conflict"));
    }
    breaches
}
