//! Deviations that a walk through one boot does not meet.

use super::*;

fn glance() -> Query {
    Query::Glance(SYSTEM.into())
}

#[tokio::test]
async fn sessions_that_lapse_between_polls_give_way_to_basic_if_that_works() {
    for basic_works in [true, false] {
        let rig = Rig::of("nvidia-dgx").await;
        let poll = async || {
            rig.bmc.expire_sessions();
            rig.client.read(&glance()).await.unwrap();
        };
        poll().await;
        if !basic_works {
            // The lapsed token, and then Basic.
            rig.bmc.inject(Fault::new(says(401, "NoValidSession")).path(SYSTEM).times(2));
        }
        poll().await;
        let before = count(&rig.bmc, "GET", "");
        poll().await;
        let expected = if basic_works { (1, 1) } else { (3, 3) };
        assert_eq!((count(&rig.bmc, "GET", "") - before, rig.bmc.logins()), expected);
        assert_eq!(rig.cycle().await, Boot::Disk);
    }
}

#[tokio::test]
async fn vendors_words_for_not_now_and_not_licensed_are_understood() {
    for (method, answer) in
        [("POST", says(503, "RAC0218")), ("POST", says(400, "RAC0218")), ("GET", says(400, "ResourceNotReadyRetry"))]
    {
        let rig = Rig::start("words", |_| {}).await;
        rig.bmc
            .inject(Fault::new(answer).method(method).path(if method == "GET" { SYSTEM } else { "Sessions" }).times(1));
        rig.client.read(&glance()).await.unwrap();
        assert_eq!(rig.bmc.failed_logins(), 0);
    }

    let rig = Rig::of("idrac8").await;
    rig.bmc.inject(Fault::new(says(400, "RAC0679")).path("Import").times(1));
    rig.perform([InsertCd { url: rig.url("a.iso") }, BootFromCd(Uefi, None)]).await;
    assert_eq!(rig.cycle().await, Boot::Cd { url: rig.url("a.iso") });

    rig.perform([EjectCd]).await;
    let before = count(&rig.bmc, "POST", "InsertMedia");
    let failure = rig.attempt(InsertCd { url: rig.url("../typo.iso") }).await.unwrap_err();
    assert!(failure.message.contains("typo.iso") && count(&rig.bmc, "POST", "InsertMedia") == before + 1, "{failure}");

    rig.bmc.inject(Fault::new(says(403, "LIC501")).path("InsertMedia"));
    assert!(rig.attempt(InsertCd { url: rig.url("a.iso") }).await.unwrap_err().message.contains("install the licence"));
}

#[tokio::test]
async fn an_x10_has_no_cd_and_a_target_of_its_own_for_a_uefi_disk() {
    let rig = Rig::of("supermicro-x10").await;
    let failure = rig.attempt(InsertCd { url: rig.url("a.iso") }).await.unwrap_err();
    assert!(failure.message.contains("offers no virtual CD drive"), "{failure}");
    for (mode, really) in [(Uefi, "Hdd"), (Legacy, "BiosHdd")] {
        rig.perform([BootFromDisk(mode)]).await;
        assert_eq!(rig.override_in_force().as_deref(), Some(really));
    }
}

#[tokio::test]
async fn a_restart_whose_task_cannot_be_read_is_not_taken_for_refused() {
    let rig = Rig::start("task", |spec| (spec.behaviour.tasks, spec.servers[0].powered_on) = (true, true)).await;
    rig.bmc.inject(Fault::new(says(403, "InsufficientPrivilege")).path("TaskMonitors"));
    assert_eq!(rig.attempt(Restart { graceful: false }).await, Ok(()));
}

#[tokio::test]
async fn a_busy_bmc_that_turns_into_another_gets_no_second_request() {
    for effect in [Power(PowerRequest::ForceOff), Restart { graceful: false }] {
        let rig = Rig::start("swap", |spec| spec.servers[0].powered_on = true).await;
        let reset = json!({ "#ComputerSystem.Reset": { "target": format!("{SYSTEM}/Actions/ComputerSystem.Reset") } });
        let body = json!({ "PowerState": "On", "UUID": "the first", "Actions": reset }).to_string();
        let first = lab::Effect::Body { status: 200, content_type: "application/json".into(), body };
        rig.bmc.inject(Fault::new(first).method("GET").path(SYSTEM).times(1));
        rig.bmc.inject(Fault::new(says(400, "InvalidOperationForSystemState")).path("Reset").times(1));
        assert!(rig.attempt(effect).await.unwrap_err().message.contains("another machine"));
        assert!(rig.server.resets().is_empty());
    }
}

#[tokio::test]
async fn an_annotation_names_the_target_of_a_model_that_is_not_known_to_differ() {
    let world = World::new().await;
    let unknown_model = |spec: &mut lab::BmcSpec| {
        Profile::named("supermicro-ars").unwrap().apply(spec);
        spec.servers[0].hardware.model = "ARS-221GL".into();
    };
    let bmc = world.bmc_with(1, unknown_model).await;
    let host = world.available("host", &bmc).await;
    host.annotate("rackwright.dev/cd-boot-target", Some("DVD")).await;
    host.has_condition("Warning", "True", "must be Cd or UsbCd").await;
    host.annotate("rackwright.dev/cd-boot-target", Some("Cd")).await;
    host.edit(world.live_iso()).await;
    host.reaches("provisioned").await;
    assert_eq!(bmc.server(0).boots(), [Boot::Cd { url: world.files.url("live.iso") }]);
}
