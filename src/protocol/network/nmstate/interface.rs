//! One entry of nmstate's `interfaces`: a link and its networks.

use super::fields::Fields;
use crate::{
    identity::Mac,
    protocol::network::{
        Addressing, Bond, Family, Ignored, Link, LinkKind, Network,
        document::{Fault, number, required, shown},
        links::{BOND_MODES, DEFAULT_MIIMON, HASH_POLICIES, LACP_RATES, choice, mac},
    },
};

/// The kernel's limit.
const MAX_NAME_BYTES: usize = 15;

/// `None` for an interface that is not to exist.
pub fn read(name: &str, mut fields: Fields) -> Result<Option<(Link, Vec<Network>)>, Fault> {
    let id = checked_name(name)?;
    let state = fields.text("state")?.unwrap_or_else(|| "up".into());
    let up = match state.as_str() {
        "up" => true,
        "down" => false,
        "absent" => return Ok(None),
        other => return Err(format!("has the state {}; use up, down or absent", shown(other))),
    };
    fields.text("description")?;
    let own_mac = mac("mac-address", &fields.text("mac-address")?)?;
    fields.only("identifier", if own_mac.is_some() { &["name", "mac-address"] } else { &["name"] })?;
    let kind = match fields.text("type")?.as_deref() {
        // Another kernel may name a NIC otherwise, so its MAC is the better guide.
        None | Some("ethernet") => own_mac.map_or(LinkKind::Named, |mac| LinkKind::Physical { mac }),
        Some("bond") => LinkKind::Bond(bond(fields.map("link-aggregation")?, own_mac)?),
        Some("vlan") => vlan(fields.map("vlan")?, own_mac)?,
        Some(other) => return Err(format!("has the type {}; use ethernet, bond or vlan", shown(other))),
    };
    let mtu = number("mtu", &fields.text("mtu")?, 68..=u16::MAX)?;
    let mut networks = addressing(&id, fields.map("ipv4")?, Family::V4)?;
    networks.extend(addressing(&id, fields.map("ipv6")?, Family::V6)?);
    fields.finish()?;
    networks.retain(|_| up);
    Ok((up || kind.lower().is_empty()).then_some((Link { id, mtu, kind }, networks)))
}

/// These names go into NetworkManager's files, and are compared with the kernel's.
fn checked_name(name: &str) -> Result<String, Fault> {
    let sound = name.len() <= MAX_NAME_BYTES
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let fault = || format!("names \"{}\"; use up to {MAX_NAME_BYTES} letters, digits, dots and dashes", shown(name));
    sound.then(|| name.to_owned()).ok_or_else(fault)
}

fn bond(mut fields: Fields, mac: Option<Mac>) -> Result<Bond, Fault> {
    let mode = choice(&fields.path("mode"), &fields.text("mode")?, &BOND_MODES)?;
    let mode = mode.ok_or("has no link-aggregation.mode")?;
    // nmstate has called the list all of these.
    let members = [fields.texts("port")?, fields.texts("ports")?, fields.texts("slaves")?].concat();
    let members = members.iter().map(|member| checked_name(member)).collect::<Result<Vec<_>, _>>()?;
    if members.is_empty() {
        return Err("has no link-aggregation.port".into());
    }
    let mut options = fields.map("options")?;
    let primary = options.text("primary")?;
    if let Some(primary) = primary.as_ref().filter(|primary| !members.contains(primary)) {
        return Err(format!("has the primary {}, which is not among its ports", shown(primary)));
    }
    // The kernel refuses each of these in the other modes.
    let primary = primary.filter(|_| ["active-backup", "balance-tlb", "balance-alb"].contains(&mode.as_str()));
    let lacp_rate = choice("lacp_rate", &options.text("lacp_rate")?, &LACP_RATES)?.filter(|_| mode == "802.3ad");
    let miimon = number("miimon", &options.text("miimon")?, 0..=u16::MAX)?.unwrap_or(DEFAULT_MIIMON);
    let hash_policy = choice("xmit_hash_policy", &options.text("xmit_hash_policy")?, &HASH_POLICIES)?;
    options.finish().and(fields.finish())?;
    Ok(Bond { members, mac, mode, miimon, hash_policy, lacp_rate, primary })
}

fn vlan(mut fields: Fields, mac: Option<Mac>) -> Result<LinkKind, Fault> {
    let parent = checked_name(required("vlan.base-iface", &fields.text("base-iface")?)?)?;
    let tag = number("vlan.id", &fields.text("id")?, 1..=4094)?.ok_or("has no vlan.id")?;
    fields.only("protocol", &["802.1q"])?;
    fields.finish().map(|()| LinkKind::Vlan { parent, tag, mac })
}

fn addressing(link: &str, mut fields: Fields, family: Family) -> Result<Vec<Network>, Fault> {
    if fields.is_empty() || fields.flag("enabled")? == Some(false) {
        return Ok(Vec::new());
    }
    let mut ways = Vec::new();
    for mut address in fields.maps("address")? {
        let (ip, prefix) = (address.text("ip")?, address.text("prefix-length")?);
        required(&address.path("prefix-length"), &prefix)?;
        ways.push(family.host(&address.path("ip"), &ip, &prefix)?);
        address.finish()?;
    }
    if fields.flag("dhcp")? == Some(true) {
        ways.push(if family == Family::V4 { Addressing::Dhcp4 } else { Addressing::Dhcp6 });
    }
    if family == Family::V6 {
        fields.only("addr-gen-mode", &["eui64"])?;
        ways.extend((fields.flag("autoconf")? == Some(true)).then_some(Addressing::Slaac));
    }
    let mut is_off = |key| fields.flag(key).map(|flag| flag == Some(false));
    let (dns, gateway, routes) = (is_off("auto-dns")?, is_off("auto-gateway")?, is_off("auto-routes")?);
    let ignored = Ignored { dns, default_route: gateway || routes, other_routes: routes };
    fields.finish()?;
    let network = |addressing| Network { link: link.to_owned(), addressing, routes: Vec::new(), ignored };
    Ok(ways.into_iter().map(network).collect())
}
