//! RAID volumes, each of which the operating system sees as one disk in place of its drives.

use super::Setup;
use crate::lab::{Bus, Disk, drive::Drive};

/// Each with its older name and the fewest drives that it takes.
pub const LEVELS: [(&str, &str, usize); 5] = [
    ("RAID0", "NonRedundant", 1),
    ("RAID1", "Mirrored", 2),
    ("RAID5", "StripedWithParity", 3),
    ("RAID6", "StripedWithParity", 4),
    ("RAID10", "SpannedMirrors", 4),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Volume {
    /// Never given twice, so that a new volume is blank.
    pub id: usize,
    pub name: String,
    /// In Redfish's words, such as `RAID1`.
    pub level: String,
    /// Indices in the spec.
    pub drives: Vec<usize>,
    pub bytes: u64,
    pub wwn: String,
}

impl Volume {
    pub(in crate::lab) fn as_drive(&self) -> Drive {
        let serial = format!("VOLUME{}", self.id);
        Drive {
            bus: Bus::Sata,
            disk: Disk { model: "Lab RAID".into(), serial, size_bytes: self.bytes, rotational: false },
            wwn: self.wwn.clone(),
            read_only: false,
            file_name: format!("volume-{}.raw", self.id),
        }
    }
}

impl Setup {
    /// Volumes may share drives only if they share all of them, and the level.
    pub fn plan_volume(
        &mut self,
        bays: &[Drive],
        (name, level): (&str, &str),
        mut drives: Vec<usize>,
        bytes: Option<u64>,
    ) -> Result<Volume, &'static str> {
        drives.sort_unstable();
        drives.dedup();
        let (.., fewest) = LEVELS.iter().find(|known| known.0 == level).ok_or("The RAID level is not supported.")?;
        let size = |bay: &usize| Some(bays.get(*bay).filter(|_| !self.pulled_drives.contains(bay))?.disk.size_bytes);
        let sizes: Vec<u64> = drives.iter().map(size).collect::<Option<_>>().ok_or("A drive is not present.")?;
        let count = drives.len();
        let holding_data = match level {
            _ if count < *fewest => return Err("The RAID level needs more drives."),
            "RAID1" | "RAID10" if count % 2 == 1 => return Err("A mirror needs an even number of drives."),
            "RAID1" | "RAID10" => count / 2,
            "RAID5" => count - 1,
            "RAID6" => count - 2,
            _ => count,
        };
        let mut room = sizes.into_iter().min().unwrap_or(0) * holding_data as u64;
        for other in self.volumes.iter().filter(|other| other.drives.iter().any(|bay| drives.contains(bay))) {
            if other.drives != drives || other.level != level {
                return Err("A drive belongs to another volume.");
            }
            room -= other.bytes;
        }
        let bytes = Some(bytes.unwrap_or(room)).filter(|bytes| (1..=room).contains(bytes));
        let bytes = bytes.ok_or("The drives have no room for the volume.")?;
        self.volumes_made += 1;
        let id = self.volumes_made;
        Ok(Volume { id, name: name.into(), level: level.into(), drives, bytes, wwn: format!("0x5001ab00{id:08x}") })
    }

    /// What the operating system finds of drives that come with their indices in the spec.
    pub fn present(&self, drives: Vec<(usize, Drive)>) -> Vec<Drive> {
        let mut found = Vec::new();
        for (bay, drive) in drives {
            let leads = |volume: &&Volume| volume.drives.first() == Some(&bay);
            found.extend(self.volumes.iter().filter(leads).map(Volume::as_drive));
            if !self.pulled_drives.contains(&bay) && !self.volumes.iter().any(|volume| volume.drives.contains(&bay)) {
                found.push(drive);
            }
        }
        found
    }
}
