//! Hosts whose past we did not see: those that Metal3 made, and those from a backup.

mod forecast;

use std::ops::ControlFlow::Continue;

pub use forecast::{Ending, Forecast, Impact};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{
    Cause, Host, Need, Power,
    decision::{Flow, Pass, Retry, Verified, fail, observe},
    record::{DiskStep, Operation, Step},
    schedule::after,
};
use crate::api::{ErrorType, OperationalStatus, State, names};

/// BMCs keep tasks that will never end.
const TASK_LIMIT: SignedDuration = SignedDuration::from_hours(2);

/// Its part of the record. The stored status shows these only until our first write, so they are noted ahead of that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Kept {
    #[serde(skip_serializing_if = "Option::is_none")]
    unaccounted: Option<Unaccounted>,
    /// Restored without its status, from a record that was past inspection.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub was_inspected: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    tasks: Option<ForeignTasks>,
    /// The generation at which the host came in `preparing`, when its status may show volumes that were only ordered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raid_in_doubt: Option<i64>,
}

/// The host came with a consumer and an image, and nothing that says whether the image was ever installed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Unaccounted {
    Unread,
    /// For good: a live node that is off for a reboot must not be taken for an empty server.
    SeenRunning,
}

/// Metal3 was changing the server's firmware or RAID, and the BMC may still be at it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct ForeignTasks {
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<Timestamp>,
}

impl Kept {
    pub fn is_unaccounted(&self) -> bool {
        self.unaccounted.is_some()
    }

    pub fn runs_an_unknown_system(&self) -> bool {
        self.unaccounted == Some(Unaccounted::SeenRunning)
    }
}

/// For a host that has no record.
pub fn inherit(host: &mut Host) {
    let had_an_image = host.status.provisioning.image.as_ref().is_some_and(|image| !image.url.is_empty());
    let serviced = host.status.operational_status == OperationalStatus::Servicing
        || host.status.error_type == Some(ErrorType::Servicing);
    match host.state() {
        State::New => host.record.takeover.unaccounted = Some(Unaccounted::Unread),
        State::Registering if had_an_image => host.record.takeover.unaccounted = Some(Unaccounted::Unread),
        State::Preparing => {
            host.record.takeover.tasks = Some(ForeignTasks::default());
            let [asked, shown] =
                [&host.spec.raid, &host.status.provisioning.raid].map(|raid| raid.as_ref()?.hardware_volumes.as_ref());
            host.record.takeover.raid_in_doubt = (asked.is_some() && asked == shown).then_some(host.generation);
        }
        State::Provisioned | State::ExternallyProvisioned if serviced => {
            host.record.takeover.tasks = Some(ForeignTasks::default());
        }
        State::Provisioning => inherit_the_write(host),
        _ => {}
    }
}

/// Metal3 may have written the disk. That is done again from its start, or cleaned if the image is withdrawn.
fn inherit_the_write(host: &mut Host) {
    let attempted = host.status.last_attempted_image.as_ref();
    if !host.spec.wanted_image().or(attempted).is_some_and(|image| image.is_live_iso()) {
        let operation = Operation::begin(&host.spec);
        host.record.operation = Some(Operation { step: Step::Disk(DiskStep::Write), ordered_again: true, ..operation });
    }
}

/// Metal3 may have had the host since its record was written. No crash of ours leaves either of these.
pub fn drop_outdated_os(host: &mut Host) {
    let Some(ours) = host.record.os.as_ref().filter(|os| os.image.is_some() || os.custom_deploy.is_some()) else {
        return;
    };
    let (done, history) = (&host.status.provisioning, &host.status.operation_history);
    let outdated = match done.state {
        State::Available => history.deprovision.end.is_some() && history.deprovision.end >= history.provision.start,
        State::Provisioned => done
            .image
            .as_ref()
            .is_some_and(|image| !image.url.is_empty() && ours.image.as_ref().is_none_or(|ours| ours.url != image.url)),
        _ => false,
    };
    if outdated {
        let record = &mut host.record;
        (record.os, record.cleaned, record.root_disk, record.iso_mirror) = (None, None, None, None);
        (record.os_in_doubt, record.no_loader, record.iso_by_http) = (false, false, false);
    }
}

/// For a host with the record of an earlier object.
pub fn restore(host: &mut Host) {
    let record = &mut host.record;
    let inspecting = record.agent.is_some() || record.setback.is_some() || record.stranger.is_some();
    if host.status.provisioning.state != State::New {
        return;
    }
    record.takeover.was_inspected |=
        record.claim.is_some() && !record.takeover.is_unaccounted() && (record.operation.is_some() || !inspecting);
    // The installation may have been finished since the host was saved.
    record.takeover.unaccounted.get_or_insert(Unaccounted::Unread);
}

/// For every version, with the state that is stored: a crash must not find these gone and the host still registering.
pub fn review(host: &mut Host) {
    let registered = host.state().is_past_registering();
    let in_use = !host.consumer().is_empty() && host.spec.wants_provisioning() && !host.spec.externally_provisioned;
    let preparing = *host.state() == State::Preparing;
    let kept = &mut host.record.takeover;
    kept.raid_in_doubt.take_if(|_| !preparing);
    kept.unaccounted.take_if(|_| registered || !in_use);
    kept.was_inspected &= !registered;
    // So that the BMC is asked for it.
    host.record.inventory.lost |= kept.was_inspected;
}

/// Comes before all that could touch the server.
pub fn hold(pass: Pass, machine: &Verified) -> Flow {
    unknown_system(pass, machine)?;
    foreign_tasks(pass)
}

fn unknown_system(pass: Pass, machine: &Verified) -> Flow {
    let note = |finding| pass.advance(|host| host.record.takeover.unaccounted = finding);
    match pass.host.record.takeover.unaccounted {
        None => Continue(()),
        Some(Unaccounted::Unread) => note((machine.reading.power != Power::Off).then_some(Unaccounted::SeenRunning)),
        Some(Unaccounted::SeenRunning) => {
            let message = format!(
                "the host came with a consumer and an image, but nothing shows that the image was installed. Its server \
                 was running, so it is left alone. To keep what runs there, set spec.externallyProvisioned to true (and \
                 to false again, for provisioned), or add the annotation {}. To install it anew, remove \
                 spec.consumerRef, or remove the image and set it again",
                names::STATUS
            );
            fail(ErrorType::Registration, message, Retry::OnChange)
        }
    }
}

fn foreign_tasks(pass: Pass) -> Flow {
    let Some(tasks) = pass.host.record.takeover.tasks else { return Continue(()) };
    let Some(since) = tasks.since else {
        return pass.advance(|host| host.record.takeover.tasks = Some(ForeignTasks { since: Some(pass.now) }));
    };
    let deadline = after(since, TASK_LIMIT);
    let overdue = match &pass.seen.tasks_running {
        None => return observe(Need::RunningTasks),
        Some(Ok(false)) => false,
        // A BMC that has no list of tasks to show.
        Some(Err(failure)) if failure.cause == Cause::Refused => false,
        Some(_) if pass.now >= deadline => true,
        Some(Ok(true)) => {
            return pass.wait(
                "Waiting for the BMC to finish a task that Metal3 may have begun".into(),
                since,
                deadline,
            );
        }
        Some(Err(failure)) => {
            let message = format!("cannot see whether the BMC still runs a task of Metal3's: {failure}");
            return fail(pass.host.access_error(), message, Retry::BackOff);
        }
    };
    pass.advance(|host| {
        host.record.takeover.tasks = None;
        if overdue {
            let hours = TASK_LIMIT.as_hours();
            host.warn("TaskAbandoned", format!("A task of the BMC was not seen to end within {hours} hours; going on"));
        } else if host.state().is_provisioned() {
            let message = format!(
                "Metal3 was servicing this host. If the server is still in Metal3's ramdisk, or changes are missing, \
                 add the annotation {}",
                names::REBOOT
            );
            host.warn("ServicingInterrupted", message);
        }
    })
}

#[cfg(test)]
mod tests {
    use crate::{identity::ObjectName, lifecycle::Stamped};

    #[test]
    fn its_part_of_the_record_opens_whole() {
        let text = include_str!("../../../test-fixtures/records/v1-takeover.json");
        let stamped = Stamped::read(text, &ObjectName::new("metal", "worker-1")).unwrap().unwrap();
        assert_eq!(serde_json::json!(stamped), serde_json::from_str::<serde_json::Value>(text).unwrap());
    }
}
