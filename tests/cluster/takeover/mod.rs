//! Taking hosts over from Metal3 or a backup, and giving them back.

mod adoption;
mod backups;
mod detachment;
mod dry_run;
mod lease;

use crate::support::*;

const DETACHED: &str = "baremetalhost.metal3.io/detached";
const STATUS: &str = "baremetalhost.metal3.io/status";
const RECORD: &str = "rackwright.dev/record";

/// With the flags for a ramdisk, and no controller yet.
async fn before_the_takeover() -> World {
    let mut world = World::with_ramdisk(&[]).await;
    world.kill();
    world
}

async fn running(world: &World, n: u32) -> Bmc {
    world.server_with(n, |server| server.powered_on = true).await
}

fn online(bmc: &Bmc) -> Value {
    with(spec(bmc), json!({ "online": true }))
}

/// What Metal3 writes for a host in `state`, empty values and all.
fn in_state(state: &str, bmc: &Bmc) -> Value {
    json!({
        "provisioning": {
            "state": state, "image": { "url": "" }, "bootMode": "UEFI", "rootDeviceHints": { "deviceName": "/dev/sda" },
            "raid": { "softwareRAIDVolumes": [] },
        },
        "hardware": { "hostname": "from-metal3", "nics": [{ "name": "eno1", "mac": mac(bmc) }] },
        "operationHistory": { "register": { "start": "2026-01-01T00:00:00Z" } },
    })
}

fn installed(world: &World, bmc: &Bmc) -> Value {
    with(in_state("provisioned", bmc), json!({ "provisioning": { "image": world.image("disk.qcow2")["image"] } }))
}

fn signed(bmc: &Bmc) -> [bool; 2] {
    [0, 1].map(|index| disk::has_signatures(&bmc.server(0).disk(index)))
}

fn leases(world: &World) -> Objects {
    world.objects("coordination.k8s.io/v1", "Lease")
}

fn term(seconds: u32) -> Value {
    let now = format!("{:.6}", jiff::Timestamp::now());
    json!({ "holderIdentity": "metal3-pod", "leaseDurationSeconds": seconds, "renewTime": now })
}

/// Changes with any write to the test's namespace but one of an event.
fn everything(world: &World) -> String {
    let kinds = "bmh,secrets,configmaps,hardwaredata,hostfirmwaresettings,hostfirmwarecomponents,firmwareschemas";
    world.kubectl(&["get", kinds, "-o", "custom-columns=K:kind,N:metadata.name,V:metadata.resourceVersion"])
}
