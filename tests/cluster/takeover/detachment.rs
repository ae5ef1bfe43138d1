//! The detached annotation, and deletions that must wait for it.

use super::*;

const FORCE: Option<&str> = Some(r#"{"force": true}"#);

async fn detach(host: &Host, options: Option<&str>) -> Value {
    host.annotate(DETACHED, options).await;
    host.until("detached", |host| host["status"]["operationalStatus"] == "detached").await["status"].take()
}

#[tokio::test]
async fn a_detached_host_is_deleted_and_comes_back_by_its_status_annotation() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    let spec = world.disk_spec(&bmc);
    let host = world.create("host", spec.clone()).await;
    let status = host.reaches("provisioned").await;
    let (before, uid) = ((bmc.writes(), contents(&bmc)), host.get().await["metadata"]["uid"].take());
    detach(&host, Some("")).await;
    host.delete().await;
    host.goes().await;
    // This cluster has no garbage collector to take it.
    let secret = json!(world.secrets().get("bmc").await.unwrap().metadata);
    assert_eq!((items(&secret["finalizers"]).len(), &secret["ownerReferences"][0]["uid"]), (0, &uid));

    let host =
        host.create(json!({ "metadata": { "annotations": { STATUS: status.to_string() } }, "spec": spec })).await;
    host.reaches("provisioned").await;
    assert_eq!((bmc.writes(), contents(&bmc)), before);
    (0..2).for_each(|index| disk::soil(&bmc.server(0).disk(index)));
    host.edit(json!({ "image": null })).await;
    host.reaches("available").await;
    assert_eq!(signed(&bmc), [false, false]);
    host.edit(world.image("disk.qcow2")).await;
    host.reaches("provisioned").await;
    disk::assert_holds(&bmc.server(0).disk(0), &world.raw("disk.qcow2"));
    assert!(!signed(&bmc)[1]);
}

#[tokio::test]
async fn force_stops_an_inspection_or_a_write_and_attaching_finishes_it() {
    let world = World::with_ramdisk(&[]).await;
    let mut rack = Vec::new();
    for (n, fault) in (1..).zip([AgentFault::NeverStarts, AgentFault::StallsDisks, AgentFault::StallsDisks]) {
        let bmc = world.server(n).await;
        bmc.server(0).set_agent(fault);
        rack.push((world.create(&format!("host-{n}"), world.disk_spec(&bmc)).await, bmc));
    }
    let work = [("inspecting", "first call"), ("provisioning", "Checking the disks")];
    for ((host, _), (state, words)) in rack.iter().zip([work[0], work[1], work[1]]) {
        host.is_busy(words).await;
        assert_eq!(detach(host, FORCE).await["provisioning"]["state"], state);
    }
    let untouched = || rack.iter().map(|(_, bmc)| (bmc.writes(), signed(bmc))).collect::<Vec<_>>();
    let before = untouched();
    let attached = &rack[2];
    assert_eq!(attached.0.record().await["agent"]["over"], true);
    for (host, _) in &rack[..2] {
        host.delete().await;
        host.goes().await;
    }
    assert_eq!(untouched(), before);

    attached.0.annotate(DETACHED, None).await;
    eventually("a new boot", async || boots(&attached.1).len() == 2).await;
    attached.1.server(0).set_agent(AgentFault::None);
    attached.0.reaches("provisioned").await;
    disk::assert_holds(&attached.1.server(0).disk(0), &world.raw("disk.qcow2"));
}

#[tokio::test]
async fn deletion_waits_for_disks_that_cannot_be_cleaned_unless_the_annotation_came_with_it() {
    let mut world = before_the_takeover().await;
    let mut rack = Vec::new();
    for (n, options) in (1..).zip([None, Some(""), Some(r#"{"deleteAction": "delay", "force": null}"#)]) {
        let bmc = running(&world, n).await;
        // Without --network-boot no agent can be started there.
        let address =
            bmc.address(0).replace("redfish-virtualmedia", if n == 1 { "redfish" } else { "redfish-virtualmedia" });
        let spec = with(world.disk_spec(&bmc), at(&address));
        let host = world.inherited(&format!("host-{n}"), spec, installed(&world, &bmc)).await;
        // The controller sees both in one version.
        host.delete().await;
        host.annotate(DETACHED, options).await;
        rack.push((host, bmc));
    }
    world.start();
    let [stuck, dropped, delayed] = &rack[..] else { panic!() };
    let status = stuck.0.fails("provisioning error", "deletion waits to clean the disks").await;
    assert!([DETACHED, "--network-boot"].iter().all(|words| text(&status["errorMessage"]).contains(words)), "{status}");
    dropped.0.goes().await;
    delayed.0.is_busy("Deletion waits until the annotation").await;
    stuck.0.annotate(DETACHED, Some("")).await;
    stuck.0.goes().await;
    assert!(rack.iter().all(|(_, bmc)| bmc.writes() == 0));

    delayed.0.annotate(DETACHED, None).await;
    delayed.0.goes().await;
    assert_eq!((signed(&delayed.1), delayed.1.server(0).powered_on()), ([false, false], false));
}
