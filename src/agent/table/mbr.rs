//! The master boot record, and the chain of like records that holds logical partitions.

use super::{Layout, MAX_PARTITIONS, Reader, Sizes, Survey, Unfit, bytes_of, free_entry};
use crate::agent::error::Result;

const RECORD_BYTES: usize = 512;
const ENTRIES_OFFSET: usize = 446;
const ENTRY_BYTES: usize = 16;
const SIGNATURE: [u8; 2] = [0x55, 0xaa];
const EXTENDED: [u8; 3] = [0x05, 0x0f, 0x85];
const LINUX: u8 = 0x83;
const PROTECTIVE: u8 = 0xee;
/// The cylinder, head and sector that mean "see the sector number".
const BEYOND_CHS: [u8; 3] = [0xfe, 0xff, 0xff];

#[derive(Clone, Copy)]
struct Entry {
    flag: u8,
    kind: u8,
    first_sector: u64,
    sectors: u64,
}

impl Entry {
    fn parse(bytes: &[u8; ENTRY_BYTES]) -> Self {
        let number = |start: usize| u32::from_le_bytes(std::array::from_fn(|index| bytes[start + index])).into();
        Self { flag: bytes[0], kind: bytes[4], first_sector: number(8), sectors: number(12) }
    }

    fn is_used(&self) -> bool {
        self.sectors > 0
    }

    fn is_extended(&self) -> bool {
        EXTENDED.contains(&self.kind)
    }
}

pub struct Table(Vec<Entry>);

impl Table {
    pub fn parse(record: &[u8]) -> Option<Self> {
        let entries = record.get(ENTRIES_OFFSET..RECORD_BYTES)?.strip_suffix(&SIGNATURE)?;
        Some(Self(entries.as_chunks().0.iter().map(Entry::parse).collect()))
    }

    /// The boot sector of a bare file system has the signature too.
    pub fn is_plausible(&self) -> bool {
        self.protects_gpt() || self.0.iter().all(|entry| matches!(entry.flag, 0 | 0x80))
    }

    pub fn protects_gpt(&self) -> bool {
        self.0.iter().any(|entry| entry.kind == PROTECTIVE)
    }

    /// A hybrid table stays as it is, since its protective entry covers only what the others do not.
    pub fn fit_protection(&self, head: &mut [u8], sizes: Sizes) {
        if self.used().all(|entry| entry.kind == PROTECTIVE)
            && let Some(index) = self.0.iter().position(|entry| entry.kind == PROTECTIVE)
        {
            entry_at(head, index)[12..].copy_from_slice(&clamped(sizes.disk_bytes / sizes.sector_bytes - 1));
        }
    }

    pub fn fit(&self, head: &mut [u8], sizes: Sizes) -> Result<Layout, Unfit> {
        let sector = sizes.sector_bytes;
        let ends = self.used().map(|entry| bytes_of(entry.first_sector, entry.sectors, sector).end);
        sizes.expect_within_image(ends.max().unwrap_or(0))?;
        let index = free_entry(&self.0.iter().map(Entry::is_used).collect::<Vec<_>>())?;
        let config_drive = sizes.place_config_drive(sizes.disk_bytes.min(u64::from(u32::MAX) * sector))?;
        let (first_sector, sectors) = (config_drive.start / sector, (config_drive.end - config_drive.start) / sector);
        let fields = [&[0][..], &BEYOND_CHS, &[LINUX], &BEYOND_CHS, &clamped(first_sector), &clamped(sectors)];
        entry_at(head, index).copy_from_slice(&fields.concat());
        Ok(Layout { config_drive, gpt: None })
    }

    fn used(&self) -> impl Iterator<Item = Entry> {
        self.0.iter().copied().filter(Entry::is_used)
    }
}

fn entry_at(head: &mut [u8], index: usize) -> &mut [u8] {
    &mut head[ENTRIES_OFFSET + index * ENTRY_BYTES..][..ENTRY_BYTES]
}

fn clamped(sectors: u64) -> [u8; 4] {
    u32::try_from(sectors).unwrap_or(u32::MAX).to_le_bytes()
}

pub fn survey(read: &Reader<'_>, sector_bytes: u64, survey: &mut Survey) -> Result<()> {
    let Some(table) = Table::parse(&read(0, RECORD_BYTES)?) else { return Ok(()) };
    for entry in table.used().filter(|entry| entry.kind != PROTECTIVE) {
        if entry.is_extended() {
            survey_chain(read, entry.first_sector, sector_bytes, survey)?;
        } else {
            survey.partitions.push(bytes_of(entry.first_sector, entry.sectors, sector_bytes));
        }
    }
    Ok(())
}

fn survey_chain(read: &Reader<'_>, first_record: u64, sector_bytes: u64, survey: &mut Survey) -> Result<()> {
    let mut record = first_record;
    // A chain may be a loop.
    for _ in 0..MAX_PARTITIONS {
        let Some(table) = Table::parse(&read(record * sector_bytes, RECORD_BYTES)?) else { break };
        survey.outlying_tables.push(bytes_of(record, 1, sector_bytes));
        if let Some(logical) = table.used().find(|entry| !entry.is_extended()) {
            survey.partitions.push(bytes_of(record + logical.first_sector, logical.sectors, sector_bytes));
        }
        let Some(link) = table.used().find(Entry::is_extended) else { break };
        record = first_record + link.first_sector;
    }
    Ok(())
}
