//! Injected faults: which requests they strike, and how.

use std::time::Duration;

use serde::{Deserialize, Deserializer};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Effect {
    /// Neither performs the request nor answers it.
    Hang,
    /// Performs the request but never answers.
    ActThenHang,
    /// Performs the request and cuts the connection.
    ActThenDrop,
    /// Performs and answers the request late. It is performed even if the client has given up by then.
    #[serde(rename = "delay_ms", deserialize_with = "milliseconds")]
    Delay(Duration),
    /// Answers with a Redfish error. `retry_after` is in seconds.
    Status { code: u16, retry_after: Option<u64> },
    /// Answers 307.
    Redirect(String),
    /// Answers with exactly this.
    Body { status: u16, content_type: String, body: String },
    /// Answers 200 with 256 MiB of unfinished JSON and no declared length.
    Endless,
    /// Answers 200 with this many bytes and no declared length, and never finishes.
    #[serde(skip)]
    Stall(usize),
    /// Answers 200 with exactly this, and calls it gzip.
    #[serde(skip)]
    Gzipped(Vec<u8>),
}

fn milliseconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    u64::deserialize(deserializer).map(Duration::from_millis)
}

/// Strikes every request until it is narrowed.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Fault {
    effect: Effect,
    method: Option<String>,
    path: Option<String>,
    #[serde(default)]
    skip: usize,
    times: Option<usize>,
}

impl Fault {
    pub fn new(effect: Effect) -> Self {
        Self { effect, method: None, path: None, skip: 0, times: None }
    }

    pub fn method(self, method: &str) -> Self {
        Self { method: Some(method.into()), ..self }
    }

    /// Only requests whose path and query contain `part`.
    pub fn path(self, part: &str) -> Self {
        Self { path: Some(part.into()), ..self }
    }

    /// Lets the first `matches` through.
    pub fn skip(self, matches: usize) -> Self {
        Self { skip: matches, ..self }
    }

    pub fn times(self, times: usize) -> Self {
        Self { times: Some(times), ..self }
    }

    fn matches(&self, method: &str, path: &str) -> bool {
        self.times != Some(0)
            && self.method.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(method))
            && self.path.as_ref().is_none_or(|part| path.contains(part))
    }
}

/// The effect of the oldest fault that is due. Younger faults do not see a request that it strikes.
pub(super) fn strike(faults: &mut [Fault], method: &str, path: &str) -> Option<Effect> {
    for fault in faults.iter_mut().filter(|fault| fault.matches(method, path)) {
        if fault.skip == 0 {
            fault.times = fault.times.map(|left| left - 1);
            return Some(fault.effect.clone());
        }
        fault.skip -= 1;
    }
    None
}
