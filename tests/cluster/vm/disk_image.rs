//! QEMU servers boot the real ramdisk, and then a real Debian. `hack/test --vm` builds both and runs these.

use super::rig::*;
use crate::support::*;

impl Rig {
    /// A spec for Debian, which gives its first NIC a static address and then greets the console.
    async fn debian(&self) -> Value {
        let user_data =
            "#cloud-config\nruncmd:\n- echo \"<2>GREETINGS from $(hostname) at $(hostname -I)\" >/dev/kmsg\n";
        let network = json!({
            "links": [{ "id": "nic", "type": "phy", "ethernet_mac_address": mac(&self.bmc) }],
            "networks": [{ "id": "n", "link": "nic", "type": "ipv4", "ip_address": "10.0.2.77", "netmask": "255.255.255.0" }],
        });
        self.world.put_secret("data", json!({ "userData": user_data, "networkData": network.to_string() })).await;
        json!({
            "online": true, "userData": { "name": "data" }, "networkData": { "name": "data" },
            "image": self.image(),
        })
    }

    async fn runs_debian(&self) {
        self.console_shows("GREETINGS from host at 10.0.2.77", 1).await;
        self.console_shows(" login:", 1).await;
    }
}

#[tokio::test]
async fn uefi_and_nvme_through_a_kill_of_the_controller_and_a_power_cycle() {
    let mut rig = Rig::new(|server| {
        server.dhcp_hostname = Some("rack7-u3".into());
        server.drives = vec![
            DriveSpec::new(Bus::Nvme, 4200, "ROOT"),
            DriveSpec::new(Bus::Virtio, 64, "DATA"),
            DriveSpec::new(Bus::Usb, 4100, "STICK"),
        ];
    })
    .await;
    let others = |rig: &Rig| [1, 2].map(|index| disk::read(&rig.bmc.server(0).disk(index), 0, 64 * disk::MIB));
    // In the image, this lies in a part of the root file system that holds nothing.
    let (before, unused) = (others(&rig), 1900 * disk::MIB);
    disk::write(&rig.bmc.server(0).disk(0), unused, &[disk::DIRT; 4096]);
    let object = json!({
        "metadata": { "annotations": { "rackwright.dev/clean-disks": "root" } },
        "spec": with(spec(&rig.bmc), rig.debian().await),
    });
    let host = rig.world.host_in(&rig.world.namespace, "host").create(object).await;

    let midway = |host: &Value| Host::progress(host).starts_with("Writing") && Host::progress(host).contains("0%");
    until(&host, "the write", midway).await;
    rig.world.kill();
    a_while().await;
    rig.world.start();
    let hardware = reaches(&host, "provisioned").await["hardware"].take();
    assert_eq!(disk::read(&rig.bmc.server(0).disk(0), unused, 4096), [0; 4096]);
    assert_eq!(host.events().await.iter().filter(|event| event.contains("Writing the image")).count(), 1);
    rig.runs_debian().await;

    let (nic, disks) = (&hardware["nics"][0], hardware["storage"].as_array().unwrap());
    assert_eq!(hardware["hostname"], "rack7-u3");
    assert_eq!(hardware["systemVendor"]["serialNumber"], rig.bmc.server(0).hardware().serial);
    assert_eq!((&hardware["ramMebibytes"], &hardware["cpu"]["arch"]), (&json!(512), &json!("x86_64")));
    assert_eq!((&nic["ip"], &nic["pxe"], &nic["vlanId"]), (&json!("10.0.2.15"), &json!(true), &json!(42)), "{nic}");
    let fields = "/systemVendor/manufacturer /systemVendor/productName /firmware/bios/vendor /firmware/bios/version \
                  /firmware/bios/date /cpu/model /cpu/clockMegahertz /cpu/count /cpu/flags /nics/0/name /nics/0/model \
                  /nics/0/pciAddress /nics/0/vlans /nics/0/lldp/switchID /nics/0/lldp/portID /storage/0/alternateNames";
    for field in fields.split(' ') {
        assert!(hardware.pointer(field).is_some(), "{field} in {hardware}");
    }
    assert_eq!(nic["lldp"]["switchSystemName"], "tor-7");
    assert!(disks.len() == 3 && disks.iter().any(|disk| disk["type"] == "NVME" && disk["serialNumber"] == "ROOT"));

    host.edit(json!({ "online": false })).await;
    until(&host, "off", |host| host["status"]["poweredOn"] == false).await;
    host.edit(json!({ "online": true })).await;
    rig.console_shows(" login:", 2).await;
    assert_eq!(boots(&rig.bmc), ["cd", "disk", "disk"]);
    assert!(others(&rig) == before, "another disk was touched");
}

#[tokio::test]
async fn bios_and_virtio_over_a_static_bond_provision_deprovision_provision() {
    let drives = vec![DriveSpec::new(Bus::Virtio, 4200, "ROOT"), DriveSpec::new(Bus::Sata, 64, "DATA")];
    let rig = Rig::new(|server| server.drives = drives).await;
    let (world, server) = (&rig.world, rig.bmc.server(0));
    world.publish("small.qcow2", "dos");
    let network = json!({
        "links": [
            { "id": "nic", "type": "phy", "ethernet_mac_address": mac(&rig.bmc) },
            { "id": "bond0", "type": "bond", "bond_links": ["nic"], "bond_mode": "active-backup" },
            { "id": "vlan7", "type": "vlan", "vlan_link": "bond0", "vlan_id": 7 },
        ],
        "networks": [
            { "id": "a", "link": "bond0", "type": "ipv4", "ip_address": "10.0.2.55/24" },
            { "id": "b", "link": "vlan7", "type": "ipv4", "ip_address": "10.0.7.55/24" },
        ],
    });
    world.put_secret("ramdisk", json!({ "networkData": network.to_string() })).await;
    let changes = json!({
        "bootMode": "legacy", "preprovisioningNetworkDataName": "ramdisk", "rootDeviceHints": { "serialNumber": "ROOT" },
    });
    let host = world.create("host", with(with(spec(&rig.bmc), changes), world.image("small.qcow2"))).await;
    let nics = reaches(&host, "provisioned").await["hardware"]["nics"].to_string();
    assert!(nics.contains("10.0.2.55") && nics.contains("10.0.7.55") && !nics.contains("10.0.2.15"), "{nics}");
    disk::assert_holds(&server.disk(0), &world.raw("small.qcow2"));
    assert!(!disk::has_signatures(&server.disk(1)));

    host.edit(json!({ "image": null })).await;
    reaches(&host, "available").await;
    assert!(!disk::has_signatures(&server.disk(0)));

    host.edit(rig.debian().await).await;
    reaches(&host, "provisioned").await;
    rig.runs_debian().await;
    assert_eq!(boots(&rig.bmc), ["cd", "disk", "cd", "disk"]);
    assert!(!server.serial_log().contains("BdsDxe"), "only OVMF prints that");
}

#[tokio::test]
async fn secure_boot_first_on_the_wrong_machine_and_then_on_the_right_one() {
    let drives = vec![DriveSpec::new(Bus::Sata, 2100, "ROOT")];
    let rig = Rig::new(|server| (server.drives, server.secure_boot) = (drives, true)).await;
    let start = || disk::read(&rig.bmc.server(0).disk(0), 0, 64 * disk::MIB);
    let before = start();
    let changes = json!({ "bootMode": "UEFISecureBoot", "bootMACAddress": Hardware::numbered(2).macs[0] });
    let host = rig.world.create("host", with(with(spec(&rig.bmc), rig.debian().await), changes)).await;
    until(&host, "a refusal", |host| host["status"]["errorMessage"].to_string().contains("has no NIC with")).await;
    assert!(start() == before, "the disk was touched");

    rig.world.publish("loaderless.qcow2", "gpt");
    host.edit(with(rig.world.image("loaderless.qcow2"), json!({ "bootMACAddress": mac(&rig.bmc) }))).await;
    let status = host.reaches_within(SLOWLY, "provisioned").await;
    assert!(Host::condition(&status, "Warning")["message"].to_string().contains("no UEFI boot loader"), "{status}");

    host.edit(rig.debian().await).await;
    assert_eq!(Host::condition(&host.reaches_within(SLOWLY, "provisioned").await, "Warning"), &Value::Null);
    rig.runs_debian().await;
}
