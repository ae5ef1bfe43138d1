//! A disk image that is like an operating system's, and the same on every run.
//!
//! One GPT partition holds clumps of 64 KiB to 16 MiB, with gaps of random length between them. A clump is a row of
//! files of 256 bytes to 1 MiB, each padded with zeros to a block of 4 KiB. One file in eight is noise, as packages and
//! firmware are. The others are words from a vocabulary, some far more common than the rest, and repeats of what the
//! file has already said. Sizes are spread evenly over their orders of magnitude.

use std::{
    fs::{self, File},
    ops::Range,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    process::Command,
};

use fastrand::Rng;

use crate::support::disk::{self, MIB};

const BLOCK_BYTES: usize = 4096;
const CLUSTER_BYTES: u64 = 64 << 10;
const WORDS: usize = 1 << 14;

pub struct Sample {
    pub name: String,
    pub path: PathBuf,
    pub sha256: String,
    partition: Range<u64>,
}

impl Sample {
    pub fn qcow2(dir: &Path, name: &str, disk_mib: u64, data_mib: u64) -> Self {
        let (raw, partition) = (dir.join("sample.raw"), MIB..(disk_mib - 1) * MIB);
        let file = File::create(&raw).unwrap();
        file.set_len(disk_mib * MIB).unwrap();
        let table = format!(
            "label: gpt\nlabel-id: 00000000-0000-4000-8000-000000000001\n\
             start=1MiB, size={}MiB, uuid=00000000-0000-4000-8000-000000000002\n",
            disk_mib - 2
        );
        disk::run(Command::new("sfdisk").args(["--no-reread", "--no-tell-kernel"]).arg(&raw), &table);
        let mut author = Author::new();
        for clump in clumps(&partition, data_mib * MIB) {
            file.write_all_at(&author.files((clump.end - clump.start) as usize), clump.start).unwrap();
        }
        let sample = Self::convert(&raw, &["-fraw"], name, partition);
        fs::remove_file(raw).unwrap();
        sample
    }

    /// The same disk with zlib-compressed clusters, as distributions publish theirs.
    pub fn compressed(&self, name: &str) -> Self {
        Self::convert(&self.path, &["-fqcow2", "-c", "-W"], name, self.partition.clone())
    }

    fn convert(from: &Path, flags: &[&str], name: &str, partition: Range<u64>) -> Self {
        let path = from.with_file_name(name);
        disk::run(Command::new("qemu-img").args(["convert", "-Oqcow2"]).args(flags).arg(from).arg(&path), "");
        Self { name: name.into(), sha256: disk::sha256(&path), path, partition }
    }

    pub fn mib(&self) -> u64 {
        fs::metadata(&self.path).unwrap().len() / MIB
    }

    /// Compares the whole partition, gaps included. The table differs by design: it gains the config drive.
    pub fn assert_written_to(&self, target: &Path) {
        let Range { start, end } = self.partition;
        let part = |driver: &str, path: &Path| {
            let (size, path) = (end - start, path.to_str().unwrap().replace(',', ",,"));
            format!("driver=raw,offset={start},size={size},file.driver={driver},file.file.filename={path}")
        };
        let sides = [part("qcow2", &self.path), part("raw", target)];
        disk::run(Command::new("qemu-img").args(["compare", "--image-opts"]).args(sides), "");
    }
}

/// In whole clusters, so that the image holds exactly `data_bytes`.
fn clumps(partition: &Range<u64>, data_bytes: u64) -> Vec<Range<u64>> {
    let mut random = Rng::with_seed(1);
    let (mut lengths, mut left) = (Vec::new(), data_bytes / CLUSTER_BYTES);
    while left > 0 {
        let length = left.min(spread(&mut random, 0..8) as u64);
        lengths.push(length);
        left -= length;
    }
    let free = (partition.end - partition.start - data_bytes) / CLUSTER_BYTES;
    let mut free_before: Vec<_> = lengths.iter().map(|_| random.u64(..=free)).collect();
    free_before.sort_unstable();
    let mut data_before = 0;
    let place = |(length, free_before): (u64, u64)| {
        let start = partition.start + (free_before + data_before) * CLUSTER_BYTES;
        data_before += length;
        start..start + length * CLUSTER_BYTES
    };
    lengths.into_iter().zip(free_before).map(place).collect()
}

/// A number between two powers of two, with each doubling as likely as any other.
fn spread(random: &mut Rng, powers: Range<u32>) -> usize {
    let least = 1 << random.u32(powers);
    random.usize(least..2 * least)
}

struct Author {
    random: Rng,
    words: Vec<Vec<u8>>,
}

impl Author {
    fn new() -> Self {
        let mut random = Rng::with_seed(2);
        let words = (0..WORDS).map(|_| (0..random.u8(2..10)).map(|_| spread(&mut random, 0..8) as u8).collect());
        Self { words: words.collect(), random }
    }

    fn files(&mut self, length: usize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(length + MIB as usize);
        while bytes.len() < length {
            let file = bytes.len()..bytes.len() + spread(&mut self.random, 8..20);
            if self.random.u8(..8) == 0 {
                bytes.resize(file.end, 0);
                self.random.fill(&mut bytes[file]);
            } else {
                self.prose(&mut bytes, file);
            }
            bytes.resize(bytes.len().next_multiple_of(BLOCK_BYTES), 0);
        }
        bytes.truncate(length);
        bytes
    }

    fn prose(&mut self, bytes: &mut Vec<u8>, file: Range<usize>) {
        while bytes.len() < file.end {
            let back = spread(&mut self.random, 7..14);
            if self.random.bool() && back <= bytes.len() - file.start {
                let start = bytes.len() - back;
                bytes.extend_from_within(start..start + spread(&mut self.random, 2..7));
            } else {
                bytes.extend_from_slice(&self.words[spread(&mut self.random, 0..WORDS.ilog2())]);
            }
        }
    }
}
