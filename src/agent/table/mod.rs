//! Partition tables: finding what an old one describes, and fitting an image's to a disk. No I/O of its own.
//!
//! Tables come from strangers, so every number in one is bounded before it is used.

#[cfg(test)]
mod fuzz;
mod gpt;
mod mbr;

use std::ops::Range;

use super::{disk::MIB, error::Result};

/// The start of an image, in which its partition table has to lie.
pub const HEAD_BYTES: u64 = MIB;
/// Linux makes devices for no more than this.
const MAX_PARTITIONS: usize = 256;

/// Gives exactly so many bytes from an offset, with zeros for those past the end.
pub type Reader<'a> = dyn Fn(u64, usize) -> Result<Vec<u8>> + 'a;

#[derive(Debug, Default, PartialEq)]
pub struct Survey {
    /// In bytes. None is empty or reaches past the disk's end.
    pub partitions: Vec<Range<u64>>,
    /// Parts of tables that may be at neither end of the disk.
    pub outlying_tables: Vec<Range<u64>>,
}

/// All that any table on the disk describes, even one that is damaged, stale or made for another sector size.
pub fn survey(read: &Reader<'_>, disk_bytes: u64, sector_bytes: u64) -> Result<Survey> {
    let mut survey = Survey::default();
    mbr::survey(read, sector_bytes, &mut survey)?;
    for sector_bytes in gpt::SECTOR_SIZES {
        gpt::survey(read, disk_bytes, sector_bytes, &mut survey)?;
    }
    for ranges in [&mut survey.partitions, &mut survey.outlying_tables] {
        ranges.iter_mut().for_each(|range| range.end = range.end.min(disk_bytes));
        ranges.retain(|range| !range.is_empty());
        ranges.sort_by_key(|range| (range.start, range.end));
        ranges.dedup();
    }
    Ok(survey)
}

/// Why an image cannot go on a disk.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unfit {
    #[error("the image has no partition table; use an image of a whole disk")]
    NoTable,
    #[error(
        "the image is made for {image}-byte sectors and the disk has {disk}-byte sectors; use another image or disk"
    )]
    SectorSize { image: u64, disk: u64 },
    #[error("the image's GPT is unusable: {0}")]
    Gpt(&'static str),
    #[error("a partition reaches past the image's end; the image is cut short, or not made for {0}-byte sectors")]
    Overreach(u64),
    #[error("the image's partition table has no free entry for the config drive; an MBR needs a free primary one")]
    TableFull,
    #[error("the image leaves no room for the config drive in the part of the disk that its table can describe")]
    NoRoom,
}

#[derive(Clone, Copy)]
pub struct Sizes {
    pub disk_bytes: u64,
    pub sector_bytes: u64,
    pub image_bytes: u64,
    /// 0 for none.
    pub config_drive_bytes: u64,
}

/// What must be written, apart from the head, for a fitted table to be true.
pub struct Layout {
    /// Empty if there is none.
    pub config_drive: Range<u64>,
    pub gpt: Option<GptMove>,
}

pub struct GptMove {
    /// Where the image has its backup GPT. May be empty.
    pub old_backup: Range<u64>,
    pub backup_offset: u64,
    pub backup: Vec<u8>,
}

/// Changes the table in an image's head to span the disk and to end with a partition for any config drive.
pub fn fit(head: &mut [u8], sizes: Sizes, random: [u8; 16]) -> Result<Layout, Unfit> {
    let table = mbr::Table::parse(head).filter(mbr::Table::is_plausible).ok_or(Unfit::NoTable)?;
    if table.protects_gpt() {
        table.fit_protection(head, sizes);
        gpt::fit(head, sizes, random)
    } else {
        table.fit(head, sizes)
    }
}

impl Sizes {
    /// Whole MiB, as late as `limit` allows, so that the image's last partition can grow up to it.
    fn place_config_drive(&self, limit: u64) -> Result<Range<u64>, Unfit> {
        let end = limit / MIB * MIB;
        let start = end.checked_sub(self.config_drive_bytes.next_multiple_of(MIB));
        start.filter(|start| *start >= self.image_bytes.max(HEAD_BYTES)).map(|start| start..end).ok_or(Unfit::NoRoom)
    }

    fn expect_within_image(&self, partitions_end: u64) -> Result<(), Unfit> {
        let fits = partitions_end <= self.image_bytes.next_multiple_of(self.sector_bytes);
        if fits { Ok(()) } else { Err(Unfit::Overreach(self.sector_bytes)) }
    }
}

/// The entry after the last used one, so that the config drive is last by number too; else any that is free.
fn free_entry(used: &[bool]) -> Result<usize, Unfit> {
    let after_last = used.iter().rposition(|used| *used).map_or(0, |index| index + 1);
    if after_last < used.len() { Ok(after_last) } else { used.iter().position(|used| !used).ok_or(Unfit::TableFull) }
}

fn bytes_of(first_sector: u64, sectors: u64, sector_bytes: u64) -> Range<u64> {
    first_sector.saturating_mul(sector_bytes)..first_sector.saturating_add(sectors).saturating_mul(sector_bytes)
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use gptman::{GPT, GPTHeader};

    use super::*;

    const SIZES: Sizes = Sizes { disk_bytes: 8 * MIB, sector_bytes: 512, image_bytes: 2 * MIB, config_drive_bytes: 1 };

    /// A head whose checksums are right and whose numbers may be anything.
    fn wild_head(random: &mut fastrand::Rng) -> Vec<u8> {
        let mut number = |sane: u64| match random.u8(..16) {
            0 => random.u64(..),
            1 => u64::MAX - random.u64(..3),
            2 => random.u64(..4),
            3 => random.u64(..20_000),
            _ => sane,
        };
        let mut disk = Cursor::new(vec![0; SIZES.image_bytes as usize]);
        let mut gpt = GPT::new_from(&mut disk, 512, [1; 16]).unwrap();
        gpt[1].partition_type_guid = [2; 16];
        (gpt[1].starting_lba, gpt[1].ending_lba) = (number(2048), number(3000));
        let entries: Vec<_> = gpt.iter().map(|(_, entry)| entry.clone()).collect();
        gpt.header.write_into(&mut disk, 512, &entries).unwrap();
        GPT::write_protective_mbr_into(&mut disk, 512).unwrap();
        let mut head = disk.into_inner();
        head.truncate(HEAD_BYTES as usize);

        let sane = gpt.header;
        let header = GPTHeader {
            backup_lba: number(sane.backup_lba),
            first_usable_lba: number(sane.first_usable_lba),
            partition_entry_lba: number(2),
            number_of_partition_entries: number(128) as u32,
            size_of_partition_entry: number(128) as u32,
            ..sane
        };
        let mut put = |offset: usize, bytes: &[u8]| head[offset..][..bytes.len()].copy_from_slice(bytes);
        put(450, &[number(0xee) as u8]);
        put(454, &number(1 | 4095 << 32).to_le_bytes());
        put(512 + 16, &header.generate_crc32_checksum().to_le_bytes());
        put(512 + 32, &header.backup_lba.to_le_bytes());
        put(512 + 40, &header.first_usable_lba.to_le_bytes());
        put(512 + 72, &header.partition_entry_lba.to_le_bytes());
        put(512 + 80, &header.number_of_partition_entries.to_le_bytes());
        put(512 + 84, &header.size_of_partition_entry.to_le_bytes());
        head
    }

    #[test]
    fn no_table_leads_outside_the_disk() {
        let (mut random, mut fitted) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..300 {
            let mut head = wild_head(&mut random);
            let read = |offset: u64, length: usize| {
                assert!(length as u64 <= MIB);
                let rest = head.get(offset as usize..).unwrap_or_default();
                let held = &rest[..length.min(rest.len())];
                Ok([held, &vec![0; length - held.len()]].concat())
            };
            let found = survey(&read, SIZES.disk_bytes, 512).unwrap();
            let mut ranges = found.partitions.iter().chain(&found.outlying_tables);
            assert!(ranges.all(|range| range.start < range.end && range.end <= SIZES.disk_bytes));

            let Ok(Layout { config_drive, gpt }) = fit(&mut head, SIZES, [3; 16]) else { continue };
            fitted += 1;
            assert!(SIZES.image_bytes <= config_drive.start && config_drive.end <= SIZES.disk_bytes);
            if let Some(gpt) = gpt {
                assert!(gpt.old_backup.end <= SIZES.image_bytes && config_drive.end <= gpt.backup_offset);
                assert_eq!(gpt.backup_offset + gpt.backup.len() as u64, SIZES.disk_bytes);
            }
        }
        assert!((30..270).contains(&fitted), "{fitted}");
    }
}
