//! The reasons to think that a Machine and a Node are one machine.

use crate::{
    api::machine::Machine,
    machines::{
        plan::{key_of, machine::status_of},
        view::{Identity, NodeView},
    },
};

#[derive(Clone, Copy, PartialEq)]
pub enum Evidence {
    Mark,
    Ip,
    FullName,
    Name,
    ShortName,
    FormerName,
}

impl Evidence {
    /// A Machine and a Node fit if they have one of these keys in common.
    pub fn of_machine(self, machine: &Machine, identity: &Identity) -> Vec<String> {
        let (namespace, name) = key_of(machine);
        match self {
            Self::Mark => vec![machine.spec.provider_id.clone(), format!("{namespace}/{name}")],
            Self::FormerName => status_of(machine).node_ref.iter().map(|node| node.name.clone()).collect(),
            _ => self.of(identity),
        }
    }

    pub fn of_node(self, node: &NodeView, identity: &Identity) -> Vec<String> {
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

    /// Weak evidence gives way to any against it.
    pub fn admits(self, machine: &Identity, node: &Identity) -> bool {
        match self {
            Self::Name => !machine.is_in_another_domain_than(node),
            Self::ShortName => !machine.is_in_another_domain_than(node) && !machine.has_other_ips_than(node),
            Self::FormerName => !machine.has_other_ips_than(node),
            _ => true,
        }
    }
}
