//! The BMC Secrets that hosts name: read once, read again when they change, and kept in custody.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api,
    api::{ObjectMeta, Patch},
};

use serde_json::Value;

use super::{
    ApiError, Context, call,
    credentials::{credentials_in, literal_digest},
    custody,
    lanes::Lane,
    store,
};
use crate::{bmc::Credentials, identity::ObjectName, kubernetes::is_valid_name, lifecycle::SecretState};

const PATCH_ATTEMPTS: usize = 5;

/// Each Secret has a lock of its own, so that its users make one request between them.
#[derive(Default)]
pub struct Secrets(Mutex<HashMap<ObjectName, Arc<tokio::sync::Mutex<Cached>>>>);

#[derive(Default)]
enum Cached {
    #[default]
    Unread,
    Missing,
    Found(Box<Found>),
}

struct Found {
    /// Without annotations: `oc apply` leaves the password in one.
    meta: ObjectMeta,
    credentials: Result<Credentials, String>,
    literal_digest: String,
}

impl Secrets {
    pub fn loaded(&self) -> HashSet<ObjectName> {
        self.lock().keys().cloned().collect()
    }

    fn entry(&self, name: &ObjectName) -> Arc<tokio::sync::Mutex<Cached>> {
        self.lock().entry(name.clone()).or_default().clone()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<ObjectName, Arc<tokio::sync::Mutex<Cached>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// With `keep`, first takes the Secret into custody. That waits for a working login, so that a wrong
/// Secret can still be deleted and made again. `rejected` is the digest in the host's record.
pub async fn fetch(
    context: &Context,
    name: &ObjectName,
    keep: bool,
    rejected: Option<&str>,
) -> Result<(SecretState, Option<Credentials>), ApiError> {
    if !is_valid_name(&name.name) {
        return Ok((
            SecretState::Unusable("cannot exist, as that is not a valid name; correct spec.bmc.credentialsName".into()),
            None,
        ));
    }
    let entry = context.secrets.entry(name);
    let mut cached = entry.lock().await;
    match load(context, name, &mut cached).await {
        Err(ApiError::Refused(reason)) => return Ok((SecretState::Unreadable(reason), None)),
        result => result?,
    }
    if keep && let Err(error) = mark(context, name, &mut cached, true).await {
        tracing::warn!(secret = %name, %error, "cannot protect the Secret from deletion");
    }
    Ok(match &*cached {
        Cached::Unread => return Err(ApiError::Stale),
        Cached::Missing => (SecretState::Missing, None),
        Cached::Found(found) => match &found.credentials {
            Err(fault) => (SecretState::Unusable(fault.clone()), None),
            Ok(credentials) => {
                let kept = keep || custody::is_kept(&found.meta);
                let version = found.meta.resource_version.clone().unwrap_or_default();
                let digest =
                    rejected.filter(|old| *old == found.literal_digest).unwrap_or(&credentials.secret_digest).into();
                (SecretState::Usable { version, digest, kept }, Some(credentials.clone()))
            }
        },
    })
}

/// Hands a Secret that is in custody on to another user, or lets it go after the last.
pub async fn review(context: &Context, name: &ObjectName) -> Result<(), ApiError> {
    if !is_valid_name(&name.name) {
        return Ok(());
    }
    let entry = context.secrets.entry(name);
    let mut cached = entry.lock().await;
    let result = mark(context, name, &mut cached, false).await;
    if !context.fleet.is_named_by_a_host(name) {
        context.secrets.lock().remove(name);
    }
    match result {
        // Asking again would not help, and must not hold up a deletion.
        Err(ApiError::Refused(reason)) => {
            tracing::warn!(secret = %name, reason, "cannot update the Secret's owner");
            Ok(())
        }
        other => other,
    }
}

pub fn review_soon(context: &Arc<Context>, names: impl IntoIterator<Item = ObjectName>) {
    for name in names {
        let context = context.clone();
        tokio::spawn(async move { review_until_done(&context, &name).await });
    }
}

/// The watch has seen this of a Secret, or `None` if it is gone.
pub fn changed(context: &Arc<Context>, name: ObjectName, meta: Option<&ObjectMeta>) {
    // So that a start does not read every Secret at once.
    let is_unread = !context.secrets.lock().contains_key(&name);
    if is_unread && meta.is_some_and(|meta| missing_marks(context, &name, meta, false).is_none()) {
        return;
    }
    let (context, version) = (context.clone(), meta.and_then(|meta| meta.resource_version.clone()));
    tokio::spawn(async move {
        let entry = context.secrets.entry(&name);
        let mut cached = entry.lock().await;
        let outdated = match &*cached {
            Cached::Unread => false,
            Cached::Missing => version.is_some(),
            Cached::Found(found) => found.meta.resource_version != version,
        };
        if outdated {
            *cached = Cached::Unread;
            context.fleet.wake_users(&name);
        }
        drop(cached);
        review_until_done(&context, &name).await;
    });
}

async fn review_until_done(context: &Context, name: &ObjectName) {
    while let Err(error) = review(context, name).await {
        tracing::warn!(secret = %name, %error, "cannot review the Secret's owner; trying again");
        tokio::time::sleep(Duration::from_secs(fastrand::u64(5..15))).await;
    }
}

async fn load(context: &Context, name: &ObjectName, cached: &mut Cached) -> Result<(), ApiError> {
    if matches!(cached, Cached::Found(_)) {
        return Ok(());
    }
    let secret = Lane::Secrets.take(call(api(context, name).get_opt(&name.name))).await?;
    // A review can find a new Secret before the watch reports it, and the watch will then see no change.
    if secret.is_some() && matches!(cached, Cached::Missing) {
        context.fleet.wake_users(name);
    }
    *cached = secret.map_or(Cached::Missing, |secret| parse(name, secret));
    Ok(())
}

async fn mark(context: &Context, name: &ObjectName, cached: &mut Cached, take_custody: bool) -> Result<(), ApiError> {
    for _ in 0..PATCH_ATTEMPTS {
        load(context, name, cached).await?;
        let Cached::Found(found) = cached else { return Ok(()) };
        let Some(patch) = missing_marks(context, name, &found.meta, take_custody) else { return Ok(()) };
        let (api, patch) = (api(context, name), Patch::Merge(patch));
        match Lane::Secrets.take(call(api.patch(&name.name, &store::parameters(), &patch))).await {
            Ok(secret) => {
                *cached = parse(name, secret);
                return Ok(());
            }
            Err(ApiError::Stale) => {
                *cached = Cached::Unread;
                context.fleet.wake_users(name);
            }
            Err(error) => return Err(error),
        }
    }
    Err(ApiError::Stale)
}

fn missing_marks(context: &Context, name: &ObjectName, meta: &ObjectMeta, take_custody: bool) -> Option<Value> {
    let in_custody = take_custody || custody::has_finalizer(meta);
    let users = in_custody.then(|| context.fleet.users_of(name, custody::owner(meta).as_ref()))?;
    custody::patch(meta, &users, |uid| context.fleet.is_staying(uid))
}

fn api(context: &Context, name: &ObjectName) -> Api<Secret> {
    Api::namespaced(context.client.clone(), &name.namespace)
}

fn parse(name: &ObjectName, secret: Secret) -> Cached {
    let (credentials, literal_digest) = (credentials_in(name, &secret), literal_digest(&secret));
    let meta = ObjectMeta { annotations: None, managed_fields: None, ..secret.metadata };
    Cached::Found(Box::new(Found { meta, credentials, literal_digest }))
}
