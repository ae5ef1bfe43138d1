//! What a real API server cannot be made to show on cue: views that lag, and hours that pass.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Node;
use kube::api::DynamicObject;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Bootstrappers, Change, Plan, Write, plan};
use crate::{
    api::machine::{Machine, MachineSet, names},
    identity::ObjectName,
    machines::view::{Certificate, ClusterId, Ending, HostView, Kind, Purpose, Request, View, name_of},
};

const START: Timestamp = Timestamp::constant(1_800_000_000, 0);
const PROVIDER_ID: &str = "baremetalhost:///ns/a/uid-a";

fn object<T: DeserializeOwned>(name: &str, mut fields: Value) -> T {
    let metadata = &mut fields["metadata"];
    let usual = [
        ("name", json!(name)),
        ("namespace", json!("ns")),
        ("uid", json!(format!("uid-{name}"))),
        ("resourceVersion", json!("10")),
        ("creationTimestamp", json!(START)),
        ("labels", json!({ names::CLUSTER_LABEL: "c" })),
        ("finalizers", json!([names::FINALIZER])),
    ];
    for (key, value) in usual.into_iter().filter(|(key, _)| metadata.get(key).is_none()).collect::<Vec<_>>() {
        metadata[key] = value;
    }
    serde_json::from_value(fields).unwrap()
}

fn machine_spec() -> Value {
    json!({ "providerSpec": { "value": { "image": { "url": "http://images.example/a", "checksum": "0" } } } })
}

fn view() -> View {
    let mut view = View::default();
    let cluster = view.clusters.entry(ClusterId::Own).or_default();
    (cluster.nodes.listed, cluster.requests.listed) = (true, true);
    view
}

fn put_set(view: &mut View, replicas: i32, policy: &str) {
    let labels = json!({ names::CLUSTER_LABEL: "c" });
    let template = json!({ "metadata": { "labels": labels }, "spec": machine_spec() });
    let spec = json!({ "replicas": replicas, "deletePolicy": policy, "selector": { "matchLabels": labels }, "template": template });
    let set: MachineSet = object("set", json!({ "spec": spec }));
    view.sets.put(name_of(&set), Some(set));
}

fn put_machine(view: &mut View, name: &str, mut fields: Value) {
    fields["spec"]["providerSpec"] = machine_spec()["providerSpec"].take();
    fields["metadata"]["ownerReferences"] =
        json!([{ "apiVersion": "v", "kind": "MachineSet", "name": "set", "uid": "uid-set", "controller": true }]);
    let machine: Machine = object(name, fields);
    view.machines.put(name_of(&machine), Some(machine));
}

fn put_host(view: &mut View, name: &str, version: &str, state: &str, machine: Option<&str>) {
    let consumer =
        machine.map(|name| json!({ "apiVersion": "machine.openshift.io/v1beta1", "kind": "Machine", "namespace": "ns", "name": name }));
    let fields = json!({
        "metadata": { "resourceVersion": version },
        "spec": { "consumerRef": consumer },
        "status": { "provisioning": { "state": state }, "hardware": { "hostname": name } },
    });
    let host = HostView::from(object::<DynamicObject>(name, fields));
    view.hosts.put(host.name.clone(), Some(host));
}

fn planned(view: &View) -> Plan {
    plan(view, &Bootstrappers::new(vec!["joiner".into()], Vec::new()), START)
}

fn names_of(plan: &Plan, wanted: impl Fn(&Write) -> bool) -> Vec<String> {
    plan.writes.iter().filter(|write| wanted(write)).map(|write| write.subject.name.name.clone()).collect()
}

fn created(view: &View) -> Vec<String> {
    names_of(&planned(view), |write| matches!(write.change, Change::Create(_)))
}

fn deleted(view: &View) -> Vec<String> {
    names_of(&planned(view), |write| matches!(write.change, Change::Delete))
}

/// Every write of a plan is sent, and none is answered.
fn lose_the_answers(view: &mut View) {
    for write in planned(view).writes {
        if view.attempts.begin(write.subject.clone(), write.attempt(), START) {
            view.attempts.finish(&write.subject, Ending::Failed, START);
        }
    }
}

#[test]
fn whatever_part_of_its_machines_a_set_sees_it_asks_for_the_same_ones() {
    let mut empty = view();
    put_set(&mut empty, 4, "Random");
    let all = created(&empty);
    assert_eq!(all.len(), 4);
    for seen in 0..16 {
        let mut view = view();
        put_set(&mut view, 4, "Random");
        let (there, missing): (Vec<_>, Vec<_>) = all.iter().enumerate().partition(|(index, _)| seen >> index & 1 == 1);
        there.iter().for_each(|(_, name)| put_machine(&mut view, name, json!({})));
        assert_eq!(created(&view), Vec::from_iter(missing.into_iter().map(|(_, name)| name.clone())));
    }
}

#[test]
fn a_replacement_that_may_have_been_made_is_not_made_under_another_name() {
    let mut view = view();
    put_set(&mut view, 1, "Random");
    let first = created(&view).remove(0);
    put_machine(&mut view, &first, json!({ "metadata": { "deletionTimestamp": START } }));
    let replacement = created(&view);
    lose_the_answers(&mut view);
    view.machines.put(ObjectName::new("ns", &first), None);
    assert_ne!(replacement, [first]);
    assert_eq!(created(&view), replacement);
}

#[test]
fn a_deletion_that_may_have_landed_is_not_joined_by_a_better_one() {
    let mut view = view();
    put_set(&mut view, 1, "Random");
    ["m", "n"].into_iter().for_each(|name| put_machine(&mut view, name, json!({})));
    assert_eq!(deleted(&view), ["m"]);
    lose_the_answers(&mut view);
    put_machine(&mut view, "n", json!({ "metadata": { "annotations": { names::DELETE_FIRST[0]: "yes" } } }));
    assert_eq!(deleted(&view), ["m"]);
}

#[test]
fn the_machine_whose_host_has_just_gone_goes_before_its_status_says_so() {
    let mut view = view();
    put_set(&mut view, 1, "Oldest");
    put_host(&mut view, "a", "10", "provisioned", Some("m"));
    for (name, id) in [("m", PROVIDER_ID), ("n", "baremetalhost:///ns/b/uid-b")] {
        put_machine(&mut view, name, json!({ "spec": { "providerID": id }, "status": { "phase": "Running" } }));
    }
    assert_eq!(deleted(&view), ["n"]);
}

#[test]
fn another_host_is_chosen_only_when_the_first_claim_cannot_land() {
    let cases = [
        ("20", "available", None, vec!["a"], None),
        ("19", "deprovisioning", None, vec![], None),
        ("19", "deprovisioning", Some("earlier"), vec![], None),
        ("21", "available", Some("m"), vec![], None),
        ("21", "available", Some("rival"), vec![], Some("b")),
        ("21", "inspecting", None, vec![], Some("b")),
    ];
    for (version, state, consumer, claims, chooses) in cases {
        let mut view = view();
        put_machine(&mut view, "m", json!({ "metadata": { "annotations": { names::CHOSEN_HOST: "a/uid-a/20" } } }));
        put_host(&mut view, "a", version, state, consumer);
        put_host(&mut view, "b", "10", "available", None);
        let plan = planned(&view);
        let claims_anew = |write: &Write| matches!(&write.change, Change::Patch(patch) if write.subject.kind == Kind::Host && patch["spec"]["consumerRef"].is_object());
        assert_eq!(names_of(&plan, claims_anew), claims, "{version} {consumer:?}");
        assert_eq!(plan.writes.iter().find_map(|write| write.reserves.as_deref()), chooses, "{version} {consumer:?}");
    }
}

#[test]
fn a_machine_deleted_with_its_claim_in_doubt_uses_it_up_and_installs_nothing() {
    let mut view = view();
    let metadata = json!({ "deletionTimestamp": START, "annotations": { names::CHOSEN_HOST: "a/uid-a/10" } });
    put_machine(&mut view, "m", json!({ "metadata": metadata }));
    put_host(&mut view, "a", "10", "available", None);
    let [Write { change: Change::Patch(patch), .. }] = &planned(&view).writes[..] else { panic!("not one patch") };
    assert_eq!(Vec::from_iter(patch["spec"].as_object().unwrap().keys()), ["consumerRef"]);
}

#[test]
fn a_failed_machine_does_not_take_the_node_of_its_hosts_next_machine() {
    let mut view = view();
    put_host(&mut view, "a", "10", "provisioned", Some("next"));
    let status = json!({ "phase": "Failed", "nodeRef": { "name": "a", "uid": "gone" } });
    put_machine(&mut view, "failed", json!({ "spec": { "providerID": PROVIDER_ID }, "status": status }));
    put_machine(&mut view, "next", json!({ "spec": { "providerID": PROVIDER_ID } }));
    let node: Node = object("a", json!({ "spec": { "providerID": PROVIDER_ID } }));
    view.clusters.get_mut(&ClusterId::Own).unwrap().nodes.put(ObjectName::new("", "a"), Some(node.into()));
    let marking = planned(&view).writes.into_iter().filter(|write| write.subject.kind == Kind::Node);
    assert_eq!(Vec::from_iter(marking.map(|write| write.on_behalf_of.subject.name.name)), ["next"]);
}

#[test]
fn a_kubelet_may_ask_from_its_machines_creation_until_two_hours_after_provisioning() {
    let after = |seconds| START + SignedDuration::from_secs(seconds);
    let provisioned = 5 * 3600;
    for (asked, approved) in [(-11, false), (-10, true), (provisioned + 7200, true), (provisioned + 7201, false)] {
        let mut view = view();
        let status = json!({
            "addresses": [{ "type": "InternalDNS", "address": "a" }],
            "conditions": [{ "type": "InstanceExists", "status": "True", "lastTransitionTime": after(provisioned) }],
        });
        put_machine(&mut view, "m", json!({ "status": status }));
        let texts = |texts: &[&str]| Vec::from_iter(texts.iter().map(ToString::to_string));
        let subject = Certificate {
            common_names: texts(&["system:node:a"]),
            organizations: texts(&["system:nodes"]),
            ..Certificate::default()
        };
        let request = Request {
            name: "csr".into(),
            uid: "uid-csr".into(),
            version: "10".into(),
            created: after(asked),
            purpose: Purpose::Client,
            user: "joiner".into(),
            groups: Vec::new(),
            usages: texts(&["digital signature", "client auth"]),
            certificate: Some(subject),
            conditions: Vec::new(),
        };
        view.clusters.get_mut(&ClusterId::Own).unwrap().requests.put(ObjectName::new("", "csr"), Some(request));
        let plan = planned(&view);
        assert_eq!(names_of(&plan, |write| matches!(write.change, Change::Approve(_))).len(), usize::from(approved));
        assert_eq!(plan.complaints.is_empty(), approved);
    }
}
