//! The real mdadm makes the arrays, and a real Debian assembles them.

use super::rig::*;
use crate::support::*;

/// Prints the disk under the root file system, and each array's level, missing members, members and MiB.
const REPORT: &str = r#"#!/bin/sh
describe() {
  cd "/sys/block/$(basename "$(readlink -f "/dev/md/$1")")"
  echo "$1=$(cat md/level),$(cat md/degraded 2>/dev/null),$(ls slaves | wc -l),$(($(cat size) / 2048))"
}
under_root=$(lsblk -ndo PKNAME "$(findmnt -no SOURCE /)")
[ "/dev/$under_root" = "$(readlink -f /dev/md/root)" ] && under_root=mirror
cat /proc/mdstat
echo "<2>ARRAYS /=$under_root $(describe root) $(describe data) END" >/dev/kmsg
"#;

#[tokio::test]
async fn debian_boots_from_a_mirror_beside_stripes_and_neither_outlasts_deprovisioning() {
    let rig = Rig::new(|server| {
        server.drives = vec![
            DriveSpec::new(Bus::Sata, 2100, "LEFT"),
            DriveSpec::new(Bus::Nvme, 2200, "RIGHT"),
            DriveSpec::new(Bus::Virtio, 64, "ONE"),
            DriveSpec::new(Bus::Virtio, 96, "TWO"),
        ];
    })
    .await;
    rig.world.put_secret("data", json!({ "userData": REPORT })).await;
    let mirror = json!({ "level": "1", "physicalDisks": [{ "serialNumber": "LEFT" }, { "serialNumber": "RIGHT" }] });
    let changes = json!({
        "online": true, "image": rig.image(), "userData": { "name": "data" },
        "raid": { "softwareRAIDVolumes": [mirror, { "level": "0" }] },
    });
    let host = rig.world.create("host", with(spec(&rig.bmc), changes)).await;
    reaches(&host, "provisioned").await;
    rig.console_shows(" END", 1).await;
    let console = rig.bmc.server(0).serial_log();
    assert!(console.contains("ARRAYS /=mirror root=raid1,0,2,2096 data=raid0,,2,120 END"));
    assert_eq!(console.matches("the firmware will start").count(), 2);

    // An agent that had assembled an array could not open its members.
    host.edit(json!({ "image": null })).await;
    reaches(&host, "available").await;
    assert!((0..4).all(|index| !disk::has_signatures(&rig.bmc.server(0).disk(index))));
}
