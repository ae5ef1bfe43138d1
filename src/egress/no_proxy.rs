//! `NO_PROXY`: the servers that are reached directly. No name is looked up, so a network matches only a URL with an
//! address in it.

use std::net::IpAddr;

use ipnet::IpNet;
use url::{Host, Url};

#[derive(Clone, Debug, Default)]
pub struct NoProxy {
    rules: Vec<Rule>,
    /// Other programs read the variable too, so an entry that means nothing to us is no reason not to run.
    pub ignored: Vec<String>,
}

#[derive(Clone, Debug)]
struct Rule {
    hosts: Hosts,
    port: Option<u16>,
}

#[derive(Clone, Debug)]
enum Hosts {
    All,
    Network(IpNet),
    /// A name and all under it.
    Domain(String),
}

impl NoProxy {
    pub fn parse(list: &str) -> Self {
        let mut parsed = Self::default();
        for entry in list.split(|c: char| c == ',' || c.is_whitespace()).filter(|entry| !entry.is_empty()) {
            match Rule::parse(entry) {
                Some(rule) => parsed.rules.push(rule),
                None => parsed.ignored.push(entry.to_owned()),
            }
        }
        parsed
    }

    pub fn matches(&self, url: &Url) -> bool {
        let Some(host) = url.host() else { return false };
        let on_port = |rule: &&Rule| rule.port.is_none() || rule.port == url.port_or_known_default();
        self.rules.iter().filter(on_port).any(|rule| rule.hosts.include(&host))
    }
}

impl Rule {
    fn parse(entry: &str) -> Option<Self> {
        // First, because the end of an IPv6 address looks like a port.
        if let Some(hosts) = Hosts::parse(entry) {
            return Some(Self { hosts, port: None });
        }
        let (hosts, port) = entry.rsplit_once(':')?;
        Some(Self { hosts: Hosts::parse(hosts)?, port: Some(port.parse().ok()?) })
    }
}

impl Hosts {
    fn parse(text: &str) -> Option<Self> {
        if text == "*" {
            return Some(Self::All);
        }
        if let Some((address, rest)) = text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            return if rest.is_empty() || rest.starts_with('/') { network(&format!("{address}{rest}")) } else { None };
        }
        network(text).or_else(|| domain(text))
    }

    fn include(&self, host: &Host<&str>) -> bool {
        match (self, host) {
            (Self::All, _) => true,
            (Self::Network(network), Host::Ipv4(ip)) => network.contains(&IpAddr::V4(*ip)),
            (Self::Network(network), Host::Ipv6(ip)) => network.contains(&ip.to_canonical()),
            (Self::Domain(domain), Host::Domain(name)) => {
                let front = name.trim_end_matches('.').strip_suffix(domain.as_str());
                front.is_some_and(|front| front.is_empty() || front.ends_with('.'))
            }
            _ => false,
        }
    }
}

fn network(text: &str) -> Option<Hosts> {
    let single = || text.parse::<IpAddr>().ok().map(|ip| IpNet::from(ip.to_canonical()));
    text.parse::<IpNet>().ok().or_else(single).map(Hosts::Network)
}

fn domain(text: &str) -> Option<Hosts> {
    match Host::parse(text.strip_prefix("*.").unwrap_or(text).trim_matches('.')) {
        Ok(Host::Domain(name)) if is_plain_name(&name) => Some(Hosts::Domain(name)),
        _ => None,
    }
}

pub fn is_plain_name(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_entry_matches_its_own_and_no_neighbour() {
        let names = "http://example.com https://a.b.EXAMPLE.com.:8443/x";
        let not_names = "http://badexample.com http://example.com.evil.test http://com";
        for (list, direct, proxied) in [
            ("", "", "http://localhost http://127.0.0.1"),
            ("*", "http://a.test https://[::1]:1 http://192.0.2.1", ""),
            ("a.test,*", "http://b.test", ""),
            ("example.com", names, not_names),
            (".example.com", names, not_names),
            ("*.Example.COM.", names, not_names),
            ("bücher.test", "http://bücher.test http://xn--bcher-kva.test", "http://bucher.test"),
            (" a.test ,, b.test\tc.test,\r\n", "http://a.test http://b.test http://c.test", "http://d.test"),
            ("a.test:443", "https://a.test http://x.a.test:443", "http://a.test https://a.test:8443"),
            ("*:5000", "http://a.test:5000", "http://a.test"),
            ("192.0.2.1", "http://192.0.2.1:81 http://[::ffff:192.0.2.1]", "http://192.0.2.10"),
            ("192.0.2.1:81", "http://192.0.2.1:81", "http://192.0.2.1"),
            ("192.0.2.9/25", "http://192.0.2.0 http://192.0.2.127", "http://192.0.2.128 http://a.test"),
            ("192.0.2.0/24:81", "http://192.0.2.7:81", "http://192.0.2.7"),
            ("0.0.0.0/0", "http://192.0.2.1", "http://[fd00::1] http://a.test"),
            ("FD00:0::1:80", "http://[fd00::1:80]:81", "http://[fd00::1]:80"),
            ("[fd00::1]", "https://[fd00::1]", "https://[fd00::2]"),
            ("[fd00::1]:80", "http://[fd00::1]", "https://[fd00::1] http://[fd00::1:80]"),
            (
                "fd00::/64,[fd01::]/64,[fd02::/64]",
                "http://[fd00::9] http://[fd01::9] http://[fd02::9]",
                "http://[fd03::]",
            ),
        ] {
            let parsed = NoProxy::parse(list);
            assert!(parsed.ignored.is_empty(), "{list}");
            for (urls, expected) in [(direct, true), (proxied, false)] {
                for url in urls.split_whitespace() {
                    assert_eq!(parsed.matches(&url.parse().unwrap()), expected, "{url} with {list:?}");
                }
            }
        }
    }

    #[test]
    fn an_entry_that_is_not_understood_is_named_and_spoils_no_other() {
        let odd = ["192.0.*", "192.0.2.0/33", "http://b.test", "b.test:http", "b.test:99999", ".", "[::1", "<local>"];
        let parsed = NoProxy::parse(&format!("{},a.test", odd.join(",")));
        assert_eq!(parsed.ignored, odd);
        assert!(
            parsed.matches(&"http://a.test".parse().unwrap()) && !parsed.matches(&"http://b.test".parse().unwrap())
        );
    }

    #[test]
    fn fuzz_lists() {
        let urls = ["http://a.b.test/", "https://192.0.2.1/", "http://[2001:db8::1]:8443/"]
            .map(|url| Url::parse(url).unwrap());
        crate::fuzz::text(&["*.b.test:80, 192.0.2.0/24 [2001:db8::]/32,.other.test,2001:db8::1"], |list| {
            let whole = NoProxy::parse(list);
            for url in &urls {
                assert_eq!(whole.matches(url), list.split(',').any(|entry| NoProxy::parse(entry).matches(url)));
            }
            assert!(list.contains('*') || !whole.matches(&Url::parse("http://elsewhere.example/").unwrap()));
            whole.ignored.is_empty().then_some(())
        });
    }
}
