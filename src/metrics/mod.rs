//! What the process has counted, and the endpoint that shows it.
//!
//! All figures are in one ledger, whose lock is held for one addition or one copy and under which no other is taken.
//! So these functions may be called under any lock, and a scrape, which renders a copy, holds up no pass.

mod change;
mod counted;
pub mod endpoint;
mod histogram;
mod labels;
mod ledger;
mod render;
mod standing;

use std::{
    sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use self::{
    change::Change,
    counted::{Counted, PassResult},
    ledger::Ledger,
    standing::Standing,
};
pub use self::{counted::Protocol, ledger::CacheUse, render::HostLabels};
use crate::{
    identity::ObjectName,
    lifecycle::{Effect, Host, Observed, Outcome, PowerRequest, Stored},
};

static LEDGER: LazyLock<Mutex<Ledger>> = LazyLock::new(Mutex::default);

fn ledger() -> MutexGuard<'static, Ledger> {
    LEDGER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For each new version of a host. Nothing is counted under a host's name before this, or after [`host_gone`].
pub fn host_seen(stored: &Stored) {
    let standing = Standing::of(stored);
    ledger().place(&stored.host.name, standing);
}

pub fn host_gone(name: &ObjectName) {
    ledger().hosts.remove(name);
}

/// Until then, a census would be of some hosts only.
pub fn hosts_listed() {
    ledger().listed = true;
}

/// For a status that the API server has accepted. Takes the host's list of entered states.
pub fn status_saved(before: &Stored, after: &mut Host) {
    let change = Change::between(before, after);
    after.entered.clear();
    ledger().apply(&after.name, change);
}

/// With no outcome, it was cut short by a fault.
pub fn pass_ended(host: &Host, seen: &Observed, outcome: Option<&Outcome>) {
    let mut ledger = ledger();
    ledger.tally(&host.name, |tally| tally.passes += 1);
    ledger.count(Counted::Pass(outcome.map_or(PassResult::Error, PassResult::of)));
    change::findings(host, seen, outcome).for_each(|counted| ledger.count(counted));
}

/// It starts again at once, because the host has changed.
pub fn pass_outdated(host: &Host) {
    let mut ledger = ledger();
    ledger.tally(&host.name, |tally| tally.passes += 1);
    ledger.count(Counted::Pass(PassResult::Requeue));
}

/// For a write that the BMC has accepted.
pub fn performed(host: &Host, effect: &Effect) {
    match effect {
        Effect::Power(PowerRequest::On) => ledger().tally(&host.name, |tally| tally.powered_on += 1),
        Effect::Power(_) => ledger().tally(&host.name, |tally| tally.powered_off += 1),
        _ => {}
    }
}

/// `key` is the one that the Secret should have.
pub fn config_data_unusable(key: &'static str) {
    ledger().count(Counted::ConfigDataError(key));
}

pub fn bmc_request(protocol: Protocol, answered: bool, took: Duration) {
    let mut ledger = ledger();
    ledger.bmc_requests.entry((protocol, answered)).or_default().observe(histogram::BMC_REQUEST, took.as_secs_f64());
}

/// `measure` is called at each scrape, with no lock of ours held.
pub fn cache_opened(measure: impl Fn() -> Option<CacheUse> + Send + Sync + 'static) {
    ledger().cache = Some(Arc::new(measure));
}

pub fn cache_fetched(succeeded: bool) {
    ledger().count(Counted::CacheFetch { succeeded });
}

pub fn cache_read() {
    ledger().count(Counted::CacheRead);
}

pub fn cache_evicted() {
    ledger().count(Counted::CacheEviction);
}

pub fn cache_full() {
    ledger().count(Counted::CacheFull);
}
