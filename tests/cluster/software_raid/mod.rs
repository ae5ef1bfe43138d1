//! Software RAID on simulated servers: which disks are taken, erased and left alone. `vm` boots an array.

use std::{path::Path, process::Command};

use crate::support::*;

/// Five dirty disks, whose serials are A to E.
async fn server(world: &World) -> Bmc {
    let drives = ["A", "B", "C", "D", "E"].map(|serial| DriveSpec::new(Bus::Sata, 40, serial)).into();
    world.server_with(1, |server| server.drives = drives).await
}

fn volume(level: &str, serials: [&str; 2]) -> Value {
    json!({ "level": level, "physicalDisks": serials.map(|serial| json!({ "serialNumber": serial })) })
}

fn raid(volumes: &[Value]) -> Value {
    json!({ "raid": { "softwareRAIDVolumes": volumes } })
}

fn digests(bmc: &Bmc) -> [String; 5] {
    std::array::from_fn(|index| disk::sha256(&bmc.server(0).disk(index)))
}

/// The name of the array that wipefs takes the disk to be a member of.
fn array_of(bmc: &Bmc, index: usize) -> Option<String> {
    let found = disk::run(Command::new("wipefs").args(["-i", "-O", "TYPE,LABEL"]).arg(bmc.server(0).disk(index)), "");
    let found = String::from_utf8(found).unwrap();
    found.lines().find_map(|line| Some(line.strip_prefix("linux_raid_member")?.trim().replace("any:", "")))
}

#[tokio::test]
async fn only_the_members_are_written_and_with_the_root_scope_all_of_them_are_cleaned() {
    let world = World::with_ramdisk(&["--clean-disks", "root"]).await;
    let bmc = server(&world).await;
    let (server, before) = (bmc.server(0), digests(&bmc));
    let volumes = [with(volume("1", ["B", "D"]), json!({ "rootVolume": true })), volume("0", ["C", "E"])];
    let host = world.create("host", with(world.disk_spec(&bmc), raid(&volumes))).await;
    let status = host.reaches("provisioned").await;
    assert_eq!(status["provisioning"]["raid"]["softwareRAIDVolumes"][1]["level"], "0");
    assert_eq!(status["provisioning"]["rootDeviceHints"], Value::Null);
    let arrays = [0, 1, 2, 3, 4].map(|index| array_of(&bmc, index).unwrap_or_default());
    assert_eq!(arrays, ["", "root", "data", "root", "data"]);
    for member in [1, 3].map(|index| server.disk(index)) {
        let body = |path: &Path| disk::read(path, disk::MIB, 14 * disk::MIB);
        assert!(body(&member) == body(&world.raw("disk.qcow2")));
        assert!(!disk::config_drive_file(&member, "meta_data.json").is_empty());
    }
    assert_eq!(server.boot_entries(), ["B", "D"]);

    // The record names the members, whatever has become of their names and of the spec.
    let files = [0, 1, 2, 3, 4].map(|index| server.disk(index));
    server.swap_drives(0, 3);
    host.edit(json!({ "image": null, "raid": null })).await;
    host.reaches("available").await;
    assert_eq!(files.each_ref().map(|file| disk::has_signatures(file)), [true, false, false, false, false]);
    assert_eq!(disk::sha256(&files[0]), before[0]);
}

#[tokio::test]
async fn mistakes_and_an_old_ramdisk_cost_no_data() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = server(&world).await;
    let before = digests(&bmc);
    bmc.server(0).set_agent(AgentFault::LacksMdadm);
    let host = world.create("host", with(world.disk_spec(&bmc), raid(&[volume("1", ["A", "Z"])]))).await;
    host.fails("provisioning error", "ramdisk is too old").await;
    bmc.server(0).set_agent(AgentFault::None);
    host.edit(json!({ "online": false })).await;
    host.reaches("available").await;
    host.shows_power(false).await;
    host.edit(json!({ "online": true })).await;
    host.fails("provisioning error", "matches no disk").await;
    for (volumes, words) in [
        (vec![volume("1", ["A", "B"]), volume("0", ["A", "B"])], "cannot share a disk"),
        (vec![json!({ "level": "1", "sizeGibibytes": 1 })], "lower sizeGibibytes"),
    ] {
        host.edit(raid(&volumes)).await;
        host.fails("provisioning error", words).await;
    }
    assert_eq!(digests(&bmc), before);

    host.edit(raid(&[json!({ "level": "1" })])).await;
    host.reaches("provisioned").await;
    assert!((0..5).all(|index| array_of(&bmc, index).as_deref() == Some("root")));

    world.publish("next.qcow2", "gpt");
    host.edit(with(world.image("next.qcow2"), raid(&[volume("1", ["A", "Z"])]))).await;
    host.fails("provisioning error", "the running system is kept").await;
    host.edit(raid(&[json!({ "level": "1" }), json!({ "level": "1+0" })])).await;
    let status = host.fails("provisioning error", "needs 4 disks of its own").await;
    assert_eq!(status["provisioning"]["state"], "provisioned");
}

#[tokio::test]
async fn without_cleaning_no_disk_is_taken_unnamed_and_no_half_of_a_mirror_is_left_to_boot() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = server(&world).await;
    let before = digests(&bmc);
    let changes = with(raid(&[json!({ "level": "1" })]), json!({ "automatedCleaningMode": "disabled" }));
    let host = world.create("host", with(world.disk_spec(&bmc), changes)).await;
    host.fails("provisioning error", "name its disks in physicalDisks").await;
    host.edit(raid(&[volume("1", ["A", "B"])])).await;
    host.reaches("provisioned").await;
    let installed = digests(&bmc);
    host.edit(json!({ "image": null, "raid": null })).await;
    host.reaches("available").await;

    host.edit(world.image("disk.qcow2")).await;
    host.fails("provisioning error", "software RAID is left on /dev/sdb").await;
    assert_eq!(digests(&bmc), installed);
    host.annotate("rackwright.dev/clean-disks", Some("root")).await;
    host.edit(json!({ "automatedCleaningMode": "metadata" })).await;
    host.reaches("provisioned").await;
    assert_eq!((array_of(&bmc, 0), array_of(&bmc, 1)), (None, None));
    assert_eq!(digests(&bmc)[2..], before[2..]);
}
