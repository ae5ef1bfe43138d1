//! How many Machines a set should have, and making it so.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{
    Resource, ResourceExt,
    api::ObjectMeta,
    core::{Selector, SelectorExt},
};

use super::{
    Change, Facts, Plan, Write,
    binding::{Instance, machine_of},
    machine::status_of,
    naming,
};
use crate::{
    api::machine::{DeletePolicy, Machine, MachineSet, names},
    machines::view::{CensusOf, Kind, SetAsSeen, Subject, Target, is_older, name_of},
};

/// A mistyped number can then be taken back.
const MAX_CREATIONS: usize = 256;

pub fn ownership(set: &MachineSet) -> Option<OwnerReference> {
    set.controller_owner_ref(&()).map(|owner| OwnerReference { block_owner_deletion: Some(true), ..owner })
}

pub fn grow(set: &MachineSet, missing: usize, facts: &Facts, plan: &mut Plan) {
    let (template, target) = (&set.spec.template, Target::of(Kind::Set, set));
    let mut annotations = template.metadata.annotations.clone();
    annotations.extend(set.annotations().get_key_value(names::GUEST).map(|(key, value)| (key.clone(), value.clone())));
    // What the API server refuses for one it refuses for all.
    let at_once = if facts.refusals.contains_key(&target) { 1 } else { MAX_CREATIONS };
    // Otherwise it is the loss of a Machine that calls for another, and the set may have shrunk or gone before that.
    let just_changed = set.status.as_ref().map(|status| status.observed_generation) != set.metadata.generation;
    let unseen =
        facts.view.attempts.creations_for(&target).filter(|name| !facts.view.machines.items.contains_key(name));
    let unseen = BTreeSet::from_iter(unseen.map(|name| name.name.clone()));
    let others = naming::free_names(set, facts.view).filter(|name| !unseen.contains(name));
    for name in unseen.iter().cloned().chain(others).take(missing.min(at_once)) {
        let metadata = ObjectMeta {
            name: Some(name),
            generate_name: Some(naming::prefix(set)),
            namespace: set.namespace(),
            labels: Some(template.metadata.labels.clone()),
            annotations: Some(annotations.clone()),
            owner_references: Some(Vec::from_iter(ownership(set))),
            finalizers: Some(vec![names::FINALIZER.into()]),
            ..ObjectMeta::default()
        };
        let machine = Machine { metadata, spec: template.spec.clone(), status: None };
        let subject = Subject::own(Kind::Machine, name_of(&machine));
        let write = Write::new(subject, None, Change::Create(Box::new(machine)), &target).urgent();
        plan.writes.push(if just_changed { write } else { write.provided(set) });
    }
}

/// Whether the view of a set's Machines is known to be no older than that of the set.
pub fn is_view_current(
    set: &MachineSet,
    selector: &Selector,
    members: &[&Machine],
    facts: &Facts,
    plan: &mut Plan,
) -> bool {
    let census = CensusOf { set: SetAsSeen::of(set), selector: selector.to_string() };
    let listed = facts.view.censuses.result(&census).and_then(|census| census.0.as_ref());
    let namespace = &census.set.name.namespace;
    let is_seen = |(name, version): (&String, &String)| {
        let seen =
            facts.view.machines.get(namespace, name).and_then(|machine| machine.metadata.resource_version.as_ref());
        seen.is_some_and(|seen| !is_older(seen, version))
    };
    let current = listed.is_some_and(|listed| {
        listed.iter().all(is_seen) && members.iter().all(|machine| listed.contains_key(&machine.name_any()))
    });
    plan.censuses.insert(census);
    current
}

pub fn shrink<'a>(set: &MachineSet, members: &[&'a Machine], excess: usize, facts: &Facts<'a>, plan: &mut Plan) {
    let mut members = members.to_vec();
    members.sort_by_cached_key(|machine| {
        let status = status_of(machine);
        let being_deleted = facts.view.attempts.is_deleting(&Subject::own(Kind::Machine, name_of(*machine)));
        let marked = |name: &&str| machine.annotations().get(*name).is_some_and(|value| !value.is_empty());
        // Its status may not say so yet.
        let has_no_host = facts.bindings.host_of(machine).is_none();
        let lost = matches!(facts.bindings.instance_of(machine), Instance::Lost);
        let in_error = !status.error_reason.is_empty() || !status.error_message.is_empty() || has_no_host || lost;
        let created = machine.creation_timestamp().map_or(0, |time| time.0.as_second());
        let by_policy = match set.spec.delete_policy.unwrap_or(DeletePolicy::Random) {
            DeletePolicy::Random => i64::from(status.node_ref.is_some()),
            DeletePolicy::Newest => -created,
            DeletePolicy::Oldest => created,
        };
        (!being_deleted, !names::DELETE_FIRST.iter().any(marked), !in_error, by_policy, machine.uid())
    });
    for machine in members.into_iter().take(excess) {
        let write = Write { on_behalf_of: Target::of(Kind::Set, set), ..Write::to_machine(machine, Change::Delete) };
        plan.writes.push(write.provided(set).urgent());
    }
}

/// For `metal3.io/autoscale-to-hosts`. The error says why the number is left as it is.
pub fn hosts_for(set: &MachineSet, selector: &Selector, facts: &Facts) -> Result<i32, String> {
    let provider = set.spec.template.spec.provider_spec.parse().map_err(|error| error.to_string())?;
    let (namespace, mut count) = (set.namespace().unwrap_or_default(), 0);
    for host in facts.view.hosts.in_namespace(&namespace) {
        count += i32::from(match machine_of(host) {
            None => host.consumer.is_none() && provider.host_selector.matches(&host.labels),
            Some(name) => {
                let unknown = || format!("the host {} names the Machine {name}, which is not there", host.name.name);
                selector.matches(facts.view.machines.get(&namespace, name).ok_or_else(unknown)?.labels())
            }
        });
    }
    Ok(count)
}
