//! An open drive. Every byte that the agent reads from or writes to a disk passes through here.
//!
//! Nothing reaches past the disk's end, and no transfer starts once the job is cancelled. I/O is direct where that
//! works; otherwise little is left dirty, and [`Disk::sync`] empties the page cache. Either way, what is read after
//! a sync comes from the device.

use std::{
    fs::File,
    io::{self, Seek, SeekFrom},
    ops::Range,
    os::unix::fs::FileExt,
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use rustix::fs::{Advice, FallocateFlags, OFlags, fadvise, fallocate, fcntl_getfl, fcntl_setfl};
use tokio_util::sync::CancellationToken;

use super::{
    buffer::{BUFFER_BYTES, Buffer, ZEROS, is_zero},
    error::{Failure, Result},
};
use crate::protocol::Drive;

pub const MIB: u64 = 1 << 20;
const SAMPLE_BYTES: u64 = 4096;
const MAX_DIRTY_BYTES: u64 = 16 * MIB;
/// One request to zero cannot be cancelled, and a spinning disk takes a second or two over this much.
pub const MAX_ZEROING_BYTES: u64 = 256 * MIB;

pub struct Disk {
    file: File,
    pub device: String,
    /// A whole number of sectors.
    pub bytes: u64,
    pub sector_bytes: u64,
    cancel: CancellationToken,
    direct: AtomicBool,
    dirty_bytes: AtomicU64,
    /// False once the device has claimed to zero something that then did not read as zeros.
    zeroes_truly: AtomicBool,
}

impl Disk {
    pub fn new(file: io::Result<File>, drive: &Drive, cancel: CancellationToken) -> Result<Self> {
        let failed = |source| Failure::Device { action: "open", device: drive.device.clone(), source };
        let mut file = file.map_err(failed)?;
        if file.seek(SeekFrom::End(0)).map_err(failed)? != drive.bytes() {
            return Err(Failure::DriveChanged(drive.to_string()));
        }
        let sector_bytes = u64::from(drive.sector_bytes).max(512);
        let disk = Self {
            direct: set_direct(&file, true).is_ok().into(),
            file,
            device: drive.device.clone(),
            bytes: drive.bytes() / sector_bytes * sector_bytes,
            sector_bytes,
            cancel,
            dirty_bytes: 0.into(),
            zeroes_truly: true.into(),
        };
        disk.drop_cache()?;
        Ok(disk)
    }

    /// From now on the disk ends there.
    pub fn cut_to(self, bytes: u64) -> Self {
        Self { bytes: self.bytes.min(bytes) / self.sector_bytes * self.sector_bytes, ..self }
    }

    /// For whole sectors and a [`Buffer`].
    pub fn read_into(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.transfer("read", offset, buffer.len(), |file| file.read_exact_at(buffer, offset))
    }

    /// For whole sectors and a [`Buffer`].
    pub fn write(&self, offset: u64, data: &[u8]) -> Result<()> {
        self.transfer("write", offset, data.len(), |file| file.write_all_at(data, offset))?;
        if !self.direct.load(Relaxed) && self.dirty_bytes.fetch_add(data.len() as u64, Relaxed) >= MAX_DIRTY_BYTES {
            self.sync()?;
        }
        Ok(())
    }

    /// From anywhere. What lies past the end reads as zeros.
    pub fn read(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        let sectors = self.sectors_of(offset..offset.saturating_add(length as u64));
        let mut buffer = Buffer::new((sectors.end - sectors.start) as usize);
        self.read_into(sectors.start, &mut buffer)?;
        let mut bytes = buffer.get((offset - sectors.start) as usize..).unwrap_or_default().to_vec();
        bytes.resize(length, 0);
        Ok(bytes)
    }

    /// Writes whole sectors, syncs and reads them back.
    pub fn commit(&self, offset: u64, data: &[u8]) -> Result<()> {
        let mut buffer = Buffer::default();
        let parts = || (offset..).step_by(BUFFER_BYTES).zip(data.chunks(BUFFER_BYTES));
        for (offset, part) in parts() {
            buffer[..part.len()].copy_from_slice(part);
            self.write(offset, &buffer[..part.len()])?;
        }
        self.sync()?;
        for (offset, part) in parts() {
            self.read_into(offset, &mut buffer[..part.len()])?;
            self.expect(offset, buffer.starts_with(part))?;
        }
        Ok(())
    }

    /// Zeroes every sector that the ranges touch, syncs and reads them all back. Meant for a few MiB here and there.
    pub fn scrub(&self, ranges: impl IntoIterator<Item = Range<u64>>) -> Result<()> {
        let mut buffer = Buffer::default();
        let mut is_blank = |part: &Range<u64>| {
            let buffer = &mut buffer[..(part.end - part.start) as usize];
            self.read_into(part.start, buffer).map(|()| is_zero(buffer))
        };
        let mut written = Vec::new();
        for part in ranges.into_iter().flat_map(|range| split(self.sectors_of(range), MIB)) {
            // Writing to a sector that cannot be read often mends it.
            if !is_blank(&part).unwrap_or(false) {
                self.overwrite(part.clone())?;
                written.push(part);
            }
        }
        if !written.is_empty() {
            self.sync()?;
        }
        written.iter().try_for_each(|part| self.expect(part.start, is_blank(part)?))
    }

    /// Makes the range read as zeros, in the quickest way that the device has.
    pub fn zero(&self, range: Range<u64>) -> Result<()> {
        if self.unmap(range.clone())? || self.ask_to_zero(FallocateFlags::ZERO_RANGE, range.clone())? {
            return Ok(());
        }
        self.overwrite(range)
    }

    /// Makes the range read as zeros without sending any. False if the device cannot.
    pub fn unmap(&self, range: Range<u64>) -> Result<bool> {
        self.ask_to_zero(FallocateFlags::PUNCH_HOLE, range)
    }

    pub fn overwrite(&self, range: Range<u64>) -> Result<()> {
        split(range, MIB).try_for_each(|part| self.write(part.start, &ZEROS[..(part.end - part.start) as usize]))
    }

    /// Looks at the start, the middle and the end of the range, and tells where it found anything but zeros.
    pub fn sample_for_dirt(&self, range: &Range<u64>) -> Result<Option<u64>> {
        let length = SAMPLE_BYTES.min(range.end - range.start);
        for offset in [range.start, range.start.midpoint(range.end - length), range.end - length] {
            if !is_zero(&self.read(offset, length as usize)?) {
                return Ok(Some(offset));
            }
        }
        Ok(None)
    }

    pub fn sync(&self) -> Result<()> {
        self.go_on()?;
        self.dirty_bytes.store(0, Relaxed);
        self.file.sync_data().map_err(|source| self.failure("sync", source))?;
        self.drop_cache()
    }

    /// For a program that works through the page cache. It finds nothing stale there, and leaves nothing.
    pub fn lend<T>(&self, program: impl FnOnce(File) -> T) -> Result<T> {
        let flush = || self.sync().and_then(|()| self.uncache());
        flush()?;
        let outcome = program(self.file.try_clone().map_err(|source| self.failure("open", source))?);
        flush().map(|()| outcome)
    }

    pub fn expect(&self, offset: u64, as_written: bool) -> Result<()> {
        if as_written { Ok(()) } else { Err(Failure::Mismatch { device: self.device.clone(), offset }) }
    }

    fn ask_to_zero(&self, how: FallocateFlags, range: Range<u64>) -> Result<bool> {
        for part in split(range, MAX_ZEROING_BYTES) {
            self.go_on()?;
            let asked = self.zeroes_truly.load(Relaxed)
                && part.end <= self.bytes
                && fallocate(&self.file, how | FallocateFlags::KEEP_SIZE, part.start, part.end - part.start).is_ok();
            if !asked {
                return Ok(false);
            }
            if self.sample_for_dirt(&part)?.is_some() {
                self.zeroes_truly.store(false, Relaxed);
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn transfer(
        &self,
        action: &'static str,
        offset: u64,
        length: usize,
        mut attempt: impl FnMut(&File) -> io::Result<()>,
    ) -> Result<()> {
        self.go_on()?;
        let failed = |source| Failure::Transfer { action, device: self.device.clone(), offset, source };
        if offset.saturating_add(length as u64) > self.bytes {
            return Err(failed(io::Error::other("that is past its end")));
        }
        match attempt(&self.file) {
            // Some file systems agree to direct I/O, and then want more alignment than a sector has.
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
                self.direct.store(false, Relaxed);
                set_direct(&self.file, false).and_then(|()| attempt(&self.file))
            }
            result => result,
        }
        .map_err(failed)
    }

    fn drop_cache(&self) -> Result<()> {
        if self.direct.load(Relaxed) { Ok(()) } else { self.uncache() }
    }

    fn uncache(&self) -> Result<()> {
        fadvise(&self.file, 0, None, Advice::DontNeed).map_err(|errno| self.failure("uncache", errno.into()))
    }

    fn sectors_of(&self, range: Range<u64>) -> Range<u64> {
        let start = range.start.min(self.bytes) / self.sector_bytes * self.sector_bytes;
        let end = range.end.min(self.bytes).next_multiple_of(self.sector_bytes);
        start..if range.is_empty() { start } else { end }
    }

    fn go_on(&self) -> Result<()> {
        if self.cancel.is_cancelled() { Err(Failure::Cancelled) } else { Ok(()) }
    }

    fn failure(&self, action: &'static str, source: io::Error) -> Failure {
        Failure::Device { action, device: self.device.clone(), source }
    }
}

fn set_direct(file: &File, direct: bool) -> io::Result<()> {
    let mut flags = fcntl_getfl(file)?;
    flags.set(OFlags::DIRECT, direct);
    Ok(fcntl_setfl(file, flags)?)
}

/// Into parts of at most `bytes`.
pub fn split(range: Range<u64>, bytes: u64) -> impl Iterator<Item = Range<u64>> {
    let end = range.end;
    range.step_by(bytes as usize).map(move |start| start..end.min(start.saturating_add(bytes)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api;

    fn dirty_disk(cancel: CancellationToken) -> Disk {
        let file = tempfile::tempfile().unwrap();
        file.write_all_at(&vec![1; 4 << 20], 0).unwrap();
        let drive = Drive { disk: api::Disk { size_bytes: 4 << 20, ..Default::default() }, ..Drive::default() };
        Disk::new(Ok(file), &drive, cancel).unwrap()
    }

    #[test]
    fn exactly_the_range_is_zeroed_with_or_without_the_help_of_the_device() {
        for helps in [true, false] {
            let disk = dirty_disk(CancellationToken::new());
            disk.zeroes_truly.store(helps, Relaxed);
            disk.zero(4096..3 * MIB).unwrap();
            let expected = [vec![1; 4096], vec![0; (3 << 20) - 4096], vec![1; 1 << 20]].concat();
            assert!(disk.read(0, 4 << 20).unwrap() == expected);
        }
    }

    #[test]
    fn what_direct_io_refuses_goes_through_the_page_cache() {
        let disk = dirty_disk(CancellationToken::new());
        disk.write(3, b"odd").unwrap();
        disk.sync().unwrap();
        assert_eq!(disk.read(2, 5).unwrap(), b"\x01odd\x01");
    }

    #[test]
    fn nothing_is_written_past_the_end_or_after_cancellation() {
        let cancel = CancellationToken::new();
        let disk = dirty_disk(cancel.clone());
        assert!(matches!(disk.zero(4 * MIB..5 * MIB), Err(Failure::Transfer { .. })));
        cancel.cancel();
        for outcome in [disk.zero(0..MIB), disk.overwrite(0..MIB), disk.scrub(split(0..MIB, MIB))] {
            assert!(matches!(outcome, Err(Failure::Cancelled)));
        }
        let untouched = Disk { cancel: CancellationToken::new(), ..disk };
        assert!(untouched.read(0, 4 << 20).unwrap() == vec![1; 4 << 20]);
    }
}
