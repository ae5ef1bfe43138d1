//! A controller with the real ramdisk, one QEMU server, and the Debian image.

use std::time::Duration;

use rackwright::lab::{FileServer, QemuSpec, Route, Switch};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::support::*;

/// Everything is emulated in software, beside other tests.
pub const SLOWLY: Duration = Duration::from_secs(1200);
/// The controller, as guests and their BMC see it. It exists only inside QEMU.
const SEEN: &str = "10.0.2.100:8444";

pub struct Rig {
    pub bmc: Bmc,
    debian: FileServer,
    pub world: World,
    _turn: SemaphorePermit<'static>,
}

impl Rig {
    pub async fn new(change: impl FnOnce(&mut ServerSpec)) -> Self {
        Self::in_world(World::stopped().await, &[], change).await
    }

    /// Starts the world's controller, with these flags too.
    pub async fn in_world(mut world: World, flags: &[&str], change: impl FnOnce(&mut ServerSpec)) -> Self {
        let turn = turn().await;
        let (ramdisk, debian) = (root().join("target/ramdisk"), root().join("target/debian-image"));
        assert!(ramdisk.exists() && debian.exists(), "hack/ramdisk and hack/debian-image build them");
        let real = world.start_serving(&ramdisk, &[&["--advertise-url", &format!("https://{SEEN}")], flags].concat());
        let qemu = QemuSpec {
            routes: vec![Route { seen: SEEN.parse().unwrap(), real }],
            switch: Some(Switch { name: "tor-7".into(), vlan: 42 }),
            ..QemuSpec::new(world.dir.path().join("vm"))
        };
        let bmc = world
            .server_with(1, |server| {
                server.qemu = Some(qemu);
                change(server);
            })
            .await;
        Self { debian: FileServer::start(world.loopback, debian).await.unwrap(), world, bmc, _turn: turn }
    }

    pub fn image(&self) -> Value {
        json!({ "url": self.debian.url("debian.qcow2"), "checksum": self.debian.url("SHA256SUMS") })
    }

    /// A guest's script should say them through `/dev/kmsg`: getty, as it starts, hangs up on whoever has the console open.
    pub async fn console_shows(&self, words: &str, times: usize) {
        eventually_within(SLOWLY, words, async || self.bmc.server(0).serial_log().matches(words).count() >= times)
            .await;
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The console:\n{}", self.bmc.server(0).serial_log());
        }
    }
}

/// To be held while QEMU runs.
pub async fn turn() -> SemaphorePermit<'static> {
    static CORES: Semaphore = Semaphore::const_new(2);
    CORES.acquire().await.unwrap()
}

/// Fails at the first error rather than at the deadline.
pub async fn until(host: &Host, what: &str, condition: impl Fn(&Value) -> bool) -> Value {
    let failed = |host: &Value| host["status"]["errorType"].is_string();
    let mut found = host.until_within(SLOWLY, what, |host| condition(host) || failed(host)).await;
    assert!(condition(&found), "{}", found["status"]);
    found["status"].take()
}

pub async fn reaches(host: &Host, state: &str) -> Value {
    until(host, state, |host| host["status"]["provisioning"]["state"] == state).await
}
