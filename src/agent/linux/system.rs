//! The machine as a whole: who made it, how it booted, its processors and its memory.

use std::collections::BTreeSet;

use super::{
    ports::{self, Port},
    root::{Root, printable},
    smbios,
};
use crate::{
    api::{self, Bios, Cpu, Hardware, SystemVendor},
    protocol::{Firmware, Identity},
};

const DMI: &str = "sys/class/dmi/id";
const SECURE_BOOT: &str = "sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c";

pub fn identity(root: &Root) -> Identity {
    let dmi = root.at(DMI);
    let macs: BTreeSet<_> = ports::list(root).iter().filter_map(Port::permanent_mac).collect();
    Identity {
        uuid: dmi.text("product_uuid"),
        serial: dmi.text("product_serial"),
        macs: macs.iter().map(ToString::to_string).collect(),
        booted_by: firmware(root),
    }
}

pub fn firmware(root: &Root) -> Firmware {
    // Four bytes of attributes come before a variable's value.
    match (root.has("sys/firmware/efi"), root.bytes(SECURE_BOOT).get(4)) {
        (false, _) => Firmware::Bios,
        (true, Some(1)) => Firmware::UefiSecureBoot,
        (true, _) => Firmware::Uefi,
    }
}

/// Without hostname, NICs and disks.
pub fn hardware(root: &Root) -> Hardware {
    let dmi = root.at(DMI);
    let bios = Bios { date: dmi.text("bios_date"), vendor: dmi.text("bios_vendor"), version: dmi.text("bios_version") };
    Hardware {
        ram_mebibytes: i64::try_from(ram_bytes(root) >> 20).unwrap_or_default(),
        system_vendor: SystemVendor {
            manufacturer: dmi.text("sys_vendor"),
            product_name: dmi.text("product_name"),
            serial_number: dmi.text("product_serial"),
        },
        firmware: api::Firmware { bios },
        cpu: cpu(root),
        ..Hardware::default()
    }
}

/// The modules' sizes, unless the firmware lists less than is plainly there.
fn ram_bytes(root: &Root) -> u64 {
    let meminfo = root.contents("proc/meminfo");
    let kibibytes = values(&meminfo, "MemTotal").find_map(|value| value.strip_suffix(" kB")?.parse::<u64>().ok());
    let usable = kibibytes.unwrap_or_default().saturating_mul(1024);
    let modules = smbios::memory_bytes(&root.bytes("sys/firmware/dmi/tables/DMI"));
    modules.filter(|bytes| *bytes >= usable).unwrap_or_else(|| mapped_bytes(root).max(usable))
}

/// What the firmware handed over, before the kernel took its share.
fn mapped_bytes(root: &Root) -> u64 {
    let length = |name: &String| {
        let range = root.at("sys/firmware/memmap").at(name);
        let bound = |name| u64::from_str_radix(range.text(name).strip_prefix("0x")?, 16).ok();
        bound("end")?.checked_sub(bound("start")?)?.checked_add(1).filter(|_| range.text("type") == "System RAM")
    };
    root.entries("sys/firmware/memmap").iter().filter_map(length).fold(0, u64::saturating_add)
}

fn cpu(root: &Root) -> Cpu {
    let cpuinfo = root.contents("proc/cpuinfo");
    let flags = values(&cpuinfo, "flags").chain(values(&cpuinfo, "Features")).next().unwrap_or_default();
    let policies = root.at("sys/devices/system/cpu/cpufreq");
    let kilohertz = |policy: &String| policies.at(policy).number::<u32>("cpuinfo_max_freq");
    let highest = policies.entries("").iter().filter_map(kilohertz).max().map(|rate| f64::from(rate) / 1000.0);
    let current = || values(&cpuinfo, "cpu MHz").filter_map(|value| value.parse().ok()).reduce(f64::max);
    Cpu {
        arch: std::env::consts::ARCH.to_owned(),
        model: printable(values(&cpuinfo, "model name").next().unwrap_or_default().as_bytes()),
        clock_megahertz: highest.or_else(current).filter(|rate| rate.is_finite()).unwrap_or_default().round(),
        count: i64::try_from(values(&cpuinfo, "processor").count()).unwrap_or_default(),
        flags: flags.split_whitespace().map(str::to_owned).collect::<BTreeSet<_>>().into_iter().collect(),
    }
}

fn values<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let pairs = text.lines().filter_map(|line| line.split_once(':'));
    pairs.filter(move |(name, _)| name.trim() == key).map(|(_, value)| value.trim())
}

#[cfg(test)]
mod tests {
    use super::{super::tree::Tree, *};

    #[test]
    fn only_addresses_burnt_into_this_machine_identify_it() {
        let tree = Tree::new();
        tree.write(DMI, &[("product_uuid", "4c4c4544-0042-3510-8054-b4c04f385733"), ("product_serial", "4B5T8W3  ")]);
        for (index, name, attribute) in [
            (1, "plain", ("carrier", "0")),
            (2, "bonded", ("bonding_slave/perm_hwaddr", "3c:fd:fe:00:00:22")),
            (3, "random", ("addr_assign_type", "1")),
            (4, "infiniband", ("type", "32")),
            (5, "function", ("device/physfn/vendor", "0x8086")),
            (6, "wireless", ("phy80211/index", "0")),
            (7, "blank", ("address", "00:00:00:00:00:00")),
        ] {
            tree.port(name, &format!("pci0000:00/0000:00:0{index}.0"), index, &format!("3c:fd:fe:00:00:0{index}"));
            tree.write(&format!("sys/class/net/{name}"), &[attribute]);
        }
        tree.write("sys/class/net/bonded", &[("addr_assign_type", "3")]);
        tree.port("idrac", "pci0000:00/0000:00:14.0/usb1/1-14/1-14:1.0", 8, "3c:fd:fe:00:00:08");
        tree.on_bus("pci0000:00/0000:00:14.0/usb1/1-14/1-14:1.0", "usb");
        let bond = [("ifindex", "9"), ("type", "1"), ("address", "3c:fd:fe:00:00:09"), ("addr_assign_type", "0")];
        tree.write("sys/class/net/bond0", &bond);

        let expected = Identity {
            uuid: "4c4c4544-0042-3510-8054-b4c04f385733".into(),
            serial: "4B5T8W3".into(),
            macs: vec!["3c:fd:fe:00:00:01".into(), "3c:fd:fe:00:00:22".into()],
            booted_by: Firmware::Bios,
        };
        assert_eq!(identity(&tree.root), expected);
    }

    #[test]
    fn secure_boot_is_the_value_of_its_variable() {
        let tree = Tree::new();
        for (variable, expected) in [
            (&[][..], Firmware::Uefi),
            (&[6, 0, 0, 0, 0], Firmware::Uefi),
            (&[6, 0, 0, 0, 1], Firmware::UefiSecureBoot),
        ] {
            tree.file(SECURE_BOOT, variable);
            assert_eq!(firmware(&tree.root), expected);
        }
    }

    #[test]
    fn the_clock_is_the_highest_that_is_known() {
        let tree = Tree::new();
        let thread = |number, clock| {
            format!(
                "processor\t: {number}\nmodel\t\t: 85\nmodel name\t: Intel(R) Xeon(R) Gold 6230 CPU @ 2.10GHz\n\
                 cpu MHz\t\t: {clock}\nflags\t\t: vmx fpu aes\nvmx flags\t: ept\n\n"
            )
        };
        tree.file("proc/cpuinfo", thread(0, "800.000") + &thread(1, "2095.578"));
        let expected = Cpu {
            arch: std::env::consts::ARCH.into(),
            model: "Intel(R) Xeon(R) Gold 6230 CPU @ 2.10GHz".into(),
            clock_megahertz: 2096.0,
            count: 2,
            flags: vec!["aes".into(), "fpu".into(), "vmx".into()],
        };
        assert_eq!(cpu(&tree.root), expected);
        tree.write("sys/devices/system/cpu/cpufreq/policy0", &[("cpuinfo_max_freq", "3899700")]);
        assert_eq!(cpu(&tree.root).clock_megahertz, 3900.0);
    }

    #[test]
    fn memory_comes_from_the_best_source_that_is_believable() {
        let tree = Tree::new();
        let mebibytes = || hardware(&tree.root).ram_mebibytes;
        tree.file("proc/meminfo", "MemTotal:        1945600 kB\nMemFree:  1 kB\n");
        assert_eq!(mebibytes(), 1900);
        tree.write("sys/firmware/memmap/0", &[("start", "0x100000"), ("end", "0x7fffffff"), ("type", "System RAM")]);
        tree.write("sys/firmware/memmap/1", &[("start", "0xb0000000"), ("end", "0xbfffffff"), ("type", "Reserved")]);
        assert_eq!(mebibytes(), 2047);
        tree.file("sys/firmware/dmi/tables/DMI", smbios::tests::module(1, 1024, 0));
        assert_eq!(mebibytes(), 2047);
        tree.file("sys/firmware/dmi/tables/DMI", smbios::tests::module(1, 2048, 0));
        assert_eq!(mebibytes(), 2048);
    }
}
