//! The names of the cache's files. A file with any other name is someone else's.

use std::fmt;

const PREFIX: &str = "rackwright-";

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Name {
    pub kind: Kind,
    id: String,
}

/// In the order of eviction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// Of no use once its maker lets go of it.
    Scratch,
    /// Kept so that the download can go on later.
    Download,
    Packed,
}

impl Kind {
    fn extension(self) -> &'static str {
        match self {
            Self::Scratch => "scratch",
            Self::Download => "download",
            Self::Packed => "packed",
        }
    }
}

impl Name {
    pub fn packed(id: &str) -> Self {
        Self { kind: Kind::Packed, id: id.to_owned() }
    }

    pub fn download(id: &str) -> Self {
        Self { kind: Kind::Download, id: id.to_owned() }
    }

    /// Never used before, so that a qemu-img left from a killed run cannot be writing to it.
    pub fn scratch() -> Self {
        Self { kind: Kind::Scratch, id: format!("{:064x}", fastrand::u128(..)) }
    }

    pub fn parse(file_name: &str) -> Option<Self> {
        let (id, extension) = file_name.strip_prefix(PREFIX)?.split_once('.')?;
        let kind = [Kind::Scratch, Kind::Download, Kind::Packed].into_iter().find(|k| k.extension() == extension)?;
        let is_id = id.len() == 64 && id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        is_id.then(|| Self { kind, id: id.to_owned() })
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{PREFIX}{}.{}", self.id, self.kind.extension())
    }
}
