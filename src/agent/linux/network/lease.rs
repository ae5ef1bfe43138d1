//! A DHCP lease, from udhcpc's or dhclient's words to `ip`'s. No I/O. Only what parses as an address or a name gets through.

use std::net::IpAddr;

use super::plan::{Asking, option, words};
use crate::protocol::network::{Cidr, Ignored, Route, is_a_host};

/// Hands each event to the agent through the client's standard output. No variable can hold the separator.
pub const HOOK: &str = r#"#!/bin/sh
if [ -n "$reason" ]; then
  set -- "$reason"
  ip=$new_ip6_address dns=$new_dhcp6_name_servers search=$new_dhcp6_domain_search
fi
printf '%s\0' "$1" "$ip" "$mask" "$router" "$staticroutes" "$mtu" "$dns" "$search $domain" "$hostname"
"#;
pub const FIELDS: usize = 9;
/// What the hook prints.
pub type Event = [String; FIELDS];

const MAX_ROUTES: usize = 64;
/// What the resolver reads.
const MAX_NAME_SERVERS: usize = 3;
const MAX_SEARCH_DOMAINS: usize = 6;

#[derive(Clone, Debug, PartialEq)]
pub struct Lease {
    pub address: Cidr,
    pub routes: Vec<Route>,
    /// Only if smaller than usual: a larger one is never needed to get through.
    pub mtu: Option<u16>,
    pub dns: Vec<IpAddr>,
    pub search: Vec<String>,
    pub hostname: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Change {
    Bound(Lease),
    Lost,
}

pub fn change(event: &Event) -> Option<Change> {
    let [kind, ip, mask, routers, classless, mtu, dns, search, name] = event;
    match kind.as_str() {
        "bound" | "renew" | "BOUND6" | "RENEW6" | "REBIND6" => {}
        "deconfig" | "EXPIRE6" | "RELEASE6" | "STOP6" => return Some(Change::Lost),
        _ => return None,
    }
    let ip = host(ip)?;
    let usual = if ip.is_ipv4() { "24" } else { "128" };
    let address = Cidr::new(ip, if mask.is_empty() { usual } else { mask })?;
    let classless: Vec<&str> = classless.split_whitespace().collect();
    let mut routes: Vec<Route> = classless.as_chunks().0.iter().filter_map(route).take(MAX_ROUTES).collect();
    if routes.iter().all(|route| route.to.prefix > 0) {
        let router = routers.split_whitespace().find_map(host);
        routes.extend(router.map(|router| Route { to: Cidr::everywhere(router), gateway: Some(router), metric: None }));
    }
    Some(Change::Bound(Lease {
        address,
        routes,
        mtu: mtu.parse().ok().filter(|mtu| (1280..1500).contains(mtu)),
        dns: dns.split_whitespace().filter_map(host).collect(),
        search: search.split_whitespace().filter_map(hostname).collect(),
        hostname: hostname(name),
    }))
}

fn host(text: &str) -> Option<IpAddr> {
    let reserved = |address: &IpAddr| matches!(address, IpAddr::V4(address) if address.octets() >= [240, 0, 0, 0]);
    text.parse().ok().filter(|address| is_a_host(*address) && !reserved(address))
}

fn route([to, gateway]: &[&str; 2]) -> Option<Route> {
    let (network, prefix) = to.split_once('/')?;
    let to = Cidr::new(IpAddr::V4(network.parse().ok()?), prefix)?.network();
    let gateway = if *gateway == "0.0.0.0" { None } else { Some(host(gateway)?) };
    Some(Route { to, gateway, metric: None })
}

/// A name that says something about this machine. udhcpc puts `bad` in the place of one that it dislikes.
pub fn hostname(text: &str) -> Option<String> {
    let name = text.trim().trim_end_matches('.');
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && !label.starts_with('-')
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    let is_local = name.split('.').next().is_some_and(|label| label.eq_ignore_ascii_case("localhost"));
    let sound = name.len() <= 253 && name.split('.').all(is_label) && name.parse::<IpAddr>().is_err();
    (sound && !is_local && name != "bad").then(|| name.to_owned())
}

impl Lease {
    pub fn as_asked(&self, asking: &Asking) -> Self {
        let Ignored { dns, default_route, other_routes } = asking.ignored;
        let kept = self.routes.iter().filter(|route| if route.to.prefix == 0 { !default_route } else { !other_routes });
        let lease = Self { routes: kept.chain(&asking.routes).cloned().collect(), ..self.clone() };
        if dns { Self { dns: Vec::new(), search: Vec::new(), ..lease } } else { lease }
    }

    /// `rank` is its metric in the main table, and the number of a table that holds its routes alone.
    pub fn commands(&self, interface: &str, rank: u32) -> Vec<Vec<String>> {
        let (cidr, source) = (self.address, self.address.address);
        let mut commands = Vec::from_iter(self.mtu.map(|mtu| format!("link set dev {interface} mtu {mtu}")));
        commands.push(format!("address replace {cidr} dev {interface} noprefixroute"));
        let subnet = Route { to: cidr.network(), gateway: None, metric: None };
        for Route { to, gateway, metric } in [&subnet].into_iter().chain(&self.routes) {
            // The router may lie outside the subnet, as it does with a /32.
            let via = if gateway.is_some() { option("via", gateway) + " onlink" } else { String::new() };
            let route =
                format!("route replace {to} {via} dev {interface} src {source} metric {}", metric.unwrap_or(rank));
            commands.extend([route.clone(), format!("{route} table {rank}")]);
        }
        commands.iter().map(|command| words(command)).collect()
    }
}

pub fn resolv_conf(fixed: &[IpAddr], search: &[String], leases: &[&Lease]) -> String {
    // One from each lease before a second from any: some may be on networks that know nothing of the controller.
    let leased = (0..MAX_NAME_SERVERS).flat_map(|place| leases.iter().filter_map(move |lease| lease.dns.get(place)));
    let servers = distinct(fixed.iter().chain(leased), MAX_NAME_SERVERS);
    let domains = distinct(
        search.iter().chain(leases.iter().flat_map(|lease| &lease.search)).map(String::as_str),
        MAX_SEARCH_DOMAINS,
    );
    let mut lines: Vec<String> = servers.iter().map(|server| format!("nameserver {server}\n")).collect();
    lines.extend((!domains.is_empty()).then(|| format!("search {}\n", domains.join(" "))));
    lines.concat() + "options timeout:2\n"
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>, limit: usize) -> Vec<T> {
    items.fold(Vec::new(), |mut kept, item| {
        if kept.len() < limit && !kept.contains(&item) {
            kept.push(item);
        }
        kept
    })
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn through_the_hook(kind: &str, variables: &[(&str, &str)]) -> Option<Change> {
        let mut shell = Command::new("/bin/sh");
        let output = shell.env_clear().envs(variables.iter().copied()).args(["-c", HOOK, "hook", kind]).output();
        let text = String::from_utf8(output.unwrap().stdout).unwrap();
        change(&text.split_terminator('\0').map(str::to_owned).collect::<Vec<_>>().try_into().unwrap())
    }

    fn lease(variables: &[(&str, &str)]) -> Lease {
        match through_the_hook("bound", &[&[("ip", "192.0.2.10"), ("mask", "25")], variables].concat()) {
            Some(Change::Bound(lease)) => lease,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_lease_becomes_an_address_and_routes_in_two_tables() {
        let lease =
            lease(&[("router", "192.0.2.1 192.0.2.2"), ("staticroutes", "10.1.0.0/16 0.0.0.0"), ("mtu", "1450")]);
        let commands: Vec<String> = lease.commands("eno1", 1001).iter().map(|command| command.join(" ")).collect();
        let expected = [
            "link set dev eno1 mtu 1450",
            "address replace 192.0.2.10/25 dev eno1 noprefixroute",
            "route replace 192.0.2.0/25 dev eno1 src 192.0.2.10 metric 1001",
            "route replace 192.0.2.0/25 dev eno1 src 192.0.2.10 metric 1001 table 1001",
            "route replace 10.1.0.0/16 dev eno1 src 192.0.2.10 metric 1001",
            "route replace 10.1.0.0/16 dev eno1 src 192.0.2.10 metric 1001 table 1001",
            "route replace 0.0.0.0/0 via 192.0.2.1 onlink dev eno1 src 192.0.2.10 metric 1001",
            "route replace 0.0.0.0/0 via 192.0.2.1 onlink dev eno1 src 192.0.2.10 metric 1001 table 1001",
        ];
        assert_eq!(commands, expected);
    }

    #[test]
    fn dhclient_speaks_through_the_same_hook() {
        let mut variables = [
            ("reason", "BOUND6"),
            ("new_ip6_address", "2001:db8::1c"),
            ("new_dhcp6_name_servers", "2001:db8::53 ::1"),
            ("new_dhcp6_domain_search", "a.example."),
        ];
        let Some(Change::Bound(lease)) = through_the_hook("", &variables) else { panic!("no lease") };
        assert_eq!((lease.address.to_string(), lease.routes.len()), ("2001:db8::1c/128".into(), 0));
        assert_eq!(resolv_conf(&[], &[], &[&lease]), "nameserver 2001:db8::53\nsearch a.example\noptions timeout:2\n");
        variables[0].1 = "EXPIRE6";
        assert_eq!(through_the_hook("", &variables), Some(Change::Lost));
    }

    #[test]
    fn routes_that_the_settings_ignore_are_dropped() {
        let lease = lease(&[("router", "192.0.2.1"), ("staticroutes", "10.1.0.0/16 192.0.2.9")]);
        for (default_route, other_routes, kept) in
            [(false, false, &[16, 0][..]), (true, false, &[16]), (true, true, &[])]
        {
            let (family, ignored) =
                (crate::protocol::network::Family::V4, Ignored { dns: false, default_route, other_routes });
            let routes = lease.as_asked(&Asking { interface: "a".into(), family, routes: Vec::new(), ignored }).routes;
            assert_eq!(Vec::from_iter(routes.iter().map(|route| route.to.prefix)), kept);
        }
    }

    #[test]
    fn a_classless_default_route_replaces_the_router() {
        let routes = lease(&[("router", "192.0.2.1"), ("staticroutes", "0.0.0.0/0 192.0.2.9")]).routes;
        assert_eq!(routes.iter().map(|route| route.gateway).collect::<Vec<_>>(), [host("192.0.2.9")]);
    }

    #[test]
    fn what_is_no_address_or_name_is_dropped() {
        let odd = "$(id) `id`;\n-x\\0 %s";
        let variables =
            ["router", "staticroutes", "mtu", "dns", "search", "domain", "hostname"].map(|name| (name, odd));
        assert_eq!(lease(&variables), lease(&[]));
        assert_eq!(through_the_hook("bound", &[("ip", odd)]), None);
        assert_eq!(through_the_hook("renew", &[("ip", "127.0.0.1")]), None);
        assert_eq!(through_the_hook("leasefail", &[]), None);
        assert_eq!(through_the_hook("deconfig", &[]), Some(Change::Lost));
    }

    #[test]
    fn a_hostname_must_name_the_machine() {
        assert_eq!(lease(&[("hostname", "worker-0.example.")]).hostname.unwrap(), "worker-0.example");
        for text in ["", "localhost", "LOCALHOST.localdomain", "bad", "192.0.2.10", "a..b", "a b", &"a".repeat(64)] {
            assert_eq!(hostname(text), None, "{text}");
        }
    }

    #[test]
    fn the_resolver_hears_of_every_network() {
        let first =
            lease(&[("dns", "192.0.2.53 192.0.2.54 192.0.2.55"), ("search", "a.example"), ("domain", "a.example")]);
        let second = lease(&[("dns", "198.51.100.53"), ("domain", "b.example")]);
        assert_eq!(
            resolv_conf(&["2001:db8::53".parse().unwrap()], &["c.example".into()], &[&first, &second]),
            "nameserver 2001:db8::53\nnameserver 192.0.2.53\nnameserver 198.51.100.53\n\
             search c.example a.example b.example\noptions timeout:2\n"
        );
    }

    #[test]
    fn fuzz_leases() {
        let samples = [
            "bound|192.0.2.9|24|192.0.2.1|198.51.100.0/24 192.0.2.2|1400|192.0.2.53|a.test b.test|node-1",
            "BOUND6|2001:db8::9|||||2001:db8::53|a.test.|",
        ];
        crate::fuzz::text(&samples, |input| {
            let mut fields = input.split('|').map(str::to_owned);
            let Change::Bound(lease) = change(&std::array::from_fn(|_| fields.next().unwrap_or_default()))? else {
                return None;
            };
            let is_plain = |word: &str| !word.starts_with('-') && word.bytes().all(|byte| byte.is_ascii_graphic());
            assert!(lease.commands("eno1", 1).concat().iter().chain(&lease.hostname).all(|word| is_plain(word)));
            let resolver = resolv_conf(&[], &[], &[&lease]);
            assert!(resolver.lines().count() <= MAX_NAME_SERVERS + 2 && resolver.split([' ', '\n']).all(is_plain));
            Some(())
        });
    }
}
