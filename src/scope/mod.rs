//! The namespaces that are served, and one watch over all of them.

mod watch;

use std::{collections::BTreeSet, env, fmt, str::FromStr, sync::Arc};

use k8s_openapi::NamespaceResourceScope;
use kube::{
    Api, Client, Resource,
    api::{ApiResource, DynamicObject},
};
pub use watch::watch;

use crate::{
    api::name_rules::{MAX_LABEL_BYTES, NAMESPACE_RULE, is_namespace},
    text,
};

/// The default is every namespace.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope(Option<Arc<BTreeSet<String>>>);

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Invalid {
    #[error("\"{0}\" cannot be a namespace; write {NAMESPACE_RULE}, with commas between")]
    Name(String),
    #[error("the list has commas but no namespace; leave it empty to serve all")]
    OnlyCommas,
}

impl Scope {
    pub fn contains(&self, namespace: &str) -> bool {
        self.0.as_ref().is_none_or(|names| names.contains(namespace))
    }

    /// Where to list: in each namespace, or once with `None` for the whole cluster.
    pub fn places(&self) -> Vec<Option<&str>> {
        self.0.as_ref().map_or_else(|| vec![None], |names| names.iter().map(|name| Some(name.as_str())).collect())
    }

    /// With the namespace that the controller runs in.
    pub fn and_own(&self, client: &Client) -> Self {
        let own = env::var("POD_NAMESPACE").ok().filter(|name| !name.is_empty());
        let own = own.unwrap_or_else(|| client.default_namespace().to_owned());
        Self(self.0.as_ref().map(|names| Arc::new(names.iter().cloned().chain([own]).collect())))
    }

    pub fn apis<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(&self, client: &Client) -> Vec<Api<K>> {
        let api = |place| match place {
            Some(namespace) => Api::namespaced(client.clone(), namespace),
            None => Api::all(client.clone()),
        };
        self.places().into_iter().map(api).collect()
    }

    pub fn untyped_apis(&self, client: &Client, resource: &ApiResource) -> Vec<Api<DynamicObject>> {
        self.places().into_iter().map(|place| untyped_api(client, resource, place)).collect()
    }
}

/// In one namespace, or in all for `None`.
pub fn untyped_api(client: &Client, resource: &ApiResource, place: Option<&str>) -> Api<DynamicObject> {
    match place {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, resource),
        None => Api::all_with(client.clone(), resource),
    }
}

impl FromStr for Scope {
    type Err = Invalid;

    fn from_str(list: &str) -> Result<Self, Invalid> {
        if list.trim().is_empty() {
            return Ok(Self::default());
        }
        let names: BTreeSet<String> =
            list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect();
        match names.iter().find(|name| !is_namespace(name)) {
            Some(name) => Err(Invalid::Name(text::line(name, 2 * MAX_LABEL_BYTES))),
            // A template whose variables were not set must not come to mean the whole cluster.
            None if names.is_empty() => Err(Invalid::OnlyCommas),
            None => Ok(Self(Some(Arc::new(names)))),
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(names) => formatter.write_str(&Vec::from_iter(names.iter().map(String::as_str)).join(",")),
            None => formatter.write_str("all"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists() {
        for all in ["", " "] {
            assert_eq!(all.parse::<Scope>().unwrap().places(), [None]);
        }
        let scope: Scope = "rack-b, rack-a,rack-b,".parse().unwrap();
        assert_eq!(scope.places(), [Some("rack-a"), Some("rack-b")]);
        assert!(scope.contains("rack-a") && !scope.contains("rack") && !scope.contains(""));
        assert_eq!(" , ".parse::<Scope>(), Err(Invalid::OnlyCommas));
        for wrong in ["Rack", "a b", "a/b", "a.b", "-a", "*", &"a".repeat(64)] {
            assert_eq!(format!("good,{wrong}").parse::<Scope>(), Err(Invalid::Name(wrong.into())));
        }
    }
}
