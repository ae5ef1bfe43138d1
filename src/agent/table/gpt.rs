//! The GUID partition table. gptman encodes it, but trusts a header's numbers, so they are checked here first.

use std::{
    io::{self, Cursor, Seek, SeekFrom, Write},
    ops::Range,
};

use gptman::{GPTHeader, GPTPartitionEntry};
use uuid::{Uuid, uuid};

use super::{GptMove, HEAD_BYTES, Layout, MAX_PARTITIONS, Reader, Sizes, Survey, Unfit, bytes_of, free_entry};
use crate::agent::error::Result;

pub const SECTOR_SIZES: [u64; 2] = [512, 4096];
const ENTRY_BYTES: u64 = 128;
const MAX_ARRAY_BYTES: u64 = 512 << 10;
/// gptman reads a little more than it decodes.
const OVERREAD_BYTES: u64 = 128;
const LINUX_DATA: Uuid = uuid!("0fc63daf-8483-4772-8e79-3d69d8477de4");

fn parse_header(bytes: &[u8]) -> Option<GPTHeader> {
    GPTHeader::read_from(&mut Cursor::new(bytes)).ok()
}

fn array_bytes(header: &GPTHeader) -> u64 {
    u64::from(header.number_of_partition_entries) * u64::from(header.size_of_partition_entry)
}

fn extent_of(entry: &GPTPartitionEntry, sector_bytes: u64) -> Range<u64> {
    entry.starting_lba.saturating_mul(sector_bytes)..bytes_of(entry.ending_lba, 1, sector_bytes).end
}

pub fn survey(read: &Reader<'_>, disk_bytes: u64, sector_bytes: u64, survey: &mut Survey) -> Result<()> {
    let header_at = |sector: u64| read(sector.saturating_mul(sector_bytes), 512).map(|bytes| parse_header(&bytes));
    let primary = header_at(1)?;
    let mut backups = vec![(disk_bytes / sector_bytes).saturating_sub(1)];
    backups.extend(primary.as_ref().map(|header| header.backup_lba));
    let mut headers = Vec::from_iter(primary);
    for sector in backups {
        if let Some(header) = header_at(sector)? {
            survey.outlying_tables.push(bytes_of(sector, 1, sector_bytes));
            headers.push(header);
        }
    }
    for header in headers {
        let length = array_bytes(&header).min(MAX_ARRAY_BYTES) as usize;
        let array = read(header.partition_entry_lba.saturating_mul(sector_bytes), length + OVERREAD_BYTES as usize)?;
        let entries = (0..length)
            .step_by(u64::from(header.size_of_partition_entry).max(ENTRY_BYTES) as usize)
            .filter_map(|start| GPTPartitionEntry::read_from(&mut array.get(start..)?).ok());
        let used = entries.filter(GPTPartitionEntry::is_used).take(MAX_PARTITIONS);
        survey.partitions.extend(used.map(|entry| extent_of(&entry, sector_bytes)));
    }
    Ok(())
}

pub fn fit(head: &mut [u8], sizes: Sizes, random: [u8; 16]) -> Result<Layout, Unfit> {
    let sector = sizes.sector_bytes;
    let (mut header, mut entries) = parse(head, sector)?;
    let used = entries.iter().filter(|entry| entry.is_used());
    let partitions_end = used.map(|entry| extent_of(entry, sector).end).max().unwrap_or(0);
    sizes.expect_within_image(partitions_end)?;

    let array_sectors = array_bytes(&header).div_ceil(sector);
    let old_backup = bytes_of(header.backup_lba.saturating_sub(array_sectors), array_sectors + 1, sector);
    let stands_alone = old_backup.start >= partitions_end.max(header.first_usable_lba.saturating_mul(sector))
        && old_backup.end <= sizes.image_bytes;

    let last_sector = sizes.disk_bytes / sector - 1;
    let backup_array = last_sector.checked_sub(array_sectors).ok_or(Unfit::NoRoom)?;
    let config_drive = sizes.place_config_drive(backup_array * sector)?;
    if !config_drive.is_empty() {
        let index = free_entry(&entries.iter().map(GPTPartitionEntry::is_used).collect::<Vec<_>>())?;
        entries[index] = GPTPartitionEntry {
            partition_type_guid: LINUX_DATA.to_bytes_le(),
            unique_partition_guid: uuid::Builder::from_random_bytes(random).into_uuid().to_bytes_le(),
            starting_lba: config_drive.start / sector,
            ending_lba: config_drive.end / sector - 1,
            attribute_bits: 0,
            partition_name: "config-2".into(),
        };
    }
    header.backup_lba = last_sector;
    header.last_usable_lba = backup_array - 1;
    let mut backup_header =
        GPTHeader { primary_lba: last_sector, backup_lba: 1, partition_entry_lba: backup_array, ..header.clone() };

    let backup_offset = backup_array * sector;
    let mut backup = vec![0; ((array_sectors + 1) * sector) as usize];
    for (header, offset, bytes) in [(&mut header, 0, head), (&mut backup_header, backup_offset, &mut backup[..])] {
        let mut window = Window { offset, bytes: Cursor::new(bytes) };
        header.write_into(&mut window, sector, &entries).map_err(|_| Unfit::Gpt("it cannot be encoded"))?;
    }
    let old_backup = if stands_alone { old_backup } else { 0..0 };
    Ok(Layout { config_drive, gpt: Some(GptMove { old_backup, backup_offset, backup }) })
}

fn parse(head: &[u8], sector_bytes: u64) -> Result<(GPTHeader, Vec<GPTPartitionEntry>), Unfit> {
    let header_for = |sector_bytes: u64| parse_header(head.get(sector_bytes as usize..)?);
    let Some(header) = header_for(sector_bytes).filter(GPTHeader::is_primary) else {
        let other = SECTOR_SIZES.into_iter().find(|&other| other != sector_bytes && header_for(other).is_some());
        return Err(
            other.map_or(Unfit::Gpt("its header is damaged"), |image| Unfit::SectorSize { image, disk: sector_bytes })
        );
    };
    if u64::from(header.size_of_partition_entry) != ENTRY_BYTES || array_bytes(&header) > MAX_ARRAY_BYTES {
        return Err(Unfit::Gpt("it must have at most 4096 entries, of 128 bytes each"));
    }
    let array_end = header.partition_entry_lba.saturating_mul(sector_bytes).saturating_add(array_bytes(&header));
    if header.partition_entry_lba < 2 || array_end > HEAD_BYTES {
        return Err(Unfit::Gpt("its entries must lie in the first MiB"));
    }
    let padded = [head, &[0; OVERREAD_BYTES as usize]].concat();
    let entries = header.read_partitions(&mut Cursor::new(padded), sector_bytes);
    Ok((header, entries.map_err(|_| Unfit::Gpt("its entries are damaged"))?))
}

/// Memory that stands for the part of a disk that starts at `offset`.
struct Window<'a> {
    offset: u64,
    bytes: Cursor<&'a mut [u8]>,
}

impl Write for Window<'_> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.bytes.write(data)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Window<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Start(position) = to else { return Err(io::ErrorKind::Unsupported.into()) };
        self.bytes.set_position(position.checked_sub(self.offset).ok_or(io::ErrorKind::InvalidInput)?);
        Ok(position)
    }
}
