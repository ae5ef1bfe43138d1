//! Markdown tables on standard output, and progress on standard error.

use std::{fmt::Display, process::ExitCode};

use jiff::Timestamp;

pub fn note(text: impl Display) {
    eprintln!("{} {text}", Timestamp::now().strftime("%H:%M:%S%.3f"));
}

/// By the wall clock, which the lab's processes and the API server share with this one.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Span {
    pub start: Timestamp,
    pub end: Timestamp,
}

impl Span {
    pub fn since(start: Timestamp) -> Self {
        Self { start, end: Timestamp::now() }
    }

    pub fn seconds(self) -> f64 {
        self.end.duration_since(self.start).as_secs_f64()
    }

    pub fn contains(self, time: Timestamp) -> bool {
        (self.start..=self.end).contains(&time)
    }
}

#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    None,
}

impl Target {
    pub fn only_if(self, applies: bool) -> Self {
        if applies { self } else { Self::None }
    }
}

#[derive(Default)]
pub struct Report {
    rows: Vec<String>,
    missed: usize,
}

impl Report {
    /// `unit` brings its own space, if it takes one.
    pub fn goal(&mut self, what: &str, value: f64, unit: &str, target: Target) {
        let measured = format!("{}{unit}", figure(value));
        let (target, met) = match target {
            Target::AtMost(limit) => (format!("at most {}{unit}", figure(limit)), value <= limit),
            Target::AtLeast(limit) => (format!("at least {}{unit}", figure(limit)), value >= limit),
            Target::None => return self.fact(what, measured),
        };
        self.missed += usize::from(!met);
        self.rows.push(format!("| {what} | {measured} | {target} | {} |", if met { "met" } else { "**missed**" }));
    }

    pub fn fact(&mut self, what: &str, measured: impl Display) {
        self.rows.push(format!("| {what} | {measured} | | |"));
    }

    /// The rows since the last table.
    pub fn print(&mut self, title: &str) {
        println!("### {title}\n\n| | Measured | Target | |\n|---|---|---|---|\n{}\n", self.rows.join("\n"));
        self.rows.clear();
    }

    pub fn verdict(self) -> ExitCode {
        println!("Targets missed: {}", self.missed);
        if self.missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

pub fn figure(value: f64) -> String {
    let decimals = if value >= 1000.0 {
        0
    } else if value >= 100.0 {
        1
    } else if value >= 1.0 {
        2
    } else {
        3
    };
    let text = format!("{value:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').into() }
}
