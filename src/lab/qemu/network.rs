//! A guest's NICs. Each is alone on a network inside QEMU, and the only ways out are its routes, to loopback,
//! unless the first is on a tap.

use std::{net::IpAddr, process::Command};

use super::escape;
use crate::{
    lab::{Boot, Error, QemuSpec, Result, Route, machine::Startup},
    protocol::Firmware,
};

const RELAY: &str = "socat";
const MAX_HOSTNAME_BYTES: usize = 32;
/// The PCI slot of the first NIC, which is the one that boots.
pub const BOOT_SLOT: u8 = 1;

pub fn check(spec: &QemuSpec, hostname: Option<&str>) -> Result<()> {
    let unfit = |what, reason| Err(Error::Unfit { what, reason });
    for Route { seen, real } in &spec.routes {
        // The others are QEMU's own, or what its DHCP server hands out.
        let free = matches!(seen.ip(), IpAddr::V4(ip) if matches!(ip.octets(), [10, 0, 2, 4..=14 | 31..=254]));
        let reason = match () {
            () if !real.ip().is_loopback() => "it must lead to a loopback address",
            () if !free => "the guest must see it at 10.0.2.4 to 10.0.2.14, or 10.0.2.31 to 10.0.2.254",
            () if seen.port() == 0 || real.port() == 0 => "it needs both ports",
            () if spec.routes.iter().filter(|other| other.seen == *seen).count() > 1 => "another starts there too",
            () => continue,
        };
        return unfit(format!("the route {seen}={real}"), reason);
    }
    if let Some(name) = hostname.filter(|name| name.len() > MAX_HOSTNAME_BYTES) {
        return unfit(format!("the hostname {name:?}"), "it has more than 32 characters");
    }
    if let Some(switch) = spec.switch.as_ref().filter(|switch| switch.name.len() > 255 || switch.vlan > 4094) {
        return unfit(format!("the switch {:?}", switch.name), "LLDP takes names up to 255 bytes and VLANs up to 4094");
    }
    if !spec.routes.is_empty() {
        Command::new(RELAY).arg("-V").output().map_err(Error::program(RELAY))?;
    }
    Ok(())
}

pub fn add(command: &mut Command, spec: &QemuSpec, startup: &Startup) {
    for (port, mac) in startup.hardware.macs.iter().enumerate() {
        let mut network = format!("user,id=net{port},restrict=on,net=10.0.{}.0/24", port + 2);
        network += &format!(",ipv6-net=fec0:{port:x}::/64");
        if let Some(name) = &startup.dhcp_hostname {
            network += &format!(",hostname={}", escape(name));
        }
        for Route { seen, real } in spec.routes.iter().filter(|_| port == 0) {
            // QEMU runs this for each connection, and would send its complaints to the guest as data.
            network += &format!(",guestfwd=tcp:{seen}-cmd:{RELAY} -lf/dev/null -b131072 STDIO TCP:{real},,nodelay");
        }
        if let Some(tap) = spec.tap.as_ref().filter(|_| port == 0) {
            network = format!("tap,id=net0,ifname={},script=no,downscript=no", escape(tap));
        }
        // OVMF has a PXE of its own. A BIOS needs the NIC's option ROM.
        let needs_rom = port == 0 && startup.boot == Boot::Network && startup.firmware == Firmware::Bios;
        let rom = if needs_rom { "bootindex=0" } else { "romfile=" };
        let slot = if port == 0 { format!(",addr={BOOT_SLOT:#x}") } else { String::new() };
        command.args(["-netdev", &network]);
        command.args(["-device", &format!("virtio-net-pci,netdev=net{port},mac={mac},{rom}{slot}")]);
    }
}
