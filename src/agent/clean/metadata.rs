//! Clearing whatever tells an operating system that a disk is in use.
//!
//! No format is recognised: the places where formats keep their signatures are zeroed, whatever is there.

use std::ops::Range;

use crate::agent::{
    disk::{Disk, MIB},
    error::Result,
    table,
};

const GIB: u64 = 1 << 30;
/// File systems, swap, LVM, md 1.1 and 1.2, two ZFS labels, and LUKS, whose second header may start at 4 MiB.
const HEAD_BYTES: u64 = 5 * MIB;
/// md 0.90 and 1.0, and the other two ZFS labels.
const PARTITION_TAIL_BYTES: u64 = 2 * MIB;
/// Those, the backup GPT, IMSM, and all the room that DDF reserves.
const DISK_TAIL_BYTES: u64 = 32 * MIB;
const BTRFS_MIRRORS: [u64; 2] = [64 * MIB, 256 * GIB];
const BTRFS_SUPERBLOCK_BYTES: u64 = 4096;
const BLUESTORE_LABELS: [u64; 4] = [GIB, 10 * GIB, 100 * GIB, 1000 * GIB];
/// Enough to reach the label of an OSD on a logical volume too, which starts 1 MiB into its device.
const BLUESTORE_LABEL_BYTES: u64 = 2 * MIB;

/// Goes from the inside out, so that a second attempt still finds what the first did not get to.
pub fn clear(disk: &Disk) -> Result<()> {
    let found = table::survey(&|offset, length| disk.read(offset, length), disk.bytes, disk.sector_bytes)?;
    let (over_the_table, inner): (Vec<_>, Vec<_>) = found.partitions.into_iter().partition(|range| range.start == 0);
    let inside = |partitions: Vec<_>| partitions.into_iter().flat_map(|range| places(range, PARTITION_TAIL_BYTES));
    disk.scrub(inside(inner))?;
    disk.scrub(found.outlying_tables)?;
    disk.scrub(inside(over_the_table).chain(places(0..disk.bytes, DISK_TAIL_BYTES)))
}

/// For a part of a disk that is about to be seen as a device of its own.
pub fn clear_within(disk: &Disk, volume: Range<u64>) -> Result<()> {
    disk.scrub(places(volume, PARTITION_TAIL_BYTES))
}

/// Where a disk keeps metadata that a new image at its start would leave standing.
pub fn tail(disk: &Disk) -> Range<u64> {
    disk.bytes.saturating_sub(DISK_TAIL_BYTES)..disk.bytes
}

/// The parts of a disk or partition that can hold signatures, its head last.
fn places(volume: Range<u64>, tail_bytes: u64) -> impl Iterator<Item = Range<u64>> {
    let bytes = volume.end - volume.start;
    let btrfs = BTRFS_MIRRORS.map(|offset| (offset, BTRFS_SUPERBLOCK_BYTES));
    let bluestore = BLUESTORE_LABELS.map(|offset| (offset, BLUESTORE_LABEL_BYTES));
    let ends = [(bytes.saturating_sub(tail_bytes), tail_bytes), (0, HEAD_BYTES)];
    let all = btrfs.into_iter().chain(bluestore).chain(ends);
    all.filter(move |(offset, _)| *offset < bytes)
        .map(move |(offset, length)| volume.start + offset..volume.start + bytes.min(offset + length))
}
