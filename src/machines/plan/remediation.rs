//! Remediation by annotation: power the server off, delete its Node so that its pods may start elsewhere, and power it
//! on again. Each step is told from what is stored, so a restart goes on with it.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::{
    Change, Plan, Write,
    binding::Instance,
    link::{Link, Unlinked},
    machine::Case,
    report::Report,
};
use crate::{
    api::machine::names,
    machines::view::{HostView, NodeView},
};

const CONDITION: &str = "Remediating";
const NODE_STARTUP_LIMIT: SignedDuration = SignedDuration::from_mins(20);
const PROGRESS: [&str; 5] =
    [names::REMEDIATE, names::LABELS_BACKUP, names::ANNOTATIONS_BACKUP, names::POWERED_OFF, names::POWER_ON_DEADLINE];

pub fn plan(case: &Case, report: &mut Report, plan: &mut Plan) {
    let wanted = PROGRESS.iter().any(|name| case.annotation(name).is_some());
    let step = match case.instance {
        Instance::Exists(host) if wanted && case.annotation(names::POWERED_OFF).is_none() => fence(case, host, plan),
        _ if case.host.is_some_and(|host| host.held_off) => {
            extend_deadline(case, plan);
            if deadline(case).is_none_or(|deadline| case.facts.now < deadline) {
                plan.writes.extend(case.host.map(|host| hold_off(case, host, None)));
            }
            return;
        }
        Instance::Exists(host) if wanted => revive(case, host, plan),
        _ if wanted => "nothing can be done while the Machine has no running server".into(),
        _ => return report.remove(CONDITION),
    };
    report.holds(CONDITION, "", &step);
}

fn hold_off(case: &Case, host: &HostView, how: Option<&str>) -> Write {
    Write::to_host(host, json!({ "metadata": { "annotations": { names::HOLD_OFF: how } } }), case.machine).urgent()
}

fn annotate(case: &Case, annotations: Value) -> Write {
    Write::to_machine(case.machine, Change::Patch(json!({ "metadata": { "annotations": annotations } })))
}

fn deadline(case: &Case) -> Option<Timestamp> {
    case.annotation(names::POWER_ON_DEADLINE)?.parse().ok()
}

fn new_deadline(case: &Case) -> String {
    format!("{:.0}", case.facts.now.checked_add(NODE_STARTUP_LIMIT).unwrap_or(Timestamp::MAX))
}

/// While the server is kept from starting, or its Node from being seen. It then still has at least half its time.
fn extend_deadline(case: &Case, plan: &mut Plan) {
    plan.waits_for_time = true;
    if deadline(case).is_some_and(|deadline| deadline.duration_since(case.facts.now) < NODE_STARTUP_LIMIT / 2) {
        plan.writes.push(annotate(case, json!({ names::POWER_ON_DEADLINE: new_deadline(case) })));
    }
}

fn fence(case: &Case, host: &HostView, plan: &mut Plan) -> String {
    let name = &host.name.name;
    if !host.held_off && (!host.online || host.disable_power_off) {
        return format!("the host {name} cannot be powered off and on: it needs online, and no disablePowerOff");
    }
    if !host.held_off {
        let write = hold_off(case, host, Some(r#"{"mode":"hard"}"#));
        plan.writes.push(write.announcing("RemediationStarted", format!("Powering off the host {name}")));
    }
    // Only a BMC that is being asked can vouch for poweredOn.
    if host.paused || host.detached || !host.error.is_empty() || !host.state.is_provisioned() {
        return format!(
            "the power of the host {name} is not under control: it is paused, detached, unmanaged or in error"
        );
    }
    if !host.held_off || host.powered_on {
        return format!("waiting for the host {name} to power off");
    }
    let write = match case.facts.links.of(case.machine) {
        Link::Unknown(_) => return "the server is off; waiting for its Node's cluster to answer".into(),
        Link::To(node) if case.annotation(names::LABELS_BACKUP).is_none() => {
            let (labels, annotations) = (json!(node.labels).to_string(), json!(node.annotations).to_string());
            annotate(case, json!({ names::LABELS_BACKUP: labels, names::ANNOTATIONS_BACKUP: annotations }))
        }
        Link::To(node) if node.deleted => return format!("waiting for the finalizers of the Node {}", node.name),
        Link::To(node) => Write::to_node(node, Change::Delete, case.machine),
        Link::NotLookedFor | Link::None(..) => {
            annotate(case, json!({ names::POWERED_OFF: "", names::POWER_ON_DEADLINE: new_deadline(case) }))
        }
    };
    plan.writes.push(write);
    "the server is off; deleting its Node".into()
}

fn revive(case: &Case, host: &HostView, plan: &mut Plan) -> String {
    let machine = case.machine;
    match case.facts.links.of(machine) {
        Link::Unknown(None) => return "waiting for the Node to come back".into(),
        Link::Unknown(Some(doubt)) | Link::None(Unlinked::Ambiguous, doubt) => {
            extend_deadline(case, plan);
            return format!("cannot tell whether the Node is back: {doubt}");
        }
        Link::To(node) => {
            plan.writes.push(match lost_marks(case, node) {
                Some(patch) => Write::to_node(node, Change::Patch(patch), machine),
                None => annotate(case, PROGRESS.into_iter().map(|name| (name, Value::Null)).collect())
                    .announcing("Remediated", format!("The Node {} is back", node.name)),
            });
            return "restoring the Node's labels and annotations".into();
        }
        Link::NotLookedFor | Link::None(..) => {}
    }
    if !host.online || host.paused || host.detached {
        extend_deadline(case, plan);
        return format!("the host {} is not started while it is offline, paused or detached", host.name.name);
    }
    let Some(deadline) = deadline(case) else {
        return format!("waiting for the Node, with no limit: {} is no RFC 3339 time", names::POWER_ON_DEADLINE);
    };
    if case.facts.now < deadline {
        plan.waits_for_time = true;
        return format!("waiting for the Node to come back, until {deadline}");
    }
    let would_be_replaced = machine.owner_references().iter().any(|owner| owner.controller == Some(true));
    let is_master = machine.labels().get(names::ROLE_LABEL).is_some_and(|role| role == "master");
    if would_be_replaced && !is_master && !host.is_foreign() && case.annotation(names::REMEDIATE).is_some() {
        let write = Write::to_machine(machine, Change::Delete);
        plan.writes
            .push(write.announcing("RemediationTimedOut", "The Node did not come back, so the Machine is replaced"));
    }
    format!("the Node was not back by {deadline}; check the server")
}

/// What the Node has now wins.
fn lost_marks(case: &Case, node: &NodeView) -> Option<Value> {
    let mut patch = Value::Null;
    for (field, backup, present) in
        [("labels", names::LABELS_BACKUP, &node.labels), ("annotations", names::ANNOTATIONS_BACKUP, &node.annotations)]
    {
        let saved =
            case.annotation(backup).and_then(|text| serde_json::from_str::<BTreeMap<String, String>>(text).ok());
        for (key, value) in saved.into_iter().flatten().filter(|(key, _)| !present.contains_key(key)) {
            patch["metadata"][field][key] = json!(value);
        }
    }
    Some(patch).filter(|patch| !patch.is_null())
}
