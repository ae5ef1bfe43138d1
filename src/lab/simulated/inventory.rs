//! What Linux would find on a simulated server, under the names that it would give. No I/O.

use crate::{
    api::{self, DiskKind},
    lab::{Bus, drive::Drive, machine::Startup},
    protocol,
};

const VLAN: i32 = 100;

pub fn hardware(startup: &Startup) -> api::Hardware {
    let hardware = &startup.hardware;
    api::Hardware {
        hostname: startup.dhcp_hostname.clone().unwrap_or_default(),
        ram_mebibytes: i64::from(hardware.ram_gib) << 10,
        system_vendor: api::SystemVendor {
            manufacturer: hardware.manufacturer.clone(),
            product_name: hardware.model.clone(),
            serial_number: hardware.serial.clone(),
        },
        firmware: api::Firmware {
            bios: api::Bios {
                date: "03/14/2025".into(),
                vendor: hardware.manufacturer.clone(),
                version: hardware.bios_version.clone(),
            },
        },
        cpu: api::Cpu {
            arch: "x86_64".into(),
            model: hardware.cpu_model.clone(),
            clock_megahertz: 3000.0,
            count: i64::from(hardware.cpus) * i64::from(hardware.threads),
            flags: ["aes", "avx2", "fpu", "lm", "sse4_2", "vmx"].map(String::from).into(),
        },
        nics: hardware.macs.iter().enumerate().map(|(port, mac)| nic(port, mac)).collect(),
        storage: drives(startup).into_iter().map(|drive| drive.disk).collect(),
    }
}

fn nic(port: usize, mac: &str) -> api::Nic {
    // Made of the MAC, so that it is the same at each boot and differs from server to server.
    let ip = mac.parse::<macaddr::MacAddr6>().map(|mac| {
        let [.., a, b, c] = mac.into_array();
        format!("10.{a}.{b}.{c}")
    });
    api::Nic {
        name: format!("eno{}", port + 1),
        model: "0x8086 0x1572".into(),
        mac: mac.to_lowercase(),
        ip: ip.unwrap_or_default(),
        speed_gbps: 10,
        pxe: false,
        pci_address: format!("0000:18:00.{port}"),
        vlan_id: VLAN,
        vlans: vec![api::Vlan { id: VLAN, name: format!("vlan{VLAN}") }],
        lldp: Some(api::Lldp {
            switch_id: "02:00:00:00:00:01".into(),
            port_id: format!("Ethernet{}", port + 1),
            switch_system_name: "lab-switch".into(),
        }),
    }
}

/// One for each of the server's drives, in their order.
pub fn drives(startup: &Startup) -> Vec<protocol::Drive> {
    let describe = |(place, drive): (usize, &Drive)| {
        let before = |buses: &[Bus]| startup.drives[..place].iter().filter(|other| buses.contains(&other.bus)).count();
        let (port, scsi) = (before(&[drive.bus]), before(&[Bus::Sata, Bus::Usb]));
        let (name, path) = match drive.bus {
            Bus::Sata => (format!("sd{}", letters(scsi)), format!("00:17.0-ata-{}", port + 1)),
            Bus::Usb => (format!("sd{}", letters(scsi)), format!("00:14.0-usb-0:{}:1.0-scsi-0:0:0:0", port + 1)),
            Bus::Nvme => (format!("nvme{port}n1"), format!("{:02x}:00.0-nvme-1", 0x5e + port)),
            Bus::Virtio => (format!("vd{}", letters(port)), format!("01:{port:02x}.0")),
        };
        let (device, path) = (format!("/dev/{name}"), format!("/dev/disk/by-path/pci-0000:{path}"));
        let disk = api::Disk {
            name: path.clone(),
            alternate_names: vec![device.clone(), path],
            kind: Some(match drive.bus {
                Bus::Nvme => DiskKind::Nvme,
                _ if drive.disk.rotational => DiskKind::Hdd,
                _ => DiskKind::Ssd,
            }),
            rotational: drive.disk.rotational,
            size_bytes: drive.disk.size_bytes.try_into().unwrap_or(i64::MAX),
            vendor: if drive.bus == Bus::Sata { "ATA".into() } else { startup.hardware.manufacturer.clone() },
            model: drive.disk.model.clone(),
            serial_number: drive.disk.serial.clone(),
            wwn: drive.wwn.clone(),
            wwn_vendor_extension: String::new(),
            wwn_with_extension: drive.wwn.clone(),
            hctl: if matches!(drive.bus, Bus::Sata | Bus::Usb) { format!("{scsi}:0:0:0") } else { String::new() },
        };
        protocol::Drive { device, disk, sector_bytes: 512, read_only: drive.read_only, usb: drive.bus == Bus::Usb }
    };
    startup.drives.iter().enumerate().map(describe).collect()
}

/// `a` to `z`, then `aa`.
fn letters(index: usize) -> String {
    let front = (index / 26).checked_sub(1).map(letters).unwrap_or_default();
    format!("{front}{}", char::from(b'a' + (index % 26) as u8))
}
