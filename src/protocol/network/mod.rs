//! The ramdisk's network settings, read from OpenStack's `network_data.json` or from nmstate.
//!
//! Whatever can be known to be wrong without the server is refused by [`parse`]: a server that boots with bad settings
//! has no way to tell anyone.

mod cidr;
mod document;
mod family;
mod links;
mod networks;
pub mod nmstate;
#[cfg(test)]
mod tests;

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

pub use cidr::Cidr;
pub use family::{Family, is_a_host};

use crate::identity::Mac;

pub const MAX_BYTES: usize = 64 << 10;
/// Of links, of networks and of routes, each.
pub const MAX_ENTRIES: usize = 128;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NetworkData {
    /// Each comes after those that it is built on.
    pub links: Vec<Link>,
    pub networks: Vec<Network>,
    pub dns: Vec<IpAddr>,
    #[serde(default)]
    pub search: Vec<String>,
    /// Each link's id has been checked to be a name that an interface can have.
    #[serde(default)]
    pub ids_are_names: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// The user's name for it. It never becomes the name of one of the ramdisk's interfaces.
    pub id: String,
    pub mtu: Option<u16>,
    pub kind: LinkKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum LinkKind {
    Physical {
        mac: Mac,
    },
    /// The NIC whose name is the id.
    Named,
    Bond(Bond),
    Vlan {
        parent: String,
        tag: u16,
        mac: Option<Mac>,
    },
}

/// The options are in the kernel's words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Bond {
    pub members: Vec<String>,
    pub mac: Option<Mac>,
    pub mode: String,
    pub miimon: u16,
    pub hash_policy: Option<String>,
    pub lacp_rate: Option<String>,
    /// One of the members.
    pub primary: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    pub link: String,
    pub addressing: Addressing,
    pub routes: Vec<Route>,
    #[serde(default)]
    pub ignored: Ignored,
}

/// What comes with a lease or a router's advertisement, and is not used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ignored {
    /// Name servers and domains.
    pub dns: bool,
    pub default_route: bool,
    pub other_routes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Addressing {
    Static(Cidr),
    Dhcp4,
    /// Routes come from router advertisements.
    Dhcp6,
    Slaac,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Route {
    pub to: Cidr,
    /// `None` for a destination on the link itself.
    pub gateway: Option<IpAddr>,
    pub metric: Option<u32>,
}

/// Each message completes "the Secret X ...".
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("holds more than {} KiB of network data", MAX_BYTES >> 10)]
    TooLarge,
    #[error("holds network data that is not UTF-8 or UTF-16 text")]
    NotText,
    /// It quotes nothing, because the Secret may be another than was meant.
    #[error("is not JSON or YAML in the shape of OpenStack's network_data.json{}", at_line(*.line))]
    Malformed { line: Option<u64> },
    #[error("holds {0} settings; write OpenStack's network_data.json, with links, networks and services")]
    OtherFormat(&'static str),
    #[error("holds nmstate; put that under the key nmstate of a Secret for spec.preprovisioningNetworkDataName")]
    MisplacedNmstate,
    #[error("has a key nmstate that is not nmstate's YAML{}", at_line(*.line))]
    NotNmstate { line: Option<u64> },
    #[error("holds nmstate that {0}")]
    Nmstate(String),
    #[error("has an interface {name} that {fault}")]
    Interface { name: String, fault: String },
    #[error("has a route in place {place} that {fault}")]
    Route { place: usize, fault: String },
    #[error("has no networks, so the server would get no address")]
    NoNetworks,
    #[error("has more than {MAX_ENTRIES} {0}")]
    TooMany(&'static str),
    #[error("has a link {name} that {fault}")]
    Link { name: String, fault: String },
    #[error("has a network {name} that {fault}")]
    Network { name: String, fault: String },
    #[error("has a service that {0}")]
    Service(String),
}

fn at_line(line: Option<u64>) -> String {
    line.map(|line| format!(" (see line {line})")).unwrap_or_default()
}

pub fn parse(bytes: &[u8]) -> Result<NetworkData, Error> {
    let document = document::read(bytes)?;
    let links = links::check(&document.links)?;
    let (networks, mut dns) = networks::check(&document.networks, &links)?;
    dns.extend(networks::name_servers(&document.services).map_err(Error::Service)?);
    let mut seen = std::collections::HashSet::new();
    dns.retain(|server| seen.insert(*server));
    Ok(NetworkData { links, networks, dns, ..NetworkData::default() })
}

impl NetworkData {
    pub fn static_addresses(&self) -> impl Iterator<Item = IpAddr> {
        self.networks.iter().filter_map(|network| match network.addressing {
            Addressing::Static(cidr) => Some(cidr.address),
            _ => None,
        })
    }
}

impl Addressing {
    pub fn family(self) -> Family {
        match self {
            Self::Static(cidr) => Family::of(cidr.address),
            Self::Dhcp4 => Family::V4,
            Self::Dhcp6 | Self::Slaac => Family::V6,
        }
    }
}

impl LinkKind {
    /// The ids of the links that this one is built on.
    pub fn lower(&self) -> &[String] {
        match self {
            Self::Physical { .. } | Self::Named => &[],
            Self::Bond(bond) => &bond.members,
            Self::Vlan { parent, .. } => std::slice::from_ref(parent),
        }
    }
}
