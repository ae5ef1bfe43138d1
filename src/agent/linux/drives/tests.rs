use serde_json::{Value, json};

use super::{super::tree::Tree, *};

const SATA: [&str; 9] = [
    "S:disk/by-id/ata-Samsung_SSD_860_EVO_500GB_S3Z1NB0K",
    "S:disk/by-path/pci-0000:00:17.0-ata-3",
    "S:disk/by-path/pci-0000:00:17.0-ata-3.0",
    "E:ID_PATH=pci-0000:00:17.0-ata-3.0",
    "E:ID_BUS=ata",
    r"E:ID_MODEL_ENC=Samsung\x20SSD\x20860\x20EVO\x20500GB\x20\x20\x20",
    "E:ID_SERIAL_SHORT=S3Z1NB0K",
    "E:ID_WWN=0x5002538e40a1b2c3",
    "E:ID_WWN_WITH_EXTENSION=0x5002538e40a1b2c3",
];

fn with_sata_disk() -> Tree {
    let tree = Tree::new();
    let device = "pci0000:00/0000:00:17.0/ata3/host2/target2:0:0/2:0:0:0";
    tree.disk("sda", device, "8:0");
    tree.on_bus(device, "scsi");
    tree.write("sys/block/sda/device", &[("vendor", "ATA     "), ("model", "Samsung SSD 860 ")]);
    tree.udev("b8:0", &SATA);
    tree
}

fn only(tree: &Tree) -> Drive {
    let [drive] = Drives::default().list(&tree.root).try_into().unwrap();
    drive
}

fn disk(tree: &Tree) -> Value {
    json!(only(tree).disk)
}

#[test]
fn a_sata_disk_has_its_whole_model_and_both_of_its_paths() {
    let path = "/dev/disk/by-path/pci-0000:00:17.0-ata-3";
    let expected = json!({
        "name": format!("{path}.0"), "alternateNames": ["/dev/sda", path, format!("{path}.0")],
        "type": "SSD", "sizeBytes": 1 << 30, "vendor": "ATA", "model": "Samsung SSD 860 EVO 500GB",
        "serialNumber": "S3Z1NB0K", "wwn": "0x5002538e40a1b2c3", "wwnWithExtension": "0x5002538e40a1b2c3",
        "hctl": "2:0:0:0",
    });
    assert_eq!(disk(&with_sata_disk()), expected);
}

#[test]
fn a_raid_volume_has_its_wwn_in_two_parts() {
    let tree = Tree::new();
    let device = "pci0000:17/0000:17:00.0/0000:18:00.0/host0/target0:2:0/0:2:0:0";
    tree.disk("sda", device, "8:0");
    tree.on_bus(device, "scsi");
    tree.write("sys/block/sda", &[("device/vendor", "DELL    "), ("queue/rotational", "1")]);
    tree.udev(
        "b8:0",
        &[
            "S:disk/by-path/pci-0000:18:00.0-scsi-0:2:0:0",
            r"E:ID_MODEL_ENC=PERC\x20H730P\x20Mini\x20",
            "E:ID_SERIAL_SHORT=6d0946606d3a1b0023f1c2d30a4b5c6d",
            "E:ID_SCSI_SERIAL=006d5c4b0ad3c2f123001b3a6d604609",
            "E:ID_WWN_WITH_EXTENSION=0x6d0946606d3a1b0023f1c2d30a4b5c6d",
            "E:ID_WWN_VENDOR_EXTENSION=0x23f1c2d30a4b5c6d",
            "E:ID_WWN=0x6d0946606d3a1b00",
        ],
    );
    let path = "/dev/disk/by-path/pci-0000:18:00.0-scsi-0:2:0:0";
    let expected = json!({
        "name": path, "alternateNames": ["/dev/sda", path], "type": "HDD", "rotational": true, "sizeBytes": 1 << 30,
        "vendor": "DELL", "model": "PERC H730P Mini", "serialNumber": "006d5c4b0ad3c2f123001b3a6d604609",
        "wwn": "0x6d0946606d3a1b00", "wwnVendorExtension": "0x23f1c2d30a4b5c6d",
        "wwnWithExtension": "0x6d0946606d3a1b0023f1c2d30a4b5c6d", "hctl": "0:2:0:0",
    });
    assert_eq!(disk(&tree), expected);
}

#[test]
fn a_multipath_namespace_is_one_disk() {
    let tree = Tree::new();
    tree.disk("nvme0c0n1", "pci0000:5d/0000:5e:00.0/nvme/nvme0", "259:0");
    tree.write("sys/block/nvme0c0n1", &[("hidden", "1")]);
    tree.udev("b259:0", &[]);
    tree.disk("nvme0n1", "virtual/nvme-subsystem/nvme-subsys0", "259:1");
    tree.write("sys/block/nvme0n1", &[("wwid", "eui.3634473052801234"), ("queue/logical_block_size", "4096")]);
    tree.write("sys/block/nvme0n1/device", &[("model", "MZXL51T6HBJR-000H3      "), ("serial", "S64GNE0R  ")]);
    tree.udev("b259:1", &[]);
    let expected = json!({
        "name": "/dev/nvme0n1", "alternateNames": ["/dev/nvme0n1"], "type": "NVME", "sizeBytes": 1 << 30,
        "model": "MZXL51T6HBJR-000H3", "serialNumber": "S64GNE0R", "wwn": "eui.3634473052801234",
    });
    assert_eq!((disk(&tree), only(&tree).sector_bytes), (expected, 4096));
}

#[test]
fn virtio_and_emmc_keep_their_serials_elsewhere() {
    let tree = Tree::new();
    tree.disk("vda", "pci0000:00/0000:00:05.0/virtio1", "254:0");
    tree.write("sys/block/vda", &[("serial", "root"), ("device/vendor", "0x1af4")]);
    tree.udev("b254:0", &[]);
    tree.disk("mmcblk0", "pci0000:00/0000:00:1c.0/mmc_host/mmc0/mmc0:0001", "179:0");
    tree.write("sys/block/mmcblk0/device", &[("name", "DG4064"), ("serial", "0x1a2b3c4d")]);
    tree.udev("b179:0", &[]);
    let [emmc, virtio] = Drives::default().list(&tree.root).try_into().unwrap();
    assert_eq!((&*emmc.disk.model, &*emmc.disk.serial_number, &*emmc.disk.hctl), ("DG4064", "0x1a2b3c4d", ""));
    assert_eq!((&*virtio.disk.vendor, &*virtio.disk.serial_number), ("0x1af4", "root"));
}

#[test]
fn virtual_media_is_marked() {
    let tree = Tree::new();
    tree.disk("sdb", "pci0000:00/0000:00:14.0/usb1/1-14/1-14:1.0/host15/target15:0:0/15:0:0:1", "8:16");
    tree.on_bus("pci0000:00/0000:00:14.0/usb1/1-14", "usb");
    tree.write("sys/block/sdb", &[("ro", "1")]);
    tree.udev("b8:16", &[]);
    let (media, plain) = (only(&tree), only(&with_sata_disk()));
    assert_eq!([media.usb, media.read_only, plain.usb, plain.read_only], [true, true, false, false]);
}

#[test]
fn only_disks_are_listed_and_in_natural_order() {
    let tree = Tree::new();
    let disks = ["mmcblk0", "nvme2n1", "nvme2n10", "nvme10n1", "sda", "sdz", "sdaa", "vda"];
    let others = ["sr0", "loop0", "ram0", "zram0", "dm-0", "md127", "mmcblk0boot0", "mtdblock0", "fd0", "nbd0", "sdc"];
    for name in disks.iter().chain(&others) {
        tree.disk(name, name, "1:1");
    }
    tree.write("sys/block/sdc", &[("size", "0")]);
    assert_eq!(names(&tree.root), disks);
}

#[test]
fn a_disk_is_listed_once_udev_is_done_and_then_stays_as_it_was() {
    let (tree, drives) = (with_sata_disk(), Drives::default());
    let forget = || std::fs::remove_file(tree.root.path().join("run/udev/data/b8:0")).unwrap();
    forget();
    assert_eq!(drives.list(&tree.root), []);
    tree.udev("b8:0", &SATA);
    let first = drives.list(&tree.root);
    assert_eq!(first, [only(&tree)]);

    tree.udev("b8:0", &["E:ID_BUS=scsi", "E:ID_SERIAL_SHORT=5002538e40a1b2c3"]);
    assert_eq!(drives.list(&tree.root), first);
    forget();
    assert_eq!(drives.list(&tree.root), first);
}

#[test]
fn another_disk_under_the_same_name_is_not_mistaken_for_the_first() {
    for (sequence, answer) in [
        ("2", &["E:ID_MODEL_ENC=other"][..]),
        ("1", &["E:ID_BUS=ata", "E:ID_SERIAL_SHORT=other"]),
        ("1", &["E:ID_WWN_WITH_EXTENSION=0x5000000000000001"]),
    ] {
        let (tree, drives) = (with_sata_disk(), Drives::default());
        let first = drives.list(&tree.root);
        tree.write("sys/block/sda", &[("diskseq", sequence)]);
        tree.udev("b8:0", answer);
        assert_ne!(drives.list(&tree.root), first);
        assert_eq!(drives.list(&tree.root), [only(&tree)]);
    }
}
