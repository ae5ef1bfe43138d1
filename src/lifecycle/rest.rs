//! Which hosts may be kept waiting for their BMC when many ask at once. A wrong answer delays work, and loses none.

use std::time::Duration;

use super::{Host, baseline, conditions, schedule::POLL, states::inspecting};
use crate::api::{OperationalStatus, State, names};

/// A small fleet is no burst, and need not wait a whole poll.
const SPACING: Duration = Duration::from_millis(100);
const ORDERS: [&str; 5] =
    [names::REBOOT, names::HARDWARE_DETAILS, names::HARDWARE_REPLACED, names::CLEAN_DISKS, baseline::ACCEPT];

impl Host {
    /// Its BMC has yet to be asked for the first time.
    pub fn is_newcomer(&self) -> bool {
        let untried = self.record.claim.is_none() && self.status.error_type.is_none();
        untried && !self.deleted && !self.state().is_past_registering()
    }

    /// The last controller had nothing left to do for it, and nothing has been asked of it since.
    pub fn is_at_rest(&self) -> bool {
        let (record, status) = (&self.record, &self.status);
        let settled = conditions::find(self, "Progressing").is_some_and(|progress| {
            progress.observed_generation == Some(self.generation) && progress.message.is_empty()
        });
        let at_work = record.operation.is_some()
            || record.power.is_some()
            || record.reset.is_some()
            || record.firmware.is_at_work();
        let ordered = inspecting::is_requested(self)
            || (*self.state() == State::Available && self.spec.online && self.spec.wants_provisioning())
            || self.annotations.keys().any(|name| ORDERS.iter().any(|order| name.starts_with(order)));
        settled
            && self.state().is_stable()
            && status.operational_status == OperationalStatus::Ok
            && status.powered_on == self.spec.online
            && record.claim.is_some()
            && !(at_work || ordered || record.restored || self.deleted)
    }
}

/// How long after a start a host at rest is first polled, so that logins come no faster than polls will.
/// `jitter` is between 0 and 1.
pub fn first_poll(hosts: usize, jitter: f64) -> Duration {
    SPACING.saturating_mul(hosts.try_into().unwrap_or(u32::MAX)).min(POLL.unsigned_abs()).mul_f64(jitter)
}
