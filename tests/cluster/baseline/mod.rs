//! The integrity baseline, with a check every second.

mod drift;
mod planned;
mod store;

use crate::support::*;

const ACCEPT: &str = "rackwright.dev/accept-baseline";
const MAINTENANCE: &str = "rackwright.dev/maintenance";

async fn world() -> World {
    let mut world = World::stopped().await;
    world.flags.push("--baseline-interval=1s".into());
    world.start();
    world
}

fn config_maps(world: &World) -> Objects {
    Objects::new(&world.client, "v1", "ConfigMap", Some(&world.namespace))
}

fn store_of(world: &World, host: &Host) -> Object {
    config_maps(world).named(&format!("{}-baseline", host.name))
}

/// Waits for exactly this condition.
async fn shows(host: &Host, status: &str, reason: &str, message: &str) {
    let shown = |host: &Value| {
        let drifted = condition(&host["status"], "Drifted");
        drifted["status"] == status && drifted["reason"] == reason && drifted["message"] == message
    };
    host.until(&format!("Drifted: {status} {reason} {message}"), shown).await;
}

async fn is_unchanged(host: &Host) {
    shows(host, "False", "AsInBaseline", "").await;
}

async fn has_drifted(host: &Host, message: &str) {
    shows(host, "True", "Changed", message).await;
}

async fn events(host: &Host, start: &str) -> usize {
    host.events().await.iter().filter(|event| event.starts_with(start)).count()
}

fn checks_begun(bmc: &Bmc, index: usize) -> usize {
    let first = format!("/{}/Processors", bmc.server(index).id());
    bmc.requests().iter().filter(|request| request.path.split('?').next().unwrap().ends_with(&first)).count()
}

/// Waits for as many whole checks as it takes to report a difference.
async fn is_checked(bmc: &Bmc, index: usize) {
    let before = checks_begun(bmc, index);
    eventually("two checks", async || checks_begun(bmc, index) >= before + 3).await;
}
