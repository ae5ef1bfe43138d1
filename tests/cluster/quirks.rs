//! Vendors' BMCs, as the lab's profiles play them.

pub mod rig;
mod singles;
mod textbook;

use futures::future::join_all;
use rackwright::{
    api::BootMode::{Legacy, Uefi},
    lab::{
        self,
        behaviour::{Oddity, PROFILES, Profile},
    },
    lifecycle::{Cause, Effect::*, PowerRequest, Query},
};
use rig::{Rig, SYSTEM};
use textbook::Textbook;

use crate::support::{Bmc, Boot, Fault, World, boots, disk, eventually, json};

fn count(bmc: &Bmc, method: &str, part: &str) -> usize {
    bmc.requests().iter().filter(|request| request.method == method && request.path.contains(part)).count()
}

fn says(status: u16, key: &str) -> lab::Effect {
    let body = json!({ "error": { "@Message.ExtendedInfo": { "MessageId": format!("Vendor.1.0.{key}") } } });
    lab::Effect::Body { status, content_type: "application/json".into(), body: body.to_string() }
}

#[tokio::test]
async fn every_profile_boots_what_it_is_told_to() {
    join_all(PROFILES.iter().map(async |profile| {
        let (mut rig, name) = (Rig::of(profile.name).await, profile.name);
        let insert = |url: &str| InsertCd { url: url.into() };
        let (first, second) = (rig.url("first.iso"), rig.url("second.iso"));

        // As the controller does it: the CD and the override are checked again before the start.
        rig.perform([
            EjectCd,
            insert(&first),
            insert(&first),
            BootFromCd(Uefi, None),
            insert(&first),
            BootFromCd(Uefi, None),
        ])
        .await;
        assert_eq!((rig.cycle().await, rig.fetches()), (Boot::Cd { url: first.clone() }, 1), "{name}");
        rig.perform([BootFromCdIfInserted(Uefi, None)]).await;
        assert_eq!(rig.cycle().await, Boot::Cd { url: first }, "{name}");

        // An override for the disk is in the way, and the controller restarts between two steps.
        rig.perform([EjectCd, StopBootingFromCd, BootFromDisk(Uefi), insert(&second)]).await;
        assert_eq!(rig.override_in_force().as_deref(), Some("Hdd"), "{name}");
        rig.restart().await;
        rig.perform([insert(&second), BootFromCd(Uefi, None)]).await;
        assert_eq!(rig.cycle().await, Boot::Cd { url: second }, "{name}");

        // The CD stays in, so that an override which was not cleared would show.
        rig.perform([BootFromCd(Uefi, None), StopBootingFromCd]).await;
        assert_eq!((rig.override_in_force(), rig.cycle().await), (None, Boot::Disk), "{name}");
        rig.perform([EjectCd, BootFromCdIfInserted(Uefi, None)]).await;
        assert_eq!((rig.override_in_force(), rig.server.media()), (None, None), "{name}");
        assert_eq!(rig.server.boot_override().mode, "UEFI", "{name}");

        assert_eq!(rig.server.resets(), ["On", "ForceOff"].repeat(4), "{name}");
        rig.log_out().await;
        assert_eq!((rig.bmc.logins(), rig.bmc.failed_logins(), rig.bmc.open_sessions()), (2, 0, 0), "{name}");
    }))
    .await;
}

#[tokio::test]
async fn every_profile_takes_and_drops_an_override_for_the_network() {
    join_all(PROFILES.iter().map(async |profile| {
        let (rig, name) = (Rig::of(profile.name).await, profile.name);
        for url in [rig.url("first.efi"), rig.url("second.efi")] {
            rig.perform([BootFromUrl { url: url.clone() }]).await;
            assert_eq!(
                (rig.override_in_force(), rig.server.boot_override().http_uri),
                (Some("UefiHttp".into()), url),
                "{name}"
            );
        }
        rig.perform([StopBootingFromCd]).await;
        assert_eq!(rig.override_in_force(), None, "{name}");

        let (mode, word) =
            if profile.oddities.contains(&Oddity::ModeReadOnly) { (Uefi, "UEFI") } else { (Legacy, "Legacy") };
        rig.perform([BootFromNetwork(mode), BootFromNetwork(mode)]).await;
        assert_eq!(rig.override_in_force().as_deref(), Some("Pxe"), "{name}");
        rig.perform([StopBootingFromCd]).await;
        assert_eq!((rig.cycle().await, rig.server.boot_override().mode), (Boot::Disk, word.into()), "{name}");
    }))
    .await;
}

/// Otherwise the two tests above would show nothing.
#[tokio::test]
async fn each_oddity_alone_defeats_a_client_that_knows_only_the_standard() {
    use Oddity::*;
    // These punish a client for going beyond the standard, or matter only once it has.
    let harmless = [
        UsbCdIsPhysical,
        SettingsDoNothing,
        SettingsHoldBootOrder,
        AllowedOnlyInSettings,
        NoEtagOnActions,
        TasksAppearLate,
        HttpsOnly,
        ModeAtNextStart,
    ];
    for profile in PROFILES {
        let cases = profile.oddities.iter().copied().map(Some).chain([None]);
        join_all(cases.map(async |oddity| {
            let both = join_all([false, true].map(async |wordy| {
                let alone = |spec: &mut lab::BmcSpec| {
                    profile.apply(spec);
                    spec.behaviour.oddities = oddity.into_iter().collect();
                    spec.servers[0].power_delay = std::time::Duration::ZERO;
                };
                Textbook::new(&Rig::start(profile.name, alone).await, wordy).boots_cds().await.is_some()
            }));
            let copes = both.await == [true, true];
            assert_eq!(copes, oddity.is_none_or(|oddity| harmless.contains(&oddity)), "{}: {oddity:?}", profile.name);
        }))
        .await;
    }
}

#[tokio::test]
async fn a_missing_licence_is_neither_an_expired_session_nor_a_wrong_password() {
    for sessions in [true, false] {
        for oddity in [Oddity::MediaUnlicensed, Oddity::Unlicensed] {
            let rig = Rig::start("unlicensed", |spec| {
                (spec.behaviour.sessions, spec.behaviour.oddities) = (sessions, vec![oddity]);
            })
            .await;
            for _ in 0..4 {
                let failure = rig.attempt(InsertCd { url: rig.url("a.iso") }).await.unwrap_err();
                assert!(
                    failure.cause == Cause::Refused && failure.message.contains("install the licence"),
                    "{failure}"
                );
            }
            assert_eq!(count(&rig.bmc, "POST", "Sessions"), usize::from(sessions));
            let glance = rig.client.read(&Query::Glance(SYSTEM.into())).await;
            assert_eq!(glance.is_ok(), oddity == Oddity::MediaUnlicensed);
        }
    }
}

#[tokio::test]
async fn a_reset_is_repeated_only_after_a_clear_refusal() {
    let (restart, off) = (Restart { graceful: false }, Power(PowerRequest::ForceOff));
    let cases = [
        (&restart, says(400, "InvalidOperationForSystemState"), 2, None),
        (&restart, says(500, "SYS518"), 1, Some(Cause::Unanswered)),
        (&restart, lab::Effect::ActThenDrop, 1, Some(Cause::Unanswered)),
        (&off, says(500, "SYS518"), 2, None),
        (&off, says(503, "GeneralError"), 1, Some(Cause::Unanswered)),
        (&off, says(409, "ActionParameterValueConflict"), 1, Some(Cause::Refused)),
        (&off, lab::Effect::ActThenDrop, 1, Some(Cause::Unanswered)),
    ];
    join_all(cases.map(async |(effect, answer, sent, cause)| {
        let rig = Rig::start("reset", |spec| spec.servers[0].powered_on = true).await;
        rig.bmc.inject(Fault::new(answer.clone()).path("Reset").times(1));
        let failure = rig.attempt(effect.clone()).await.err();
        let seen = (count(&rig.bmc, "POST", "Reset"), failure.map(|failure| failure.cause));
        assert_eq!(seen, (sent, cause), "{effect:?} {answer:?}");
    }))
    .await;

    // The server went off between our look and our request, which therefore gets 409.
    let rig = Rig::start("race", |_| {}).await;
    let stale = json!({
        "PowerState": "On", "UUID": rig.server.hardware().uuid, "SerialNumber": rig.server.hardware().serial,
        "Actions": { "#ComputerSystem.Reset": { "target": format!("{SYSTEM}/Actions/ComputerSystem.Reset") } },
    });
    let stale = lab::Effect::Body { status: 200, content_type: "application/json".into(), body: stale.to_string() };
    rig.bmc.inject(Fault::new(stale).path(SYSTEM).times(1));
    rig.perform([off.clone()]).await;
    assert_eq!(rig.server.resets(), ["ForceOff"]);

    let rig = Rig::start("sr675", |spec| {
        Profile::named("lenovo-xcc").unwrap().apply(spec);
        (spec.servers[0].powered_on, spec.servers[0].hardware.model) = (true, "ThinkSystem SR675 V3".into());
    })
    .await;
    assert!(rig.attempt(restart).await.unwrap_err().message.contains("can hang on ForceRestart"));
    assert!(rig.server.resets().is_empty());
}

#[tokio::test]
async fn what_cannot_be_done_is_reported_with_its_cause() {
    let rig = Rig::of("cisco-ucs").await;
    let failure = rig.attempt(InsertCd { url: rig.url("../typo.iso") }).await.unwrap_err();
    assert!(failure.cause == Cause::Refused && failure.message.contains("typo.iso"), "{failure}");

    let rig = Rig::of("huawei-ibmc").await;
    let failure = rig.attempt(InsertCd { url: rig.url("a.iso").replace("https:", "http:") }).await.unwrap_err();
    assert!(failure.message.contains("serve the ISO by HTTPS"), "{failure}");

    // Its settings object would say yes, and the server would boot its disk.
    let rig = Rig::of("idrac9-7").await;
    rig.bmc.inject(Fault::new(lab::Effect::Status { code: 400, retry_after: None }).method("PATCH"));
    assert_eq!(rig.attempt(BootFromCd(Uefi, None)).await.unwrap_err().cause, Cause::Refused);
    assert_eq!((count(&rig.bmc, "PATCH", "Settings"), count(&rig.bmc, "POST", "Import")), (0, 0));

    let rig = Rig::of("idrac8").await;
    rig.bmc.inject(Fault::new(lab::Effect::Status { code: 404, retry_after: None }).path("TaskMonitors"));
    let failure = rig.attempt(BootFromCd(Uefi, None)).await.unwrap_err();
    assert!(failure.cause == Cause::Unanswered && failure.message.contains("job queue"), "{failure}");
}

#[tokio::test]
async fn an_eject_that_is_repeated_while_the_old_image_still_shows_succeeds() {
    let rig = Rig::of("idrac9-7").await;
    let url = rig.url("a.iso");
    rig.perform([InsertCd { url: url.clone() }]).await;
    rig.bmc.inject(Fault::new(lab::Effect::ActThenDrop).path("EjectMedia").times(1));
    assert_eq!(rig.attempt(EjectCd).await.unwrap_err().cause, Cause::Unanswered);
    rig.perform([EjectCd, InsertCd { url: url.clone() }]).await;
    assert_eq!((count(&rig.bmc, "POST", "EjectMedia"), rig.server.media(), rig.fetches()), (2, Some(url), 2));
}

#[tokio::test]
async fn the_steps_of_a_boot_read_nothing_needlessly() {
    let rig = Rig::start("plain", |spec| spec.behaviour.media_under_manager = true).await;
    rig.perform([EjectCd]).await;
    let insert = InsertCd { url: rig.url("a.iso") };
    let steps = [
        (insert.clone(), 3),
        (insert, 1),
        (BootFromCd(Uefi, None), 3),
        (BootFromCd(Uefi, None), 1),
        (EjectCd, 3),
        (StopBootingFromCd, 3),
        (Power(PowerRequest::On), 2),
    ];
    for (effect, requests) in steps {
        let before = rig.bmc.requests().len();
        rig.perform([effect.clone()]).await;
        assert_eq!(rig.bmc.requests().len() - before, requests, "{effect:?}");
    }
}

#[tokio::test]
async fn the_controller_installs_and_cleans_servers_of_several_makers_at_once() {
    let world = &World::with_ramdisk(&[]).await;
    let names = ["idrac10", "ilo5", "supermicro-x12", "lenovo-xcc", "nvidia-dgx", "huawei-ibmc"];
    join_all((1..).zip(names).map(async |(n, name)| {
        let bmc = world
            .bmc_with(n, |spec| {
                spec.servers[0].drives = vec![lab::DriveSpec::new(lab::Bus::Sata, 48, "ROOT")];
                spec.servers[0].powered_on = true;
                Profile::named(name).unwrap().apply(spec);
            })
            .await;
        // Stage by stage, so that each has the full patience.
        let (host, server) = (world.create(name, world.disk_spec(&bmc)).await, bmc.server(0));
        eventually("the agent's boot", async || !server.boots().is_empty()).await;
        host.reaches("provisioned").await;
        disk::assert_holds(&server.disk(0), &world.raw("disk.qcow2"));
        assert_eq!((boots(&bmc), server.media()), (vec!["cd", "disk"], None), "{name}");
        assert!(host.events().await.iter().all(|event| event.starts_with("Normal")), "{name}");
        host.delete().await;
        eventually("the cleaning boot", async || server.boots().len() > 2).await;
        host.goes().await;
        assert_eq!(
            (boots(&bmc), server.media(), server.powered_on()),
            (vec!["cd", "disk", "cd"], None, false),
            "{name}"
        );
        eventually("no session left", async || bmc.open_sessions() == 0).await;
    }))
    .await;
}
