//! Deleting a Machine: hooks, drain, hooks, the host, the Node, the finalizer.

use std::ops::ControlFlow::{self, Break, Continue};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use serde_json::json;

use super::{
    Change, Plan, Write,
    link::{Link, Unlinked},
    machine::{Case, status_of},
    report::{Report, true_since},
};
use crate::{
    api::{
        State,
        machine::{MachineStatus, names},
    },
    machines::view::{Drain, DrainTarget, HostView, NodeView},
};

const DRAINED: &str = "Drained";
const RELEASED: &str = "HostReleased";

pub fn plan(case: &Case, status: &MachineStatus, report: &mut Report, plan: &mut Plan) {
    // A server that has only just come up may have a Node too: its provider ID, addresses and link are stored first.
    let stored = status_of(case.machine);
    let is_stored = status.addresses == stored.addresses && status.node_ref == stored.node_ref;
    if case.has_finalizer() && case.bookkeeping().is_none() && is_stored {
        let _ = steps(case, report, plan);
    }
}

fn steps(case: &Case, report: &mut Report, plan: &mut Plan) -> ControlFlow<()> {
    let machine = case.machine;
    // Only what is stored counts, so that no later step runs ahead of a drain that a restart would repeat.
    if true_since(&status_of(machine).conditions, DRAINED).is_none() {
        drain(case, report, plan);
        return Break(());
    }
    if !machine.spec.lifecycle_hooks.pre_terminate.is_empty() {
        return Break(());
    }
    if let Some(host) = case.host {
        release(case, host, report, plan);
        return Break(());
    }
    report.holds(RELEASED, "", "");
    delete_node(case, plan)?;
    let kept = Vec::from_iter(machine.finalizers().iter().filter(|finalizer| *finalizer != names::FINALIZER));
    let write = Write::to_machine(machine, Change::Patch(json!({ "metadata": { "finalizers": kept } })));
    plan.writes.push(write.announcing("Deleted", "Its host and its Node have been let go"));
    Continue(())
}

fn drain(case: &Case, report: &mut Report, plan: &mut Plan) {
    let (machine, view) = (case.machine, case.facts.view);
    let link = case.facts.links.of(machine);
    let mut skip = |why: &str| {
        report.holds(DRAINED, "DrainSkipped", why);
        report.announce("DrainSkipped", why);
    };
    let node_ref = match (&status_of(machine).node_ref, link) {
        _ if case.annotation(names::SKIP_DRAIN).is_some() => return skip("the Machine is excluded from draining"),
        (_, Link::Unknown(None)) => return,
        (_, Link::Unknown(Some(doubt)) | Link::None(Unlinked::Ambiguous, doubt)) => {
            let message = format!("{doubt}; the annotation {} deletes the Machine undrained", names::SKIP_DRAIN);
            report.fails(DRAINED, "NodeUnknown", &message);
            return;
        }
        (None, _) => return skip("the Machine has no Node"),
        (Some(node_ref), _) => node_ref,
    };
    if !machine.spec.lifecycle_hooks.pre_drain.is_empty() {
        if report.fails(DRAINED, "HookPresent", "draining waits for the preDrain hooks") {
            report.announce("DrainBlocked", "Draining waits for the preDrain hooks");
        }
        return;
    }
    if let Link::To(node) = link
        && let Some(other) = control_plane_ahead(case, node, plan)
    {
        let message = format!("the control-plane Node {other} is cordoned or being drained");
        if report.fails(DRAINED, "ControlPlaneBusy", &message) {
            report.announce("DrainBlocked", &message);
        }
        return;
    }

    let begun = report.conditions.iter().find(|condition| condition.kind == DRAINED && condition.reason == "Draining");
    let Some(Time(since)) = begun.and_then(|condition| condition.last_transition_time.clone()) else {
        // Its time is to be that of the cordon, not of the waits before.
        report.remove(DRAINED);
        report.fails(DRAINED, "Draining", &format!("draining the Node {}", node_ref.name));
        return report.announce("DrainProceeds", &format!("Draining the Node {}", node_ref.name));
    };
    // Also if the view has no such Node: only the cluster itself can say that it is gone.
    let (cluster, name, uid) = (case.cluster.clone(), node_ref.name.clone(), node_ref.uid.clone());
    let target = DrainTarget { cluster, name, uid, since };
    match view.drains.result(&target) {
        None => {}
        Some(Drain::Done) => {
            report.holds(DRAINED, "", "");
            report.announce("DrainSucceeded", &format!("The Node {} is drained", target.name));
        }
        Some(Drain::Waiting(message)) => drop(report.fails(DRAINED, "Draining", message)),
        Some(Drain::Blocked(message)) => report.fails_loudly(DRAINED, "Draining", "DrainRequeued", message),
    }
    plan.drains.insert(target);
}

/// Control-plane Nodes go one at a time. A drain that has begun counts before its cordon shows.
fn control_plane_ahead<'a>(case: &Case<'a>, node: &NodeView, plan: &Plan) -> Option<&'a str> {
    let view = case.facts.view;
    let is_draining =
        |node: &NodeView| plan.drains.iter().chain(view.drains.keys()).any(|target| target.uid == node.uid);
    if !node.is_control_plane() || node.cordoned || is_draining(node) {
        return None;
    }
    let mut control_plane = view.reachable(&case.cluster)?.nodes.items.values().filter(|node| node.is_control_plane());
    control_plane.find(|other| other.cordoned || is_draining(other)).map(|other| other.name.as_str())
}

fn release(case: &Case, host: &HostView, report: &mut Report, plan: &mut Plan) {
    let name = &host.name.name;
    let mut patch = json!({ "metadata": { "annotations": { names::HOLD_OFF: null } } });
    if host.has_image || host.has_user_data {
        patch["spec"] =
            json!({ "image": null, "customDeploy": null, "userData": null, "online": host.disable_power_off });
        return plan.writes.push(Write::to_host(host, patch, case.machine).urgent());
    }
    let waiting = match host.state {
        State::Provisioning | State::Provisioned | State::Deprovisioning => {
            format!("the host {name} is {}", host.state)
        }
        State::ExternallyProvisioned if host.powered_on && host.online => {
            format!(
                "the host {name} is externally provisioned and on; set its spec.online to false, or remove its consumerRef"
            )
        }
        State::ExternallyProvisioned if host.powered_on => format!("the host {name} is still on"),
        _ => {
            patch["spec"] = json!({ "consumerRef": null });
            if let Some(kept) = &host.finalizers_to_keep {
                patch["metadata"]["finalizers"] = json!(kept);
            }
            return plan.writes.push(Write::to_host(host, patch, case.machine).urgent());
        }
    };
    let causes =
        [(host.paused, "it is paused"), (host.detached, "it is detached"), (!host.error.is_empty(), &host.error)];
    let cause = causes.into_iter().find(|(applies, _)| *applies).map(|(_, cause)| format!(": {cause}"));
    report.fails(RELEASED, "Releasing", &format!("{waiting}{}", cause.unwrap_or_default()));
}

fn delete_node(case: &Case, plan: &mut Plan) -> ControlFlow<()> {
    match case.facts.links.of(case.machine) {
        Link::Unknown(Some(_)) if case.annotation(names::SKIP_DRAIN).is_some() => Continue(()),
        Link::Unknown(_) => Break(()),
        Link::To(node) if node.finalizers.iter().any(|finalizer| finalizer == names::OLD_NODE_FINALIZER) => {
            let kept = Vec::from_iter(node.finalizers.iter().filter(|name| *name != names::OLD_NODE_FINALIZER));
            let patch = Change::Patch(json!({ "metadata": { "finalizers": kept } }));
            plan.writes.push(Write::to_node(node, patch, case.machine));
            Break(())
        }
        Link::To(node) if !node.deleted => {
            plan.writes.push(Write::to_node(node, Change::Delete, case.machine));
            Break(())
        }
        _ => Continue(()),
    }
}
