//! The table, and the evidence for each breach.

use std::{collections::BTreeMap, fmt::Display, fs, path::Path};

use rackwright::lab::Event;

use crate::{
    judge::{Breach, Kind, Order, Story, left_running},
    run::clock,
};

const BREACHES: [(Kind, &str); 6] = [
    (Kind::SecondHolder, "Writes by a second holder"),
    (Kind::NeedlessRefusal, "Needless refusals"),
    (Kind::UnorderedErase, "Unordered erases"),
    (Kind::ExtraReboot, "Extra reboots"),
    (Kind::Silent, "Hosts that are not as asked and do not say why"),
    (Kind::FalseStatus, "Statuses that the server belies"),
];
const ORDERS: [&str; 8] = ["enrol", "inspect", "live ISO", "disk image", "deprovision", "power", "reboot", "delete"];

#[derive(Default)]
pub struct Table {
    rows: Vec<String>,
    pub failed: bool,
}

impl Table {
    fn note(&mut self, what: &str, count: impl Display) {
        self.rows.push(format!("| {what} | {count} | |"));
    }

    fn demand(&mut self, what: &str, count: impl Display, met: bool) {
        self.rows.push(format!("| {what} | {count} | {} |", if met { "ok" } else { "**failed**" }));
        self.failed |= !met;
    }

    pub fn wants_some(&mut self, what: &str, count: usize) {
        self.demand(what, count, count > 0);
    }

    pub fn wants_none(&mut self, what: &str, count: usize) {
        self.demand(what, count, count == 0);
    }

    /// A controller that does nothing breaks no rule.
    pub fn add_work(&mut self, stories: &[Story]) {
        let spells = stories.iter().flat_map(|story| &story.spells);
        let done: Vec<_> = spells.clone().filter_map(|spell| spell.ending.as_ref().and(spell.steps.last())).collect();
        let counts = ORDERS.map(|name| (name, done.iter().filter(|step| name_of(step.order) == name).count()));
        let listed = counts.map(|(name, count)| format!("{name} {count}")).join(", ");
        self.demand("Orders carried out", listed, counts.iter().all(|(_, count)| *count > 0));
        self.note("Orders overtaken by the next", spells.map(|spell| spell.steps.len() - 1).sum::<usize>());
        let heirs = stories.iter().flat_map(|story| &story.tenures).filter_map(|tenure| tenure.inheritance.as_ref());
        self.note("Copies that outlived their holder", heirs.clone().count());
        self.note("Of those, edited because they stayed refused", heirs.filter(|heir| heir.edited.is_some()).count());

        let count = |wanted: fn(&Event) -> bool| {
            stories.iter().flat_map(|story| &story.journal).filter(|entry| wanted(&entry.event)).count()
        };
        let writes = count(|event| matches!(event, Event::Write { .. }));
        let starts = count(|event| matches!(event, Event::Started(_)));
        let opened = count(|event| matches!(event, Event::DiskTouched { .. }));
        let listed = format!("{writes} BMC writes, {starts} starts, {opened} drives opened");
        self.demand("In the lab's journal", listed, writes > 0 && starts > 0 && opened > 0);
    }

    pub fn add_verdict(&mut self, breaches: &[Vec<Breach>]) {
        for (kind, what) in BREACHES {
            self.wants_none(what, breaches.iter().flatten().filter(|breach| breach.kind == kind).count());
        }
    }

    pub fn add_reasons(&mut self, stories: &[Story]) {
        let mut reasons = BTreeMap::<_, usize>::new();
        for story in stories.iter().filter(|story| !story.spells.is_empty()) {
            let endings = story.spells.iter().filter_map(|spell| spell.ending.as_ref());
            for gone in endings.filter(|look| look.status.is_none() && left_running(&look.sight).is_some()) {
                let said = general(gone.error.as_deref().unwrap_or_default());
                *reasons.entry(format!("Deletions that gave up, having said: {said}")).or_default() += 1;
            }
            let look = &story.last_look;
            let holder = match (&look.status, &look.error) {
                (Some(status), None) => format!("Hosts that end {} with no error", status.state),
                (Some(_), Some(error)) => format!("Hosts that say: {}", general(error)),
                (None, _) => "Hosts that end deleted".into(),
            };
            let copy = story.copy_says.as_ref().map(|message| format!("Copies that say: {}", general(message)));
            copy.into_iter().chain([holder]).for_each(|reason| *reasons.entry(reason).or_default() += 1);
        }
        reasons.iter().for_each(|(reason, count)| self.note(reason, count));
    }

    pub fn print(&self) {
        println!("| | Count | |\n|---|---|---|\n{}", self.rows.join("\n"));
    }
}

fn name_of(order: Order) -> &'static str {
    match order {
        Order::Enrol(_) => "enrol",
        Order::Inspect => "inspect",
        Order::Provision(image) if image.is_iso() => "live ISO",
        Order::Provision(_) => "disk image",
        Order::Deprovision => "deprovision",
        Order::Power(_) => "power",
        Order::Reboot => "reboot",
        Order::Delete => "delete",
    }
}

/// Without the names and addresses, all of which have a digit.
fn general(message: &str) -> String {
    let words = message.split(' ').map(|word| if word.contains(|c: char| c.is_ascii_digit()) { "…" } else { word });
    words.collect::<Vec<_>>().join(" ")
}

/// The orders, the journal and the breaches in one timeline.
pub fn write_evidence(path: &Path, story: &Story, breaches: &[Breach]) {
    let steps = story.spells.iter().flat_map(|spell| &spell.steps);
    let looks = story.spells.iter().filter_map(|spell| spell.ending.as_ref()).chain([&story.last_look]);
    let mut lines: Vec<_> = steps.map(|step| (step.at, format!("ORDER {:?}", step.order))).collect();
    let edits = story.tenures.iter().filter_map(|tenure| Some((tenure.inheritance.as_ref()?.edited?, &tenure.user)));
    lines.extend(edits.map(|(at, user)| (at, format!("EDIT {user}, which stayed refused"))));
    lines.extend(story.journal.iter().map(|entry| (entry.at, format!("  {:?}", entry.event))));
    lines.extend(looks.map(|look| (look.at, format!("SEEN {:?} {:?} {:?}", look.status, look.error, look.sight))));
    lines.extend(breaches.iter().map(|breach| (breach.at, format!("BREACH {:?}: {}", breach.kind, breach.what))));
    lines.sort_by_key(|(at, _)| *at);
    let lines: Vec<_> = lines.iter().map(|(at, line)| format!("{} {line}\n", clock(*at))).collect();
    fs::write(path, format!("{:?}\n{}", story.role, lines.concat())).unwrap();
}
