//! Writing all of an image but its head, and reading it back.
//!
//! Each of a few threads decompresses, writes and, a batch later, verifies its own pieces. So the network, the
//! processors and the disk are all kept busy, and the list of what is yet to be verified stays short.

use std::{
    ops::Range,
    sync::{Mutex, PoisonError},
};

use super::{
    feed::{Feed, end_of},
    piece::{Decoder, Piece},
};
use crate::{
    agent::{
        buffer::Buffer,
        clean::metadata,
        disk::{Disk, MIB},
        error::Result,
        job::{Context, in_parallel},
        table::HEAD_BYTES,
    },
    protocol::{PackedImage, extents},
};

const THREADS: usize = 4;
const BATCH_BYTES: u64 = 64 * MIB;
const BATCH_PIECES: usize = 4096;
/// For each thread.
const MAX_WITNESSES: usize = 8;

struct Writer<'a> {
    job: &'a Context,
    disk: &'a Disk,
    /// Whether the gaps read as zeros already.
    blank: bool,
    /// Pieces to verify at the very end.
    last: Mutex<Vec<Written>>,
}

enum Written {
    Zeros(Range<u64>),
    Data { offset: u64, length: usize, hash: u64 },
}

/// Writes what is left in the feed.
pub fn write(job: &Context, disk: &Disk, image: &PackedImage, feed: &Feed) -> Result<()> {
    let step = format!("Writing the image to {}", disk.device);
    job.step(step.clone(), image.data_bytes)?;
    // Firmware falls back on an old backup GPT, and Linux assembles an old RAID over the new system.
    disk.scrub([metadata::tail(disk), 0..HEAD_BYTES])?;
    // One large request beats one for each gap, unless there is little gap: some disks unmap as slowly as they write.
    let blank = image.data_bytes <= image.disk_bytes / 2 && disk.unmap(HEAD_BYTES..end_of(image))?;
    if !blank {
        job.progress.begin(step, image.disk_bytes);
    }
    let writer = Writer { job, disk, blank, last: Mutex::default() };
    in_parallel(0..THREADS, |_| writer.work(feed).inspect_err(|_| feed.halt()))?;

    let last = writer.last.into_inner().unwrap_or_else(PoisonError::into_inner);
    job.step(format!("Verifying {}", disk.device), last.iter().map(Written::bytes_to_read).sum())?;
    disk.sync()?;
    in_parallel(last.chunks(last.len().div_ceil(THREADS).max(1)), |pieces| {
        let mut buffer = Buffer::contiguous();
        pieces.iter().try_for_each(|piece| {
            job.progress.advance(piece.bytes_to_read());
            piece.verify(disk, &mut buffer)
        })
    })
}

impl Writer<'_> {
    fn work(&self, feed: &Feed) -> Result<()> {
        let mut decoder = Decoder::new();
        let (mut batch, mut batch_bytes) = (Vec::new(), 0);
        // Early pieces, verified once more at the end: a disk that is smaller than it claims overwrites them.
        let mut witnesses = Vec::new();
        while let Some(piece) = feed.next()? {
            let written = self.put(piece, &mut decoder, feed)?;
            batch_bytes += written.bytes_to_read();
            batch.push(written);
            if batch_bytes >= BATCH_BYTES || batch.len() >= BATCH_PIECES {
                self.disk.sync()?;
                batch.iter().try_for_each(|piece| piece.verify(self.disk, decoder.buffer()))?;
                witnesses.extend(batch.drain(..).take(usize::from(witnesses.len() < MAX_WITNESSES)));
                batch_bytes = 0;
            }
        }
        self.last.lock().unwrap_or_else(PoisonError::into_inner).extend(witnesses.into_iter().chain(batch));
        Ok(())
    }

    fn put(&self, piece: Piece, decoder: &mut Decoder, feed: &Feed) -> Result<Written> {
        match piece {
            Piece::Gap(range) => {
                if !self.blank {
                    self.disk.zero(range.clone())?;
                    self.job.progress.advance(range.end - range.start);
                }
                Ok(Written::Zeros(range))
            }
            Piece::Run(run) => {
                let (data, hash) = decoder.decode(&run)?;
                let (offset, length) = (run.range.start, data.len());
                self.disk.write(offset, data)?;
                self.job.progress.advance(if self.blank { run.data_bytes() } else { length as u64 });
                feed.recycle(run);
                Ok(Written::Data { offset, length, hash })
            }
        }
    }
}

impl Written {
    fn bytes_to_read(&self) -> u64 {
        match self {
            Self::Zeros(_) => 0,
            Self::Data { length, .. } => *length as u64,
        }
    }

    fn verify(&self, disk: &Disk, buffer: &mut Buffer) -> Result<()> {
        match self {
            Self::Zeros(range) => disk.sample_for_dirt(range)?.map_or(Ok(()), |offset| disk.expect(offset, false)),
            Self::Data { offset, length, hash } => {
                disk.read_into(*offset, &mut buffer[..*length])?;
                disk.expect(*offset, extents::hash(&buffer[..*length]) == *hash)
            }
        }
    }
}
