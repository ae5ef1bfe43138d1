//! The Secrets that go into a config drive, CoreOS's boot files or a boot ISO. They are read when needed, and never kept or marked.
//!
//! Errors are whole messages for the host's status, and quote none of the data.

mod coreos;

use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client};

use crate::{
    api::SecretRef,
    boot::config_drive::{self, Contents},
    kubernetes::{call, is_valid_name},
    lifecycle::Host,
    protocol::network::{self, NetworkData},
};

/// The boot ISO has a fixed space for it.
const MAX_BOOT_NETWORK_BYTES: usize = 64 << 10;
const NMSTATE: &str = "nmstate";

/// One Secret that a field of the spec names.
struct Source {
    field: &'static str,
    key: &'static str,
    secret: SecretRef,
    may_be_nmstate: bool,
}

enum Found<'a> {
    Usual(&'a [u8]),
    Nmstate(&'a [u8]),
}

/// The config drive, or what CoreOS gets in its place.
pub async fn config_drive(client: &Client, host: &Host) -> Result<Vec<u8>, String> {
    let (spec, named) = (&host.spec, Source::named);
    if spec.installs_coreos() {
        return serde_json::to_vec(&coreos::boot_files(client, host).await?).map_err(|error| error.to_string());
    }
    let user_data = read(client, host, named("userData", &spec.user_data), |bytes| Ok(bytes.to_vec())).await?;
    let map = |bytes: &[u8]| config_drive::json_map(bytes).map_err(|error| error.to_string());
    let meta_data = read(client, host, named("metaData", &spec.meta_data), map).await?;
    // A config drive has no place for nmstate, which names NICs where cloud-init needs their MACs.
    let network = |found: Found| if let Found::Usual(bytes) = found { map(bytes).map(Some) } else { Ok(None) };
    let network_data = find(client, host, network_source(host), network).await?.flatten().filter(|map| !map.is_empty());
    let contents = Contents {
        meta_data: config_drive::meta_data(&host.name, &host.uid, meta_data.unwrap_or_default()),
        user_data,
        network_data: network_data.map(|map| serde_json::Value::Object(map).to_string().into()),
    };
    config_drive::build(&contents).map_err(|error| error.to_string())
}

pub async fn boot_network(client: &Client, host: &Host) -> Result<Option<NetworkData>, String> {
    find(client, host, boot_network_source(host), parse_network).await
}

fn parse_network(found: Found) -> Result<NetworkData, String> {
    let (Found::Usual(bytes) | Found::Nmstate(bytes)) = found;
    if bytes.len() > MAX_BOOT_NETWORK_BYTES {
        return Err(format!("has over {} KiB of network data", MAX_BOOT_NETWORK_BYTES >> 10));
    }
    let parse = if matches!(found, Found::Nmstate(_)) { network::nmstate::parse } else { network::parse };
    parse(bytes).map_err(|error| error.to_string())
}

fn network_source(host: &Host) -> Option<Source> {
    Source::named("networkData", &host.spec.network_data).or_else(|| boot_network_source(host))
}

fn boot_network_source(host: &Host) -> Option<Source> {
    let secret = SecretRef { name: host.spec.preprovisioning_network_data_name.clone(), namespace: String::new() };
    Some(Source { may_be_nmstate: true, ..Source::new("preprovisioningNetworkDataName", "networkData", secret)? })
}

impl Source {
    fn named(field: &'static str, secret: &Option<SecretRef>) -> Option<Self> {
        Self::new(field, field, secret.clone()?)
    }

    fn new(field: &'static str, key: &'static str, secret: SecretRef) -> Option<Self> {
        (!secret.name.is_empty()).then_some(Self { field, key, secret, may_be_nmstate: false })
    }
}

/// The words of `parse`'s error complete "the Secret …".
async fn read<T>(
    client: &Client,
    host: &Host,
    source: Option<Source>,
    parse: impl FnOnce(&[u8]) -> Result<T, String>,
) -> Result<Option<T>, String> {
    find(client, host, source, |(Found::Usual(bytes) | Found::Nmstate(bytes))| parse(bytes)).await
}

async fn find<T>(
    client: &Client,
    host: &Host,
    source: Option<Source>,
    parse: impl FnOnce(Found) -> Result<T, String>,
) -> Result<Option<T>, String> {
    let Some(source) = source else { return Ok(None) };
    let key = source.key;
    fetch(client, host, source, parse).await.map(Some).inspect_err(|_| crate::metrics::config_data_unusable(key))
}

async fn fetch<T>(
    client: &Client,
    host: &Host,
    Source { field, key, secret, may_be_nmstate }: Source,
    parse: impl FnOnce(Found) -> Result<T, String>,
) -> Result<T, String> {
    let namespace = &host.name.namespace;
    if !is_valid_name(&secret.name) {
        return Err(format!("spec.{field} is not a valid name for a Secret; correct it"));
    }
    let fault = |words: String| format!("the Secret {} (spec.{field}) {words}", secret.name);
    // Whoever may edit a host must not thereby read another namespace's Secrets.
    if !secret.namespace.is_empty() && secret.namespace != *namespace {
        return Err(fault(format!("must be in the host's own namespace, {namespace}")));
    }
    let found = call(Api::<Secret>::namespaced(client.clone(), namespace).get_opt(&secret.name)).await;
    let found = found.map_err(|error| fault(format!("cannot be read: {error}")))?;
    let missing = || fault(format!("does not exist in namespace {namespace}; create it with the key {key}"));
    let data = found.ok_or_else(missing)?.data.unwrap_or_default();
    let usual = data.get(key).or(data.get("value")).map(|bytes| Found::Usual(&bytes.0));
    let nmstate = data.get(NMSTATE).filter(|_| may_be_nmstate).map(|bytes| Found::Nmstate(&bytes.0));
    let or_nmstate = if may_be_nmstate { format!(" or {NMSTATE}") } else { String::new() };
    let found = usual.or(nmstate).ok_or_else(|| fault(format!("has no key {key} or value{or_nmstate}; add one")))?;
    parse(found).map_err(fault)
}
