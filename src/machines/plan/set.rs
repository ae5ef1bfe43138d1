//! One MachineSet: its members, and its status.

use jiff::SignedDuration;
use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};
use serde_json::json;

use super::{Change, Facts, Plan, Write, is_deleted, link::Link, naming, report::Report, scale};
use crate::{
    api::machine::{Authority, Machine, MachineSet, MachineSetStatus, names},
    machines::view::{ClusterId, Kind, Target},
};

pub fn plan<'a>(set: &MachineSet, facts: &Facts<'a>, plan: &mut Plan) {
    if set.metadata.deletion_timestamp.is_some() {
        return;
    }
    let (target, old) = (Target::of(Kind::Set, set), set.status.clone().unwrap_or_default());
    let (mut status, mut report) = (old.clone(), Report::new(target.clone(), old.conditions.clone(), facts.now));
    let paused = Authority::pauses(set.spec.authoritative_api, old.authoritative_api);
    report.paused(paused);
    if !paused {
        let cluster = ClusterId::of(set);
        report.guest(facts.view, &cluster);
        let outcome = manage(set, facts, &mut status, &mut report, plan);
        let error = (outcome.err().map(|message| ("InvalidConfiguration", message)))
            .or(facts.refusals.get(&target).map(|refusal| ("WriteRefused", (*refusal).to_owned())))
            .or(facts.view.problem_with(&cluster).map(|problem| ("GuestUnreachable", problem.to_owned())));
        let (reason, message) = error.unwrap_or_default();
        if reason == "InvalidConfiguration" && message != old.error_message {
            report.warn("FailedValidate", &message);
        }
        (status.error_reason, status.error_message) = (reason.into(), message);
        status.observed_generation = set.metadata.generation.unwrap_or_default();
    }
    status.conditions = report.conditions;
    if set.status.as_ref() != Some(&status) {
        plan.writes.push(Write { notices: report.notices, ..Write::to_set(set, Change::Status(json!(status))) });
    }
}

fn manage<'a>(
    set: &MachineSet,
    facts: &Facts<'a>,
    status: &mut MachineSetStatus,
    report: &mut Report,
    plan: &mut Plan,
) -> Result<(), String> {
    let selector = Selector::try_from(set.spec.selector.clone()).map_err(|error| format!("spec.selector: {error}"))?;
    if selector.selects_all() {
        return Err("spec.selector is empty; make the set again with one".into());
    }
    status.label_selector = selector.to_string();
    let namespace = set.namespace().unwrap_or_default();
    let is_member = |machine: &&Machine| {
        let is_ours = controller_of(machine).is_none_or(|uid| Some(uid) == set.metadata.uid.as_deref());
        is_ours && !is_deleted(machine) && selector.matches(machine.labels())
    };
    let members = Vec::from_iter(facts.view.machines.in_namespace(&namespace).filter(is_member));
    count(set, &members, facts, status, plan);
    // Its Machines would not count, and it would make them without end.
    if !selector.matches(&set.spec.template.metadata.labels) {
        return Err("spec.selector does not match spec.template.metadata.labels".into());
    }

    // Until an orphan is ours, another set may take it.
    let adopting = members.iter().filter(|machine| claim_member(set, machine, plan)).count() > 0;
    let wanted = autoscale(set, &selector, facts, report);
    let mut patch = json!(null);
    if wanted != set.spec.replicas {
        patch["spec"]["replicas"] = json!(wanted);
    }
    if let Some(serial) = naming::next_serial(set, facts.view) {
        patch["metadata"]["annotations"][names::NEXT_MACHINE] = json!(serial.to_string());
    }
    if !patch.is_null() {
        plan.writes.push(Write::to_set(set, Change::Patch(patch)));
    }
    if !adopting && wanted == set.spec.replicas {
        let wanted = usize::try_from(wanted).unwrap_or_default();
        match members.len().checked_sub(wanted) {
            None => scale::grow(set, wanted - members.len(), facts, plan),
            Some(excess @ 1..) if scale::is_view_current(set, &selector, &members, facts, plan) => {
                scale::shrink(set, &members, excess, facts, plan);
            }
            Some(_) => {}
        }
    }
    Ok(())
}

fn controller_of(machine: &Machine) -> Option<&str> {
    machine.owner_references().iter().find(|owner| owner.controller == Some(true)).map(|owner| owner.uid.as_str())
}

/// Gives a member the set's guest, which it needs even after the set has gone, and adopts it. Gives whether it is an
/// orphan.
fn claim_member(set: &MachineSet, machine: &Machine, plan: &mut Plan) -> bool {
    let (orphan, mut patch) = (controller_of(machine).is_none(), json!(null));
    if orphan {
        let others = machine.owner_references().iter().filter(|owner| Some(&owner.uid) != set.metadata.uid.as_ref());
        patch["metadata"]["ownerReferences"] = json!(Vec::from_iter(others.cloned().chain(scale::ownership(set))));
    }
    let guest = set.annotations().get(names::GUEST);
    if guest.is_some() && guest != machine.annotations().get(names::GUEST) {
        patch["metadata"]["annotations"][names::GUEST] = json!(guest);
    }
    if !patch.is_null() {
        let write =
            Write { on_behalf_of: Target::of(Kind::Set, set), ..Write::to_machine(machine, Change::Patch(patch)) };
        plan.writes.push(write.provided(set));
    }
    orphan
}

fn autoscale(set: &MachineSet, selector: &Selector, facts: &Facts, report: &mut Report) -> i32 {
    const CONDITION: &str = "ScaledToHosts";
    match set.annotations().get(names::AUTOSCALE).map(|_| scale::hosts_for(set, selector, facts)) {
        Some(Ok(hosts)) => {
            report.holds(CONDITION, "", "");
            return hosts;
        }
        Some(Err(why_not)) => drop(report.fails(CONDITION, "CannotCount", &crate::text::line(&why_not, 800))),
        None => report.remove(CONDITION),
    }
    set.spec.replicas
}

fn count<'a>(
    set: &MachineSet,
    members: &[&'a Machine],
    facts: &Facts<'a>,
    status: &mut MachineSetStatus,
    plan: &mut Plan,
) {
    let labels = &set.spec.template.metadata.labels;
    let fully_labeled =
        |machine: &&&Machine| labels.iter().all(|(key, value)| machine.labels().get(key) == Some(value));
    status.replicas = members.len() as i64;
    status.fully_labeled_replicas = members.iter().filter(fully_labeled).count() as i64;

    // Nodes that cannot be seen are not thereby unready.
    if members.iter().any(|machine| facts.view.reachable(&ClusterId::of(*machine)).is_none()) {
        status.ready_replicas = status.ready_replicas.min(status.replicas);
        status.available_replicas = status.available_replicas.min(status.replicas);
        return;
    }
    let ready_since = members.iter().filter_map(|machine| match facts.links.of(machine) {
        Link::To(node) => node.ready_since,
        _ => None,
    });
    let least = SignedDuration::from_secs(set.spec.min_ready_seconds.into());
    let available =
        Vec::from_iter(ready_since.map(|since| least.is_zero() || facts.now.duration_since(since) >= least));
    status.ready_replicas = available.len() as i64;
    status.available_replicas = available.into_iter().filter(|available| *available).count() as i64;
    plan.waits_for_time |= status.available_replicas < status.ready_replicas;
}
