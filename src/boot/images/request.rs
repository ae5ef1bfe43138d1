//! What a host's `spec.image` asks for, once it is known to make sense.

use sha2::{Digest as _, Sha256};
use url::Url;

use super::{
    digest::{Algorithm, Digest},
    format::Format,
};
use crate::api::{ChecksumType, Image, ImageFormat};

pub struct Request {
    pub checksum: Checksum,
    pub format: Option<Format>,
}

pub enum Checksum {
    Given(Source),
    Listed(Lookup),
}

/// One cache entry. The URL is a part of it so that a mistyped one fails whatever happens to be cached.
#[derive(Clone)]
pub struct Source {
    pub url: Url,
    pub digest: Digest,
}

/// One question to a sums file.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Lookup {
    pub sums: Url,
    pub image: Url,
    pub algorithm: Option<Algorithm>,
}

/// None of these repeats the field, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum Invalid {
    #[error("image.{0} is not a valid URL: {1}")]
    Malformed(&'static str, url::ParseError),
    #[error("image.{0} must start with http:// or https://; {1}: URLs are not supported")]
    Scheme(&'static str, String),
    #[error("image.checksum is missing; give the image's digest, or the URL of a sums file")]
    NoChecksum,
    #[error("image.checksum must be 32 (md5), 64 (sha256) or 128 (sha512) hex digits, or the URL of a sums file")]
    Checksum,
    #[error("image.checksumType is {named}, but image.checksum has the length of {found}")]
    ChecksumType { named: Algorithm, found: Algorithm },
    #[error("a live ISO is booted, not written to a disk")]
    LiveIso,
}

impl Request {
    pub fn of(image: &Image) -> Result<Self, Invalid> {
        let url = web_url("url", &image.url)?;
        let algorithm = match image.checksum_type {
            None | Some(ChecksumType::Auto) => None,
            Some(ChecksumType::Md5) => Some(Algorithm::Md5),
            Some(ChecksumType::Sha256) => Some(Algorithm::Sha256),
            Some(ChecksumType::Sha512) => Some(Algorithm::Sha512),
        };
        let format = match image.format {
            None => None,
            Some(ImageFormat::Raw) => Some(Format::Raw),
            Some(ImageFormat::Qcow2) => Some(Format::Qcow2),
            Some(ImageFormat::Vdi) => Some(Format::Vdi),
            Some(ImageFormat::Vmdk) => Some(Format::Vmdk),
            Some(ImageFormat::LiveIso) => return Err(Invalid::LiveIso),
        };
        let checksum = match image.checksum.trim() {
            "" => return Err(Invalid::NoChecksum),
            sums if sums.contains("://") => {
                Checksum::Listed(Lookup { sums: web_url("checksum", sums)?, image: url, algorithm })
            }
            digits => {
                let digest = Digest::parse(digits).ok_or(Invalid::Checksum)?;
                if let Some(named) = algorithm.filter(|named| *named != digest.algorithm()) {
                    return Err(Invalid::ChecksumType { named, found: digest.algorithm() });
                }
                Checksum::Given(Source { url, digest })
            }
        };
        Ok(Self { checksum, format })
    }
}

impl Source {
    pub fn id(&self) -> String {
        hex::encode(Sha256::digest(format!("{} {}", self.digest, self.url)))
    }
}

impl Lookup {
    pub fn source(&self, digest: Digest) -> Source {
        Source { url: self.image.clone(), digest }
    }
}

/// Without the credentials and the query, which is often a signature.
pub fn shown(url: &Url) -> String {
    super::error::line(&format!("{}{}", url.origin().ascii_serialization(), url.path()))
}

fn web_url(field: &'static str, text: &str) -> Result<Url, Invalid> {
    let mut url = Url::parse(text).map_err(|error| Invalid::Malformed(field, error))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Invalid::Scheme(field, url.scheme().chars().take(20).collect()));
    }
    url.set_fragment(None);
    Ok(url)
}
