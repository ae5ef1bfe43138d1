//! The units in which an image is written.

use std::ops::Range;

use crate::{
    agent::{
        buffer::{Buffer, ZEROS},
        error::{Failure, Result},
    },
    protocol::extents::{self, BLOCK_BYTES, Header, MAX_EXTENT_BYTES},
};

/// Writing this many zeros costs less than a request of their own would.
const MAX_BRIDGED_BYTES: u64 = 60 << 10;

pub enum Piece {
    Gap(Range<u64>),
    Run(Run),
}

/// Extents that lie close together in one MiB, to be written at once with the zeros between them.
pub struct Run {
    /// In whole blocks.
    pub range: Range<u64>,
    headers: Vec<Header>,
    /// One after another. No payload is longer than its extent, so they fit.
    payloads: Buffer,
    payload_bytes: usize,
}

impl Run {
    pub fn new(offset: u64, payloads: Buffer) -> Self {
        Self { range: offset..offset, headers: Vec::new(), payloads, payload_bytes: 0 }
    }

    /// `header` is of a later extent.
    pub fn has_room_for(&self, header: &Header) -> bool {
        let window = |offset| offset / u64::from(MAX_EXTENT_BYTES);
        !header.is_end()
            && window(header.offset) == window(self.range.start)
            && header.offset - self.range.end <= MAX_BRIDGED_BYTES
    }

    /// Where the next extent's payload goes, before [`Run::push`].
    pub fn space_for(&mut self, header: &Header) -> &mut [u8] {
        &mut self.payloads[self.payload_bytes..][..header.payload_length as usize]
    }

    pub fn push(&mut self, header: Header) {
        self.payload_bytes += header.payload_length as usize;
        self.range.end = header.offset + u64::from(header.length.next_multiple_of(BLOCK_BYTES));
        self.headers.push(header);
    }

    pub fn data_bytes(&self) -> u64 {
        self.headers.iter().map(|header| u64::from(header.length)).sum()
    }

    pub fn into_buffer(self) -> Buffer {
        self.payloads
    }
}

pub struct Decoder {
    data: Buffer,
}

impl Decoder {
    pub fn new() -> Self {
        Self { data: Buffer::contiguous() }
    }

    /// For other uses between two runs.
    pub fn buffer(&mut self) -> &mut Buffer {
        &mut self.data
    }

    /// The run as it belongs on the disk, and the hash of that. Every extent in it has matched its own hash.
    pub fn decode<'a>(&'a mut self, run: &'a Run) -> Result<(&'a [u8], u64)> {
        let length = (run.range.end - run.range.start) as usize;
        let sole = run.headers.first().filter(|header| header.length as usize == length);
        if let Some(header) = sole.filter(|header| !header.is_compressed()) {
            let data = &run.payloads[..length];
            return expect_hash(header, data).map(|()| (data, header.hash));
        }
        let (data, mut payloads, mut done) = (&mut self.data[..length], &run.payloads[..], 0);
        for header in &run.headers {
            let start = (header.offset - run.range.start) as usize;
            data[done..start].copy_from_slice(&ZEROS[done..start]);
            done = start + header.length as usize;
            let (extent, payload);
            (extent, (payload, payloads)) = (&mut data[start..done], payloads.split_at(header.payload_length as usize));
            if !header.is_compressed() {
                extent.copy_from_slice(payload);
            } else if !extents::decompress(payload, extent) {
                return Err(Failure::Damaged { offset: header.offset, what: "an extent does not decompress" });
            }
            expect_hash(header, extent)?;
        }
        data[done..].fill(0);
        Ok((data, sole.map_or_else(|| extents::hash(data), |header| header.hash)))
    }
}

fn expect_hash(header: &Header, data: &[u8]) -> Result<()> {
    if extents::hash(data) == header.hash {
        Ok(())
    } else {
        Err(Failure::Damaged { offset: header.offset, what: "an extent does not match its hash" })
    }
}
