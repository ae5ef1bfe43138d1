//! The machine's physical Ethernet ports.

use super::root::Root;
use crate::identity::Mac;

const ETHERNET: &str = "1";
/// `addr_assign_type` of an address that came from the hardware.
const FROM_HARDWARE: &str = "0";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Port {
    pub name: String,
    pub index: u32,
    /// Its own, even while a bond has given it another.
    pub mac: Option<Mac>,
    /// False if the driver made the address up.
    pub mac_is_permanent: bool,
    /// udev has given it its last name. A port that is brought up sooner cannot be renamed.
    pub named: bool,
    /// Most often the link to the BMC, whose address a whole fleet may share.
    pub usb: bool,
    pub carrier: bool,
    pub megabits: u32,
    pub model: String,
    pub pci_address: String,
}

impl Port {
    pub fn permanent_mac(&self) -> Option<Mac> {
        self.mac.filter(|mac| self.mac_is_permanent && !self.usb && mac.identifies_a_machine())
    }
}

/// By name.
pub fn list(root: &Root) -> Vec<Port> {
    root.entries("sys/class/net").into_iter().filter_map(|name| read(root, name)).collect()
}

fn read(root: &Root, name: String) -> Option<Port> {
    let net = root.at("sys/class/net").at(&name);
    let virtual_function = net.has("device/physfn");
    if !net.has("device") || net.text("type") != ETHERNET || net.has("phy80211") || virtual_function {
        return None;
    }
    let parents = net.parents();
    let usb = parents.iter().any(|parent| parent.is_on_bus("usb"));
    let pci = parents.iter().find(|parent| !usb && parent.is_on_bus("pci"));
    let index = net.number("ifindex")?;
    let before_bonding = net.number::<Mac>("bonding_slave/perm_hwaddr");
    Some(Port {
        mac: before_bonding.or_else(|| net.number("address")),
        mac_is_permanent: before_bonding.is_some() || net.text("addr_assign_type") == FROM_HARDWARE,
        named: root.udev(&format!("n{index}")).is_some(),
        carrier: net.is_set("carrier"),
        // Drivers spell an unknown speed as -1, in 16 or 32 bits.
        megabits: net.number("speed").filter(|speed| ![0xffff, u32::MAX].contains(speed)).unwrap_or_default(),
        model: format!("{} {}", net.text("device/vendor"), net.text("device/device")).trim().to_owned(),
        pci_address: pci.map(|device| device.name().to_owned()).unwrap_or_default(),
        name,
        index,
        usb,
    })
}

#[cfg(test)]
mod tests {
    use super::{super::tree::Tree, *};

    #[test]
    fn a_port_is_described_by_its_own_device() {
        let tree = Tree::new();
        tree.port("ens1f0", "pci0000:3a/0000:3a:00.0/0000:3b:00.0", 4, "3c:fd:fe:00:00:01");
        tree.on_bus("pci0000:3a/0000:3a:00.0", "pci");
        tree.on_bus("pci0000:3a/0000:3a:00.0/0000:3b:00.0", "pci");
        let attributes =
            [("carrier", "1"), ("speed", "25000"), ("device/vendor", "0x8086"), ("device/device", "0x1572")];
        tree.write("sys/class/net/ens1f0", &attributes);
        tree.port("eth0", "pci0000:00/0000:00:03.0/virtio0", 5, "52:54:00:00:00:01");
        tree.on_bus("pci0000:00/0000:00:03.0", "pci");
        tree.write("sys/class/net/eth0", &[("speed", "-1")]);
        tree.udev("n5", &["E:ID_RENAMING=1"]);

        let [intel, virtio] = list(&tree.root).try_into().unwrap();
        assert_eq!((&*intel.model, &*intel.pci_address, intel.megabits), ("0x8086 0x1572", "0000:3b:00.0", 25000));
        assert!(intel.carrier && intel.named);
        assert_eq!((&*virtio.pci_address, virtio.megabits), ("0000:00:03.0", 0));
        assert!(!virtio.carrier && !virtio.named);
    }
}
