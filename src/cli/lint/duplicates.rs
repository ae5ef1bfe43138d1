//! Hosts that are one machine, as the controller's claims index would judge them once the manifests were applied.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use super::{
    field::Field,
    node::Node,
    report::{Code, Finding, Other, Place, Problem},
};
use crate::identity::{
    BmcHost, Key, ObjectName, Uid,
    claims::{Claims, Profile},
};

/// A second that no host in a cluster was created after.
const FAR_FUTURE: i64 = 100_000_000_000;

/// What is kept of a host's manifest.
pub struct WrittenHost {
    profile: Profile,
    file: Place,
    name_line: usize,
    mac_line: usize,
    address_line: usize,
}

struct Clash {
    refused: ObjectName,
    holder: ObjectName,
    key: Key,
}

/// The index names one key for each pair, and forgets the other keys of a refused host. So that all mistakes show in one
/// run, it is asked twice.
#[derive(Clone, Copy, PartialEq)]
enum Keys {
    Macs,
    Others,
}

impl WrittenHost {
    pub fn new(profile: Profile, file: &Place, manifest: &Node) -> Self {
        let [name_line, mac_line, address_line] = ["metadata.name", "spec.bootMACAddress", "spec.bmc.address"]
            .map(|field| manifest.line_of(&Field::of(field)));
        Self { profile, file: file.clone(), name_line, mac_line, address_line }
    }

    fn line_of(&self, key: &Key) -> usize {
        match key {
            Key::Mac(_) if self.profile.spec.contains(key) => self.mac_line,
            _ if key.is_endpoint() => self.address_line,
            _ => self.name_line,
        }
    }

    /// Such a pair is reported once, for its name.
    fn is_namesake_of(&self, other: &Self) -> bool {
        self.profile.name == other.profile.name && !self.profile.name.name.is_empty()
    }

    fn as_other(&self, line: usize) -> Other {
        Other::new(&self.profile.name, Some(self.file.at_line(line)))
    }

    fn finding(&self, problem: Problem, other: Other) -> Finding {
        Finding::new(&self.file, Some(&self.profile.name), &problem).shared_with(other)
    }
}

pub fn find(hosts: &[WrittenHost], existing: &[Profile]) -> Vec<Finding> {
    let stored: HashMap<&ObjectName, &Profile> = existing.iter().map(|host| (&host.name, host)).collect();
    let mut written: HashMap<ObjectName, &WrittenHost> = HashMap::new();
    let (mut findings, mut applied) = (Vec::new(), Vec::new());
    for (host, position) in hosts.iter().zip(0_i64..) {
        let mut name = host.profile.name.clone();
        let first = written.get(&name).copied();
        findings.extend(first.map(|first| defined_twice(host, first)));
        // The index needs a name for each, and a mistake in the name must hide none in the keys.
        if first.is_some() || name.name.is_empty() {
            name.name = format!("/{position}");
        }
        let profile = as_applied(&host.profile, stored.get(&name).copied(), position);
        applied.push(Profile { name: name.clone(), ..profile });
        written.insert(name, host);
    }
    // Winners first, so that few verdicts are overturned.
    applied.sort_by_key(|host| (host.holding.is_none(), host.created));
    for clash in [Keys::Macs, Keys::Others].into_iter().flat_map(|keys| clashes(existing, &applied, keys)) {
        let (host, other) = match (written.get(&clash.refused), written.get(&clash.holder)) {
            (Some(host), _) => (*host, &clash.holder),
            (None, Some(host)) => (*host, &clash.refused),
            (None, None) => continue,
        };
        let (spec, other) = match written.get(other) {
            Some(other) if host.is_namesake_of(other) => continue,
            Some(other) => (Some(&other.profile.spec), other.as_other(other.line_of(&clash.key))),
            None => (stored.get(other).map(|other| &other.spec), Other::new(other, None)),
        };
        findings.push(conflict(host, &clash.key, other, spec.is_some_and(|spec| spec.contains(&clash.key))));
    }
    findings
}

fn defined_twice(host: &WrittenHost, first: &WrittenHost) -> Finding {
    let other = first.as_other(first.name_line);
    let message = format!("has the same name as {other}, and would replace it; rename or remove one of them");
    host.finding(Problem { line: host.name_line, code: Code::DuplicateName, message }, other)
}

fn conflict(host: &WrittenHost, key: &Key, other: Other, is_in_others_spec: bool) -> Finding {
    // Not the address as it is written, whose query may hold anything.
    let address = |host: &BmcHost, port: Option<u16>, system: Option<&str>| {
        let port = port.map(|port| format!(":{port}")).unwrap_or_default();
        (Code::DuplicateAddress, format!("BMC address {host}{port}{}", system.unwrap_or_default()))
    };
    let (code, what) = match key {
        Key::Mac(mac) => (Code::DuplicateMac, format!("MAC address {mac}")),
        Key::Redfish { host, port, system } => address(host, *port, system.as_deref()),
        Key::Ipmi { host, port } => address(host, Some(*port), None),
        Key::DefaultSystem { host, port } => address(host, *port, None),
        Key::OnlySystem(host) => address(host, None, None),
        Key::Uuid { .. } => (Code::DuplicateMachine, "the server's UUID".to_owned()),
        Key::Serial { serial, .. } => (Code::DuplicateMachine, format!("serial number {serial}")),
    };
    let how = if is_in_others_spec { "" } else { ", whose server was found to have it" };
    let message = format!("{what} conflicts with {other}{how}");
    host.finding(Problem { line: host.line_of(key), code, message }, other)
}

/// A new host is younger than those before it in the input. An update keeps the age and the machine of the `stored`
/// host, but not the keys that it edits away: the controller frees those.
fn as_applied(written: &Profile, stored: Option<&Profile>, position: i64) -> Profile {
    let created = Timestamp::from_second(FAR_FUTURE + position).unwrap_or(Timestamp::MAX);
    let holding = stored.and_then(|stored| stored.holding.as_ref()).or(written.holding.as_ref());
    let mut holding = holding.filter(|_| !written.replacing_hardware).cloned();
    if let Some(machine) = holding.as_mut().map(|holding| &mut holding.machine) {
        let keeps_address = written.spec.iter().any(|key| key.is_endpoint() && machine.keys.contains(key));
        let was_in_spec = |key: &Key| stored.is_some_and(|stored| stored.spec.contains(key));
        let found = &machine.fingerprint.macs;
        machine.keys.retain(|key| match key {
            Key::Mac(mac) => found.contains(mac) || written.spec.contains(key) || !was_in_spec(key),
            _ => keeps_address || !key.is_endpoint(),
        });
    }
    Profile { created: stored.map_or(created, |stored| stored.created), holding, withdrawn: false, ..written.clone() }
}

fn clashes(existing: &[Profile], applied: &[Profile], keys: Keys) -> Vec<Clash> {
    let mut claims = Claims::of(existing.iter().map(|host| (uid(host), narrowed(host, keys))));
    let pair = |clash: &Clash| (clash.refused.clone(), clash.holder.clone());
    let old: HashSet<_> =
        existing.iter().flat_map(|host| clashes_of(&claims, host)).map(|clash| pair(&clash)).collect();
    for host in applied {
        claims.remove(&uid(host));
    }

    let mut found = Vec::new();
    for host in applied {
        claims.observe(&uid(host), "", narrowed(host, keys));
        let refusals = clashes_of(&claims, host);
        // Thousands of copies of one template would otherwise each be compared with all the rest.
        if !refusals.is_empty() {
            claims.remove(&uid(host));
        }
        found.extend(refusals);
    }

    // Those that a later host has pushed out.
    let updated: HashSet<&ObjectName> = applied.iter().map(|host| &host.name).collect();
    let untouched = existing.iter().filter(|host| !updated.contains(&host.name));
    found.extend(untouched.flat_map(|host| clashes_of(&claims, host)).filter(|clash| !old.contains(&pair(clash))));
    found.extend(applied.iter().flat_map(|host| clashes_of(&claims, host)));
    found
}

fn clashes_of(claims: &Claims, host: &Profile) -> Vec<Clash> {
    let conflicts = claims.verdict(&uid(host)).conflicts.into_iter();
    conflicts
        .map(|conflict| Clash { refused: host.name.clone(), holder: conflict.holder.host, key: conflict.key })
        .collect()
}

fn narrowed(host: &Profile, keys: Keys) -> Profile {
    let mut host = host.clone();
    // The index lets a verified holder read a disputed BMC, where the mistake then shows. We read none.
    if let Some(holding) = &mut host.holding {
        holding.verified = false;
    }
    let machines = host.holding.iter_mut().map(|holding| &mut holding.machine).chain(host.remembered.as_mut());
    for list in machines.map(|machine| &mut machine.keys).chain([&mut host.spec]) {
        list.retain(|key| matches!(key, Key::Mac(_)) == (keys == Keys::Macs));
    }
    host
}

/// By name, so that an update takes the place of the stored host.
fn uid(host: &Profile) -> Uid {
    Uid(host.name.to_string())
}
