//! Disk images that are stored in a registry, as OCI artifacts.
//!
//! A host learns an image's digest only from a manifest that was read with its own logins. That, and not the cache, is
//! what keeps a private image from those who have none.

#[cfg(test)]
mod fuzz;
mod keyring;
mod manifest;
mod reference;
mod registry;

use reqwest::{
    StatusCode,
    header::{ACCEPT, HeaderMap, HeaderValue},
};
use url::Url;

pub use self::{
    keyring::Keyring,
    manifest::{Fault, Wish},
    reference::{Reference, parse_digest, spell_digest},
    registry::Registry,
};
use self::{
    manifest::{Layer, Next},
    reference::Version,
};
use super::{
    digest::{Algorithm, Digest, Hasher},
    error::{Error, Result},
    fetch::{Fetcher, Tried},
    mirrors::Route,
    origin::Cause,
    request::{Checksum, Home, Source},
};

/// A manifest and the indexes above it.
const MAX_DEPTH: usize = 4;

/// One question to a registry.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Artifact {
    pub reference: Reference,
    pub keyring: Keyring,
    pub wish: Wish,
    pub checksum: Option<Checksum>,
    /// The manifest that the reference came to before. The mirrors stay those of the reference.
    pub pin: Option<Digest>,
}

/// An artifact's disk image.
#[derive(Clone)]
pub struct Blob {
    pub artifact: Artifact,
    pub manifest: Digest,
    pub bytes: u64,
    /// The spec's checksum, where it is of another algorithm than the registry's and so takes the file to check.
    pub second_digest: Option<Digest>,
}

impl Artifact {
    pub fn route(&self, fetcher: &Fetcher) -> Route {
        fetcher.mirrors.route(&self.reference.repository, &[self.reference.kind()])
    }

    pub async fn resolve(&self, fetcher: &Fetcher) -> Result<Source> {
        let (route, mut tried) = (self.route(fetcher), Tried::default());
        for place in &route.places {
            let mut registry = Registry::new(fetcher, &route, place, &self.keyring)?;
            match self.find_disk(fetcher, &mut registry).await {
                Ok((manifest, layer)) => match self.source(fetcher, registry.name(), manifest, layer).await {
                    // A mirror may be behind with a tag.
                    Err(error @ Error::Disagrees { .. }) => tried.note(error)?,
                    outcome => return outcome,
                },
                Err(error) => tried.note(error)?,
            }
        }
        Err(tried.conclude(&route))
    }

    async fn find_disk(&self, fetcher: &Fetcher, registry: &mut Registry<'_>) -> Result<(Digest, Layer)> {
        let url = format!("{}{}", registry.name(), self.reference.version);
        let faulty = |fault| Error::Artifact { url: url.clone(), fault };
        let mut version = self.pin.clone().map_or_else(|| self.reference.version.clone(), Version::Digest);
        for _ in 0..MAX_DEPTH {
            let read = read_manifest(fetcher, registry, &version).await;
            let (document, expected) = read.map_err(|Cause(cause)| Error::Fetch { url: url.clone(), cause })?;
            let document = document.ok_or_else(|| faulty(Fault::TooLarge))?;
            let mut hasher = Hasher::new(expected.as_ref().map_or(Algorithm::Sha256, Digest::algorithm));
            hasher.update(&document);
            let digest = hasher.digest();
            if expected.is_some_and(|expected| expected != digest) {
                return Err(faulty(Fault::Altered));
            }
            match manifest::follow(&document, &self.wish).map_err(faulty)? {
                Next::Manifest(next) => version = Version::Digest(next),
                Next::Disk(layer) => return Ok((digest, layer)),
            }
        }
        Err(faulty(Fault::TooDeep))
    }

    async fn source(&self, fetcher: &Fetcher, name: String, manifest: Digest, layer: Layer) -> Result<Source> {
        let expected = match &self.checksum {
            None => layer.digest.clone(),
            Some(Checksum::Given(digest)) => digest.clone(),
            Some(Checksum::Listed { sums, algorithm }) => {
                let mut file = Url::clone(sums);
                file.set_path(layer.file_name.as_deref().unwrap_or(&self.reference.repository.path));
                fetcher.look_up(sums, &file, *algorithm).await?
            }
        };
        let comparable = expected.algorithm() == layer.digest.algorithm();
        if comparable && expected != layer.digest {
            let url = format!("{name}{}", self.reference.version);
            return Err(Error::Disagrees { url, found: layer.digest, expected });
        }
        let second_digest = (!comparable).then_some(expected);
        let blob = Blob { artifact: self.clone(), manifest, bytes: layer.bytes, second_digest };
        Ok(Source { home: Home::Registry(Box::new(blob)), digest: layer.digest })
    }
}

/// The document unless it is too large, and the digest that it must have if one is known.
async fn read_manifest(
    fetcher: &Fetcher,
    registry: &mut Registry<'_>,
    version: &Version,
) -> std::result::Result<(Option<Vec<u8>>, Option<Digest>), Cause> {
    let name = match version {
        Version::Tag(tag) => tag.clone(),
        Version::Digest(digest) => spell_digest(digest),
    };
    let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(manifest::MEDIA_TYPES))]);
    let response = registry.get(&format!("manifests/{name}"), headers).await?;
    if response.status() == StatusCode::NOT_FOUND {
        return Err(Cause("the registry has no such repository, tag or digest (404)".into()));
    }
    let expected = match version {
        Version::Digest(digest) => Some(digest.clone()),
        Version::Tag(_) => response.headers().get("docker-content-digest").and_then(|d| parse_digest(d.to_str().ok()?)),
    };
    Ok((fetcher.read(response, manifest::MAX_BYTES).await?, expected))
}
