//! The keys of the claims index, each in the one form in which it is compared.

use std::net::IpAddr;

use super::{BmcAddress, BmcHost, Fingerprint, Mac, Protocol, Serial, SystemUuid, address::IPMI_PORT, comparable_path};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    Mac(Mac),
    /// `port` is `None` for both 80 and 443, and `system` is `None` while the path is left out.
    Redfish {
        host: BmcHost,
        port: Option<u16>,
        system: Option<String>,
    },
    Ipmi {
        host: BmcHost,
        port: u16,
    },
    /// The system that an address without a path means.
    DefaultSystem {
        host: BmcHost,
        port: Option<u16>,
    },
    /// A Redfish BMC with one system, which is therefore what IPMI reaches at that address.
    OnlySystem(BmcHost),
    /// `with_macs` tells whether the same machine listed any MAC.
    Uuid {
        uuid: SystemUuid,
        with_macs: bool,
    },
    Serial {
        serial: Serial,
        with_macs: bool,
    },
}

impl Key {
    pub fn of_mac(mac: Mac) -> Option<Self> {
        mac.identifies_a_machine().then_some(Self::Mac(mac))
    }

    /// The endpoint as the spec spells it.
    pub fn of_address(address: &BmcAddress) -> Self {
        Self::endpoint(address, &address.host, address.system.as_deref())
    }

    /// The endpoint under each IP address that its name resolves to.
    pub fn of_resolved(address: &BmcAddress, ips: &[IpAddr]) -> Vec<Self> {
        ips.iter().map(|ip| Self::endpoint(address, &BmcHost::Ip(*ip), address.system.as_deref())).collect()
    }

    /// The endpoint under all its names, with the system that the BMC showed there.
    pub fn of_system(address: &BmcAddress, ips: &[IpAddr], system: &str, only_system: bool) -> Vec<Self> {
        let hosts = std::iter::once(address.host.clone()).chain(ips.iter().copied().map(BmcHost::Ip));
        let mut keys = Vec::new();
        for host in hosts.map(|host| without_final_dot(&host)) {
            keys.push(Self::endpoint(address, &host, Some(system)));
            if only_system {
                keys.extend([
                    Self::DefaultSystem { host: host.clone(), port: redfish_port(address) },
                    Self::OnlySystem(host),
                ]);
            }
        }
        keys
    }

    pub fn of_fingerprint(fingerprint: &Fingerprint) -> Vec<Self> {
        let with_macs = !fingerprint.macs.is_empty();
        let uuid = fingerprint.uuid.map(|uuid| Self::Uuid { uuid: uuid.either_order(), with_macs });
        let serial = fingerprint.serial.clone().map(|serial| Self::Serial { serial, with_macs });
        fingerprint.macs.iter().copied().map(Self::Mac).chain(uuid).chain(serial).collect()
    }

    fn endpoint(address: &BmcAddress, host: &BmcHost, system: Option<&str>) -> Self {
        let host = without_final_dot(host);
        match address.protocol {
            Protocol::Ipmi => Self::Ipmi { host, port: address.port },
            Protocol::Redfish { .. } => {
                Self::Redfish { host, port: redfish_port(address), system: system.map(comparable_path) }
            }
        }
    }

    pub fn is_endpoint(&self) -> bool {
        matches!(self, Self::Redfish { .. } | Self::Ipmi { .. } | Self::DefaultSystem { .. } | Self::OnlySystem(_))
    }

    /// The keys that name the same machine as this one. The relation is symmetric.
    pub fn rivals(&self) -> Vec<Self> {
        // Two machines that both list MACs are told apart by those, whatever their UUID or serial.
        let lists = |with_macs: bool| [false].into_iter().chain((!with_macs).then_some(true));
        match self {
            Self::Ipmi { host, port: IPMI_PORT } => vec![self.clone(), Self::OnlySystem(host.clone())],
            Self::Redfish { host, port, system: None } => {
                vec![self.clone(), Self::DefaultSystem { host: host.clone(), port: *port }]
            }
            Self::DefaultSystem { host, port } => vec![Self::Redfish { host: host.clone(), port: *port, system: None }],
            Self::OnlySystem(host) => vec![Self::Ipmi { host: host.clone(), port: IPMI_PORT }],
            Self::Uuid { uuid, with_macs } => {
                lists(*with_macs).map(|with_macs| Self::Uuid { uuid: *uuid, with_macs }).collect()
            }
            Self::Serial { serial, with_macs } => {
                lists(*with_macs).map(|with_macs| Self::Serial { serial: serial.clone(), with_macs }).collect()
            }
            Self::Mac(_) | Self::Redfish { .. } | Self::Ipmi { .. } => vec![self.clone()],
        }
    }

    /// Whether the two are different systems behind one BMC.
    pub(super) fn is_sibling_of(&self, other: &Self) -> bool {
        matches!((self, other), (
            Self::Redfish { host, port, system: Some(system) },
            Self::Redfish { host: other_host, port: other_port, system: Some(other_system) },
        ) if host == other_host && port == other_port && system != other_system)
    }
}

fn redfish_port(address: &BmcAddress) -> Option<u16> {
    Some(address.port).filter(|port| ![80, 443].contains(port))
}

fn without_final_dot(host: &BmcHost) -> BmcHost {
    match host {
        BmcHost::Name(name) => BmcHost::Name(name.trim_end_matches('.').to_owned()),
        BmcHost::Ip(ip) => BmcHost::Ip(ip.to_canonical()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(address: &str) -> Key {
        Key::of_address(&address.parse().unwrap())
    }

    #[test]
    fn spelling_does_not_make_another_endpoint() {
        for (a, b) in [
            (
                "redfish://bmc.test/redfish/v1/Systems/1",
                "idrac-virtualmedia+https://BMC.test.:443/redfish/v1/systems/1/",
            ),
            ("redfish://bmc.test/redfish/v1/Systems/1", "redfish+http://bmc.test/redfish/v1/Systems/%31"),
            ("redfish://127.0.0.1:8000", "redfish://[::ffff:7f00:1]:8000/redfish/v1/"),
            ("redfish://127.0.0.1", "redfish://127.1/"),
            ("redfish://[::1]", "redfish://[0:0:0:0:0:0:0:0001]"),
            ("127.0.0.1", "libvirt://127.0.0.1:623"),
        ] {
            assert_eq!(key(a), key(b));
        }
    }

    #[test]
    fn host_port_and_system_do() {
        let first = key("redfish://bmc.test/redfish/v1/Systems/1");
        for other in [
            "redfish://bmc2.test/redfish/v1/Systems/1",
            "redfish://bmc.test:8443/redfish/v1/Systems/1",
            "redfish://bmc.test/redfish/v1/Systems/10",
        ] {
            assert_ne!(first, key(other));
        }
    }
}
