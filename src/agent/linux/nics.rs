//! `status.hardware.nics`: every port, and each bond or VLAN that has an address. No I/O.

use std::{collections::HashMap, net::IpAddr};

use serde::Deserialize;
use serde_json::Value;

use super::{lldp::Neighbour, ports::Port};
use crate::api::Nic;

/// As `ip -json -details address` prints it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Interface {
    ifname: String,
    /// A VLAN's parent.
    link: Option<String>,
    /// A port's bond.
    master: Option<String>,
    linkinfo: Value,
    addr_info: Vec<Address>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Address {
    local: Option<IpAddr>,
    temporary: bool,
    dadfailed: bool,
}

pub fn inventory(ports: &[Port], interfaces: &[Interface], neighbours: &HashMap<u32, Neighbour>) -> Vec<Nic> {
    let addresses = |name: &str| named(interfaces, name).map(Interface::addresses).unwrap_or_default();
    let entries = |port: &Port| with_each(of_port(port, neighbours.get(&port.index)), addresses(&port.name));
    let mut nics: Vec<Nic> = ports.iter().filter(|port| !port.usb).flat_map(entries).collect();
    for interface in interfaces.iter().filter(|interface| ports.iter().all(|port| port.name != interface.ifname)) {
        let addresses = interface.addresses();
        if let Some(port) = port_below(interface, interfaces, ports).filter(|_| !addresses.is_empty()) {
            let tag = interface.linkinfo["info_data"]["id"].as_i64().and_then(|tag| i32::try_from(tag).ok());
            // A MAC that the user made up for it would be claimed as the machine's own.
            let nic =
                Nic { name: interface.ifname.clone(), mac: mac(port), vlan_id: tag.unwrap_or(0), ..Nic::default() };
            nics.extend(with_each(nic, addresses));
        }
    }
    // A USB port is the link to the BMC, unless nothing else could have carried this report.
    if nics.iter().all(|nic| nic.ip.is_empty()) {
        nics.extend(ports.iter().filter(|port| port.usb).flat_map(entries).filter(|nic| !nic.ip.is_empty()));
    }
    nics
}

impl Interface {
    /// The first that others can reach of each family, IPv4 first.
    fn addresses(&self) -> Vec<IpAddr> {
        let lasting = self.addr_info.iter().filter(|address| !address.temporary && !address.dadfailed);
        let reachable = lasting.filter_map(|address| address.local).filter(|address| match address {
            IpAddr::V4(address) => !address.is_link_local(),
            IpAddr::V6(address) => !address.is_unicast_link_local(),
        });
        reachable.clone().find(IpAddr::is_ipv4).into_iter().chain(reachable.clone().find(IpAddr::is_ipv6)).collect()
    }
}

fn named<'a>(interfaces: &'a [Interface], name: &str) -> Option<&'a Interface> {
    interfaces.iter().find(|interface| interface.ifname == name)
}

fn port_below<'a>(top: &Interface, interfaces: &[Interface], ports: &'a [Port]) -> Option<&'a Port> {
    let downwards = std::iter::successors(Some(top), |upper| match &upper.link {
        Some(parent) => named(interfaces, parent),
        None => interfaces.iter().find(|member| member.master.as_ref() == Some(&upper.ifname)),
    });
    downwards.take(interfaces.len()).find_map(|lower| ports.iter().find(|port| port.name == lower.ifname))
}

fn of_port(port: &Port, neighbour: Option<&Neighbour>) -> Nic {
    Nic {
        name: port.name.clone(),
        model: port.model.clone(),
        mac: mac(port),
        speed_gbps: (port.megabits / 1000).into(),
        pci_address: port.pci_address.clone(),
        vlan_id: neighbour.map_or(0, |neighbour| neighbour.vlan_id),
        vlans: neighbour.map(|neighbour| neighbour.vlans.clone()).unwrap_or_default(),
        lldp: neighbour.map(|neighbour| neighbour.lldp.clone()),
        ..Nic::default()
    }
}

fn mac(port: &Port) -> String {
    port.permanent_mac().map(String::from).unwrap_or_default()
}

fn with_each(nic: Nic, addresses: Vec<IpAddr>) -> Vec<Nic> {
    if addresses.is_empty() {
        return vec![nic];
    }
    addresses.iter().map(|address| Nic { ip: address.to_string(), ..nic.clone() }).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::Lldp;

    fn port(name: &str, index: u32) -> Port {
        let mac = format!("3c:fd:fe:00:00:0{index}").parse().ok();
        Port { name: name.into(), index, mac, mac_is_permanent: true, usb: name == "usb0", ..Port::default() }
    }

    fn listed(ports: &[Port], interfaces: Value, neighbours: &HashMap<u32, Neighbour>) -> Value {
        json!(inventory(ports, &Vec::deserialize(interfaces).unwrap(), neighbours))
    }

    #[test]
    fn a_dual_stack_port_appears_twice_and_a_dead_one_once() {
        let interfaces = json!([
            {"ifname": "lo", "addr_info": [{"local": "127.0.0.1"}]},
            {"ifname": "eno1", "addr_info": [
                {"local": "fe80::1"}, {"local": "2001:db8::7", "temporary": true}, {"local": "2001:db8::1"},
                {"local": "169.254.0.9"}, {"local": "192.0.2.10"}, {},
            ]},
            {"ifname": "usb0", "addr_info": [{"local": "198.51.100.2"}]},
        ]);
        let lldp = Lldp { port_id: "Ethernet7".into(), ..Lldp::default() };
        let neighbours = HashMap::from([(1, Neighbour { lldp, vlan_id: 100, vlans: vec![] })]);
        let ports = [Port { megabits: 2500, ..port("eno1", 1) }, port("eno2", 2), port("usb0", 3)];
        let eno1 = |ip| {
            json!({"name": "eno1", "mac": "3c:fd:fe:00:00:01", "ip": ip, "speedGbps": 2, "vlanId": 100,
                "lldp": {"portID": "Ethernet7"}})
        };
        let expected = json!([eno1("192.0.2.10"), eno1("2001:db8::1"), {"name": "eno2", "mac": "3c:fd:fe:00:00:02"}]);
        assert_eq!(listed(&ports, interfaces, &neighbours), expected);
    }

    #[test]
    fn an_address_on_a_vlan_is_listed_with_the_mac_of_a_port_below() {
        let interfaces = json!([
            {"ifname": "eno1", "master": "bond0"},
            {"ifname": "bond0", "addr_info": [{"local": "fe80::1"}]},
            {"ifname": "vlan30", "link": "bond0", "address": "02:00:00:00:00:30",
                "linkinfo": {"info_kind": "vlan", "info_data": {"id": 30}}, "addr_info": [{"local": "192.0.2.10"}]},
        ]);
        let expected = json!([
            {"name": "eno1", "mac": "3c:fd:fe:00:00:01"},
            {"name": "vlan30", "mac": "3c:fd:fe:00:00:01", "ip": "192.0.2.10", "vlanId": 30},
        ]);
        assert_eq!(listed(&[port("eno1", 1)], interfaces, &HashMap::new()), expected);
    }

    #[test]
    fn a_usb_port_that_is_the_only_way_out_is_listed_without_its_mac() {
        let interfaces = json!([{"ifname": "usb0", "addr_info": [{"local": "192.0.2.10"}]}]);
        let expected = json!([{"name": "usb0", "ip": "192.0.2.10"}]);
        assert_eq!(listed(&[port("usb0", 1)], interfaces, &HashMap::new()), expected);
    }
}
