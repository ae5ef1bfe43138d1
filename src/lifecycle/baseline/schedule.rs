//! When a host is checked.

use jiff::{SignedDuration, Timestamp};
use xxhash_rust::xxh3::xxh3_64;

use crate::{identity::Uid, lifecycle::schedule::after};

/// About as long as a server takes to start, and its BMC to learn what is in it.
const SETTLING: SignedDuration = SignedDuration::from_mins(5);

#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    interval: SignedDuration,
    phase: u64,
}

impl Schedule {
    pub fn new(interval: SignedDuration, uid: &Uid) -> Self {
        Self { interval, phase: xxh3_64(uid.0.as_bytes()) }
    }

    pub fn once_settled(self, now: Timestamp) -> Timestamp {
        after(now, SETTLING.min(self.interval / 2))
    }

    /// Each host has its own moment in the interval, so a restart neither bunches the checks nor puts them off.
    pub fn next_turn(self, now: Timestamp) -> Timestamp {
        let interval = self.interval.as_millis().max(1);
        let past = (i128::from(now.as_millisecond()) + i128::from(self.phase)).rem_euclid(interval);
        after(now, SignedDuration::from_millis(i64::try_from(interval - past).unwrap_or(i64::MAX)))
    }

    /// For a host whose BMC, or the controller, is busy with other checks. `jitter` is between 0 and 1.
    pub fn shortly(self, now: Timestamp, jitter: f64) -> Timestamp {
        after(now, (SETTLING.min(self.interval) / 5).mul_f64(0.5 + jitter / 2.0))
    }
}
