//! Making a link known: first on the Node, which keeps other Machines off it, and then on the Machine.

use kube::ResourceExt;
use serde_json::{Value, json};

use super::{
    Change, Plan, Write, is_deleted, key_of,
    link::{Link, Unlinked},
    machine::Case,
    report::Report,
};
use crate::{
    api::{
        ObjectRef,
        machine::{Machine, MachineStatus, ProviderStatus, names},
    },
    machines::view::{Kind, NodeView, Target},
};

const LINKED: &str = "NodeLinked";

pub fn link(case: &Case, status: &mut MachineStatus, report: &mut Report, plan: &mut Plan) {
    let Case { machine, facts, .. } = case;
    match facts.links.of(machine) {
        Link::NotLookedFor => report.remove(LINKED),
        Link::Unknown(None) => {}
        Link::Unknown(Some(problem)) => drop(report.is_in_doubt(LINKED, "ClusterUnreachable", problem)),
        Link::None(reason, message) => {
            report.fails(LINKED, &format!("{reason:?}"), message);
            if *reason == Unlinked::HandedOver {
                (status.node_ref, status.provider_status) = (None, None);
            }
        }
        Link::To(node) => {
            if let Some(patch) = missing_marks(machine, node).filter(|_| !is_deleted(machine)) {
                plan.writes.push(Write::to_node(node, Change::Patch(patch), machine));
            }
            if node.marked_for() == Some(key_of(machine)) || is_deleted(machine) {
                let (name, uid) = (node.name.clone(), node.uid.clone());
                status.node_ref = Some(ObjectRef { kind: "Node".into(), name, uid, ..ObjectRef::default() });
                let cluster = facts.view.clusters.get(&case.cluster);
                status.provider_status = cluster.map(|cluster| ProviderStatus { node_cluster: cluster.uid.clone() });
                if report.holds(LINKED, "", "") {
                    report.announce("NodeLinked", &format!("Linked to the Node {}", node.name));
                }
            } else if let Some(refusal) = facts.refusals.get(&Target::of(Kind::Machine, *machine)) {
                report.fails(LINKED, "WriteRefused", refusal);
            }
        }
    }
}

/// Nothing is ever taken off a Node, and a provider ID cannot be changed.
fn missing_marks(machine: &Machine, node: &NodeView) -> Option<Value> {
    let (spec, mut patch) = (&machine.spec, Value::Null);
    for (key, value) in spec.metadata.labels.iter().filter(|(key, value)| node.labels.get(*key) != Some(value)) {
        patch["metadata"]["labels"][key] = json!(value);
    }
    let annotations = spec.metadata.annotations.iter().filter(|(key, _)| *key != names::MACHINE);
    for (key, value) in annotations.filter(|(key, value)| node.annotations.get(*key) != Some(value)) {
        patch["metadata"]["annotations"][key] = json!(value);
    }
    if node.marked_for() != Some(key_of(machine)) {
        patch["metadata"]["annotations"][names::MACHINE] =
            json!(format!("{}/{}", key_of(machine).0, machine.name_any()));
    }
    if node.provider_id.is_empty() && !spec.provider_id.is_empty() {
        patch["spec"]["providerID"] = json!(spec.provider_id);
    }
    let lacking = spec
        .taints
        .iter()
        .filter(|taint| !node.taints.iter().any(|has| has.key == taint.key && has.effect == taint.effect));
    let lacking: Vec<_> = lacking.map(|taint| json!(taint)).collect();
    if !lacking.is_empty() {
        patch["spec"]["taints"] = node.taints.iter().map(|taint| json!(taint)).chain(lacking).collect();
    }
    Some(patch).filter(|patch| !patch.is_null())
}
