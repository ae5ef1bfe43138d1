//! What cleaning erases, under the widest flags that the controller may have.

use super::{Erasure, Fate, Step, Verdict, inventory};
use crate::{
    api::{CleaningMode, Disk, names},
    lifecycle::{
        Host, Policy, Scope, Site, conditions,
        disks::{cleaning, written},
        record::CleanedStage,
    },
    protocol::CleanMethod,
};

const WIDEST: Policy = Policy { scope: Scope::All, method: CleanMethod::Full };
const NARROWEST: Policy = Policy { scope: Scope::Root, method: CleanMethod::Metadata };

/// For the steps that give a system up.
pub fn foresee(host: &Host, step: Step, asked_for: bool) -> Erasure {
    let Some(policy) = widest_policy(host).filter(|_| cleaning::is_wanted(host)) else {
        let why = match host.spec.automated_cleaning_mode {
            CleaningMode::Disabled => "spec.automatedCleaningMode is disabled",
            _ if host.spec.externally_provisioned => "spec.externallyProvisioned is true",
            _ => "No system has been written to a disk, or adopted",
        };
        return Erasure::nothing(step, asked_for, why);
    };
    let mut erasure = Erasure::new(step, asked_for);
    match policy.scope {
        Scope::All => clean_all(&mut erasure, host),
        Scope::Root => lose_the_root(&mut erasure, host, Fate::Cleaned),
    }
    note_settings(&mut erasure, host);
    note_the_controllers_word(&mut erasure, host);
    erasure
}

/// `None` if cleaning is disabled. A misspelt annotation may be corrected to anything.
pub fn widest_policy(host: &Host) -> Option<Policy> {
    policy_under(WIDEST, host).unwrap_or(Some(WIDEST))
}

fn policy_under(flags: Policy, host: &Host) -> Result<Option<Policy>, String> {
    Policy::of(host, &Site { cleaning: flags, ..Site::default() })
}

pub fn clean_all(erasure: &mut Erasure, host: &Host) {
    erasure.lose_all(host, Fate::Cleaned);
    if inventory::drives(host).is_empty() {
        erasure.doubt(Verdict::Unknown, inventory::lack(host));
    }
    erasure.notes.push("Every writable disk is cleaned, listed or not: data disks and USB sticks too".into());
}

/// With the other members of its software RAID.
pub fn lose_the_root(erasure: &mut Erasure, host: &Host, fate: Fate) {
    let drives = inventory::drives(host);
    match (written::find_again(&drives, host), &host.record.root_disk) {
        (Ok(found), _) => found.iter().for_each(|drive| erasure.lose(&drive.disk, fate)),
        // The agent looks for them by these very marks, whatever the inventory says.
        (Err(_), Some(root)) => {
            for marks in [root].into_iter().chain(&root.mirrors).chain(&root.data_members) {
                let (serial_number, wwn) = (marks.serial.clone(), marks.wwn.clone());
                erasure.lose(&Disk { serial_number, wwn, size_bytes: marks.bytes, ..Disk::default() }, fate);
            }
        }
        (Err(fault), None) => {
            erasure.lose_all(host, Fate::AtRisk);
            let why = if drives.is_empty() {
                inventory::lack(host).to_owned()
            } else {
                format!("Which is the root disk cannot be told: {fault}")
            };
            erasure.doubt(Verdict::Unknown, why);
        }
    }
}

pub fn note_settings(erasure: &mut Erasure, host: &Host) {
    let (wide, narrow) = match (policy_under(WIDEST, host), policy_under(NARROWEST, host)) {
        (Ok(Some(wide)), Ok(Some(narrow))) => (wide, narrow),
        (Err(fault), _) => {
            let note = format!("Cleaning waits, because {fault}. All data on all disks is assumed");
            return erasure.doubt(Verdict::Assumed, note);
        }
        _ => return,
    };
    if wide.scope != narrow.scope {
        let note = format!(
            "The annotation {}=root spares the other disks, as does the controller's --clean-disks root",
            names::CLEAN_DISKS
        );
        erasure.doubt(Verdict::Assumed, note);
    }
    let depth = match (narrow.method, wide.method) {
        (CleanMethod::Full, _) => "every byte",
        (_, CleanMethod::Metadata) => "partition tables and signatures",
        _ => "partition tables and signatures, or every byte if the controller has --clean-method full",
    };
    erasure.notes.push(format!("Cleaning erases {depth}"));
}

pub fn note_the_controllers_word(erasure: &mut Erasure, host: &Host) {
    if let Some(cleaned) = host.record.cleaned.as_ref().filter(|cleaned| cleaned.stage == CleanedStage::Ordered) {
        erasure.notes.push(format!("The agent has been ordered to erase {}", cleaned.summary));
    }
    let said = conditions::find(host, "DisksCleaned");
    if let Some(said) = said.filter(|said| matches!(said.reason.as_str(), "NoRamdisk" | "NoAgent")) {
        let note = format!("No disk is touched while the agent cannot run. The controller says: {}", said.message);
        erasure.doubt(Verdict::Assumed, note);
    }
}
