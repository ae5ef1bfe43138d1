//! One kind of mirror set, on a cluster that has it, will have it later, or does not let us see it.

use std::{collections::BTreeMap, pin::pin, time::Duration};

use axum::http::StatusCode;
use futures::StreamExt;
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind},
    runtime::{
        WatchStreamExt,
        watcher::{Config, Error, Event, watcher},
    },
};

use crate::{
    boot::images::{MirrorKind, Mirrors},
    kubernetes::{ApiError, status_of},
};

const GROUP: &str = "config.openshift.io";
/// How often a kind that cannot be listed is asked for again.
const POLL: Duration = Duration::from_secs(10);
const UNANSWERED_RETRY: Duration = Duration::from_secs(2);

enum Access {
    Granted,
    NoSuchKind,
    Denied,
}

/// Calls `set` first when the rules are known, and never ends.
pub async fn follow(client: &Client, kind: MirrorKind, set: impl Fn(Mirrors)) {
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(GROUP, "v1", kind.name()));
    let (mut sets, mut warned) = (BTreeMap::new(), false);
    loop {
        match access(client, &resource).await {
            Ok(Access::Granted) => {
                warned = false;
                watch(Api::all_with(client.clone(), &resource), kind, &mut sets, &set).await;
            }
            Ok(Access::NoSuchKind) => sets.clear(),
            // The role of an earlier release has no such rule. What was listed before still holds.
            Ok(Access::Denied) if !warned => {
                warned = true;
                tracing::warn!("may not list {}s, and goes on without; apply the role in config/default", kind.name());
            }
            Ok(Access::Denied) => {}
            Err(error) => {
                tracing::warn!(%error, "cannot list {}s; trying again", kind.name());
                tokio::time::sleep(UNANSWERED_RETRY).await;
                continue;
            }
        }
        set(sets.values().collect());
        tokio::time::sleep(POLL).await;
    }
}

/// By plain requests, because kube's own log each refusal.
async fn access(client: &Client, resource: &ApiResource) -> Result<Access, ApiError> {
    let group = format!("/apis/{}", resource.api_version);
    match status_of(client, format!("{group}/{}?limit=1", resource.plural)).await? {
        StatusCode::OK => Ok(Access::Granted),
        StatusCode::NOT_FOUND => Ok(Access::NoSuchKind),
        // Rights are checked first, so this is also the answer for a kind that does not exist.
        StatusCode::FORBIDDEN if status_of(client, group).await? == StatusCode::NOT_FOUND => Ok(Access::NoSuchKind),
        StatusCode::FORBIDDEN => Ok(Access::Denied),
        other => Err(ApiError::Unavailable(format!("the API server answered {other}"))),
    }
}

/// Returns when the kind or the right to it has gone.
async fn watch(
    api: Api<DynamicObject>,
    kind: MirrorKind,
    sets: &mut BTreeMap<String, Mirrors>,
    set: &impl Fn(Mirrors),
) {
    let mut events = pin!(watcher(api, Config::default()).default_backoff());
    let mut listed = BTreeMap::new();
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Init) => listed.clear(),
            Ok(Event::InitApply(object)) => drop(listed.insert(object.name_any(), rules_of(kind, &object))),
            Ok(Event::InitDone) => {
                *sets = std::mem::take(&mut listed);
                set(sets.values().collect());
            }
            Ok(Event::Apply(object)) => {
                sets.insert(object.name_any(), rules_of(kind, &object));
                set(sets.values().collect());
            }
            Ok(Event::Delete(object)) => {
                sets.remove(&object.name_any());
                set(sets.values().collect());
            }
            Err(
                Error::InitialListFailed(kube::Error::Api(status)) | Error::WatchStartFailed(kube::Error::Api(status)),
            ) if matches!(status.code, 403 | 404) => return,
            Err(Error::WatchError(status)) if matches!(status.code, 403 | 404) => return,
            Err(Error::WatchFailed(kube::Error::Api(status))) if matches!(status.code, 403 | 404) => return,
            Err(error) if crate::kubernetes::has_expired(&error) => {
                tracing::debug!("the watch of mirror sets has expired")
            }
            Err(error) => tracing::warn!(%error, "watching {}s failed; trying again", kind.name()),
        }
    }
}

fn rules_of(kind: MirrorKind, object: &DynamicObject) -> Mirrors {
    let (mirrors, faults) = Mirrors::of_spec(kind, &object.data["spec"]);
    for fault in faults {
        tracing::warn!(name = object.name_any(), fault, "a part of an {} makes no sense", kind.name());
    }
    mirrors
}
