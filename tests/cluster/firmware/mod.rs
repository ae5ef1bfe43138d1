//! BIOS settings, firmware updates, hardware RAID and Secure Boot.

mod crashes;
mod preparing;
mod raid;
mod secure_boot;
mod servicing;

use crate::support::*;

const API: &str = "metal3.io/v1alpha1";
const REBOOT: &str = "reboot.metal3.io";

fn settings(world: &World, host: &str) -> Object {
    world.objects(API, "HostFirmwareSettings").named(host)
}

fn components(world: &World, host: &str) -> Object {
    world.objects(API, "HostFirmwareComponents").named(host)
}

/// The spec that flashes each component with an image of that version.
fn updates(world: &World, versions: &[(&str, &str)]) -> Value {
    let update = |(component, version): &(&str, &str)| {
        let name = format!("firmware-{version}.bin");
        std::fs::write(world.dir.path().join(&name), version).unwrap();
        json!({ "component": component, "url": world.files.url(&name) })
    };
    json!({ "updates": versions.iter().map(update).collect::<Vec<_>>() })
}

async fn allow_on_reboot(world: &World, host: &str) {
    let spec = json!({ "firmwareSettings": "onReboot", "firmwareUpdates": "onReboot" });
    world.objects(API, "HostUpdatePolicy").create(host, json!({ "spec": spec })).await;
}

/// Waits until the present spec has been checked, and gives the object.
async fn checked(object: &Object, changed: &str, valid: &str) -> Value {
    let is = |object: &Value, kind, status| {
        let condition = condition(&object["status"], kind);
        condition["status"] == status && condition["observedGeneration"] == object["metadata"]["generation"]
    };
    let what = format!("ChangeDetected {changed} and Valid {valid}");
    object.until(&what, |object| is(object, "ChangeDetected", changed) && is(object, "Valid", valid)).await
}

async fn applied(object: &Object) -> Value {
    checked(object, "False", "True").await
}

/// The values that a field of the status has had since `version`, without repeats.
async fn history(host: &Host, version: &str, pointer: &str) -> Vec<String> {
    let versions = host.versions_since(version).await;
    let mut values: Vec<_> = versions.iter().filter_map(|host| host["status"].pointer(pointer)?.as_str()).collect();
    values.dedup();
    values.into_iter().map(String::from).collect()
}

/// One that runs its jobs during the next start, as Dell's do, or one that stages their results.
async fn bmc(world: &World, n: u32, jobs_at_start: bool) -> Bmc {
    world.bmc_with(n, |bmc| bmc.behaviour.jobs_at_start = jobs_at_start).await
}
