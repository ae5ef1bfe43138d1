//! The controller: watches feed the fleet and its claims index, and each host has one task that runs its passes.

mod attachments;
mod baseline;
mod booting;
mod companions;
mod custody;
mod data_secrets;
mod events;
mod firmware;
mod fleet;
mod hardware_data;
mod health;
mod images;
mod mirrors;
mod pass;
mod pull_secrets;
mod secrets;
mod store;
mod watch;
mod worker;

use std::{io, sync::Arc, time::Duration};

pub use booting::{LoadError, load_keys};
use fleet::Fleet;
pub use mirrors::{MirrorFileError, follow_mirrors};
use pull_secrets::PullSecrets;
use secrets::Secrets;
use tokio::net::TcpListener;

use crate::{
    bmc::Bmcs,
    boot::{self, Boot, Listeners, images::Isos},
    kubernetes::{ApiError, call},
    lifecycle::Site,
};

const LOG_OUT_PATIENCE: Duration = Duration::from_secs(5);

#[allow(dead_code)] // SKELETON
struct Context {
    attachments: attachments::Memory,
    baseline: baseline::Memory,
    companions: companions::Companions,
    firmware: firmware::Memory,
    client: kube::Client,
    fleet: Fleet,
    secrets: Secrets,
    pull_secrets: PullSecrets,
    bmcs: Bmcs,
    site: Arc<Site>,
    isos: Isos,
    /// There if the site has a ramdisk.
    boot: Option<Arc<Boot>>,
}

pub struct Parts {
    pub client: kube::Client,
    pub bmcs: Bmcs,
    pub health: Option<TcpListener>,
    pub site: Site,
    pub isos: Isos,
    pub booting: Option<Booting>,
}

pub struct Booting {
    pub boot: Boot,
    pub listeners: Listeners,
}

/// Runs until `stop`. Stopping at any moment is safe; only the BMC sessions need closing.
pub async fn run(parts: Parts, stop: impl Future<Output = ()>) -> io::Result<()> {
    let Parts { client, bmcs, health, site, isos, booting } = parts;
    let (boot, listeners) = booting.map(|booting| (Arc::new(booting.boot), booting.listeners)).unzip();
    let (fleet, secrets, site) = (Fleet::default(), Secrets::default(), Arc::new(site));
    let pull_secrets = PullSecrets::default();
    let context = Arc::new(Context {
        attachments: Default::default(),
        baseline: Default::default(),
        companions: Default::default(),
        firmware: Default::default(),
        client,
        fleet,
        secrets,
        pull_secrets,
        bmcs,
        site,
        isos,
        boot: boot.clone(),
    });
    if let Some(listener) = health {
        tokio::spawn(health::serve(listener, context.clone()));
    }
    let serve = async {
        let Some((boot, listeners)) = boot.zip(listeners) else { return std::future::pending().await };
        boot::serve(boot, context.clone(), listeners).await
    };
    let result = tokio::select! {
        () = watch::hosts(&context) => Ok(()),
        () = companions::watch(&context) => Ok(()),
        () = watch::secrets(&context) => Ok(()),
        result = serve => result,
        () = stop => Ok(()),
    };
    tracing::info!("stopping");
    let log_out = context.bmcs.log_out();
    context.fleet.stop_workers();
    if tokio::time::timeout(LOG_OUT_PATIENCE, log_out).await.is_err() {
        tracing::warn!("some BMC sessions could not be closed");
    }
    result
}
