//! The URLs at which one listener is reached, and which of them suits a peer. No I/O.

use std::{fmt, net::IpAddr};

use url::{Host, Url};

/// Origins, in the operator's order.
#[derive(Clone, Debug)]
pub struct Advertised {
    first: Url,
    others: Vec<Url>,
}

impl Advertised {
    /// `None` if there are none.
    pub fn new(urls: impl IntoIterator<Item = Url>) -> Option<Self> {
        let mut urls = urls.into_iter();
        Some(Self { first: urls.next()?, others: urls.collect() })
    }

    pub fn hosts(&self) -> impl Iterator<Item = &str> {
        self.all().filter_map(Url::host_str)
    }

    /// The best for a peer with these addresses, and then the others. None has a final slash.
    ///
    /// A peer may have addresses that we do not know of, so no URL is ruled out.
    pub fn for_peer(&self, addresses: &[IpAddr]) -> (String, Vec<String>) {
        let has_family = |v4| addresses.is_empty() || addresses.iter().any(|address| address.is_ipv4() == v4);
        let rank = |url: &&Url| match url.host() {
            Some(Host::Ipv4(_)) if !has_family(true) => 2,
            Some(Host::Ipv6(_)) if !has_family(false) => 2,
            Some(Host::Domain(_)) if !addresses.is_empty() => 1,
            _ => 0,
        };
        let best = self.all().min_by_key(rank).unwrap_or(&self.first);
        let origin = |url: &Url| url.origin().ascii_serialization();
        (origin(best), self.all().filter(|url| *url != best).map(origin).collect())
    }

    fn all(&self) -> impl Iterator<Item = &Url> {
        [&self.first].into_iter().chain(&self.others)
    }
}

impl fmt::Display for Advertised {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.all().map(Url::as_str).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_peer_gets_its_own_family_else_a_name_else_the_first() {
        let (v4, v6, name) = ("https://192.0.2.1:8444", "https://[2001:db8::1]:8444", "https://boot.test");
        for (urls, peer, best) in [
            (&[v4, v6][..], "2001:db8::9", v6),
            (&[v6, v4], "192.0.2.9", v4),
            (&[v6, v4], "192.0.2.9 2001:db8::9", v6),
            (&[name, v4], "192.0.2.9", v4),
            (&[v4, name], "2001:db8::9", name),
            (&[name, v4], "", name),
            (&[v4], "2001:db8::9", v4),
        ] {
            let advertised = Advertised::new(urls.iter().map(|url| url.parse().unwrap())).unwrap();
            let peer: Vec<_> = peer.split_whitespace().map(|address| address.parse().unwrap()).collect();
            let others = urls.iter().filter(|url| **url != best).map(|url| url.to_string()).collect();
            assert_eq!(advertised.for_peer(&peer), (best.to_owned(), others), "{urls:?} {peer:?}");
        }
    }
}
