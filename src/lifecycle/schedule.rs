//! When a host is looked at next, if nothing wakes it sooner.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::{Failure, Host, Outcome, decision::Retry};

/// Longer than the lock-out of any BMC known to us, some of which restart it at every attempt.
pub const LOGIN_BACK_OFF: SignedDuration = SignedDuration::from_mins(15);
/// An order that the agent has not fetched by then is dropped: the checks behind it are no longer fresh.
pub const ORDER_LIFE: SignedDuration = SignedDuration::from_secs(10);
const SECRET_POLL: SignedDuration = SignedDuration::from_secs(10);
pub(super) const POLL: SignedDuration = SignedDuration::from_secs(60);
const FIRST_BACK_OFF: SignedDuration = SignedDuration::from_secs(5);
const LONGEST_BACK_OFF: SignedDuration = SignedDuration::from_mins(5);

/// `jitter` is between 0 and 1. `None` means that only a change to the object matters.
pub fn next_pass(outcome: &Outcome, host: &Host, now: Timestamp, jitter: f64) -> Option<Duration> {
    let delay = match outcome {
        Outcome::Leave | Outcome::Release | Outcome::Unmanaged | Outcome::Detached => return None,
        Outcome::Settled | Outcome::Delayed | Outcome::Fail(Failure { retry: Retry::OnChange, .. }) => {
            POLL.mul_f64(0.9 + 0.2 * jitter)
        }
        Outcome::Fail(Failure { retry: Retry::Poll, .. }) => SECRET_POLL.mul_f64(0.5 + 0.5 * jitter),
        Outcome::Fail(Failure { retry: Retry::BackOff, .. }) => {
            back_off(host.status.error_count).mul_f64(0.5 + 0.5 * jitter)
        }
        Outcome::Fail(Failure { retry: Retry::NotBefore(time), .. }) => {
            time.duration_since(now).clamp(SignedDuration::ZERO, LOGIN_BACK_OFF) + FIRST_BACK_OFF.mul_f64(jitter)
        }
        // Most waits are short; one that has lasted is looked at less often.
        Outcome::Wait { since, .. } => {
            (now.duration_since(*since) / 4).clamp(SignedDuration::from_millis(300), SignedDuration::from_secs(5))
        }
    };
    Some(delay.unsigned_abs())
}

/// The longest wait after this many failures in a row.
pub(super) fn back_off(failures: i64) -> SignedDuration {
    (FIRST_BACK_OFF * (1 << (failures.clamp(1, 10) - 1))).min(LONGEST_BACK_OFF)
}

/// Times come from the record, which anybody can edit, so adding to one must not overflow.
pub(super) fn after(time: Timestamp, span: SignedDuration) -> Timestamp {
    time.checked_add(span).unwrap_or(Timestamp::MAX)
}
