//! What mdadm leaves on a member, as far as blkid and wipefs look: a version 1 superblock.

use std::{fs::File, io, os::unix::fs::FileExt};

use crate::protocol::raid::{Array, Layout};

const MAGIC: u32 = 0xa92b_4efc;
const BYTES: usize = 256;

pub fn write_superblock(member: &File, array: &Array) -> io::Result<()> {
    let at_the_end = member.metadata()?.len().saturating_sub(8192) / 4096 * 4096;
    let (level, offset) = match array.layout {
        Layout::BootMirror => (1_u32, at_the_end),
        Layout::Mirror => (1, 4096),
        Layout::Stripes => (0, 4096),
        Layout::MirroredStripes => (10, 4096),
    };
    let name: Vec<u8> = format!("any:{}", array.name).bytes().take(32).collect();
    let mut block = [0; BYTES];
    let mut put = |at: usize, field: &[u8]| block[at..][..field.len()].copy_from_slice(field);
    put(0, &MAGIC.to_le_bytes());
    put(4, &1_u32.to_le_bytes());
    put(32, &name);
    put(72, &level.to_le_bytes());
    put(80, &(array.member_bytes / 512).to_le_bytes());
    put(92, &(array.members.len() as u32).to_le_bytes());
    put(144, &(offset / 512).to_le_bytes());
    let sum: u64 = block.as_chunks().0.iter().map(|word| u64::from(u32::from_le_bytes(*word))).sum();
    block[216..220].copy_from_slice(&(sum as u32).wrapping_add((sum >> 32) as u32).to_le_bytes());
    member.write_all_at(&block, offset)
}
