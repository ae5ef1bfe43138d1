//! Data images and event subscriptions.

use std::collections::BTreeMap;

use rackwright::{
    api::BootMode::Uefi,
    lifecycle::Effect::{BootFromCdIfInserted, EjectCd, InsertCd},
};

use super::*;
use crate::support::json;

#[tokio::test]
async fn a_data_image_and_the_cd_to_boot_leave_each_other_alone() {
    join_all(["idrac9-7", "ilo5", "lenovo-xcc", "supermicro-x12", "nvidia-dgx", "renaming"].map(async |name| {
        let rig = Rig::start(name, |spec| {
            Profile::named(name).unwrap().apply(spec);
            spec.behaviour.data_slot = true;
        })
        .await;
        // The one's name ends as the other's does.
        let (boot, data) = (rig.url("live.iso"), rig.url("for-live.iso"));
        let slots = || (rig.server.media(), rig.server.data_media());
        rig.perform([InsertCd { url: boot.clone() }]).await;
        for _ in 0..2 {
            rig.setup().attach(SYSTEM, &data).await.expect(name);
            rig.perform([InsertCd { url: boot.clone() }]).await;
        }
        assert_eq!((slots(), rig.fetches()), ((Some(boot.clone()), Some(data.clone())), 2), "{name}");
        for _ in 0..2 {
            rig.setup().detach(SYSTEM, &data).await.expect(name);
        }
        assert_eq!(slots(), (Some(boot), None), "{name}");

        // An installer has ejected itself, and the data image is not booted in its place.
        rig.perform([EjectCd]).await;
        rig.setup().attach(SYSTEM, &data).await.expect(name);
        rig.perform([BootFromCdIfInserted(Uefi, None)]).await;
        assert_eq!((slots(), rig.override_in_force()), ((None, Some(data)), None), "{name}");
    }))
    .await;
}

#[tokio::test]
async fn an_only_slot_takes_a_data_image_only_while_it_is_empty() {
    let mut rig = Rig::plain(|_| {}).await;
    let (boot, data) = (rig.url("live.iso"), rig.url("data.iso"));
    rig.setup().attach(SYSTEM, &data).await.unwrap();
    assert_eq!(rig.server.media(), Some(data.clone()));
    rig.restart().await;
    rig.setup().detach(SYSTEM, &data).await.unwrap();
    assert_eq!(rig.server.media(), None);

    rig.perform([InsertCd { url: boot.clone() }]).await;
    let failure = rig.setup().attach(SYSTEM, &data).await.unwrap_err();
    assert!(failure.cause == Cause::Refused && failure.message.contains("no free virtual CD drive"), "{failure}");
    assert_eq!(rig.server.media(), Some(boot));
}

const DESTINATION: &str = "https://127.0.0.1:1/events";

#[tokio::test]
async fn every_profile_keeps_one_subscription_for_a_destination_and_context() {
    for_every_profile(async |rig| {
        let (setup, name) = (rig.setup(), &rig.name);
        let headers = BTreeMap::from([("Authorization".to_owned(), "Bearer hunter2".into())]);
        let id = setup.subscribe(DESTINATION, "", &headers).await.expect(name);
        assert_eq!(setup.subscribe(DESTINATION, "", &headers).await.unwrap(), id, "{name}");
        assert_eq!(rig.bmc.subscriptions()[0].headers["Authorization"], "Bearer hunter2");
        let other = setup.subscribe(DESTINATION, "other", &BTreeMap::new()).await.unwrap();
        for _ in 0..2 {
            setup.unsubscribe(&id).await.unwrap();
        }
        assert_eq!((setup.subscription(DESTINATION, "").await.unwrap(), rig.bmc.subscriptions().len()), (None, 1));
        assert_eq!(setup.subscription(DESTINATION, "other").await.unwrap(), Some(other), "{name}");
    })
    .await;
}

#[tokio::test]
async fn a_header_that_the_bmc_quotes_stays_out_of_the_error() {
    let rig = Rig::plain(|_| {}).await;
    let body = json!({ "error": { "message": "The value hunter2 is too short." } }).to_string();
    let quotes = lab::Effect::Body { status: 400, content_type: "application/json".into(), body };
    rig.bmc.inject(Fault::new(quotes).method("POST").path("Subscriptions"));
    let headers = BTreeMap::from([("Authorization".to_owned(), "Bearer hunter2".into())]);
    let failure = rig.setup().subscribe(DESTINATION, "", &headers).await.unwrap_err();
    assert!(failure.message.ends_with("The value *** is too short."), "{failure}");
}
