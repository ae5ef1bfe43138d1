use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use futures::future::join_all;

use super::*;

const NICS: &str = "/redfish/v1/Systems/1/EthernetInterfaces";
const STORAGE: &str = "/redfish/v1/Systems/1/Storage";
const BIOS: &str = "/redfish/v1/Systems/1/Bios";
const REGISTRY: &str = "/BiosAttributeRegistry/en";
const CROWDED: &str = "took up the memory";

fn answer(path: &str, status: u16, body: impl ToString) -> Fault {
    Fault::new(Effect::Body { status, content_type: "application/json".into(), body: body.to_string() }).path(path)
}

fn links(under: &str, count: usize) -> Value {
    (0..count).map(|n| json!({ "@odata.id": format!("{under}/{n}") })).collect()
}

fn padded(document: &Value, objects: usize) -> String {
    format!(r#"{{"Oem":{},{}"#, dense(objects), &document.to_string()[1..])
}

/// The start of a gzip stream, which unpacks to more than the cap.
fn gzip_bomb() -> Effect {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    let mut add_a_mib = || {
        encoder.write_all(&vec![b' '; 1 << 20]).unwrap();
        encoder.flush().unwrap();
        std::mem::take(encoder.get_mut())
    };
    // A flush ends a block, and one that refers only to spaces can be repeated.
    let bomb = [add_a_mib(), add_a_mib().repeat(CAP_MIB)].concat();
    assert!(bomb.len() < 4 << 20, "it would be refused before it is unpacked");
    Effect::Gzipped(bomb)
}

async fn host_with(world: &World, n: u32, faults: Vec<Fault>) -> (Host, Bmc) {
    let bmc = world.bmc(n).await;
    faults.into_iter().for_each(|fault| bmc.inject(fault));
    (world.create(&format!("host-{n}"), spec(&bmc)).await, bmc)
}

pub async fn each_past_a_limit(world: &World) {
    let page = |n: usize| json!({ "Members": [], "Members@odata.nextLink": format!("{NICS}?page={}x", n + 1) });
    let pages = (1..=1001).map(|n| answer(&format!("page={n}x"), 200, page(n))).chain([answer(NICS, 200, page(0))]);
    let macs: Vec<String> = (0..500).map(|n| format!("52:54:00:77:{:02x}:{:02x}", n / 256, n % 256)).collect();
    let many_macs = json!({ "Members": links(NICS, 5), "AssociatedNetworkAddresses": macs });
    // Each drive is a collection of its own, and no reply or collection is large.
    let nested = padded(&json!({ "Members": links(STORAGE, 1), "Drives": links(STORAGE, 60) }), 1200);
    let cases = [
        (vec![Fault::new(Effect::Endless).path(NICS)], "registration error", "a reply of more than 4 MiB"),
        (vec![Fault::new(gzip_bomb()).path(NICS)], "registration error", "a reply of more than 4 MiB"),
        (vec![answer(NICS, 200, dense(520_000))], "registration error", "over 96 MiB to parse"),
        (vec![answer(NICS, 200, json!({ "Members": links(NICS, 16_385) }))], "registration error", "16384 members"),
        (vec![answer(NICS, 200, json!({ "Members": links(NICS, 513) }))], "registration error", "over 512 parts"),
        (vec![answer(NICS, 200, many_macs)], "registration error", "over 2048 MAC addresses"),
        (pages.collect(), "registration error", "1000 pages"),
        (vec![answer(STORAGE, 200, nested)], "inspection error", "over 96 MiB to parse"),
    ];
    let refusals = (10..).zip(cases).map(async |(n, (faults, kind, words))| {
        let (host, _bmc) = host_with(world, n, faults).await;
        host.fails(kind, words).await;
    });
    join_all(refusals).await;

    let round = json!({ "Members": [], "Members@odata.nextLink": NICS });
    let (host, _bmc) = host_with(world, 19, vec![answer(NICS, 200, round)]).await;
    host.reaches("available").await;
}

pub async fn with_unprintable_words(world: &World) {
    let words = format!("one\u{1b}[2J\u{202e}two\n{}", "x".repeat(100_000));
    let (host, bmc) =
        host_with(world, 20, vec![answer("Systems", 400, json!({ "error": { "message": words } }))]).await;
    let status = host.fails("registration error", "one [2J two xxx").await;
    assert!(text(&status["errorMessage"]).len() < 500, "{status}");
    host.has_event("Warning RegistrationError").await;

    bmc.clear_faults();
    let drive = json!({
        "Members": links(STORAGE, 1), "Drives": links(&format!("{STORAGE}/0/Drives"), 1),
    });
    bmc.inject(answer("/Drives/", 200, json!({ "Id": words, "Model": words, "CapacityBytes": 1_u64 << 40 })));
    bmc.inject(answer(STORAGE, 200, drive));
    host.nudge().await;
    let status = host.reaches("available").await;
    assert_eq!(text(&status["hardware"]["storage"][0]["model"]).len(), 128, "{status}");
    assert_printable(&format!("{} {} {}", host.get().await, host.events().await.concat(), world.log()));
}

/// Each sends a page that takes 50 MiB, and keeps us waiting for the next.
pub async fn a_crowd_under_the_limits(world: &World) -> Vec<(Host, Bmc)> {
    let page = padded(&json!({ "Members": [], "Members@odata.nextLink": format!("{NICS}?more") }), 70_000);
    let faults = || vec![Fault::new(Effect::Hang).path("?more"), answer(NICS, 200, &page)];
    let crowd = join_all((30..46).map(|n| host_with(world, n, faults()))).await;
    eventually("that all but two are turned away", async || {
        let statuses = join_all(crowd.iter().map(|(host, _)| host.status())).await;
        statuses.iter().filter(|status| text(&status["errorMessage"]).contains(CROWDED)).count() >= 14
    })
    .await;
    crowd
}

/// These fail no host, so only the log has them.
pub async fn with_a_bios_past_a_limit(world: &World) {
    let names = || (0..8193).map(|n| format!("Setting{n}"));
    let rules: Value = names().map(|name| json!({ "AttributeName": name })).collect();
    let settings = Value::Object(names().map(|name| (name, json!(0))).collect());
    let cases = [
        (Fault::new(Effect::Endless).path(REGISTRY), "a reply of more than 16 MiB"),
        (Fault::new(gzip_bomb()).path(REGISTRY), "a reply of more than 16 MiB"),
        (answer(REGISTRY, 200, json!({ "RegistryEntries": { "Attributes": rules } })), "a registry of over 8192"),
    ];
    for (n, (fault, words)) in (10..).zip(cases) {
        let before = world.log().matches(words).count();
        let (host, _bmc) = host_with(world, n, vec![fault]).await;
        host.reaches("available").await;
        let object = world.objects("metal3.io/v1alpha1", "HostFirmwareSettings").named(&host.name);
        let shown = object.until("its settings", |shown| shown["status"]["settings"]["BootDelay"] == "5").await;
        assert_eq!(shown["status"]["schema"], Value::Null);
        assert!(world.log().matches(words).count() > before, "{words}");
    }
    assert_eq!(world.objects("metal3.io/v1alpha1", "FirmwareSchema").list().await.len(), 0);

    let (host, _bmc) = host_with(world, 19, vec![answer(BIOS, 200, json!({ "Attributes": settings }))]).await;
    host.reaches("available").await;
    eventually("too many settings", async || world.log().contains("over 8192 BIOS settings, or 1 MiB")).await;
}

/// Four registries of no declared length take all the room that registries have.
pub async fn with_slow_registries(world: &World) -> Vec<(Host, Bmc)> {
    let stall = || vec![Fault::new(Effect::Stall(1 << 20)).path(REGISTRY)];
    let slow = join_all((20..24).map(|n| host_with(world, n, stall()))).await;
    let is_sending = |bmc: &Bmc| bmc.requests().iter().any(|request| request.path.contains(REGISTRY));
    eventually("the registries", async || slow.iter().all(|(_, bmc)| is_sending(bmc))).await;
    a_while().await;
    let large = json!({ "Members": [], "Description": "x".repeat(200 << 10) });
    let (host, _bmc) = host_with(world, 24, vec![answer(NICS, 200, large)]).await;
    host.reaches("available").await;
    assert!(!host.events().await.concat().contains(CROWDED));
    slow
}

/// Each sends most of the largest reply, and never the rest. There is room for half of them.
pub async fn a_crowd_that_never_finishes(world: &World) -> Vec<(Host, Bmc)> {
    let stall = || vec![Fault::new(Effect::Stall(3 << 20)).path(NICS)];
    let crowd = join_all((30..62).map(|n| host_with(world, n, stall()))).await;
    eventually("that some are turned away", async || {
        let statuses = join_all(crowd.iter().map(|(host, _)| host.status())).await;
        statuses.iter().any(|status| text(&status["errorMessage"]).contains(CROWDED))
    })
    .await;
    crowd
}
