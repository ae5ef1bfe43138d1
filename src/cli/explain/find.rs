//! Finding the host that is meant, and as many others as the user may list.

use std::sync::Arc;

use kube::api::{DynamicObject, ObjectMeta};

use crate::{
    cli::{
        cluster::{self, Cluster, host_kind, read_host},
        output::cell,
        spelling,
    },
    kubernetes::{self, ApiError},
    lifecycle::Host,
};

const KIND_NAMES: [&str; 5] = ["bmh", "bmhost", "bmhosts", "baremetalhost", "baremetalhosts"];

pub struct Found {
    pub host: Arc<Host>,
    pub meta: ObjectMeta,
    pub fleet: Vec<Arc<Host>>,
    /// Which hosts `fleet` lacks.
    pub gap: Option<&'static str>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    #[error("{0}")]
    Namespace(String),
    #[error("cannot read the host: {0}")]
    Get(ApiError),
    #[error("there is no host {name} in {place}{hint}")]
    Missing { name: String, place: String, hint: String },
    #[error("several namespaces have a host of that name; say which: {0}")]
    Several(String),
}

struct Listing {
    fleet: Vec<Arc<Host>>,
    namesakes: Vec<(Arc<Host>, ObjectMeta)>,
    gap: Option<&'static str>,
}

pub async fn find(cluster: &Cluster, typed: &str) -> Result<Found, Error> {
    let (namespace, name) = split(typed);
    namespace.map(cluster::namespace).transpose().map_err(Error::Namespace)?;
    let place = namespace.or(cluster.place());
    let Listing { fleet, namesakes, gap } = widest_listing(cluster, place, name).await?;

    let (mut here, elsewhere): (Vec<_>, Vec<_>) = namesakes.into_iter().partition(|(host, _)| is_in(place, host));
    if here.len() > 1 {
        return Err(Error::Several(full_names(&here)));
    }
    if let Some((host, meta)) = here.pop() {
        return Ok(Found { host, meta, fleet, gap });
    }
    let meant = if elsewhere.is_empty() { nearest(name, place, &fleet) } else { Some(full_names(&elsewhere)) };
    Err(Error::Missing {
        name: cell(name),
        place: place.map_or_else(|| "any namespace".to_owned(), |namespace| format!("namespace {}", cell(namespace))),
        hint: meant.map(|meant| format!("; did you mean {meant}?")).unwrap_or_default(),
    })
}

/// A first part that names the kind, as in the output of `oc get -o name`, is no namespace.
fn split(typed: &str) -> (Option<&str>, &str) {
    let is_kind = |first: &str| {
        let kind = first.strip_suffix(".metal3.io").unwrap_or(first);
        KIND_NAMES.iter().any(|name| name.eq_ignore_ascii_case(kind))
    };
    match typed.split_once('/') {
        Some((first, name)) if first.is_empty() || is_kind(first) => (None, name),
        Some((namespace, name)) => (Some(namespace), name),
        None => (None, typed),
    }
}

/// The user may be allowed to list no hosts, but to get this one.
async fn widest_listing(cluster: &Cluster, place: Option<&str>, name: &str) -> Result<Listing, Error> {
    let keep = |object: DynamicObject| {
        let host = read_host(&object);
        let meta = (host.name.name == name).then_some(object.metadata);
        (host, meta)
    };
    let (hosts, gap) = match cluster.all_hosts(place, keep).await {
        Ok(all) => (all.hosts, all.one_namespace_only.then_some("You may not list the hosts of other namespaces")),
        Err(error) if error.is_forbidden() && place.is_some() && kubernetes::is_valid_name(name) => {
            let api = cluster.api(&host_kind(), place);
            let object = kubernetes::call(api.get_opt(name)).await.map_err(Error::Get)?;
            (Vec::from_iter(object.map(keep)), Some("You may not list other hosts"))
        }
        Err(error) => return Err(error.into()),
    };
    let fleet = hosts.iter().map(|(host, _)| host.clone()).collect();
    let namesakes = hosts.into_iter().filter_map(|(host, meta)| meta.map(|meta| (host, meta))).collect();
    Ok(Listing { fleet, namesakes, gap })
}

fn is_in(place: Option<&str>, host: &Host) -> bool {
    place.is_none_or(|namespace| host.name.namespace == namespace)
}

fn full_names(hosts: &[(Arc<Host>, ObjectMeta)]) -> String {
    hosts.iter().take(10).map(|(host, _)| host.name.to_string()).collect::<Vec<_>>().join(" or ")
}

fn nearest(name: &str, place: Option<&str>, fleet: &[Arc<Host>]) -> Option<String> {
    let ranked = fleet.iter().map(|host| (spelling::typos(name, &host.name.name), !is_in(place, host), &host.name));
    let (typos, _, meant) = ranked.min()?;
    (typos <= (spelling::bare(name).len() / 3).max(2)).then(|| meant.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_named_in_any_of_kubectls_ways() {
        for typed in ["w1", "/w1", "bmh/w1", "BareMetalHost/w1", "baremetalhost.metal3.io/w1"] {
            assert_eq!(split(typed), (None, "w1"));
        }
        assert_eq!(split("metal/w1"), (Some("metal"), "w1"));
    }
}
