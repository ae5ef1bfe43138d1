//! `status.conditions`: Metal3's six, then `DisksCleaned`, `Warning` and `AgentLog`. Other people's are kept.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use super::{Health, Host, Site, host::stamp, record::CleanedStage, site::Obstacle, warnings};
use crate::api::{CleaningMode, ErrorType, OperationalStatus, State};

pub type Verdict = (Option<bool>, &'static str);

pub const fn yes(reason: &'static str) -> Verdict {
    (Some(true), reason)
}

pub const fn no(reason: &'static str) -> Verdict {
    (Some(false), reason)
}

pub fn update(host: &mut Host, progress: &str, site: &Site, now: Timestamp) {
    let state = host.state().clone();
    let available = if state == State::Available { yes("Available") } else { no("NotAvailable") };
    let provisioned = if state.is_provisioned() { yes("Provisioned") } else { no("NotProvisioned") };
    let ready = match host.status.operational_status {
        OperationalStatus::Error => no("Error"),
        OperationalStatus::Detached => no("Detached"),
        OperationalStatus::Servicing => no("Servicing"),
        _ => provisioned,
    };
    set(host, "Manageable", manageable(host), "", now);
    set(host, "AvailableForProvisioning", available, "", now);
    set(host, "Provisioned", provisioned, "", now);
    set(host, "Ready", ready, "", now);
    set(host, "Progressing", progressing(host), progress, now);
    set_health(host, None, now);

    if state.is_past_registering() && state != State::ExternallyProvisioned {
        let (verdict, message) = disks_cleaned(host, site);
        set(host, "DisksCleaned", verdict, &message, now);
    }
    match warnings::of(host, site).as_slice() {
        [] => remove(host, "Warning"),
        warnings => set(host, "Warning", yes("CheckSpec"), &warnings.join("; "), now),
    }
}

/// A reading without a health keeps the last one.
pub fn set_health(host: &mut Host, health: Option<Health>, now: Timestamp) {
    if !shows_health(host, health) {
        set(host, "Healthy", healthy(health), "", now);
    }
}

pub fn shows_health(host: &Host, health: Option<Health>) -> bool {
    let (value, reason) = healthy(health);
    find(host, "Healthy").is_some_and(|shown| {
        let facts = (shown.status.as_str(), shown.reason.as_str(), shown.message.as_str(), shown.observed_generation);
        health.is_none() || facts == (spelt(value), reason, "", Some(host.generation))
    })
}

fn healthy(health: Option<Health>) -> Verdict {
    match health {
        Some(Health::Ok) => yes("Healthy"),
        Some(Health::Warning) => no("Warning"),
        Some(Health::Critical) => no("CriticalError"),
        None => (None, "Unknown"),
    }
}

fn spelt(value: Option<bool>) -> &'static str {
    value.map_or("Unknown", |value| if value { "True" } else { "False" })
}

/// Kept from a failure of the agent until it next finishes a job.
pub fn set_agent_log(host: &mut Host, lines: &[String], now: Timestamp) {
    set(host, "AgentLog", yes("AgentFailed"), &lines.join("\n"), now);
}

pub fn remove_agent_log(host: &mut Host) {
    remove(host, "AgentLog");
}

fn disks_cleaned(host: &Host, site: &Site) -> (Verdict, String) {
    if host.spec.automated_cleaning_mode == CleaningMode::Disabled {
        return (no("Disabled"), "spec.automatedCleaningMode is disabled".into());
    }
    match (site.ramdisk_for(host), &host.record.cleaned) {
        (Err(obstacle), _) => {
            let reason = if obstacle == Obstacle::NoRamdisk { "NoRamdisk" } else { "NoAgent" };
            (no(reason), format!("Cleaning is skipped because {obstacle}"))
        }
        (Ok(_), Some(cleaned)) if cleaned.stage == CleanedStage::Ordered => {
            (no("Cleaning"), format!("Ordered to erase {}", cleaned.summary))
        }
        (Ok(_), Some(cleaned)) if cleaned.stage == CleanedStage::Clean || *host.state() != State::Deprovisioning => {
            (yes("Cleaned"), format!("Erased {}", cleaned.summary))
        }
        (Ok(_), _) => (no("NotYet"), "Disks are cleaned before a disk image is written, and when it is removed".into()),
    }
}

pub fn deleting_since(host: &Host) -> Option<Timestamp> {
    find(host, "Progressing")
        .filter(|condition| condition.reason == "Deleting")
        .map(|condition| condition.last_transition_time.0)
}

fn manageable(host: &Host) -> Verdict {
    match (host.state(), host.status.error_type) {
        _ if host.status.operational_status == OperationalStatus::Detached => no("NotManaged"),
        (_, Some(ErrorType::Registration | ErrorType::ProvisionedRegistration)) => no("RegistrationFailed"),
        (_, Some(ErrorType::PowerManagement)) => no("PowerFailure"),
        (State::New | State::Unmanaged, _) => no("NotManaged"),
        (State::Registering, _) => no("Registering"),
        _ => yes("Manageable"),
    }
}

fn progressing(host: &Host) -> Verdict {
    match host.state() {
        _ if host.status.operational_status == OperationalStatus::Detached => no("Detached"),
        State::Registering => yes("Registering"),
        State::Inspecting => yes("Inspecting"),
        State::Preparing => yes("Preparing"),
        State::Provisioning => yes("Provisioning"),
        State::Deprovisioning => yes("Deprovisioning"),
        State::PoweringOffBeforeDelete => yes("PoweringOffBeforeDelete"),
        State::Deleting => yes("Deleting"),
        _ => no("NotProgressing"),
    }
}

pub fn find<'a>(host: &'a Host, kind: &str) -> Option<&'a Condition> {
    host.status.conditions.iter().find(|condition| condition.type_ == kind)
}

pub fn remove(host: &mut Host, kind: &str) {
    host.status.conditions.retain(|condition| condition.type_ != kind);
}

pub fn set(host: &mut Host, kind: &str, (value, reason): Verdict, message: &str, now: Timestamp) {
    let status = spelt(value);
    // Progressing stays true from one state to the next, and its time is that of the latest.
    let unchanged =
        find(host, kind).filter(|old| old.status == status && (kind != "Progressing" || old.reason == reason));
    let condition = Condition {
        type_: kind.to_owned(),
        status: status.to_owned(),
        reason: reason.to_owned(),
        message: message.to_owned(),
        last_transition_time: unchanged.map_or_else(|| stamp(now), |old| old.last_transition_time.clone()),
        observed_generation: Some(host.generation),
    };
    match host.status.conditions.iter_mut().find(|old| old.type_ == kind) {
        Some(old) => *old = condition,
        None => host.status.conditions.push(condition),
    }
}
