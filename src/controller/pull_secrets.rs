//! The Secrets of `image.ociAuthSecretName`: read once for all their hosts, and again when they change. Never marked.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::{
    boot::images::Keyring,
    identity::ObjectName,
    kubernetes::{ApiError, call, is_valid_name},
};

const KEYS: [&str; 2] = [".dockerconfigjson", ".dockercfg"];
/// Longer than a failing host waits between two passes.
const KEPT_FOR: Duration = Duration::from_secs(60 * 60);

#[derive(Default)]
pub struct PullSecrets(Mutex<HashMap<ObjectName, Entry>>);

#[derive(Clone)]
struct Entry {
    /// The error completes "the Secret …".
    keyring: Arc<OnceCell<Result<Keyring, String>>>,
    changed: CancellationToken,
    asked: Instant,
}

impl PullSecrets {
    /// The error is a whole message for the host's status. The token is cancelled when the Secret changes.
    pub async fn read(&self, client: &Client, name: &ObjectName) -> (Result<Keyring, String>, CancellationToken) {
        if !is_valid_name(&name.name) {
            let message = "spec.image.ociAuthSecretName is not a valid name for a Secret; correct it";
            return (Err(message.into()), CancellationToken::new());
        }
        // Entered before the request, so that no change can fall between the two.
        let Entry { keyring, changed, .. } = self.entry(name);
        let read = match keyring.get_or_try_init(|| load(client, name)).await {
            Ok(read) => read.clone(),
            Err(error) => Err(format!("cannot be read: {error}")),
        };
        (read.map_err(|words| format!("the Secret {} (spec.image.ociAuthSecretName) {words}", name.name)), changed)
    }

    pub fn forget(&self, name: &ObjectName) {
        if let Some(entry) = self.lock().remove(name) {
            entry.changed.cancel();
        }
    }

    pub fn forget_all(&self) {
        self.lock().drain().for_each(|(_, entry)| entry.changed.cancel());
    }

    fn entry(&self, name: &ObjectName) -> Entry {
        let (mut entries, asked) = (self.lock(), Instant::now());
        if !entries.contains_key(name) {
            entries.retain(|_, entry| entry.asked.elapsed() < KEPT_FOR);
        }
        let new = || Entry { keyring: Arc::default(), changed: CancellationToken::new(), asked };
        let entry = entries.entry(name.clone()).or_insert_with(new);
        entry.asked = asked;
        entry.clone()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<ObjectName, Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn load(client: &Client, name: &ObjectName) -> Result<Result<Keyring, String>, ApiError> {
    let Some(secret) = call(Api::<Secret>::namespaced(client.clone(), &name.namespace).get_opt(&name.name)).await?
    else {
        let namespace = &name.namespace;
        return Ok(Err(format!(
            "does not exist in namespace {namespace}; create it with oc create secret docker-registry"
        )));
    };
    let data = secret.data.unwrap_or_default();
    Ok(match KEYS.iter().find_map(|key| data.get(*key)) {
        Some(config) => Keyring::parse(&config.0),
        None => Err(format!("has no key {}; create it with oc create secret docker-registry", KEYS.join(" or "))),
    })
}
