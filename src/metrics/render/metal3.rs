//! The metrics of Metal3's operator, under its names.

use std::fmt;

use super::{HostLabels, NO_LABELS, Page, Scrape, labels_of};
use crate::{
    lifecycle,
    metrics::{
        counted::{Counted, OPERATIONS, PassResult},
        labels::{CONFIG_DATA_KEYS, ERROR_TYPES},
        ledger::{Ledger, Tally},
    },
};

const PLAIN: [(&str, Counted, &str); 11] = [
    ("metal3_reconcile_error", Counted::Pass(PassResult::Error), "Passes that a fault cut short."),
    ("metal3_credentials_missing", Counted::CredentialsMissing, "Passes that found no BMC Secret."),
    ("metal3_credentials_invalid", Counted::CredentialsInvalid, "Passes that found no usable login in the BMC Secret."),
    ("metal3_credentials_unhandled_error", Counted::CredentialsUnreadable, "Passes that were denied the BMC Secret."),
    ("metal3_credentials_updated", Counted::CredentialsUpdated, "New versions of a BMC Secret that hosts have tried."),
    ("metal3_credentials_no_management_access", Counted::NoManagementAccess, "Passes that could not read the BMC."),
    ("metal3_host_registration_required", Counted::RegistrationRequired, "Registrations begun, or found failing."),
    ("metal3_host_unmanaged", Counted::Unmanaged, "Hosts that became unmanaged."),
    ("metal3_delete_without_deprovisioning", Counted::DeletedWithoutDeprovisioning, "Deletions that gave up on that."),
    ("metal3_delete_without_powering_off", Counted::DeletedWithoutPoweringOff, "Deletions that gave up on that."),
    ("metal3_delete_delayed_for_detached", Counted::DeletionDelayedForDetached, "Passes that held back a deletion."),
];

const ALWAYS_ZERO: [(&str, &str); 2] = [
    ("metal3_provisioner_not_ready", "Always 0, as there is no Ironic to wait for."),
    ("metal3_waiting_for_preprov_image", "Always 0, as no PreprovisioningImage is used."),
];

pub(super) fn write(scrape: &Scrape, page: &mut Page) -> fmt::Result {
    for_the_fleet(&scrape.ledger, page)?;

    let help = "Waits for a provisioning slot that have begun.";
    host_counter(scrape, page, "metal3_delayed__provisioning", help, |tally| tally.delayed_provisioning.into())?;
    host_counter(scrape, page, "metal3_delayed__deprovisioning", help, |tally| tally.delayed_deprovisioning.into())?;
    host_counter(scrape, page, "metal3_reconcile", "Passes over a host.", |tally| tally.passes)?;

    let mut family = page.counters("metal3_operation_power_change", "Power requests that a BMC accepted.")?;
    each_tally(scrape, |labels, tally| {
        let both = [("on", tally.powered_on), ("off", tally.powered_off)].into_iter();
        both.filter(|(_, count)| *count > 0 || labels.is_empty())
            .try_for_each(|(on_off, count)| family.count((labels, [("on_off", on_off)]), count.into()))
    })?;

    for (index, operation) in OPERATIONS.iter().enumerate() {
        let name = format!("metal3_operation_{}_duration_seconds", operation.name);
        let mut family = page.histograms(&name, &format!("How long hosts were {}.", operation.phase.label()))?;
        each_tally(scrape, |labels, tally| {
            let histogram = tally.durations.as_ref().map(|durations| durations[index]).unwrap_or_default();
            if histogram.count() > 0 || labels.is_empty() {
                family.histogram(labels, operation.bounds, &histogram)?;
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn for_the_fleet(ledger: &Ledger, page: &mut Page) -> fmt::Result {
    for (name, counted, help) in PLAIN {
        page.counters(name, help)?.count(NO_LABELS, ledger.count_of(counted))?;
    }
    for (name, help) in ALWAYS_ZERO {
        page.counters(name, help)?.count(NO_LABELS, 0)?;
    }

    let mut family = page.counters("controller_runtime_reconcile", "Passes over all hosts, by how they ended.")?;
    for (result, label) in PassResult::ALL {
        family.count([("controller", "baremetalhost"), ("result", label)], ledger.count_of(Counted::Pass(result)))?;
    }
    let mut family = page.counters("metal3_host_error", "Failures stored in a host's status.")?;
    for reason in ERROR_TYPES.map(lifecycle::event_reason) {
        family.count([("error_type", reason)], ledger.count_of(Counted::HostError(reason)))?;
    }
    let mut family = page.counters("metal3_host_config_data_error", "Reads that found a data Secret unusable.")?;
    for key in CONFIG_DATA_KEYS {
        family.count([("host_data_type", key)], ledger.count_of(Counted::ConfigDataError(key)))?;
    }
    let mut family = page.counters("metal3_provisioning_state_change", "Changes of state that were stored.")?;
    for (counted, count) in &ledger.counts {
        if let Counted::StateChange(from, to) = counted {
            family.count([("prev_state", from.metal3_label()), ("new_state", to.metal3_label())], *count)?;
        }
    }
    Ok(())
}

fn host_counter(scrape: &Scrape, page: &mut Page, name: &str, help: &str, count: fn(&Tally) -> u64) -> fmt::Result {
    let mut family = page.counters(name, help)?;
    each_tally(scrape, |labels, tally| match count(tally) {
        0 if !labels.is_empty() => Ok(()),
        count => family.count(labels, count),
    })
}

/// Either each host's, or the total with no labels.
fn each_tally(scrape: &Scrape, mut write: impl FnMut(&[(&str, &str)], &Tally) -> fmt::Result) -> fmt::Result {
    match scrape.host_labels {
        HostLabels::Shown => scrape.ledger.hosts.iter().try_for_each(|(name, row)| write(&labels_of(name), &row.tally)),
        HostLabels::Summed => write(&NO_LABELS, &scrape.ledger.total),
    }
}
