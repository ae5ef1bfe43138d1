//! The metrics that Metal3 does not have.

use std::fmt;

use super::{HostLabels, NO_LABELS, Page, Scrape, labels_of};
use crate::{
    api::ErrorType,
    lifecycle,
    metrics::{
        counted::{Counted, Protocol},
        histogram,
        labels::{ERROR_TYPES, Phase},
        ledger::Ledger,
        standing::Standing,
    },
};

pub(super) fn write(scrape: &Scrape, page: &mut Page) -> fmt::Result {
    let ledger = &scrape.ledger;
    page.gauges("rackwright_leader", "1 if this replica manages the hosts.")?.gauge(NO_LABELS, scrape.leads.into())?;
    // Or a sum over the replicas would count each host twice.
    if scrape.leads && ledger.listed {
        census(scrape, page)?;
    }

    let mut family =
        page.histograms("rackwright_state_duration_seconds", "How long hosts were in a state they left.")?;
    for phase in Phase::ALL {
        let stays = ledger.stays.get(&phase).copied().unwrap_or_default();
        family.histogram([("state", phase.label())], histogram::STAY, &stays)?;
    }

    let mut family =
        page.histograms("rackwright_bmc_request_duration_seconds", "How long BMCs took over a request.")?;
    for (protocol, name) in [(Protocol::Redfish, "redfish"), (Protocol::Ipmi, "ipmi")] {
        for (answered, result) in [(true, "answered"), (false, "failed")] {
            let requests = ledger.bmc_requests.get(&(protocol, answered)).copied().unwrap_or_default();
            family.histogram([("protocol", name), ("result", result)], histogram::BMC_REQUEST, &requests)?;
        }
    }
    image_cache(ledger, page)
}

fn census(scrape: &Scrape, page: &mut Page) -> fmt::Result {
    let standings = || scrape.ledger.hosts.values().map(|row| &row.standing);
    let age = |standing: &Standing| standing.seconds_until(scrape.now).unwrap_or_default() as u64;

    let mut family = page.gauges("rackwright_hosts", "Hosts by state and type of error.")?;
    for phase in Phase::ALL {
        let errors: Vec<_> = standings().filter(|host| host.phase == phase).map(|host| host.error).collect();
        for error in ERROR_TYPES.into_iter().map(Some).chain([None]) {
            let count = errors.iter().filter(|shown| **shown == error).count();
            family.gauge(state_and_error(phase, error), count as u64)?;
        }
    }

    let conflicts = standings().filter(|host| host.in_conflict).count();
    page.gauges("rackwright_hosts_in_conflict", "Hosts that another host keeps from their server.")?
        .gauge(NO_LABELS, conflicts as u64)?;

    let help = "The longest that a host has now been in a state, paused and detached hosts aside.";
    let mut family = page.gauges("rackwright_state_longest_stay_seconds", help)?;
    for phase in Phase::ALL {
        let longest = standings().filter(|host| host.phase == phase && !host.left_alone).map(age).max();
        family.gauge([("state", phase.label())], longest.unwrap_or_default())?;
    }

    if scrape.host_labels == HostLabels::Shown {
        let mut family = page.gauges("rackwright_host_state_seconds", "How long a host has been in its state.")?;
        for (name, row) in &scrape.ledger.hosts {
            let host = &row.standing;
            family.gauge((labels_of(name), state_and_error(host.phase, host.error)), age(host))?;
        }
    }
    Ok(())
}

fn state_and_error(phase: Phase, error: Option<ErrorType>) -> [(&'static str, &'static str); 2] {
    [("state", phase.label()), ("error_type", error.map_or("none", lifecycle::event_reason))]
}

fn image_cache(ledger: &Ledger, page: &mut Page) -> fmt::Result {
    let Some(cache) = ledger.cache.as_ref().and_then(|measure| measure()) else { return Ok(()) };
    for (name, value, help) in [
        ("rackwright_image_cache_bytes", cache.bytes, "Room in use or reserved."),
        ("rackwright_image_cache_limit_bytes", cache.limit_bytes, "Room that the cache may use."),
        ("rackwright_image_cache_images", cache.images, "Images that are ready to be written."),
    ] {
        page.gauges(name, help)?.gauge(NO_LABELS, value)?;
    }
    for (name, counted, help) in [
        ("rackwright_image_cache_reads", Counted::CacheRead, "Streams of an image that agents asked for."),
        ("rackwright_image_cache_evictions", Counted::CacheEviction, "Files deleted to make room."),
        ("rackwright_image_cache_full", Counted::CacheFull, "Times that no room could be made."),
    ] {
        page.counters(name, help)?.count(NO_LABELS, ledger.count_of(counted))?;
    }
    let mut family = page.counters("rackwright_image_cache_fetches", "Attempts to download and convert an image.")?;
    for (succeeded, result) in [(true, "cached"), (false, "failed")] {
        family.count([("result", result)], ledger.count_of(Counted::CacheFetch { succeeded }))?;
    }
    Ok(())
}
