//! nmstate, as OpenShift's users write it: ethernet, bonds, VLANs, routes and DNS. Any other field is an error, as a
//! network that is set up only in part may be worse than none.

mod fields;
mod interface;
#[cfg(test)]
mod tests;

use fields::Fields;

use super::{
    Error, Family, Link, LinkKind, MAX_ENTRIES, Network, NetworkData, Route,
    document::{self, Fault, name, number, required, shown},
    links, networks,
};

pub fn parse(bytes: &[u8]) -> Result<NetworkData, Error> {
    let not_nmstate = |line| Error::NotNmstate { line };
    let value = serde_saphyr::from_str_with_options(&document::text(bytes)?, document::options())
        .map_err(|error| not_nmstate(error.location().map(|location| location.line())))?;
    let mut top = Fields::of(value).ok_or(not_nmstate(None))?;
    let interfaces = top.entries("interfaces").map_err(Error::Nmstate)?;
    // Before any field is named: this may be another Secret than was meant.
    if interfaces.is_empty() {
        return Err(Error::Nmstate("has no interfaces".into()));
    }
    let mut data = NetworkData { ids_are_names: true, ..NetworkData::default() };
    let mut removed = Vec::new();
    for (index, mut fields) in interfaces.into_iter().enumerate() {
        let written = fields.text("name").unwrap_or_default();
        let blame = |fault| Error::Interface { name: name(&written, index), fault };
        let read = required("name", &written).and_then(|name| interface::read(name, fields)).map_err(blame)?;
        match read {
            Some((link, networks)) => {
                data.links.push(link);
                data.networks.extend(networks);
            }
            None => removed.extend(written),
        }
    }
    for link in &data.links {
        if let Some(lower) = link.kind.lower().iter().find(|lower| removed.contains(lower)) {
            let fault = format!("is built on {lower}, which is down or absent");
            return Err(Error::Interface { name: link.id.clone(), fault });
        }
    }
    data.links = links::arrange(with_implied_nics(data.links)).map_err(|error| match error {
        Error::Link { name, fault } => Error::Interface { name, fault },
        other => other,
    })?;
    for Network { link, .. } in &data.networks {
        if let Some(bond) = links::bond_of(link, &data.links) {
            let fault = format!("has addresses, but is a port of {}; put them on the bond", bond.id);
            return Err(Error::Interface { name: link.clone(), fault });
        }
    }
    for (index, fields) in routes(&mut top).map_err(Error::Nmstate)?.into_iter().enumerate() {
        add_route(fields, &mut data.networks).map_err(|fault| Error::Route { place: index + 1, fault })?;
    }
    add_dns(&mut top, &mut data).and_then(|()| top.finish()).map_err(Error::Nmstate)?;
    match data.networks.len() {
        0 => Err(Error::Nmstate("gives no interface an address, by DHCP or otherwise".into())),
        1..=MAX_ENTRIES => Ok(data),
        _ => Err(Error::TooMany("addresses")),
    }
}

/// A bond's ports and a VLAN's base need no entry of their own.
fn with_implied_nics(mut links: Vec<Link>) -> Vec<Link> {
    let lower: Vec<String> = links.iter().flat_map(|link| link.kind.lower()).cloned().collect();
    for id in lower {
        if links.iter().all(|link| link.id != id) {
            links.push(Link { id, mtu: None, kind: LinkKind::Named });
        }
    }
    links
}

fn routes(top: &mut Fields) -> Result<Vec<Fields>, Fault> {
    let mut routes = top.map("routes")?;
    let config = routes.entries("config")?;
    routes.finish().map(|()| config)
}

fn add_route(mut fields: Fields, networks: &mut [Network]) -> Result<(), Fault> {
    let destination = fields.text("destination")?;
    let family = if required("destination", &destination)?.contains(':') { Family::V6 } else { Family::V4 };
    let to = family.cidr("destination", &destination, &None)?.network();
    let gateway = family.gateway("next-hop-address", &fields.text("next-hop-address")?)?;
    // -1 is nmstate's word for the default.
    let metric = number("metric", &fields.text("metric")?.filter(|metric| metric != "-1"), 0..=u32::MAX)?;
    fields.only("table-id", &["254", "0"])?;
    let link = fields.text("next-hop-interface")?;
    let link = required("next-hop-interface", &link)?;
    fields.finish()?;
    let network = networks.iter_mut().find(|network| network.link == link && network.addressing.family() == family);
    let network =
        network.ok_or_else(|| format!("leaves by {}, which has no IPv{} address", shown(link), family as u8))?;
    network.routes.push(Route { to, gateway, metric });
    Ok(())
}

fn add_dns(top: &mut Fields, data: &mut NetworkData) -> Result<(), Fault> {
    let mut resolver = top.map("dns-resolver")?;
    let mut config = resolver.map("config")?;
    for server in config.texts("server")? {
        data.dns.push(networks::address("name server", &server)?);
    }
    for domain in config.texts("search")? {
        let sound =
            (1..=253).contains(&domain.len()) && domain.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        if !sound {
            return Err(format!("has the search domain {}, which is not a DNS name", shown(&domain)));
        }
        data.search.push(domain);
    }
    config.finish().and(resolver.finish())
}
