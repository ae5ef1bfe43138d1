//! Turns the end of a pass into status fields and news: the one place where errors are set.

use jiff::Timestamp;

use super::{Failure, Host, Observed, Outcome, Site, conditions, decision::Retry, progress, slots};
use crate::api::{ErrorType, OperationalStatus, State, names};

/// The longest message that is stored. Conditions and events have limits too.
pub(super) const MAX_MESSAGE: usize = 900;

pub fn conclude(host: &mut Host, outcome: &Outcome, seen: &Observed, now: Timestamp) {
    let progress = match outcome {
        Outcome::Leave => return,
        Outcome::Release => String::new(),
        Outcome::Settled => {
            host.clear_error();
            host.status.error_count = 0;
            String::new()
        }
        Outcome::Wait { reason, deadline, .. } => {
            // Getting as far as a wait proves access, but not that the work being retried will succeed.
            let retrying = match host.status.error_type {
                Some(ErrorType::Provisioning | ErrorType::PowerManagement) => true,
                Some(ErrorType::Inspection) => host.record.setback.is_some(),
                _ => false,
            };
            if !retrying {
                host.clear_error();
            }
            progress::with_deadline(reason, *deadline)
        }
        Outcome::Delayed => {
            host.clear_error();
            host.status.operational_status = OperationalStatus::Delayed;
            slots::reason(&seen.site)
        }
        Outcome::Fail(failure) => {
            record_failure(host, failure, seen.retry_due);
            host.status.error_message.clone()
        }
        Outcome::Unmanaged => {
            host.clear_error();
            host.status.operational_status = OperationalStatus::Discovered;
            "The host has no BMC details; set spec.bmc to manage it".to_owned()
        }
        Outcome::Detached => {
            host.clear_error();
            host.status.operational_status = OperationalStatus::Detached;
            let waiting = if host.deleted { "Deletion waits" } else { "The server is left alone" };
            format!("{waiting} until the annotation {} is removed", names::DETACHED)
        }
    };
    slots::give_back(host, outcome, seen, now);
    show_servicing(host);
    conditions::update(host, &progress, &seen.site, now);
}

fn show_servicing(host: &mut Host) {
    let at_work = host.state().is_provisioned() && host.record.firmware.is_at_work();
    if at_work && host.status.operational_status == OperationalStatus::Ok {
        host.status.operational_status = OperationalStatus::Servicing;
    }
}

/// For a status that is stored before its pass has ended.
pub fn in_progress(host: &mut Host, activity: &str, site: &Site, now: Timestamp) {
    if host.status.error_type.is_none() {
        host.status.operational_status = OperationalStatus::Ok;
    }
    show_servicing(host);
    conditions::update(host, activity, site, now);
}

/// For a host that cannot go on because the API server will not store its record.
pub fn record_refused(host: &mut Host, reason: &str, site: &Site, now: Timestamp) {
    let message = format!("the controller may not update this host's annotations and finalizers: {reason}");
    if *host.state() == State::New {
        host.enter(State::Registering, now);
    }
    let failure = Failure { kind: host.access_error(), message, retry: Retry::OnChange, reason: None };
    record_failure(host, &failure, false);
    conditions::update(host, &host.status.error_message.clone(), site, now);
}

fn record_failure(host: &mut Host, failure: &Failure, retry_due: bool) {
    let message: String = failure.message.chars().take(MAX_MESSAGE).collect();
    let status = &mut host.status;
    let new = status.error_type != Some(failure.kind) || status.error_message != message;
    if new || status.error_count <= 0 || (retry_due && !matches!(failure.retry, Retry::OnChange | Retry::Poll)) {
        status.error_count = status.error_count.max(0).saturating_add(1);
    }
    status.operational_status = OperationalStatus::Error;
    status.error_type = Some(failure.kind);
    status.error_message = message.clone();
    if new {
        host.warn(failure.reason.unwrap_or(event_reason(failure.kind)), message);
    }
}

pub fn event_reason(kind: ErrorType) -> &'static str {
    match kind {
        ErrorType::Registration => "RegistrationError",
        ErrorType::ProvisionedRegistration => "ProvisionedRegistrationError",
        ErrorType::Inspection => "InspectionError",
        ErrorType::Preparation => "PreparationError",
        ErrorType::Provisioning => "ProvisioningError",
        ErrorType::PowerManagement => "PowerManagementError",
        ErrorType::Servicing => "ServicingError",
    }
}
