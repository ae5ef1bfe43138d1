//! Choosing how a new host boots, and by which NIC.

use serde::Serialize;

use super::report::Nic;
use crate::{
    bmc::survey::BootMethods,
    identity::{BootMethod, Mac},
};

/// Virtual media needs nothing of the network. Many BMCs list UEFI HTTP but take no URL for it.
const PREFERRED: [BootMethod; 3] = [BootMethod::VirtualMedia, BootMethod::Ipxe, BootMethod::UefiHttp];

#[derive(Serialize)]
pub struct BootMac {
    pub mac: Option<Mac>,
    pub why: String,
}

/// With none on offer, `redfish://` still manages the power.
pub fn method(offered: &BootMethods) -> BootMethod {
    PREFERRED.into_iter().find(|method| offered.offers(*method) != Some(false)).unwrap_or(BootMethod::Ipxe)
}

/// Only under PXE does the MAC say which NIC boots, and there the wrong one would keep the agent from starting.
pub fn mac(given: Option<Mac>, nics: &[Nic], method: BootMethod) -> BootMac {
    // The agent shows no MAC for an InfiniBand port, and would be taken for another server's.
    let ethernet: Vec<&Nic> = nics.iter().filter(|nic| !nic.name.to_lowercase().contains("infiniband")).collect();
    let with_a_link: Vec<&Nic> = ethernet.iter().copied().filter(|nic| nic.link == Some(true)).collect();
    let others_are_down = ethernet.iter().all(|nic| nic.link.is_some());
    let (mac, why) = match (given, ethernet.as_slice(), with_a_link.as_slice()) {
        (Some(mac), ..) if !nics.is_empty() && nics.iter().all(|nic| nic.mac != mac) => (
            Some(mac),
            "from --boot-mac, but the BMC does not list it, and no disk is touched unless the agent finds it",
        ),
        (Some(mac), ..) => (Some(mac), "from --boot-mac"),
        (None, [], _) if method == BootMethod::Ipxe => {
            (None, "the BMC lists no Ethernet NIC, and nothing can boot by PXE until you give --boot-mac")
        }
        (None, [], _) => {
            (None, "the BMC lists no Ethernet NIC; give --boot-mac, so that a mistyped address is noticed")
        }
        (None, [only], _) => (Some(only.mac), "the only NIC"),
        (None, _, [only]) if others_are_down => (Some(only.mac), "the only NIC with a link"),
        _ if method == BootMethod::Ipxe => {
            (None, "several NICs could boot by PXE, so each of them will be answered; choose one with --boot-mac")
        }
        (None, _, [first, ..]) => {
            (Some(first.mac), "the first NIC with a link; without PXE, any that the operating system sees will do")
        }
        (None, [first, ..], []) => {
            (Some(first.mac), "the first NIC; without PXE, any that the operating system sees will do")
        }
    };
    BootMac { mac, why: why.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::{BootMethod::*, *};

    #[test]
    fn under_pxe_no_nic_is_guessed() {
        let (up, down) = (Some(true), Some(false));
        let cases: [(&[_], _, _); 7] = [
            (&[], VirtualMedia, None),
            (&[down], Ipxe, Some(0)),
            (&[down, up], Ipxe, Some(1)),
            (&[None, up], Ipxe, None),
            (&[up, up], Ipxe, None),
            (&[down, up, up], VirtualMedia, Some(1)),
            (&[None, None], UefiHttp, Some(0)),
        ];
        let numbered = |n: usize| format!("52:54:00:00:00:0{n}").parse::<Mac>().unwrap();
        for (links, method, expected) in cases {
            let nic = |(n, link)| Nic { name: String::new(), mac: numbered(n), link, speed_gbps: 0 };
            let nics: Vec<Nic> = links.iter().copied().enumerate().map(nic).collect();
            assert_eq!(mac(None, &nics, method).mac, expected.map(numbered), "{links:?} {method:?}");
            assert_eq!(mac(Some(numbered(9)), &nics, method).mac, Some(numbered(9)));
        }
    }

    #[test]
    fn an_infiniband_port_is_not_chosen_though_it_has_the_only_link() {
        let nic = |name: &str, mac: &str, up| Nic {
            name: name.into(),
            mac: mac.parse().unwrap(),
            link: Some(up),
            speed_gbps: 0,
        };
        let nics =
            [nic("InfiniBand.Slot.7-2", "52:54:00:00:00:01", true), nic("NIC.Embedded.1", "52:54:00:00:00:02", false)];
        assert_eq!(mac(None, &nics, VirtualMedia).mac, Some(nics[1].mac));
        assert_eq!(mac(None, &nics[..1], Ipxe).mac, None);
    }
}
