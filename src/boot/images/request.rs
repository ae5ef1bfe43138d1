//! What a host's `spec.image` asks for, once it is known to make sense.

use sha2::{Digest as _, Sha256};
use url::Url;

use super::{
    digest::{Algorithm, Digest},
    format::Format,
    oci::{self, Artifact, Blob, Keyring, Reference, Wish},
};
use crate::api::{ChecksumType, Image, ImageFormat};

/// An image, as one host asks for it.
#[derive(Clone)]
pub struct Wanted {
    pub image: Image,
    /// The digest of an earlier `Ready`, which keeps the image the same when its tag or its sums file moves on.
    pub pin: Option<String>,
    pub keyring: Keyring,
    /// Chooses from a registry's index.
    pub architecture: String,
}

pub struct Request {
    pub target: Target,
    pub format: Option<Format>,
}

pub enum Target {
    Known(Source),
    Unknown(Lookup),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Checksum {
    Given(Digest),
    Listed { sums: Url, algorithm: Option<Algorithm> },
}

/// One cache entry. Its home is a part of it so that a mistyped one fails whatever happens to be cached, and so that
/// a manifest cannot claim a file that was fetched from another repository.
#[derive(Clone)]
pub struct Source {
    pub home: Home,
    pub digest: Digest,
}

/// Where the spec says that the file is, whichever mirror it comes from.
#[derive(Clone)]
pub enum Home {
    Web(Url),
    Registry(Box<Blob>),
}

/// One question whose answer is a [`Source`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Lookup {
    Sums { sums: Url, image: Url, algorithm: Option<Algorithm> },
    Artifact(Box<Artifact>),
}

/// None of these repeats the field, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum Invalid {
    #[error("image.{0} is not a valid URL: {1}")]
    Malformed(&'static str, url::ParseError),
    #[error("image.{0} must start with {schemes}; {1}: URLs are not supported", schemes = schemes(.0))]
    Scheme(&'static str, String),
    #[error("image.url {0}")]
    Reference(&'static str),
    #[error("image.checksum is missing; give the image's digest, or the URL of a sums file")]
    NoChecksum,
    #[error("image.checksum must be 32 (md5), 64 (sha256) or 128 (sha512) hex digits, or the URL of a sums file")]
    Checksum,
    #[error("image.checksumType is {named}, but image.checksum has the length of {found}")]
    ChecksumType { named: Algorithm, found: Algorithm },
    #[error("a live ISO is booted, not written to a disk")]
    LiveIso,
}

impl From<&Image> for Wanted {
    /// With no login, for a server like this one.
    fn from(image: &Image) -> Self {
        let architecture = std::env::consts::ARCH.to_owned();
        Self { image: image.clone(), pin: None, keyring: Keyring::default(), architecture }
    }
}

impl From<&Wanted> for Wanted {
    fn from(wanted: &Wanted) -> Self {
        wanted.clone()
    }
}

impl Request {
    pub fn of(Wanted { image, pin, keyring, architecture }: &Wanted) -> Result<Self, Invalid> {
        let format = match image.format {
            None => None,
            Some(ImageFormat::Raw) => Some(Format::Raw),
            Some(ImageFormat::Qcow2) => Some(Format::Qcow2),
            Some(ImageFormat::Vdi) => Some(Format::Vdi),
            Some(ImageFormat::Vmdk) => Some(Format::Vmdk),
            Some(ImageFormat::LiveIso) => return Err(Invalid::LiveIso),
        };
        if let Some(reference) = image.oci_reference() {
            let artifact = Artifact {
                reference: Reference::parse(reference).map_err(Invalid::Reference)?,
                keyring: keyring.clone(),
                wish: Wish { architecture: architecture.clone(), format },
                checksum: Checksum::parse(&image.checksum, image.checksum_type)?,
                pin: pin.as_deref().and_then(oci::parse_digest),
            };
            return Ok(Self { target: Target::Unknown(Lookup::Artifact(Box::new(artifact))), format });
        }
        let url = web_url("url", &image.url)?;
        let checksum = Checksum::parse(pin.as_ref().unwrap_or(&image.checksum), image.checksum_type)?;
        let target = match checksum.ok_or(Invalid::NoChecksum)? {
            Checksum::Given(digest) => Target::Known(Source { home: Home::Web(url), digest }),
            Checksum::Listed { sums, algorithm } => Target::Unknown(Lookup::Sums { sums, image: url, algorithm }),
        };
        Ok(Self { target, format })
    }
}

impl Checksum {
    fn parse(text: &str, named: Option<ChecksumType>) -> Result<Option<Self>, Invalid> {
        let algorithm = match named {
            None | Some(ChecksumType::Auto) => None,
            Some(ChecksumType::Md5) => Some(Algorithm::Md5),
            Some(ChecksumType::Sha256) => Some(Algorithm::Sha256),
            Some(ChecksumType::Sha512) => Some(Algorithm::Sha512),
        };
        match text.trim() {
            "" => Ok(None),
            sums if sums.contains("://") => Ok(Some(Self::Listed { sums: web_url("checksum", sums)?, algorithm })),
            digits => {
                let digest = Digest::parse(digits).or_else(|| oci::parse_digest(digits)).ok_or(Invalid::Checksum)?;
                match algorithm.filter(|named| *named != digest.algorithm()) {
                    Some(named) => Err(Invalid::ChecksumType { named, found: digest.algorithm() }),
                    None => Ok(Some(Self::Given(digest))),
                }
            }
        }
    }
}

impl Source {
    pub fn id(&self) -> String {
        let home = match &self.home {
            Home::Web(url) => url.to_string(),
            Home::Registry(_) => self.shown(),
        };
        let second = self.second_digest().map(|digest| format!(" {digest}")).unwrap_or_default();
        hex::encode(Sha256::digest(format!("{} {home}{second}", self.digest)))
    }

    pub fn shown(&self) -> String {
        match &self.home {
            Home::Web(url) => shown(url),
            Home::Registry(blob) => format!("oci://{}", blob.artifact.reference.repository),
        }
    }

    /// For [`Wanted::pin`].
    pub fn pin(&self) -> String {
        self.blob().map_or_else(|| self.digest.to_string(), |blob| oci::spell_digest(&blob.manifest))
    }

    pub fn second_digest(&self) -> Option<&Digest> {
        self.blob()?.second_digest.as_ref()
    }

    pub fn blob(&self) -> Option<&Blob> {
        if let Home::Registry(blob) = &self.home { Some(blob) } else { None }
    }
}

/// Without the credentials and the query, which is often a signature.
pub fn shown(url: &Url) -> String {
    super::error::line(&format!("{}{}", url.origin().ascii_serialization(), url.path()))
}

fn schemes(field: &str) -> &'static str {
    if field == "url" { "http://, https:// or oci://" } else { "http:// or https://" }
}

fn web_url(field: &'static str, text: &str) -> Result<Url, Invalid> {
    let mut url = Url::parse(text).map_err(|error| Invalid::Malformed(field, error))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Invalid::Scheme(field, url.scheme().chars().take(20).collect()));
    }
    url.set_fragment(None);
    Ok(url)
}
