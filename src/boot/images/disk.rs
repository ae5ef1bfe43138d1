//! The disk that an image describes, as places in a file. Whatever no run covers is zeros.

use std::{io, ops::Range, os::unix::fs::FileExt};

use rustix::{
    fs::{SeekFrom, seek},
    io::Errno,
};

use super::{error::Result, store::Held};

/// Zeros take no room in the cache, so its size limit alone would not end a download of nothing else.
pub const MAX_BYTES: u64 = 2 << 40;
/// Smaller holes are read like data, which keeps the list of runs short.
const SMALLEST_HOLE: u64 = 1 << 20;

pub struct Disk {
    file: Held,
    /// In rising order, and apart.
    runs: Vec<Run>,
    bytes: u64,
}

pub struct Run {
    /// On the disk.
    pub start: u64,
    pub length: u64,
    /// In the file.
    pub offset: u64,
}

impl Run {
    fn end(&self) -> u64 {
        self.start + self.length
    }
}

impl Disk {
    pub fn new(file: Held, runs: Vec<Run>, bytes: u64) -> Self {
        Self { file, runs, bytes }
    }

    pub fn raw(file: Held) -> Result<Self> {
        let (reader, bytes) = (file.reader(), file.len());
        let (mut runs, mut end) = (Vec::<Run>::new(), 0);
        while end < bytes {
            let start = match seek(&reader, SeekFrom::Data(end)) {
                Err(Errno::NXIO) => break,
                found => found.map_err(io::Error::from)?,
            };
            end = seek(&reader, SeekFrom::Hole(start)).map_err(io::Error::from)?;
            match runs.last_mut() {
                Some(last) if start - last.end() < SMALLEST_HOLE => last.length = end - last.start,
                _ => runs.push(Run { start, length: end - start, offset: start }),
            }
        }
        Ok(Self { file, runs, bytes })
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The starts of the aligned windows of this size that may hold data, in rising order.
    pub fn windows(&self, size: u64) -> impl Iterator<Item = u64> {
        let mut last = None;
        let touched = self.runs.iter().flat_map(move |run| run.start / size..run.end().div_ceil(size));
        touched.filter(move |index| last.replace(*index) != Some(*index)).map(move |index| index * size)
    }

    pub fn read_at(&self, buffer: &mut [u8], start: u64) -> io::Result<()> {
        let end = start.saturating_add(buffer.len() as u64);
        let first = self.runs.partition_point(|run| run.end() <= start);
        let mut filled = 0;
        for run in self.runs[first..].iter().take_while(|run| run.start < end) {
            let from = run.start.max(start);
            let offset = run.offset.saturating_add(from - run.start);
            let length = (run.end().min(end) - from).min(self.file.len().saturating_sub(offset));
            let place = (from - start) as usize..(from - start + length) as usize;
            buffer[filled..place.start].fill(0);
            filled = place.end;
            self.file.reader().read_exact_at(&mut buffer[place], offset)?;
        }
        buffer[filled..].fill(0);
        Ok(())
    }

    pub fn delete(self) {
        self.file.delete();
    }
}

/// The longest stretches of blocks that are not all zeros.
pub fn non_zero(data: &[u8], block_bytes: usize) -> impl Iterator<Item = Range<usize>> {
    static ZEROS: [u8; 4096] = [0; 4096];
    let is_zero = |block: &[u8]| block.chunks(ZEROS.len()).all(|part| *part == ZEROS[..part.len()]);
    let mut blocks = data.chunks(block_bytes).map(is_zero).enumerate();
    std::iter::from_fn(move || {
        let (first, _) = blocks.find(|(_, zero)| !zero)?;
        let end = blocks.find(|(_, zero)| *zero).map_or(data.len(), |(index, _)| index * block_bytes);
        Some(first * block_bytes..end)
    })
}
