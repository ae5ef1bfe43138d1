//! Images, packed here so that the agent is judged by the protocol and not by the controller's packer.

use std::{ops::Range, path::Path};

use rackwright::protocol::{
    PackedImage,
    extents::{Header, hash},
};
use tempfile::NamedTempFile;

use super::{MIB, is_all, tool};

#[derive(Clone)]
pub struct Extent {
    pub header: Header,
    pub payload: Vec<u8>,
}

#[derive(Clone)]
pub struct Image {
    pub raw: Vec<u8>,
    pub packed: PackedImage,
    /// With the end header.
    pub extents: Vec<Extent>,
}

impl Image {
    pub fn pack(raw: Vec<u8>) -> Self {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for (start, block) in (0..).step_by(4096).zip(raw.chunks(4096)).filter(|(_, block)| !is_all(0, block)) {
            match ranges.last_mut().filter(|last| last.end == start && !(start as u64).is_multiple_of(MIB)) {
                Some(last) => last.end += block.len(),
                None => ranges.push(start..start + block.len()),
            }
        }
        let extent = |range: Range<usize>| {
            let (offset, data) = (range.start as u64, &raw[range]);
            let payload =
                Some(lz4::block::compress(data, None, false).unwrap()).filter(|frame| frame.len() < data.len());
            let payload = payload.unwrap_or_else(|| data.to_vec());
            let (length, payload_length) = (data.len() as u32, payload.len() as u32);
            Extent { header: Header { offset, length, payload_length, hash: hash(data) }, payload }
        };
        let mut extents: Vec<_> = ranges.into_iter().map(extent).collect();
        let data_bytes = extents.iter().map(|extent| u64::from(extent.header.length)).sum();
        let disk_bytes = raw.len() as u64;
        extents.push(Extent { header: Header::end(disk_bytes), payload: Vec::new() });
        Self { raw, packed: PackedImage { id: "0a1b".into(), disk_bytes, data_bytes, sector_bytes: None }, extents }
    }

    /// 8 MiB with an MBR, and with three MiB of noise at 1, 3 and 5 MiB.
    pub fn plain() -> Self {
        let mut raw = partitioned(8 * MIB, "label: dos\n2048,,83,*\n");
        for start in [1, 3, 5] {
            raw[start << 20..][..1 << 20].copy_from_slice(&noise(start as u64, 1 << 20));
        }
        Self::pack(raw)
    }
}

/// The bytes of an empty file after `change` has worked on it.
pub fn made_by(bytes: u64, change: impl FnOnce(&Path)) -> Vec<u8> {
    let file = NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    file.as_file().set_len(bytes).unwrap();
    change(file.path());
    std::fs::read(file.path()).unwrap()
}

pub fn partitioned(bytes: u64, script: &str) -> Vec<u8> {
    formatted(bytes, "sfdisk --no-tell-kernel", script)
}

pub fn formatted(bytes: u64, command: &str, input: &str) -> Vec<u8> {
    made_by(bytes, |path| drop(tool(command, path, input)))
}

pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
