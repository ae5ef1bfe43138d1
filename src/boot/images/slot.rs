//! What is remembered of one piece of work, and when it is to be done again. No I/O.
//!
//! An outcome does not lapse before a host has seen it. Otherwise a host that asks rarely would start one attempt
//! after another and never learn how any ended.

use std::time::{Duration, Instant};

use super::{
    attempt::Attempt,
    error::{Error, Result, Retry},
};

/// The host that started the work may be gone, and the next one should not be told very old news.
const UNSEEN_FOR: Duration = Duration::from_secs(60 * 60);
/// Longer than any back-off.
const FORGET_AFTER: Duration = Duration::from_secs(6 * 60 * 60);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asker {
    Host,
    /// Only waits for a change, so what it is told is still unseen.
    Watcher,
}

pub struct Slot<T> {
    pub running: Option<Attempt>,
    pub asked: Instant,
    last: Option<Ended<T>>,
}

struct Ended<T> {
    outcome: std::result::Result<T, Failure>,
    at: Instant,
    seen: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub message: String,
    pub retry: Retry,
    pub due: Instant,
    wait: Duration,
}

impl<T: Clone> Slot<T> {
    pub fn new(now: Instant) -> Self {
        Self { running: None, asked: now, last: None }
    }

    pub fn end(&mut self, outcome: Result<T>, now: Instant, first_retry: Duration) {
        self.running = None;
        let outcome = match outcome {
            Ok(value) => Ok(value),
            Err(Error::Stopped) => return,
            Err(error) => {
                let retry = error.retry();
                let (shortest, longest) = match retry {
                    Retry::Cheap => (first_retry, first_retry * 30),
                    Retry::Costly | Retry::Futile => (first_retry * 12, first_retry * 1440),
                };
                let before = self.failure().filter(|failure| failure.retry == retry);
                let wait = before.map_or(shortest, |failure| longest.min(failure.wait * 2));
                Err(Failure { message: error.to_string(), retry, due: now + wait, wait })
            }
        };
        self.last = Some(Ended { outcome, at: now, seen: false });
    }

    /// However old.
    pub fn value(&self) -> Option<&T> {
        self.last.as_ref()?.outcome.as_ref().ok()
    }

    /// However old.
    pub fn failure(&self) -> Option<&Failure> {
        self.last.as_ref()?.outcome.as_ref().err()
    }

    pub fn fresh_value(&mut self, asker: Asker, now: Instant, fresh_for: Duration) -> Option<T> {
        let (value, lapses) = (self.value()?.clone(), self.last.as_ref()?.at + fresh_for);
        self.tell(asker, now, lapses).then_some(value)
    }

    /// A failure that is not yet to be tried again.
    pub fn fresh_failure(&mut self, asker: Asker, now: Instant) -> Option<Failure> {
        let failure = self.failure()?.clone();
        self.tell(asker, now, failure.due).then_some(failure)
    }

    /// What stood in the way may be gone, so a failure that `counts` need not be waited out.
    pub fn forgive(&mut self, counts: impl Fn(Retry) -> bool) {
        self.last.take_if(|last| last.outcome.as_ref().is_err_and(|failure| counts(failure.retry)));
    }

    pub fn is_forgotten(&self, now: Instant) -> bool {
        self.running.is_none() && now > self.asked + FORGET_AFTER
    }

    fn tell(&mut self, asker: Asker, now: Instant, lapses: Instant) -> bool {
        let Some(last) = self.last.as_mut().filter(|_| self.running.is_none()) else { return false };
        let fresh = now < lapses || (!last.seen && now < last.at + UNSEEN_FOR);
        last.seen |= asker == Asker::Host;
        fresh
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEN_SECONDS: Duration = Duration::from_secs(10);

    fn not_found() -> Error {
        Error::Fetch { url: String::new(), cause: String::new() }
    }

    #[test]
    fn waits_double_up_to_a_limit_that_depends_on_the_cost() {
        let now = Instant::now();
        let mut slot = Slot::<()>::new(now);
        let mut waits = |error: fn() -> Error, times| -> Vec<u64> {
            let fail = |_| {
                slot.end(Err(error()), now, TEN_SECONDS);
                (slot.failure().unwrap().due - now).as_secs()
            };
            (0..times).map(fail).collect()
        };
        assert_eq!(waits(not_found, 7), [10, 20, 40, 80, 160, 300, 300]);
        assert_eq!(waits(|| Error::DiskFull, 9), [120, 240, 480, 960, 1920, 3840, 7680, 14400, 14400]);
        assert_eq!(waits(not_found, 1), [10]);
    }

    #[test]
    fn an_outcome_lapses_only_once_a_host_has_seen_it() {
        let start = Instant::now();
        let after = |seconds| start + Duration::from_secs(seconds);
        let mut slot = Slot::new(start);
        slot.end(Ok(7), start, TEN_SECONDS);
        assert_eq!(slot.fresh_value(Asker::Watcher, after(600), TEN_SECONDS), Some(7));
        assert_eq!(slot.fresh_value(Asker::Watcher, after(7200), TEN_SECONDS), None);
        assert_eq!(slot.fresh_value(Asker::Host, after(600), TEN_SECONDS), Some(7));
        assert_eq!(slot.fresh_value(Asker::Host, after(601), TEN_SECONDS), None);

        slot.end(Err(not_found()), start, TEN_SECONDS);
        assert!(slot.fresh_failure(Asker::Host, after(600)).is_some());
        assert!(slot.fresh_failure(Asker::Host, after(9)).is_some());
        assert!(slot.fresh_failure(Asker::Host, after(10)).is_none());
    }
}
