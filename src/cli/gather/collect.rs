//! Reading the cluster. What cannot be read is noted, and stops nothing else.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fmt::Display,
};

use k8s_openapi::{
    api::{
        apps::v1::{Deployment, ReplicaSet},
        coordination::v1::Lease,
        core::v1::{ConfigMap, Event, Node, Pod},
    },
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::{
    Resource,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, TypeMeta},
};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Redactor, logs};
use crate::{
    api::{
        self,
        machine::{Machine, names},
        names::{BASELINE_LABEL, METAL3_LEASE, OUR_LEASE},
    },
    cli::{
        cluster::{self, Cluster},
        output::cell,
    },
    kubernetes::{ApiError, call},
};

const CONTROLLER: &str = "app.kubernetes.io/name=rackwright";
/// Ours, and Metal3's, which keeps us waiting while it is held.
const LEASES: [&str; 2] = [OUR_LEASE, METAL3_LEASE];
/// Where the events of what has no namespace are.
const NO_NAMESPACE: &str = "default";

#[derive(Debug, thiserror::Error)]
#[error("cannot reach the cluster: {0}")]
pub struct Unreachable(String);

#[derive(Serialize)]
pub struct Unread {
    pub what: String,
    pub why: String,
}

/// As the cluster gave it, secrets and all.
#[derive(Default)]
pub struct Found {
    pub api_server: Value,
    pub crds: Vec<Value>,
    /// By the plural of each kind that could be listed.
    pub objects: BTreeMap<String, Vec<Value>>,
    pub logs: Vec<(logs::Source, String)>,
    pub unread: Vec<Unread>,
}

struct Collector<'a> {
    cluster: &'a Cluster,
    found: Found,
}

pub async fn everything(cluster: &Cluster) -> Result<Found, Unreachable> {
    let mut collector = Collector { cluster, found: Found::default() };
    collector.version().await?;
    let served = served_kinds();
    for kind in &served {
        collector.gather(kind, cluster.place(), ListParams::default(), |_| true).await;
    }
    collector.crds(&served).await;
    let baselines = ListParams::default().labels(BASELINE_LABEL);
    collector.gather(&kind::<ConfigMap>(), cluster.place(), baselines, |_| true).await;
    collector.nodes().await;
    collector.controller().await;
    collector.events(&served).await;
    collector.logs().await;
    Ok(collector.found)
}

impl Found {
    fn of(&self, kind: &ApiResource) -> &[Value] {
        self.objects.get(&kind.plural).map(Vec::as_slice).unwrap_or_default()
    }

    fn note(&mut self, what: impl Display, why: impl Display) {
        self.unread.push(Unread { what: what.to_string(), why: why.to_string() });
    }
}

impl Collector<'_> {
    async fn version(&mut self) -> Result<(), Unreachable> {
        match call(self.cluster.client.apiserver_version()).await {
            Ok(version) => self.found.api_server = json!(version),
            Err(ApiError::Unavailable(why)) => return Err(Unreachable(cell(&Redactor::default().text(&why)))),
            Err(error) => self.found.note("the API server's version", error),
        }
        Ok(())
    }

    /// Returns whether the kind could be listed.
    async fn gather(
        &mut self,
        kind: &ApiResource,
        place: Option<&str>,
        selectors: ListParams,
        is_wanted: impl Fn(&Value) -> bool,
    ) -> bool {
        let why = match self.cluster.list(kind, place, selectors).await {
            Ok(objects) => {
                // The items of a built-in kind's list do not say what they are.
                let types = Some(TypeMeta { api_version: kind.api_version.clone(), kind: kind.kind.clone() });
                let typed = objects.into_iter().map(|object| json!(DynamicObject { types: types.clone(), ..object }));
                self.found.objects.entry(kind.plural.clone()).or_default().extend(typed.filter(is_wanted));
                return true;
            }
            Err(cluster::Error::NoSuchKind(_)) => "the cluster does not have this kind".to_owned(),
            Err(cluster::Error::List(_, error)) => error.to_string(),
            Err(error) => error.to_string(),
        };
        let what = place.map_or_else(|| kind.plural.clone(), |namespace| format!("{} in {namespace}", kind.plural));
        self.found.note(what, why);
        false
    }

    async fn crds(&mut self, kinds: &[ApiResource]) {
        let crds = kind::<CustomResourceDefinition>();
        let api = self.cluster.api(&crds, None);
        for kind in kinds {
            match call(api.get_opt(&format!("{}.{}", kind.plural, kind.group))).await {
                Ok(crd) => self.found.crds.extend(crd.map(|crd| versions_of(&json!(crd)))),
                Err(error) => return self.found.note(&crds.plural, error),
            }
        }
    }

    async fn nodes(&mut self) {
        let machines = self.found.of(&kind::<Machine>());
        if machines.is_empty() {
            return;
        }
        let full_name = |machine: &Value| format!("{}/{}", namespace(machine), text(&machine["metadata"]["name"]));
        let owners: HashSet<_> = machines.iter().map(full_name).collect();
        let at_home = machines.iter().filter(|machine| machine["metadata"]["annotations"][names::GUEST].is_null());
        let named: HashSet<_> = at_home.map(|machine| text(&machine["status"]["nodeRef"]["name"]).to_owned()).collect();
        let is_linked = |node: &Value| {
            named.contains(text(&node["metadata"]["name"]))
                || owners.contains(text(&node["metadata"]["annotations"][names::MACHINE]))
        };
        self.gather(&kind::<Node>(), None, ListParams::default(), is_linked).await;
    }

    /// In whatever namespace it runs, or else in the one that the user has named and may be confined to.
    async fn controller(&mut self) {
        let labelled = [kind::<Deployment>(), kind::<ReplicaSet>(), kind::<Pod>()]
            .map(|kind| (kind, ListParams::default().labels(CONTROLLER)));
        let leases =
            LEASES.map(|name| (kind::<Lease>(), ListParams::default().fields(&format!("metadata.name={name}"))));
        let cluster = self.cluster;
        for (kind, selectors) in labelled.into_iter().chain(leases) {
            if !self.gather(&kind, None, selectors.clone(), |_| true).await {
                self.gather(&kind, Some(cluster.namespace.as_str()), selectors, |_| true).await;
            }
        }
    }

    /// Those about what was gathered, and about hosts and Machines that have since been deleted.
    async fn events(&mut self, served: &[ApiResource]) {
        let subject = |kind: &Value, object: &Value| {
            [kind, &object["namespace"], &object["name"]].map(|part| text(part).to_owned())
        };
        let objects = || self.found.objects.values().flatten();
        let subjects: HashSet<_> = objects().map(|object| subject(&object["kind"], &object["metadata"])).collect();
        let chosen = self.cluster.place().map(str::to_owned);
        let others = objects().map(|object| chosen.is_some().then(|| namespace(object).to_owned()));
        let places: BTreeSet<_> = others.chain([chosen.clone()]).collect();
        for place in places {
            let is_wanted = |event: &Value| {
                let about = &event["involvedObject"];
                let is_it = |kind: &ApiResource| about["kind"] == kind.kind && about["apiVersion"] == kind.api_version;
                subjects.contains(&subject(&about["kind"], about)) || (place == chosen && served.iter().any(is_it))
            };
            self.gather(&kind::<Event>(), place.as_deref(), ListParams::default(), is_wanted).await;
        }
        if let Some(events) = self.found.objects.get_mut(&kind::<Event>().plural) {
            events.sort_by_cached_key(|event| text(&event["metadata"]["creationTimestamp"]).to_owned());
        }
    }

    async fn logs(&mut self) {
        let sources = self.found.of(&kind::<Pod>()).iter().flat_map(logs::sources).collect();
        for (source, fetched) in logs::fetch_all(&self.cluster.client, sources).await {
            if let Some(why) = fetched.fault {
                self.found.note(&source, why);
            }
            if !fetched.text.is_empty() {
                self.found.logs.push((source, fetched.text));
            }
        }
    }
}

fn kind<K: Resource<DynamicType = ()>>() -> ApiResource {
    ApiResource::erase::<K>(&())
}

fn served_kinds() -> Vec<ApiResource> {
    let crds = [api::crd()].into_iter().chain(api::companion_crds());
    let kind = |crd: Value| {
        let (spec, names) = (&crd["spec"], &crd["spec"]["names"]);
        let kind =
            GroupVersionKind::gvk(text(&spec["group"]), text(&spec["versions"][0]["name"]), text(&names["kind"]));
        ApiResource::from_gvk_with_plural(&kind, text(&names["plural"]))
    };
    crds.chain([api::machine_set_crd(), api::machine_crd()]).map(kind).collect()
}

/// `managers` tells whose CRD it is, as OpenShift puts its own back.
fn versions_of(crd: &Value) -> Value {
    let each = |list: &Value, field: &str| -> BTreeSet<String> {
        list.as_array().into_iter().flatten().map(|item| text(&item[field]).to_owned()).collect()
    };
    json!({
        "name": crd["metadata"]["name"],
        "versions": each(&crd["spec"]["versions"], "name"),
        "storedVersions": crd["status"]["storedVersions"],
        "managers": each(&crd["metadata"]["managedFields"], "manager"),
    })
}

fn namespace(object: &Value) -> &str {
    object["metadata"]["namespace"].as_str().unwrap_or(NO_NAMESPACE)
}

/// Empty for what is no string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
