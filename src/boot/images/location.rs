//! A server and a path on it, as mirror rules and pull Secrets name them. No I/O.

use std::{fmt, net::IpAddr};

use url::{Host, Url};

pub const DOCKER_HUB: &str = "docker.io";
const DOCKER_HUB_API: &str = "registry-1.docker.io";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// In one spelling, and with brackets if it is IPv6.
    pub host: String,
    port: Option<u16>,
    /// Empty, or beginning with a slash.
    pub path: String,
}

/// A location and all that is under it, or every host of a domain.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    Under(Location),
    /// With its first dot.
    Domain(String),
}

impl Location {
    /// `host[:port][/path]`.
    pub fn parse(text: &str) -> Option<Self> {
        let stray = |c: char| c.is_whitespace() || c.is_control() || "@?#*\\".contains(c);
        // A scheme with no default port, so that none is dropped.
        let url =
            Url::parse(&format!("oci://{text}")).ok().filter(|_| !text.contains(stray) && !text.contains("://"))?;
        let host = Host::parse(url.host_str()?).ok()?.to_string();
        // Without its final dots it may be no name, or an IP address.
        let host = Host::parse(&usual_name(&host)).ok()?.to_string();
        Some(Self { host, port: url.port(), path: url.path().trim_end_matches('/').to_owned() })
    }

    pub fn of(url: &Url) -> Self {
        // Servers read a doubled slash as one, so it must not lead past a rule.
        let mut path: Vec<char> = url.path().chars().collect();
        path.dedup_by(|one, next| (*one, *next) == ('/', '/'));
        Self { host: usual_name(url.host_str().unwrap_or_default()), port: url.port(), path: String::from_iter(path) }
    }

    pub fn with_path(&self, path: String) -> Self {
        Self { path, ..self.clone() }
    }

    pub fn url(&self, scheme: &str) -> Option<Url> {
        let host = if self.host == DOCKER_HUB { DOCKER_HUB_API } else { &self.host };
        Url::parse(&format!("{scheme}://{}", Self { host: host.to_owned(), ..self.clone() })).ok()
    }

    pub fn is_on_server_of(&self, other: &Self) -> bool {
        self.host == other.host && self.unusual_port() == other.unusual_port()
    }

    pub fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }

    /// A rule names no scheme, so it cannot tell the usual ports apart.
    fn unusual_port(&self) -> Option<u16> {
        self.port.filter(|port| !matches!(port, 80 | 443))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        write!(formatter, "{}{port}{}", self.host, self.path)
    }
}

impl Scope {
    /// A location, or `*.domain`.
    pub fn parse(text: &str) -> Option<Self> {
        let Some(domain) = text.strip_prefix("*.") else { return Location::parse(text).map(Self::Under) };
        let domain = Location::parse(domain).filter(|domain| domain.port.is_none() && domain.path.is_empty())?;
        Some(Self::Domain(format!(".{}", domain.host)))
    }

    /// What is left of the path of a location that is in this scope.
    pub fn rest<'a>(&self, location: &'a Location) -> Option<&'a str> {
        match self {
            Self::Domain(domain) => location.host.ends_with(domain).then_some(location.path.as_str()),
            Self::Under(top) => location
                .path
                .strip_prefix(&top.path)
                .filter(|rest| top.is_on_server_of(location) && (rest.is_empty() || rest.starts_with('/'))),
        }
    }

    /// Of two scopes that hold the same location, the narrower has the greater.
    pub fn precision(&self) -> (bool, usize) {
        match self {
            Self::Domain(domain) => (false, domain.len()),
            Self::Under(top) => (true, top.path.len()),
        }
    }
}

/// Splits `http://` or `https://` off.
pub fn split_scheme(text: &str) -> (Option<&'static str>, &str) {
    let found = ["http", "https"].into_iter().find_map(|s| Some((Some(s), text.strip_prefix(s)?.strip_prefix("://")?)));
    found.unwrap_or((None, text))
}

fn usual_name(host: &str) -> String {
    match host.trim_end_matches('.') {
        "index.docker.io" | DOCKER_HUB_API => DOCKER_HUB.to_owned(),
        other => other.to_owned(),
    }
}
