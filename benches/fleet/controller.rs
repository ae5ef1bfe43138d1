//! The controller under test: default flags, but for keeping its probes on loopback.

use std::{
    fs::File,
    net::{SocketAddr, TcpListener},
    path::{Path, PathBuf},
    process::{Child, Command},
    time::Duration,
};

use crate::{process, report::note, site::Site};

/// Gets SIGKILL when dropped.
pub struct Controller {
    child: Child,
    health: SocketAddr,
    log: PathBuf,
}

impl Controller {
    pub fn start(binary: &Path, site: &Site) -> Self {
        let health = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let log = site.cluster.dir.join("controller.log");
        let mut command = Command::new(binary);
        for name in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"] {
            command.env_remove(name).env_remove(name.to_lowercase());
        }
        let child = command
            .args(["run", "--health-addr", &health.to_string()])
            .env("KUBECONFIG", site.cluster.kubeconfig("controller"))
            .env("SSL_CERT_FILE", &site.lab.bundle)
            .env_remove("SSL_CERT_DIR")
            .stderr(File::options().create(true).append(true).open(&log).unwrap())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {}: {error}", binary.display()));
        note(format_args!("controller pid {}, log {}", child.id(), log.display()));
        Self { child, health, log }
    }

    pub async fn ready(&mut self) {
        let client = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(5)).build().unwrap();
        for _ in 0..600 {
            self.assert_running();
            let answer = client.get(format!("http://{}/readyz", self.health)).send().await;
            if answer.is_ok_and(|answer| answer.status().is_success()) {
                return;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        panic!("the controller did not get ready; see {}", self.log.display());
    }

    pub fn assert_running(&mut self) {
        if let Some(status) = self.child.try_wait().unwrap() {
            panic!("the controller has ended ({status}); see {}", self.log.display());
        }
    }

    pub fn cpu_seconds(&self) -> f64 {
        process::cpu_seconds(self.child.id())
    }

    pub fn peak_mib(&self) -> f64 {
        process::peak_mib(self.child.id())
    }

    pub fn resident_mib(&self) -> f64 {
        process::resident_mib(self.child.id())
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
