//! Which disks a host's next steps would erase.
//!
//! The controller's own rules are applied to `status.hardware`, as the agent's list of disks is not stored. A verdict
//! of [`Verdict::Nothing`] rests on the spec and the record alone, never on a flag or an inventory that is missing.

mod cleaning;
mod inventory;
mod writing;

use std::sync::Arc;

use serde::Serialize;

use super::discreet;
use crate::{
    api::{Disk, State},
    lifecycle::{
        Host, firmware,
        guards::Detachment,
        record::{self, DiskStep, RootDisk},
        states::{externally_provisioned, provisioned},
    },
    text,
};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Erasure {
    pub step: Step,
    /// The spec asks for it, so it follows by itself once nothing is in the way.
    pub asked_for: bool,
    pub verdict: Verdict,
    pub disks: Vec<Loss>,
    /// Why, how thoroughly, and what the answer depends on.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Step {
    HardwareRaid,
    Provisioning,
    Deprovisioning,
    Deletion,
    /// Deleting the host erases the same.
    ImageRemoval,
    /// Clearing `spec.externallyProvisioned` while the spec has no image.
    TakingBack,
}

/// From the most certain to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Nothing,
    Listed,
    /// The list rests on something that the notes name.
    Assumed,
    /// Disks are erased, or may be, and the list may lack some.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Loss {
    /// Empty for a disk that only the record knows.
    pub name: String,
    pub size_bytes: i64,
    pub model: String,
    pub serial_number: String,
    pub wwn: String,
    pub fate: Fate,
}

/// From the worst to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Fate {
    /// By the image, or by a software RAID.
    Overwritten,
    Cleaned,
    AtRisk,
}

/// In the order in which they would come. There is always one.
pub fn erasures(host: &Host) -> Vec<Erasure> {
    let mut steps = steps(host);
    for step in &mut steps {
        if host.defect.is_some() {
            step.doubt(Verdict::Unknown, "Part of this host cannot be read, so all of this may change once it can");
        }
        step.notes = step.notes.iter().map(|note| discreet(host, note)).collect();
        step.notes.dedup();
    }
    steps
}

/// Whether no disk is erased unless somebody changes the host.
pub fn spares_the_disks(host: &Host) -> bool {
    host.defect.is_none() && steps(host).iter().all(|step| !step.asked_for || step.verdict == Verdict::Nothing)
}

fn steps(host: &Host) -> Vec<Erasure> {
    let (spec, record) = (&host.spec, &host.record);
    let begun = hardware_raid(host, true).filter(|_| record.firmware.is_at_work());
    if host.deleted {
        return begun.into_iter().chain([deletion(host)]).collect();
    }
    if spec.externally_provisioned {
        let raid = hardware_raid(host, false).filter(|_| begun.is_none());
        let taking_back = cleaning::foresee(&taken_back(host), Step::TakingBack, false);
        let deletion = cleaning::foresee(host, Step::Deletion, false);
        return begun.into_iter().chain([taking_back]).chain(raid).chain([deletion]).collect();
    }
    if is_given_up(host) {
        let next = spec.wants_provisioning().then(|| writing::foresee(host, spec.online));
        let first = cleaning::foresee(host, Step::Deprovisioning, true);
        return [first].into_iter().chain(hardware_raid(host, true)).chain(next).collect();
    }
    let written = matches!(record.step(), Some(record::Step::Disk(DiskStep::Written | DiskStep::Launch)));
    if record.os.is_some() || written {
        let first = cleaning::foresee(host, Step::ImageRemoval, false);
        return [first].into_iter().chain(hardware_raid(host, false)).collect();
    }
    if *host.state() == State::Provisioning || record.operation.is_some() {
        let mut erasure = writing::foresee(host, true);
        // An order that the agent has is not taken back when the hints are edited.
        if record.step() == Some(record::Step::Disk(DiskStep::Write)) && record.root_disk.is_some() {
            cleaning::lose_the_root(&mut erasure, host, Fate::Overwritten);
        }
        return vec![erasure];
    }
    let next = writing::foresee(host, spec.wants_provisioning() && spec.online);
    hardware_raid(host, true).into_iter().chain([next]).collect()
}

/// Whether deprovisioning is under way, or comes next.
fn is_given_up(host: &Host) -> bool {
    let (spec, record) = (&host.spec, &host.record);
    let is_over = |attempt: &record::Operation| attempt.failed_at.is_some() || !attempt.is_asked_for(spec);
    match host.state() {
        State::Deprovisioning => true,
        State::ExternallyProvisioned => !spec.wants_provisioning(),
        _ if record.os.is_some() => record.released || provisioned::is_withdrawn(host),
        State::Provisioning if !spec.wants_provisioning() => true,
        _ => record.operation.as_ref().is_some_and(|attempt| record.released || is_over(attempt)),
    }
}

fn taken_back(host: &Host) -> Host {
    let mut next = host.clone();
    // Not every state has a move to `externally provisioned`, and that one itself has none.
    next.status.provisioning.state = State::Available;
    externally_provisioned::enter(&mut next, host.created);
    Arc::make_mut(&mut next.spec).externally_provisioned = false;
    next
}

fn deletion(host: &Host) -> Erasure {
    let nothing = |why: &str| Erasure::nothing(Step::Deletion, true, why);
    if !host.has_finalizer || matches!(host.state(), State::PoweringOffBeforeDelete | State::Deleting) {
        return nothing("Rackwright has no more work on its disks");
    }
    if Detachment::of(host).is_some_and(|detachment| !detachment.delays_deletion()) {
        return nothing("The host is detached, so only the object goes");
    }
    cleaning::foresee(host, Step::Deletion, true)
}

fn hardware_raid(host: &Host, asked_for: bool) -> Option<Erasure> {
    firmware::is_raid_pending(host).then(|| {
        let mut erasure = Erasure::new(Step::HardwareRaid, asked_for);
        erasure.lose_all(host, Fate::AtRisk);
        erasure.doubt(
            Verdict::Unknown,
            "Every volume that matches no entry of spec.raid.hardwareRAIDVolumes is deleted, and the drives of new \
             volumes are overwritten. Only the BMC knows which those are; the event RAIDChangeStarted names them",
        );
        erasure
    })
}

impl Erasure {
    fn new(step: Step, asked_for: bool) -> Self {
        Self { step, asked_for, verdict: Verdict::Listed, disks: Vec::new(), notes: Vec::new() }
    }

    fn nothing(step: Step, asked_for: bool, why: &str) -> Self {
        Self { verdict: Verdict::Nothing, notes: vec![why.to_owned()], ..Self::new(step, asked_for) }
    }

    fn doubt(&mut self, verdict: Verdict, why: impl Into<String>) {
        self.verdict = self.verdict.max(verdict);
        self.notes.push(why.into());
    }

    /// A disk keeps the worst fate that it is given.
    fn lose(&mut self, disk: &Disk, fate: Fate) {
        let tidy = |words: &str| text::line(words, 200);
        let loss = Loss {
            name: tidy(disk.alternate_names.first().unwrap_or(&disk.name)),
            size_bytes: disk.size_bytes,
            model: tidy(&disk.model),
            serial_number: tidy(&disk.serial_number),
            wwn: tidy(&RootDisk::of(disk).wwn),
            fate,
        };
        match self.disks.iter_mut().find(|known| **known == Loss { fate: known.fate, ..loss.clone() }) {
            Some(known) => known.fate = known.fate.min(fate),
            None => self.disks.push(loss),
        }
    }

    fn lose_all(&mut self, host: &Host, fate: Fate) {
        inventory::disks(host).iter().for_each(|disk| self.lose(disk, fate));
    }
}

impl Step {
    pub fn words(self) -> &'static str {
        match self {
            Self::HardwareRaid => "the change of RAID volumes",
            Self::Provisioning => "provisioning",
            Self::Deprovisioning => "deprovisioning",
            Self::Deletion => "deletion",
            Self::ImageRemoval => "deleting the host or removing or changing its image",
            Self::TakingBack => "clearing spec.externallyProvisioned with no image in the spec",
        }
    }
}
