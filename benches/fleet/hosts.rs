//! The fleet's hosts, which are numbered from 1, and their manifests.

use std::net::Ipv4Addr;

use rackwright::lab::Hardware;
use serde_json::{Value, json};

pub const MOST: u32 = 60_000;
pub const NAMESPACE: &str = "fleet";
pub const USERNAME: &str = "admin";
pub const PASSWORD: &str = "password";
pub const SYSTEM: &str = "/redfish/v1/Systems/1";
const HOST: &str = "host-";
/// Sorts after `HOST`, so that a duplicate also loses to an original that was created in the same second.
const TWIN: &str = "twin-";
const DIGITS: usize = 5;

/// The host that an object belongs to.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Host(u32),
    Twin,
}

impl Owner {
    /// By the first host's name in `text`.
    pub fn named_in(text: &str) -> Option<Self> {
        let number = |prefix: &str| {
            let after = |(at, _): (usize, &str)| Some((at, text[at + prefix.len()..].get(..DIGITS)?.parse().ok()?));
            text.match_indices(prefix).find_map(after)
        };
        let host = number(HOST).map(|(at, n)| (at, Self::Host(n)));
        let twin = number(TWIN).map(|(at, _)| (at, Self::Twin));
        host.into_iter().chain(twin).min_by_key(|(at, _)| *at).map(|(_, owner)| owner)
    }
}

/// One in fifty, and one even in a small trial.
pub fn hangs(n: u32) -> bool {
    n % 50 == 10
}

pub fn healthy(size: u32) -> usize {
    (1..=size).filter(|n| !hangs(*n)).count()
}

pub fn ip(n: u32) -> Ipv4Addr {
    Ipv4Addr::new(127, 77, (n / 250).try_into().unwrap(), (n % 250 + 1).try_into().unwrap())
}

pub fn name(n: u32) -> String {
    format!("{HOST}{n:0DIGITS$}")
}

pub fn twin_name(n: u32) -> String {
    format!("{TWIN}{n:0DIGITS$}")
}

pub fn secret_name(n: u32, shared: bool) -> String {
    if shared { "bmc".into() } else { format!("{}-bmc", name(n)) }
}

pub fn secret(name: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": { "name": name },
        "stringData": { "username": USERNAME, "password": PASSWORD },
    })
}

/// A host for server `n`, whose BMC is at `authority`.
pub fn manifest(name: &str, n: u32, authority: &str, secret: &str) -> Value {
    json!({
        "apiVersion": "metal3.io/v1alpha1",
        "kind": "BareMetalHost",
        "metadata": { "name": name },
        "spec": {
            "online": false,
            "inspectionMode": "fast",
            "bootMACAddress": Hardware::numbered(n).macs[0],
            "bmc": { "address": format!("redfish-virtualmedia://{authority}{SYSTEM}"), "credentialsName": secret },
        },
    })
}
