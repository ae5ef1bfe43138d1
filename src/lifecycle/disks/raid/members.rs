//! Sharing a server's disks out among the volumes. Each disk goes, whole, to one.

use super::{Request, Volume};
use crate::{
    lifecycle::disks::{
        list,
        root::{self, Wish},
        written::Placement,
    },
    protocol::{
        Drive, PackedImage, Size,
        raid::{Array, Layout, RESERVED_BYTES},
    },
};

const MIB: u64 = 1 << 20;
/// A member with less room than this is no disk to speak of.
const LEAST_MEMBER_BYTES: u64 = 8 * MIB;

/// The disks that nothing has taken yet.
struct Pool<'a> {
    all: &'a [Drive],
    free: Vec<Drive>,
}

pub fn place(
    request: &Request,
    drives: &[Drive],
    image: &PackedImage,
    config_drive_bytes: u64,
) -> Result<Placement, String> {
    let mut pool = Pool { all: drives, free: drives.to_vec() };
    let mut volumes: Vec<_> = request.volumes.iter().map(|volume| (volume, Vec::new())).collect();
    pool.give_named(&mut volumes)?;
    let plain_root = request.plain_root.map(|hints| {
        let chosen = root::choose(&pool.free, &Wish::Hints(hints.clone()), image, config_drive_bytes).cloned();
        chosen.map(|drive| pool.take(drive)).map_err(|fault| format!("apart from the software RAID's members, {fault}"))
    });
    let plain_root = plain_root.transpose()?;

    let needed = root::needed_bytes(image, config_drive_bytes);
    let mut unnamed: Vec<_> = volumes.iter_mut().filter(|(volume, _)| volume.disks.is_empty()).collect();
    unnamed.sort_by_key(|(volume, _)| volume.layout != Layout::BootMirror);
    let count = unnamed.len();
    for (place, (volume, members)) in unnamed.into_iter().enumerate() {
        *members =
            if place + 1 < count { pool.take_a_pair(volume.bytes.unwrap_or(needed)) } else { pool.take_the_rest() };
        if members.len() < volume.least_disks() {
            return Err(format!(
                "{} needs {} disks of its own that are writable and not on USB, and finds {}; volumes cannot share a \
                 disk. The server's disks: {}",
                volume.field(),
                volume.least_disks(),
                members.len(),
                list(drives)
            ));
        }
    }

    let array = |(volume, members)| array(volume, members, image, needed);
    let arrays = volumes.into_iter().map(array).collect::<Result<Vec<_>, _>>()?;
    let mirror = arrays.iter().find(|array| array.layout == Layout::BootMirror);
    let root = plain_root.or_else(|| mirror?.members.first().cloned()).ok_or("no volume is the root volume")?;
    Ok(Placement { root, arrays })
}

impl Pool<'_> {
    /// The hints that leave least choice go first, so that a vague one does not take the disk that another names.
    fn give_named(&mut self, volumes: &mut [(&Volume, Vec<Drive>)]) -> Result<(), String> {
        let mut wishes: Vec<_> = volumes
            .iter()
            .enumerate()
            .flat_map(|(slot, (volume, _))| {
                volume.disks.iter().enumerate().map(move |(place, hints)| (slot, place, hints))
            })
            .collect();
        let all = self.all;
        let choice = |hints| all.iter().filter(|drive| root::matches(hints, drive)).count();
        wishes.sort_by_key(|(_, _, hints)| choice(*hints));
        for (slot, place, hints) in wishes {
            let (volume, members) = &mut volumes[slot];
            let Some(drive) = self.free.iter().find(|drive| root::matches(hints, drive)).cloned() else {
                let fault = match choice(hints) {
                    0 => "matches no disk",
                    _ => "matches only disks that are taken already, and volumes cannot share a disk",
                };
                let (field, hints) = (volume.field(), serde_json::json!(hints));
                return Err(format!(
                    "{field}.physicalDisks[{place}] {hints} {fault}; the server's disks: {}",
                    list(all)
                ));
            };
            members.push(self.take(drive));
        }
        Ok(())
    }

    /// The two smallest that hold so much, or else the largest.
    fn take_a_pair(&mut self, bytes: u64) -> Vec<Drive> {
        let rank = |drive: &&Drive| (bytes.saturating_sub(room(drive)), drive.bytes());
        let next = |_| self.free.iter().filter(is_internal).min_by_key(rank).cloned().map(|drive| self.take(drive));
        (0..2).filter_map(next).collect()
    }

    fn take_the_rest(&mut self) -> Vec<Drive> {
        std::iter::from_fn(|| self.free.iter().find(is_internal).cloned().map(|drive| self.take(drive))).collect()
    }

    /// A mirror over two paths to one disk would be none.
    fn take(&mut self, drive: Drive) -> Drive {
        self.free.retain(|other| !root::are_one_disk(other, &drive));
        drive
    }
}

fn is_internal(drive: &&Drive) -> bool {
    !drive.usb && !drive.read_only
}

fn room(drive: &Drive) -> u64 {
    drive.bytes().saturating_sub(RESERVED_BYTES) / MIB * MIB
}

fn array(volume: &Volume, members: Vec<Drive>, image: &PackedImage, needed: u64) -> Result<Array, String> {
    let (field, count) = (volume.field(), members.len().max(1) as u64);
    let copies = match volume.layout {
        Layout::BootMirror | Layout::Mirror => count,
        Layout::Stripes => 1,
        Layout::MirroredStripes => 2,
    };
    let share = |bytes: u64| (bytes / MIB * copies).div_ceil(count).saturating_mul(MIB);
    let member_bytes = volume.bytes.map_or_else(|| members.iter().map(room).min().unwrap_or_default(), share);
    let least = member_bytes.max(LEAST_MEMBER_BYTES);
    if let Some(small) = members.iter().find(|member| room(member) < least) {
        return Err(format!(
            "{field} needs {} of each disk, and {} for md itself, which {small} does not have; lower sizeGibibytes, or \
             name other physicalDisks",
            Size(least),
            Size(RESERVED_BYTES)
        ));
    }
    if volume.layout == Layout::BootMirror {
        if member_bytes < needed {
            return Err(format!(
                "the image is larger than {field}, which has {} on {}: with its config drive it needs {}; raise \
                 sizeGibibytes, or name larger physicalDisks",
                Size(member_bytes),
                list(&members),
                Size(needed)
            ));
        }
        let made_for = image.sector_bytes.or(members.first().map(|first| first.sector_bytes));
        if let Some(odd) = members.iter().find(|member| Some(member.sector_bytes) != made_for) {
            return Err(format!(
                "the disk {odd} has {}-byte sectors, unlike the image or the rest of {field}; name other physicalDisks",
                odd.sector_bytes
            ));
        }
    }
    Ok(Array { name: volume.name.into(), layout: volume.layout, members, member_bytes })
}
