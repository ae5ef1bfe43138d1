use std::fs;

use futures::future::join_all;

use super::*;

/// Each level has ten aliases of the one before.
fn yaml_bomb() -> String {
    let level = |n: usize| format!("l{n}: &l{n} [{}]\n", format!("*l{},", n - 1).repeat(10));
    format!("l0: &l0 {{a: 0}}\n{}", (1..10).map(level).collect::<String>())
}

fn publish_images(world: &World) {
    let put = |name: &str, bytes: &[u8]| fs::write(world.dir.path().join(name), bytes).unwrap();
    let packed = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    // A GiB for every thousand frames.
    let [zeros, ones] = [0, 1].map(|byte| packed(&vec![byte; 1 << 20]).repeat(64_000));
    put("zeros.zst", &zeros);
    put("ones.zst", &[packed(&disk::read(&world.raw("disk.qcow2"), 0, disk::MIB)), ones].concat());
    // An empty frame that asks for a window of 1 GiB.
    put("window.zst", b"\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00");
    put("SUMS", &vec![b'\n'; (4 << 20) + 1]);
    let vast = world.dir.path().join("vast.qcow2");
    disk::run(Command::new("qemu-img").args(["create", "-fqcow2"]).arg(vast).arg("3T"), "");
}

pub async fn past_their_limits(world: &World) {
    publish_images(world);
    world.put_secret("dense", json!({ "value": format!(r#"{{"a":{}}}"#, dense(130_000)) })).await;
    world.put_secret("aliases", json!({ "value": yaml_bomb() })).await;
    world.put_secret("long", json!({ "value": "#".repeat((64 << 10) + 1) })).await;
    let cases = [
        (world.image("zeros.zst"), "has no GPT or MBR partition table"),
        (world.image("window.zst"), "more than 64 MiB of memory"),
        (world.image("vast.qcow2"), "larger than 2 TiB"),
        (json!({ "image": { "checksum": world.files.url("SUMS") } }), "is larger than 4 MiB"),
        (json!({ "metaData": { "name": "dense" } }), "over 32 MiB to parse"),
        (json!({ "metaData": { "name": "aliases" } }), "too many values or aliases"),
        (json!({ "preprovisioningNetworkDataName": "long" }), "over 64 KiB of network data"),
    ];
    let refused = async |n: u32, change: Value, words: &str| {
        let bmc = world.bmc(n).await;
        let spec = with(world.disk_spec(&bmc), with(json!({ "inspectionMode": "fast" }), change));
        let host = world.create(&format!("host-{n}"), spec).await;
        host.fails("provisioning error", words).await;
        assert_eq!(bmc.server(0).media(), None, "{words}");
    };
    join_all((10..).zip(cases).map(|(n, (change, words))| refused(n, change, words))).await;
    // Alone, as it leaves the others no room in the cache.
    refused(20, world.image("ones.zst"), "its 24 MiB cannot hold this image").await;
}
