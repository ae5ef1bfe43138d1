//! A watch into a pipe or a file: a line for each host that has changed.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{summary::Fleet, text};
use crate::{api::OperationalStatus, identity::ObjectName, lifecycle::diagnosis::Vitals};

/// What was last said of each host.
pub struct Lines(BTreeMap<ObjectName, String>);

impl Lines {
    pub fn of(fleet: &Fleet, now: Timestamp) -> Self {
        Self(fleet.hosts().map(|host| (host.name.clone(), describe(host, now))).collect())
    }

    pub fn since(&self, earlier: &Self, place: Option<&str>, now: Timestamp) -> String {
        let changed = self.0.iter().filter(|(host, words)| earlier.0.get(*host) != Some(*words));
        let gone = earlier.0.keys().filter(|host| !self.0.contains_key(*host)).map(|host| (host, "gone"));
        let news = changed.map(|(host, words)| (host, words.as_str())).chain(gone);
        let lines: Vec<String> =
            news.map(|(host, words)| format!("{now:.0} {} {words}\n", text::name(host, place))).collect();
        lines.concat()
    }
}

fn describe(host: &Vitals, now: Timestamp) -> String {
    let marks = [
        (host.paused, "paused"),
        (host.status == OperationalStatus::Detached, "detached"),
        (host.status == OperationalStatus::Delayed, "delayed"),
        (host.status == OperationalStatus::Servicing, "servicing"),
        (host.is_overdue(now), "past its deadline"),
        (host.neglect(now).is_some(), "unattended"),
    ];
    let mut parts = vec![host.state.clone()];
    parts.extend(marks.into_iter().filter(|(applies, _)| *applies).map(|(_, mark)| mark.to_owned()));
    parts.extend(host.progress.as_ref().map(|progress| progress.activity.clone()));
    parts.extend(host.error.as_ref().map(|error| format!("error: {}", error.message)));
    parts.join("; ")
}
