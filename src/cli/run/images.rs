//! The flags of `rackwright run` that concern images and their cache.

use std::{
    env,
    path::{Path, PathBuf},
};

use url::Url;

use crate::{
    api::Image,
    boot::images::{CacheSettings, Digest, Images, Isos, OpenError},
    controller,
    egress::Egress,
};

/// Controllers on one machine that were given no folder each take one of their own.
const DEFAULT_CACHES: u32 = 64;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Where images are kept [default: rackwright/images in the user's cache folder]
    #[arg(long, env = "RACKWRIGHT_IMAGE_CACHE", value_name = "DIR", requires = "ramdisk")]
    image_cache: Option<PathBuf>,
    /// The most that the cache may hold, downloads under way included
    #[arg(long, env = "RACKWRIGHT_IMAGE_CACHE_SIZE", value_name = "SIZE", default_value = "50Gi", value_parser = size)]
    image_cache_size: u64,
    /// ImageDigestMirrorSets and ImageTagMirrorSets in YAML, which count beside the cluster's. Read again when it changes
    #[arg(long, env = "RACKWRIGHT_IMAGE_MIRRORS", value_name = "FILE")]
    image_mirrors: Option<PathBuf>,
    /// The CoreOS disk image for customDeploy: install_coreos [default: the one that OpenShift names for its release]
    #[arg(long, env = "RACKWRIGHT_COREOS_IMAGE", value_name = "URL", value_parser = public_url)]
    #[arg(requires = "ramdisk", requires = "coreos_checksum")]
    coreos_image: Option<String>,
    /// The digest of --coreos-image as it is served, or the URL of a sums file
    #[arg(long, env = "RACKWRIGHT_COREOS_CHECKSUM", value_name = "SUM", value_parser = checksum)]
    #[arg(requires = "coreos_image")]
    coreos_checksum: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use the image cache; see --image-cache: {0}")]
    Cache(#[from] OpenError),
    #[error(transparent)]
    Client(OpenError),
    #[error("cannot use --image-mirrors: {0}")]
    Mirrors(#[from] controller::MirrorFileError),
}

impl Arguments {
    pub fn coreos_image(&self) -> Option<Image> {
        let (url, checksum) = self.coreos_image.clone().zip(self.coreos_checksum.clone())?;
        Some(Image { url, checksum, ..Image::default() })
    }

    /// The cache is opened only if it is `needed`.
    pub async fn open(
        &self,
        client: &kube::Client,
        egress: &Egress,
        needed: bool,
    ) -> Result<(Option<Images>, Isos), Error> {
        let images =
            needed.then(|| open_cache(self.image_cache.as_deref(), self.image_cache_size, egress)).transpose()?;
        let opened = (images, Isos::new(egress).map_err(Error::Client)?);
        let (images, isos) = opened.clone();
        let tell = move |mirrors: Option<_>| {
            images.iter().for_each(|images| images.set_mirrors(mirrors.clone()));
            isos.set_mirrors(mirrors);
        };
        tokio::spawn(controller::follow_mirrors(client, self.image_mirrors.clone(), tell).await?);
        Ok(opened)
    }
}

fn open_cache(given: Option<&Path>, limit_bytes: u64, egress: &Egress) -> Result<Images, OpenError> {
    let open = |dir: PathBuf| Images::open(CacheSettings { dir, limit_bytes, egress: egress.clone() });
    if let Some(dir) = given {
        return open(dir.to_owned());
    }
    let set = |name| env::var_os(name).map(PathBuf::from).filter(|dir| dir.is_absolute());
    let caches = set("XDG_CACHE_HOME").or_else(|| Some(set("HOME")?.join(".cache"))).unwrap_or_else(env::temp_dir);
    let mut opened = open(caches.join("rackwright/images"));
    for number in 2..=DEFAULT_CACHES {
        if matches!(opened, Err(OpenError::InUse { .. })) {
            opened = open(caches.join(format!("rackwright/images-{number}")));
        }
    }
    opened
}

fn public_url(text: &str) -> Result<String, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("write an http:// or https:// URL")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("write a URL without a login: it is stored with each host, where others can read it");
    }
    Ok(url.into())
}

fn checksum(text: &str) -> Result<String, &'static str> {
    match text.contains("://") {
        true => public_url(text),
        false if Digest::parse(text).is_some() => Ok(text.to_owned()),
        false => Err("write 32 (md5), 64 (sha256) or 128 (sha512) hex digits, or the URL of a sums file"),
    }
}

/// Spelt as in Kubernetes, with or without a final B.
fn size(text: &str) -> Result<u64, &'static str> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.trim().to_uppercase();
    let unit = unit.strip_suffix('B').unwrap_or(&unit);
    let (base, prefix) = unit.strip_suffix('I').map_or((1000_u64, unit), |prefix| (1024, prefix));
    let factor =
        (0..).zip(["", "K", "M", "G", "T"]).find(|(_, name)| *name == prefix).map(|(power, _)| base.pow(power));
    let bytes = number.parse::<u64>().ok().zip(factor).and_then(|(number, factor)| number.checked_mul(factor));
    bytes.filter(|bytes| *bytes > 0).ok_or("write a whole number with a unit, such as 50Gi")
}

#[cfg(test)]
mod fuzz;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes() {
        assert_eq!(["50Gi", "2 MiB", "3g", "7"].map(size), [Ok(50 << 30), Ok(2 << 20), Ok(3_000_000_000), Ok(7)]);
        for wrong in ["", "Gi", "0", "1.5Gi", "-1", "5 apples", "99999999999Ti"] {
            assert!(size(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn the_coreos_image_is_a_web_url_without_a_login_and_has_a_checksum() {
        assert!(public_url("https://mirror.test/rhcos.raw.gz").is_ok());
        assert!(
            ["rhcos.raw.gz", "file:///rhcos", "http://me:pw@mirror.test/a"].map(public_url).iter().all(Result::is_err)
        );
        assert!([&"aF".repeat(32), "http://mirror.test/SUMS"].map(checksum).iter().all(Result::is_ok));
        assert!(["", "abc", &"zz".repeat(32), "ftp://mirror.test/SUMS"].map(checksum).iter().all(Result::is_err));
    }
}
