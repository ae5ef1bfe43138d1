//! Turns a disk into [`extents`], on several cores.

use std::{io, sync::mpsc, thread};

use super::{
    attempt::Attempt,
    disk::{Disk, non_zero},
    entry::{Record, WINDOW_BYTES, Writer},
    error::{Error, Result},
};
use crate::protocol::extents::{self, BLOCK_BYTES, HEADER_BYTES, Header};

const MAX_THREADS: usize = 4;

/// Gives the sum of the extents' lengths.
pub fn pack(disk: &Disk, writer: &mut Writer, attempt: &Attempt) -> Result<u64> {
    let windows = || disk.windows(WINDOW_BYTES as u64);
    let threads = thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS));
    thread::scope(|scope| {
        // The threads take the windows in turn, so reading their results in turn keeps the order.
        let start = |first| {
            let (sender, results) = mpsc::sync_channel(2);
            let work = move || {
                let mut packer = Packer::new();
                for window in windows().skip(first).step_by(threads) {
                    if sender.send(packer.pack(disk, window)?).is_err() {
                        break;
                    }
                }
                io::Result::Ok(())
            };
            Ok((results, thread::Builder::new().name("pack".into()).spawn_scoped(scope, work)?))
        };
        let (results, workers): (Vec<_>, Vec<_>) = (0..threads).map(start).collect::<Result<_>>()?;
        let (total, mut done, mut data_bytes) = (windows().count() as u64, 0, 0);
        for (record, bytes) in results.iter().cycle().map_while(|results| results.recv().ok()) {
            if bytes > 0 {
                writer.append(record)?;
            }
            (done, data_bytes) = (done + 1, data_bytes + bytes);
            attempt.advance(done, total)?;
        }
        drop(results);
        for worker in workers {
            worker.join().map_err(|_| Error::Crashed)??;
        }
        Ok(data_bytes)
    })
}

struct Packer {
    window: Vec<u8>,
    compressed: Vec<u8>,
}

impl Packer {
    fn new() -> Self {
        Self { window: vec![0; WINDOW_BYTES], compressed: vec![0; WINDOW_BYTES] }
    }

    /// The extents of one window, and the sum of their lengths.
    fn pack(&mut self, disk: &Disk, start: u64) -> io::Result<(Record, u64)> {
        let window = &mut self.window[..disk.bytes().saturating_sub(start).min(WINDOW_BYTES as u64) as usize];
        disk.read_at(window, start)?;
        let (mut record, mut data_bytes) = (Record::with_capacity(WINDOW_BYTES + HEADER_BYTES), 0);
        for range in non_zero(window, BLOCK_BYTES as usize) {
            let (offset, data) = (start + range.start as u64, &window[range]);
            let payload = extents::payload(data, &mut self.compressed);
            let (length, payload_length) = (data.len() as u32, payload.len() as u32);
            record.push(Header { offset, length, payload_length, hash: extents::hash(data) }, payload);
            data_bytes += u64::from(length);
        }
        Ok((record, data_bytes))
    }
}
