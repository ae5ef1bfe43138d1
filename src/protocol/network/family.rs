//! Reads addresses that must be of one IP version.

use std::net::IpAddr;

use super::{
    Addressing, Cidr,
    document::{Fault, Text, given, required, shown},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    V4 = 4,
    V6 = 6,
}

impl Family {
    pub fn of(address: IpAddr) -> Self {
        if address.is_ipv4() { Self::V4 } else { Self::V6 }
    }

    fn address(self, field: &str, text: &str) -> Result<IpAddr, Fault> {
        let address = text.parse().ok().filter(|address| Self::of(*address) == self);
        address.ok_or_else(|| format!("has the {field} {}, which is not an IPv{} address", shown(text), self as u8))
    }

    pub(super) fn cidr(self, field: &str, text: &Text, netmask: &Text) -> Result<Cidr, Fault> {
        let text = required(field, text)?;
        let (address, suffix) = text.split_once('/').map_or((text, None), |(address, mask)| (address, Some(mask)));
        let address = self.address(field, address)?;
        let masked = |mask: &str| {
            Cidr::new(address, mask).ok_or_else(|| format!("has the impossible netmask {} for {address}", shown(mask)))
        };
        match (suffix.map(masked).transpose()?, given(netmask).map(masked).transpose()?) {
            (Some(one), Some(other)) if one != other => Err(format!("has {one} with a netmask that differs")),
            (Some(cidr), _) | (_, Some(cidr)) => Ok(cidr),
            (None, None) if address.is_unspecified() => Ok(Cidr::everywhere(address)),
            (None, None) => Err(format!("has no netmask for {address}")),
        }
    }

    pub(super) fn host(self, field: &str, text: &Text, netmask: &Text) -> Result<Addressing, Fault> {
        let cidr = self.cidr(field, text, netmask)?;
        if !is_a_host(cidr.address) || cidr.prefix == 0 {
            return Err(format!("has the {field} {cidr}, which no server can have"));
        }
        Ok(Addressing::Static(cidr))
    }

    pub(super) fn gateway(self, field: &str, text: &Text) -> Result<Option<IpAddr>, Fault> {
        match given(text).map(|text| self.address(field, text)).transpose()? {
            Some(gateway) if gateway.is_unspecified() => Ok(None),
            Some(gateway) if !is_a_host(gateway) => Err(format!("has the {field} {gateway}, which no router can have")),
            gateway => Ok(gateway),
        }
    }
}

pub fn is_a_host(address: IpAddr) -> bool {
    let broadcast = matches!(address, IpAddr::V4(address) if address.is_broadcast());
    !(address.is_unspecified() || address.is_multicast() || address.is_loopback() || broadcast)
}
