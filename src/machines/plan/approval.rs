//! Approving kubelets' certificate requests. None is ever denied: what fails a rule stays pending, with an event.

use std::collections::BTreeSet;

use jiff::SignedDuration;
use kube::ResourceExt;
use serde_json::json;

use super::{
    Change, Facts, Notice, Plan, Write, is_deleted, key_of,
    link::{Link, Unlinked},
    machine::status_of,
    report::true_since,
};
use crate::{
    api::{
        dns_name, ip_address,
        machine::{AddressKind, Machine},
        names::NODE_ADDRESS,
    },
    identity::ObjectName,
    machines::view::{CLOCK_SKEW, Certificate, Cluster, ClusterId, Kind, Purpose, Request, Subject, Target},
    text,
};

const OPENSHIFT_BOOTSTRAPPER: &str = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper";
const NODE_USER: &str = "system:node:";
const NODES: &str = "system:nodes";
const JOIN_WINDOW: SignedDuration = SignedDuration::from_hours(2);
const FLOOD_WINDOW: SignedDuration = SignedDuration::from_hours(1);
const FLOOD_MARGIN: usize = 100;
/// A request may come just before its Machine's link, or be another approver's.
const GRACE: SignedDuration = SignedDuration::from_secs(3);

/// Who may ask for a new kubelet's first certificate.
pub struct Bootstrappers {
    users: Vec<String>,
    groups: Vec<String>,
}

struct Refusal<'a> {
    why: String,
    machine: Option<&'a Machine>,
}

/// One cluster's side of the matter.
struct Court<'a> {
    cluster: &'a Cluster,
    machines: Vec<&'a Machine>,
    bootstrappers: &'a Bootstrappers,
    facts: &'a Facts<'a>,
}

pub fn plan(id: &ClusterId, bootstrappers: &Bootstrappers, facts: &Facts, plan: &mut Plan) {
    let Some(cluster) = facts.view.reachable(id).filter(|cluster| !cluster.requests.items.is_empty()) else { return };
    let machines = Vec::from_iter(facts.view.machines.items.values().filter(|machine| ClusterId::of(*machine) == *id));
    let court = Court { cluster, machines, bootstrappers, facts };
    let age = |request: &Request| facts.now.duration_since(request.created);
    let recent = cluster.requests.items.values().filter(|request| age(request) < FLOOD_WINDOW).count();
    let most = court.machines.len().max(cluster.nodes.items.len()) + FLOOD_MARGIN;
    // Nothing is stored in a guest, so its events go on what names it.
    let set =
        facts.view.sets.items.values().find(|set| ClusterId::of(*set) == *id).map(|set| Target::of(Kind::Set, set));
    let stand_in = set.or(court.machines.first().map(|machine| Target::of(Kind::Machine, *machine)));
    let complaint = |about: &Target, message: &str| Notice::warning(about, "CertificateNotApproved", message);

    for request in cluster.requests.items.values() {
        let subject = Subject { cluster: id.clone(), kind: Kind::Request, name: ObjectName::new("", &request.name) };
        let itself =
            Some(Target { subject: subject.clone(), uid: request.uid.clone() }).filter(|_| *id == ClusterId::Own);
        if recent > most {
            let message =
                format!("no request is approved while over {most} from the last hour are pending; delete them");
            plan.complaints.extend(stand_in.iter().chain(&itself).next().map(|about| complaint(about, &message)));
            plan.waits_for_time = true;
            return;
        }
        match court.judge(request) {
            Ok(machine) => {
                let mut conditions = Vec::from_iter(request.conditions.iter().map(|condition| json!(condition)));
                conditions.push(json!({
                    "type": "Approved", "status": "True", "reason": "NodeCSRApprove",
                    "message": format!("Approved by Rackwright for the Machine {}", key_of(machine).1),
                }));
                let change = Change::Approve(json!({ "status": { "conditions": conditions } }));
                let write = Write::new(subject, Some(&request.version), change, &Target::of(Kind::Machine, machine));
                plan.writes
                    .push(write.announcing("CertificateApproved", format!("Approved the request {}", request.name)));
            }
            Err(_) if age(request).abs() < GRACE => plan.waits_for_time = true,
            Err(Refusal { why, machine }) => {
                let message =
                    text::line(&format!("the certificate request {} stays pending: {why}", request.name), 800);
                let machine = machine.map(|machine| Target::of(Kind::Machine, machine));
                let elsewhere = machine.or(stand_in.clone().filter(|_| itself.is_none()));
                plan.complaints.extend(itself.iter().chain(&elsewhere).map(|about| complaint(about, &message)));
            }
        }
    }
}

impl Bootstrappers {
    pub fn new(users: Vec<String>, groups: Vec<String>) -> Self {
        let users = if users.is_empty() && groups.is_empty() { vec![OPENSHIFT_BOOTSTRAPPER.into()] } else { users };
        Self { users, groups }
    }

    fn include(&self, Request { user, groups, .. }: &Request) -> bool {
        // A service account in any other groups is somebody's imitation of it.
        let account = user.strip_prefix("system:serviceaccount:").and_then(|account| account.split_once(':'));
        let genuine = account.is_none_or(|(namespace, _)| {
            let own = format!("system:serviceaccounts:{namespace}");
            set_of(groups) == BTreeSet::from([own.as_str(), "system:serviceaccounts", "system:authenticated"])
        });
        (self.users.contains(user) && genuine) || groups.iter().any(|group| self.groups.contains(group))
    }
}

impl<'a> Court<'a> {
    fn judge(&self, request: &Request) -> Result<&'a Machine, Refusal<'a>> {
        let certificate = request.certificate.as_ref().ok_or_else(|| refusal("it cannot be parsed"))?;
        let node = match &certificate.common_names[..] {
            [name] => name.strip_prefix(NODE_USER).filter(|node| !node.is_empty()),
            _ => None,
        };
        let node = node.ok_or_else(|| refusal("its common name is not system:node:NAME"))?;
        require(!certificate.has_other_names, "it asks for an email address, a URI or a name of another kind")?;
        let mut usages = set_of(&request.usages);
        usages.remove("key encipherment");
        let usage = if request.purpose == Purpose::Client { "client auth" } else { "server auth" };
        let exact_usages = usages == BTreeSet::from(["digital signature", usage]);
        require(exact_usages, &format!("its usages are not digital signature and {usage}"))?;
        require(certificate.organizations == [NODES], "its organization is not system:nodes")?;
        match request.purpose {
            Purpose::Client => self.client(request, certificate, node),
            Purpose::Serving => self.serving(request, certificate, node),
        }
    }

    fn client(&self, request: &Request, certificate: &Certificate, node: &str) -> Result<&'a Machine, Refusal<'a>> {
        require(!request.user.starts_with(NODE_USER), "renewals are left to kube-controller-manager")?;
        let stranger = format!("{} is no bootstrap identity; see --bootstrap-user and --bootstrap-group", request.user);
        require(self.bootstrappers.include(request), &stranger)?;
        require(
            certificate.dns_names.is_empty() && certificate.ips.is_empty(),
            "a client may ask for no DNS name or IP",
        )?;

        let named =
            self.machines.iter().copied().filter(|machine| has_name(machine, node, &[AddressKind::InternalDns]));
        let machine = match Vec::from_iter(named)[..] {
            [machine] => machine,
            [] => {
                return Err(refusal(&format!(
                    "no Machine has the name {node}; a host's annotation {NODE_ADDRESS} can give it"
                )));
            }
            _ => return Err(refusal(&format!("more than one Machine has the name {node}"))),
        };
        let status = status_of(machine);
        let created = machine.creation_timestamp().map_or(request.created, |time| time.0);
        // The time that a Machine waits for a host is no sign of a stranger.
        let started = true_since(&status.conditions, "InstanceExists").unwrap_or(created).max(created);
        let exists = self.cluster.nodes.items.values().any(|other| dns_name(&other.name) == dns_name(node));
        // Nothing else shows that an adopted machine has not joined under another name.
        let adopted = self.facts.bindings.host_of(machine).is_some_and(|host| host.is_foreign());
        let may_have_joined = adopted && !matches!(self.facts.links.of(machine), Link::None(Unlinked::NoNode, _));
        let rules = [
            (!exists, format!("the Node {node} exists already")),
            (status.node_ref.is_none(), "its Machine has had a Node already".into()),
            (!may_have_joined, "its machine may be a Node already; see the Machine's condition NodeLinked".into()),
            (!is_deleted(machine), "its Machine is being deleted".into()),
            (created.duration_since(request.created) <= CLOCK_SKEW, "it is older than its Machine".into()),
            (
                request.created.duration_since(started) <= JOIN_WINDOW,
                "it came over 2 h after the host was provisioned".into(),
            ),
        ];
        verdict(machine, rules.into_iter().find(|(holds, _)| !holds).map(|(_, why)| why))
    }

    fn serving(&self, request: &Request, certificate: &Certificate, node: &str) -> Result<&'a Machine, Refusal<'a>> {
        let in_groups = set_of(&request.groups).is_superset(&BTreeSet::from([NODES, "system:authenticated"]));
        let from_the_node = request.user.strip_prefix(NODE_USER) == Some(node) && in_groups;
        require(from_the_node, &format!("it is for the Node {node}, but comes from {}", request.user))?;
        let uid = self.cluster.nodes.get("", node).map(|node| &node.uid);
        let is_linked =
            |machine: &&Machine| status_of(machine).node_ref.as_ref().is_some_and(|node| Some(&node.uid) == uid);
        let machine = self.machines.iter().copied().find(is_linked);
        let machine = machine.ok_or_else(|| refusal(&format!("no Machine is linked to the Node {node}")))?;

        let name_kinds = [AddressKind::InternalDns, AddressKind::ExternalDns, AddressKind::Hostname];
        let has_ip = |ip| {
            addresses(machine, &[AddressKind::InternalIp, AddressKind::ExternalIp])
                .any(|has| ip_address(has) == Some(ip))
        };
        let foreign_name = certificate.dns_names.iter().find(|name| !has_name(machine, name, &name_kinds)).cloned();
        let foreign = foreign_name.or(certificate.ips.iter().find(|ip| !has_ip(**ip)).map(ToString::to_string));
        let why = |foreign| {
            format!(
                "the Machine {} does not have {foreign}; its host's annotation {NODE_ADDRESS} can add it",
                key_of(machine).1
            )
        };
        verdict(machine, foreign.map(why))
    }
}

fn addresses<'a>(machine: &'a Machine, kinds: &'a [AddressKind]) -> impl Iterator<Item = &'a str> {
    let of_kinds = status_of(machine).addresses.iter().filter(|address| kinds.contains(&address.kind));
    of_kinds.map(|address| address.address.as_str())
}

fn has_name(machine: &Machine, name: &str, kinds: &[AddressKind]) -> bool {
    let bare = |name: &str| name.strip_suffix('.').unwrap_or(name).to_ascii_lowercase();
    let name = bare(name);
    addresses(machine, kinds).any(|has| bare(has) == name)
}

fn set_of(texts: &[String]) -> BTreeSet<&str> {
    texts.iter().map(String::as_str).collect()
}

fn refusal<'a>(why: &str) -> Refusal<'a> {
    Refusal { why: why.into(), machine: None }
}

fn require<'a>(holds: bool, otherwise: &str) -> Result<(), Refusal<'a>> {
    if holds { Ok(()) } else { Err(refusal(otherwise)) }
}

fn verdict(machine: &Machine, objection: Option<String>) -> Result<&Machine, Refusal<'_>> {
    objection.map_or(Ok(machine), |why| Err(Refusal { why, machine: Some(machine) }))
}
