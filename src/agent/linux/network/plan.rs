//! From the settings and the ports that are there to the steps that set the network up. No I/O.
//!
//! A port that appears or gets a carrier only ever adds steps, so the plan can be made again and again, and each step
//! taken once.

use std::{collections::HashMap, net::IpAddr};

use crate::{
    agent::linux::ports::Port,
    protocol::network::{Addressing, Bond, Family, Ignored, Link, LinkKind, Network, NetworkData, Route},
};

const USUAL_MTU: u16 = 1500;
/// Below the metrics of leases: what the user wrote comes first.
const FIRST_METRIC: u32 = 100;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// The arguments of `ip`.
    Ip(Vec<String>),
    Slaac {
        interface: String,
        on: bool,
    },
    NoDefaultRouter {
        interface: String,
    },
    Dhcp(Asking),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Asking {
    pub interface: String,
    pub family: Family,
    /// The user's. They last as long as a lease does.
    pub routes: Vec<Route>,
    pub ignored: Ignored,
}

/// Each part is a number, an address, a kernel's word or an interface's name, and none of them can hold a space.
pub fn words(command: &str) -> Vec<String> {
    command.split_whitespace().map(str::to_owned).collect()
}

pub fn plan(data: Option<&NetworkData>, ports: &[Port]) -> Vec<Step> {
    let ports: Vec<&Port> = ports.iter().filter(|port| port.named).collect();
    let mut plan = Plan::default();
    if let Some(data) = data {
        for link in &data.links {
            plan.link(data, link, &ports);
        }
    }
    // Ports that the settings leave out get no address, but must be up to show their speed and their switch.
    for port in ports {
        if !plan.names.values().any(|name| *name == port.name) {
            plan.up(&port.name, data.is_none());
        }
        if data.is_none() && port.carrier {
            let ask = |family| Asking {
                interface: port.name.clone(),
                family,
                routes: Vec::new(),
                ignored: Ignored::default(),
            };
            plan.steps.extend([Family::V4, Family::V6].map(ask).map(Step::Dhcp));
        }
    }
    plan.steps
}

/// The MACs and names that the settings have and no port does.
pub fn missing(data: &NetworkData, ports: &[Port]) -> Vec<String> {
    let ports = Vec::from_iter(ports);
    let absent = |link: &Link| match link.kind {
        _ if port_of(link, &ports).is_some() => None,
        LinkKind::Physical { mac } => Some(mac.to_string()),
        LinkKind::Named => Some(link.id.clone()),
        _ => None,
    };
    data.links.iter().filter_map(absent).collect()
}

fn port_of<'a>(link: &Link, ports: &[&'a Port]) -> Option<&'a Port> {
    // Whether a name ends in the number of its switch port, as ens1f0np0 does, depends on the kernel's version.
    let is_longer = |long: &str, short: &str| {
        long.strip_prefix(short).and_then(|rest| rest.strip_prefix("np")).is_some_and(|port| port.parse::<u8>().is_ok())
    };
    let mut ports = ports.iter().copied();
    match link.kind {
        LinkKind::Physical { mac } => ports.find(|port| port.mac == Some(mac)),
        LinkKind::Named => {
            let alike = ports.clone().filter(|port| is_longer(&port.name, &link.id) || is_longer(&link.id, &port.name));
            let sole = <[_; 1]>::try_from(Vec::from_iter(alike)).ok().map(|[port]| port);
            ports.find(|port| port.name == link.id).or(sole)
        }
        _ => None,
    }
}

#[derive(Default)]
struct Plan<'a> {
    steps: Vec<Step>,
    /// The interface of each link that exists so far.
    names: HashMap<&'a str, String>,
}

impl<'a> Plan<'a> {
    fn ip(&mut self, command: &str) {
        self.steps.push(Step::Ip(words(command)));
    }

    fn up(&mut self, name: &str, slaac: bool) {
        self.steps.push(Step::Slaac { interface: name.to_owned(), on: slaac });
        self.ip(&format!("link set dev {name} up"));
    }

    fn link(&mut self, data: &NetworkData, link: &'a Link, ports: &[&Port]) {
        let lower: Vec<String> = link.kind.lower().iter().filter_map(|id| self.names.get(&**id).cloned()).collect();
        let mut earlier = data.links.iter().take_while(|other| other.id != link.id);
        let name = match (&link.kind, lower.first()) {
            (LinkKind::Physical { .. } | LinkKind::Named, _) => match port_of(link, ports) {
                Some(port) => port.name.clone(),
                None => return,
            },
            (_, None) => return,
            (LinkKind::Bond(bond), Some(_)) => {
                let name = format!("bond{}", earlier.filter(|other| is_bond(other)).count());
                self.bond(&name, bond, &lower);
                name
            }
            (LinkKind::Vlan { tag, mac, .. }, Some(parent)) => {
                let same_tag = |other: &&Link| matches!(other.kind, LinkKind::Vlan { tag: same, .. } if same == *tag);
                let name = match earlier.by_ref().filter(same_tag).count() {
                    0 => format!("vlan{tag}"),
                    count => format!("vlan{tag}-{count}"),
                };
                self.ip(&format!("link add link {parent} name {name} {} type vlan id {tag}", option("address", mac)));
                name
            }
        };
        self.names.insert(&link.id, name.clone());
        // A bond brings its members up, and gives them its MTU.
        if !data.links.iter().any(|upper| is_bond(upper) && upper.kind.lower().contains(&link.id)) {
            if let Some(mtu) = mtu(data, link) {
                self.ip(&format!("link set dev {name} mtu {mtu}"));
            }
            self.networks(data, link, &name);
        }
    }

    fn bond(&mut self, name: &str, bond: &Bond, members: &[String]) {
        let Bond { mode, miimon, .. } = bond;
        let (address, hash) = (option("address", &bond.mac), option("xmit_hash_policy", &bond.hash_policy));
        let rate = option("lacp_rate", &bond.lacp_rate);
        self.ip(&format!("link add name {name} {address} type bond mode {mode} miimon {miimon} {hash} {rate}"));
        for member in members {
            self.ip(&format!("link set dev {member} down"));
            self.ip(&format!("link set dev {member} master {name}"));
        }
        if let Some(primary) = bond.primary.as_deref().and_then(|id| self.names.get(id)) {
            self.ip(&format!("link set dev {name} type bond primary {primary}"));
        }
    }

    fn networks(&mut self, data: &NetworkData, link: &Link, name: &str) {
        let networks = || data.networks.iter().enumerate().filter(|(_, network)| network.link == link.id);
        let listening =
            networks().find(|(_, network)| matches!(network.addressing, Addressing::Slaac | Addressing::Dhcp6));
        // The kernel takes no other route from an advertisement unless it is told to.
        if listening.is_some_and(|(_, network)| network.ignored.default_route) {
            self.steps.push(Step::NoDefaultRouter { interface: name.to_owned() });
        }
        self.up(name, listening.is_some());
        let mut subnets = Vec::new();
        for (_, network) in networks() {
            if let Addressing::Static(cidr) = network.addressing {
                self.ip(&format!("address replace {cidr} dev {name}"));
                subnets.push(cidr);
            }
        }
        for (position, network) in networks().filter(|(_, network)| network.addressing != Addressing::Dhcp4) {
            for Route { to, gateway, metric } in &network.routes {
                let is_near = |gateway: IpAddr| {
                    subnets.iter().any(|subnet| subnet.contains(gateway))
                        || matches!(gateway, IpAddr::V6(gateway) if gateway.is_unicast_link_local())
                };
                let onlink = if gateway.is_none_or(is_near) { "" } else { "onlink" };
                let metric = metric.unwrap_or(FIRST_METRIC.saturating_add(position as u32));
                self.ip(&format!("route replace {to} {} dev {name} metric {metric} {onlink}", option("via", gateway)));
            }
        }
        for way in [Addressing::Dhcp4, Addressing::Dhcp6] {
            let leased = || networks().map(|(_, network)| network).filter(|network| network.addressing == way);
            // An IPv6 route needs no address, so it has been set above.
            let routes = leased().filter(|_| way == Addressing::Dhcp4).flat_map(|network| network.routes.clone());
            let (interface, family, routes) = (name.to_owned(), way.family(), routes.collect());
            let ask = |first: &Network| Step::Dhcp(Asking { interface, family, routes, ignored: first.ignored });
            self.steps.extend(leased().next().map(ask));
        }
    }
}

fn is_bond(link: &Link) -> bool {
    matches!(link.kind, LinkKind::Bond(_))
}

/// A link that names no MTU must still carry the jumbo frames of the VLANs on it.
fn mtu(data: &NetworkData, link: &Link) -> Option<u16> {
    let later = data.links.iter().skip_while(|other| other.id != link.id).skip(1);
    let upper = later.filter(|upper| upper.kind.lower().contains(&link.id));
    link.mtu.or_else(|| upper.filter_map(|upper| mtu(data, upper)).max().filter(|mtu| *mtu > USUAL_MTU))
}

pub fn option(word: &str, value: &Option<impl std::fmt::Display>) -> String {
    value.as_ref().map(|value| format!("{word} {value}")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::network::{nmstate, parse};

    const BONDED: &str = "
links:
- {id: '-x; y', type: vlan, vlan_link: both, vlan_id: 30, vlan_mac_address: '02:00:00:00:00:30', mtu: 9000}
- {id: both, type: bond, bond_links: [a, b], bond_mode: 802.3ad, bond_xmit_hash_policy: layer3+4}
- {id: a, type: phy, ethernet_mac_address: '3c:fd:fe:00:00:01'}
- {id: b, type: phy, ethernet_mac_address: '3c:fd:fe:00:00:02'}
networks:
- {type: ipv4, link: '-x; y', ip_address: 192.0.2.10/24, gateway: 192.0.2.1,
   routes: [{network: 203.0.113.0/24, gateway: 198.51.100.1, metric: 5}, {network: 198.51.100.0/24}]}
- {type: ipv6, link: '-x; y', ip_address: '2001:db8::a/64', gateway: 'fe80::1'}
- {type: ipv4_dhcp, link: both, routes: [{network: 10.0.0.0/8, gateway: 10.0.0.1}]}
- {type: ipv6_slaac, link: both}
";

    fn port(number: u32) -> Port {
        let mac = format!("3c:fd:fe:00:00:0{number}").parse().ok();
        Port { name: format!("eno{number}"), mac, named: true, carrier: true, ..Port::default() }
    }

    fn steps(settings: Option<&str>, ports: &[Port]) -> Vec<String> {
        steps_of(settings.map(|text| parse(text.as_bytes()).unwrap()), ports)
    }

    fn steps_of(data: Option<NetworkData>, ports: &[Port]) -> Vec<String> {
        let line = |step| match step {
            Step::Ip(arguments) => arguments.join(" "),
            Step::NoDefaultRouter { interface } => format!("no default router on {interface}"),
            Step::Slaac { interface, on } => format!("slaac {interface} {on}"),
            Step::Dhcp(Asking { interface, family, routes, ignored }) => {
                let (six, dns) =
                    (if family == Family::V6 { "6" } else { "" }, if ignored.dns { ", no DNS" } else { "" });
                format!("dhcp{six} {interface} with {} routes{dns}", routes.len())
            }
        };
        plan(data.as_ref(), ports).into_iter().map(line).collect()
    }

    #[test]
    fn without_settings_every_port_with_a_carrier_asks_for_a_lease() {
        let ports = [Port { carrier: false, ..port(1) }, port(2), Port { named: false, ..port(3) }];
        let expected = [
            "slaac eno1 true",
            "link set dev eno1 up",
            "slaac eno2 true",
            "link set dev eno2 up",
            "dhcp eno2 with 0 routes",
            "dhcp6 eno2 with 0 routes",
        ];
        assert_eq!(steps(None, &ports), expected);
    }

    #[test]
    fn a_vlan_on_a_bond_is_built_from_the_bottom() {
        let expected = [
            "link add name bond0 type bond mode 802.3ad miimon 100 xmit_hash_policy layer3+4",
            "link set dev eno1 down",
            "link set dev eno1 master bond0",
            "link set dev eno2 down",
            "link set dev eno2 master bond0",
            "link set dev bond0 mtu 9000",
            "slaac bond0 true",
            "link set dev bond0 up",
            "dhcp bond0 with 1 routes",
            "link add link bond0 name vlan30 address 02:00:00:00:00:30 type vlan id 30",
            "link set dev vlan30 mtu 9000",
            "slaac vlan30 false",
            "link set dev vlan30 up",
            "address replace 192.0.2.10/24 dev vlan30",
            "address replace 2001:db8::a/64 dev vlan30",
            "route replace 203.0.113.0/24 via 198.51.100.1 dev vlan30 metric 5 onlink",
            "route replace 198.51.100.0/24 dev vlan30 metric 100",
            "route replace 0.0.0.0/0 via 192.0.2.1 dev vlan30 metric 100",
            "route replace ::/0 via fe80::1 dev vlan30 metric 101",
            "slaac eno3 false",
            "link set dev eno3 up",
        ];
        assert_eq!(steps(Some(BONDED), &[port(1), port(2), port(3)]), expected);
    }

    #[test]
    fn nmstate_finds_its_nics_by_mac_or_by_a_name_that_another_kernel_may_spell_longer() {
        let data = nmstate::parse(include_bytes!("../../../../test-fixtures/nmstate.yaml")).unwrap();
        let ports = [Port { name: "enp1s0".into(), ..port(1) }, Port { name: "eno2np1".into(), ..port(2) }];
        assert_eq!(missing(&data, &ports), ["eno3"]);
        let expected = [
            "link add name bond0 type bond mode active-backup miimon 140",
            "link set dev enp1s0 down",
            "link set dev enp1s0 master bond0",
            "link set dev eno2np1 down",
            "link set dev eno2np1 master bond0",
            "link set dev bond0 type bond primary eno2np1",
            "link set dev bond0 mtu 9000",
            "slaac bond0 true",
            "link set dev bond0 up",
            "dhcp bond0 with 0 routes, no DNS",
            "dhcp6 bond0 with 0 routes",
            "link add link bond0 name vlan30 type vlan id 30",
            "slaac vlan30 false",
            "link set dev vlan30 up",
            "address replace 192.0.2.10/24 dev vlan30",
            "address replace 2001:db8::a/64 dev vlan30",
            "route replace 0.0.0.0/0 via 192.0.2.1 dev vlan30 metric 103",
            "route replace ::/0 via fe80::1 dev vlan30 metric 5",
        ];
        assert_eq!(steps_of(Some(data), &ports), expected);
    }

    #[test]
    fn a_late_port_only_adds_its_own_steps() {
        assert_eq!(steps(Some(BONDED), &[]), [""; 0]);
        let (early, mut all) = (steps(Some(BONDED), &[port(2)]), steps(Some(BONDED), &[port(1), port(2)]));
        all.retain(|step| !step.contains("eno1"));
        assert_eq!(early, all);
        assert_eq!(missing(&parse(BONDED.as_bytes()).unwrap(), &[port(2)]), ["3c:fd:fe:00:00:01"]);
    }

    #[test]
    fn one_tag_on_two_ports_makes_two_interfaces() {
        let settings = "
links:
- {id: a, type: phy, ethernet_mac_address: '3c:fd:fe:00:00:01'}
- {id: b, type: phy, ethernet_mac_address: '3c:fd:fe:00:00:02'}
- {id: va, type: vlan, vlan_link: a, vlan_id: 7}
- {id: vb, type: vlan, vlan_link: b, vlan_id: 7}
networks: [{type: ipv4_dhcp, link: vb}]";
        let mut steps = steps(Some(settings), &[port(1), port(2)]);
        steps.retain(|step| step.starts_with("link add") || step.starts_with("dhcp"));
        let expected = [
            "link add link eno1 name vlan7 type vlan id 7",
            "link add link eno2 name vlan7-1 type vlan id 7",
            "dhcp vlan7-1 with 0 routes",
        ];
        assert_eq!(steps, expected);
    }
}
