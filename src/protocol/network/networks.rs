//! Checks the addresses, routes and name servers.

use std::net::IpAddr;

use super::{
    Addressing, Cidr, Error, Link, LinkKind, Network, Route,
    document::{self, Fault, Text, given, name, number, required, shown},
};

/// The networks, and the name servers that they mention.
pub fn check(written: &[document::Network], links: &[Link]) -> Result<(Vec<Network>, Vec<IpAddr>), Error> {
    let (mut networks, mut dns) = (Vec::new(), Vec::new());
    for (index, network) in written.iter().enumerate() {
        let blame = |fault| Error::Network { name: name(&network.id, index), fault };
        networks.push(read(network, links).map_err(blame)?);
        dns.extend(name_servers(&network.services).map_err(blame)?);
        for route in &network.routes {
            dns.extend(name_servers(&route.services).map_err(blame)?);
        }
        for server in &network.dns_nameservers {
            dns.push(address("name server", server.trim()).map_err(blame)?);
        }
    }
    Ok((networks, dns))
}

pub fn name_servers(services: &[document::Service]) -> Result<Vec<IpAddr>, Fault> {
    let dns = services.iter().filter(|service| given(&service.r#type).is_none_or(|kind| kind == "dns"));
    dns.map(|service| address("name server", required("name server address", &service.address)?)).collect()
}

fn read(network: &document::Network, links: &[Link]) -> Result<Network, Fault> {
    let link = required("link", &network.link)?.to_owned();
    if !links.iter().any(|known| known.id == link) {
        return Err(format!("is on {}, which is not among the links", shown(&link)));
    }
    let holds_it = |bond: &&Link| matches!(bond.kind, LinkKind::Bond(_)) && bond.kind.lower().contains(&link);
    if let Some(bond) = links.iter().find(holds_it) {
        return Err(format!("is on {}, a member of {}; put it on the bond", shown(&link), shown(&bond.id)));
    }
    let (addressing, family) = match required("type", &network.r#type)? {
        "ipv4" => (fixed(network, Family::V4)?, Family::V4),
        "ipv6" => (fixed(network, Family::V6)?, Family::V6),
        "ipv4_dhcp" => (Addressing::Dhcp4, Family::V4),
        // Under stateless DHCPv6 the address and the routes come from router advertisements.
        "ipv6_slaac" | "ipv6_dhcpv6-stateless" => (Addressing::Slaac, Family::V6),
        "ipv6_dhcp" | "ipv6_dhcpv6-stateful" => {
            return Err("needs DHCPv6, which the ramdisk does not speak; use the type ipv6 or ipv6_slaac".into());
        }
        other => return Err(format!("has the type {}; use ipv4, ipv6, ipv4_dhcp or ipv6_slaac", shown(other))),
    };
    let mut routes = network.routes.iter().map(|written| route(written, family)).collect::<Result<Vec<_>, _>>()?;
    if let Some(gateway) = gateway(&network.gateway, family)? {
        routes.push(Route { to: Cidr::everywhere(gateway), gateway: Some(gateway), metric: None });
    }
    Ok(Network { link, addressing, routes })
}

#[derive(Clone, Copy, PartialEq)]
enum Family {
    V4 = 4,
    V6 = 6,
}

impl Family {
    fn address(self, field: &str, text: &str) -> Result<IpAddr, Fault> {
        let address = text.parse().ok().filter(|address: &IpAddr| address.is_ipv4() == (self == Self::V4));
        address.ok_or_else(|| format!("has the {field} {}, which is not an IPv{} address", shown(text), self as u8))
    }

    fn cidr(self, field: &str, text: &Text, netmask: &Text) -> Result<Cidr, Fault> {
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
}

fn fixed(network: &document::Network, family: Family) -> Result<Addressing, Fault> {
    let cidr = family.cidr("ip_address", &network.ip_address, &network.netmask)?;
    if !is_a_host(cidr.address) || cidr.prefix == 0 {
        return Err(format!("has the ip_address {cidr}, which no server can have"));
    }
    Ok(Addressing::Static(cidr))
}

fn route(route: &document::Route, family: Family) -> Result<Route, Fault> {
    let to = family.cidr("route network", &route.network, &route.netmask)?.network();
    if to.prefix == 0 {
        required("gateway for its default route", &route.gateway)?;
    }
    let metric = number("route metric", &route.metric, 0..=u32::MAX)?;
    Ok(Route { to, gateway: gateway(&route.gateway, family)?, metric })
}

fn gateway(text: &Text, family: Family) -> Result<Option<IpAddr>, Fault> {
    match given(text).map(|text| family.address("gateway", text)).transpose()? {
        Some(gateway) if gateway.is_unspecified() => Ok(None),
        Some(gateway) if !is_a_host(gateway) => Err(format!("has the gateway {gateway}, which no router can have")),
        gateway => Ok(gateway),
    }
}

fn address(field: &str, text: &str) -> Result<IpAddr, Fault> {
    text.parse().map_err(|_| format!("has the {field} {}, which is not an IP address", shown(text)))
}

fn is_a_host(address: IpAddr) -> bool {
    let broadcast = matches!(address, IpAddr::V4(address) if address.is_broadcast());
    !(address.is_unspecified() || address.is_multicast() || address.is_loopback() || broadcast)
}
