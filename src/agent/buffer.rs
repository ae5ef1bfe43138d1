//! Memory that direct I/O accepts.

use std::{
    ops::{Deref, DerefMut},
    sync::LazyLock,
};

use crate::protocol::extents::MAX_EXTENT_BYTES;

pub const BUFFER_BYTES: usize = MAX_EXTENT_BYTES as usize;
const ALIGNMENT: usize = 4096;

pub static ZEROS: LazyLock<Buffer> = LazyLock::new(Buffer::default);

/// Starts on a page boundary, and as zeros.
pub struct Buffer {
    memory: Vec<u8>,
    start: usize,
    length: usize,
}

impl Buffer {
    pub fn new(length: usize) -> Self {
        let memory = vec![0; length + ALIGNMENT];
        let address = memory.as_ptr().addr();
        Self { start: address.next_multiple_of(ALIGNMENT) - address, memory, length }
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
