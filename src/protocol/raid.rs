//! Software RAID: Linux's md, over whole disks.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Drive;

/// What md keeps for itself on each member: the superblock, the bitmap, and alignment.
pub const RESERVED_BYTES: u64 = 4 << 20;
pub const CHUNK_BYTES: u64 = 512 << 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Array {
    /// The installed system finds it as `/dev/md/NAME`.
    pub name: String,
    pub layout: Layout,
    pub members: Vec<Drive>,
    /// How much of each member holds data: whole MiB, which leave [`RESERVED_BYTES`] of the smallest.
    pub member_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Layout {
    /// RAID 1 that gets the image. Its data starts where each member does, so firmware can boot any of them.
    BootMirror,
    Mirror,
    Stripes,
    MirroredStripes,
}

impl Array {
    /// Where the data starts on a member.
    pub fn data_offset(&self, member: &Drive) -> u64 {
        match self.layout {
            Layout::BootMirror => 0,
            Layout::Mirror | Layout::MirroredStripes => RESERVED_BYTES / 2,
            // RAID 0 takes no size, and runs to each member's end. So it starts late.
            Layout::Stripes => member.bytes().saturating_sub(self.member_bytes) / CHUNK_BYTES * CHUNK_BYTES,
        }
    }
}

impl fmt::Display for Array {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = match self.layout {
            Layout::BootMirror | Layout::Mirror => "1",
            Layout::Stripes => "0",
            Layout::MirroredStripes => "1+0",
        };
        let members: Vec<_> = self.members.iter().map(Drive::to_string).collect();
        write!(formatter, "the RAID {level} \"{}\" of {}", self.name, members.join(", "))
    }
}
