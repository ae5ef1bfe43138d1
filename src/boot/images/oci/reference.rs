//! `oci://registry/repository:tag` and `oci://registry/repository@sha256:…`. No I/O.

use std::fmt;

use crate::boot::images::{
    digest::{Algorithm, Digest},
    location::{DOCKER_HUB, Location},
    mirrors::Kind,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reference {
    pub repository: Location,
    pub version: Version,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Version {
    Tag(String),
    Digest(Digest),
}

impl Reference {
    /// Takes what follows `oci://`. The error goes on from "image.url", and repeats none of it.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        const SHAPE: &str = "must be oci://REGISTRY/REPOSITORY:TAG or oci://REGISTRY/REPOSITORY@sha256:DIGEST";
        let (registry, rest) = text.split_once('/').ok_or(SHAPE)?;
        if registry.contains('@') {
            return Err("must not hold a login; put that in a Secret, and name it in image.ociAuthSecretName");
        }
        let registry = Location::parse(registry).ok_or(SHAPE)?;
        let (name, digest) = rest.split_once('@').map_or((rest, None), |(name, digest)| (name, Some(digest)));
        let (path, tag) = name.split_once(':').unwrap_or((name, "latest"));
        let is_word = |word: &str| word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
        let is_segment = |word: &str| is_word(word) && word.starts_with(|c: char| c.is_ascii_alphanumeric());
        if path.len() > 255 || !path.split('/').all(is_segment) || path.contains(|c: char| c.is_ascii_uppercase()) {
            return Err("must have a repository of lower-case letters, digits and . _ - /");
        }
        if !(1..=128).contains(&tag.len()) || !is_word(tag) || tag.starts_with(['.', '-']) {
            return Err("must have a tag of up to 128 letters, digits and . _ -");
        }
        let version = match digest {
            None => Version::Tag(tag.to_owned()),
            Some(digest) => {
                Version::Digest(parse_digest(digest).ok_or("must have sha256: and 64 hex digits after its @")?)
            }
        };
        let library = if registry.host == DOCKER_HUB && !path.contains('/') { "/library" } else { "" };
        Ok(Self { repository: registry.with_path(format!("{library}/{path}")), version })
    }

    pub fn kind(&self) -> Kind {
        match self.version {
            Version::Tag(_) => Kind::Tags,
            Version::Digest(_) => Kind::Digests,
        }
    }
}

impl fmt::Display for Version {
    /// As it ends a reference.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tag(tag) => write!(formatter, ":{tag}"),
            Self::Digest(digest) => write!(formatter, "@{}", spell_digest(digest)),
        }
    }
}

/// `algorithm:digits`.
pub fn parse_digest(text: &str) -> Option<Digest> {
    let (name, digits) = text.split_once(':')?;
    Digest::parse(digits)
        .filter(|digest| digest.algorithm() != Algorithm::Md5 && digest.algorithm().to_string() == name)
}

pub fn spell_digest(digest: &Digest) -> String {
    format!("{}:{digest}", digest.algorithm())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references() {
        let digest = format!("@sha256:{}", "a".repeat(64));
        for (text, expected) in [
            ("Quay.test/a/b", "quay.test/a/b:latest".to_owned()),
            ("[0::1]:5000/os:V1.2_x", "[::1]:5000/os:V1.2_x".to_owned()),
            ("index.docker.io/os:1", "docker.io/library/os:1".to_owned()),
            (&format!("quay.test/os:1{digest}"), format!("quay.test/os{digest}")),
        ] {
            let Reference { repository, version } = Reference::parse(text).unwrap();
            assert_eq!(format!("{repository}{version}"), expected);
        }
        for wrong in
            ["", "os:1", "/os", "r/", "r/a//b", "r/../b", "r/OS", "r/os:", "r/os:1?x", "r/os:..", "r/os@sha256:a"]
        {
            assert!(Reference::parse(wrong).is_err(), "{wrong}");
        }
    }
}
