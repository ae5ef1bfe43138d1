//! What a machine is called, in one spelling.

use std::{collections::BTreeSet, fmt, net::IpAddr};

use super::some_of;
use crate::api::{dns_name, ip_address};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Identity {
    pub ips: BTreeSet<IpAddr>,
    pub names: BTreeSet<String>,
}

impl Identity {
    /// What is neither an address nor a name is left out, and so is the name that every machine has.
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut identity = Self::default();
        for text in texts {
            identity.ips.extend(ip_address(text));
            identity.names.extend(dns_name(text).filter(|name| first_label(name) != "localhost"));
        }
        identity
    }

    pub fn add(&mut self, other: &Self) {
        self.ips.extend(&other.ips);
        self.names.extend(other.names.iter().cloned());
    }

    pub fn is_empty(&self) -> bool {
        self.ips.is_empty() && self.names.is_empty()
    }

    pub fn short_names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|name| first_label(name))
    }

    /// Both have a full name, and none is the same: `node.a.example` is not `node.b.example`.
    pub fn is_in_another_domain_than(&self, other: &Self) -> bool {
        let full = |identity: &Self| identity.names.iter().any(|name| name.contains('.'));
        full(self) && full(other) && !self.names.intersection(&other.names).any(|name| name.contains('.'))
    }

    pub fn has_other_ips_than(&self, other: &Self) -> bool {
        !self.ips.is_empty() && !other.ips.is_empty() && self.ips.is_disjoint(&other.ips)
    }
}

fn first_label(name: &str) -> &str {
    name.split_once('.').map_or(name, |(first, _)| first)
}

impl fmt::Display for Identity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&some_of(self.names.iter().cloned().chain(self.ips.iter().map(IpAddr::to_string))))
    }
}
