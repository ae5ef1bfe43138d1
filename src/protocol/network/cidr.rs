//! An address with the length of its prefix.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cidr {
    pub address: IpAddr,
    pub prefix: u8,
}

impl Cidr {
    /// `mask` is a length, such as `24` or `/24`, or a netmask of the address's family.
    pub fn new(address: IpAddr, mask: &str) -> Option<Self> {
        let prefix = match mask.parse::<IpAddr>() {
            Ok(mask) => {
                let bits = leading_bits(mask);
                let sound = mask.is_ipv4() == address.is_ipv4() && bits.leading_ones() == bits.count_ones();
                u8::try_from(bits.leading_ones()).ok().filter(|_| sound)?
            }
            Err(_) => mask.strip_prefix('/').unwrap_or(mask).parse().ok()?,
        };
        (prefix <= if address.is_ipv4() { 32 } else { 128 }).then_some(Self { address, prefix })
    }

    /// The destination of a default route through `gateway`.
    pub fn everywhere(gateway: IpAddr) -> Self {
        Self { address: gateway, prefix: 0 }.network()
    }

    /// With the host's bits cleared.
    pub fn network(self) -> Self {
        let bits = leading_bits(self.address) & !u128::MAX.checked_shr(self.prefix.into()).unwrap_or(0);
        let address = match self.address {
            IpAddr::V4(_) => Ipv4Addr::from_bits((bits >> 96) as u32).into(),
            IpAddr::V6(_) => Ipv6Addr::from_bits(bits).into(),
        };
        Self { address, ..self }
    }

    pub fn contains(self, address: IpAddr) -> bool {
        Self { address, ..self }.network() == self.network()
    }
}

fn leading_bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => u128::from(address.to_bits()) << 96,
        IpAddr::V6(address) => address.to_bits(),
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.address, self.prefix)
    }
}
