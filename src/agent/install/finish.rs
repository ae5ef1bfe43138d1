//! The last writes: the config drive, the backup GPT, and only then the head with the partition table.

use std::ops::Range;

use crate::{
    agent::{
        disk::{Disk, MIB},
        error::Result,
        job::Context,
        table::{self, HEAD_BYTES, Layout},
    },
    protocol::extents::BLOCK_BYTES,
};

/// Where a kind of file system has its magic number and its label.
struct Format {
    magic_offset: usize,
    magic: &'static [u8],
    label: Range<usize>,
}

const FORMATS: [Format; 5] = [
    Format { magic_offset: 32769, magic: b"CD001", label: 32808..32840 },
    Format { magic_offset: 54, magic: b"FAT", label: 43..54 },
    Format { magic_offset: 82, magic: b"FAT32", label: 71..82 },
    Format { magic_offset: 1080, magic: &[0x53, 0xef], label: 1144..1160 },
    Format { magic_offset: 0, magic: b"XFSB", label: 108..120 },
];
const PROBE_BYTES: usize = 36 << 10;

pub fn finish(job: &Context, disk: &Disk, head: Vec<u8>, layout: &Layout, mut config_drive: Vec<u8>) -> Result<()> {
    let what = if config_drive.is_empty() { "partition table" } else { "config drive and partition table" };
    job.step(format!("Writing the {what} to {}", disk.device), 0)?;
    let mut draft = Draft { disk, head };

    // cloud-init and Ignition find the drive by its label, and of two may well take the stale one.
    let found = table::survey(&|offset, length| draft.read(offset, length), disk.bytes, disk.sector_bytes)?;
    for partition in found.partitions.iter().filter(|range| (1..layout.config_drive.start).contains(&range.start)) {
        if is_config_drive(&draft.read(partition.start, PROBE_BYTES)?) {
            job.say(format!("blanking the image's own config-2 partition at byte {}", partition.start));
            draft.clear(partition.start..partition.end.min(partition.start + MIB))?;
        }
    }

    config_drive.resize((layout.config_drive.end - layout.config_drive.start) as usize, 0);
    disk.commit(layout.config_drive.start, &config_drive)?;
    if let Some(gpt) = &layout.gpt {
        draft.clear(gpt.old_backup.clone())?;
    }
    let (first_block, rest) = draft.head.split_at(BLOCK_BYTES as usize);
    disk.commit(BLOCK_BYTES.into(), rest)?;
    if let Some(gpt) = &layout.gpt {
        disk.commit(gpt.backup_offset, &gpt.backup)?;
    }
    disk.commit(0, first_block)
}

fn is_config_drive(start: &[u8]) -> bool {
    FORMATS.iter().any(|format| {
        let label = start.get(format.label.clone()).and_then(|field| field.split(|byte| *byte == 0).next());
        start.get(format.magic_offset..).is_some_and(|bytes| bytes.starts_with(format.magic))
            && label.is_some_and(|label| label.trim_ascii_end().eq_ignore_ascii_case(b"config-2"))
    })
}

/// The disk as it will be once the head is written.
struct Draft<'a> {
    disk: &'a Disk,
    head: Vec<u8>,
}

impl Draft<'_> {
    fn read(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = self.disk.read(offset, length)?;
        let held = &self.head[within_head(&(offset..offset.saturating_add(length as u64)))];
        bytes[..held.len()].copy_from_slice(held);
        Ok(bytes)
    }

    fn clear(&mut self, range: Range<u64>) -> Result<()> {
        self.head[within_head(&range)].fill(0);
        self.disk.scrub([range])
    }
}

fn within_head(range: &Range<u64>) -> Range<usize> {
    range.start.min(HEAD_BYTES) as usize..range.end.min(HEAD_BYTES) as usize
}
