//! Memory that direct I/O accepts.

use std::{
    ops::{Deref, DerefMut},
    sync::LazyLock,
};

use memmap2::{Advice, MmapMut};

use crate::protocol::extents::MAX_EXTENT_BYTES;

pub const BUFFER_BYTES: usize = MAX_EXTENT_BYTES as usize;
const PAGE_BYTES: usize = 4096;
const HUGE_PAGE_BYTES: usize = 2 << 20;

pub static ZEROS: LazyLock<Buffer> = LazyLock::new(Buffer::default);

/// Starts on a page boundary, and as zeros.
pub struct Buffer {
    memory: Box<dyn DerefMut<Target = [u8]> + Send + Sync>,
    start: usize,
    length: usize,
}

impl Buffer {
    pub fn new(length: usize) -> Self {
        Self::within(vec![0; length + PAGE_BYTES], PAGE_BYTES, length)
    }

    /// In one huge page if the kernel has one. A transfer is then one request with one segment, and not one segment
    /// for each page, which is more than many drivers take at once.
    pub fn contiguous() -> Self {
        let Ok(memory) = MmapMut::map_anon(2 * HUGE_PAGE_BYTES) else { return Self::default() };
        let _ = memory.advise(Advice::HugePage);
        Self::within(memory, HUGE_PAGE_BYTES, BUFFER_BYTES)
    }

    fn within(memory: impl DerefMut<Target = [u8]> + Send + Sync + 'static, alignment: usize, length: usize) -> Self {
        let address = memory.as_ptr().addr();
        Self { start: address.next_multiple_of(alignment) - address, memory: Box::new(memory), length }
    }
}

impl Default for Buffer {
    fn default() -> Self {
        Self::new(BUFFER_BYTES)
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.memory[self.start..][..self.length]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.memory[self.start..][..self.length]
    }
}

pub fn is_zero(bytes: &[u8]) -> bool {
    bytes.chunks(BUFFER_BYTES).all(|chunk| chunk == &ZEROS[..chunk.len()])
}
