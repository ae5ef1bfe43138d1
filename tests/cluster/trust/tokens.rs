//! A token, a media URL or a MAC opens nothing of another host's, and nothing after its boot. The tests stand in for
//! the agent, with what its server found on the boot media.

use std::fs;

use futures::{StreamExt, stream};
use rackwright::protocol::{CALL_PATH, IMAGE_PATH, INSTANCE_HEADER};
use reqwest::{Body, Client, RequestBuilder, Response, StatusCode};
use tokio::sync::oneshot;

use crate::support::*;

const RECORD: &str = "rackwright.dev/record";
const PAUSED: &str = "baremetalhost.metal3.io/paused";

fn client() -> Client {
    Client::builder().no_proxy().tls_danger_accept_invalid_certs(true).build().unwrap()
}

async fn status(request: RequestBuilder) -> StatusCode {
    request.send().await.unwrap().status()
}

#[derive(Clone)]
struct Agent {
    url: String,
    token: String,
    iso: String,
    report: Value,
}

impl Agent {
    /// Makes a host that is to get this image, and calls until it has the order. Returns the image's id in that too.
    async fn ordered(world: &World, host: &Host, bmc: &Bmc, image: &str) -> (Self, String) {
        let server = bmc.server(0);
        server.set_agent(AgentFault::NeverStarts);
        let spec = with(with(spec(bmc), world.image(image)), json!({ "inspectionMode": "disabled" }));
        host.clone().create(json!({ "spec": spec })).await.is_busy("first call").await;
        eventually("the boot", async || server.agent_config().is_some()).await;
        let (config, hardware) = (server.agent_config().unwrap(), server.hardware());
        let disk = json!({ "name": "/dev/sda", "sizeBytes": 1u64 << 34, "serialNumber": "ROOT" });
        let report = json!({
            "sequence": 2,
            "identity": { "uuid": hardware.uuid, "serial": hardware.serial, "macs": hardware.macs, "bootedBy": "uefi" },
            "drives": [{ "device": "/dev/sda", "disk": disk, "sectorBytes": 512, "readOnly": false, "usb": false }],
            "log": [],
        });
        let agent = Self { url: config.url, token: config.token, iso: server.media().unwrap(), report };
        for _ in 0..4 {
            let answer: Value = agent.call().send().await.unwrap().json().await.unwrap();
            if let Some(id) = answer["order"]["task"]["install"]["image"]["id"].as_str() {
                return (agent, id.into());
            }
        }
        panic!("no order: {}", host.status().await);
    }

    fn signed(&self, request: RequestBuilder) -> RequestBuilder {
        request.bearer_auth(&self.token).header(INSTANCE_HEADER, "the tests")
    }

    fn post(&self) -> RequestBuilder {
        self.signed(client().post(format!("{}{CALL_PATH}", self.url)))
    }

    fn call(&self) -> RequestBuilder {
        self.post().json(&self.report)
    }

    fn image(&self, id: &str) -> RequestBuilder {
        self.signed(client().get(format!("{}{IMAGE_PATH}/{id}", self.url)))
    }

    fn uid_and_secret(&self) -> (&str, &str) {
        self.token.rsplit_once('.').unwrap()
    }

    /// With this boot's secrets under another host's UID.
    fn posing_as(&self, uid: &str) -> Self {
        let own = self.uid_and_secret().0;
        Self { token: self.token.replace(own, uid), iso: self.iso.replace(own, uid), ..self.clone() }
    }

    async fn is_shut_out(&self, id: &str) {
        let answers = [status(self.call()).await, status(self.image(id)).await, status(client().get(&self.iso)).await];
        assert_eq!(answers, [401, 401, 404]);
    }
}

/// The patch by which a host's author puts this record in place of the controller's.
fn forged(mut record: Value) -> Value {
    record["revision"] = json!(1000);
    json!({ "metadata": { "annotations": { RECORD: record.to_string() } } })
}

async fn ends_early(download: Response) -> bool {
    download.bytes_stream().any(async |piece| piece.is_err()).await
}

#[tokio::test]
async fn a_token_opens_no_other_host_and_no_image_that_is_only_written_into_the_record() {
    let mut world = World::with_ramdisk(&[]).await;
    world.publish("private.qcow2", "dos");
    let namespace = format!("{}-other", world.namespace);
    world.add_namespace(&namespace).await;
    let (host, other) = (world.host_in(&world.namespace, "host"), world.host_in(&namespace, "other"));
    let bmcs = [world.bmc(1).await, world.bmc(2).await];
    let (agent, id) = Agent::ordered(&world, &host, &bmcs[0], "disk.qcow2").await;
    let (neighbour, private) = Agent::ordered(&world, &other, &bmcs[1], "private.qcow2").await;

    agent.posing_as(neighbour.uid_and_secret().0).is_shut_out(&private).await;
    let (uid, secret) = agent.uid_and_secret();
    let media_secret = agent.iso.rsplit_once('-').unwrap().1.trim_end_matches(".iso");
    let swapped =
        Agent { token: format!("{uid}.{media_secret}"), iso: agent.iso.replace(media_secret, secret), ..agent.clone() };
    swapped.is_shut_out(&id).await;
    assert_eq!([status(agent.image(&id)).await, status(agent.image(&private)).await], [200, 404]);

    host.annotate(PAUSED, Some("")).await;
    let packed = other.record().await["operation"]["packed"].take();
    let record = host.record().await;
    let signature = id.strip_prefix(text(&record["operation"]["packed"])).unwrap();
    host.patch(forged(with(record, json!({ "operation": { "packed": packed } })))).await;
    eventually("the edit seen", async || status(agent.image(&id)).await == 404).await;
    for name in [&private, &format!("{}{signature}", text(&packed))] {
        assert_eq!(status(agent.image(name)).await, 404);
    }
    assert_eq!(status(agent.image(text(&packed))).await, 503);

    // The signature is all that a write needs to go on.
    world.restart();
    let served = async || neighbour.image(&private).send().await.is_ok_and(|reply| reply.status() == 200);
    eventually("the image for its own host", served).await;

    // With no signature, the host's pass looks up its image, and finds another than the record names.
    assert_eq!(status(agent.image(text(&packed))).await, 503);
    host.annotate(PAUSED, None).await;
    host.is_busy("call again").await;
    assert_eq!(status(agent.image(text(&packed))).await, 503);
}

#[tokio::test]
async fn a_write_that_was_ordered_with_no_signature_goes_on_after_an_upgrade() {
    let mut world = World::with_ramdisk(&[]).await;
    let (host, bmc) = (world.host_in(&world.namespace, "host"), world.bmc(1).await);
    let (agent, _) = Agent::ordered(&world, &host, &bmc, "disk.qcow2").await;
    let record = host.record().await;
    let unsigned = text(&record["operation"]["packed"]);

    world.restart();
    let served = async || agent.image(unsigned).send().await.is_ok_and(|reply| reply.status() == 200);
    eventually("the image", served).await;
    assert_eq!(host.record().await["agent"]["jobs"], 1);
    assert_eq!(world.files.fetches_of("disk.qcow2"), 1);
}

#[tokio::test]
async fn the_end_of_a_boot_ends_what_is_under_way_and_no_old_record_brings_it_back() {
    let world = World::with_ramdisk(&[]).await;
    // More than the sockets between the two ends can hold.
    let path = world.dir.path().join("large.raw");
    disk::make_image(&path, "dos");
    let mut noise = vec![0; 24 * disk::MIB as usize];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    fs::write(&path, [fs::read(&path).unwrap(), noise].concat()).unwrap();
    let (host, bmc) = (world.host_in(&world.namespace, "host"), world.bmc(1).await);
    let (agent, id) = Agent::ordered(&world, &host, &bmc, "large.raw").await;
    let (record, backup) = (host.record().await, host.export().await);

    let download = agent.image(&id).send().await.unwrap().error_for_status().unwrap();
    let (finish, finished) = oneshot::channel::<String>();
    let slow = agent.post().header("content-type", "application/json").body(Body::wrap_stream(stream::once(finished)));
    let slow = tokio::spawn(status(slow));
    // Overtaken, so that it says nothing, and past every order, so that it is held.
    let idle = with(agent.report.clone(), json!({ "sequence": 1, "job": { "number": 99, "state": "done" } }));
    let held = tokio::spawn(status(agent.post().json(&idle)));
    a_while().await;
    bmc.server(0).set_power(false);
    host.nudge().await;
    eventually("the boot's end", async || status(client().head(&agent.iso)).await == 404).await;
    host.annotate(PAUSED, Some("")).await;
    finish.send(agent.report.to_string()).unwrap();
    assert!(ends_early(download).await, "the image was sent to its end");
    agent.is_shut_out(&id).await;

    host.patch(forged(record)).await;
    a_while().await;
    agent.is_shut_out(&id).await;
    assert_eq!([slow.await.unwrap(), held.await.unwrap()], [401, 401]);

    host.force_delete().await;
    host.goes().await;
    let namesake = host.create(with(backup, json!({ "metadata": { "annotations": { PAUSED: "" } } }))).await;
    a_while().await;
    agent.is_shut_out(&id).await;
    agent.posing_as(text(&namesake.get().await["metadata"]["uid"])).is_shut_out(&id).await;
}

#[tokio::test]
async fn a_record_that_waits_for_a_held_mac_does_not_send_that_server_to_the_agent() {
    let (world, plain) = World::with_network_boot(&[]).await;
    let (held, own) = (world.bmc(1).await, world.server_with(2, |server| server.boot_server = Some(plain)).await);
    world.create("holder", with(spec(&held), json!({ "inspectionMode": "fast" }))).await.reaches("available").await;
    own.server(0).set_agent(AgentFault::NeverStarts);
    let host = world.create("host", with(spec(&own), at(&own.address(0).replace("-virtualmedia", "")))).await;
    host.is_busy("first call").await;
    let initrd = async |bmc| status(client().get(format!("http://{plain}/ipxe/{}/initrd", mac(bmc)))).await;
    assert_eq!(initrd(&own).await, 200);

    let record = host.record().await.to_string().replace(&mac(&own), &mac(&held));
    let spec = json!({ "spec": { "bootMACAddress": mac(&held) } });
    host.patch(with(forged(serde_json::from_str(&record).unwrap()), spec)).await;
    host.fails("registration error", "conflicts with existing node holder").await;
    assert_eq!(initrd(&held).await, 404);
}
