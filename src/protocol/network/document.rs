//! The file as it was written. Every scalar is read as text, so that YAML takes no MAC for a number and `"100"` is as
//! good as `100`. Fields that the ramdisk has no use for are ignored.

use std::{fmt::Display, ops::RangeInclusive, str::FromStr};

use serde::{Deserialize, Deserializer, de::IgnoredAny};

use super::{Error, MAX_BYTES, MAX_ENTRIES};

pub type Text = Option<String>;
/// Completes "has a link X that ...".
pub type Fault = String;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Document {
    #[serde(deserialize_with = "list")]
    pub links: Vec<Link>,
    #[serde(deserialize_with = "list")]
    pub networks: Vec<Network>,
    #[serde(deserialize_with = "list")]
    pub services: Vec<Service>,
    interfaces: Option<IgnoredAny>,
    network: Option<IgnoredAny>,
    ethernets: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Link {
    pub id: Text,
    pub r#type: Text,
    pub mtu: Text,
    pub ethernet_mac_address: Text,
    #[serde(deserialize_with = "list")]
    pub bond_links: Vec<String>,
    pub bond_mode: Text,
    pub bond_miimon: Text,
    pub bond_xmit_hash_policy: Text,
    pub bond_lacp_rate: Text,
    pub vlan_link: Text,
    pub vlan_id: Text,
    pub vlan_mac_address: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Network {
    pub id: Text,
    pub r#type: Text,
    pub link: Text,
    pub ip_address: Text,
    pub netmask: Text,
    pub gateway: Text,
    #[serde(deserialize_with = "list")]
    pub routes: Vec<Route>,
    #[serde(deserialize_with = "list")]
    pub services: Vec<Service>,
    #[serde(deserialize_with = "list")]
    pub dns_nameservers: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Route {
    pub network: Text,
    pub netmask: Text,
    pub gateway: Text,
    pub metric: Text,
    #[serde(deserialize_with = "list")]
    pub services: Vec<Service>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Service {
    pub r#type: Text,
    pub address: Text,
}

fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

pub fn text(bytes: &[u8]) -> Result<String, Error> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    crate::text::decode(bytes).ok_or(Error::NotText)
}

pub fn options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: crate::text::MAX_ALIASED_VALUES },
    }
}

pub fn read(bytes: &[u8]) -> Result<Document, Error> {
    let document = serde_saphyr::from_str_with_options::<Option<Document>>(&text(bytes)?, options())
        .map_err(|error| Error::Malformed { line: error.location().map(|location| location.line()) })?
        .unwrap_or_default();
    if document.networks.is_empty() {
        return Err(match document {
            Document { interfaces: Some(_), .. } => Error::MisplacedNmstate,
            Document { network: Some(_), .. } | Document { ethernets: Some(_), .. } => Error::OtherFormat("netplan"),
            _ => Error::NoNetworks,
        });
    }
    let routes = document.networks.iter().map(|network| network.routes.len()).sum();
    let counts = [("links", document.links.len()), ("networks", document.networks.len()), ("routes", routes)];
    match counts.into_iter().find(|(_, count)| *count > MAX_ENTRIES) {
        Some((what, _)) => Err(Error::TooMany(what)),
        None => Ok(document),
    }
}

/// Templates leave an empty string where they have no value.
pub fn given(text: &Text) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

pub fn required<'a>(field: &str, text: &'a Text) -> Result<&'a str, Fault> {
    given(text).ok_or_else(|| format!("has no {field}"))
}

pub fn number<T: FromStr + PartialOrd + Display>(
    field: &str,
    text: &Text,
    range: RangeInclusive<T>,
) -> Result<Option<T>, Fault> {
    let read = |text: &str| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("has the {field} {}; use {} to {}", shown(text), range.start(), range.end()))
    };
    given(text).map(read).transpose()
}

/// What to call an entry in an error.
pub fn name(id: &Text, index: usize) -> String {
    given(id).map_or_else(|| format!("in place {}", index + 1), shown)
}

/// The user's text, fit for a status.
pub fn shown(text: &str) -> String {
    crate::text::blanked(text, 48)
}
