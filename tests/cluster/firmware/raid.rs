//! Hardware RAID.

use super::*;

fn volumes(list: Value) -> Value {
    json!({ "raid": { "hardwareRAIDVolumes": list } })
}

/// With four drives. The first two are the volume `old`.
async fn server(world: &World, n: u32, jobs_at_start: bool) -> Bmc {
    let drives = [48, 48, 64, 64].iter().zip(0..).map(|(mib, bay)| DriveSpec::new(Bus::Sata, *mib, format!("D{bay}")));
    let server = ServerSpec { raid: true, drives: drives.collect(), ..ServerSpec::numbered(n) };
    let bmc = world.bmc_with(n, |bmc| (bmc.servers, bmc.behaviour.jobs_at_start) = (vec![server], jobs_at_start)).await;
    bmc.server(0).add_volume("old", "RAID1", &[0, 1]);
    bmc
}

fn names(bmc: &Bmc) -> Vec<String> {
    bmc.server(0).volumes().into_iter().map(|volume| volume.name).collect()
}

#[tokio::test]
async fn volumes_are_kept_made_and_cleared_as_the_spec_says() {
    let world = World::new().await;
    let case = async |n, jobs_at_start| {
        let bmc = server(&world, n, jobs_at_start).await;
        let host = world.available(&format!("host-{n}"), &bmc).await;
        let apply = async |list: Value| {
            host.edit(volumes(list.clone())).await;
            host.until("the volumes", |host| host["status"]["provisioning"]["raid"]["hardwareRAIDVolumes"] == list)
                .await;
            host.reaches("available").await;
        };
        apply(json!([{ "level": "1" }])).await;
        host.edit(volumes(json!([{ "level": "5", "numberOfPhysicalDisks": 5 }]))).await;
        host.fails("preparation error", "volume 1 needs 5 unused drives").await;
        host.edit(volumes(Value::Null)).await;
        host.reaches("available").await;
        assert_eq!((names(&bmc), bmc.writes()), (vec!["old".into()], 0));

        let wwn = bmc.server(0).volumes()[0].wwn.clone();
        apply(json!([{ "level": "1" }, { "level": "0", "name": "data", "numberOfPhysicalDisks": 2 }])).await;
        let made = bmc.server(0).volumes();
        assert_eq!(
            (&made[0].wwn, &*made[1].name, &*made[1].level, &*made[1].drives),
            (&wwn, "data", "RAID0", &[2, 3][..])
        );

        apply(json!([])).await;
        assert_eq!((names(&bmc).len(), bmc.server(0).interrupted_tasks()), (0, 0));
        let lists_both = |event: &String| event.contains("the volume old (RAID 1") && event.contains("the volume data");
        eventually("the event", async || host.events().await.iter().any(lists_both)).await;
    };
    tokio::join!(case(1, false), case(2, true));
}

#[tokio::test]
async fn the_first_volume_gets_the_image_and_is_then_left_alone() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = server(&world, 1, false).await;
    let root = json!({ "level": "1", "name": "root", "controller": "Controller0", "physicalDisks": ["Bay2", "Bay3"] });
    let host = world.create("host", with(world.disk_spec(&bmc), volumes(json!([root, { "level": "1" }])))).await;
    host.reaches("provisioned").await;
    assert_eq!(names(&bmc), ["old", "root"]);
    disk::assert_holds(&bmc.server(0).volume_disk(1), &world.raw("disk.qcow2"));

    let writes = bmc.writes();
    allow_on_reboot(&world, "host").await;
    host.edit(volumes(json!([]))).await;
    host.reaches("provisioned").await;
    assert_eq!((names(&bmc).len(), bmc.writes()), (2, writes));
}

#[tokio::test]
async fn a_kill_while_a_volume_is_made_makes_no_second() {
    let mut world = World::new().await;
    let bmc = server(&world, 1, false).await;
    bmc.inject(Fault::new(Effect::ActThenHang).method("POST").path("Volumes").times(1));
    let host = world.create("host", with(spec(&bmc), volumes(json!([{ "level": "0", "name": "new" }])))).await;
    eventually("the volume", async || names(&bmc) == ["new"]).await;
    world.restart();
    host.reaches("available").await;
    assert_eq!((names(&bmc), bmc.writes()), (vec!["new".into()], 2));
}

#[tokio::test]
async fn what_metal3_has_done_is_not_done_again() {
    let mut world = World::stopped().await;
    let bmc = server(&world, 1, false).await;
    // Not even volumes that we would have made otherwise are touched.
    let raid = volumes(json!([{ "level": "1", "name": "theirs" }]));
    let provisioning =
        with(json!({ "state": "available", "rootDeviceHints": { "deviceName": "/dev/sda" } }), raid.clone());
    let status = json!({ "poweredOn": false, "provisioning": provisioning });
    let host = world.inherited("host", with(spec(&bmc), raid), status).await;
    let (settings, components, flashed) =
        (settings(&world, "host"), components(&world, "host"), updates(&world, &[("bios", "1.4.2")]));
    settings.try_create(json!({ "spec": { "settings": { "BootDelay": 5 } } })).await.unwrap();
    components.try_create(json!({ "spec": flashed })).await.unwrap();
    components.patch_status(flashed).await;
    world.start();
    applied(&settings).await;
    applied(&components).await;
    host.reaches("available").await;
    assert_eq!((names(&bmc), bmc.writes()), (vec!["old".into()], 0));
}

#[tokio::test]
async fn raid_that_metal3_may_have_left_half_done_is_checked_and_not_erased_without_an_edit() {
    let mut world = World::stopped().await;
    let bmc = server(&world, 1, false).await;
    let raid = volumes(json!([{ "level": "1", "name": "theirs" }]));
    let status = json!({ "poweredOn": false, "provisioning": with(json!({ "state": "preparing" }), raid.clone()) });
    let host = world.inherited("host", with(spec(&bmc), raid), status).await;
    world.start();
    host.fails("preparation error", "Any edit to the spec allows that").await;
    assert_eq!((names(&bmc), bmc.writes()), (vec!["old".into()], 0));
    world.restart();
    host.edit(json!({ "description": "go on" })).await;
    host.reaches("available").await;
    assert_eq!(names(&bmc), ["theirs"]);
}
