//! OVMF, with variables that last from boot to boot. The entries of an operating system and their order are left alone.

use std::{fs, io, path::Path, process::Command};

use super::{network::BOOT_SLOT, variables::Variables};
use crate::lab::{Boot, Error, Result, machine::Startup};

const OVMF_DIR: &str = "/usr/share/OVMF";

/// The boot option that an override points `BootNext` at. It is never in `BootOrder`.
const OVERRIDE: u16 = 0x0cd0;

// The types and subtypes of the nodes in a device path.
const ACPI: [u8; 2] = [2, 1];
const PCI: [u8; 2] = [1, 1];
const MAC: [u8; 2] = [3, 11];
const IPV4: [u8; 2] = [3, 12];
const SATA: [u8; 2] = [3, 18];
const URI: [u8; 2] = [3, 24];
const END: [u8; 2] = [0x7f, 0xff];

/// How the descriptions start of OVMF's own options that take minutes to fail, or never return.
const LAST_RESORTS: [&str; 3] = ["UEFI PXE", "UEFI HTTP", "EFI Internal Shell"];

pub fn add(command: &mut Command, workdir: &Path, secure: bool, startup: &Startup) -> Result<()> {
    let (code, keys) = if secure { (".secboot", ".ms") } else { ("", "") };
    let (code, template) = ["_4M", ""]
        .map(|size| (format!("{OVMF_DIR}/OVMF_CODE{size}{code}.fd"), format!("{OVMF_DIR}/OVMF_VARS{size}{keys}.fd")))
        .into_iter()
        .find(|(code, _)| Path::new(code).exists())
        .ok_or(Error::NoFirmware(OVMF_DIR))?;
    let name = format!("uefi-vars{keys}.fd");
    let path = workdir.join(&name);
    let source = if path.exists() { &path } else { Path::new(&template) };
    let flash =
        fs::read(source).and_then(|flash| prepare(flash, override_option(startup))).map_err(Error::file(source))?;
    fs::write(&path, flash).map_err(Error::file(path))?;

    command.args(["-drive", &format!("if=pflash,format=raw,readonly=on,file={code}")]);
    command.args(["-drive", &format!("if=pflash,format=raw,cache=unsafe,file={name}")]);
    if secure {
        command.args(["-machine", "smm=on", "-global", "driver=cfi.pflash01,property=secure,value=on"]);
    }
    Ok(())
}

fn prepare(flash: Vec<u8>, wanted: Option<Vec<u8>>) -> io::Result<Vec<u8>> {
    let mut variables = Variables::parse(flash)?;
    forget_last_resorts(&mut variables);
    let next = OVERRIDE.to_le_bytes();
    if let Some(option) = wanted {
        variables.set(&option_name(next), &option);
        variables.set("BootNext", &next);
    } else {
        variables.remove(&option_name(next));
        // It is still there if the power went before the firmware read it.
        if variables.get("BootNext") == Some(&next) {
            variables.remove("BootNext");
        }
    }
    variables.into_flash()
}

/// OVMF adds them again at the end. Kept, they would come before a drive that is new or has moved.
fn forget_last_resorts(variables: &mut Variables) {
    let Some(order) = variables.get("BootOrder") else { return };
    let (forgotten, kept): (Vec<[u8; 2]>, Vec<_>) = order.as_chunks().0.iter().partition(|&&number| {
        let description = variables.get(&option_name(number)).and_then(|option| option.get(6..)).unwrap_or_default();
        LAST_RESORTS.iter().any(|start| description.starts_with(&utf16(start)))
    });
    forgotten.into_iter().for_each(|number| variables.remove(&option_name(number)));
    variables.set("BootOrder", kept.as_flattened());
}

fn option_name(number: [u8; 2]) -> String {
    format!("Boot{:04X}", u16::from_le_bytes(number))
}

/// An `EFI_LOAD_OPTION` for what the BMC has told the firmware to boot.
fn override_option(startup: &Startup) -> Option<Vec<u8>> {
    let node =
        |kind: [u8; 2], data: &[u8]| [&kind[..], &(data.len() as u16).wrapping_add(4).to_le_bytes(), data].concat();
    let pci =
        |slot, function| [node(ACPI, &[0xd0, 0x41, 0x03, 0x0a, 0, 0, 0, 0]), node(PCI, &[function, slot])].concat();
    let (name, path) = match &startup.boot {
        Boot::Cd { .. } => ("Virtual CD\0", [pci(0x1f, 2), node(SATA, &[0, 0, 0xff, 0xff, 0, 0])].concat()),
        Boot::Network => {
            let mut mac = hex::decode(startup.hardware.macs.first()?.replace(':', "")).ok()?;
            // Padded, and followed by the number of Ethernet. An IPv4 node of zeros asks for DHCP.
            mac.resize(32, 0);
            mac.push(1);
            ("PXE\0", [pci(BOOT_SLOT, 0), node(MAC, &mac), node(IPV4, &[0; 23])].concat())
        }
        // With no device before it, every NIC is tried.
        Boot::Http { url } => ("HTTP\0", node(URI, url.as_bytes())),
        Boot::Disk | Boot::Nothing => return None,
    };
    let (active, path) = (1_u32, [path, node(END, &[])].concat());
    Some([&active.to_le_bytes()[..], &(path.len() as u16).to_le_bytes(), &utf16(name), &path].concat())
}

pub fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}
