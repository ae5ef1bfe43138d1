//! BIOS settings, their registry, and secure boot.

use rackwright::{
    lab::behaviour::Oddity,
    lifecycle::setup::{SecureBoot, Settings},
};

use super::*;
use crate::support::json;

fn settings(pairs: &[(&str, &str)]) -> Settings {
    pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

#[tokio::test]
async fn every_profile_takes_settings_of_each_type_and_secure_boot() {
    for_every_profile(async |rig| {
        let (setup, name) = (rig.setup(), &rig.name);
        let rules = setup.bios_rules(SYSTEM).await.expect(name);
        assert_eq!(rules["LogicalProc"].allowed, ["Enabled", "Disabled"], "{name}");
        let upper = (!name.starts_with("idrac") || name == "idrac8").then_some(60);
        assert_eq!((rules["BootDelay"].lower_bound, rules["BootDelay"].upper_bound), (Some(0), upper), "{name}");
        assert_eq!((rules["SystemModelName"].read_only, rules["AssetTag"].unique), (Some(true), Some(true)));

        let wanted =
            settings(&[("LogicalProc", "Disabled"), ("BootDelay", "30"), ("QuietBoot", "false"), ("AssetTag", "42")]);
        rig.carry_out(Change::Settings(wanted.clone())).await;
        let stored = ["LogicalProc", "BootDelay", "QuietBoot", "AssetTag"].map(|name| rig.server.bios_setting(name));
        assert_eq!(json!(stored), json!(["Disabled", 30, false, "42"]), "{name}");
        let mut expected = settings(&[("ProcVirtualization", "Enabled"), ("SystemModelName", "Lab Server")]);
        expected.extend(wanted);
        let bios = setup.bios(SYSTEM).await.unwrap().unwrap();
        assert_eq!((bios.current, bios.pending), (expected, Settings::new()), "{name}");

        rig.carry_out(Change::SecureBoot(true)).await;
        let on = SecureBoot { enabled: true, in_this_boot: Some(true) };
        assert_eq!(setup.secure_boot(SYSTEM).await.unwrap(), Some(on), "{name}");
    })
    .await;
}

#[tokio::test]
async fn settings_are_pending_until_the_start_and_a_job_blocks_others() {
    for by_job in [false, true] {
        let rig = Rig::plain(|spec| spec.behaviour.jobs_at_start = by_job).await;
        let wanted = settings(&[("BootDelay", "9")]);
        let task = rig.begin(Change::Settings(wanted.clone())).await.unwrap();
        let bios = rig.setup().bios(SYSTEM).await.unwrap().unwrap();
        assert_eq!((&*bios.current["BootDelay"], bios.pending, task.is_some()), ("5", wanted, by_job));
        assert_eq!(rig.setup().open_tasks().await.unwrap(), Vec::from_iter(task.clone()));
        if let Some(task) = task {
            assert_eq!(rig.setup().task(&task).await.unwrap(), TaskState::AwaitsStart);
            rig.refuses(Change::Settings(settings(&[("BootDelay", "1")])), "already committed").await;
        }
    }
}

#[tokio::test]
async fn what_the_bios_cannot_take_is_named() {
    let rig = Rig::plain(|spec| spec.behaviour.oddities = vec![Oddity::SecureBootUnlicensed]).await;
    let change = |pairs| Change::Settings(settings(pairs));
    rig.refuses(change(&[("Typo", "1")]), "Typo: it has none of that name").await;
    rig.refuses(change(&[("BootDelay", "soon")]), "must be a number").await;
    rig.refuses(change(&[("QuietBoot", "yes")]), "true or false").await;
    rig.refuses(change(&[("SetupPassword", "hunter2")]), "passwords are not handled").await;
    assert_eq!(rig.bmc.writes(), 0);
    rig.refuses(change(&[("BootDelay", "61")]), "BootDelay cannot be 61").await;

    // The BMC answers 200, and keeps one of the two.
    let failure = rig.begin(change(&[("BootDelay", "7"), ("SystemModelName", "Mine")])).await.unwrap_err();
    assert!(failure.cause == Cause::Unanswered && failure.message.contains("settings SystemModelName."), "{failure}");

    assert_eq!(rig.setup().secure_boot(SYSTEM).await.unwrap(), None);
    assert_eq!((rig.bmc.logins(), rig.bmc.failed_logins()), (1, 0));
}
