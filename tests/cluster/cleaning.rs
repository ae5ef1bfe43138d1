//! Which disks are erased, and when.

use std::{fs, process::Command};

use crate::support::*;

fn signed(bmc: &Bmc) -> [bool; 2] {
    [0, 1].map(|index| disk::has_signatures(&bmc.server(0).disk(index)))
}

#[tokio::test]
async fn deleting_an_installed_host_cleans_every_disk_after_naming_them() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server_with(1, |server| server.drives[1].mib = 64).await;
    let (host, server) = (world.installed("host", &bmc).await, bmc.server(0));
    disk::soil(&server.disk(1));
    server.set_agent(AgentFault::StallsDisks);
    host.delete().await;
    host.is_busy("Checking the disks").await;
    let lists_both = |event: &&String| event.contains("Erasing") && event.contains("ROOT") && event.contains("DATA");
    eventually("a second list", async || host.events().await.iter().filter(lists_both).count() == 2).await;
    assert_eq!(signed(&bmc), [true, true]);
    server.set_agent(AgentFault::None);
    host.goes().await;
    assert_eq!((signed(&bmc), server.powered_on(), server.media()), ([false, false], false, None));
    assert_eq!(disk::read(&server.disk(1), 14 << 20, 1), [disk::DIRT], "only metadata goes");
}

#[tokio::test]
async fn a_deletion_that_waits_over_a_wrong_boot_mac_goes_on_once_that_is_corrected() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    let host = world.installed("host", &bmc).await;
    host.edit(json!({ "bootMACAddress": "52:54:00:99:99:99" })).await;
    host.delete().await;
    host.fails("provisioning error", "has no NIC with spec.bootMACAddress").await;
    let starts = bmc.server(0).boots().len();
    host.nudge().await;
    a_while().await;
    assert_eq!((signed(&bmc)[0], bmc.server(0).boots().len()), (true, starts));
    host.edit(json!({ "bootMACAddress": mac(&bmc) })).await;
    host.goes().await;
    assert!(!signed(&bmc)[0]);
}

#[tokio::test]
async fn a_controller_that_has_lost_its_ramdisk_says_that_it_did_not_clean() {
    let mut world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    let host = world.installed("host", &bmc).await;
    world.flags.clear();
    world.restart();
    host.delete().await;
    host.goes().await;
    host.has_event("Warning CleaningSkipped").await;
}

#[tokio::test]
async fn disabled_touches_no_disk_but_the_one_written() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    let [_, data] = contents(&bmc);
    let host = world.create("host", with(world.disk_spec(&bmc), json!({ "automatedCleaningMode": "disabled" }))).await;
    host.reaches("provisioned").await;
    disk::assert_holds(&bmc.server(0).disk(0), &world.raw("disk.qcow2"));
    let [root, _] = contents(&bmc);
    host.edit(json!({ "image": null, "online": false })).await;
    host.reaches("available").await;
    assert_eq!((contents(&bmc), boots(&bmc)), ([root, data], vec!["cd", "disk"]));
}

#[tokio::test]
async fn nothing_is_cleaned_unless_a_disk_was_written() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    let before = contents(&bmc);
    let typo = json!({ "image": { "url": world.files.url("typo.qcow2") } });
    let host = world.create("host", with(world.disk_spec(&bmc), typo)).await;
    host.fails("provisioning error", "404").await;
    host.edit(world.live_iso()).await;
    host.reaches("provisioned").await;
    assert_eq!(bmc.server(0).media(), Some(world.files.url("live.iso")));
    host.delete().await;
    host.goes().await;
    assert_eq!(contents(&bmc), before);
}

#[tokio::test]
async fn an_image_that_the_agent_refuses_costs_no_data_either() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server_with(1, |server| server.drives[0].mib = 3 << 20).await;
    let starts = || [0, 1].map(|index| disk::read(&bmc.server(0).disk(index), 0, 32 * disk::MIB));
    let before = starts();
    // An MBR cannot describe a config drive behind this.
    world.publish("huge.qcow2", "dos");
    disk::run(Command::new("qemu-img").arg("resize").arg(world.dir.path().join("huge.qcow2")).arg("2T"), "");
    let host = world.create("host", with(spec(&bmc), world.image("huge.qcow2"))).await;
    host.fails("provisioning error", "Fitting the image to /dev/sda failed").await;
    host.delete().await;
    host.goes().await;
    assert!(starts() == before, "a disk was cleaned");
}

#[tokio::test]
async fn an_adopted_system_is_left_running_until_it_is_given_up() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server_with(1, |server| server.powered_on = true).await;
    let host = world.create("host", with(spec(&bmc), json!({ "online": true, "externallyProvisioned": true }))).await;
    host.reaches("externally provisioned").await;
    assert_eq!(bmc.server(0).writes(), 0);

    host.annotate("rackwright.dev/clean-disks", Some("root")).await;
    host.edit(json!({ "externallyProvisioned": false })).await;
    host.fails("provisioning error", "name it by serialNumber or wwn").await;
    assert_eq!(signed(&bmc), [true, true]);
    host.edit(json!({ "rootDeviceHints": { "serialNumber": "DATA" } })).await;
    host.reaches("available").await;
    assert_eq!(signed(&bmc), [true, false]);
}

#[tokio::test]
async fn the_root_disk_alone_is_cleaned_even_when_the_disks_change_names() {
    let world = World::with_ramdisk(&["--clean-disks", "root"]).await;
    let bmc = world.server(1).await;
    let server = bmc.server(0);
    let (root, data) = (server.disk(0), server.disk(1));
    let before = disk::sha256(&data);
    let host = world.installed("host", &bmc).await;
    server.swap_drives(0, 1);
    host.edit(json!({ "image": null })).await;
    let status = host.reaches("available").await;
    let note = Host::condition(&status, "DisksCleaned")["message"].to_string();
    assert!(note.contains("/dev/sdb") && note.contains("ROOT"), "{note}");
    assert_eq!((disk::has_signatures(&root), disk::sha256(&data)), (false, before));

    // The annotation outranks the flag, and the earlier cleaning does not stand in for a wider one.
    host.annotate("rackwright.dev/clean-disks", Some("all")).await;
    host.edit(with(world.image("disk.qcow2"), json!({ "rootDeviceHints": { "serialNumber": "ROOT" } }))).await;
    host.reaches("provisioned").await;
    assert!(!disk::has_signatures(&data));
}

#[tokio::test]
async fn a_misspelt_annotation_erases_nothing_and_a_full_erase_leaves_nothing() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    let host = world.installed("host", &bmc).await;
    let before = contents(&bmc);
    host.annotate("rackwright.dev/clean-disks", Some("rot")).await;
    host.edit(json!({ "image": null })).await;
    host.fails("provisioning error", "rackwright.dev/clean-disks must be all or root").await;
    let annotations = json!({ "rackwright.dev/clean-disks": null, "rackwright.dev/clean-disk": "root" });
    host.patch(json!({ "metadata": { "annotations": annotations } })).await;
    host.fails("provisioning error", "rackwright.dev/clean-disk is not known").await;
    assert_eq!(contents(&bmc), before);

    let annotations = json!({ "rackwright.dev/clean-disk": null, "rackwright.dev/clean-method": "full" });
    host.patch(json!({ "metadata": { "annotations": annotations } })).await;
    host.reaches("available").await;
    for index in 0..2 {
        assert!(fs::read(bmc.server(0).disk(index)).unwrap().iter().all(|byte| *byte == 0), "disk {index}");
    }
}
