//! Checks the links, and puts each after those that it is built on.

use super::{
    Bond, Error, Link, LinkKind,
    document::{self, Fault, Text, given, name, number, required, shown},
};
use crate::identity::Mac;

/// OpenStack names a port after what backs it on the hypervisor. To the server each is a NIC.
const PHYSICAL: [&str; 13] = [
    "phy",
    "ethernet",
    "physical",
    "bgpovs",
    "bridge",
    "cascading",
    "dvs",
    "hw_veb",
    "hyperv",
    "ovs",
    "tap",
    "vhostuser",
    "vif",
];
// The kernel also knows each of these by its position.
pub const BOND_MODES: [&str; 7] =
    ["balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb"];
pub const HASH_POLICIES: [&str; 6] = ["layer2", "layer3+4", "layer2+3", "encap2+3", "encap3+4", "vlan+srcmac"];
pub const LACP_RATES: [&str; 2] = ["slow", "fast"];
/// Without monitoring, a bond goes on sending into a dead port.
pub const DEFAULT_MIIMON: u16 = 100;

pub fn check(written: &[document::Link]) -> Result<Vec<Link>, Error> {
    let read = |(index, link): (usize, &document::Link)| {
        read(link).map_err(|fault| Error::Link { name: name(&link.id, index), fault })
    };
    arrange(written.iter().enumerate().map(read).collect::<Result<_, _>>()?)
}

pub fn bond_of<'a>(member: &str, links: &'a [Link]) -> Option<&'a Link> {
    links.iter().find(|link| matches!(&link.kind, LinkKind::Bond(bond) if bond.members.iter().any(|id| id == member)))
}

pub fn arrange(links: Vec<Link>) -> Result<Vec<Link>, Error> {
    for (index, link) in links.iter().enumerate() {
        links.iter().take(index).try_for_each(|earlier| distinct(link, earlier)).map_err(blame(link))?;
        supported(link, &links).map_err(blame(link))?;
    }
    in_order(links)
}

fn blame(link: &Link) -> impl Fn(Fault) -> Error {
    |fault| Error::Link { name: shown(&link.id), fault }
}

fn read(link: &document::Link) -> Result<Link, Fault> {
    let id = required("id", &link.id)?.to_owned();
    let own_mac = mac("ethernet_mac_address", &link.ethernet_mac_address)?;
    let kind = match required("type", &link.r#type)? {
        "bond" => LinkKind::Bond(bond(link, own_mac)?),
        "vlan" => LinkKind::Vlan {
            parent: required("vlan_link", &link.vlan_link)?.to_owned(),
            tag: number("vlan_id", &link.vlan_id, 1..=4094)?.ok_or("has no vlan_id")?,
            mac: mac("vlan_mac_address", &link.vlan_mac_address)?.or(own_mac),
        },
        kind if PHYSICAL.contains(&kind) => LinkKind::Physical { mac: own_mac.ok_or("has no ethernet_mac_address")? },
        other => return Err(format!("has the type {}; use phy, bond or vlan", shown(other))),
    };
    // Generators write 0 for an MTU that was not set.
    let mtu = if given(&link.mtu) == Some("0") { None } else { number("mtu", &link.mtu, 68..=u16::MAX)? };
    Ok(Link { id, mtu, kind })
}

fn bond(link: &document::Link, mac: Option<Mac>) -> Result<Bond, Fault> {
    if link.bond_links.is_empty() {
        return Err("has no bond_links".into());
    }
    let mode = choice("bond_mode", &link.bond_mode, &BOND_MODES)?.ok_or("has no bond_mode")?;
    Ok(Bond {
        members: link.bond_links.iter().map(|member| member.trim().to_owned()).collect(),
        mac,
        miimon: number("bond_miimon", &link.bond_miimon, 0..=u16::MAX)?.unwrap_or(DEFAULT_MIIMON),
        hash_policy: choice("bond_xmit_hash_policy", &link.bond_xmit_hash_policy, &HASH_POLICIES)?,
        // The kernel refuses a rate in any other mode.
        lacp_rate: choice("bond_lacp_rate", &link.bond_lacp_rate, &LACP_RATES)?.filter(|_| mode == "802.3ad"),
        mode,
        primary: None,
    })
}

pub fn choice(field: &str, text: &Text, words: &[&str]) -> Result<Option<String>, Fault> {
    let Some(text) = given(text) else { return Ok(None) };
    let by_position = text.parse::<usize>().ok().and_then(|position| words.get(position));
    match by_position.or_else(|| words.iter().find(|word| word.eq_ignore_ascii_case(text))) {
        Some(word) => Ok(Some((*word).to_owned())),
        None => Err(format!("has the {field} {}; use one of {}", shown(text), words.join(", "))),
    }
}

pub fn mac(field: &str, text: &Text) -> Result<Option<Mac>, Fault> {
    let Some(text) = given(text) else { return Ok(None) };
    let mac: Mac = text.parse().map_err(|error| format!("has the {field} {}, which {error}", shown(text)))?;
    let digits = mac.to_string();
    let multicast = digits.chars().nth(1).and_then(|digit| digit.to_digit(16)).is_some_and(|digit| digit % 2 == 1);
    if multicast || digits == "00:00:00:00:00:00" {
        return Err(format!("has the {field} {mac}, which no NIC can have"));
    }
    Ok(Some(mac))
}

fn distinct(link: &Link, earlier: &Link) -> Result<(), Fault> {
    let other = shown(&earlier.id);
    match (&link.kind, &earlier.kind) {
        _ if link.id == earlier.id => Err("is listed twice".into()),
        (LinkKind::Physical { mac }, LinkKind::Physical { mac: same }) if mac == same => {
            Err(format!("has the same MAC address as {other}"))
        }
        (LinkKind::Vlan { parent, tag, .. }, LinkKind::Vlan { parent: same_parent, tag: same_tag, .. })
            if (parent, tag) == (same_parent, same_tag) =>
        {
            Err(format!("is the same VLAN as {other}"))
        }
        _ => Ok(()),
    }
}

/// Whether the links below `link` can carry it.
fn supported(link: &Link, links: &[Link]) -> Result<(), Fault> {
    for id in link.kind.lower() {
        let name = shown(id);
        let lower = links.iter().find(|lower| lower.id == *id);
        let lower = lower.ok_or_else(|| format!("is built on {name}, which is not among the links"))?;
        if let LinkKind::Bond(_) = link.kind {
            if !lower.kind.lower().is_empty() {
                return Err(format!("has the member {name}, which is not a physical link"));
            }
            if links.iter().flat_map(|link| link.kind.lower()).filter(|used| *used == id).count() > 1 {
                return Err(format!("has the member {name}, which is used more than once"));
            }
        } else if let (Some(mtu), Some(limit)) = (link.mtu, lower.mtu)
            && mtu > limit
        {
            return Err(format!("has the mtu {mtu}, which is more than the {limit} of {name}"));
        }
    }
    Ok(())
}

fn in_order(mut waiting: Vec<Link>) -> Result<Vec<Link>, Error> {
    let mut ordered: Vec<Link> = Vec::new();
    while let Some(first) = waiting.first() {
        let ready = |link: &Link| link.kind.lower().iter().all(|id| ordered.iter().any(|done| done.id == *id));
        let next = waiting.iter().position(ready);
        let next = next.ok_or_else(|| blame(first)("is built on links that form a circle".into()))?;
        ordered.push(waiting.remove(next));
    }
    Ok(ordered)
}
