//! The boot ISO, made for each host as it is served.
//!
//! `hack/ramdisk` builds a template with one file of fixed size in it, the slot, which GRUB loads as a second initrd.
//! A host's ISO is the template with a cpio archive of its [`BootConfig`] in the slot. So all ISOs have one size,
//! nothing is stored per host, and ranges that a BMC fetches hours apart fit together.
//!
//! iPXE gets the same bytes without the ISO around them: the kernel, and the initramfs followed by the slot.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};
use serde::Deserialize;

use crate::protocol::{BootConfig, CONFIG_FILE};

const MANIFEST: &str = "ramdisk.json";
const TEMPLATE: &str = "agent.iso";
/// To be raised, here and in `hack/ramdisk`, when an older agent could not follow the orders or read the extents.
const VERSION: u32 = 2;
const MARKER: &[u8] = b"RACKWRIGHT-CONFIG-SLOT";
/// The most of the template that one reader holds.
const CHUNK_BYTES: u64 = 128 << 10;
const SECTOR_BYTES: u64 = 2048;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {} (hack/ramdisk builds it): {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is damaged (build it again with hack/ramdisk): {cause}", path.display())]
    Manifest { path: PathBuf, cause: serde_json::Error },
    #[error("the ramdisk has format {0}, not {VERSION}: build it again with this version's hack/ramdisk")]
    Version(u32),
    #[error("{} is cut short or does not belong to the {MANIFEST} beside it: build both again with hack/ramdisk", .0.display())]
    Mismatch(PathBuf),
    #[error("the ramdisk was built before network boot: build it again with this version's hack/ramdisk")]
    NoKernel,
    #[error("the agent's settings take {needed} bytes and the boot ISO holds {room}: shorten the network data")]
    ConfigTooLarge { needed: u64, room: u64 },
    #[error("cannot pack the agent's settings: {0}")]
    Pack(io::Error),
    #[error("bytes {}..{} are not within the boot ISO, which has {size}", range.start, range.end)]
    OutOfRange { range: Range<u64>, size: u64 },
}

/// Read first and alone, because another version may have other fields.
#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    architecture: String,
    secure_boot: bool,
    slot: Part,
    linux: Option<Linux>,
}

#[derive(Debug, Deserialize)]
struct Linux {
    kernel: Part,
    initramfs: Part,
    arguments: String,
}

/// A file in the template.
#[derive(Clone, Copy, Debug, Deserialize)]
struct Part {
    offset: u64,
    length: u64,
}

pub struct Download {
    pub length: u64,
    pub bytes: BoxStream<'static, io::Result<Bytes>>,
}

#[derive(Debug)]
pub struct Ramdisk {
    manifest: Manifest,
    /// Kept open, so that a rebuild cannot mix two ISOs.
    template: Arc<File>,
    size: u64,
}

impl Ramdisk {
    pub fn open(dir: &Path) -> Result<Self, Error> {
        let manifest = Manifest::read(&dir.join(MANIFEST))?;
        let path = dir.join(TEMPLATE);
        let unreadable = |cause| Error::Unreadable { path: path.clone(), cause };
        let template = File::open(&path).map_err(unreadable)?;
        let size = template.metadata().map_err(unreadable)?.len();
        let fits = manifest.linux.iter().all(|linux| linux.kernel.is_within(size) && linux.initramfs.is_within(size));
        if !fits || !manifest.slot.is_marked_in(&template, size).map_err(unreadable)? {
            return Err(Error::Mismatch(path));
        }
        Ok(Self { manifest, template: Arc::new(template), size })
    }

    /// As `uname -m` spells it.
    pub fn architecture(&self) -> &str {
        &self.manifest.architecture
    }

    /// Whether the ISO boots with Secure Boot on.
    pub fn secure_boot(&self) -> bool {
        self.manifest.secure_boot
    }

    /// Of every host's ISO.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// A part of the ISO that holds `config`. A config that does not fit is an error whatever the range.
    pub fn read(&self, config: &BootConfig, range: Range<u64>) -> Result<BoxStream<'static, io::Result<Bytes>>, Error> {
        if range.start > range.end || range.end > self.size {
            return Err(Error::OutOfRange { range, size: self.size });
        }
        Ok(self.stream(self.slot_for(config)?, range))
    }

    /// `None` if the ramdisk was built before network boot.
    pub fn kernel_arguments(&self) -> Option<&str> {
        self.manifest.linux.as_ref().map(|linux| linux.arguments.as_str())
    }

    pub fn kernel(&self) -> Result<Download, Error> {
        let kernel = self.manifest.linux.as_ref().ok_or(Error::NoKernel)?.kernel;
        Ok(Download { length: kernel.length, bytes: self.stream(Bytes::new(), kernel.range()) })
    }

    /// One file, because a kernel that loads several under UEFI joins them without the padding that an archive needs.
    pub fn initrd(&self, config: &BootConfig) -> Result<Download, Error> {
        let initramfs = self.manifest.linux.as_ref().ok_or(Error::NoKernel)?.initramfs;
        let padding = vec![0; (initramfs.length.next_multiple_of(SECTOR_BYTES) - initramfs.length) as usize];
        let tail = Bytes::from([&padding[..], &self.slot_for(config)?].concat());
        let length = initramfs.length + tail.len() as u64;
        let bytes = self.stream(Bytes::new(), initramfs.range()).chain(stream::iter([Ok(tail)]));
        Ok(Download { length, bytes: bytes.boxed() })
    }

    fn slot_for(&self, config: &BootConfig) -> Result<Bytes, Error> {
        let slot = self.manifest.slot;
        let archive = Bytes::from(archive(config).map_err(Error::Pack)?);
        if archive.len() as u64 > slot.length {
            return Err(Error::ConfigTooLarge { needed: archive.len() as u64, room: slot.length });
        }
        Ok(archive)
    }

    fn stream(&self, archive: Bytes, range: Range<u64>) -> BoxStream<'static, io::Result<Bytes>> {
        let iso = HostIso { template: self.template.clone(), slot: self.manifest.slot, archive };
        let chunks = stream::try_unfold(range, move |rest| {
            let iso = iso.clone();
            async move {
                if rest.is_empty() {
                    return Ok(None);
                }
                let end = rest.end.min(rest.start + CHUNK_BYTES);
                let chunk = tokio::task::spawn_blocking(move || iso.read(rest.start..end)).await??;
                Ok(Some((chunk, end..rest.end)))
            }
        });
        chunks.boxed()
    }
}

impl Manifest {
    fn read(path: &Path) -> Result<Self, Error> {
        let json = std::fs::read(path).map_err(|cause| Error::Unreadable { path: path.to_owned(), cause })?;
        let damaged = |cause| Error::Manifest { path: path.to_owned(), cause };
        match serde_json::from_slice(&json).map_err(damaged)? {
            Versioned { version: VERSION } => serde_json::from_slice(&json).map_err(damaged),
            Versioned { version } => Err(Error::Version(version)),
        }
    }
}

impl Part {
    fn is_within(self, size: u64) -> bool {
        self.offset.checked_add(self.length).is_some_and(|end| end <= size)
    }

    fn range(self) -> Range<u64> {
        self.offset..self.offset + self.length
    }

    fn is_marked_in(self, template: &File, size: u64) -> io::Result<bool> {
        if self.length < MARKER.len() as u64 || !self.is_within(size) {
            return Ok(false);
        }
        let mut start = [0; MARKER.len()];
        template.read_exact_at(&mut start, self.offset)?;
        Ok(start == MARKER)
    }
}

#[derive(Clone)]
struct HostIso {
    template: Arc<File>,
    slot: Part,
    archive: Bytes,
}

impl HostIso {
    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        let mut chunk = vec![0; (range.end - range.start) as usize];
        self.template.read_exact_at(&mut chunk, range.start)?;

        let Part { offset, length } = self.slot;
        let within_chunk = |position: u64| (position.clamp(range.start, range.end) - range.start) as usize;
        let slot_part = &mut chunk[within_chunk(offset)..within_chunk(offset + length)];
        let archive_part = self.archive.get(range.start.saturating_sub(offset) as usize..).unwrap_or_default();
        let copied = slot_part.len().min(archive_part.len());
        slot_part[..copied].copy_from_slice(&archive_part[..copied]);
        slot_part[copied..].fill(0);
        Ok(chunk.into())
    }
}

fn archive(config: &BootConfig) -> io::Result<Vec<u8>> {
    const PRIVATE_REGULAR_FILE: u32 = 0o100_600;
    let json = serde_json::to_vec(config)?;
    let length = u32::try_from(json.len()).map_err(io::Error::other)?;
    let mut file = cpio::NewcBuilder::new(CONFIG_FILE).mode(PRIVATE_REGULAR_FILE).write(Vec::new(), length);
    file.write_all(&json)?;
    cpio::newc::trailer(file.finish()?)
}
