//! The API server's own record of the controller's requests. Its metrics would mix in everybody else's.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};

use crate::{
    hosts::{self, Owner},
    report::{Span, figure},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Call<Body = IgnoredAny> {
    pub verb: String,
    #[serde(rename = "requestURI")]
    pub uri: String,
    #[serde(rename = "objectRef", default)]
    pub object: Object,
    #[serde(rename = "requestObject")]
    pub body: Option<Body>,
    #[serde(rename = "requestReceivedTimestamp")]
    pub received: Timestamp,
    #[serde(rename = "stageTimestamp")]
    pub answered: Timestamp,
    #[serde(default)]
    response_status: Status,
    /// `None` for what hosts share.
    #[serde(skip)]
    pub owner: Option<Owner>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Object {
    pub resource: String,
    pub subresource: Option<String>,
    pub name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    code: u16,
}

impl<Body: DeserializeOwned> Call<Body> {
    fn parse(line: &[u8]) -> Self {
        let line = str::from_utf8(line).unwrap();
        let mut call: Self = serde_json::from_str(line).unwrap();
        // An event's own name does not say what it is about.
        call.owner = Owner::named_in(if call.object.resource == "events" { line } else { &call.object.name });
        call
    }

    pub fn is_write(&self) -> bool {
        !matches!(self.verb.as_str(), "get" | "list")
    }

    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.response_status.code)
    }

    pub fn is_for_a_hanging_host(&self) -> bool {
        matches!(self.owner, Some(Owner::Host(n)) if hosts::hangs(n))
    }

    /// A write that a fleet with no hanging BMC and no duplicate would have had too.
    pub fn is_ordinary_write(&self) -> bool {
        self.is_write() && !self.is_for_a_hanging_host() && self.owner != Some(Owner::Twin)
    }

    fn kind(&self) -> String {
        let part = self.object.subresource.as_ref().map(|part| format!("/{part}")).unwrap_or_default();
        let failure = if self.succeeded() { String::new() } else { format!(" ({})", self.response_status.code) };
        format!("{} {}{part}{failure}", self.verb, self.object.resource)
    }
}

pub struct Audit<Body = IgnoredAny> {
    path: PathBuf,
    file: BufReader<File>,
    /// The API server may be in the middle of a line.
    line: Vec<u8>,
    calls: Vec<Call<Body>>,
}

impl<Body: DeserializeOwned> Audit<Body> {
    pub fn open(path: &Path) -> Self {
        Self { path: path.into(), file: BufReader::new(File::open(path).unwrap()), line: Vec::new(), calls: Vec::new() }
    }

    pub fn with_bodies(&self) -> Audit<serde_json::Value> {
        Audit::open(&self.path)
    }

    /// In the order in which they were answered.
    pub fn calls(&mut self, span: Span) -> impl DoubleEndedIterator<Item = &Call<Body>> + Clone {
        while self.file.read_until(b'\n', &mut self.line).unwrap() > 0 && self.line.ends_with(b"\n") {
            self.calls.push(Call::parse(&self.line));
            self.line.clear();
        }
        self.calls.iter().filter(move |call| span.contains(call.received))
    }
}

/// How many there are of each kind, divided by `among`.
pub fn breakdown<'a>(calls: impl Iterator<Item = &'a Call>, among: u32) -> String {
    let mut counts = BTreeMap::<_, u32>::new();
    calls.for_each(|call| *counts.entry(call.kind()).or_default() += 1);
    let share = |(kind, count)| format!("{kind} {}", figure(f64::from(count) / f64::from(among)));
    let shares: Vec<_> = counts.into_iter().map(share).collect();
    if shares.is_empty() { "none".into() } else { shares.join(", ") }
}
