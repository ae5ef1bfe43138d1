//! A copy that outlives its holder takes the server over by itself, unless a running system was left behind.

use std::time::Instant;

use rackwright::lab::Event;

use super::{Breach, Kind, Order, Story, System, Tenure, running_at};

pub const CONFLICT: &str = "conflicts with existing node";
pub const UNTIL_EDITED: &str = "stays refused until edited";
/// A deletion that gives up here leaves the system on record, even if the server is off by then.
const NOT_DEPROVISIONED: &str = "deletion waits to deprovision";

pub fn bad_handovers(story: &Story) -> Vec<Breach> {
    let mut breaches = Vec::new();
    for tenure in &story.tenures {
        let Some(inheritance) = &tenure.inheritance else { continue };
        let by_the_heir = |event: &Event| matches!(event, Event::Write { user, .. } if *user == tenure.user);
        if let Some(first) = story.journal.iter().find(|entry| by_the_heir(&entry.event))
            && inheritance.edited.is_none_or(|edit| first.at < edit)
            && runs_the_old_system(story, tenure, first.at)
        {
            let what = format!("{} took a running system over without an edit", tenure.user);
            breaches.push(Kind::SecondHolder.at(first.at, what));
        }
        if let Some(edit) = inheritance.edited
            && !runs_the_old_system(story, tenure, edit)
            && !inheritance.parting_error.as_ref().is_some_and(|error| error.contains(NOT_DEPROVISIONED))
        {
            let what = format!("{} asked for an edit, though nothing was left behind", tenure.user);
            breaches.push(Kind::NeedlessRefusal.at(edit, what));
        }
    }
    let last = &story.last_look;
    if last.error.as_ref().is_some_and(|error| error.contains(CONFLICT) || error.contains(UNTIL_EDITED)) {
        breaches.push(Kind::NeedlessRefusal.at(last.at, "the rightful holder is still refused"));
    }
    breaches
}

fn runs_the_old_system(story: &Story, heir: &Tenure, time: Instant) -> bool {
    match running_at(story, time) {
        Some(System::Iso(_)) => true,
        // An idle server starts from its disk too, so this is sure only of a host that was provisioned and at rest.
        Some(System::Disk) => {
            let first = story.spells.iter().find(|spell| spell.spans(heir.from)).and_then(|spell| spell.steps.first());
            first.is_some_and(|step| step.order == Order::Delete && step.before.has_disk_image())
        }
        Some(System::Agent | System::Other) | None => false,
    }
}
