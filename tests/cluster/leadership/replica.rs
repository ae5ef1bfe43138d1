//! One of several controllers in a world, with a log of its own.

use std::{fs, net::SocketAddr, path::PathBuf, process::Command};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

pub struct Replica {
    process: Process,
    log: PathBuf,
    health: SocketAddr,
}

/// Without the Lease that an earlier test may have left in its cluster.
pub async fn with_no_leader(world: World) -> World {
    leases(&world).remove_all().await;
    world
}

fn leases(world: &World) -> Objects {
    Objects::new(&world.client, "coordination.k8s.io/v1", "Lease", Some("rackwright-system"))
}

pub fn lease(world: &World) -> Object {
    leases(world).named("rackwright")
}

impl Replica {
    pub fn start(world: &World, name: &str, prepare: impl FnOnce(&mut Command)) -> Self {
        let (health, log) = (world.free_address(), format!("{name}.log"));
        let mut command = world.command(&health.to_string(), &log);
        prepare(command.arg("--enable-leader-election"));
        Self { process: Process(command.spawn().unwrap()), log: world.dir.path().join(log), health }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process.0), signal).unwrap();
    }

    /// SIGTERM.
    pub async fn stop(mut self) {
        self.signal(Signal::TERM);
        let process = std::cell::RefCell::new(&mut self.process.0);
        eventually("its exit", async || process.borrow_mut().try_wait().unwrap().is_some()).await;
        assert!(self.process.0.wait().unwrap().success());
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    pub async fn says(&self, words: &str) {
        eventually(words, async || self.log().contains(words)).await;
    }

    /// Until `/readyz` says so.
    pub async fn reports(&self, words: &str) {
        let shown = async || get(self.health, "/readyz").await.is_some_and(|(_, body)| body.starts_with(words));
        eventually(words, shown).await;
    }

    pub async fn leads(&self) {
        self.says("listed all hosts").await;
        self.reports("ok").await;
    }

    pub async fn stands_by(&self) {
        self.says("standing by for").await;
        self.reports("ok").await;
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        let log = self.log();
        if std::thread::panicking() {
            eprintln!("{}:\n{log}", self.log.display());
        } else {
            assert!(!log.contains("panicked") && !log.contains("forbidden"), "{log}");
        }
    }
}

pub async fn get(address: SocketAddr, path: &str) -> Option<(u16, String)> {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let reply = client.get(format!("http://{address}{path}")).send().await.ok()?;
    Some((reply.status().as_u16(), reply.text().await.ok()?))
}
