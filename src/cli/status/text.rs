//! The report for people. Its length does not grow with the fleet.

use std::slice;

use indicatif::HumanDuration;
use jiff::Timestamp;

use super::summary::{Group, Report, Work};
use crate::{
    cli::{
        cluster,
        output::{self, BAD, DOUBTFUL, HEADING, cell, paint, table},
        shell,
    },
    identity::ObjectName,
};

const NAMES: usize = 5;
const ROWS: usize = 10;
const GROUPS: usize = 20;

/// `place` is the one namespace that was read, if it was only one.
pub fn render(report: &Report, place: Option<&str>, flags: &cluster::Arguments, now: Timestamp) -> String {
    if report.hosts == 0 {
        return format!("{}\n", headline(report, place));
    }
    let mut lines = vec![paint(HEADING, headline(report, place))];
    lines.extend(indented(report.states.iter().map(|(state, count)| vec![state.clone(), count.to_string()])));

    if !report.errors.is_empty() {
        let failing = report.errors.iter().map(|group| group.count).sum();
        lines.extend([String::new(), paint(BAD, format!("Errors: {}", hosts(failing)))]);
        lines.extend(report.errors.iter().take(GROUPS).flat_map(|group| group_lines(group, place)));
        lines.extend(more(report.errors.len(), GROUPS).map(|more| format!("  {more} causes")));
    }
    let work = |work: &Work| {
        let until = work.deadline.map(|deadline| format!("until {}", moment(deadline, now))).unwrap_or_default();
        vec![name(&work.host, place), work.state.clone(), work.activity.clone(), until]
    };
    let unattended = report.unattended.iter().map(|it| {
        vec![name(&it.host, place), it.neglect.words().to_owned(), format!("since {}", moment(it.neglect.since(), now))]
    });
    lines.extend(section(BAD, "Past their deadline", report.overdue.iter().map(work)));
    lines.extend(section(DOUBTFUL, "Unattended (is the controller running?)", unattended));
    lines.extend(section(HEADING, "At work", report.working.iter().map(work)));

    let in_error = report.errors.iter().flat_map(|group| &group.hosts);
    let overdue = report.overdue.iter().map(|work| &work.host);
    if let Some(first) = in_error.chain(overdue).chain(report.unattended.iter().map(|it| &it.host)).next() {
        let command = shell::rackwright(flags, &first.namespace, "explain", slice::from_ref(&first.name));
        lines.extend([String::new(), format!("For a host's cure: {command}")]);
    }
    lines.join("\n") + "\n"
}

pub fn headline(report: &Report, place: Option<&str>) -> String {
    let place = match place {
        Some(namespace) if report.hosts == 0 => {
            return format!("No hosts in namespace {}; -A looks in all", cell(namespace));
        }
        Some(namespace) => format!("namespace {}", cell(namespace)),
        None => "all namespaces".to_owned(),
    };
    let marks = [
        (report.at_rest, "at rest"),
        (report.detached, "detached"),
        (report.paused, "paused"),
        (report.delayed, "delayed"),
        (report.servicing, "servicing"),
    ];
    let marks = marks.into_iter().filter(|(count, _)| *count > 0);
    marks.fold(format!("{} in {place}", hosts(report.hosts)), |line, (count, mark)| format!("{line}, {count} {mark}"))
}

fn group_lines(group: &Group, place: Option<&str>) -> Vec<String> {
    let first = group.hosts.first().map(|host| name(host, place)).unwrap_or_default();
    let mut lines = vec![format!("  {}: {}", paint(HEADING, cell(&group.title)), hosts(group.count))];
    lines.extend((group.count > 1).then(|| format!("    {}", some_names(group.hosts.iter(), place))));
    lines.push(format!("    {first}: {}", cell(&group.example)));
    lines
}

fn section(style: anstyle::Style, heading: &str, rows: impl ExactSizeIterator<Item = Vec<String>>) -> Vec<String> {
    let count = rows.len();
    if count == 0 {
        return Vec::new();
    }
    let mut lines = vec![String::new(), paint(style, format!("{heading}: {}", hosts(count)))];
    lines.extend(indented(rows.take(ROWS)));
    lines.extend(more(count, ROWS).map(|more| format!("  {more}")));
    lines
}

fn indented(rows: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    table(rows).into_iter().map(|line| format!("  {line}")).collect()
}

pub fn some_names<'a>(all: impl ExactSizeIterator<Item = &'a ObjectName>, place: Option<&str>) -> String {
    let rest = more(all.len(), NAMES).map(|more| format!(" {more}")).unwrap_or_default();
    all.take(NAMES).map(|host| name(host, place)).collect::<Vec<_>>().join(", ") + &rest
}

pub fn more(count: usize, shown: usize) -> Option<String> {
    (count > shown).then(|| format!("and {} more", count - shown))
}

pub fn name(host: &ObjectName, place: Option<&str>) -> String {
    cell(&if place.is_some() { host.name.clone() } else { host.to_string() })
}

fn hosts(count: usize) -> String {
    output::count(count, "host")
}

/// Such as "2027-01-01T00:00:00Z (3 minutes ago)".
pub fn moment(time: Timestamp, now: Timestamp) -> String {
    let span = HumanDuration(time.duration_since(now).unsigned_abs());
    if time > now { format!("{time:.0} (in {span})") } else { format!("{time:.0} ({span} ago)") }
}
