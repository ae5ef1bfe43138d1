//! Refuses a disk to which the agent could not add the config drive, while the server's own disk is still whole.
//!
//! As for Linux and UEFI, a GPT counts only if the MBR announces it. The backup GPT is not needed: the agent writes one.

use std::io::Cursor;

use gptman::GPTHeader;
use mbrman::MBRHeader;

use super::{disk::Disk, error::Result, format::has};

const PROTECTIVE: u8 = 0xee;
const GPT_ENTRY_BYTES: u32 = 128;
const MAX_GPT_ENTRIES: u32 = 4096;
/// The agent looks no further for a table.
const TABLE_BYTES: usize = 1 << 20;

/// Each goes on from "the image".
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("has no GPT or MBR partition table: {0}")]
    Missing(&'static str),
    #[error("has a damaged partition table: {0}")]
    Damaged(&'static str),
    #[error("has an unusual GPT; it must have at most {MAX_GPT_ENTRIES} entries of 128 bytes, in the first MiB")]
    Unusual,
    #[error("is cut short: partition {0} ends after the image does")]
    CutShort(usize),
    #[error("leaves no partition for the config drive: all {0} are in use")]
    Full(&'static str),
}

/// Gives the sector size if the table is a GPT.
pub fn check(disk: &Disk) -> Result<Option<u32>> {
    let mut head = vec![0; TABLE_BYTES];
    disk.read_at(&mut head, 0)?;
    let mbr = read_mbr(&head)?;
    if mbr.iter().any(|(_, entry)| entry.sys == PROTECTIVE) {
        return Ok(Some(check_gpt(&head, disk.bytes())?));
    }
    let end = |entry: &mbrman::MBRPartitionEntry| (u64::from(entry.starting_lba) + u64::from(entry.sectors)) * 512;
    if let Some((number, _)) = mbr.iter().find(|(_, entry)| entry.sectors > 0 && end(entry) > disk.bytes()) {
        return Err(Fault::CutShort(number).into());
    }
    if !mbr.iter().any(|(_, entry)| entry.is_unused() && entry.sectors == 0) {
        return Err(Fault::Full("four primary partitions of its MBR").into());
    }
    Ok(None)
}

/// The boot sector of a FAT or NTFS file system ends as an MBR does, and may even list itself as a partition.
pub fn read_mbr(head: &[u8]) -> std::result::Result<MBRHeader, Fault> {
    let is_partition = |entry: &mbrman::MBRPartitionEntry| {
        entry.is_used() && entry.sectors > 0 && (entry.starting_lba > 0 || entry.sys == PROTECTIVE || is_iso(head))
    };
    let mbr = MBRHeader::read_from(&mut Cursor::new(head)).ok();
    mbr.filter(|mbr| mbr.iter().any(|(_, entry)| is_partition(entry))).ok_or_else(|| Fault::Missing(guess(head)))
}

fn check_gpt(head: &[u8], disk_bytes: u64) -> std::result::Result<u32, Fault> {
    let sector = [512_u32, 4096].into_iter().find(|sector| has(head, *sector as usize, b"EFI PART"));
    let sector = sector.ok_or(Fault::Damaged("the MBR announces a GPT, but there is none"))?;
    let header = GPTHeader::read_from(&mut Cursor::new(head.get(sector as usize..).unwrap_or_default()));
    let header = header.ok().filter(GPTHeader::is_primary).ok_or(Fault::Damaged("the GPT's header is corrupt"))?;
    // gptman trusts these numbers.
    let array_bytes = u64::from(header.number_of_partition_entries) * u64::from(GPT_ENTRY_BYTES);
    if header.size_of_partition_entry != GPT_ENTRY_BYTES
        || header.number_of_partition_entries > MAX_GPT_ENTRIES
        || !(2..=(TABLE_BYTES as u64 - array_bytes) / u64::from(sector)).contains(&header.partition_entry_lba)
    {
        return Err(Fault::Unusual);
    }
    // gptman reads a little more than it decodes.
    let mut padded = Cursor::new([head, &[0; GPT_ENTRY_BYTES as usize]].concat());
    let entries = header.read_partitions(&mut padded, sector.into());
    let entries = entries.map_err(|_| Fault::Damaged("the GPT's entries are corrupt"))?;

    let mut used: Vec<_> = entries.iter().zip(1..).filter(|(entry, _)| entry.is_used()).collect();
    used.sort_by_key(|(entry, _)| entry.starting_lba);
    let mut free_from = header.first_usable_lba;
    for (entry, number) in &used {
        if entry.ending_lba >= disk_bytes / u64::from(sector) {
            return Err(Fault::CutShort(*number));
        }
        if entry.starting_lba < free_from || entry.ending_lba < entry.starting_lba {
            return Err(Fault::Damaged("partitions overlap each other or the GPT"));
        }
        free_from = entry.ending_lba + 1;
    }
    if used.len() == entries.len() {
        return Err(Fault::Full("entries of its GPT"));
    }
    Ok(sector)
}

fn is_iso(head: &[u8]) -> bool {
    has(head, 0x8001, b"CD001")
}

fn guess(head: &[u8]) -> &'static str {
    let file_systems: [(usize, &[u8]); 6] =
        [(0x438, b"\x53\xef"), (0, b"XFSB"), (0, b"hsqs"), (3, b"NTFS"), (54, b"FAT1"), (82, b"FAT32")];
    if is_iso(head) {
        "it is a CD image; to boot it, set image.format to live-iso"
    } else if file_systems.iter().any(|(offset, magic)| has(head, *offset, magic)) {
        "it is a bare file system, and must be a whole disk"
    } else if head.trim_ascii_start().starts_with(b"<") {
        "it looks like a web page; check image.url"
    } else {
        "it must be the image of a whole disk"
    }
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use crate::fuzz;

    #[test]
    fn tables() {
        fuzz::bytes(&fuzz::gpt::samples()[..1], |input| {
            let head = fuzz::gpt::head(input);
            fuzz::accepted(read_mbr(&head))?;
            fuzz::accepted(check_gpt(&head, fuzz::gpt::IMAGE_BYTES))?;
            let boot = crate::protocol::coreos::boot_partition(&head).unwrap_or_default();
            assert!(boot.end <= fuzz::gpt::IMAGE_BYTES);
            Some(())
        });
    }
}
