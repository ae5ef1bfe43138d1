//! Showing a Node's name and IP addresses where Metal3's consumers look for them.

use std::net::IpAddr;

use crate::{
    api::{Hardware, Nic, NodeAddress, ip_address},
    identity::Mac,
};

/// The given addresses come first, one entry each, in place of those that their NIC had.
pub fn added(mut hardware: Hardware, address: &NodeAddress, boot_mac: Option<Mac>) -> Hardware {
    if let Some(name) = address.names.first() {
        hardware.hostname.clone_from(name);
    }
    let found = std::mem::take(&mut hardware.nics);
    let has_boot_mac = |nic: &&Nic| boot_mac.is_some() && nic.mac.parse().ok() == boot_mac;
    let boot_nic = found.iter().find(has_boot_mac).or(found.iter().find(|nic| nic.pxe)).or(found.first());
    let has = |nic: &Nic, ip: &IpAddr| ip_address(&nic.ip) == Some(*ip);
    for ip in &address.ips {
        if !hardware.nics.iter().any(|nic| has(nic, ip)) {
            // With no inventory the entry has no MAC: a host that lost its record would be held to it.
            let nic = found.iter().find(|nic| has(nic, ip)).or(boot_nic).cloned().unwrap_or_default();
            hardware.nics.push(Nic { ip: ip.to_string(), ..nic });
        }
    }
    let is_shown = |nic: &Nic| hardware.nics.iter().any(|shown| (&shown.name, &shown.mac) == (&nic.name, &nic.mac));
    let others: Vec<Nic> = found.into_iter().filter(|nic| !is_shown(nic)).collect();
    hardware.nics.extend(others);
    hardware
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_goes_to_the_nic_that_had_it_or_else_to_the_boot_nic() {
        let nic = |n: u8, ip: &str| Nic {
            name: format!("eno{n}"),
            mac: format!("52:54:00:00:00:0{n}"),
            ip: ip.into(),
            ..Nic::default()
        };
        let nics = vec![nic(1, "192.0.2.1"), nic(2, "192.0.2.2"), nic(2, "2001:db8::2")];
        let found = Hardware { hostname: "found".into(), nics: nics.clone(), ..Hardware::default() };
        for (text, hostname, expected) in [
            ("Node-1.example.com., node-1", "node-1.example.com", nics.clone()),
            ("192.0.2.9, 192.0.2.9", "found", vec![nic(2, "192.0.2.9"), nic(1, "192.0.2.1")]),
            ("192.0.2.9 2001:DB8::9", "found", vec![nic(2, "192.0.2.9"), nic(2, "2001:db8::9"), nic(1, "192.0.2.1")]),
            ("192.0.2.1", "found", nics.clone()),
        ] {
            let shown = added(found.clone(), &text.parse().unwrap(), "52-54-00-00-00-02".parse().ok());
            assert_eq!((shown.hostname.as_str(), shown.nics), (hostname, expected), "{text}");
        }
    }
}
