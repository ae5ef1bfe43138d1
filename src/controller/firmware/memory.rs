//! What is not worth a write to the cluster: when each host was read, and what came of its last request.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use crate::{
    identity::ObjectName,
    lifecycle::{
        BmcFailure, Host,
        firmware::{Answer, Clock},
    },
};

/// Shorter than the shortest poll, so that each poll counts.
const MINUTE: Duration = Duration::from_secs(50);
const REST: Duration = Duration::from_mins(10);
/// Routine readings begin at most this often, after the first hundred.
const TURN: Duration = Duration::from_millis(40);
const BURST: Duration = Duration::from_secs(4);

type Given = Result<Option<String>, BmcFailure>;

/// Lasts as long as the controller. Hosts are known by name, as records are.
pub struct Memory {
    pub(super) run: u32,
    pub(super) schema_writes: tokio::sync::Mutex<()>,
    inner: Mutex<Inner>,
}

#[derive(Default)]
struct Inner {
    readings: HashMap<ObjectName, Reading>,
    requests: HashMap<ObjectName, (Timestamp, Option<Given>)>,
    turns_taken_until: Option<Instant>,
}

struct Reading {
    /// A host that is made anew starts anew.
    uid: String,
    at: Instant,
    /// The part of the interval after which the next is due.
    jitter: f64,
    failed: bool,
    changes: u32,
}

impl Default for Memory {
    fn default() -> Self {
        Self { run: fastrand::u32(..), schema_writes: Default::default(), inner: Mutex::default() }
    }
}

impl Memory {
    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// After a restart, the hosts' first readings are spread over one whole interval.
    pub(super) fn clock(&self, host: &Host, interval: Option<SignedDuration>) -> Clock {
        let first = || Reading::new(host, fastrand::f64(), false);
        let mut inner = self.lock();
        let reading = inner.readings.entry(host.name.clone()).or_insert_with(first);
        if reading.uid != host.uid.0 {
            *reading = first();
        }
        let age = reading.at.elapsed();
        Clock {
            interval_passed: interval.is_some_and(|interval| age >= interval.unsigned_abs().mul_f64(reading.jitter)),
            minute_passed: age >= MINUTE,
            resting: reading.failed && age < interval.map_or(REST, |interval| interval.unsigned_abs().min(REST)),
            changes: reading.changes,
        }
    }

    pub(super) fn note_reading(&self, host: &Host, failed: bool) {
        self.lock().readings.insert(host.name.clone(), Reading::new(host, 0.9 + 0.2 * fastrand::f64(), failed));
    }

    pub(super) fn take_a_turn(&self) -> bool {
        let (mut inner, now) = (self.lock(), Instant::now());
        let until = inner.turns_taken_until.map_or(now, |until| until.max(now));
        let free = until - now < BURST;
        if free {
            inner.turns_taken_until = Some(until + TURN);
        }
        free
    }

    /// Called with no answer before the request is sent.
    pub(super) fn note_request(&self, host: &ObjectName, asked: Timestamp, answer: Option<Given>) {
        self.lock().requests.insert(host.clone(), (asked, answer));
    }

    /// Only the run that stored a job can know that it never sent the request.
    pub(super) fn answer(&self, host: &ObjectName, asked: Timestamp, run: u32) -> Answer {
        match self.lock().requests.get(host) {
            _ if run != self.run => Answer::Lost,
            Some((last, Some(answer))) if *last == asked => Answer::Given(answer.clone()),
            Some((last, _)) if *last >= asked => Answer::Lost,
            _ => Answer::NeverSent,
        }
    }
}

impl Reading {
    fn new(host: &Host, jitter: f64, failed: bool) -> Self {
        Self {
            uid: host.uid.0.clone(),
            at: Instant::now(),
            jitter,
            failed,
            changes: host.record.firmware.changes_made(),
        }
    }
}
