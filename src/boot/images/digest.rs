//! The checksums that Metal3's API allows.

use std::fmt;

use md5::{Digest as _, Md5};
use ring::digest::{Context, SHA256, SHA512};

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Algorithm {
    Md5,
    Sha256,
    Sha512,
}

impl fmt::Display for Algorithm {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Md5 => "md5",
            Self::Sha256 => "sha256",
            Self::Sha512 => "sha512",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Digest {
    algorithm: Algorithm,
    lower_hex: String,
}

impl Digest {
    /// The length tells the algorithm.
    pub fn parse(text: &str) -> Option<Self> {
        let algorithm = match text.len() {
            32 => Algorithm::Md5,
            64 => Algorithm::Sha256,
            128 => Algorithm::Sha512,
            _ => return None,
        };
        let is_hex = text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hex.then(|| Self { algorithm, lower_hex: text.to_ascii_lowercase() })
    }

    pub fn algorithm(&self) -> Algorithm {
        self.algorithm
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.lower_hex)
    }
}

#[derive(Clone)]
pub enum Hasher {
    Md5(Md5),
    /// `ring` has vector code for processors without SHA instructions, where `sha2` is half as fast.
    Sha256(Context),
    Sha512(Context),
}

impl Hasher {
    pub fn new(algorithm: Algorithm) -> Self {
        match algorithm {
            Algorithm::Md5 => Self::Md5(Md5::new()),
            Algorithm::Sha256 => Self::Sha256(Context::new(&SHA256)),
            Algorithm::Sha512 => Self::Sha512(Context::new(&SHA512)),
        }
    }

    pub fn update(&mut self, data: &[u8]) {
        match self {
            Self::Md5(hasher) => hasher.update(data),
            Self::Sha256(hasher) | Self::Sha512(hasher) => hasher.update(data),
        }
    }

    /// Of the data so far.
    pub fn digest(&self) -> Digest {
        let (algorithm, lower_hex) = match self.clone() {
            Self::Md5(hasher) => (Algorithm::Md5, hex::encode(hasher.finalize())),
            Self::Sha256(hasher) => (Algorithm::Sha256, hex::encode(hasher.finish())),
            Self::Sha512(hasher) => (Algorithm::Sha512, hex::encode(hasher.finish())),
        };
        Digest { algorithm, lower_hex }
    }
}
