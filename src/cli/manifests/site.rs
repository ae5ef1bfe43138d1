//! The flags that stand for an overlay's `site.yaml` and its image.
//!
//! Their values end up in URLs and in dnsmasq's configuration. They are not checked by clap, whose errors would quote a
//! password pasted with an address or an image.

use std::net::{IpAddr, Ipv4Addr};

use url::Host;

use super::overlay::{ADDRESS, DHCP_RANGE, IMAGE, INTERFACE, Overlay};
use crate::api::name_rules::is_dns_name;

const MAX_IMAGE_BYTES: usize = 512;
const MAX_INTERFACE_BYTES: usize = 15;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// The container image, built from the Containerfile [default: localhost/rackwright, with this version as its tag]
    #[arg(long, env = "RACKWRIGHT_IMAGE")]
    pub image: Option<String>,
    /// The IP address or name at which servers and BMCs reach a node. For provisioning-network, the labelled node's
    /// IPv4 address there
    #[arg(long, env = "RACKWRIGHT_ADDRESS", value_name = "HOST")]
    address: Option<String>,
    /// For provisioning-network: the node's interface that has --address
    #[arg(long, env = "RACKWRIGHT_INTERFACE", value_name = "NAME")]
    interface: Option<String>,
    /// For provisioning-network: the addresses to give out [default: proxy, which leaves that to another DHCP server]
    #[arg(long, env = "RACKWRIGHT_DHCP_RANGE", value_name = "FIRST,LAST")]
    dhcp_range: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this overlay needs --address, the IP address or name at which servers and BMCs reach a node")]
    NoAddress,
    #[error("this overlay needs --interface, the node's interface on the provisioning network")]
    NoInterface,
    #[error("--address needs an --overlay: kubernetes, openshift or provisioning-network")]
    NoListener,
    #[error("--interface and --dhcp-range need --overlay provisioning-network")]
    NoDnsmasq,
    #[error("--image must be NAME:TAG or NAME@sha256:DIGEST, with no scheme or login")]
    Image,
    #[error("--address must be one machine's IP address or DNS name, with no scheme, port or prefix length")]
    Address,
    #[error("--address must be an IPv4 address for this overlay: the one that the node has on --interface")]
    NotIpv4,
    #[error("--interface must be up to 15 letters, digits and . _ -")]
    Interface,
    #[error("--dhcp-range must be two IPv4 addresses with a comma between, the lower first, or proxy")]
    Range,
    #[error("--dhcp-range includes --address, which would be given to a server")]
    RangeHasAddress,
}

impl Arguments {
    /// Each blank of the overlay, with its value.
    pub fn values(&self, overlay: Overlay) -> Result<Vec<(&'static str, String)>, Error> {
        let mut values = vec![(IMAGE, image(self.image.as_deref().unwrap_or(IMAGE))?)];
        let address = || host(self.address.as_deref().ok_or(Error::NoAddress)?);
        match overlay {
            Overlay::ProvisioningNetwork => {
                let Host::Ipv4(address) = address()? else { return Err(Error::NotIpv4) };
                values.extend([
                    (ADDRESS, address.to_string()),
                    (INTERFACE, interface(self.interface.as_deref().ok_or(Error::NoInterface)?)?),
                    (DHCP_RANGE, range(self.dhcp_range.as_deref(), address)?),
                ]);
            }
            _ if self.interface.is_some() || self.dhcp_range.is_some() => return Err(Error::NoDnsmasq),
            Overlay::Kubernetes | Overlay::Openshift => values.push((ADDRESS, address()?.to_string())),
            Overlay::Default if self.address.is_some() => return Err(Error::NoListener),
            Overlay::Default => {}
        }
        Ok(values)
    }
}

fn image(text: &str) -> Result<String, Error> {
    let is_digest = |digest: &str| digest.len() == 64 && digest.bytes().all(|byte| byte.is_ascii_hexdigit());
    let name = text.split_once("@sha256:").filter(|(_, digest)| is_digest(digest)).map_or(text, |(name, _)| name);
    let is_image = text.len() <= MAX_IMAGE_BYTES && name.split(['/', ':']).all(is_word);
    is_image.then(|| text.to_owned()).ok_or(Error::Image)
}

fn interface(text: &str) -> Result<String, Error> {
    (text.len() <= MAX_INTERFACE_BYTES && is_word(text)).then(|| text.to_owned()).ok_or(Error::Interface)
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

fn host(text: &str) -> Result<Host, Error> {
    let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    match bare.parse::<IpAddr>() {
        Ok(ip) if ip.is_unspecified() || ip.is_multicast() => Err(Error::Address),
        Ok(IpAddr::V4(ip)) => Ok(Host::Ipv4(ip)),
        Ok(IpAddr::V6(ip)) => Ok(Host::Ipv6(ip)),
        // A URL's parser would take 10.1 and 010.0.0.1 for addresses that nobody meant.
        Err(_) => match Host::parse(text) {
            Ok(Host::Domain(name)) if is_dns_name(name.strip_suffix('.').unwrap_or(&name)) => Ok(Host::Domain(name)),
            _ => Err(Error::Address),
        },
    }
}

fn range(text: Option<&str>, own: Ipv4Addr) -> Result<String, Error> {
    let Some(text) = text.filter(|text| *text != "proxy") else { return Ok("proxy".to_owned()) };
    let end = |text: &str| text.trim().parse::<Ipv4Addr>().ok();
    let ends = text.split_once([',', '-']).and_then(|(first, last)| end(first).zip(end(last)));
    let (first, last) = ends.filter(|(first, last)| first <= last).ok_or(Error::Range)?;
    if (first..=last).contains(&own) { Err(Error::RangeHasAddress) } else { Ok(format!("{first},{last}")) }
}
