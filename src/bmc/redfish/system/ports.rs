//! A server's network ports. `EthernetInterfaces` is often incomplete or absent, so its adapters are asked as well.

use futures::future::join;
use serde_json::Value;

use crate::{
    bmc::redfish::{
        Error, Redfish, Result,
        reply::{link, number, one_or_many, string},
        resource::{Gaps, Part},
    },
    identity::Mac,
};

const ADAPTERS: &str = "NetworkAdapters";
const MAX_ADAPTERS: usize = 64;
/// The fingerprint must fit in an annotation.
const MAX_UNLISTED: usize = 512;
const MAX_LISTED: usize = 2048;

pub struct Port {
    /// The resource that shows it.
    pub link: String,
    pub name: String,
    /// The address in use, then the permanent one. Never empty.
    pub macs: Vec<Mac>,
    pub speed_mbps: Option<f64>,
    /// Whether it has a link, if the BMC says.
    pub is_up: Option<bool>,
    /// The standard's mark of a link to the BMC, whose address many machines may share.
    pub leads_to_the_bmc: bool,
}

impl Redfish {
    /// Those in `EthernetInterfaces`, whatever their state: working ports are listed as disabled.
    pub async fn listed_ports(&self, system: &Value, gaps: &mut Gaps) -> Result<Vec<Port>> {
        let mut interfaces = self.parts(&system["EthernetInterfaces"]).await?.noting("EthernetInterfaces", gaps);
        interfaces.retain(|(_, nic)| !matches!(nic["Id"].as_str(), Some("ToManager" | "ToHost")));
        // A VLAN repeats its parent's MAC, and the parent is the one to show.
        interfaces.sort_by_key(|(_, nic)| nic["EthernetInterfaceType"] == "Virtual");
        let ports: Vec<Port> = interfaces.iter().flat_map(|nic| ports_in(nic, "")).take(MAX_LISTED + 1).collect();
        if ports.len() > MAX_LISTED {
            return Err(Error::TooMuch(format!("over {MAX_LISTED} MAC addresses")));
        }
        Ok(ports)
    }

    /// Adds those that are found elsewhere, often for a second time. A failure here is a gap and no error.
    pub async fn add_other_ports(
        &self,
        path: &str,
        system: &Value,
        chassis: &[Value],
        ports: &mut Vec<Port>,
        gaps: &mut Gaps,
    ) {
        let limit = ports.len() + MAX_UNLISTED;
        if let Err(error) = self.search_for_ports(path, system, chassis, ports, gaps).await {
            gaps.insert(ADAPTERS, error);
        }
        ports.truncate(limit);
    }

    async fn search_for_ports(
        &self,
        path: &str,
        system: &Value,
        chassis: &[Value],
        ports: &mut Vec<Port>,
        gaps: &mut Gaps,
    ) -> Result<()> {
        let mut adapters = self.adapters_in(chassis, gaps).await?;
        if adapters.is_empty() {
            // The system's own view of its adapters, which is right in a shared chassis too.
            adapters = self.parts(&system["NetworkInterfaces"]).await?.present(ADAPTERS, gaps);
        }
        self.add_ports_of(&adapters, ports, gaps).await?;
        // A boot option may outlive its NIC, so these count only where there is nothing better.
        if ports.iter().all(|port| port.leads_to_the_bmc) {
            let options = self.parts(&system["Boot"]["BootOptions"]).await?.noting("BootOptions", gaps);
            ports.extend(options.iter().flat_map(|option| ports_in(option, "")).take(MAX_UNLISTED));
        }
        if ports.iter().all(|port| port.leads_to_the_bmc) {
            let chassis = self.every_own_chassis(path, system, gaps).await?;
            let adapters = self.adapters_in(&chassis, gaps).await?;
            self.add_ports_of(&adapters, ports, gaps).await?;
        }
        Ok(())
    }

    async fn adapters_in(&self, chassis: &[Value], gaps: &mut Gaps) -> Result<Vec<Part>> {
        let mut adapters = Vec::new();
        for chassis in chassis {
            if adapters.len() < MAX_ADAPTERS {
                adapters.extend(self.parts(&chassis[ADAPTERS]).await?.present(ADAPTERS, gaps));
            }
        }
        Ok(adapters)
    }

    async fn add_ports_of(&self, adapters: &[Part], ports: &mut Vec<Port>, gaps: &mut Gaps) -> Result<()> {
        for (_, adapter) in adapters.iter().take(MAX_ADAPTERS) {
            let name = string(&adapter["Id"]);
            let (functions, sockets) =
                join(self.parts(&adapter["NetworkDeviceFunctions"]), self.parts(&adapter["Ports"])).await;
            let (functions, mut sockets) = (functions?.noting(ADAPTERS, gaps), sockets?.noting(ADAPTERS, gaps));
            if sockets.iter().all(|socket| ports_in(socket, "").is_empty()) {
                // What `Ports` replaced.
                sockets = self.parts(&adapter["NetworkPorts"]).await?.noting(ADAPTERS, gaps);
            }
            ports.extend(functions.iter().chain(&sockets).flat_map(|part| ports_in(part, &name)).take(MAX_UNLISTED));
        }
        Ok(())
    }
}

/// The ports that an interface, an adapter's function or port, or a boot option shows.
pub fn ports_in((at, part): &Part, adapter: &str) -> Vec<Port> {
    let ethernet = &part["Ethernet"];
    let own = [part, ethernet].into_iter().flat_map(|place| [&place["MACAddress"], &place["PermanentMACAddress"]]);
    let own: Vec<Mac> = own.filter_map(mac).collect();
    let announced = &ethernet["LLDPTransmit"];
    let others = [&ethernet["AssociatedMACAddresses"], &part["AssociatedNetworkAddresses"]]
        .into_iter()
        .flat_map(one_or_many)
        .chain((announced["PortIdSubtype"] == "MacAddr").then_some(&announced["PortId"]))
        .filter_map(mac)
        .chain(mac_to_boot_from(part));

    let id = Some(string(&part["Id"])).filter(|id| !id.is_empty()).unwrap_or_else(|| string(&part["Name"]));
    let name = if id.starts_with(adapter) { id } else { format!("{adapter}/{id}") };
    let speed_mbps = number(&part["SpeedMbps"])
        .or(number(&part["CurrentLinkSpeedMbps"]))
        .or(number(&part["CurrentSpeedGbps"]).map(|gbps| gbps * 1000.0));
    let is_up = match part["LinkStatus"].as_str() {
        Some("LinkUp" | "Up") => Some(true),
        Some("LinkDown" | "NoLink" | "Down") => Some(false),
        _ => None,
    };
    let leads_to_the_bmc = link(&part["Links"]["HostInterface"]).is_some();
    let each = std::iter::once(own).chain(others.map(|mac| vec![mac])).filter(|macs| !macs.is_empty());
    let port = |macs| Port { link: at.clone(), name: name.clone(), macs, speed_mbps, is_up, leads_to_the_bmc };
    each.take(MAX_UNLISTED).map(port).collect()
}

fn mac(value: &Value) -> Option<Mac> {
    real_mac(value.as_str()?)
}

fn real_mac(text: &str) -> Option<Mac> {
    text.parse::<Mac>().ok().filter(|mac| mac.identifies_a_machine())
}

/// From a device path with `MAC(525400123456,0x1)`, or a name with `MAC:525400123456` or `52:54:00:12:34:56`.
fn mac_to_boot_from(option: &Value) -> Option<Mac> {
    let path = option["UefiDevicePath"].as_str().unwrap_or_default();
    // Other resources have device paths too. A NIC on USB is the link to the BMC.
    let name = option["DisplayName"].as_str().or(option.get("BootOptionReference").map(|_| ""))?;
    if path.contains("USB(") {
        return None;
    }
    let in_path = path.split_once("MAC(").and_then(|(_, rest)| real_mac(rest.get(..12)?));
    in_path.or_else(|| {
        let words = name.split([' ', '(', ')', '[', ']', ',']);
        words.filter_map(|word| word.strip_prefix("MAC:").or((word.len() == 17).then_some(word))).find_map(real_mac)
    })
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use crate::fuzz;

    #[test]
    fn ports() {
        let mac = "52:54:00:00:00:01";
        let ethernet = serde_json::json!({ "MACAddress": mac, "AssociatedMACAddresses": [mac] });
        let samples = [
            serde_json::json!({ "Id": "1", "Ethernet": ethernet, "CurrentSpeedGbps": 25 }),
            serde_json::json!({ "Name": "a", "DisplayName": "PXE (MAC:525400000002)", "UefiDevicePath": "MAC(525400000001,0x1)" }),
        ];
        fuzz::json(&samples, |part| {
            let ports = ports_in(&(String::new(), part.clone()), "NIC");
            for port in &ports {
                fuzz::assert_fit(&port.name, 132);
                assert!(!port.macs.is_empty() && port.macs.iter().all(|mac| mac.identifies_a_machine()));
            }
            ports.first().map(drop)
        });
    }
}
