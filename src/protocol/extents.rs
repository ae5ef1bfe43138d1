//! How an image travels, and how it is cached: its non-empty extents in rising order, each a [`Header`] and a
//! payload, and then [`Header::end`]. Whatever lies between extents is zeros.

use xxhash_rust::xxh3::xxh3_64;

/// No extent is longer, and none crosses a multiple of this.
pub const MAX_EXTENT_BYTES: u32 = 1 << 20;
/// Offsets and lengths are multiples of this, but for the length of an extent that ends the disk.
pub const BLOCK_BYTES: u32 = 4096;
pub const HEADER_BYTES: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub offset: u64,
    pub length: u32,
    /// The payload is one LZ4 block if this is less than `length`, and the data itself otherwise.
    pub payload_length: u32,
    /// [`hash`] of the data.
    pub hash: u64,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the image stream is damaged")]
pub struct Damaged;

impl Header {
    pub fn end(disk_bytes: u64) -> Self {
        Self { offset: disk_bytes, length: 0, payload_length: 0, hash: 0 }
    }

    pub fn is_end(&self) -> bool {
        self.length == 0
    }

    pub fn is_compressed(&self) -> bool {
        self.payload_length < self.length
    }

    pub fn to_bytes(self) -> [u8; HEADER_BYTES] {
        let mut bytes = [0; HEADER_BYTES];
        bytes[..8].copy_from_slice(&self.offset.to_le_bytes());
        bytes[8..12].copy_from_slice(&self.length.to_le_bytes());
        bytes[12..16].copy_from_slice(&self.payload_length.to_le_bytes());
        bytes[16..].copy_from_slice(&self.hash.to_le_bytes());
        bytes
    }

    pub fn from_bytes(bytes: &[u8; HEADER_BYTES]) -> Result<Self, Damaged> {
        let header = Self {
            offset: u64::from_le_bytes(field(bytes, 0)),
            length: u32::from_le_bytes(field(bytes, 8)),
            payload_length: u32::from_le_bytes(field(bytes, 12)),
            hash: u64::from_le_bytes(field(bytes, 16)),
        };
        let sound = header.length <= MAX_EXTENT_BYTES
            && header.payload_length <= header.length
            && header.offset.checked_add(header.length.into()).is_some();
        if sound { Ok(header) } else { Err(Damaged) }
    }
}

/// `data` as it travels: compressed into `room`, which must be as long, or else itself.
///
/// LZ4 makes the stream a quarter longer than fast zstd does, and takes about half the time at both ends.
pub fn payload<'a>(data: &'a [u8], room: &'a mut [u8]) -> &'a [u8] {
    // A small saving is not worth the agent's time.
    let room = &mut room[..(data.len() - data.len() / 32).saturating_sub(1)];
    lz4::block::compress_to_buffer(data, None, false, room).map_or(data, |length| &room[..length])
}

/// Whether the compressed `payload` filled `data` exactly.
pub fn decompress(payload: &[u8], data: &mut [u8]) -> bool {
    let length = data.len();
    lz4::block::decompress_to_buffer(payload, length.try_into().ok(), data).ok() == Some(length)
}

/// Guards against faults of the cache's disk, the server's memory and its disk. TLS guards against people.
pub fn hash(data: &[u8]) -> u64 {
    xxh3_64(data)
}

fn field<const N: usize>(bytes: &[u8; HEADER_BYTES], start: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[start + index])
}
