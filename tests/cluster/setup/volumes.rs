//! RAID volumes.

use rackwright::lifecycle::setup::RaidController;

use super::*;

fn create(controller: &RaidController, level: &str, bytes: Option<u64>) -> Change {
    let drives = controller.drives.iter().map(|drive| drive.link.clone()).collect();
    Change::CreateVolume {
        controller: controller.link.clone(),
        name: "root".into(),
        level: level.into(),
        drives,
        bytes,
    }
}

#[tokio::test]
async fn every_profile_makes_and_deletes_a_volume() {
    for_every_profile(async |rig| {
        let (name, read) = (&rig.name, async || rig.setup().raid(SYSTEM).await.expect(&rig.name).remove(0));
        let empty = read().await;
        assert_eq!((empty.levels.clone().unwrap().join(" "), empty.volumes.len()), ("0 1 5 6 1+0".into(), 0), "{name}");
        let drives: Vec<_> = empty.drives.iter().map(|drive| (drive.bytes / 1_000_000_000, drive.rotational)).collect();
        assert_eq!(drives, [(480, Some(false)), (4000, Some(true))]);

        rig.carry_out(create(&empty, "1", Some(1 << 30))).await;
        let volume = read().await.volumes.pop().expect(name);
        assert_eq!((&*volume.name, &*volume.level, volume.bytes), ("root", "1", 1 << 30), "{name}");
        assert_eq!(volume.wwn, Some(rig.server.volumes()[0].wwn.clone()), "{name}");
        assert!(empty.drives.iter().map(|drive| &drive.link).eq(&volume.drives), "{name}");

        rig.carry_out(Change::DeleteVolume { link: volume.link.clone() }).await;
        assert_eq!(read().await, empty, "{name}");
        assert_eq!(rig.begin(Change::DeleteVolume { link: volume.link }).await.unwrap(), None, "{name}");
    })
    .await;
}

#[tokio::test]
async fn a_controller_s_refusal_is_passed_on_and_a_neighbour_s_volume_is_not_deleted() {
    let neighbour = lab::ServerSpec { id: "2".into(), raid: true, ..lab::ServerSpec::numbered(2) };
    let rig = Rig::plain(|spec| spec.servers.push(neighbour)).await;
    let controller = rig.setup().raid(SYSTEM).await.unwrap().remove(0);
    rig.refuses(create(&controller, "5", None), "needs more drives").await;
    rig.bmc.hold_tasks();
    rig.begin(create(&controller, "0", None)).await.unwrap();
    rig.refuses(create(&controller, "0", None), "already has a task").await;

    rig.bmc.server(1).add_volume("theirs", "RAID1", &[0, 1]);
    let link = rig.setup().raid("/redfish/v1/Systems/2").await.unwrap().remove(0).volumes.remove(0).link;
    assert_eq!(rig.begin(Change::DeleteVolume { link }).await.unwrap(), None);
    assert_eq!(rig.bmc.server(1).writes(), 0);
}
