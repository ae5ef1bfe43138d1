//! Each limit on what comes from outside, against a controller whose memory is capped.

mod agents;
mod bmcs;
mod documents;
mod listeners;

use std::process::Command;

use crate::support::*;

/// Less than a single one of several inputs here would take if it were let in.
const CAP_MIB: usize = 448;

/// Caps what the controller can allocate, after showing that the kernel enforces such a cap.
fn cap_memory(world: &World) {
    let cap = format!("--data={}:", CAP_MIB << 20);
    let allocates = |mib: usize| {
        let dd = ["dd", "if=/dev/null", "of=/dev/null", &format!("bs={mib}M")];
        Command::new("prlimit").arg(&cap).args(dd).output().unwrap().status.success()
    };
    assert!(allocates(CAP_MIB / 2) && !allocates(CAP_MIB), "the cap does not bind");
    limit(world, &cap);
}

fn limit(world: &World, resource: &str) {
    disk::run(Command::new("prlimit").args(["--pid", &world.controller_pid().to_string(), resource]), "");
}

async fn stopped() -> World {
    let mut world = World::stopped().await;
    // Each thread's stack counts, so the cap would otherwise depend on the machine.
    world.variables.insert("TOKIO_WORKER_THREADS", "2".into());
    world
}

async fn capped() -> World {
    let mut world = stopped().await;
    world.start();
    cap_memory(&world);
    world
}

/// JSON of which each eight bytes take some 700 once parsed.
fn dense(objects: usize) -> String {
    format!("[{}0]", r#"{"a":0},"#.repeat(objects))
}

fn assert_printable(text: &str) {
    let found = ["\u{1b}", "\\u001b", "\u{202e}"].into_iter().find(|mark| text.contains(mark));
    assert_eq!(found, None, "{text}");
}

#[tokio::test]
async fn bmcs_that_send_too_much_are_refused_and_hold_up_no_other() {
    let world = capped().await;
    bmcs::each_past_a_limit(&world).await;
    bmcs::with_unprintable_words(&world).await;
    let _crowd = bmcs::a_crowd_under_the_limits(&world).await;
    let bmc = world.bmc(1).await;
    world.provisioned("healthy", &bmc).await;
}

#[tokio::test]
async fn large_registries_and_replies_that_arrive_together_hold_up_no_other_host() {
    let world = capped().await;
    bmcs::with_a_bios_past_a_limit(&world).await;
    let _slow = bmcs::with_slow_registries(&world).await;
    let _crowd = bmcs::a_crowd_that_never_finishes(&world).await;
    let bmc = world.bmc(1).await;
    world.provisioned("healthy", &bmc).await;
}

#[tokio::test]
async fn callers_and_documents_past_their_limits_are_refused_and_a_host_is_installed_after_them() {
    let mut world = stopped().await;
    let plain = world.free_address();
    world.start_with_ramdisk(&["--http-listen", &plain.to_string(), "--image-cache-size", "24Mi"]);
    cap_memory(&world);
    let tls = world.flags.iter().skip_while(|flag| *flag != "--listen").nth(1).unwrap().parse().unwrap();
    tokio::join!(
        agents::past_their_limits(&world),
        documents::past_their_limits(&world),
        listeners::slow_or_long(tls, plain)
    );
    listeners::crowded(&world, plain).await;
    let bmc = world.server(1).await;
    world.installed("healthy", &bmc).await;
}
