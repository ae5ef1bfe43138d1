//! A second CD.

use super::{DETACHED, all, has_finalizers, running};
use crate::support::*;

pub const FINALIZER: &str = "dataimage.metal3.io";

async fn with_two_slots(world: &World, n: u32) -> Bmc {
    world.bmc_with(n, |bmc| bmc.behaviour.data_slot = true).await
}

async fn create(world: &World, name: &str, file: &str) -> Object {
    all(world, "DataImage").create(name, json!({ "spec": { "url": world.files.url(file) } })).await
}

async fn reboot(host: &Host, bmc: &Bmc) {
    let before = bmc.server(0).boots().len();
    host.annotate("reboot.metal3.io", Some("")).await;
    eventually("a boot", async || bmc.server(0).boots().len() > before).await;
    host.shows_power(true).await;
}

async fn shows(image: &Object, url: &str) {
    let shown = |status: &Value| status["attachedImage"]["url"] == url && status["error"].is_null();
    image.until(url, |image| shown(&image["status"])).await;
}

pub async fn attach_swap_and_detach(world: &mut World) {
    let bmc = with_two_slots(world, 12).await;
    let server = bmc.server(0);
    let [live, one, two] = ["live.iso", "other.iso", "late.iso"].map(|name| world.files.url(name));
    let host = world.provisioned("reader", &bmc).await;
    let image = create(world, "reader", "other.iso").await;
    host.has_condition("Warning", "True", "the DataImage waits for the server to go off and on").await;
    assert_eq!(server.data_media(), None);
    reboot(&host, &bmc).await;
    shows(&image, &one).await;
    assert_eq!((server.media(), server.data_media()), (Some(live.clone()), Some(one)));

    image.edit(json!({ "url": two })).await;
    reboot(&host, &bmc).await;
    let failed = image.until("an error", |image| image["status"]["error"]["count"] == 1).await;
    assert!(text(&failed["status"]["error"]["message"]).starts_with("Attaching the DataImage failed"), "{failed}");
    assert!(failed["status"]["attachedImage"].is_null() && server.data_media().is_none(), "{failed}");
    host.reaches("provisioned").await;
    let two = world.files.url("ca.pem");
    image.edit(json!({ "url": two })).await;
    reboot(&host, &bmc).await;
    shows(&image, &two).await;

    image.delete().await;
    world.restart();
    host.has_condition("Warning", "True", "the DataImage waits").await;
    a_while().await;
    assert_eq!((server.data_media(), image.get().await.is_null()), (Some(two), false));
    reboot(&host, &bmc).await;
    image.goes().await;
    assert_eq!(server.data_media(), None);
    assert_eq!(server.boots(), vec![Boot::Cd { url: live }; 5]);

    let image = create(world, "reader", "other.iso").await;
    reboot(&host, &bmc).await;
    assert!(server.data_media().is_some());
    host.edit(json!({ "image": null })).await;
    host.reaches("available").await;
    assert_eq!(server.data_media(), None, "the next user must not find it");
    image.until("nothing attached", |image| image["status"]["attachedImage"].is_null()).await;
}

#[tokio::test]
async fn it_goes_in_changes_and_comes_out_between_off_and_on_and_is_never_booted() {
    attach_swap_and_detach(&mut World::new().await).await;
}

#[tokio::test]
async fn the_finalizer_is_added_with_a_host_and_lifted_with_none_a_detached_one_or_nothing_attached() {
    let mut world = World::new().await;
    let bmc = with_two_slots(&world, 1).await;
    let url = world.files.url("other.iso");
    let image = create(&world, "host", "other.iso").await;
    a_while().await;
    has_finalizers(&image, &[]).await;
    let host = running(&world, "host", &bmc).await;
    let owner = has_finalizers(&image, &[FINALIZER]).await["metadata"]["ownerReferences"][0].take();
    assert_eq!(owner["uid"], host.get().await["metadata"]["uid"]);
    image.delete().await;
    image.goes().await;
    assert_eq!(bmc.writes(), 0);

    let image = create(&world, "host", "other.iso").await;
    reboot(&host, &bmc).await;
    shows(&image, &url).await;
    host.annotate(DETACHED, Some("")).await;
    image.delete().await;
    image.goes().await;
    assert_eq!(bmc.server(0).data_media(), Some(url.clone()));
    host.delete().await;
    host.goes().await;

    // As Metal3 leaves it: only the object's status tells of the CD.
    world.kill();
    let external = with(spec(&bmc), json!({ "online": true, "externallyProvisioned": true }));
    let host =
        world.inherited("host", external, json!({ "provisioning": { "state": "externally provisioned" } })).await;
    let image = create(&world, "host", "other.iso").await;
    image.patch_status(json!({ "attachedImage": { "url": url }, "error": { "count": 0, "message": "" } })).await;
    let writes = bmc.writes();
    world.start();
    host.reaches("externally provisioned").await;
    has_finalizers(&image, &[FINALIZER]).await;
    assert_eq!((bmc.writes(), &image.status().await["attachedImage"]["url"]), (writes, &json!(url)));
    host.delete().await;
    host.goes().await;
    has_finalizers(&image, &[]).await;
    assert_eq!(bmc.server(0).data_media(), None);
}
