//! The controller's replicas, with the part of a kubelet and a Service: restarts, probes and one address for all.

use std::{
    fs,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use k8s_openapi::api::coordination::v1::Lease;
use kube::Api;
use rustix::process::{Pid, Signal, kill_process};
use tokio::time::{sleep, timeout};

use crate::{relay::Relay, run::Run, support::Process};

const TICK: Duration = Duration::from_millis(500);
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);
/// A replica that has stopped answering gets connections for this long.
const PROBE_GRACE: Duration = Duration::from_secs(10);

pub struct Deployment<'a> {
    run: &'a Run,
    kubeconfig: &'a Path,
    service: Relay,
    replicas: Vec<Replica>,
    prober: reqwest::Client,
}

struct Replica {
    log: PathBuf,
    pod: Option<Pod>,
    down_until: Instant,
}

struct Pod {
    listen: SocketAddr,
    health: SocketAddr,
    process: Process,
    last_ready: Option<Instant>,
}

impl<'a> Deployment<'a> {
    pub async fn start(run: &'a Run, kubeconfig: &'a Path) -> Self {
        let world = &run.world;
        rackwright::lab::stand_in_ramdisk(&world.dir.path().join("ramdisk")).unwrap();
        let replica = |index| Replica {
            log: run.logs().join(format!("replica-{index}.log")),
            pod: None,
            down_until: Instant::now(),
        };
        let service = Relay::start(world.loopback).await;
        let replicas = (0..run.settings.replicas).map(replica).collect();
        let prober = reqwest::Client::builder().no_proxy().timeout(PROBE_TIMEOUT).build().unwrap();
        let mut deployment = Self { run, kubeconfig, service, replicas, prober };
        let deadline = Instant::now() + Duration::from_secs(60);
        while deployment.leader().await.is_none() {
            assert!(Instant::now() < deadline, "no controller came to lead; see {}", run.logs().display());
            deployment.tend().await;
        }
        deployment
    }

    fn launch(&mut self, index: usize) {
        let (replica, dir) = (&mut self.replicas[index], self.run.world.dir.path());
        // A new address, as a new pod has, tells it from the leader that the Lease may still name.
        let [listen, health] = [(); 2].map(|()| self.run.world.free_address());
        let mut command = Command::new(env!("CARGO_BIN_EXE_rackwright"));
        command
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("KUBECONFIG", self.kubeconfig)
            .env("RACKWRIGHT_METRICS_ADDR", "0")
            .env("RUST_LOG", "warn,rackwright=debug")
            .args(["run", "--health-addr", &health.to_string(), "--listen", &listen.to_string()])
            .args(["--advertise-url", &format!("https://{}", self.service.addr)])
            .args((self.run.settings.replicas > 1).then_some("--enable-leader-election"))
            .arg("--ramdisk")
            .arg(dir.join("ramdisk"))
            .arg("--image-cache")
            .arg(dir.join(format!("cache-{index}")))
            .stderr(fs::File::options().create(true).append(true).open(&replica.log).unwrap());
        replica.pod = Some(Pod { listen, health, process: Process(command.spawn().unwrap()), last_ready: None });
    }

    /// One round of restarts and probes, and a short sleep.
    pub async fn tend(&mut self) {
        for index in 0..self.replicas.len() {
            let replica = &mut self.replicas[index];
            match &mut replica.pod {
                None if Instant::now() >= replica.down_until => self.launch(index),
                None => {}
                Some(pod) => match pod.process.0.try_wait().unwrap() {
                    Some(status) => {
                        self.run.say(format!("replica-{index} has ended with {status}"));
                        replica.pod = None;
                    }
                    None => {
                        let answer = self.prober.get(format!("http://{}/readyz", pod.health)).send().await;
                        if answer.is_ok_and(|answer| answer.status().is_success()) {
                            pod.last_ready = Some(Instant::now());
                        }
                    }
                },
            }
        }
        let ready = self.replicas.iter().filter_map(Replica::ready_pod);
        self.service.lead_to(ready.map(|pod| pod.listen).collect());
        sleep(TICK).await;
    }

    pub async fn tend_for(&mut self, time: Duration) {
        let end = Instant::now() + time;
        while Instant::now() < end {
            self.tend().await;
        }
    }

    /// The running replica that the Lease names.
    pub async fn leader(&self) -> Option<usize> {
        if let [only] = &self.replicas[..] {
            return only.ready_pod().map(|_| 0);
        }
        let leases = Api::<Lease>::namespaced(self.run.world.client.clone(), "rackwright-system");
        let lease = timeout(PROBE_GRACE, leases.get("rackwright")).await.ok()?.ok()?;
        lease.spec?.holder_identity.filter(|holder| !holder.is_empty())?;
        let address: SocketAddr = lease.metadata.annotations?.get("rackwright.dev/leader-address")?.parse().ok()?;
        self.replicas.iter().position(|replica| replica.ready_pod().is_some_and(|pod| pod.listen == address))
    }

    /// Returns whether it was there to get the signal.
    pub fn signal(&self, index: usize, signal: Signal) -> bool {
        let pod = self.replicas[index].pod.as_ref();
        pod.is_some_and(|pod| kill_process(Pid::from_child(&pod.process.0), signal).is_ok())
    }

    /// Returns whether the signal ended it within `patience`; if not, it is killed. It starts again after `downtime`.
    pub async fn end(&mut self, index: usize, signal: Signal, patience: Duration, downtime: Duration) -> bool {
        let deadline = Instant::now() + patience;
        let signalled = self.signal(index, signal);
        self.replicas[index].down_until = deadline + patience;
        while self.replicas[index].pod.is_some() && Instant::now() < deadline {
            self.tend().await;
        }
        self.replicas[index].down_until = Instant::now() + downtime;
        self.replicas[index].pod.take().is_none() && signalled
    }

    /// How many lines of all logs have these words.
    pub fn logged(&self, words: &str) -> usize {
        let logs = self.replicas.iter().map(|replica| fs::read_to_string(&replica.log).unwrap());
        logs.map(|log| log.lines().filter(|line| line.contains(words)).count()).sum()
    }
}

impl Replica {
    fn ready_pod(&self) -> Option<&Pod> {
        self.pod.as_ref().filter(|pod| pod.last_ready.is_some_and(|time| time.elapsed() < PROBE_GRACE))
    }
}
