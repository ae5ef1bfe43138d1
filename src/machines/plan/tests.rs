//! What a real API server cannot be made to show on cue: views that lag, and hours that pass.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Node;
use kube::{ResourceExt, api::DynamicObject};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Bootstrappers, Change, Plan, Write, plan};
use crate::{
    api::machine::{Machine, MachineSet, names},
    identity::ObjectName,
    machines::view::{
        Census, Certificate, ClusterId, Ending, HostView, Kind, Purpose, Request, Subject, View, name_of,
    },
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

/// Answers the plan's wish for a list with what the view has, and then with `newer`.
fn take_census(view: &mut View, newer: &[(&str, Option<&str>)]) {
    let mut listed = HashMap::from_iter(view.machines.items.keys().map(|name| (name.name.clone(), "10".to_owned())));
    for (name, version) in newer {
        listed.remove(*name);
        listed.extend(version.map(|version| (name.to_string(), version.to_owned())));
    }
    let census = planned(view).censuses.into_iter().next().unwrap();
    view.censuses.finish(&census, Census(Some(listed)), START);
}

fn deleted(view: &mut View) -> Vec<String> {
    take_census(view, &[]);
    deletions(view)
}

fn deletions(view: &View) -> Vec<String> {
    names_of(&planned(view), |write| matches!(write.change, Change::Delete))
}

fn chosen(host: &str, version: &str, free: bool) -> String {
    json!({ "machine": "uid-m", "host": host, "hostUid": format!("uid-{host}"), "version": version, "free": free })
        .to_string()
}

fn put_node(view: &mut View, name: &str, fields: Value) {
    let node: Node = object(name, fields);
    view.clusters.get_mut(&ClusterId::Own).unwrap().nodes.put(ObjectName::new("", name), Some(node.into()));
}

/// The status that the plan gives a Machine.
fn status(view: &View, machine: &str) -> Value {
    let mut of_machine = planned(view).writes.into_iter().filter(|write| write.subject.name.name == machine);
    of_machine.find_map(|write| if let Change::Status(status) = write.change { Some(status) } else { None }).unwrap()
}

fn reason(status: &Value, kind: &str) -> Value {
    let mut conditions = status["conditions"].as_array().unwrap().iter();
    conditions
        .find(|condition| condition["type"] == kind)
        .map(|condition| condition["reason"].clone())
        .unwrap_or_default()
}

/// The Machines for which a Node is written to.
fn touching_nodes(view: &View) -> Vec<String> {
    let writes = planned(view).writes.into_iter().filter(|write| write.subject.kind == Kind::Node);
    writes.map(|write| write.on_behalf_of.subject.name.name).collect()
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
    assert_eq!(deleted(&mut view), ["m"]);
    lose_the_answers(&mut view);
    put_machine(&mut view, "n", json!({ "metadata": { "annotations": { names::DELETE_FIRST[0]: "yes" } } }));
    assert_eq!(deleted(&mut view), ["m"]);
    let subject = Subject::own(Kind::Machine, ObjectName::new("ns", "m"));
    view.attempts.finish(&subject, Ending::Refused("a policy forbids it".into()), START);
    assert_eq!(deleted(&mut view), ["n"]);
}

#[test]
fn the_machine_whose_host_has_just_gone_goes_before_its_status_says_so() {
    let mut view = view();
    put_set(&mut view, 1, "Oldest");
    put_host(&mut view, "a", "10", "provisioned", Some("m"));
    for (name, id) in [("m", PROVIDER_ID), ("n", "baremetalhost:///ns/b/uid-b")] {
        put_machine(&mut view, name, json!({ "spec": { "providerID": id }, "status": { "phase": "Running" } }));
    }
    assert_eq!(deleted(&mut view), ["n"]);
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
        put_machine(
            &mut view,
            "m",
            json!({ "metadata": { "annotations": { names::CHOSEN_HOST: chosen("a", "20", true) } } }),
        );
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
    let metadata =
        json!({ "deletionTimestamp": START, "annotations": { names::CHOSEN_HOST: chosen("a", "10", true) } });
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
    put_node(&mut view, "a", json!({ "spec": { "providerID": PROVIDER_ID } }));
    assert_eq!(touching_nodes(&view), ["next"]);
}

#[test]
fn nothing_is_deleted_while_the_view_of_the_machines_is_older_than_the_order() {
    let mut view = view();
    put_set(&mut view, 1, "Random");
    ["m", "n"].into_iter().for_each(|name| put_machine(&mut view, name, json!({})));
    assert!(deletions(&view).is_empty());
    for unseen in [("n", Some("11")), ("n", None), ("o", Some("11"))] {
        take_census(&mut view, &[unseen]);
        assert!(deletions(&view).is_empty(), "{unseen:?}");
    }
    assert_eq!(deleted(&mut view), ["m"]);
}

#[test]
fn a_machine_waits_for_the_host_that_it_names_unless_that_was_its_own_free_choice() {
    let restored = chosen("old", "5", true).replace("uid-m", "earlier");
    for (choice, takes_the_spare) in
        [(restored, false), (chosen("old", "5", false), false), (chosen("old", "5", true), true)]
    {
        let mut view = view();
        let annotations =
            json!({ names::HOST: "ns/old", names::INSTANCE_STATE: "provisioning", names::CHOSEN_HOST: choice });
        put_machine(&mut view, "m", json!({ "metadata": { "annotations": annotations } }));
        put_host(&mut view, "spare", "10", "available", None);
        assert_eq!(planned(&view).writes.iter().any(|write| write.reserves.is_some()), takes_the_spare, "{choice}");
    }
}

/// The Machine `m`, whose host `a` was installed at the start.
fn installed(mut machine: Value) -> View {
    let mut view = view();
    put_host(&mut view, "a", "10", "provisioned", Some("m"));
    machine["spec"]["providerID"] = json!(PROVIDER_ID);
    machine["metadata"]["annotations"] = json!({ names::HOST: "ns/a", names::INSTANCE_STATE: "provisioned" });
    machine["status"]["addresses"] =
        json!([{ "type": "InternalIP", "address": "192.0.2.1" }, { "type": "Hostname", "address": "a" }]);
    let addresses = serde_json::from_value(machine["status"]["addresses"].clone()).unwrap();
    let host = view.hosts.items.values_mut().next().unwrap();
    (host.installed, host.addresses) = (Some(START), addresses);
    put_machine(&mut view, "m", machine);
    view
}

fn at(ip: &str) -> Value {
    json!({ "status": { "addresses": [{ "type": "InternalIP", "address": ip }] } })
}

#[test]
fn a_node_with_one_machines_ip_and_anothers_name_is_not_linked_and_holds_the_deletion() {
    let mut view = installed(json!({ "metadata": { "deletionTimestamp": START } }));
    put_host(&mut view, "b", "10", "provisioned", Some("n"));
    let addresses = json!([{ "type": "Hostname", "address": "b" }]);
    let spec = json!({ "providerID": "baremetalhost:///ns/b/uid-b" });
    put_machine(&mut view, "n", json!({ "spec": spec, "status": { "addresses": addresses } }));
    put_node(&mut view, "b", at("192.0.2.1"));
    let status = status(&view, "m");
    assert_eq!([reason(&status, "NodeLinked"), reason(&status, "Drained")], ["Ambiguous", "NodeUnknown"]);
    assert!(planned(&view).writes.iter().all(|write| write.subject.kind == Kind::Machine));
}

#[test]
fn a_node_is_left_to_a_machine_that_is_outside_the_listed_namespaces() {
    let mut view = installed(json!({}));
    let mut node = at("192.0.2.1");
    node["metadata"]["annotations"] = json!({ names::MACHINE: "elsewhere/m" });
    put_node(&mut view, "a", node);
    assert_eq!(touching_nodes(&view), ["m"], "a view of all namespaces shows that Machine to be gone");
    view.scope = "ns".parse().unwrap();
    for query in planned(&view).lookups {
        view.lookups.finish(&query, Default::default(), START);
    }
    assert!(touching_nodes(&view).is_empty());
    assert_eq!(reason(&status(&view, "m"), "NodeLinked"), "NodeTaken");
}

#[test]
fn a_node_from_before_the_installation_is_linked_only_once_it_has_become_ready_again() {
    let earlier = START - SignedDuration::from_hours(1);
    for (ready, since, linked) in [("Unknown", START, false), ("True", earlier, false), ("True", START, true)] {
        let (mut view, mut node) = (installed(json!({})), at("192.0.2.1"));
        node["metadata"]["creationTimestamp"] = json!(earlier);
        node["spec"]["providerID"] = json!(PROVIDER_ID);
        node["status"]["conditions"] = json!([{ "type": "Ready", "status": ready, "lastTransitionTime": since }]);
        put_node(&mut view, "a", node);
        assert_eq!(touching_nodes(&view).len(), usize::from(linked), "{ready} {since}");
    }
}

#[test]
fn a_machine_deleted_before_it_had_addresses_looks_for_its_node_first() {
    let mut view = installed(json!({ "metadata": { "deletionTimestamp": START } }));
    view.machines.items.values_mut().for_each(|machine| machine.status = None);
    let status = status(&view, "m");
    assert_eq!((&status["addresses"][0]["address"], reason(&status, "Drained")), (&json!("192.0.2.1"), Value::Null));
}

#[test]
fn a_restored_hosts_node_is_linked_again() {
    let mut view = installed(json!({}));
    put_node(&mut view, "a", json!({ "spec": { "providerID": "baremetalhost:///ns/a/earlier" } }));
    assert_eq!(touching_nodes(&view), ["m"]);
}

#[test]
fn a_namesake_in_another_cluster_is_neither_linked_nor_drained() {
    let linked = json!({ "nodeRef": { "name": "a", "uid": "other" }, "providerStatus": { "nodeCluster": "a-guest" } });
    let mut view = installed(json!({ "metadata": { "deletionTimestamp": START }, "status": linked }));
    put_node(&mut view, "a", at("192.0.2.1"));
    let status = status(&view, "m");
    assert_eq!((&status["nodeRef"]["uid"], reason(&status, "Drained")), (&json!("other"), json!("NodeUnknown")));
    assert!(planned(&view).drains.is_empty());
}

#[test]
fn a_running_node_goes_with_its_host_to_the_next_machine() {
    let linked = json!({ "nodeRef": { "name": "a", "uid": "uid-a" } });
    let mut view = installed(json!({ "metadata": { "deletionTimestamp": START }, "status": linked }));
    put_host(&mut view, "a", "11", "provisioned", Some("next"));
    put_machine(&mut view, "next", json!({ "spec": { "providerID": PROVIDER_ID } }));
    let marks = json!({ "annotations": { names::MACHINE: "ns/m" } });
    put_node(&mut view, "a", json!({ "metadata": marks, "spec": { "providerID": PROVIDER_ID } }));
    assert!(status(&view, "m")["nodeRef"].is_null() && planned(&view).drains.is_empty());
    assert_eq!(touching_nodes(&view), ["next"]);
}

#[test]
fn remediation_replaces_only_a_server_that_was_told_to_start_and_is_still_to_be_remediated() {
    for (online, asked, replaced) in [(true, true, true), (false, true, false), (true, false, false)] {
        let mut view = installed(json!({}));
        view.hosts.items.values_mut().for_each(|host| host.online = online);
        let annotations = view.machines.items.values_mut().next().unwrap().annotations_mut();
        annotations.extend([names::POWERED_OFF, names::POWER_ON_DEADLINE].map(|name| (name.into(), START.to_string())));
        annotations.extend(asked.then(|| (names::REMEDIATE.into(), String::new())));
        assert_eq!(deletions(&view).len(), usize::from(replaced), "{online} {asked}");
        let extends = |write: &Write| matches!(&write.change, Change::Patch(patch) if patch["metadata"]["annotations"][names::POWER_ON_DEADLINE].is_string());
        assert_eq!(planned(&view).writes.iter().any(extends), !online);
    }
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
