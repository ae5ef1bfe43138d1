//! Each kind of oddity that an inventory must see through.

use rackwright::api::DiskKind;
use serde_json::{Value, json};

use super::{Rig, outline, sample::*};
use crate::support::with;

type Change = fn(&mut Sample);

async fn each_gives(cases: &[(&str, Change, &str)]) {
    for (oddity, change, expected) in cases {
        let inventory = Rig::new(Sample::changed(change).tree()).inspect().await;
        assert!(outline(&inventory.hardware).contains(expected), "{oddity}: {}", outline(&inventory.hardware));
        assert!(inventory.withheld.is_empty(), "{oddity}: {:?}", inventory.withheld);
    }
}

#[tokio::test]
async fn oddities_of_form_change_nothing() {
    let cases: [(&str, Change); 7] = [
        ("none", |_| {}),
        ("numbers as strings", |tree| {
            tree.edit(
                SYSTEM,
                json!({ "MemorySummary": { "TotalSystemMemoryGiB": " 64.0" }, "ProcessorSummary": null }),
            );
            tree.edit("Systems/1/Processors/1", json!({ "TotalThreads": "16" }));
            tree.edit("Drives/1", json!({ "CapacityBytes": "480000000000" }));
        }),
        ("nulls and wrong types", |tree| {
            tree.body("Systems/1/Processors/1")["ProcessorType"] = Value::Null;
            tree.edit(SYSTEM, json!({ "Status": [], "BiosVersion": 7 }));
            tree.body(SYSTEM)["Links"]["Chassis"] = link("Chassis/1");
            tree.edit(NICS, json!({ "Members": [null, 5, link("Systems/1/EthernetInterfaces/1"), uri(NICS) + "/2"] }));
        }),
        ("dead links", |tree| {
            for collection in ["Systems", CPUS, NICS, ADAPTERS, "Systems/1/Storage"] {
                tree.add(collection, "gone", json!({}));
                tree.remove(&format!("{collection}/gone"));
            }
        }),
        ("pages that repeat members and run in a circle", |tree| {
            let next = json!({ "Members@odata.nextLink": uri(CPUS) + "?$skip=1" });
            let again = ["Systems/1/Processors/2", "systems/1/processors/1"].map(link);
            tree.edit(&format!("{CPUS}?$skip=1"), with(json!({ "Members": again }), next.clone()));
            tree.edit(CPUS, with(json!({ "Members": [link("Systems/1/Processors/1")] }), next));
        }),
        ("a whole first page and a dead second", |tree| {
            tree.edit(NICS, json!({ "Members@odata.nextLink": uri(NICS) + "?$skip=2" }));
        }),
        ("a root that has lost its links", |tree| tree.edit("", json!({ "Systems": null, "Links": null }))),
    ];
    each_gives(&cases.map(|(oddity, change)| (oddity, change, OUTLINE))).await;
}

#[tokio::test]
async fn ram_and_threads_are_counted_once_and_from_wherever_they_are_told() {
    let cases: [(&str, Change); 4] = [
        ("GPUs, FPGAs and empty sockets", |tree| {
            tree.add(CPUS, "3", json!({ "ProcessorType": "GPU", "TotalThreads": 1024 }));
            tree.add(CPUS, "FPGA1", json!({ "TotalCores": 4 }));
            tree.add(CPUS, "4", json!({ "ProcessorType": "CPU", "TotalThreads": 16, "Status": { "State": "Absent" } }));
        }),
        ("a CPU that is not shown", |tree| tree.remove("Systems/1/Processors/2")),
        ("a CPU without threads", |tree| tree.edit("Systems/1/Processors/2", json!({ "TotalThreads": null }))),
        ("no memory summary", |tree| {
            tree.edit(SYSTEM, json!({ "MemorySummary": { "TotalSystemMemoryGiB": 0 }, "Memory": link("Memory") }));
            for (id, state) in [("1", "Enabled"), ("2", "Enabled"), ("3", "Absent")] {
                tree.add("Memory", id, json!({ "CapacityMiB": 32_768, "Status": { "State": state } }));
            }
        }),
    ];
    each_gives(&cases.map(|(oddity, change)| (oddity, change, OUTLINE))).await;
}

fn boot_options(tree: &mut Sample) {
    tree.edit(SYSTEM, json!({ "Boot": { "BootOptions": link("Options") } }));
    for (id, name, path) in [
        ("1", "UEFI PXEv4 (MAC:525400ABCD07)", ""),
        ("2", "UEFI HTTPv4 (MAC:525400ABCD07)", ""),
        ("3", "Adapter - 52:54:00:AB:CD:08 (PXE IPv4)", ""),
        ("4", "Network", "PciRoot(0x0)/Pci(0x1,0x0)/MAC(525400ABCD09,0x1)/IPv4(0.0.0.0)"),
        ("5", "Link to the BMC", "PciRoot(0x0)/USB(0x1,0x0)/MAC(525400ABCD0A,0x1)"),
        ("6", "SSD 525400ABCD0B", ""),
    ] {
        tree.add("Options", id, json!({ "DisplayName": name, "UefiDevicePath": path }));
    }
}

fn neighbour(tree: &mut Sample) {
    tree.add("Systems", "2", resettable());
    tree.edit("Chassis/1", json!({ "Links": { "ComputerSystems": [link(SYSTEM), link("Systems/2")] } }));
}

#[tokio::test]
async fn each_port_is_one_nic_wherever_it_is_listed() {
    each_gives(&[
        (
            "VLANs, links to the BMC, blank and changed addresses",
            |tree| {
                tree.add(NICS, "VLAN", json!({ "MACAddress": mac(1), "EthernetInterfaceType": "Virtual" }));
                tree.add(NICS, "ToManager", json!({ "MACAddress": mac(0xf0) }));
                tree.add(NICS, "USB", json!({ "MACAddress": mac(0xf1), "Links": { "HostInterface": link("Host") } }));
                tree.add(NICS, "blank", json!({ "MACAddress": "", "PermanentMACAddress": "00:00:00:00:00:00" }));
                let changed = json!({ "MACAddress": mac(9), "PermanentMACAddress": mac(2) });
                tree.edit(
                    "Systems/1/EthernetInterfaces/2",
                    with(changed, json!({ "Status": { "State": "Disabled" } })),
                );
            },
            "NICs 01 09 03,",
        ),
        (
            "ports of both generations",
            |tree| {
                tree.add(ADAPTERS, "B", json!({ "Ports": link("Ports") }));
                tree.add("Ports", "1", json!({ "Ethernet": { "AssociatedMACAddresses": [mac(4), mac(5)] } }));
                tree.add(ADAPTERS, "C", json!({ "Ports": link("Gone"), "NetworkPorts": link("Old") }));
                tree.add("Old", "1", json!({ "AssociatedNetworkAddresses": ["525400abcd06", "2000525400abcd07"] }));
            },
            "NICs 01 02 03 04 05 06,",
        ),
        ("no list of interfaces", |tree| tree.edit(SYSTEM, json!({ "EthernetInterfaces": null })), "NICs 02 03,"),
        (
            "adapters in a chassis that the system does not link to",
            |tree| tree.edit(SYSTEM, json!({ "EthernetInterfaces": null, "Links": null })),
            "NICs 02 03,",
        ),
        ("boot options beside better", boot_options, "NICs 01 02 03,"),
        (
            "boot options alone",
            |tree| {
                boot_options(tree);
                tree.remove(NICS);
                tree.remove(ADAPTERS);
            },
            "NICs 07 08 09,",
        ),
    ])
    .await;

    let mut shared = Sample::changed(neighbour);
    let rig = Rig::new(shared.tree());
    let found = async || outline(&rig.bmc.inventory(&uri(SYSTEM)).await.unwrap().hardware);
    assert!(found().await.contains("NICs 01 02,"), "a shared chassis's adapters may be the neighbour's");
    shared.edit(SYSTEM, json!({ "NetworkInterfaces": link("View") }));
    shared.add("View", "1", json!({ "NetworkDeviceFunctions": link(FUNCTIONS) }));
    rig.replay.replace(shared.tree());
    assert_eq!(found().await, OUTLINE);
}

fn simple_storage(tree: &mut Sample) {
    tree.edit(SYSTEM, json!({ "SimpleStorage": link("Simple") }));
    let devices = json!([
        { "Name": "NVMe 0", "CapacityBytes": 480 * GB },
        { "Name": "Bay 1", "CapacityBytes": 960 * GB },
        { "Name": "Backplane", "CapacityBytes": null },
        { "Name": "USB 1", "Model": "Virtual HDisk", "CapacityBytes": GB },
        { "Name": "SATA 5", "Model": "DVD-ROM", "CapacityBytes": 4 * GB },
        { "Name": "Card reader", "CapacityBytes": 512 },
    ]);
    tree.add("Simple", "1", json!({ "Devices": devices }));
}

#[tokio::test]
async fn each_disk_is_listed_once() {
    let cases: [(&str, Change); 6] = [
        ("repeated in SimpleStorage", simple_storage),
        ("only in SimpleStorage", |tree| {
            simple_storage(tree);
            tree.body("Systems/1/Storage")["Members"] = Value::Null;
        }),
        ("under two controllers, by the same link and by another", |tree| {
            tree.edit("Elsewhere/7", with(drive(960, "D2"), json!({ "Id": "7" })));
            tree.edit("Elsewhere/8", with(drive(1, "D3"), json!({ "Status": { "State": "Absent" } })));
            tree.add(
                "Systems/1/Storage",
                "2",
                json!({ "Drives": (["Drives/1", "Elsewhere/7", "Elsewhere/8"].map(link)) }),
            );
        }),
        ("a collection in place of a list", |tree| {
            tree.edit("Drives", json!({ "Members": [link("Drives/1"), link("Drives/2")] }));
            tree.body("Systems/1/Storage/1")["Drives"] = link("Drives");
        }),
        ("only under the chassis", |tree| {
            tree.remove("Systems/1/Storage");
            tree.edit("Chassis/1", json!({ "Links": { "Drives": [link("Drives/1"), link("Drives/2")] } }));
        }),
        ("no serials", |tree| {
            tree.edit("Drives/1", json!({ "SerialNumber": "N/A" }));
            tree.edit("Drives/2", json!({ "SerialNumber": null }));
        }),
    ];
    for (oddity, change) in cases {
        let hardware = Rig::new(Sample::changed(change).tree()).inspect().await.hardware;
        assert_eq!(outline(&hardware), OUTLINE, "{oddity}");
        let kind = if oddity == "only in SimpleStorage" { DiskKind::Nvme } else { DiskKind::Ssd };
        assert_eq!(hardware.storage[0].kind, Some(kind), "{oddity}");
    }
    let twins: Change = |tree| tree.edit("Drives/2", drive(480, "D1"));
    each_gives(&[("two bays with one serial", twins, "disks 480 480")]).await;
}

#[tokio::test]
async fn a_member_that_fails_is_left_out_and_named() {
    let mut tree = Sample::new();
    *tree.body("Drives/1") = json!("not an object");
    let tree = tree.tree().failing(&uri("Systems/1/Processors/1"), 500);
    let tree = tree.failing(&uri("Systems/1/EthernetInterfaces/1"), 500).failing(&uri(ADAPTERS), 503);
    let inventory = Rig::new(tree).inspect().await;
    assert_eq!(outline(&inventory.hardware), "64 GiB, 32 threads, NICs 02, disks 960");
    assert_eq!(Vec::from_iter(inventory.withheld), ["Drives", "EthernetInterfaces", "NetworkAdapters", "Processors"]);
}

#[tokio::test]
async fn what_the_system_does_not_say_of_itself_comes_from_its_chassis() {
    for linked in ["Chassis/1", "Chassis/Module"] {
        let rig = Rig::new(
            Sample::changed(|tree| {
                let system = json!({ "SerialNumber": "To be filled by O.E.M.", "Manufacturer": null, "Model": " " });
                tree.edit(SYSTEM, with(system, json!({ "Links": { "Chassis": [link(linked)] } })));
                tree.edit("Chassis/1", json!({ "SerialNumber": "C1", "Manufacturer": "Tin", "Model": "Box" }));
                tree.add("Chassis", "Module", json!({ "ChassisType": "Module", "SerialNumber": "M1", "Model": "BMC" }));
            })
            .tree(),
        );
        let plate = rig.inspect().await.hardware.system_vendor;
        assert_eq!([plate.manufacturer, plate.product_name, plate.serial_number], ["Tin", "Box", "C1"], "{linked}");
        assert_eq!(rig.register().await.serial, None);
    }
}
