//! How long a Lease counts. Each replica goes by its own monotonic clock, and never by the times in the Lease.

use std::time::Duration;

use k8s_openapi::api::coordination::v1::Lease;

use crate::gate::Moment;

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// From when a standby saw the last renewal until it takes over.
    pub(super) lease: Duration,
    /// From before the last renewal was sent until the leader stops writing. What is left of `lease` is for the writes
    /// that are on their way.
    pub(super) renew: Duration,
    pub(super) retry: Duration,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TimingError {
    #[error(
        "--renew-deadline-seconds ({0}) must be less than --lease-duration-seconds ({1}), so that a leader stops \
         before another takes over"
    )]
    Overlap(u16, u16),
    #[error(
        "--retry-period-seconds ({0}) must be at least 1 and less than --renew-deadline-seconds ({1}), so that a \
         leader can renew in time"
    )]
    NoTimeToRenew(u16, u16),
}

impl Timing {
    pub fn in_seconds(lease: u16, renew: u16, retry: u16) -> Result<Self, TimingError> {
        if renew >= lease {
            return Err(TimingError::Overlap(renew, lease));
        }
        if !(1..renew).contains(&retry) {
            return Err(TimingError::NoTimeToRenew(retry, renew));
        }
        let [lease, renew, retry] = [lease, renew, retry].map(|seconds| Duration::from_secs(seconds.into()));
        Ok(Self { lease, renew, retry })
    }

    /// Added to a term in which the API server has failed. The outage may have begun just as a renewal was due, and the
    /// leader needs a moment to notice its end.
    pub(super) fn grace(self) -> Duration {
        2 * self.retry
    }

    /// Leaves time for a second try on another connection.
    pub(super) fn request_limit(self) -> Duration {
        self.renew / 2
    }
}

/// Another replica's term, as a standby sees it.
pub struct Sighting {
    /// `None` if the Lease has been deleted.
    version: Option<String>,
    since: Moment,
    duration: Duration,
    grace: Duration,
}

impl Sighting {
    /// `None` if the Lease is free. `now` is from after `lease` was read.
    pub fn after(earlier: Option<Self>, lease: Option<&Lease>, timing: Timing, now: Moment) -> Option<Self> {
        let version = lease.and_then(|lease| lease.metadata.resource_version.clone());
        let duration = match lease {
            // Its holder may not know yet.
            None => earlier.as_ref()?.duration,
            Some(lease) => {
                holder(lease)?;
                let seconds = lease.spec.as_ref()?.lease_duration_seconds.and_then(|seconds| seconds.try_into().ok());
                seconds.map_or(timing.lease, Duration::from_secs)
            }
        };
        let unchanged = earlier.filter(|earlier| earlier.version == version);
        Some(unchanged.unwrap_or(Self { version, since: now, duration, grace: Duration::ZERO }))
    }

    pub fn note_outage(&mut self, timing: Timing) {
        self.grace = timing.grace();
    }

    pub fn expiry(&self) -> Moment {
        self.since + self.duration + self.grace
    }
}

pub fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_three_times_must_fit_each_other() {
        assert!(Timing::in_seconds(3, 2, 1).is_ok());
        assert_eq!(Timing::in_seconds(10, 10, 2).unwrap_err(), TimingError::Overlap(10, 10));
        assert_eq!(Timing::in_seconds(15, 10, 10).unwrap_err(), TimingError::NoTimeToRenew(10, 10));
        assert_eq!(Timing::in_seconds(15, 10, 0).unwrap_err(), TimingError::NoTimeToRenew(0, 10));
    }

    #[test]
    fn a_term_is_counted_from_the_last_change_that_was_seen() {
        let (timing, start) = (Timing::in_seconds(15, 10, 2).unwrap(), Moment::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        let lease = |version: &str, holder: &str, year: u32| -> Option<Lease> {
            let renewed = format!("{year}-01-01T00:00:00.000000Z");
            let spec = json!({ "holderIdentity": holder, "leaseDurationSeconds": 30, "renewTime": renewed });
            Some(serde_json::from_value(json!({ "metadata": { "resourceVersion": version }, "spec": spec })).unwrap())
        };
        let mut seen = None;
        for (second, lease, expiry) in [
            (0, None, None),
            (1, lease("1", "a", 1999), Some(31)),
            (9, lease("1", "a", 1999), Some(31)),
            (10, lease("2", "a", 2999), Some(40)),
            (11, lease("3", "", 2999), None),
            (12, lease("4", "b", 2999), Some(42)),
            (13, None, Some(43)),
            (14, None, Some(43)),
        ] {
            seen = Sighting::after(seen, lease.as_ref(), timing, at(second));
            assert_eq!(seen.as_ref().map(Sighting::expiry), expiry.map(at), "at {second} s");
        }
        let mut seen = seen.unwrap();
        seen.note_outage(timing);
        assert_eq!(seen.expiry(), at(47));
    }
}
