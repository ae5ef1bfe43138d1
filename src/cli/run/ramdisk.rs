//! The flags of `rackwright run` that concern the agent, and what they set up.

use std::{io, net::SocketAddr, path::PathBuf};

use clap::builder::{BoolishValueParser, FalseyValueParser};
use jiff::SignedDuration;
use tokio::sync::watch;
use url::Url;

use super::{images, listen::Listen};
use crate::{
    boot::{self, Advertised, Boot, Leader, Listeners, Relay, images::Isos, ramdisk::Ramdisk},
    controller::{self, Booting},
    egress::Egress,
    lifecycle::{self, Policy, Scope, Site},
    protocol::CleanMethod,
};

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
    /// The https:// URL at which servers and BMCs reach --listen; for dual stack, one of each family with a comma
    /// between [default: its address, if it has only one]
    #[arg(long, env = "RACKWRIGHT_ADVERTISE_URL", value_name = "URL", requires = "ramdisk")]
    #[arg(value_parser = |text: &str| origin(text, "https"), value_delimiter = ',')]
    advertise_url: Vec<Url>,
    /// Give BMCs their boot ISO over plain HTTP, from this address. Whoever sees that traffic can pose as the agent
    #[arg(long, env = "RACKWRIGHT_HTTP_LISTEN", value_name = "ADDR", requires = "ramdisk")]
    http_listen: Option<Listen>,
    /// The http:// URLs at which BMCs reach --http-listen [default: the hosts of --advertise-url, with its port]
    #[arg(long, env = "RACKWRIGHT_HTTP_ADVERTISE_URL", value_name = "URL", requires = "http_listen")]
    #[arg(value_parser = |text: &str| origin(text, "http"), value_delimiter = ',')]
    http_advertise_url: Vec<Url>,
    /// Boot the agent by iPXE or UEFI HTTP, from --http-listen, where a host's address asks for that. Whoever reaches
    /// that listener and knows the MAC of a server that is booting can pose as its agent
    #[arg(long, env = "RACKWRIGHT_NETWORK_BOOT", value_parser = BoolishValueParser::new())]
    network_boot: bool,
    /// Leave iPXE out of --network-boot
    #[arg(long, env = "PROVISIONING_NETWORK_DISABLED", value_parser = FalseyValueParser::new())]
    provisioning_network_disabled: bool,
    /// How long a server may take from power-on to its agent's first call
    #[arg(long, env = "RACKWRIGHT_BOOT_TIMEOUT", value_name = "TIME", default_value = "20m", value_parser = timeout)]
    boot_timeout: SignedDuration,
    /// Which disks cleaning erases, unless a host's annotation says otherwise: all or root
    #[arg(long, env = "RACKWRIGHT_CLEAN_DISKS", value_name = "WHICH", default_value = "all")]
    clean_disks: Scope,
    /// What cleaning erases, unless a host's annotation says otherwise: metadata or full
    #[arg(long, env = "RACKWRIGHT_CLEAN_METHOD", value_name = "HOW", default_value = "metadata")]
    clean_method: CleanMethod,
    #[command(flatten)]
    images: images::Arguments,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Ramdisk(#[from] boot::ramdisk::Error),
    #[error(transparent)]
    Images(#[from] images::Error),
    #[error("cannot listen on {0}: {1}")]
    Listen(&'static str, io::Error),
    #[error("--ramdisk needs --advertise-url, the https:// URL at which servers and BMCs reach --listen")]
    NotAdvertised,
    #[error("--network-boot needs --ramdisk and --http-listen, as firmware and iPXE fetch the agent over plain HTTP")]
    NoPlainListener,
    #[error(transparent)]
    Keys(#[from] controller::LoadError),
    #[error(transparent)]
    Relay(#[from] boot::RelayError),
}

/// All that can be had without the keys, which may have to wait for a leader.
pub struct Bound {
    /// Of the TLS listener.
    pub address: SocketAddr,
    settings: boot::Settings,
    listeners: Listeners,
}

impl Bound {
    pub async fn with_keys(
        self,
        client: &kube::Client,
        namespace: &str,
        leader: Option<watch::Receiver<Leader>>,
    ) -> Result<Booting, Error> {
        let Self { address, settings, listeners } = self;
        let hosts: Vec<_> = settings.agent_urls.hosts().collect();
        let keys = controller::load_keys(client, namespace, &hosts).await?;
        let relay = leader.map(|leader| Relay::new(leader, &keys)).transpose()?;
        let (agent_urls, media_urls) = (&settings.agent_urls, &settings.media_urls);
        tracing::info!(%address, %agent_urls, %media_urls, "serving the agent");
        Ok(Booting { boot: Boot::new(settings, keys, relay), listeners })
    }
}

impl Arguments {
    pub fn ports(&self) -> Vec<u16> {
        self.http_listen.iter().chain([&self.listen]).filter_map(Listen::port).collect()
    }

    /// What the flags mean for hosts, with nothing served, cached or stored.
    pub async fn describe(&self, client: &kube::Client, egress: &Egress) -> Result<(Site, Isos), Error> {
        let (site, _) = self.site()?;
        Ok((site, self.images.open(client, egress, false).await?.1))
    }

    pub async fn set_up(self, client: &kube::Client, egress: &Egress) -> Result<(Site, Isos, Option<Bound>), Error> {
        let (site, ramdisk) = self.site()?;
        let (images, isos) = self.images.open(client, egress, ramdisk.is_some()).await?;
        let (Some(ramdisk), Some(facts), Some(images)) = (ramdisk, &site.ramdisk, images) else {
            return Ok((site, isos, None));
        };
        let (hold, ipxe) = (facts.hold().unsigned_abs(), site.ipxe);

        let (tls, address) = bind(&self.listen, "--listen").await?;
        let own = Url::parse(&format!("https://{address}")).ok().filter(|_| !address.ip().is_unspecified());
        let agent_urls = Advertised::new(self.advertise_url).or(Advertised::new(own)).ok_or(Error::NotAdvertised)?;
        let (plain, media_urls) = match self.http_listen.filter(|listen| !listen.is_nowhere()) {
            None => (None, agent_urls.clone()),
            Some(listen) => {
                let (plain, address) = bind(&listen, "--http-listen").await?;
                let beside = |host| Url::parse(&format!("http://{host}:{}", address.port())).ok();
                let implied = Advertised::new(agent_urls.hosts().filter_map(beside));
                (Some(plain), Advertised::new(self.http_advertise_url).or(implied).ok_or(Error::NotAdvertised)?)
            }
        };

        let settings = boot::Settings { ramdisk, images, agent_urls, media_urls, hold, ipxe };
        Ok((site, isos, Some(Bound { address, settings, listeners: Listeners { tls, plain } })))
    }

    fn site(&self) -> Result<(Site, Option<Ramdisk>), Error> {
        if self.network_boot && self.http_listen.as_ref().is_none_or(Listen::is_nowhere) {
            return Err(Error::NoPlainListener);
        }
        let (uefi_http, ipxe) = (self.network_boot, self.network_boot && !self.provisioning_network_disabled);
        let ramdisk = self.ramdisk.as_deref().map(Ramdisk::open).transpose()?;
        if ipxe && ramdisk.as_ref().is_some_and(|ramdisk| ramdisk.kernel_arguments().is_none()) {
            return Err(boot::ramdisk::Error::NoKernel.into());
        }
        let site = Site {
            ramdisk: ramdisk.as_ref().map(|ramdisk| lifecycle::Ramdisk {
                architecture: ramdisk.architecture().to_owned(),
                secure_boot: ramdisk.secure_boot(),
                boot_limit: self.boot_timeout,
            }),
            cleaning: Policy { scope: self.clean_disks, method: self.clean_method },
            coreos_image: self.images.coreos_image(),
            uefi_http,
            ipxe,
            ..Site::default()
        };
        Ok((site, ramdisk))
    }
}

async fn bind(listen: &Listen, flag: &'static str) -> Result<(std::net::TcpListener, SocketAddr), Error> {
    let bound = async {
        let listener = listen.bind().await?.into_std()?;
        listener.local_addr().map(|address| (listener, address))
    };
    bound.await.map_err(|error| Error::Listen(flag, error))
}

fn origin(text: &str, scheme: &str) -> Result<Url, String> {
    let bare = |url: &Url| url.scheme() == scheme && url.as_str() == format!("{}/", url.origin().ascii_serialization());
    Url::parse(text).ok().filter(bare).ok_or_else(|| format!("write {scheme}://HOST or {scheme}://HOST:PORT"))
}

fn timeout(text: &str) -> Result<SignedDuration, &'static str> {
    let sensible = SignedDuration::from_secs(3)..=SignedDuration::from_hours(24);
    text.parse().ok().filter(|time| sensible.contains(time)).ok_or("write a time between 3s and 24h, such as 20m")
}

#[cfg(test)]
mod tests {
    use super::*;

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
