//! Tells what a file is from its first bytes, and refuses those that would make qemu-img open other files. No I/O.
//!
//! qemu-img follows such names as it opens an image, so asking it would be too late.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Enough for every header that is looked at.
pub const HEAD_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Format {
    Raw,
    Qcow2,
    Vmdk,
    Vdi,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Xz,
    Zstd,
}

/// Each goes on from "the image".
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("has a backing file; make it stand alone with qemu-img convert")]
    BackingFile,
    #[error("has an external data file; make it stand alone with qemu-img convert")]
    DataFile,
    #[error("is a vmdk whose data is in other files; make it one file with qemu-img convert")]
    VmdkInParts,
    #[error("is encrypted, which is not supported")]
    Encrypted,
    #[error("is {0}; it must be raw, qcow2, vmdk or vdi, as it is or compressed once with gzip, xz or zstd")]
    Unsupported(&'static str),
    #[error("is cut short or damaged: {0}")]
    Damaged(String),
    #[error("takes more than 64 MiB of memory to decompress; compress it with a smaller window or dictionary")]
    Window,
}

impl Compression {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, 8, ..] => Some(Self::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            // The second is a skippable frame, with which pzstd begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }
}

impl Format {
    /// For a file that is not, or no longer, compressed.
    pub fn of(head: &[u8]) -> Result<Self, Refusal> {
        let others: [(usize, &[u8], &str); 9] = [
            (0, b"QFI\xfb\0\0\0\x01", "in the old qcow format"),
            (0, b"COWD", "in an old vmdk format"),
            (0, b"QED\0", "in the QED format"),
            (0, b"vhdxfile", "in the VHDX format"),
            (0, b"conectix", "in the VHD format"),
            (0, b"BZh", "compressed with bzip2"),
            (0, b"\x04\x22\x4d\x18", "compressed with lz4"),
            (0, b"PK\x03\x04", "a zip archive"),
            (257, b"ustar", "a tar archive"),
        ];
        if let Some((.., what)) = others.iter().find(|(offset, magic, _)| has(head, *offset, magic)) {
            Err(Refusal::Unsupported(what))
        } else if Compression::of(head).is_some() {
            Err(Refusal::Unsupported("compressed twice"))
        } else if head.starts_with(b"QFI\xfb") {
            check_qcow2(head).map(|()| Self::Qcow2)
        } else if head.starts_with(b"KDMV") {
            check_vmdk(head).map(|()| Self::Vmdk)
        } else if has(head, 64, &[0x7f, 0x10, 0xda, 0xbe]) {
            // The other types hold the differences from a parent.
            let stands_alone = matches!(u32::from_le_bytes(field(head, 76)?), 1 | 2);
            if stands_alone { Ok(Self::Vdi) } else { Err(Refusal::BackingFile) }
        } else if text_at(head, 0).lines().any(|line| line.starts_with("createType")) {
            Err(Refusal::VmdkInParts)
        } else {
            Ok(Self::Raw)
        }
    }
}

impl fmt::Display for Format {
    /// As both `spec.image.format` and qemu-img spell it.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Raw => "raw",
            Self::Qcow2 => "qcow2",
            Self::Vmdk => "vmdk",
            Self::Vdi => "vdi",
        })
    }
}

pub fn may_be_raw(head: &[u8]) -> bool {
    Format::of(head) == Ok(Format::Raw)
}

pub fn has(head: &[u8], offset: usize, magic: &[u8]) -> bool {
    head.get(offset..).is_some_and(|rest| rest.starts_with(magic))
}

fn check_qcow2(head: &[u8]) -> Result<(), Refusal> {
    const EXTERNAL_DATA_FILE: u64 = 1 << 2;
    let (version, backing_file_offset, encryption) = (field(head, 4)?, field(head, 8)?, field(head, 32)?);
    let incompatible_features = u64::from_be_bytes(field(head, 72)?);
    if u64::from_be_bytes(backing_file_offset) != 0 {
        Err(Refusal::BackingFile)
    } else if u32::from_be_bytes(encryption) != 0 {
        Err(Refusal::Encrypted)
    } else if u32::from_be_bytes(version) > 2 && incompatible_features & EXTERNAL_DATA_FILE != 0 {
        Err(Refusal::DataFile)
    } else {
        Ok(())
    }
}

/// qemu-img opens the extents that the descriptor names if the capacity is zero. It looks for a parent in the second
/// sector wherever the header puts the descriptor, so the two must be the same.
fn check_vmdk(head: &[u8]) -> Result<(), Refusal> {
    let (capacity, descriptor_sector) = (u64::from_le_bytes(field(head, 12)?), u64::from_le_bytes(field(head, 28)?));
    let descriptor = text_at(head, 512);
    if descriptor.contains("parentFileNameHint") {
        return Err(Refusal::BackingFile);
    }
    let lines = || descriptor.lines().map(str::trim);
    let one_file = |line: &str| {
        line.starts_with("createType")
            && (line.contains("\"monolithicSparse\"") || line.contains("\"streamOptimized\""))
    };
    let extents = lines().filter(|line| ["RW ", "RDONLY ", "NOACCESS "].iter().any(|access| line.starts_with(access)));
    let stands_alone = capacity != 0 && descriptor_sector == 1 && lines().any(one_file) && extents.count() <= 1;
    if stands_alone { Ok(()) } else { Err(Refusal::VmdkInParts) }
}

/// Up to the first zero byte.
fn text_at(head: &[u8], offset: usize) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(head.get(offset..).unwrap_or_default().split(|byte| *byte == 0).next().unwrap_or_default())
}

fn field<const N: usize>(head: &[u8], offset: usize) -> Result<[u8; N], Refusal> {
    let bytes = head.get(offset..).and_then(<[u8]>::first_chunk);
    bytes.copied().ok_or_else(|| Refusal::Damaged("it ends within its header".into()))
}
