//! What comes in Secrets and images.

use serde_json::json;

use super::*;
use crate::{
    boot::{
        config_drive::json_map,
        coreos::{ignition, keyfiles, stream},
    },
    protocol::{
        coreos::{HEAD_BYTES, boot_partition},
        extents::{self, HEADER_BYTES, Header, MAX_EXTENT_BYTES},
        network::{self, NetworkData, nmstate},
    },
};

/// That the agent gets the same, can build it in order, and that nothing in it adds a line to a keyfile.
fn assert_usable(data: &NetworkData) {
    assert_eq!(&serde_json::from_value::<NetworkData>(json!(data)).unwrap(), data);
    for (index, link) in data.links.iter().enumerate() {
        assert!(link.kind.lower().iter().all(|lower| data.links[..index].iter().any(|link| link.id == *lower)));
    }
    assert!(data.networks.iter().all(|network| data.links.iter().any(|link| link.id == network.link)));
    let files = keyfiles::of(data);
    assert_eq!(files.len(), data.links.len());
    for line in files.values().flat_map(|file| file.lines()).filter(|line| !line.is_empty()) {
        let is_section =
            ["connection", "bond", "vlan", "ethernet", "ipv4", "ipv6"].contains(&line.trim_matches(['[', ']']));
        let is_plain = line.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
        assert!(is_section || (is_plain && line.contains('=')), "{line:?}");
    }
}

#[test]
fn network_data() {
    let route = json!({ "network": "0.0.0.0", "netmask": "0.0.0.0", "gateway": "192.0.2.1", "metric": 5 });
    let sample = json!({
        "links": [
            { "id": "a", "type": "phy", "ethernet_mac_address": "3c:fd:fe:00:00:01", "mtu": 9000 },
            { "id": "b", "type": "phy", "ethernet_mac_address": "3c:fd:fe:00:00:02" },
            { "id": "bond0", "type": "bond", "bond_links": ["a", "b"], "bond_mode": "802.3ad", "bond_miimon": 100 },
            { "id": "vlan7", "type": "vlan", "vlan_link": "bond0", "vlan_id": 7 },
        ],
        "networks": [
            { "id": "n", "link": "vlan7", "type": "ipv4", "ip_address": "192.0.2.10/24", "routes": [route] },
            { "id": "m", "link": "bond0", "type": "ipv6", "ip_address": "2001:db8::5", "netmask": "ffff:ffff::" },
        ],
        "services": [{ "type": "dns", "address": "192.0.2.1" }],
    });
    bytes(&[sample.to_string()], |input| accepted(network::parse(input)).map(|data| assert_usable(&data)));
}

#[test]
fn nmstates() {
    let yaml = include_str!("../../test-fixtures/nmstate.yaml");
    let as_json = Value::Object(json_map(yaml.as_bytes()).unwrap()).to_string();
    bytes(&[yaml, &as_json], |input| accepted(nmstate::parse(input)).map(|data| assert_usable(&data)));
}

#[test]
fn meta_data() {
    bytes(&["base: &b {rack: 007, on: no}\nlist:\n- *b\n- |\n  text\n", r#"{"a": [1, "\ud83d\udcbe"]}"#], |input| {
        let map = accepted(json_map(input))?;
        assert!(json_map(json!(map).to_string().as_bytes()).unwrap().keys().eq(map.keys()));
        Some(())
    });
}

#[test]
fn ignition_configs() {
    bytes(&[r#"{"ignition": {"version": "3.4.0-experimental"}, "passwd": {"users": [{"name": "core"}]}}"#], |input| {
        let config = accepted(ignition::check(input))?;
        assert!(
            serde_json::from_str::<Value>(&config).unwrap()["ignition"]["version"].as_str().unwrap().starts_with("3.")
        );
        assert!(ignition::check(ignition::wrap(Some(config.as_bytes()), "node").as_bytes()).is_ok());
        Some(())
    });
}

#[test]
fn coreos_streams() {
    let formats = json!({ "raw.gz": { "disk": { "location": "http://files.test/a.raw.gz", "sha256": "ab" } } });
    let sample = json!({ "architectures": { "x86_64": { "artifacts": { "metal": { "formats": formats } } } } });
    text(&[sample.to_string()], |input| {
        let image = accepted(stream::image(input, "x86_64", 512))?;
        assert!(!image.url.is_empty() && !image.checksum.is_empty());
        Some(())
    });
}

#[test]
fn coreos_tables() {
    bytes(&gpt::samples()[..1], |input| {
        let boot = accepted(boot_partition(&gpt::head(input)))?;
        assert!(boot.start >= HEAD_BYTES as u64 && !boot.is_empty());
        Some(())
    });
}

#[test]
fn image_extents() {
    let (data, mut room) = ("a line of text.\n".repeat(256).into_bytes(), [0; 4096]);
    let payload = extents::payload(&data, &mut room);
    let header =
        Header { offset: 4096, length: 4096, payload_length: payload.len() as u32, hash: extents::hash(&data) };
    bytes(&[[&header.to_bytes()[..], payload].concat()], |input| {
        let (start, payload) = input.split_first_chunk::<HEADER_BYTES>()?;
        let header = Header::from_bytes(start).ok()?;
        assert!(header.to_bytes() == *start && header.length <= MAX_EXTENT_BYTES);
        let mut found = vec![0; header.length as usize];
        extents::decompress(payload.get(..header.payload_length as usize)?, &mut found).then_some(())?;
        assert!(extents::hash(&found) != header.hash || found == data);
        Some(())
    });
}
