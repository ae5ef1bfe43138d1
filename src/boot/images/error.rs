//! Why an image cannot be had, in words for a host's status, and what trying again would cost.

use std::io;

use super::{digest::Digest, format::Refusal, oci, sums, table};
use crate::protocol::Size;

pub type Result<T> = std::result::Result<T, Error>;

/// Every `url` is without its credentials and query.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot download {url}: {cause}")]
    Fetch { url: String, cause: String },
    #[error("cannot download {url}: {cause}, and the server cannot resume a download")]
    CannotResume { url: String, cause: String },
    #[error("the sums file {url} {fault}")]
    Sums { url: String, fault: sums::Fault },
    #[error("wrong checksum: {url} has the {} {found}, but {expected} was expected", found.algorithm())]
    Mismatch { url: String, found: Digest, expected: Digest },
    /// Known from a manifest, with no download.
    #[error("wrong checksum: the disk image of {url} has the {} {found}, but {expected} was expected", found.algorithm())]
    Disagrees { url: String, found: Digest, expected: Digest },
    #[error("{url} {fault}")]
    Artifact { url: String, fault: oci::Fault },
    /// One for each place.
    #[error("{}", failures.join("; and "))]
    Nowhere { failures: Vec<String>, retry: Retry },
    #[error("the image {0}")]
    Refused(#[from] Refusal),
    #[error("the image {0}")]
    Table(#[from] table::Fault),
    #[error("the image is larger than {}, which is the most that can be installed", Size(super::disk::MAX_BYTES))]
    TooLarge,
    #[error("this image needs qemu-img, which the controller cannot run ({0}); install it, or use a raw image")]
    NoQemu(io::Error),
    #[error("qemu-img cannot read the image: {0}")]
    Qemu(String),
    #[error(
        "the image cache is full: the download alone is {}, and the limit is {}; raise --image-cache-size",
        Size(*bytes), Size(*limit)
    )]
    LargerThanCache { bytes: u64, limit: u64 },
    #[error(
        "the image cache is full: its {} cannot hold this image beside those in use; raise --image-cache-size",
        Size(*limit)
    )]
    CacheFull { limit: u64 },
    #[error("the image cache is full: no space is left on its disk; free some, or give the cache a larger volume")]
    DiskFull,
    #[error("the image cache cannot use its disk: {0}")]
    Io(io::Error),
    #[error("the cached image cannot be read ({0}), so it will be fetched again; check the cache's disk")]
    Unreadable(io::Error),
    #[error("the work on the image was stopped")]
    Stopped,
    #[error("the work on the image crashed; see the controller's log")]
    Crashed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    Cheap,
    /// It takes a whole download.
    Costly,
    /// Any file with this digest fails in the same way.
    Futile,
}

impl Error {
    /// Whether another mirror may do better.
    pub fn is_of_the_place(&self) -> bool {
        matches!(
            self,
            Self::Fetch { .. }
                | Self::CannotResume { .. }
                | Self::Sums { .. }
                | Self::Mismatch { .. }
                | Self::Disagrees { .. }
                | Self::Artifact { .. }
        )
    }

    pub fn retry(&self) -> Retry {
        match self {
            Self::Nowhere { retry, .. } => *retry,
            Self::Fetch { .. }
            | Self::Sums { .. }
            | Self::Disagrees { .. }
            | Self::Artifact { .. }
            | Self::LargerThanCache { .. }
            | Self::Stopped => Retry::Cheap,
            Self::Refused(_) | Self::Table(_) => Retry::Futile,
            Self::CannotResume { .. }
            | Self::Mismatch { .. }
            | Self::TooLarge
            | Self::NoQemu(_)
            | Self::Qemu(_)
            | Self::CacheFull { .. }
            | Self::DiskFull
            | Self::Io(_)
            | Self::Unreadable(_)
            | Self::Crashed => Retry::Costly,
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::DiskFull,
            _ => Self::Io(error),
        }
    }
}

/// Other people's text as one short line.
pub fn line(text: &str) -> String {
    crate::text::line(text, 200)
}
