//! Flashes, and the ways in which their tasks end.

use rackwright::lab::behaviour::Oddity;

use super::*;

fn flash(rig: &Rig, component: &str, version: &str) -> Change {
    Change::Flash { component: component.into(), url: rig.firmware(&component[..3], version) }
}

#[tokio::test]
async fn every_profile_flashes_each_component_once() {
    for_every_profile(async |rig| {
        rig.carry_out(flash(&rig, "bios", "2.0")).await;
        rig.carry_out(flash(&rig, "nic:NIC.1", "21.0")).await;
        let task = rig.begin(flash(&rig, "bmc", "9.9")).await;
        assert_eq!(rig.rest_of(&task.expect(&rig.name).unwrap()).await, TaskState::Gone, "{}", rig.name);
        let versions = rig.setup().versions(SYSTEM).await.expect(&rig.name);
        assert!(versions.values().eq(["2.0", "9.9", "21.0"]), "{}: {versions:?}", rig.name);
        assert_eq!(rig.server.flashes(), ["bios", "nic:NIC.1", "bmc"], "{}", rig.name);
    })
    .await;
}

#[tokio::test]
async fn a_task_is_followed_across_a_restart_and_its_failure_has_a_reason() {
    let mut rig = Rig::plain(|_| {}).await;
    rig.bmc.hold_tasks();
    let task = rig.begin(flash(&rig, "bios", "2.0")).await.unwrap().unwrap();
    rig.restart().await;
    assert_eq!(rig.setup().task(&task).await.unwrap(), TaskState::Running { percent: Some(50) });
    // Neither says anything of the task.
    for code in [400, 503] {
        rig.bmc.inject(status(code).path("Tasks/"));
        assert!(rig.setup().task(&task).await.is_err() && rig.setup().open_tasks().await.is_err());
        rig.bmc.clear_faults();
    }
    rig.bmc.fail_next_task("The signature is wrong.");
    rig.bmc.release_tasks();
    assert_eq!(rig.rest_of(&task).await, TaskState::Failed("The signature is wrong.".into()));

    let url = rig.url("../typo.bin?signature=hunter2");
    let task = rig.begin(Change::Flash { component: "bios".into(), url }).await.unwrap().unwrap();
    let TaskState::Failed(why) = rig.rest_of(&task).await else { panic!("an image that is not there was flashed") };
    assert!(why.contains("typo.bin") && !why.contains("hunter2"), "{why}");

    rig.bmc.hold_tasks();
    rig.begin(flash(&rig, "bios", "2.0")).await.unwrap();
    rig.reboot();
    assert_eq!((rig.server.brickings(), &*rig.server.firmware("bios")), (1, "1.4.2"));
}

#[tokio::test]
async fn a_flash_is_never_sent_again_and_only_a_clear_no_is_a_refusal() {
    let unnamed = lab::Effect::Body { status: 202, content_type: "application/json".into(), body: "{}".into() };
    let cases = [
        (Fault::new(lab::Effect::ActThenDrop), Cause::Unanswered, 1),
        (Fault::new(unnamed), Cause::Unanswered, 0),
        (status(500), Cause::Unanswered, 0),
        (status(400), Cause::Refused, 0),
    ];
    for (fault, cause, open) in cases {
        let rig = Rig::plain(|_| {}).await;
        rig.bmc.hold_tasks();
        rig.bmc.inject(fault.path("SimpleUpdate").times(1));
        assert_eq!(rig.begin(flash(&rig, "bios", "2.0")).await.unwrap_err().cause, cause);
        assert_eq!((rig.bmc.writes(), rig.setup().open_tasks().await.unwrap().len()), (1, open));
    }

    let rig = Rig::plain(|_| {}).await;
    rig.refuses(flash(&rig, "nic:Other", "2.0"), "no component nic:Other").await;
    rig.bmc.inject(status(503).path("UpdateService"));
    rig.refuses(flash(&rig, "bios", "2.0"), "503").await;
    assert_eq!(rig.bmc.writes(), 0);
}

#[tokio::test]
async fn an_update_keeps_its_target_where_a_bmc_has_two_servers() {
    for (oddities, flashes) in [(vec![], 1), (vec![Oddity::UpdateTakesNoTargets], 0)] {
        let rig = Rig::plain(|spec| {
            spec.behaviour.oddities = oddities;
            spec.servers.insert(0, lab::ServerSpec { id: "2".into(), ..lab::ServerSpec::numbered(2) });
        })
        .await;
        assert_eq!(rig.begin(flash(&rig, "bios", "2.0")).await.is_ok(), flashes == 1);
        assert_eq!([0, 1].map(|index| rig.bmc.server(index).flashes().len()), [0, flashes]);
    }
}
