//! The controller's side of `boot`: the keys that outlast a restart, CoreOS's image, and the routes' view of the fleet.

use std::{collections::BTreeMap, time::Duration};

use async_trait::async_trait;
use jiff::Timestamp;
use k8s_openapi::{
    ByteString,
    api::core::v1::{ConfigMap, Secret},
};
use kube::{
    Api,
    api::{ObjectMeta, PostParams},
};

use super::{ApiError, Context, call, data_secrets};
use crate::{
    api::Image,
    boot::{Hosts, Keys, KeysError, Pem, coreos::stream},
    gate,
    identity::{Mac, Uid},
    lifecycle::Ticket,
    protocol::network::NetworkData,
};

const KEYS_SECRET: &str = "rackwright-boot";
const CERTIFICATE: &str = "tls.crt";
const KEY: &str = "tls.key";
const RETRY: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
#[error("cannot use the Secret {KEYS_SECRET} in namespace {namespace}: {cause}")]
pub struct LoadError {
    namespace: String,
    cause: String,
}

/// Makes the Secret if there is none, or waits for the leader to. It also waits for the API server.
pub async fn load_keys(client: &kube::Client, namespace: &str, hosts: &[&str]) -> Result<Keys, LoadError> {
    let api = Api::<Secret>::namespaced(client.clone(), namespace);
    let error = |cause: String| LoadError { namespace: namespace.to_owned(), cause };
    let unusable = |cause: KeysError| error(cause.to_string());
    let fresh = secret_of(Pem::generate(hosts).map_err(unusable)?);
    loop {
        let secret = match call(api.get_opt(KEYS_SECRET)).await {
            Ok(None) if !gate::is_open() => {
                let _ = tokio::time::timeout(RETRY, gate::opened()).await;
                continue;
            }
            Ok(None) => match call(api.create(&PostParams::default(), &fresh)).await {
                // Another controller has just made it, or there is no such namespace.
                Err(ApiError::Stale) => call(api.get(KEYS_SECRET)).await,
                created => created,
            },
            found => found.map(Option::unwrap_or_default),
        };
        match secret {
            Ok(secret) => {
                let mut data = secret.data.unwrap_or_default();
                let mut take = |key| data.remove(key).unwrap_or_default().0;
                return Keys::new(&Pem { certificate: take(CERTIFICATE), key: take(KEY) }).map_err(unusable);
            }
            Err(ApiError::Stale) => {
                return Err(error("the namespace does not exist; create it, or set POD_NAMESPACE".into()));
            }
            Err(ApiError::Refused(reason)) => return Err(error(reason)),
            Err(ApiError::Unavailable(error)) => {
                tracing::warn!(error, "cannot read the Secret {KEYS_SECRET}; trying again")
            }
        }
        tokio::time::sleep(RETRY).await;
    }
}

fn secret_of(pem: Pem) -> Secret {
    let data = [(CERTIFICATE, pem.certificate), (KEY, pem.key)].map(|(key, value)| (key.to_owned(), ByteString(value)));
    Secret {
        metadata: ObjectMeta { name: Some(KEYS_SECRET.into()), ..ObjectMeta::default() },
        type_: Some("kubernetes.io/tls".into()),
        data: Some(BTreeMap::from(data)),
        ..Secret::default()
    }
}

/// The image that OpenShift names for its own release. The error completes "because …".
pub async fn coreos_image(client: &kube::Client, architecture: &str, sector_bytes: u32) -> Result<Image, String> {
    let fault = |words: String| format!("the ConfigMap {}/{} {words}", stream::NAMESPACE, stream::CONFIG_MAP);
    let found = call(Api::<ConfigMap>::namespaced(client.clone(), stream::NAMESPACE).get_opt(stream::CONFIG_MAP)).await;
    let found = found.map_err(|error| fault(format!("cannot be read: {error}")))?;
    let data = found.ok_or_else(|| fault("does not exist".into()))?.data.unwrap_or_default();
    stream::image(data.get(stream::KEY).map_or("", String::as_str), architecture, sector_bytes).map_err(fault)
}

#[async_trait]
impl Hosts for Context {
    fn are_listed(&self) -> bool {
        self.fleet.is_listed()
    }

    fn ticket(&self, host: &Uid) -> Option<Ticket> {
        self.fleet.stored(host)?.host.ticket()
    }

    fn awaiting(&self, mac: Mac) -> Option<(Uid, Ticket)> {
        let ramdisk = self.site.ramdisk.as_ref()?;
        let stored =
            self.fleet.awaiting(mac).filter(|stored| !stored.host.boot_is_overdue(ramdisk, Timestamp::now()))?;
        Some((stored.host.uid.clone(), stored.host.ticket()?))
    }

    async fn network(&self, host: &Uid) -> Result<Option<NetworkData>, String> {
        let stored = self.fleet.stored(host).ok_or("the host is gone")?;
        data_secrets::boot_network(&self.client, &stored.host).await
    }

    fn wake(&self, host: &Uid) {
        self.fleet.agent_called(host);
    }
}
