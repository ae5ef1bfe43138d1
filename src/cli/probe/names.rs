//! Names for new hosts. A server gets the same one each time, whether it is probed alone or with its whole chassis.

use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::{
    api::name_rules::is_dns_name,
    identity::{BmcAddress, Protocol},
    lifecycle::Reading,
};

/// Leaves room for a system's id and the Secret's ending within Kubernetes' 253.
const MAX_GIVEN: usize = 200;
/// Two of these and the prefix fit a label's value, where consumers put a host's name.
const MAX_PART: usize = 28;

/// For clap: the name goes into URLs, manifests and commands.
pub fn valid(name: &str) -> Result<String, String> {
    if name.len() <= MAX_GIVEN && is_dns_name(name) {
        return Ok(name.to_owned());
    }
    Err(format!(
        "write up to {MAX_GIVEN} lower-case letters, digits, hyphens and dots, with a letter or digit at each end"
    ))
}

/// For clap.
pub fn valid_for_a_host(name: &str) -> Result<String, String> {
    if Uuid::try_parse(name).is_ok() { Err("a host's name must not be a UUID".into()) } else { valid(name) }
}

pub fn of_bmc(address: &BmcAddress) -> String {
    let usual = match address.protocol {
        Protocol::Redfish { .. } => [80, 443].contains(&address.port),
        Protocol::Ipmi => address.port == 623,
    };
    let port = if usual { String::new() } else { address.port.to_string() };
    joined(&["host", &part(&address.host.to_string()), &port])
}

/// One for each system, all different.
pub fn of_systems(given: Option<&str>, address: &BmcAddress, systems: &[&Reading]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for system in systems {
        let serial = system.fingerprint.serial.as_ref().map(|serial| part(&serial.to_string()));
        let derived = match serial.filter(|serial| !serial.is_empty()) {
            Some(serial) => joined(&["host", &serial]),
            None => of_bmc(address),
        };
        // The servers of a chassis may all show its serial number.
        let is_one_of_many = systems.len() > 1 || (given.is_none() && system.only_system != Some(true));
        let id = system.system.rsplit('/').find(|id| !id.is_empty()).filter(|_| is_one_of_many);
        let mut name = joined(&[given.unwrap_or(&derived), &part(id.unwrap_or_default())]);
        while names.contains(&name) {
            name = format!("{name}-{}", names.len() + 1);
        }
        names.push(name);
    }
    names
}

/// What is cut short ends in a hash of the whole, or two servers could get one name.
fn part(text: &str) -> String {
    let lower = text.to_ascii_lowercase();
    let words: Vec<&str> = lower.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let mut whole = joined(&words);
    if whole.len() > MAX_PART {
        let hash: String = Sha256::digest(whole.as_bytes()).iter().take(4).map(|byte| format!("{byte:02x}")).collect();
        whole.truncate(MAX_PART - hash.len());
        whole += &hash;
    }
    whole
}

fn joined(parts: &[&str]) -> String {
    parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{identity::Fingerprint, lifecycle::Power};

    fn names(given: Option<&str>, systems: &[(&str, &str)]) -> Vec<String> {
        let reading = |(id, serial): &(&str, &str)| Reading {
            system: format!("/redfish/v1/Systems/{id}/"),
            only_system: Some(systems.len() == 1),
            power: Power::On,
            health: None,
            fingerprint: Fingerprint::new("", serial, []),
            listed_macs: Default::default(),
            complete: true,
        };
        let readings: Vec<Reading> = systems.iter().map(reading).collect();
        let address = "redfish://[fd00::7]:8000".parse().unwrap();
        let names = of_systems(given, &address, &readings.iter().collect::<Vec<_>>());
        assert!(names.iter().all(|name| valid_for_a_host(name).is_ok()), "{names:?}");
        names
    }

    #[test]
    fn names_are_valid_and_differ_whatever_the_bmc_says() {
        assert_eq!(names(None, &[("1", " CZ2_4/é7 ")]), ["host-cz2-4-7"]);
        assert_eq!(names(None, &[("1", "To be filled by O.E.M.")]), ["host-fd00-7-8000"]);
        let uuid = "4c4c4544-0035-3410-8050-000000000001";
        assert_eq!(names(None, &[("1", uuid)]), ["host-4c4c4544-0035-3410-8ca8d31e2"]);
        assert_eq!(names(None, &[("A.1", "S7"), ("a_1", "S7")]), ["host-s7-a-1", "host-s7-a-1-2"]);
        assert_eq!(names(Some("w"), &[("1", "S7")]), ["w"]);
        assert_eq!(names(Some("w"), &[("1", "S7"), ("2", "S8")]), ["w-1", "w-2"]);
        assert!(["", "W", "w-", "a..b", "a b", uuid].iter().all(|name| valid_for_a_host(name).is_err()));
    }
}
