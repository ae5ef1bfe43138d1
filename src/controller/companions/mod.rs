//! The objects that go with hosts, from watches. A cluster need not have their kinds.

mod follow;
mod kind;
mod shelf;

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{Api, Resource, api::DynamicObject};

pub use self::kind::Kind;
use self::shelf::Shelf;
use super::{Context, attachments};
use crate::{api::BareMetalHost, identity::ObjectName, lifecycle::Host};

pub enum Found {
    /// The CRD is not installed, or our role may not list it.
    NoSuchKind,
    Nothing,
    Object(Arc<DynamicObject>),
}

#[derive(Default)]
pub struct Companions([Shelf; Kind::ALL.len()]);

impl Companions {
    /// Waits until the kind has been listed or found missing.
    pub async fn get(&self, kind: Kind, name: &ObjectName) -> Found {
        let shelf = self.shelf(kind);
        if !shelf.is_served().await {
            return Found::NoSuchKind;
        }
        shelf.get(name).map_or(Found::Nothing, |object| Found::Object(Arc::new(object)))
    }

    /// Takes in the answer to a write of ours, so that the next pass does not wait for the watch.
    pub fn wrote(&self, kind: Kind, object: DynamicObject) {
        self.shelf(kind).answered(kind, object);
    }

    /// Waits as `get` does. `None` if there is no such kind.
    pub async fn subscriptions_of(&self, host: &ObjectName) -> Option<Vec<DynamicObject>> {
        let shelf = self.shelf(Kind::Subscription);
        shelf.is_served().await.then(|| shelf.names_for(host).iter().filter_map(|name| shelf.get(name)).collect())
    }

    /// Those that are known by now.
    pub fn names_for(&self, kind: Kind, host: &ObjectName) -> Vec<ObjectName> {
        self.shelf(kind).names_for(host)
    }

    fn shelf(&self, kind: Kind) -> &Shelf {
        &self.0[kind as usize]
    }
}

pub fn api(context: &Context, kind: Kind, name: &ObjectName) -> Api<DynamicObject> {
    Api::namespaced_with(context.client.clone(), &name.namespace, &kind.resource())
}

/// Has an object collected with its host.
pub fn owner(host: &Host) -> OwnerReference {
    OwnerReference {
        api_version: BareMetalHost::api_version(&()).into(),
        kind: BareMetalHost::kind(&()).into(),
        name: host.name.name.clone(),
        uid: host.uid.0.clone(),
        controller: Some(true),
        block_owner_deletion: None,
    }
}

/// Whether an earlier host of this name has left the object behind, for the garbage collector.
pub fn is_left_over(object: &DynamicObject, host: &Host) -> bool {
    let owners = object.metadata.owner_references.iter().flatten();
    let mut hosts = owners.filter(|owner| owner.kind == BareMetalHost::kind(&())).peekable();
    hosts.peek().is_some() && hosts.all(|owner| owner.uid != host.uid.0)
}

/// Wakes a host whenever one of its objects changes. Never ends.
pub async fn watch(context: &Arc<Context>) {
    let kinds = futures::future::join_all(Kind::ALL.map(|kind| follow::follow(context, kind)));
    tokio::join!(kinds, attachments::keep(context));
}
