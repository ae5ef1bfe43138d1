//! One Machine: its next step, and its status.

use std::sync::LazyLock;

use jiff::SignedDuration;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use serde_json::{Value, json};

use super::{
    Change, Facts, Plan, Write,
    binding::{Instance, provider_id},
    claim::{self, Obstacle},
    deletion, is_deleted, node,
    pool::Pool,
    remediation,
    report::Report,
};
use crate::{
    api::{
        State,
        machine::{Authority, Hook, Machine, MachineStatus, Phase, names},
    },
    machines::view::{ClusterId, HostView, Kind, Target, some_of},
};

const SHORTAGE: &str = "InsufficientResources";
const INVALID: &str = "InvalidConfiguration";
/// The count of hosts changes with every host, for every Machine that waits.
const RECOUNT_EVERY: SignedDuration = SignedDuration::from_secs(2);

pub struct Case<'a> {
    pub machine: &'a Machine,
    pub facts: &'a Facts<'a>,
    pub host: Option<&'a HostView>,
    pub instance: Instance<'a>,
    pub cluster: ClusterId,
}

pub fn status_of(machine: &Machine) -> &MachineStatus {
    static NONE: LazyLock<MachineStatus> = LazyLock::new(MachineStatus::default);
    machine.status.as_ref().unwrap_or(&NONE)
}

pub fn is_paused(machine: &Machine) -> bool {
    Authority::pauses(machine.spec.authoritative_api, status_of(machine).authoritative_api)
}

pub fn plan<'a>(machine: &'a Machine, facts: &'a Facts<'a>, pool: &mut Pool<'a>, plan: &mut Plan) {
    let (target, old) = (Target::of(Kind::Machine, machine), status_of(machine));
    if facts.view.attempts.is_busy(&target.subject, facts.now) && !facts.refusals.contains_key(&target) {
        return;
    }
    let (host, instance) = (facts.bindings.host_of(machine), facts.bindings.instance_of(machine));
    let case = Case { machine, facts, host, instance, cluster: ClusterId::of(machine) };
    let (mut status, mut report) = (old.clone(), Report::new(target.clone(), old.conditions.clone(), facts.now));
    report.paused(is_paused(machine));

    if !is_paused(machine) {
        let claiming = if host.is_none() { claim::complete(&case, plan) } else { None };
        if claiming.is_some() && !facts.refusals.contains_key(&target) {
            return;
        }
        hooks(&mut report, "Drainable", "draining", &machine.spec.lifecycle_hooks.pre_drain);
        hooks(&mut report, "Terminable", "releasing the host", &machine.spec.lifecycle_hooks.pre_terminate);
        report.guest(facts.view, &case.cluster);
        match instance {
            Instance::Exists(host) => status.addresses.clone_from(&host.addresses),
            // Its Node may still register while the host is being released.
            _ if is_deleted(machine) => {}
            _ => status.addresses.clear(),
        }
        node::link(&case, &mut status, &mut report, plan);
        match claiming {
            Some(_) => fail(&mut status, "CreateError", facts.refusals.get(&target).copied().unwrap_or_default()),
            None if is_deleted(machine) => deletion::plan(&case, &status, &mut report, plan),
            None => live(&case, pool, &mut status, &mut report, plan),
        }
        if let Some(patch) = case.bookkeeping() {
            plan.writes.push(Write::to_machine(machine, Change::Patch(patch)));
        }
        status.phase = Some(case.phase(&status));
    }
    save(&case, status, report, plan);
}

fn live<'a>(case: &Case<'a>, pool: &mut Pool<'a>, status: &mut MachineStatus, report: &mut Report, plan: &mut Plan) {
    fail(status, "", "");
    match (case.instance, case.host) {
        (Instance::Exists(host), _) => {
            report.holds("InstanceExists", "", "");
            // Not the Machine's error: a BMC that is down must not put a running Node first in line for deletion.
            match trouble_with(host) {
                Some(trouble) => report.fails("HostHealthy", "HostError", &trouble),
                None => report.holds("HostHealthy", "", ""),
            };
        }
        (Instance::Lost, _) => {
            let message = "its host was deleted, deprovisioned or given to another consumer; delete this Machine";
            fail(status, INVALID, message);
            report.remove("HostHealthy");
            report.fails_loudly("InstanceExists", "InstanceMissing", "InstanceMissing", message);
        }
        (Instance::NotYet, Some(host)) => {
            let state = if host.state == State::New { &State::Registering } else { &host.state };
            let held = [(host.paused, ", and paused"), (host.detached, ", and detached")];
            let held = held.into_iter().find_map(|(is, what)| is.then_some(what)).unwrap_or_default();
            report.fails(
                "InstanceExists",
                "InstanceNotCreated",
                &format!("the host {} is {state}{held}", host.name.name),
            );
            if let Some(trouble) = trouble_with(host) {
                fail(status, "CreateError", &trouble);
            }
            claim::deploy(case, host, plan).unwrap_or_else(|obstacle| blocked(case, obstacle, status, report));
        }
        (Instance::NotYet, None) => {
            report.fails("InstanceExists", "InstanceNotCreated", "it has no host");
            claim::choose(case, pool, plan).unwrap_or_else(|obstacle| blocked(case, obstacle, status, report));
        }
    }
    remediation::plan(case, report, plan);
}

fn trouble_with(host: &HostView) -> Option<String> {
    (!host.error.is_empty()).then(|| format!("host {}: {}: {}", host.name.name, host.error_type, host.error))
}

fn fail(status: &mut MachineStatus, reason: &str, message: &str) {
    (status.error_reason, status.error_message) = (reason.into(), message.into());
}

fn blocked(case: &Case, obstacle: Obstacle, status: &mut MachineStatus, report: &mut Report) {
    let old = status_of(case.machine);
    match obstacle {
        Obstacle::Shortage(message) => fail(status, SHORTAGE, &message),
        Obstacle::Invalid(message) => {
            if old.error_message != message {
                report.warn("FailedValidate", &message);
            }
            fail(status, INVALID, &message);
        }
    }
}

fn hooks(report: &mut Report, condition: &str, step: &str, hooks: &[Hook]) {
    if hooks.is_empty() {
        report.holds(condition, "", "");
    } else {
        let hooks = some_of(hooks.iter().map(|hook| format!("{} (of {})", hook.name, hook.owner)));
        report.fails(condition, "HookPresent", &format!("{step} waits for the removal of the hooks {hooks}"));
    }
}

fn save(case: &Case, mut status: MachineStatus, report: Report, plan: &mut Plan) {
    let (old, now) = (status_of(case.machine), case.facts.now);
    status.conditions = report.conditions;
    if status == *old {
        return;
    }
    let just_counted = old.last_updated.as_ref().is_some_and(|time| now.duration_since(time.0).abs() < RECOUNT_EVERY);
    if just_counted && status.error_reason == SHORTAGE && old.error_reason == SHORTAGE {
        plan.waits_for_time = true;
        return;
    }
    status.last_updated = Some(Time(now));
    plan.writes
        .push(Write { notices: report.notices, ..Write::to_machine(case.machine, Change::Status(json!(status))) });
}

impl Case<'_> {
    pub fn has_finalizer(&self) -> bool {
        self.machine.finalizers().iter().any(|finalizer| finalizer == names::FINALIZER)
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.machine.annotations().get(name).map(String::as_str)
    }

    fn phase(&self, status: &MachineStatus) -> Phase {
        match self.instance {
            _ if is_deleted(self.machine) => Phase::Deleting,
            Instance::NotYet => Phase::Provisioning,
            Instance::Exists(_) if status.node_ref.is_some() => Phase::Running,
            Instance::Exists(_) => Phase::Provisioned,
            Instance::Lost => Phase::Failed,
        }
    }

    /// What the Machine's metadata and spec lack.
    pub fn bookkeeping(&self) -> Option<Value> {
        let (machine, mut patch) = (self.machine, Value::Null);
        let mut annotate = |name: &str, value: Option<String>| {
            if self.annotation(name) != value.as_deref() {
                patch["metadata"]["annotations"][name] = json!(value);
            }
        };
        match (self.instance, self.host) {
            (_, None) if is_deleted(machine) => {}
            (Instance::Lost, _) if !is_deleted(machine) => annotate(names::INSTANCE_STATE, Some("Unknown".into())),
            (_, Some(host)) => {
                annotate(names::HOST, Some(host.name.to_string()));
                annotate(names::INSTANCE_STATE, Some(host.state.to_string()));
            }
            (_, None) if claim::asked_for(machine).is_none() => {
                annotate(names::HOST, None);
                annotate(names::INSTANCE_STATE, None);
            }
            (_, None) => annotate(names::INSTANCE_STATE, None),
        }
        if !self.has_finalizer() && !is_deleted(machine) {
            patch["metadata"]["finalizers"] = json!([machine.finalizers(), &[names::FINALIZER.into()]].concat());
        }
        if let Instance::Exists(host) = self.instance
            && machine.spec.provider_id.is_empty()
        {
            patch["spec"]["providerID"] = json!(provider_id(host));
        }
        Some(patch).filter(|patch| !patch.is_null())
    }
}
