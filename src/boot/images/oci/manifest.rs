//! Finds the disk image among what a manifest or an index lists. No I/O.

use std::collections::HashMap;

use serde::Deserialize;

use super::reference::parse_digest;
use crate::boot::images::{digest::Digest, error::line, format::Format};

/// What the distribution specification asks clients to take.
pub const MAX_BYTES: usize = 4 << 20;
pub const MEDIA_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";

/// The values of the annotation `disktype` that can be installed, the best first. Podman names the hypervisor.
const DISK_TYPES: [(&str, Format); 7] = [
    ("metal", Format::Raw),
    ("raw", Format::Raw),
    ("qcow2", Format::Qcow2),
    ("qemu", Format::Qcow2),
    ("applehv", Format::Raw),
    ("vmdk", Format::Vmdk),
    ("vdi", Format::Vdi),
];

/// Each goes on from the artifact's name.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("has a manifest of over 4 MiB")]
    TooLarge,
    #[error("has a manifest that does not match its digest")]
    Altered,
    #[error("has no valid OCI manifest or index")]
    Malformed,
    #[error("has indexes nested too deeply")]
    TooDeep,
    #[error("has no disk image for {architecture}, only: {listed}")]
    NoneFits { architecture: String, listed: String },
    #[error("has several entries that fit ({0}); name one by its digest")]
    SeveralFit(String),
    #[error("must hold one disk image, as `oras push` stores it, and no container image; its layers are: {0}")]
    Layers(String),
}

/// What tells the entries of an index apart.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Wish {
    pub architecture: String,
    pub format: Option<Format>,
}

pub enum Next {
    Manifest(Digest),
    Disk(Layer),
}

pub struct Layer {
    pub digest: Digest,
    pub bytes: u64,
    pub file_name: Option<String>,
}

#[derive(Deserialize)]
struct Document {
    manifests: Option<Vec<Descriptor>>,
    layers: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
struct Descriptor {
    digest: String,
    size: u64,
    platform: Option<Platform>,
    annotations: Option<HashMap<String, String>>,
}

#[derive(Deserialize)]
struct Platform {
    #[serde(default)]
    architecture: String,
}

pub fn follow(document: &[u8], wish: &Wish) -> Result<Next, Fault> {
    match serde_json::from_slice(document).map_err(|_| Fault::Malformed)? {
        Document { manifests: Some(entries), layers: None } => match &best(&entries, |entry| entry.rank(wish))[..] {
            [] => Err(Fault::NoneFits { architecture: wish.architecture.clone(), listed: listed(&entries) }),
            [entry] => entry.digest().map(Next::Manifest),
            several => Err(Fault::SeveralFit(listed(several.iter().copied()))),
        },
        Document { manifests: None, layers: Some(layers) } => {
            // Beside the disk there may be a sums file or a signature.
            let is_disk =
                |layer: &Descriptor| layers.len() == 1 || layer.disk_type().is_some() || layer.has_disk_name();
            let [layer] = best(&layers, |layer| layer.rank(wish).filter(|_| is_disk(layer)))[..] else {
                return Err(Fault::Layers(listed(&layers)));
            };
            let file_name = layer.file_name().map(str::to_owned);
            Ok(Next::Disk(Layer { digest: layer.digest()?, bytes: layer.size, file_name }))
        }
        _ => Err(Fault::Malformed),
    }
}

/// The lowest is the best.
type Rank = (bool, usize, bool);

impl Descriptor {
    fn rank(&self, wish: &Wish) -> Option<Rank> {
        if self.architecture().is_some_and(|own| kernel_name(own) != kernel_name(&wish.architecture)) {
            return None;
        }
        let place = match self.disk_type() {
            Some(own) => DISK_TYPES.iter().position(|(name, _)| own.eq_ignore_ascii_case(name))?,
            // Beside entries that have a type, this is the container image that they were made from.
            None => DISK_TYPES.len(),
        };
        let format = DISK_TYPES.get(place).map(|(_, format)| *format);
        Some((wish.format.is_some() && wish.format != format, place, self.architecture().is_none()))
    }

    fn digest(&self) -> Result<Digest, Fault> {
        parse_digest(&self.digest).ok_or(Fault::Malformed)
    }

    fn architecture(&self) -> Option<&str> {
        Some(self.platform.as_ref()?.architecture.as_str()).filter(|name| !name.is_empty())
    }

    fn disk_type(&self) -> Option<&str> {
        self.annotations.as_ref()?.get("disktype").map(String::as_str)
    }

    fn file_name(&self) -> Option<&str> {
        self.annotations.as_ref()?.get("org.opencontainers.image.title").map(String::as_str)
    }

    fn has_disk_name(&self) -> bool {
        let mut endings = self.file_name().unwrap_or_default().rsplit('.');
        let ending = endings.find(|ending| !matches!(*ending, "gz" | "xz" | "zst" | "zstd"));
        matches!(ending, Some("raw" | "img" | "qcow2" | "vmdk" | "vdi"))
    }
}

fn best(descriptors: &[Descriptor], rank: impl Fn(&Descriptor) -> Option<Rank>) -> Vec<&Descriptor> {
    let lowest = descriptors.iter().filter_map(&rank).min();
    descriptors.iter().filter(|descriptor| lowest.is_some() && rank(descriptor) == lowest).collect()
}

/// The specification asks for Go's names, and Podman's disks have the kernel's.
fn kernel_name(architecture: &str) -> &str {
    match architecture {
        "amd64" => "x86_64",
        "arm64" => "aarch64",
        other => other,
    }
}

fn listed<'a>(descriptors: impl IntoIterator<Item = &'a Descriptor>) -> String {
    let describe = |descriptor: &Descriptor| {
        let words = [descriptor.architecture(), descriptor.disk_type(), descriptor.file_name()];
        let words: Vec<&str> = words.into_iter().flatten().collect();
        if words.is_empty() { "one with no name".to_owned() } else { words.join(" ") }
    };
    let all: Vec<String> = descriptors.into_iter().map(describe).collect();
    if all.is_empty() { "none".to_owned() } else { line(&all.join(", ")) }
}
