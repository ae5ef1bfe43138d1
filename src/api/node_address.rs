//! The annotation `rackwright.dev/node-address`: what a host's Node is called, where inspection cannot know.

use std::{net::IpAddr, str::FromStr};

use super::names::NODE_ADDRESS;

const MAX_ENTRIES: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeAddress {
    pub ips: Vec<IpAddr>,
    /// In lower case, and without a final dot.
    pub names: Vec<String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum NodeAddressError {
    #[error("the annotation {NODE_ADDRESS} has {0:?}, which is neither an IP address nor a DNS name")]
    Entry(String),
    #[error("the annotation {NODE_ADDRESS} has more than {MAX_ENTRIES} entries")]
    TooMany,
}

impl FromStr for NodeAddress {
    type Err = NodeAddressError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_separator = |c: char| c.is_whitespace() || matches!(c, ',' | ';' | '\u{feff}');
        let mut address = Self::default();
        for (index, entry) in text.split(is_separator).filter(|entry| !entry.is_empty()).enumerate() {
            if index == MAX_ENTRIES {
                return Err(NodeAddressError::TooMany);
            }
            match (ip_address(entry), dns_name(entry)) {
                (Some(ip), _) => address.ips.push(ip),
                (None, Some(name)) => address.names.push(name),
                (None, None) => return Err(NodeAddressError::Entry(entry.chars().take(64).collect())),
            }
        }
        Ok(address)
    }
}

/// One spelling for each address. Brackets are allowed.
pub fn ip_address(text: &str) -> Option<IpAddr> {
    let bare = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
    bare.parse::<IpAddr>().ok().map(|ip| ip.to_canonical()).filter(|ip| !ip.is_unspecified())
}

/// One spelling for each name. What ends in a number is a mistyped IP address.
pub fn dns_name(text: &str) -> Option<String> {
    let name = text.strip_suffix('.').unwrap_or(text);
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    let sound = name.len() <= 253
        && name.split('.').all(|label| (1..=63).contains(&label.len()) && label.bytes().all(allowed))
        && !name.rsplit('.').next()?.bytes().all(|byte| byte.is_ascii_digit());
    sound.then(|| name.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_do_not_matter() {
        let clean: NodeAddress = "192.0.2.7,2001:db8::1,node-1.example.com".parse().unwrap();
        assert_eq!((clean.ips.len(), &clean.names[..]), (2, &["node-1.example.com".to_owned()][..]));
        assert_eq!(" ::ffff:192.0.2.7, [2001:DB8:0::1]\r\nNODE-1.Example.com.\n".parse(), Ok(clean));
    }

    #[test]
    fn what_is_no_address_is_named() {
        for entry in ["192.0.2.300", "192.0.2.7/24", "*.example.com", "a..b", "node:22", "0.0.0.0"] {
            assert_eq!(entry.parse::<NodeAddress>(), Err(NodeAddressError::Entry(entry.into())));
        }
        assert_eq!("a,".repeat(33).parse::<NodeAddress>(), Err(NodeAddressError::TooMany));
    }
}
