//! One kind, on a cluster that has it, will have it later, loses it, or does not let us see it.

use std::{collections::HashSet, sync::Arc, time::Duration};

use axum::http::StatusCode;
use futures::StreamExt;
use kube::{
    Client, Resource,
    api::{ApiResource, DynamicObject},
    runtime::watcher::{Config, Error, Event},
};

use super::{Kind, shelf::Change};
use crate::{
    controller::{ApiError, Context, hardware_data},
    kubernetes::{name_of, status_of},
    scope,
};

/// How often a kind that cannot be listed is asked for again.
const POLL: Duration = Duration::from_secs(10);
/// An API server that is starting may deny for a moment that a kind exists, so it is asked again.
const DOUBT: Duration = Duration::from_secs(5);
const UNANSWERED_RETRY: Duration = Duration::from_secs(2);
/// Failures to list a kind, on an API server that lists hosts, after which they stop waiting for it.
const PATIENCE: u32 = 5;
/// A page is held parsed.
const PAGE: u32 = 100;

enum Access {
    Granted,
    NoSuchKind,
    Denied,
}

struct Follower<'a> {
    context: &'a Arc<Context>,
    kind: Kind,
    resource: ApiResource,
    failures: u32,
}

/// Never ends.
pub async fn follow(context: &Arc<Context>, kind: Kind) {
    let mut follower = Follower { context, kind, resource: kind.resource(), failures: 0 };
    let mut warned = false;
    loop {
        match access(context, &follower.resource).await {
            Ok(Access::Granted) => {
                warned = false;
                follower.watch().await;
                tokio::time::sleep(DOUBT).await;
                continue;
            }
            // The role of an earlier release has no such rule.
            Ok(Access::Denied) if !warned => {
                warned = true;
                let plural = &follower.resource.plural;
                tracing::warn!("may not list {plural}, and goes on without; apply the role in config/default");
            }
            Ok(Access::Denied | Access::NoSuchKind) => {}
            Err(error) => {
                follower.failed(&error);
                tokio::time::sleep(UNANSWERED_RETRY).await;
                continue;
            }
        }
        let shelf = context.companions.shelf(kind);
        shelf.set_served(false);
        shelf.relist().into_iter().for_each(|name| follower.tell(shelf.remove(name), true));
        tokio::time::sleep(POLL).await;
    }
}

impl Follower<'_> {
    /// Returns when the kind or the right to it has gone.
    async fn watch(&mut self) {
        let (context, kind) = (self.context, self.kind);
        let shelf = context.companions.shelf(kind);
        let apis = context.scope.untyped_apis(&context.client, &self.resource);
        let mut events = scope::watch(apis, Config::default().page_size(PAGE));
        let (mut unlisted, mut listed) = (HashSet::new(), Vec::new());
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => unlisted = shelf.relist(),
                Ok(Event::InitApply(object)) => {
                    unlisted.remove(&name_of(&object));
                    listed.extend(shelf.watched(kind, object));
                }
                Ok(Event::InitDone) => {
                    listed.extend(std::mem::take(&mut unlisted).into_iter().map(|name| shelf.remove(name)));
                    let before = shelf.set_served(true);
                    // Passes have waited for the first list.
                    std::mem::take(&mut listed).into_iter().for_each(|change| self.tell(change, before.is_some()));
                    if kind == Kind::HardwareData && before == Some(false) {
                        let hosts = context.fleet.hosts_other_than(&HashSet::new());
                        let hosts = hosts.iter().filter_map(|uid| context.fleet.stored(uid));
                        hosts.for_each(|stored| context.attachments.review(kind, stored.host.name.clone()));
                    }
                }
                Ok(Event::Apply(object)) => {
                    let wakes = kind != Kind::HardwareData || !hardware_data::is_copy(&object);
                    shelf.watched(kind, object).into_iter().for_each(|change| self.tell(change, wakes));
                }
                Ok(Event::Delete(object)) => {
                    shelf.deleted(&object).into_iter().for_each(|change| self.tell(change, kind != Kind::HardwareData));
                }
                Err(error) if matches!(code_of(&error), Some(403 | 404)) => return,
                Err(error) if crate::kubernetes::has_expired(&error) => {
                    tracing::debug!("the watch of companions has expired")
                }
                Err(error) => self.failed(&error),
            }
        }
    }

    fn tell(&self, Change { name, hosts }: Change, wake: bool) {
        self.context.attachments.review(self.kind, name);
        hosts.iter().filter(|_| wake).for_each(|host| self.context.fleet.wake(host));
    }

    fn failed(&mut self, error: &dyn std::error::Error) {
        let (shelf, plural) = (self.context.companions.shelf(self.kind), &self.resource.plural);
        tracing::warn!(%error, "watching {plural} failed; trying again");
        if self.context.fleet.is_listed() && !shelf.is_known() {
            self.failures += 1;
            if self.failures >= PATIENCE {
                tracing::error!("cannot list {plural}; until that works, hosts are managed without them");
                shelf.set_served(false);
            }
        }
    }
}

fn code_of(error: &Error) -> Option<u16> {
    match error {
        Error::InitialListFailed(kube::Error::Api(status))
        | Error::WatchStartFailed(kube::Error::Api(status))
        | Error::WatchFailed(kube::Error::Api(status))
        | Error::WatchError(status) => Some(status.code),
        _ => None,
    }
}

/// A kind is served in all of our namespaces or in none.
async fn access(context: &Context, resource: &ApiResource) -> Result<Access, ApiError> {
    for namespace in context.scope.places() {
        match access_in(&context.client, resource, namespace).await? {
            Access::Granted => {}
            other => return Ok(other),
        }
    }
    Ok(Access::Granted)
}

async fn access_in(client: &Client, resource: &ApiResource, namespace: Option<&str>) -> Result<Access, ApiError> {
    let path = format!("{}?limit=1", DynamicObject::url_path(resource, namespace));
    match status_of(client, path).await? {
        StatusCode::OK => Ok(Access::Granted),
        StatusCode::NOT_FOUND => Ok(Access::NoSuchKind),
        StatusCode::FORBIDDEN => Ok(Access::Denied),
        other => Err(ApiError::Unavailable(format!("the API server answered {other}"))),
    }
}
