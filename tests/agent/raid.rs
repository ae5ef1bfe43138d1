//! Installing on a mirror. mdadm itself is tried only in QEMU.

use rackwright::protocol::{
    Drive, JobState, Task,
    raid::{Array, Layout},
};

use crate::support::{
    MIB, Rig,
    image::{Image, partitioned},
    machine::SUPERBLOCK,
    read, tool,
};

fn on_mirror(rig: &Rig, members: &[Drive], mib: u64) -> Task {
    let mut raw = partitioned(8 * MIB, "label: gpt\nstart=2048, size=8192\n");
    raw[2 << 20..3 << 20].fill(7);
    let Task::Install(install) = rig.install(&Image::pack(raw), &members[0], &[]) else { unreachable!() };
    let mirror =
        Array { name: "root".into(), layout: Layout::BootMirror, members: members.into(), member_bytes: mib * MIB };
    Task::InstallWithRaid(install, vec![mirror])
}

#[tokio::test]
async fn every_member_gets_the_same_disk_which_ends_before_the_superblock() {
    let rig = Rig::start();
    let members = [("sda", 28), ("sdb", 70)].map(|(name, mib)| rig.machine.dirty_drive(name, mib * MIB, 512));
    rig.succeeds(on_mirror(&rig, &members, 24)).await;
    let [first, second] = members.each_ref().map(|member| read(&rig.machine.path(member), 0, 24 * MIB));
    assert!(first == second && first[2 << 20] == 7);
    for member in &members {
        assert!(read(&rig.machine.path(member), member.bytes() - 8192, 512).starts_with(SUPERBLOCK));
    }
    assert_eq!(*rig.machine.made_bootable.lock().unwrap(), ["/dev/sda", "/dev/sdb"]);

    let array = rig.machine.dir.path().join("array");
    std::fs::write(&array, second).unwrap();
    let verdict = tool("sfdisk --verify", &array, "");
    assert!(verdict.contains("No errors detected") && verdict.contains("Using 2 out of"), "{verdict}");
    assert!(!verdict.contains("backup"), "{verdict}");
}

#[tokio::test]
async fn a_mirror_that_cannot_be_made_costs_no_data() {
    let rig = Rig::start();
    let [a, b, odd] = [("sda", 512), ("sdb", 512), ("sdc", 4096)]
        .map(|(name, sector)| rig.machine.dirty_drive(name, 28 * MIB, sector));
    let gone = Drive { device: "/dev/sdz".into(), ..b.clone() };
    for (other, mib, words) in [
        (&b, 25, "is too small"),
        (&b, 10, "the image and its config drive need"),
        (&a, 24, "used twice"),
        (&odd, 24, "4096-byte sectors"),
        (&gone, 24, "is gone"),
    ] {
        let state = rig.outcome(rig.order(on_mirror(&rig, &[a.clone(), other.clone()], mib))).await;
        assert!(
            matches!(&state, JobState::Failed { message, untouched: true, .. } if message.contains(words)),
            "{state:?}"
        );
    }
    assert!([a, b, odd].iter().all(|drive| rig.machine.is_untouched(drive)));
}
