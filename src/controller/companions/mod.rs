//! The objects that go with hosts, from watches. A cluster need not have their kinds.
#![allow(dead_code, unused_variables)] // SKELETON

use std::sync::Arc;

use kube::api::{ApiResource, DynamicObject};

use super::Context;
use crate::identity::ObjectName;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    HardwareData,
    Settings,
    Schema,
    Components,
    UpdatePolicy,
    DataImage,
    Subscription,
}

pub enum Found {
    /// The CRD is not installed, or our role may not list it.
    NoSuchKind,
    Nothing,
    Object(Arc<DynamicObject>),
}

impl Kind {
    pub fn resource(self) -> ApiResource {
        unimplemented!()
    }
}

#[derive(Default)]
pub struct Companions {}

impl Companions {
    /// Waits until the kind has been listed or found missing.
    pub async fn get(&self, kind: Kind, name: &ObjectName) -> Found {
        Found::NoSuchKind
    }

    /// Takes in the answer to a write of ours, so that the next pass does not wait for the watch.
    pub fn wrote(&self, kind: Kind, object: DynamicObject) {}
}

/// Wakes a host whenever one of its objects changes. Never ends.
pub async fn watch(context: &Arc<Context>) {
    std::future::pending().await
}
