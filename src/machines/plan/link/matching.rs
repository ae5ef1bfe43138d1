//! Finding Nodes for the Machines of one cluster that have none.
//!
//! Kinds of evidence are tried from the strongest down, each on what the ones before have left. Evidence that fits
//! more than one pair links none of them.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{
    Link, Links, Unlinked,
    evidence::Evidence::{self, FormerName, FullName, Ip, Mark, Name, ShortName},
    identity_of,
};
use crate::{
    api::machine::{Machine, names},
    machines::{
        plan::{
            binding::{Bindings, host_in},
            is_deleted, key_of,
        },
        view::{Cluster, HostView, Identity, NodeView, Query, View, some_of},
    },
    text,
};

struct Seeker<'a> {
    machine: &'a Machine,
    host: &'a HostView,
    identity: Identity,
}

struct Candidate<'a> {
    node: &'a NodeView,
    identity: Identity,
}

pub struct Matching<'a, 'b> {
    view: &'a View,
    bindings: &'b Bindings<'a>,
    cluster: &'a Cluster,
    seekers: Vec<Seeker<'a>>,
    candidates: Vec<Candidate<'a>>,
    /// By the Node's UID: the Machine that has it, or `None` if it is disputed.
    taken: HashMap<&'a str, Option<&'a Machine>>,
}

/// By the Node's name.
type Fits<'a> = BTreeMap<&'a str, &'a NodeView>;

impl<'a, 'b> Matching<'a, 'b> {
    pub fn new(view: &'a View, bindings: &'b Bindings<'a>, cluster: &'a Cluster) -> Self {
        Self { view, bindings, cluster, seekers: Vec::new(), candidates: Vec::new(), taken: HashMap::new() }
    }

    /// Gives whether the Node was free.
    pub fn take(&mut self, node: &'a NodeView, machine: &'a Machine) -> bool {
        self.taken.entry(&node.uid).or_insert(Some(machine)).is_some_and(|holder| key_of(holder) == key_of(machine))
    }

    pub fn seek(&mut self, machine: &'a Machine, host: &'a HostView) {
        self.seekers.push(Seeker { machine, host, identity: identity_of(machine) });
    }

    pub fn run(mut self, links: &mut Links<'a>, lookups: &mut HashSet<Query>) {
        if self.seekers.is_empty() {
            return;
        }
        let nodes = self.cluster.nodes.items.values();
        self.candidates = nodes.map(|node| Candidate { node, identity: node.identity.clone() }).collect();
        [Mark, Ip, FullName, Name].into_iter().for_each(|evidence| self.weigh(evidence, links));
        if self.add_what_dns_knows(lookups) {
            [Ip, FullName, ShortName, FormerName].into_iter().for_each(|evidence| self.weigh(evidence, links));
        } else {
            self.seekers.iter().for_each(|seeker| links.set(seeker.machine, Link::Unknown(None)));
        }
    }

    fn weigh(&mut self, evidence: Evidence, links: &mut Links<'a>) {
        let mut found = self.fits(evidence, links);
        if evidence == Ip {
            // DHCP hands addresses on, so a Node with one Machine's IP and another's name is in dispute.
            let by_ip: HashSet<&str> = found.iter().flat_map(|nodes| nodes.keys().copied()).collect();
            for ((seeker, nodes), by_name) in self.seekers.iter().zip(&mut found).zip(self.fits(Name, links)) {
                // But a machine that is adopted by name may be one that is adopted by IP as well.
                let is_another = !seeker.identity.ips.is_empty() || !seeker.host.is_foreign();
                nodes.extend(by_name.into_iter().filter(|(name, _)| is_another && by_ip.contains(name)));
            }
        }
        // Deleting one of two Machines that have adopted a server is how a user settles their dispute.
        let gives_way = |seeker: &Seeker| is_deleted(seeker.machine) && seeker.host.is_foreign();
        let staying = self.seekers.iter().zip(&found).filter(|(seeker, _)| !gives_way(seeker));
        let wanted: HashSet<&str> = staying.flat_map(|(_, nodes)| nodes.keys().copied()).collect();
        for (_, nodes) in self.seekers.iter().zip(&mut found).filter(|(seeker, _)| gives_way(seeker)) {
            nodes.retain(|name, _| !wanted.contains(name));
        }
        let mut suitors = HashMap::<_, Vec<_>>::new();
        for (seeker, nodes) in self.seekers.iter().zip(&found) {
            nodes.keys().for_each(|name| suitors.entry(*name).or_default().push(key_of(seeker.machine).1));
        }
        for (seeker, nodes) in std::mem::take(&mut self.seekers).into_iter().zip(found) {
            let link = match Vec::from_iter(nodes.values())[..] {
                [] => {
                    self.seekers.push(seeker);
                    continue;
                }
                [node] => match suitors.get(node.name.as_str()).filter(|suitors| suitors.len() > 1) {
                    Some(all) => {
                        let message = format!("the Node {} matches more than one Machine: {}", node.name, some_of(all));
                        Link::None(Unlinked::Ambiguous, message)
                    }
                    None => Link::To(node),
                },
                _ => Link::None(Unlinked::Ambiguous, format!("more than one Node matches: {}", some_of(nodes.keys()))),
            };
            let holder = matches!(link, Link::To(_)).then_some(seeker.machine);
            self.taken.extend(nodes.values().map(|node| (node.uid.as_str(), holder)));
            links.set(seeker.machine, link);
        }
    }

    /// For each seeker, the Nodes that fit and that it may have. Why it may not have one stands until it gets another.
    fn fits(&self, evidence: Evidence, links: &mut Links<'a>) -> Vec<Fits<'a>> {
        let mut by_key = HashMap::<_, Vec<_>>::new();
        for candidate in self.candidates.iter().filter(|_| !self.seekers.is_empty()) {
            for key in evidence.of_node(candidate.node, &candidate.identity) {
                by_key.entry(key).or_default().push(candidate);
            }
        }
        let of_seeker = |seeker: &Seeker<'a>| {
            let keys = evidence.of_machine(seeker.machine, &seeker.identity);
            let fitting = keys.iter().filter_map(|key| by_key.get(key)).flatten();
            let mut free = Fits::new();
            for Candidate { node, .. } in fitting.filter(|node| evidence.admits(&seeker.identity, &node.identity)) {
                match self.kept_from(node, seeker) {
                    Some((reason, why)) => {
                        links.set(
                            seeker.machine,
                            Link::None(reason, format!("the Node {} matches, but {why}", node.name)),
                        );
                    }
                    None => drop(free.insert(&node.name, node)),
                }
            }
            free
        };
        self.seekers.iter().map(of_seeker).collect()
    }

    fn kept_from(&self, node: &NodeView, Seeker { machine, host, .. }: &Seeker) -> Option<(Unlinked, String)> {
        if let Some((namespace, name)) = node.marked_for().filter(|(namespace, _)| !self.view.scope.contains(namespace))
        {
            let why = format!(
                "it is marked for the Machine {}, outside --namespace; if that is gone, remove the annotation {}",
                text::line(&format!("{namespace}/{name}"), 320),
                names::MACHINE
            );
            return Some((Unlinked::NodeTaken, why));
        }
        let marked_for = node.marked_for().and_then(|(namespace, name)| self.view.machines.get(namespace, name));
        let marked_for = marked_for.filter(|marked| self.bindings.host_of(marked).is_some());
        Some(match self.taken.get(node.uid.as_str()).copied().or(marked_for.map(Some)) {
            Some(None) => (Unlinked::Ambiguous, "another Machine matches it too".into()),
            Some(Some(other)) if key_of(other) != key_of(machine) => {
                (Unlinked::NodeTaken, format!("it is linked to the Machine {}", key_of(other).1))
            }
            Some(Some(_)) => return None,
            None if host.has_replaced(node) => (
                Unlinked::NodeLeftOver,
                "it is older than the host's installation; delete it if it is left over".into(),
            ),
            // The UID is left out, since a host that is restored from a backup has another.
            None if host_in(&node.provider_id).is_some_and(|named| named != host.name) => {
                (Unlinked::Ambiguous, "its providerID names another host".into())
            }
            None => return None,
        })
    }

    /// Gives whether all questions have been answered. None is asked unless both sides have somebody left.
    fn add_what_dns_knows(&mut self, lookups: &mut HashSet<Query>) -> bool {
        let free = self.candidates.iter_mut().filter(|free| !self.taken.contains_key(free.node.uid.as_str()));
        let nodes = Vec::from_iter(free.map(|node| &mut node.identity));
        let machines = self.seekers.iter_mut().map(|seeker| &mut seeker.identity);
        let machines = Vec::from_iter(machines.filter(|identity| !identity.is_empty()));
        if nodes.is_empty() || machines.is_empty() {
            return true;
        }
        let mut answered = true;
        for identity in machines.into_iter().chain(nodes) {
            // An address that is known beats a record, which may be old.
            let forward = identity.names.iter().filter(|_| identity.ips.is_empty()).cloned().map(Query::AddressesOf);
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
