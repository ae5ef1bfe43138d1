//! Which Node is which Machine's. A link that exists lasts as long as the Node, so no lookup, failed or not, undoes it.

mod evidence;
mod matching;

use std::collections::{BTreeMap, HashMap, HashSet};

use matching::Matching;

use super::{
    binding::{Bindings, host_in, machine_of},
    key_of,
    machine::status_of,
};
use crate::{
    api::{machine::Machine, names::NODE_ADDRESS},
    machines::view::{Cluster, ClusterId, HostView, Identity, NodeView, Query, View},
};

pub enum Link<'a> {
    /// The Machine has never had a running server.
    NotLookedFor,
    /// With the cause, unless an answer is just being waited for.
    Unknown(Option<String>),
    None(Unlinked, String),
    To(&'a NodeView),
}

/// The names are the condition's reasons.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unlinked {
    NoAddress,
    NoNode,
    NodeGone,
    NodeTaken,
    NodeLeftOver,
    /// It may well have a Node.
    Ambiguous,
    /// Its Node lives on, as another Machine's.
    HandedOver,
}

#[derive(Default)]
pub struct Links<'a>(HashMap<(&'a str, &'a str), Link<'a>>);

impl<'a> Links<'a> {
    pub fn find(view: &'a View, bindings: &Bindings<'a>, lookups: &mut HashSet<Query>) -> Self {
        let mut by_cluster = BTreeMap::<_, Vec<_>>::new();
        for machine in view.machines.items.values().filter(|machine| !machine.spec.provider_id.is_empty()) {
            by_cluster.entry(ClusterId::of(machine)).or_default().push(machine);
        }
        let mut links = Self::default();
        for (id, machines) in by_cluster {
            match view.reachable(&id) {
                Some(cluster) => links.keep(view, bindings, cluster, machines).run(&mut links, lookups),
                None => {
                    let problem = || Link::Unknown(view.problem_with(&id).map(str::to_owned));
                    machines.into_iter().for_each(|machine| links.set(machine, problem()));
                }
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

    /// Keeps the links that there are, and gives the search for the others.
    fn keep<'b>(
        &mut self,
        view: &'a View,
        bindings: &'b Bindings<'a>,
        cluster: &'a Cluster,
        machines: Vec<&'a Machine>,
    ) -> Matching<'a, 'b> {
        let by_uid: HashMap<_, _> = cluster.nodes.items.values().map(|node| (node.uid.as_str(), node)).collect();
        let mut matching = Matching::new(view, bindings, cluster);
        for machine in machines {
            let (status, host) = (status_of(machine), bindings.host_of(machine));
            let elsewhere = status.provider_status.as_ref().is_some_and(|linked| linked.node_cluster != cluster.uid);
            let node = status.node_ref.as_ref().and_then(|node| by_uid.get(node.uid.as_str()).copied());
            let heir = node.filter(|_| host.is_none()).and_then(|node| heir_to(node, machine, view));
            let link = match (node, heir) {
                _ if elsewhere => Link::Unknown(Some(
                    "its Node is in another cluster than the one that it names now; put the guest's kubeconfig back"
                        .into(),
                )),
                (Some(node), Some(heir)) => {
                    Link::None(Unlinked::HandedOver, format!("the Node {} went with its host to {heir}", node.name))
                }
                (Some(node), None) if matching.take(node, machine) => Link::To(node),
                _ => {
                    // Without its host it looks for none: that server's next Node is its next Machine's.
                    host.into_iter().for_each(|host| matching.seek(machine, host));
                    not_found(machine, host)
                }
            };
            self.set(machine, link);
        }
        matching
    }
}

/// The Machine that now has the server on which a Node is running.
fn heir_to<'a>(node: &NodeView, machine: &Machine, view: &'a View) -> Option<&'a str> {
    let host = view.hosts.items.get(&host_in(&machine.spec.provider_id)?)?;
    let runs_on = (host.state.is_provisioned() || host.is_foreign()) && !host.has_replaced(node);
    machine_of(host).filter(|heir| runs_on && *heir != key_of(machine).1)
}

fn identity_of(machine: &Machine) -> Identity {
    Identity::of(status_of(machine).addresses.iter().map(|address| address.address.as_str()))
}

fn not_found<'a>(machine: &Machine, host: Option<&HostView>) -> Link<'a> {
    let (identity, cure) = (identity_of(machine), format!("give the Node's in the host's annotation {NODE_ADDRESS}"));
    match (&status_of(machine).node_ref, host.and_then(|host| host.address_error.as_ref())) {
        (Some(node), _) => Link::None(Unlinked::NodeGone, format!("the Node {} is gone", node.name)),
        (None, _) if host.is_none() => Link::None(Unlinked::NoNode, "it has no host".into()),
        (None, Some(error)) => Link::None(Unlinked::NoAddress, format!("on its host, {error}")),
        _ if identity.is_empty() => {
            Link::None(Unlinked::NoAddress, format!("its host has no known name or IP address; {cure}"))
        }
        _ => Link::None(
            Unlinked::NoNode,
            format!("no Node matches {identity}; if it has joined under another name, {cure}"),
        ),
    }
}
