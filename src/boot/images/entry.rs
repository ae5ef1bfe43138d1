//! The file of a cached image: a summary, the extents as they travel, and the end of the stream, all in records.
//!
//! A record is a frame (the body's length, the disk offset at which its last extent ends, the body's hash, and a hash
//! of these three and the record's place) and a body. So damage is found before it is sent, and a stream can begin
//! anywhere with no index. Files are never synced: one that an earlier run left is read through before it is trusted.

use std::{io, os::unix::fs::FileExt, sync::Arc, time::SystemTime};

use bytes::{Buf, BufMut, Bytes};
use futures::{StreamExt, stream::BoxStream};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{
    attempt::Attempt,
    error::Result,
    format::Format,
    store::{Held, Name, Store},
};
use crate::protocol::{
    PackedImage,
    extents::{BLOCK_BYTES, HEADER_BYTES, Header, MAX_EXTENT_BYTES},
};

/// How much of the disk one record covers. Each stream has about two in memory.
pub const WINDOW_BYTES: usize = MAX_EXTENT_BYTES as usize / 2;
const MAX_BODY_BYTES: usize = WINDOW_BYTES + WINDOW_BYTES / BLOCK_BYTES as usize * HEADER_BYTES;
/// To be raised when this layout or that of the extents changes.
const VERSION: u32 = 2;
const FRAME_BYTES: usize = 32;
/// The summary is written last, into room kept for it.
const SUMMARY_BYTES: usize = 480;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    version: u32,
    pub image: PackedImage,
    /// Of the download, once decompressed.
    pub format: Format,
    pub file_bytes: u64,
}

pub struct Record {
    /// Room for the frame, and the body.
    bytes: Vec<u8>,
    disk_end: u64,
}

impl Record {
    pub fn with_capacity(body_bytes: usize) -> Self {
        let mut bytes = Vec::with_capacity(FRAME_BYTES + body_bytes);
        bytes.resize(FRAME_BYTES, 0);
        Self { bytes, disk_end: 0 }
    }

    pub fn push(&mut self, header: Header, payload: &[u8]) {
        self.bytes.extend_from_slice(&header.to_bytes());
        self.bytes.extend_from_slice(payload);
        self.disk_end = ends_at(header);
    }

    fn framed(mut self, position: u64) -> Vec<u8> {
        let (frame, body) = self.bytes.split_at_mut(FRAME_BYTES);
        let (fields, mut seal) = frame.split_at_mut(FRAME_BYTES - 8);
        let mut unwritten = &mut *fields;
        for field in [body.len() as u64, self.disk_end, xxh3_64(body)] {
            unwritten.put_u64_le(field);
        }
        seal.put_u64_le(xxh3_64_with_seed(fields, position));
        self.bytes
    }
}

/// The end of the stream is sent whatever the offset asked for.
fn ends_at(header: Header) -> u64 {
    if header.is_end() { u64::MAX } else { header.offset + u64::from(header.length) }
}

pub struct Writer(Held);

impl Writer {
    pub fn new(mut scratch: Held) -> Result<Self> {
        scratch.append(&[0; FRAME_BYTES + SUMMARY_BYTES])?;
        Ok(Self(scratch))
    }

    pub fn append(&mut self, record: Record) -> Result<()> {
        self.0.append(&record.framed(self.0.len()))
    }

    pub fn publish(mut self, image: PackedImage, format: Format) -> Result<Summary> {
        let mut end = Record::with_capacity(HEADER_BYTES);
        end.push(Header::end(image.disk_bytes), &[]);
        self.append(end)?;
        let summary = Summary { version: VERSION, image, format, file_bytes: self.0.len() };
        let mut record = Record::with_capacity(SUMMARY_BYTES);
        serde_json::to_writer(&mut record.bytes, &summary).map_err(io::Error::from)?;
        record.bytes.resize(FRAME_BYTES + SUMMARY_BYTES, b' ');
        self.0.reader().write_all_at(&record.framed(0), 0)?;
        self.0.publish(Name::packed(&summary.image.id))?;
        Ok(summary)
    }
}

struct Reader {
    file: Held,
    position: u64,
}

impl Reader {
    /// `None` if there is no such entry, or if it was damaged and is now gone.
    fn open(store: &Arc<Store>, id: &str) -> io::Result<Option<(Self, Summary)>> {
        let Some(file) = store.hold(Name::packed(id))? else { return Ok(None) };
        // The time of change carries the order of eviction over a restart.
        let _ = file.reader().set_modified(SystemTime::now());
        let mut reader = Self { file, position: 0 };
        let summary =
            reader.next_body(None, buffer()).ok().flatten().and_then(|body| serde_json::from_slice(&body).ok());
        let fits = |summary: &Summary| {
            summary.version == VERSION && summary.image.id == id && summary.file_bytes == reader.file.len()
        };
        match summary.filter(fits) {
            Some(summary) => Ok(Some((reader, summary))),
            None => {
                reader.discard(&damaged());
                Ok(None)
            }
        }
    }

    /// The extents of the next record that has some which end after `from`.
    fn next(&mut self, from: u64, buffer: Vec<u8>) -> io::Result<Option<Bytes>> {
        // No disk is that large, and the end of the stream must still come.
        let from = from.min(u64::MAX - 1);
        let Some(mut body) = self.next_body(Some(from), buffer).inspect_err(|error| self.discard(error))? else {
            return Ok(None);
        };
        while let Some(Ok(header)) = body.first_chunk().map(Header::from_bytes)
            && ends_at(header) <= from
        {
            body.advance(body.len().min(HEADER_BYTES + header.payload_length as usize));
        }
        Ok(Some(body))
    }

    fn next_body(&mut self, ending_after: Option<u64>, mut body: Vec<u8>) -> io::Result<Option<Bytes>> {
        let file = self.file.reader();
        while self.position < self.file.len() {
            let mut frame = [0; FRAME_BYTES];
            file.read_exact_at(&mut frame, self.position)?;
            let mut fields = &frame[..];
            let [length, disk_end, hash, seal] = std::array::from_fn(|_| fields.get_u64_le());
            if seal != xxh3_64_with_seed(&frame[..FRAME_BYTES - 8], self.position) || length > body.len() as u64 {
                return Err(damaged());
            }
            let body_position = self.position + FRAME_BYTES as u64;
            self.position = body_position + length;
            if ending_after.is_none_or(|from| disk_end > from) {
                body.truncate(length as usize);
                body.shrink_to_fit();
                file.read_exact_at(&mut body, body_position)?;
                return if xxh3_64(&body) == hash { Ok(Some(body.into())) } else { Err(damaged()) };
            }
        }
        Ok(None)
    }

    fn discard(&self, error: &io::Error) {
        tracing::warn!(file = %self.file.path().display(), %error, "dropping a cached image");
        self.file.unlink();
    }
}

fn buffer() -> Vec<u8> {
    vec![0; MAX_BODY_BYTES]
}

fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the cached image is damaged")
}

/// Reads an entry through. `None` if there is no sound one.
pub fn verify(store: &Arc<Store>, id: &str, attempt: &Attempt) -> Result<Option<Summary>> {
    let Some((mut reader, summary)) = Reader::open(store, id)? else { return Ok(None) };
    attempt.begin("Checking the cached image");
    loop {
        match reader.next(0, buffer()) {
            Ok(Some(_)) => attempt.advance(reader.position, summary.file_bytes)?,
            Ok(None) => return Ok(Some(summary)),
            Err(_) => return Ok(None),
        }
    }
}

pub async fn stream(
    store: Arc<Store>,
    id: String,
    from: u64,
) -> io::Result<Option<BoxStream<'static, io::Result<Bytes>>>> {
    let opened = tokio::task::spawn_blocking(move || Reader::open(&store, &id)).await??;
    opened.iter().for_each(|_| crate::metrics::cache_read());
    let next = move |mut reader: Reader| async move {
        // Made here, because the allocator keeps what is freed for each thread, and there are many blocking ones.
        let buffer = buffer();
        tokio::task::spawn_blocking(move || Ok(reader.next(from, buffer)?.map(|body| (body, reader)))).await?
    };
    Ok(opened.map(|(reader, _)| futures::stream::try_unfold(reader, next).boxed()))
}
