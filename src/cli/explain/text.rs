//! The report for people. The cure comes last, where the terminal leaves it in view.

use jiff::Timestamp;
use serde::Serialize;

use super::report::{Cure, Report};
use crate::{
    cli::{
        output::{BAD, DOUBTFUL, GOOD, HEADING, paint, table},
        status::moment,
    },
    lifecycle::diagnosis::{Erasure, Fate, Loss, Rival, Verdict},
    protocol::Size,
};

const RIVALS: usize = 10;

pub fn render(report: &Report, now: Timestamp) -> String {
    let sections = [
        ("Timeline", timeline(report)),
        ("Blocked by", rivals(&report.conflicts.blocked_by)),
        ("Blocks", rivals(&report.conflicts.blocks)),
        ("Warnings", report.warnings.iter().map(|warning| paint(DOUBTFUL, warning)).collect()),
        ("The agent's last lines", report.agent_log.clone()),
        ("Disks", disks(report)),
        ("Not seen", report.gaps.clone()),
        ("What to do", cures(&report.cures)),
    ];
    let mut lines = facts(report, now);
    for (heading, body) in sections.into_iter().filter(|(_, body)| !body.is_empty()) {
        lines.extend([String::new(), paint(HEADING, heading)]);
        lines.extend(body.iter().map(|line| format!("  {line}")));
    }
    lines.join("\n") + "\n"
}

fn facts(report: &Report, now: Timestamp) -> Vec<String> {
    let marks = [
        report.state.clone(),
        spelt(report.operational_status),
        if report.paused { "paused" } else { "" }.to_owned(),
        if report.deleted { "being deleted" } else { "" }.to_owned(),
    ];
    let state: Vec<String> = marks.into_iter().filter(|mark| !mark.is_empty()).collect();
    let (error, wait) = (report.error.as_ref(), report.wait.as_ref());
    let late = if wait.is_some_and(|wait| wait.overdue) { ": past its deadline" } else { "" };
    let rows = [
        ("Host", Some(report.host.to_string())),
        ("State", Some(state.join(", "))),
        ("Power", Some(power(report).to_owned())),
        ("BMC", report.bmc_address.clone()),
        ("Error", error.map(|error| error.message.clone())),
        ("Cause", error.map(|error| format!("{} ({}, {} in a row)", error.title, spelt(error.kind), error.count))),
        ("Now", Some(wait.map_or_else(|| "Not waiting for anything".to_owned(), |wait| wait.what.clone()))),
        ("Until", wait.and_then(|wait| wait.until).map(|until| format!("{}{late}", moment(until, now)))),
    ];
    table(rows.into_iter().filter_map(|(label, value)| Some(vec![label.to_owned(), value?])))
}

fn power(report: &Report) -> &'static str {
    match (report.powered_on, report.online) {
        (None, _) => "unknown, as the BMC has not been read",
        (Some(true), true) => "on when last read",
        (Some(false), false) => "off when last read",
        (Some(true), false) => "on when last read; the spec asks for off",
        (Some(false), true) => "off when last read; the spec asks for on",
    }
}

/// As in the status.
fn spelt(value: impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}

fn timeline(report: &Report) -> Vec<String> {
    let entries = &report.timeline;
    let rows = entries.iter().map(|it| vec![format!("{:.0}", it.time), it.reason.clone(), it.message.clone()]);
    let lines = table(rows).into_iter().zip(entries);
    lines.map(|(line, entry)| if entry.warning { paint(DOUBTFUL, line) } else { line }).collect()
}

fn rivals(all: &[Rival]) -> Vec<String> {
    if all.is_empty() {
        return Vec::new();
    }
    let row = |rival: &Rival| {
        let (state, os) = match (rival.state.as_deref(), rival.runs_os) {
            (Some(state), true) => (state, "runs an OS"),
            (Some(state), false) => (state, "has no known OS"),
            (None, true) => ("gone, or hidden from you", "ran an OS"),
            (None, false) => ("gone, or hidden from you", "had no known OS"),
        };
        vec![rival.host.to_string(), state.to_owned(), os.to_owned(), rival.key.clone().unwrap_or_default()]
    };
    let mut lines = table(all.iter().take(RIVALS).map(row));
    lines.extend((all.len() > RIVALS).then(|| format!("and {} more", all.len() - RIVALS)));
    lines
}

fn disks(report: &Report) -> Vec<String> {
    let relief = report.spares_the_disks.then(|| paint(GOOD, "No disk is erased unless you change the host."));
    relief.into_iter().chain(report.next_steps.iter().flat_map(erasure)).collect()
}

fn erasure(step: &Erasure) -> Vec<String> {
    let loss = match step.verdict {
        Verdict::Nothing => "no disk",
        Verdict::Listed => "these disks",
        Verdict::Assumed => "these disks, as far as can be told",
        Verdict::Unknown if step.disks.is_empty() => "disks that cannot be named yet",
        Verdict::Unknown => "these disks, and perhaps others",
    };
    let (style, verb) = if step.asked_for { (BAD, "is due, and erases") } else { (DOUBTFUL, "would erase") };
    let style = if step.verdict == Verdict::Nothing { GOOD } else { style };
    let mut letters = step.step.words().chars();
    let initial = letters.next().unwrap_or_default().to_ascii_uppercase();
    let headline = format!("{initial}{} {verb} {loss}:", letters.as_str());
    let disks = if step.disks.is_empty() { Vec::new() } else { table(step.disks.iter().map(disk)) };
    let details = disks.into_iter().chain(step.notes.iter().map(|note| format!("{note}.")));
    [paint(style, headline)].into_iter().chain(details.map(|line| format!("  {line}"))).collect()
}

fn disk(disk: &Loss) -> Vec<String> {
    let labelled = |label: &str, mark: &str| if mark.is_empty() { String::new() } else { format!("{label} {mark}") };
    let fate = match disk.fate {
        Fate::Overwritten => "overwritten",
        Fate::Cleaned => "cleaned",
        Fate::AtRisk => "at risk",
    };
    vec![
        fate.to_owned(),
        if disk.name.is_empty() { "as recorded".to_owned() } else { disk.name.clone() },
        Size(u64::try_from(disk.size_bytes).unwrap_or_default()).to_string(),
        disk.model.clone(),
        labelled("serial", &disk.serial_number),
        labelled("WWN", &disk.wwn),
    ]
}

fn cures(all: &[Cure]) -> Vec<String> {
    let mut lines = Vec::new();
    for cure in all {
        lines.push(format!("- {}{}", cure.advice, if cure.command.is_some() { ":" } else { "." }));
        lines.extend(cure.warning.iter().map(|warning| format!("  {}", paint(BAD, format!("Warning: {warning}.")))));
        lines.extend(cure.command.iter().map(|command| format!("    {command}")));
    }
    if all.iter().filter_map(|cure| cure.command.as_ref()).any(|command| command.contains('<')) {
        lines.push("Put your own values in place of those in <ANGLE BRACKETS>.".to_owned());
    }
    lines
}
