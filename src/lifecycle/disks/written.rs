//! All the disks that an installation writes: the root disk, and the members of any software RAID.

use super::{
    Policy, list,
    raid::{self, Request},
    root::{self, Wish},
};
use crate::{
    api::RootDeviceHints,
    lifecycle::{
        Host,
        record::{CleanedStage, RootDisk},
    },
    protocol::{
        Drive, PackedImage,
        raid::{Array, Layout},
    },
};

pub struct Placement {
    /// Under a mirror, its first member.
    pub root: Drive,
    pub arrays: Vec<Array>,
}

impl Placement {
    pub fn drives(&self) -> Vec<Drive> {
        [&self.root].into_iter().chain(self.others(true)).chain(self.others(false)).cloned().collect()
    }

    pub fn to_record(&self) -> RootDisk {
        let names = |booted| self.others(booted).map(|drive| RootDisk::of(&drive.disk)).collect();
        RootDisk { mirrors: names(true), data_members: names(false), ..RootDisk::of(&self.root.disk) }
    }

    /// Completes "Writing the image to …".
    pub fn describe(&self) -> String {
        let (mirror, data): (Vec<_>, Vec<_>) = self.arrays.iter().partition(|array| array.layout == Layout::BootMirror);
        let root = mirror.first().map_or_else(|| self.root.to_string(), ToString::to_string);
        data.iter().fold(root, |text, array| format!("{text}, and making {array}"))
    }

    fn others(&self, booted: bool) -> impl Iterator<Item = &Drive> {
        let arrays = self.arrays.iter().filter(move |array| (array.layout == Layout::BootMirror) == booted);
        arrays.flat_map(|array| &array.members).filter(|member| **member != self.root)
    }

    /// Members of an earlier root mirror that were never cleaned and are not written now. Each still has a whole
    /// system, with the very UUIDs that the new one may look for, so they must be cleaned.
    pub fn stale_copies(&self, drives: &[Drive], host: &Host, policy: Option<Policy>) -> Result<Vec<Drive>, String> {
        let clean = host.record.cleaned.as_ref().is_some_and(|cleaned| cleaned.stage == CleanedStage::Clean);
        let Some(earlier) = host.record.root_disk.as_ref().filter(|earlier| !clean && !earlier.mirrors.is_empty())
        else {
            return Ok(Vec::new());
        };
        let written = self.drives();
        let stale: Vec<Drive> = [earlier]
            .into_iter()
            .chain(&earlier.mirrors)
            .filter_map(|copy| root::find_again(drives, Some(copy), &Wish::Any).ok())
            .filter(|copy| !written.iter().any(|drive| root::are_one_disk(drive, copy)))
            .cloned()
            .collect();
        if policy.is_some() || stale.is_empty() {
            return Ok(stale);
        }
        Err(format!(
            "part of the last system's software RAID is left on {}, and the server might start that in place of the new \
             image; make it a member again, or set spec.automatedCleaningMode to metadata, with the annotation \
             rackwright.dev/clean-disks=root to spare the other disks",
            list(&stale)
        ))
    }
}

/// Where the image goes: on the spec's software RAID if it has one, and else on the root disk.
pub fn place(
    host: &Host,
    policy: Option<Policy>,
    drives: &[Drive],
    image: &PackedImage,
    config_drive_bytes: u64,
) -> Result<Placement, String> {
    match Request::of(&host.spec, policy)? {
        Some(request) => raid::place(&request, drives, image, config_drive_bytes),
        None => root::choose(drives, &Wish::of(host), image, config_drive_bytes)
            .map(|root| Placement { root: root.clone(), arrays: Vec::new() }),
    }
}

/// Whether the image can be placed, as far as that can be told with no agent to ask.
pub fn foresee(
    host: &Host,
    policy: Option<Policy>,
    image: &PackedImage,
    config_drive_bytes: u64,
) -> Result<(), String> {
    let Some(request) = Request::of(&host.spec, policy)? else { return root::foresee(host, image, config_drive_bytes) };
    let listed = root::inspected(host, image);
    // An inventory does not tell which disks are USB sticks, and so not which a volume would take.
    let uncertain = !request.names_every_disk() && listed.len() >= request.least_disks();
    if listed.is_empty() || uncertain {
        return Ok(());
    }
    raid::place(&request, &listed, image, config_drive_bytes).map(drop)
}

/// What `clean-disks: root` erases. Like [`root::find_again`], it finds all or none.
pub fn find_again(drives: &[Drive], host: &Host) -> Result<Vec<Drive>, String> {
    let volumes = raid::volumes(&host.spec);
    match &host.record.root_disk {
        Some(recorded) => {
            let all = [recorded].into_iter().chain(&recorded.mirrors).chain(&recorded.data_members);
            let found = all.map(|disk| root::find_again(drives, Some(disk), &Wish::Any).cloned());
            found.collect::<Result<_, _>>().map_err(|fault| {
                match recorded.mirrors.len() + recorded.data_members.len() {
                    0 => fault,
                    _ => format!("each member of the software RAID counts as a root disk, and {fault}"),
                }
            })
        }
        None if volumes.is_empty() => root::find_again(drives, None, &Wish::of(host)).map(|drive| vec![drive.clone()]),
        None => find_adopted(drives, host).ok_or_else(|| {
            format!(
                "only the root disk is to be cleaned, but the members of the software RAID are not known; name each by \
                 serialNumber or wwn in physicalDisks, or set spec.automatedCleaningMode to disabled to go on without \
                 cleaning. The server's disks: {}",
                list(drives)
            )
        }),
    }
}

/// The disks of a software RAID that somebody else has made.
fn find_adopted(drives: &[Drive], host: &Host) -> Option<Vec<Drive>> {
    let request = Request::of(&host.spec, Some(Policy::default())).ok()??;
    let members = raid::volumes(&host.spec).iter().flat_map(|volume| &volume.physical_disks);
    let find = |hints: &RootDeviceHints| root::find_again(drives, None, &Wish::Hints(hints.clone())).ok().cloned();
    request.names_every_disk().then(|| request.plain_root.into_iter().chain(members).map(find).collect())?
}
