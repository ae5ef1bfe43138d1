//! Two controllers, one Lease. `hack/bench failover` has the times.

mod ipmi;
mod replica;
mod switch;
mod takeovers;
mod waits;

use std::{net::SocketAddr, process::Command};

use replica::{Replica, get, lease, with_no_leader};
use rustix::process::Signal;
use switch::Switch;

use crate::support::*;

/// For a replica whose Lease is to run out in the test.
const SHORT: [&str; 3] = ["--lease-duration-seconds=6", "--renew-deadline-seconds=5", "--retry-period-seconds=1"];
/// Whoever takes over from such a replica has been handed the Lease.
const LONG: [&str; 3] = ["--lease-duration-seconds=3600", "--renew-deadline-seconds=3000", "--retry-period-seconds=1"];

fn timed(times: [&'static str; 3]) -> impl FnOnce(&mut Command) {
    move |command| _ = command.args(times)
}

/// A world whose servers and BMCs reach a controller only through `service`.
struct Site {
    world: World,
    service: Switch,
}

struct Listeners {
    tls: SocketAddr,
    plain: SocketAddr,
}

impl Site {
    async fn new(world: World) -> Self {
        let world = with_no_leader(world).await;
        rackwright::lab::stand_in_ramdisk(&world.dir.path().join("ramdisk")).unwrap();
        world.publish("disk.qcow2", "gpt");
        Self { service: Switch::on(world.loopback).await, world }
    }

    /// With an image cache of its own. Only with `network_boot` does it listen on the plain address.
    fn replica(&self, name: &str, times: [&str; 3], network_boot: bool) -> (Replica, Listeners) {
        let (world, dir) = (&self.world, self.world.dir.path());
        let listeners = Listeners { tls: world.free_address(), plain: world.free_address() };
        let replica = Replica::start(world, name, |command| {
            command.args(times).arg("--ramdisk").arg(dir.join("ramdisk")).arg("--image-cache").arg(dir.join(name));
            command.arg(format!("--listen={}", listeners.tls));
            command.arg(format!("--advertise-url=https://{}", self.service.address));
            if network_boot {
                command.args(["--network-boot", &format!("--http-listen={}", listeners.plain)]);
            }
        });
        (replica, listeners)
    }
}

async fn holder(world: &World) -> Value {
    lease(world).get().await["spec"]["holderIdentity"].take()
}

async fn assert_no_warning(host: &Host) {
    let events = host.events().await;
    assert!(!events.iter().any(|event| event.starts_with("Warning")), "{events:?}");
}
