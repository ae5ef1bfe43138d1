//! Network data as NetworkManager's keyfiles, which CoreOS uses from its first boot on. No I/O.
//!
//! Only numbers, addresses, the kernel's words and names that have been checked go in.

use std::{collections::BTreeMap, net::IpAddr};

use crate::protocol::network::{Addressing, Family, Link, LinkKind, NetworkData};

/// One for each link, by the name of its file.
pub fn of(data: &NetworkData) -> BTreeMap<String, String> {
    data.links.iter().map(|link| (numbered(data, &link.id), keyfile(data, link).join("\n") + "\n")).collect()
}

/// Of the connection and, but for a NIC that goes by its MAC, of the interface.
fn name(data: &NetworkData, id: &str) -> String {
    if data.ids_are_names { id.to_owned() } else { numbered(data, id) }
}

fn numbered(data: &NetworkData, id: &str) -> String {
    let kind = |link: &Link| match link.kind {
        LinkKind::Physical { .. } | LinkKind::Named => "nic",
        LinkKind::Bond(_) => "bond",
        LinkKind::Vlan { .. } => "vlan",
    };
    let own = data.links.iter().find(|link| link.id == id).map_or("", kind);
    let earlier = data.links.iter().take_while(|link| link.id != id).filter(|link| kind(link) == own);
    format!("{own}{}", earlier.count())
}

fn keyfile(data: &NetworkData, link: &Link) -> Vec<String> {
    let own = name(data, &link.id);
    let mut lines = vec!["[connection]".to_owned(), format!("id={own}")];
    let mut ethernet = Vec::from_iter(link.mtu.map(|mtu| format!("mtu={mtu}")));
    let cloned = |mac| format!("cloned-mac-address={mac}");
    let bond = data.links.iter().find(|bond| matches!(&bond.kind, LinkKind::Bond(b) if b.members.contains(&link.id)));
    match &link.kind {
        LinkKind::Physical { mac } => {
            lines.push("type=ethernet".into());
            ethernet.push(format!("mac-address={mac}"));
        }
        LinkKind::Named => lines.push(format!("type=ethernet\ninterface-name={own}")),
        LinkKind::Bond(bond) => {
            lines.push(format!("type=bond\ninterface-name={own}\nautoconnect-slaves=1"));
            lines.push(format!("\n[bond]\nmode={}\nmiimon={}", bond.mode, bond.miimon));
            lines.extend(bond.hash_policy.iter().map(|policy| format!("xmit_hash_policy={policy}")));
            lines.extend(bond.lacp_rate.iter().map(|rate| format!("lacp_rate={rate}")));
            lines.extend(bond.primary.iter().map(|member| format!("primary={}", name(data, member))));
            ethernet.extend(bond.mac.map(cloned));
        }
        LinkKind::Vlan { parent, tag, mac } => {
            lines.push(format!("type=vlan\ninterface-name={own}\n\n[vlan]\nid={tag}"));
            // What CoreOS will call a NIC is not known here, so that kind of parent goes by its MAC.
            match data.links.iter().find(|lower| lower.id == *parent).map(|lower| &lower.kind) {
                Some(LinkKind::Physical { mac }) => ethernet.push(format!("mac-address={mac}")),
                _ => lines.push(format!("parent={}", name(data, parent))),
            }
            ethernet.extend(mac.map(cloned));
        }
    }
    lines.extend(bond.map(|bond| format!("master={}\nslave-type=bond", name(data, &bond.id))));
    lines.push("\n[ethernet]".into());
    lines.extend(ethernet);
    if bond.is_none() {
        lines.extend([true, false].into_iter().flat_map(|v4| addressing(data, link, v4)));
    }
    lines
}

fn addressing(data: &NetworkData, link: &Link, v4: bool) -> Vec<String> {
    let is_v4 = |addressing: Addressing| addressing.family() == Family::V4;
    let networks = data.networks.iter().filter(|network| network.link == link.id && is_v4(network.addressing) == v4);
    let networks: Vec<_> = networks.collect();
    let fixed = networks.iter().filter_map(|network| match network.addressing {
        Addressing::Static(cidr) => Some(cidr),
        _ => None,
    });
    let mut lines = vec![format!("\n[ipv{}]", if v4 { 4 } else { 6 })];
    if networks.is_empty() {
        lines.push("method=disabled".into());
        return lines;
    }
    lines.push(format!("method={}", if fixed.clone().count() == networks.len() { "manual" } else { "auto" }));
    if !v4 {
        // The address that inspection saw, and that the Machine therefore has.
        lines.push("addr-gen-mode=eui64".into());
    }
    lines.extend((1..).zip(fixed).map(|(number, cidr)| format!("address{number}={cidr}")));
    for (number, route) in (1..).zip(networks.iter().flat_map(|network| &network.routes)) {
        let on_link: IpAddr = if v4 { [0; 4].into() } else { [0_u8; 16].into() };
        let metric = route.metric.map(|metric| format!(",{metric}")).unwrap_or_default();
        lines.push(format!("route{number}={},{}{metric}", route.to, route.gateway.unwrap_or(on_link)));
    }
    let servers: String = data.dns.iter().filter(|ip| ip.is_ipv4() == v4).map(|ip| format!("{ip};")).collect();
    lines.extend((!servers.is_empty()).then(|| format!("dns={servers}")));
    lines.extend((!data.search.is_empty()).then(|| format!("dns-search={};", data.search.join(";"))));
    let ignored = networks.first().map(|network| network.ignored).unwrap_or_default();
    let switches = [
        ("ignore-auto-dns", ignored.dns),
        ("never-default", ignored.default_route),
        ("ignore-auto-routes", ignored.other_routes),
    ];
    lines.extend(switches.into_iter().filter(|(_, on)| *on).map(|(key, _)| format!("{key}=true")));
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::network;

    const DATA: &str = r#"
links:
  - {id: "a\n[evil]", type: phy, ethernet_mac_address: "3c:fd:fe:00:00:01", mtu: 9000}
  - {id: b, type: phy, ethernet_mac_address: "3c:fd:fe:00:00:02"}
  - {id: both, type: bond, bond_links: ["a\n[evil]"], bond_mode: 802.3ad, bond_lacp_rate: fast}
  - {id: v, type: vlan, vlan_link: both, vlan_id: 7}
  - {id: w, type: vlan, vlan_link: b, vlan_id: 7}
networks:
  - {link: v, type: ipv4, ip_address: 192.0.2.10/24, gateway: 192.0.2.1, routes: [{network: 198.51.100.0/24, metric: 5}]}
  - {link: w, type: ipv4_dhcp}
  - {link: w, type: ipv6, ip_address: "2001:db8::10/64"}
services: [{type: dns, address: 192.0.2.53}]
"#;

    #[test]
    fn every_kind_of_link_and_address_is_spelled_out() {
        let files = of(&network::parse(DATA.as_bytes()).unwrap());
        let expected = [
            (
                "bond0",
                "[connection] id=bond0 type=bond interface-name=bond0 autoconnect-slaves=1 [bond] mode=802.3ad miimon=100 lacp_rate=fast [ethernet] [ipv4] method=disabled [ipv6] method=disabled",
            ),
            (
                "nic0",
                "[connection] id=nic0 type=ethernet master=bond0 slave-type=bond [ethernet] mtu=9000 mac-address=3c:fd:fe:00:00:01",
            ),
            (
                "nic1",
                "[connection] id=nic1 type=ethernet [ethernet] mac-address=3c:fd:fe:00:00:02 [ipv4] method=disabled [ipv6] method=disabled",
            ),
            (
                "vlan0",
                "[connection] id=vlan0 type=vlan interface-name=vlan0 [vlan] id=7 parent=bond0 [ethernet] [ipv4] method=manual address1=192.0.2.10/24 route1=198.51.100.0/24,0.0.0.0,5 route2=0.0.0.0/0,192.0.2.1 dns=192.0.2.53; [ipv6] method=disabled",
            ),
            (
                "vlan1",
                "[connection] id=vlan1 type=vlan interface-name=vlan1 [vlan] id=7 [ethernet] mac-address=3c:fd:fe:00:00:02 [ipv4] method=auto dns=192.0.2.53; [ipv6] method=manual addr-gen-mode=eui64 address1=2001:db8::10/64",
            ),
        ];
        let on_one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let found: Vec<_> = files.iter().map(|(name, text)| (name.as_str(), on_one_line(text))).collect();
        assert_eq!(found, expected.map(|(name, text)| (name, text.to_owned())));
    }

    #[test]
    fn the_names_of_nmstate_are_kept() {
        let files = of(&network::nmstate::parse(include_bytes!("../../../test-fixtures/nmstate.yaml")).unwrap());
        let line =
            |(name, text): (String, String)| format!("{name}: {}", Vec::from_iter(text.split_whitespace()).join(" "));
        let expected = [
            "bond0: [connection] id=bond0 type=bond interface-name=bond0 autoconnect-slaves=1 [bond] mode=active-backup miimon=140 primary=eno2 [ethernet] mtu=9000 [ipv4] method=auto dns=192.0.2.53; dns-search=lab.example; ignore-auto-dns=true never-default=true [ipv6] method=auto addr-gen-mode=eui64 dns=2001:db8::53; dns-search=lab.example;",
            "nic0: [connection] id=eno1 type=ethernet master=bond0 slave-type=bond [ethernet] mac-address=3c:fd:fe:00:00:01",
            "nic1: [connection] id=eno3 type=ethernet interface-name=eno3 [ethernet] [ipv4] method=disabled [ipv6] method=disabled",
            "nic2: [connection] id=eno2 type=ethernet interface-name=eno2 master=bond0 slave-type=bond [ethernet]",
            "vlan0: [connection] id=bond0.30 type=vlan interface-name=bond0.30 [vlan] id=30 parent=bond0 [ethernet] [ipv4] method=manual address1=192.0.2.10/24 route1=0.0.0.0/0,192.0.2.1 dns=192.0.2.53; dns-search=lab.example; [ipv6] method=manual addr-gen-mode=eui64 address1=2001:db8::a/64 route1=::/0,fe80::1,5 dns=2001:db8::53; dns-search=lab.example;",
        ];
        assert_eq!(Vec::from_iter(files.into_iter().map(line)), expected);
    }
}
