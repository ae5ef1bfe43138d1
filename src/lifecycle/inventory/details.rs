//! Inventories that others supply: the annotation `inspect.metal3.io/hardwaredetails`, and HardwareData objects.

use std::ops::ControlFlow::Continue;

use jiff::Timestamp;
use serde_json::Value;

use crate::{
    api::{self, Hardware, State, dns_name, ip_address, names},
    identity::Mac,
    lifecycle::{
        Host,
        decision::{Flow, Pass},
    },
    text,
};

pub fn import(pass: Pass) -> Flow {
    let name = names::HARDWARE_DETAILS;
    let Some(text) = pass.host.annotation(name) else { return Continue(()) };
    let reason = match parse(text) {
        Ok(hardware) if pass.host.accepts_an_inventory() => {
            return pass.advance(|host| {
                host.annotations.remove(name);
                host.take_inventory(hardware, &format!("the annotation {name}"));
            });
        }
        Ok(_) => "the host has an inventory; disable inspection to replace it".to_owned(),
        Err(fault) => text::line(&fault, 300),
    };
    // Saved at once, so that no later news takes the place of this event.
    pass.save(|host| {
        host.annotations.remove(name);
        host.warn("InvalidAnnotationValue", format!("The annotation {name} was removed unused, because {reason}"));
    })
}

impl Host {
    /// Whether a HardwareData object of this host's name would be used. A host that is about to be inspected needs none.
    pub fn wants_hardware_data(&self) -> bool {
        let inspected_soon = matches!(self.state(), State::New | State::Registering | State::Inspecting)
            && !self.inspection_disabled()
            && !self.spec.externally_provisioned
            && self.spec.has_bmc();
        let left_alone = self.deleted || self.defect.is_some() || self.annotation(names::PAUSED).is_some();
        let wanted = match self.annotation(names::HARDWARE_DETAILS) {
            Some(_) => self.accepts_an_inventory(),
            None => self.accepts_an_inventory() && !inspected_soon,
        };
        wanted && !left_alone
    }

    /// It wins over the annotation.
    pub fn take_hardware_data(&mut self, hardware: &Hardware) {
        self.annotations.remove(names::HARDWARE_DETAILS);
        self.take_inventory(storable(hardware), "the host's HardwareData");
    }

    pub fn has_inventory(&self, hardware: &Hardware) -> bool {
        self.status.hardware.as_ref().is_some_and(|ours| storable(ours) == storable(hardware))
    }

    pub fn was_inspected_since(&self, time: Timestamp) -> bool {
        let end = self.status.operation_history.inspect.end.as_ref();
        !self.inspection_disabled() && end.is_some_and(|end| end.0 >= time)
    }

    fn accepts_an_inventory(&self) -> bool {
        self.status.hardware.is_none() || self.inspection_disabled()
    }

    fn take_inventory(&mut self, hardware: Hardware, source: &str) {
        self.status.hardware = Some(hardware);
        self.record.uninspected.clear();
        self.announce("UpdateHardwareDetails", format!("Took the inventory from {source}"));
    }
}

/// One value that the schema refuses would keep the whole status from being written.
pub fn storable(found: &Hardware) -> Hardware {
    let mut hardware = trimmed(found.clone());
    for nic in &mut hardware.nics {
        nic.mac = nic.mac.parse::<Mac>().map(|mac| mac.to_string()).unwrap_or_default();
        nic.vlans.retain(|vlan| is_vlan(vlan.id));
        nic.vlan_id = if is_vlan(nic.vlan_id) { nic.vlan_id } else { 0 };
    }
    hardware
}

fn trimmed(mut hardware: Hardware) -> Hardware {
    let addresses = hardware.nics.iter_mut().flat_map(|nic| [&mut nic.ip, &mut nic.mac]);
    for text in addresses.chain([&mut hardware.hostname]) {
        *text = text.trim().to_owned();
    }
    hardware
}

fn is_vlan(id: i32) -> bool {
    (0..=4094).contains(&id)
}

/// The error completes "because …".
fn parse(text: &str) -> Result<Hardware, String> {
    let mut value: Value = serde_json::from_str(text).map_err(|error| format!("it is not JSON ({error})"))?;
    let crd = api::crd();
    let status = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"];
    conform("hardware", &mut value, &status["properties"]["hardware"])?;
    let hardware = serde_path_to_error::deserialize(value).map_err(|error| {
        format!("it is not like status.hardware ({}: {})", error.path(), text::without_value(error.inner()))
    })?;
    let hardware = trimmed(hardware);
    if !hardware.hostname.is_empty() && dns_name(&hardware.hostname).is_none() {
        return Err(format!("the hostname {:?} is not a DNS name", hardware.hostname));
    }
    for nic in &hardware.nics {
        if !nic.ip.is_empty() && ip_address(&nic.ip).is_none() {
            return Err(format!("the ip {:?} is not a bare IP address", nic.ip));
        }
        if !nic.mac.is_empty() && nic.mac.parse::<Mac>().is_err() {
            return Err(format!("{:?} is not a MAC address", nic.mac));
        }
        if let Some(id) = nic.vlans.iter().map(|vlan| vlan.id).chain([nic.vlan_id]).find(|id| !is_vlan(*id)) {
            return Err(format!("the VLAN {id} is not between 0 and 4094"));
        }
    }
    Ok(storable(&hardware))
}

/// Drops nulls, as Go does, and names the first field that the schema lacks or has in another shape.
fn conform(path: &str, value: &mut Value, schema: &Value) -> Result<(), String> {
    match (value, schema["type"].as_str().unwrap_or_default()) {
        (Value::Object(fields), "object") => {
            fields.retain(|_, field| !field.is_null());
            fields.iter_mut().try_for_each(|(key, field)| match schema["properties"].get(key) {
                Some(schema) => conform(&format!("{path}.{key}"), field, schema),
                None => Err(format!("{path}.{key} is not a known field")),
            })
        }
        (Value::Array(items), "array") => {
            items.iter_mut().try_for_each(|item| conform(&format!("{path}[]"), item, &schema["items"]))
        }
        (Value::String(_), "string") | (Value::Number(_), "integer" | "number") | (Value::Bool(_), "boolean") => Ok(()),
        (_, expected) => Err(format!("{path} must be of type {expected}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_wrong_is_named() {
        for (text, words) in [
            ("", "not JSON"),
            ("[]", "hardware must be of type object"),
            (r#"{"hostName": "a"}"#, "hardware.hostName is not a known field"),
            (r#"{"nics": [{"lldp": {"port": ""}}]}"#, "hardware.nics[].lldp.port is not a known field"),
            (r#"{"ramMebibytes": "8"}"#, "hardware.ramMebibytes must be of type integer"),
            (r#"{"storage": [{"type": "tape"}]}"#, "storage[0].type: unknown variant, expected one of `HDD`"),
            (r#"{"nics": [{"mac": "52:54"}]}"#, "\"52:54\" is not a MAC"),
            (r#"{"nics": [{"vlans": [{"id": 4095}]}]}"#, "VLAN 4095"),
            (r#"{"nics": [{"ip": "192.0.2.64/24"}]}"#, "ip \"192.0.2.64/24\" is not"),
            (r#"{"hostname": "node 6"}"#, "hostname \"node 6\" is not"),
        ] {
            let fault = parse(text).unwrap_err();
            assert!(fault.contains(words), "{text}: {fault}");
        }
    }

    #[test]
    fn white_space_around_an_address_is_removed() {
        let hardware = parse(r#"{"hostname": "Node-6 ", "nics": [{"ip": " 192.0.2.6\n"}, {"ip": " "}]}"#).unwrap();
        assert_eq!([&hardware.hostname, &hardware.nics[0].ip, &hardware.nics[1].ip], ["Node-6", "192.0.2.6", ""]);
    }

    #[test]
    fn zero_values_nulls_and_other_spellings_of_a_mac_are_accepted() {
        let text = r#"{"cpu": {"flags": null, "clockMegahertz": 2400}, "storage": [{"type": "SSD", "rotational": false}],
                       "nics": [{"mac": "52-54-00-AA-00-01", "vlanId": 0, "lldp": {"portID": "1"}}]}"#;
        assert_eq!(parse(text).unwrap().nics[0].mac, "52:54:00:aa:00:01");
    }
}
