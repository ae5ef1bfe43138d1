//! Checks the addresses, routes and name servers.

use std::net::IpAddr;

use super::{
    Addressing, Cidr, Error, Family, Link, Network, Route,
    document::{self, Fault, given, name, number, required, shown},
    links,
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
    if let Some(bond) = links::bond_of(&link, links) {
        return Err(format!("is on {}, a member of {}; put it on the bond", shown(&link), shown(&bond.id)));
    }
    let fixed = |family: Family| family.host("ip_address", &network.ip_address, &network.netmask);
    let addressing = match required("type", &network.r#type)? {
        "ipv4" => fixed(Family::V4)?,
        "ipv6" => fixed(Family::V6)?,
        "ipv4_dhcp" => Addressing::Dhcp4,
        // Under stateless DHCPv6 the address and the routes come from router advertisements.
        "ipv6_slaac" | "ipv6_dhcpv6-stateless" => Addressing::Slaac,
        "ipv6_dhcp" | "ipv6_dhcpv6-stateful" => Addressing::Dhcp6,
        other => {
            return Err(format!("has the type {}; use ipv4, ipv6, ipv4_dhcp, ipv6_dhcp or ipv6_slaac", shown(other)));
        }
    };
    let family = addressing.family();
    let mut routes = network.routes.iter().map(|written| route(written, family)).collect::<Result<Vec<_>, _>>()?;
    if let Some(gateway) = family.gateway("gateway", &network.gateway)? {
        routes.push(Route { to: Cidr::everywhere(gateway), gateway: Some(gateway), metric: None });
    }
    Ok(Network { link, addressing, routes, ignored: Default::default() })
}

fn route(route: &document::Route, family: Family) -> Result<Route, Fault> {
    let to = family.cidr("route network", &route.network, &route.netmask)?.network();
    if to.prefix == 0 {
        required("gateway for its default route", &route.gateway)?;
    }
    let metric = number("route metric", &route.metric, 0..=u32::MAX)?;
    Ok(Route { to, gateway: family.gateway("gateway", &route.gateway)?, metric })
}

pub fn address(field: &str, text: &str) -> Result<IpAddr, Fault> {
    text.parse().map_err(|_| format!("has the {field} {}, which is not an IP address", shown(text)))
}
