//! The same Secrets, as CoreOS wants them.

use kube::Client;
use serde_json::Value;

use super::{Found, Source, find, network_source, parse_network, read};
use crate::{
    api::{NodeAddress, names},
    boot::{
        config_drive,
        coreos::{ignition, keyfiles},
    },
    lifecycle::Host,
    protocol::coreos::BootFiles,
};

pub async fn boot_files(client: &Client, host: &Host) -> Result<BootFiles, String> {
    let spec = &host.spec;
    let config = |bytes: &[u8]| ignition::check(bytes).map(String::into_bytes).map_err(|error| error.to_string());
    let user = read(client, host, Source::named("userData", &spec.user_data), config).await?;
    let given = read(client, host, Source::named("metaData", &spec.meta_data), given_hostname).await?.flatten();
    let network = |found: Found| match found {
        Found::Usual(bytes) if config_drive::json_map(bytes).is_ok_and(|map| map.is_empty()) => Ok(None),
        _ => parse_network(found).map(Some),
    };
    let network = find(client, host, network_source(host), network).await?.flatten();
    let hostname = given.or_else(|| known_hostname(host)).ok_or_else(|| {
        format!("the host's name cannot be a hostname; name its Node in the annotation {}", names::NODE_ADDRESS)
    })?;
    Ok(BootFiles {
        ignition: ignition::wrap(user.as_deref(), &hostname),
        connections: network.as_ref().map(keyfiles::of).unwrap_or_default(),
    })
}

fn given_hostname(meta_data: &[u8]) -> Result<Option<String>, String> {
    let map = config_drive::json_map(meta_data).map_err(|error| error.to_string())?;
    let wrong = || "has a local-hostname that no machine can have; write a DNS name of up to 64 characters".to_owned();
    map.get("local-hostname").map(|name| Value::as_str(name).and_then(ignition::hostname).ok_or_else(wrong)).transpose()
}

/// A kubelet's certificate is approved only for a name that its Machine has, and those come from the first two.
fn known_hostname(host: &Host) -> Option<String> {
    let inspected = host.status.hardware.iter().map(|hardware| &hardware.hostname);
    let annotated = host.annotations.get(names::NODE_ADDRESS).and_then(|text| text.parse::<NodeAddress>().ok());
    let annotated = annotated.iter().flat_map(|address| &address.names);
    annotated.chain(inspected).chain([&host.name.name]).find_map(|name| ignition::hostname(name))
}
