//! Holding a survey against a baseline.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{
    Order, Report,
    document::{Baseline, Known},
    part::{Difference, Items, Part, summary},
    survey::Survey,
};

/// Differences that one survey has shown. They count once the next shows them too, because a server that is starting
/// lists less, and nobody tells us when its operating system restarts it.
#[derive(Clone, Debug, Default)]
pub struct Suspects(BTreeSet<Difference>);

impl Suspects {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

pub struct Review {
    pub baseline: Baseline,
    pub suspects: Suspects,
    /// What has become part of the baseline.
    taken_in: Vec<Difference>,
    /// Parts that are in it for the first time.
    added: BTreeSet<Part>,
    uncompared: BTreeSet<Part>,
}

impl Review {
    /// `None` if nothing was read.
    pub fn of(
        old: Option<&Baseline>,
        survey: &Survey,
        order: &Order,
        earlier: &Suspects,
        now: Timestamp,
    ) -> Option<Self> {
        if survey.parts.is_empty() {
            return None;
        }
        let mut baseline = old.cloned().unwrap_or_else(|| Baseline::empty(now));
        let mut parts = std::mem::take(&mut baseline.parts);
        let mut review = Self {
            baseline,
            suspects: Suspects::default(),
            taken_in: Vec::new(),
            added: BTreeSet::new(),
            uncompared: survey.failed.clone(),
        };
        let mut renewed = order.renews();
        for (part, known) in &mut parts {
            known.outdated |= order.accepts(*part) || order.renew.contains(part);
            if order.accepts(*part) {
                known.found.clear();
            }
            match survey.parts.get(part) {
                None => drop(review.uncompared.insert(*part)),
                Some(items) if known.outdated => {
                    review.renew(*part, known, items, survey.running);
                    renewed = true;
                }
                Some(items) => review.compare(*part, known, items, survey.running, earlier),
            }
        }
        for (part, items) in &survey.parts {
            parts.entry(*part).or_insert_with(|| {
                review.added.insert(*part);
                Known { items: items.clone(), shown_on: survey.running, shown_off: !survey.running, ..Known::default() }
            });
        }
        review.baseline.parts = parts;
        if renewed || !review.added.is_empty() || !review.taken_in.is_empty() {
            review.baseline.taken = now;
        }
        Some(review)
    }

    pub fn report(&self) -> Report {
        let titles = |parts: &BTreeSet<Part>| parts.iter().map(|part| part.title()).collect::<Vec<_>>().join(", ");
        let news = [titles(&self.added), summary(&self.taken_in)];
        Report::Compared {
            taken: self.baseline.taken,
            taken_in: news.into_iter().filter(|news| !news.is_empty()).collect::<Vec<_>>().join("; "),
            differences: summary(&self.baseline.differences()),
            uncompared: titles(&self.uncompared),
        }
    }

    /// What was reported before the work, and is still so, was not the work's doing.
    fn renew(&mut self, part: Part, known: &mut Known, items: &Items, running: bool) {
        let differences = Difference::between(part, &known.items, items);
        let (standing, planned): (Vec<_>, Vec<_>) = differences.into_iter().partition(|one| known.has_reported(one));
        planned.iter().for_each(|difference| known.take_in(difference));
        known.found = standing.into_iter().map(|difference| (difference.name, difference.is)).collect();
        known.outdated = false;
        if !planned.is_empty() {
            (known.shown_on, known.shown_off) = (running, !running);
        }
        self.taken_in.extend(planned);
    }

    fn compare(&mut self, part: Part, known: &mut Known, items: &Items, running: bool, earlier: &Suspects) {
        let differences = Difference::between(part, &known.items, items);
        // The first sight of the server running may show what was there all along.
        if running && !known.shown_on && differences.iter().all(|one| one.is_more() && !known.has_reported(one)) {
            known.shown_off &= differences.is_empty();
            (known.items, known.shown_on) = (items.clone(), true);
            known.found.clear();
            self.taken_in.extend(differences);
            return;
        }
        known.shown_off |= !running && differences.is_empty();
        // A BMC may not know every NIC's version at all times. One that comes or goes shows among the NICs.
        let patchy = part == Part::NicFirmware;
        let may_hide_some = patchy || (!running && !known.shown_off);
        // Something new that is no longer listed may only be hidden, too.
        let hidden = |name: &String| may_hide_some && !items.contains_key(name);
        known.found.retain(|name, _| hidden(name) || known.items.get(name) != items.get(name));
        for difference in differences {
            if known.has_reported(&difference) {
                continue;
            }
            if may_hide_some && difference.is_less() {
                self.uncompared.insert(part);
            } else if patchy && difference.is_more() {
                known.take_in(&difference);
                self.taken_in.push(difference);
            } else if earlier.0.contains(&difference) {
                known.found.insert(difference.name, difference.is);
            } else {
                self.suspects.0.insert(difference);
            }
        }
    }
}
