//! Settings, firmware, volumes, data images and events: our BMC client against the lab, with no controller.

mod attachments;
mod bios;
mod firmware;
mod volumes;

use std::time::Duration;

use futures::future::join_all;
use rackwright::{
    bmc::Setup,
    lab::{
        self, PowerState,
        behaviour::{PROFILES, Profile},
    },
    lifecycle::{
        BmcFailure, Cause,
        setup::{Change, TaskState},
    },
};

use crate::{
    quirks::rig::{Rig, SYSTEM},
    support::{BmcSpec, Fault, eventually},
};

impl Rig {
    async fn plain(change: impl FnOnce(&mut BmcSpec)) -> Self {
        Self::start("plain", |spec| {
            spec.behaviour.task_delay = Duration::ZERO;
            (spec.servers[0].raid, spec.servers[0].powered_on) = (true, true);
            change(spec);
        })
        .await
    }

    fn setup(&self) -> &dyn Setup {
        self.client.setup().unwrap()
    }

    async fn begin(&self, change: Change) -> Result<Option<String>, BmcFailure> {
        self.setup().start(SYSTEM, &change).await
    }

    async fn refuses(&self, change: Change, words: &str) {
        let failure = self.begin(change).await.unwrap_err();
        assert!(failure.cause == Cause::Refused && failure.message.contains(words), "{}: {failure}", self.name);
    }

    /// The task's state once it runs no longer.
    async fn rest_of(&self, task: &str) -> TaskState {
        let rests = async || !matches!(self.setup().task(task).await, Ok(TaskState::Running { .. }) | Err(_));
        eventually(&format!("{}: the end of {task}", self.name), rests).await;
        self.setup().task(task).await.unwrap()
    }

    fn reboot(&self) {
        self.server.set_power(false);
        self.server.set_power(true);
        assert_eq!(self.server.power_state(), PowerState::On);
    }

    /// As a controller does it, with one restart that waits until the task allows it.
    async fn carry_out(&self, change: Change) {
        let name = &self.name;
        let task = self.begin(change.clone()).await.unwrap_or_else(|error| panic!("{name}: {change:?}: {error}"));
        if let Some(task) = &task {
            self.rest_of(task).await;
        }
        self.reboot();
        if let Some(task) = &task {
            let end = self.rest_of(task).await;
            let may_vanish = name == "idrac8" && end == TaskState::Gone;
            assert!(end == TaskState::Done || may_vanish, "{name}: {change:?}: {end:?}");
        }
        assert_eq!(self.server.interrupted_tasks(), 0, "{name}");
    }
}

/// With the plain BMC, and all at once.
async fn for_every_profile(test: impl AsyncFn(Rig)) {
    let profiles = PROFILES.iter().map(Some).chain([None]);
    join_all(profiles.map(async |profile: Option<&Profile>| {
        let mut rig = Rig::plain(|spec| profile.into_iter().for_each(|profile| profile.apply(spec))).await;
        rig.name = profile.map_or("plain", |profile| profile.name).into();
        test(rig).await;
    }))
    .await;
}

fn status(code: u16) -> Fault {
    Fault::new(lab::Effect::Status { code, retry_after: Some(0) })
}

#[tokio::test]
async fn a_bmc_that_offers_nothing_reads_as_empty_and_refuses_changes() {
    let rig = Rig::plain(|spec| (spec.behaviour.setup, spec.servers[0].raid) = (false, false)).await;
    let setup = rig.setup();
    assert_eq!((setup.bios(SYSTEM).await.unwrap(), setup.secure_boot(SYSTEM).await.unwrap()), (None, None));
    assert!(setup.bios_rules(SYSTEM).await.unwrap().is_empty() && setup.raid(SYSTEM).await.unwrap().is_empty());
    assert!(setup.versions(SYSTEM).await.unwrap().keys().eq(["bios", "bmc"]));
    assert_eq!(setup.subscription("https://127.0.0.1/", "").await.unwrap(), None);
    rig.refuses(Change::SecureBoot(true), "does not offer secure boot").await;
    rig.refuses(Change::Flash { component: "bios".into(), url: rig.firmware("bios", "2") }, "SimpleUpdate").await;
    assert_eq!(rig.bmc.writes(), 0);
}

#[tokio::test]
async fn a_reading_with_a_part_missing_is_an_error() {
    for code in [404, 500] {
        for part in ["NIC.1", "Managers/", "Chassis/Case", "Drives/Bay1", "Volumes/1"] {
            let rig = Rig::plain(|_| {}).await;
            rig.server.add_volume("old", "RAID1", &[0, 1]);
            rig.bmc.inject(status(code).path(part));
            let failed = [rig.setup().versions(SYSTEM).await.is_err(), rig.setup().raid(SYSTEM).await.is_err()];
            let is_storage = part.starts_with(['D', 'V']);
            assert_eq!(failed, [!is_storage, is_storage], "{code} for {part}");
        }
    }
}
