//! Which Node is which Machine's.
//!
//! Kinds of evidence are tried from the strongest down, each on what the ones before have left. A link that exists is
//! the strongest, so no lookup, failed or not, can undo it. Evidence that fits more than one pair links none of them.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{
    binding::{Bindings, PROVIDER_ID_PREFIX},
    key_of,
    machine::status_of,
};
use crate::{
    api::{machine::Machine, names::NODE_ADDRESS},
    machines::view::{Cluster, ClusterId, Identity, NodeView, Query, View, some_of},
};

pub enum Link<'a> {
    /// The Machine has never had a running server.
    NotLookedFor,
    /// Its cluster or DNS has not answered.
    Unknown,
    None {
        reason: &'static str,
        message: String,
    },
    To(&'a NodeView),
}

pub struct Links<'a>(HashMap<(&'a str, &'a str), Link<'a>>);

/// One side of a possible link.
struct Party<'a, T> {
    object: &'a T,
    identity: Identity,
}

type Seeker<'a> = Party<'a, Machine>;
type Candidate<'a> = Party<'a, NodeView>;

#[derive(Clone, Copy)]
enum Evidence {
    Mark,
    Ip,
    FormerName,
    FullName,
    Name,
    ShortName,
}

struct Matching<'a, 'l> {
    view: &'a View,
    seekers: Vec<Seeker<'a>>,
    candidates: Vec<Candidate<'a>>,
    /// By the Node's UID: the Machine that has it, or `None` if it is disputed.
    taken: HashMap<&'a str, Option<&'a Machine>>,
    links: &'l mut Links<'a>,
}

impl<'a> Links<'a> {
    pub fn find(view: &'a View, bindings: &Bindings<'a>, lookups: &mut HashSet<Query>) -> Self {
        let mut by_cluster = BTreeMap::<_, Vec<_>>::new();
        for machine in view.machines.items.values().filter(|machine| !machine.spec.provider_id.is_empty()) {
            by_cluster.entry(ClusterId::of(machine)).or_default().push(machine);
        }
        let mut links = Self(HashMap::new());
        for (id, machines) in by_cluster {
            match view.reachable(&id) {
                Some(cluster) => Matching::new(view, bindings, machines, cluster, &mut links).run(lookups),
                None => machines.into_iter().for_each(|machine| links.set(machine, Link::Unknown)),
            }
        }
        links
    }

    pub fn of(&self, machine: &'a Machine) -> &Link<'a> {
        self.0.get(&key_of(machine)).unwrap_or(&Link::NotLookedFor)
    }

    fn set(&mut self, machine: &'a Machine, link: Link<'a>) {
        self.0.insert(key_of(machine), link);
    }
}

impl<'a, 'l> Matching<'a, 'l> {
    fn new(
        view: &'a View,
        bindings: &Bindings<'a>,
        machines: Vec<&'a Machine>,
        cluster: &'a Cluster,
        links: &'l mut Links<'a>,
    ) -> Self {
        let nodes = cluster.nodes.items.values();
        let by_uid: HashMap<_, _> = nodes.clone().map(|node| (node.uid.as_str(), node)).collect();
        let (mut seekers, mut taken) = (Vec::new(), HashMap::new());
        for machine in machines {
            let status = status_of(machine);
            match status.node_ref.as_ref().and_then(|node| by_uid.get(node.uid.as_str())) {
                Some(node) if !taken.contains_key(node.uid.as_str()) => {
                    taken.insert(node.uid.as_str(), Some(machine));
                    links.set(machine, Link::To(node));
                }
                // A Node that comes from that server now is its next Machine's, though their provider IDs are the same.
                _ if bindings.host_of(machine).is_none() => links.set(machine, not_found(machine)),
                _ => seekers.push(Party { object: machine, identity: identity_of(machine) }),
            }
        }
        let nodes = nodes.filter(|_| !seekers.is_empty());
        let candidates = nodes.map(|node| Party { object: node, identity: node.identity.clone() }).collect();
        Self { view, seekers, candidates, taken, links }
    }

    fn run(mut self, lookups: &mut HashSet<Query>) {
        use Evidence::*;
        [Mark, Ip, FormerName, FullName, Name].into_iter().for_each(|evidence| self.weigh(evidence));
        if !self.add_what_dns_knows(lookups) {
            return self.seekers.iter().for_each(|seeker| self.links.set(seeker.object, Link::Unknown));
        }
        [Ip, FullName, ShortName].into_iter().for_each(|evidence| self.weigh(evidence));
        for seeker in self.seekers {
            self.links.0.entry(key_of(seeker.object)).or_insert_with(|| not_found(seeker.object));
        }
    }

    fn weigh(&mut self, evidence: Evidence) {
        let mut by_key = HashMap::<_, Vec<_>>::new();
        for candidate in self.candidates.iter().filter(|_| !self.seekers.is_empty()) {
            evidence.of_node(candidate).into_iter().for_each(|key| by_key.entry(key).or_default().push(candidate));
        }
        let (mut found, mut suitors) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for seeker in &self.seekers {
            let fitting = evidence.of_machine(seeker).into_iter().filter_map(|key| by_key.get(&key)).flatten();
            let mut free = BTreeMap::new();
            for node in fitting.filter(|node| evidence.admits(&seeker.identity, &node.identity)).map(|node| node.object)
            {
                match self.kept_from(node, seeker.object) {
                    Some(message) => self.links.set(seeker.object, Link::None { reason: "NodeTaken", message }),
                    None => drop(free.insert(&node.name, node)),
                }
            }
            free.keys().for_each(|name| suitors.entry(*name).or_default().push(key_of(seeker.object).1));
            found.push(Vec::from_iter(free.into_values()));
        }
        let mut found = found.into_iter();
        self.seekers.retain(|Party { object: machine, .. }| {
            let nodes = found.next().unwrap_or_default();
            let ambiguous = |message| Link::None { reason: "Ambiguous", message };
            let link = match nodes[..] {
                [] => return true,
                [node] => match suitors.get(&node.name).filter(|suitors| suitors.len() > 1) {
                    Some(all) => {
                        ambiguous(format!("the Node {} matches more than one Machine: {}", node.name, some_of(all)))
                    }
                    None => Link::To(node),
                },
                _ => ambiguous(format!("more than one Node matches: {}", some_of(nodes.iter().map(|node| &node.name)))),
            };
            let holder = matches!(link, Link::To(_)).then_some(*machine);
            self.taken.extend(nodes.iter().map(|node| (node.uid.as_str(), holder)));
            self.links.set(machine, link);
            false
        });
    }

    /// Why a Machine cannot have a Node that it matches.
    fn kept_from(&self, node: &NodeView, machine: &Machine) -> Option<String> {
        let marked_for = node.marked_for().and_then(|(namespace, name)| self.view.machines.get(namespace, name));
        let holder = self.taken.get(node.uid.as_str()).copied().or(marked_for.map(Some));
        let of_another_host = node.provider_id.starts_with(PROVIDER_ID_PREFIX)
            && !machine.spec.provider_id.starts_with(&format!("{}/", node.provider_id))
            && machine.spec.provider_id != node.provider_id;
        let why = match holder {
            Some(None) => "another Machine matches it too".into(),
            Some(Some(other)) if key_of(other) != key_of(machine) => {
                format!("it is linked to the Machine {}", key_of(other).1)
            }
            _ if of_another_host => "its providerID names another host; delete the Node if it is left over".into(),
            _ => return None,
        };
        Some(format!("the Node {} matches, but {why}", node.name))
    }

    /// Gives whether all questions have been answered. None is asked unless both sides have somebody left.
    fn add_what_dns_knows(&mut self, lookups: &mut HashSet<Query>) -> bool {
        let free = self.candidates.iter_mut().filter(|node| !self.taken.contains_key(node.object.uid.as_str()));
        let nodes: Vec<_> = free.map(|node| (&mut node.identity, false)).collect();
        let machines = self.seekers.iter_mut().filter(|seeker| !seeker.identity.is_empty());
        let machines: Vec<_> = machines.map(|seeker| (&mut seeker.identity, true)).collect();
        if nodes.is_empty() || machines.is_empty() {
            return true;
        }
        let mut answered = true;
        for (identity, forward_too) in machines.into_iter().chain(nodes) {
            let forward = identity.names.iter().filter(|_| forward_too).cloned().map(Query::AddressesOf);
            for query in Vec::from_iter(identity.ips.iter().copied().map(Query::NameOf).chain(forward)) {
                match self.view.lookups.result(&query) {
                    Some(answer) => identity.add(answer),
                    None => answered = false,
                }
                lookups.insert(query);
            }
        }
        answered
    }
}

fn identity_of(machine: &Machine) -> Identity {
    Identity::of(status_of(machine).addresses.iter().map(|address| address.address.as_str()))
}

fn not_found<'a>(machine: &Machine) -> Link<'a> {
    let (reason, message) = match (&status_of(machine).node_ref, identity_of(machine)) {
        (Some(node), _) => ("NodeGone", format!("the Node {} is gone", node.name)),
        (None, identity) if identity.is_empty() => (
            "NoAddress",
            format!(
                "its host has no known name or IP address; give the Node's in the host's annotation {NODE_ADDRESS}"
            ),
        ),
        (None, identity) => (
            "NoNode",
            format!(
                "no Node matches {identity}; if it has joined under another name, give that in the host's annotation {NODE_ADDRESS}"
            ),
        ),
    };
    Link::None { reason, message }
}

impl Evidence {
    fn of_machine(self, Party { object: machine, identity }: &Seeker) -> Vec<String> {
        let (namespace, name) = key_of(machine);
        match self {
            Self::Mark => vec![machine.spec.provider_id.clone(), format!("{namespace}/{name}")],
            Self::FormerName => status_of(machine).node_ref.iter().map(|node| node.name.clone()).collect(),
            _ => self.of(identity),
        }
    }

    fn of_node(self, Party { object: node, identity }: &Candidate) -> Vec<String> {
        match self {
            Self::Mark => {
                let mark = node.marked_for().map(|(namespace, name)| format!("{namespace}/{name}"));
                mark.into_iter().chain([node.provider_id.clone()]).collect()
            }
            Self::FormerName => vec![node.name.clone()],
            _ => self.of(identity),
        }
    }

    fn of(self, identity: &Identity) -> Vec<String> {
        match self {
            Self::Ip => identity.ips.iter().map(ToString::to_string).collect(),
            Self::FullName => identity.names.iter().filter(|name| name.contains('.')).cloned().collect(),
            Self::ShortName => identity.short_names().map(str::to_owned).collect(),
            _ => identity.names.iter().cloned().collect(),
        }
    }

    /// A short name is weak evidence, and gives way to any against it.
    fn admits(self, machine: &Identity, node: &Identity) -> bool {
        match self {
            Self::Name => !machine.is_in_another_domain_than(node),
            Self::ShortName => !machine.is_in_another_domain_than(node) && !machine.has_other_ips_than(node),
            _ => true,
        }
    }
}
