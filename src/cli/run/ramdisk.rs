//! The flags of `rackwright run` that concern the agent, and what they set up.

use std::{
    env, io,
    net::SocketAddr,
    path::{Path, PathBuf},
};

use jiff::SignedDuration;
use url::Url;

use super::listen::Listen;
use crate::{
    api::Image,
    boot::{
        self, Boot, Listeners,
        images::{CacheSettings, Digest, Images, OpenError},
        ramdisk::Ramdisk,
    },
    controller::{self, Booting},
    lifecycle::{self, Policy, Scope, Site},
    protocol::CleanMethod,
};

/// Controllers on one machine that were given no folder each take one of their own.
const DEFAULT_CACHES: u32 = 64;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Disk images, inspection and cleaning")]
pub struct Arguments {
    /// The agent's files, as hack/ramdisk builds them. Without them only live ISOs are provisioned
    #[arg(long, env = "RACKWRIGHT_RAMDISK", value_name = "DIR")]
    ramdisk: Option<PathBuf>,
    /// Where to serve boot ISOs, agents and images over TLS: IP:PORT, or :PORT for every address
    #[arg(long, env = "RACKWRIGHT_LISTEN", value_name = "ADDR", default_value = ":8444", requires = "ramdisk")]
    listen: Listen,
    /// The https:// URL at which servers and BMCs reach --listen [default: its address, if it has only one]
    #[arg(long, env = "RACKWRIGHT_ADVERTISE_URL", value_name = "URL", requires = "ramdisk")]
    #[arg(value_parser = |text: &str| origin(text, "https"))]
    advertise_url: Option<Url>,
    /// Give BMCs their boot ISO over plain HTTP, from this address. Whoever sees that traffic can pose as the agent
    #[arg(long, env = "RACKWRIGHT_HTTP_LISTEN", value_name = "ADDR", requires = "ramdisk")]
    http_listen: Option<Listen>,
    /// The http:// URL at which BMCs reach --http-listen [default: the host of --advertise-url, with its port]
    #[arg(long, env = "RACKWRIGHT_HTTP_ADVERTISE_URL", value_name = "URL", requires = "http_listen")]
    #[arg(value_parser = |text: &str| origin(text, "http"))]
    http_advertise_url: Option<Url>,
    /// How long a server may take from power-on to its agent's first call
    #[arg(long, env = "RACKWRIGHT_BOOT_TIMEOUT", value_name = "TIME", default_value = "20m", value_parser = timeout)]
    boot_timeout: SignedDuration,
    /// Where images are kept [default: rackwright/images in the user's cache folder]
    #[arg(long, env = "RACKWRIGHT_IMAGE_CACHE", value_name = "DIR", requires = "ramdisk")]
    image_cache: Option<PathBuf>,
    /// The most that the cache may hold, downloads under way included
    #[arg(long, env = "RACKWRIGHT_IMAGE_CACHE_SIZE", value_name = "SIZE", default_value = "50Gi", value_parser = size)]
    image_cache_size: u64,
    /// Which disks cleaning erases, unless a host's annotation says otherwise: all or root
    #[arg(long, env = "RACKWRIGHT_CLEAN_DISKS", value_name = "WHICH", default_value = "all")]
    clean_disks: Scope,
    /// What cleaning erases, unless a host's annotation says otherwise: metadata or full
    #[arg(long, env = "RACKWRIGHT_CLEAN_METHOD", value_name = "HOW", default_value = "metadata")]
    clean_method: CleanMethod,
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
    #[error(transparent)]
    Ramdisk(#[from] boot::ramdisk::Error),
    #[error("cannot use the image cache; see --image-cache: {0}")]
    Cache(#[from] OpenError),
    #[error("cannot listen on {0}: {1}")]
    Listen(&'static str, io::Error),
    #[error("--ramdisk needs --advertise-url, the https:// URL at which servers and BMCs reach --listen")]
    NotAdvertised,
    #[error(transparent)]
    Keys(#[from] controller::LoadError),
}

impl Arguments {
    pub async fn set_up(self, client: &kube::Client) -> Result<(Site, Option<Booting>), Error> {
        let cleaning = Policy { scope: self.clean_disks, method: self.clean_method };
        let coreos_image = self.coreos_image.zip(self.coreos_checksum);
        let coreos_image = coreos_image.map(|(url, checksum)| Image { url, checksum, ..Image::default() });
        let site = Site { ramdisk: None, cleaning, coreos_image };
        let Some(dir) = &self.ramdisk else { return Ok((site, None)) };
        let ramdisk = Ramdisk::open(dir)?;
        let facts = lifecycle::Ramdisk {
            architecture: ramdisk.architecture().to_owned(),
            secure_boot: ramdisk.secure_boot(),
            boot_limit: self.boot_timeout,
        };

        let (tls, address) = bind(&self.listen, "--listen").await?;
        let own = Url::parse(&format!("https://{address}")).ok().filter(|_| !address.ip().is_unspecified());
        let url = self.advertise_url.or(own).ok_or(Error::NotAdvertised)?;
        let (host, agent_url) = (url.host_str().unwrap_or_default(), url.origin().ascii_serialization());
        let (plain, media_url) = match self.http_listen.filter(|listen| !listen.is_nowhere()) {
            None => (None, agent_url.clone()),
            Some(listen) => {
                let (plain, address) = bind(&listen, "--http-listen").await?;
                let given = self.http_advertise_url.map(|url| url.origin().ascii_serialization());
                (Some(plain), given.unwrap_or_else(|| format!("http://{host}:{}", address.port())))
            }
        };

        let images = open_cache(self.image_cache.as_deref(), self.image_cache_size)?;
        let namespace = env::var("POD_NAMESPACE").ok().filter(|name| !name.is_empty());
        let keys =
            controller::load_keys(client, namespace.as_deref().unwrap_or(client.default_namespace()), host).await?;
        tracing::info!(%address, agent_url, media_url, "serving the agent");
        let settings = boot::Settings { ramdisk, images, agent_url, media_url, hold: facts.hold().unsigned_abs() };
        let booting = Booting { boot: Boot::new(settings, keys), listeners: Listeners { tls, plain } };
        Ok((Site { ramdisk: Some(facts), ..site }, Some(booting)))
    }
}

async fn bind(listen: &Listen, flag: &'static str) -> Result<(std::net::TcpListener, SocketAddr), Error> {
    let bound = async {
        let listener = listen.bind().await?.into_std()?;
        listener.local_addr().map(|address| (listener, address))
    };
    bound.await.map_err(|error| Error::Listen(flag, error))
}

fn open_cache(given: Option<&Path>, limit_bytes: u64) -> Result<Images, OpenError> {
    let open = |dir: PathBuf| Images::open(CacheSettings { dir, limit_bytes });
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

fn origin(text: &str, scheme: &str) -> Result<Url, String> {
    let bare = |url: &Url| url.scheme() == scheme && url.as_str() == format!("{}/", url.origin().ascii_serialization());
    Url::parse(text).ok().filter(bare).ok_or_else(|| format!("write {scheme}://HOST or {scheme}://HOST:PORT"))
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

fn timeout(text: &str) -> Result<SignedDuration, &'static str> {
    let sensible = SignedDuration::from_secs(3)..=SignedDuration::from_hours(24);
    text.parse().ok().filter(|time| sensible.contains(time)).ok_or("write a time between 3s and 24h, such as 20m")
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

    #[test]
    fn an_advertised_url_is_an_origin_and_nothing_more() {
        for good in ["https://boot.test", "https://[::1]:8444/"] {
            assert!(origin(good, "https").is_ok(), "{good}");
        }
        for wrong in
            ["http://boot.test", "boot.test:8444", "https://boot.test/a", "https://me@boot.test", "https://b?c"]
        {
            assert!(origin(wrong, "https").is_err(), "{wrong}");
        }
    }
}
