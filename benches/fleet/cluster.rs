//! A fresh API server from `hack/cluster`, with an audit log and room for a large fleet.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

use crate::process::{self, Helper};

/// Every version of every object stays until the next compaction, which comes each five minutes.
const ETCD_QUOTA: u64 = 8 << 30;
/// For the first five seconds of a CRD, the API server holds each creation back for two.
const CRD_YOUTH: Duration = Duration::from_secs(6);

pub struct Cluster {
    _script: Helper,
    pub dir: PathBuf,
    pub api_server: u32,
    pub etcd: u32,
}

impl Cluster {
    pub async fn start(dir: &Path) -> Self {
        let mut script = Helper::start(
            process::hack("cluster")
                .arg(dir)
                .env("AUDIT_POLICY", concat!(env!("CARGO_MANIFEST_DIR"), "/benches/fleet/audit-policy.yaml"))
                .env("ETCD_QUOTA_BACKEND_BYTES", ETCD_QUOTA.to_string()),
        );
        assert_eq!(script.line(), "ready");
        tokio::time::sleep(CRD_YOUTH).await;
        let children = process::descendants(script.pid());
        let pid = |name: &str| *children.iter().find(|pid| process::name(**pid).as_deref() == Some(name)).unwrap();
        Self { dir: dir.into(), api_server: pid("kube-apiserver"), etcd: pid("etcd"), _script: script }
    }

    /// `user` is `admin` or `controller`.
    pub fn kubeconfig(&self, user: &str) -> PathBuf {
        self.dir.join(format!("{user}.kubeconfig"))
    }

    pub async fn client(&self, user: &str) -> Client {
        let kubeconfig = Kubeconfig::read_from(self.kubeconfig(user)).unwrap();
        let config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
        Client::try_from(config).unwrap()
    }
}
