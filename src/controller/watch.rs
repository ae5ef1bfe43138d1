//! The two watches. No host is decided on before all of them have been listed once.

use std::{collections::HashSet, sync::Arc};

use futures::StreamExt;
use k8s_openapi::api::core::v1::Secret;
use kube::{
    api::{ApiResource, PartialObjectMeta},
    runtime::watcher::{Config, Error, Event},
};

use super::{Context, attachments, custody, fleet::uid_of, secrets, worker};
use crate::{
    api::BareMetalHost,
    identity::Uid,
    kubernetes::{has_expired, name_of},
    scope,
};

pub async fn hosts(context: &Arc<Context>) {
    // Untyped, so that one host that does not parse cannot break the watch for all.
    let apis = context.scope.untyped_apis(&context.client, &ApiResource::erase::<BareMetalHost>(&()));
    let mut events = scope::watch(apis, Config::default());
    let (fleet, mut listed) = (&context.fleet, HashSet::new());
    let mut is_relisting = false;
    while let Some(event) = events.next().await {
        // A new host has no worker until the list is whole, and so cannot say in its status why it waits.
        if is_relisting && event.as_ref().is_err_and(|error| !has_expired(error)) {
            tracing::warn!("the hosts cannot all be listed again, so new hosts in every namespace wait");
        }
        match event {
            Ok(Event::Init) => {
                listed.clear();
                is_relisting = fleet.is_listed();
            }
            Ok(Event::InitApply(object)) => {
                listed.insert(uid_of(&object));
                let name = name_of(&object);
                let secrets = fleet.watched(object);
                attachments::host_changed(context, name);
                if fleet.is_listed() {
                    secrets::review_soon(context, secrets);
                }
            }
            Ok(Event::InitDone) => {
                for uid in fleet.hosts_other_than(&listed) {
                    remove(context, &uid);
                }
                tracing::info!(hosts = listed.len(), namespaces = %context.scope, "listed all hosts");
                fleet.mark_listed();
                is_relisting = false;
                std::mem::take(&mut listed).iter().for_each(|uid| worker::ensure(context, uid));
            }
            Ok(Event::Apply(object)) => {
                let (uid, name) = (uid_of(&object), name_of(&object));
                secrets::review_soon(context, fleet.watched(object));
                attachments::host_changed(context, name);
                worker::ensure(context, &uid);
            }
            Ok(Event::Delete(object)) => {
                listed.remove(&uid_of(&object));
                remove(context, &uid_of(&object));
            }
            Err(Error::InitialListFailed(kube::Error::Api(status))) if status.code == 404 => {
                tracing::error!("cannot list hosts; is the CRD installed (oc create -f crds)?");
            }
            Err(error) if has_expired(&error) => tracing::debug!("the watch of hosts has expired"),
            Err(error) => tracing::warn!(%error, "watching hosts failed; trying again"),
        }
    }
}

fn remove(context: &Arc<Context>, uid: &Uid) {
    let stored = context.fleet.stored(uid);
    let secret = context.fleet.remove(uid);
    // Until then its other users may be unknown. The list of Secrets that follows has it reviewed.
    secrets::review_soon(context, secret.filter(|_| context.fleet.is_listed()));
    stored.inspect(|stored| attachments::host_changed(context, stored.host.name.clone()));
}

pub async fn secrets(context: &Arc<Context>) {
    // Until then every Secret would seem to have lost its last user.
    context.fleet.listed().await;
    // Metadata only, and none of it is kept: `oc apply` copies a Secret's data into an annotation.
    let apis = context.scope.apis::<PartialObjectMeta<Secret>>(&context.client);
    let mut events = scope::watch(apis, Config::default());
    let mut unlisted = HashSet::new();
    while let Some(event) = events.next().await {
        match &event {
            Ok(Event::InitApply(secret) | Event::Apply(secret) | Event::Delete(secret)) => {
                context.pull_secrets.forget(&name_of(secret))
            }
            Ok(Event::InitDone) => context.pull_secrets.forget_all(),
            _ => {}
        }
        match event {
            Ok(Event::Init) => unlisted = context.secrets.loaded(),
            Ok(Event::InitApply(secret) | Event::Apply(secret)) => {
                let name = name_of(&secret);
                unlisted.remove(&name);
                attachments::secret_changed(context, &name);
                if custody::has_finalizer(&secret.metadata) || context.fleet.is_named_by_a_host(&name) {
                    secrets::changed(context, name, Some(&secret.metadata));
                }
            }
            Ok(Event::InitDone) => unlisted.drain().for_each(|name| secrets::changed(context, name, None)),
            Ok(Event::Delete(secret)) if context.fleet.is_named_by_a_host(&name_of(&secret)) => {
                secrets::changed(context, name_of(&secret), None);
            }
            Ok(Event::Delete(_)) => {}
            Err(error) if has_expired(&error) => tracing::debug!("the watch of Secrets has expired"),
            Err(error) => tracing::warn!(%error, "watching Secrets failed; trying again"),
        }
    }
}
