//! What provisioning overwrites and cleans. The image's size is not known here, so every size that matters is tried.

use std::collections::BTreeSet;

use super::{Erasure, Fate, Step, Verdict, cleaning, inventory};
use crate::{
    api::Image,
    lifecycle::{
        Host, Policy, Scope,
        disks::{
            root::{self, Wish},
            written::{self, Placement},
        },
        firmware,
        record::CleanedStage,
    },
    protocol::{Drive, SLACK_BYTES, raid::RESERVED_BYTES},
};

/// An image that is smaller than a disk by this much fits it, also as a RAID's member.
const MARGIN_BYTES: u64 = 2 * (SLACK_BYTES + RESERVED_BYTES);

pub fn foresee(host: &Host, asked_for: bool) -> Erasure {
    if host.spec.wanted_image().is_some_and(Image::is_live_iso) {
        let why = "The image is a live ISO. What runs from it may write to any disk";
        return Erasure::nothing(Step::Provisioning, asked_for, why);
    }
    let mut erasure = Erasure::new(Step::Provisioning, asked_for);
    let (drives, policy) = (inventory::drives(host), cleaning::widest_policy(host));
    let placement = overwrite(&mut erasure, host, policy, &drives);

    let is_met = |policy: &Policy| placement.as_ref().is_some_and(|it| policy.is_met(host, &it.to_record()));
    if let Some(policy) = policy.filter(|policy| !is_met(policy)) {
        if policy.scope == Scope::All {
            cleaning::clean_all(&mut erasure, host);
        }
        let stale = placement.as_ref().and_then(|it| it.stale_copies(&drives, host, Some(policy)).ok());
        stale.iter().flatten().for_each(|drive| erasure.lose(&drive.disk, Fate::Cleaned));
        cleaning::note_settings(&mut erasure, host);
        if host.record.cleaned.as_ref().is_some_and(|cleaned| cleaned.stage == CleanedStage::Clean) {
            erasure.doubt(Verdict::Assumed, "What deprovisioning has cleaned as thoroughly is not cleaned again");
        }
    }
    if placement.is_none() {
        erasure.lose_all(host, Fate::AtRisk);
    }
    cleaning::note_the_controllers_word(&mut erasure, host);
    erasure
}

/// `None` if the disks that get the image cannot be told.
fn overwrite(erasure: &mut Erasure, host: &Host, policy: Option<Policy>, drives: &[Drive]) -> Option<Placement> {
    if drives.is_empty() {
        erasure.doubt(Verdict::Unknown, inventory::lack(host));
        return None;
    }
    let mut placements = match placements(host, policy, drives) {
        Ok(placements) => placements,
        Err(why) => {
            erasure.doubt(Verdict::Unknown, format!("Which disk gets the image cannot be told: {why}"));
            return None;
        }
    };
    let placement = placements.pop()?;
    if placements.iter().any(|other| other.drives() != placement.drives()) {
        erasure.doubt(Verdict::Unknown, "Which disk gets the image depends on its size; name one in the spec");
        return None;
    }
    let written = placement.drives();
    written.iter().for_each(|drive| erasure.lose(&drive.disk, Fate::Overwritten));
    // Even a lone disk is no certainty: another may have been added since. And several volumes can share a WWN.
    let wish = Wish::of(host);
    let is_named = matches!(&wish, Wish::Hints(hints) if root::names_one_disk(hints))
        && root::find_again(drives, None, &wish).is_ok();
    if !is_named || !placement.arrays.is_empty() {
        let note = "The agent may choose another disk if names have changed. A serialNumber in the hints is certain";
        erasure.doubt(Verdict::Assumed, note);
    }
    Some(placement)
}

fn placements(host: &Host, policy: Option<Policy>, drives: &[Drive]) -> Result<Vec<Placement>, String> {
    if firmware::is_raid_pending(host) {
        return Err("the RAID volumes are to be changed first".into());
    }
    let place = |bytes: u64| written::place(host, policy, drives, &inventory::image_of(bytes), 0);
    let sizes: BTreeSet<u64> = drives.iter().map(|drive| drive.bytes().saturating_sub(MARGIN_BYTES)).collect();
    Ok([place(0)?].into_iter().chain(sizes.into_iter().filter_map(|bytes| place(bytes).ok())).collect())
}
