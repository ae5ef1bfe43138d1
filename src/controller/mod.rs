//! The controller: watches feed the fleet and its claims index, and each host has one task that runs its passes.

mod attachments;
mod baseline;
mod bmc_tasks;
mod booting;
mod companions;
mod credentials;
mod custody;
mod data_secrets;
mod dry_run;
mod events;
mod firmware;
mod fleet;
mod hardware_data;
mod health;
mod images;
mod intake;
mod lanes;
mod leadership;
mod lease;
mod mirrors;
mod pass;
mod pull_secrets;
mod secrets;
mod span;
mod store;
mod watch;
mod worker;

use std::{io, sync::Arc, time::Duration};

pub use booting::{LoadError, load_keys};
pub use credentials::{MAX_CREDENTIAL_BYTES, credentials_in, read_credential};
pub use dry_run::{DryRunError, dry_run};
pub use fleet::Fleet;
pub use health::{Readiness, Stage};
pub use leadership::{Candidate, Election, Timing, TimingError, Turn};
pub use lease::Metal3Lease;
pub use mirrors::{MirrorFileError, follow_mirrors};
use pull_secrets::PullSecrets;
use secrets::Secrets;
pub use span::split_names_in_spans;

use crate::{
    bmc::Bmcs,
    boot::{self, Boot, Listeners, images::Isos},
    gate,
    kubernetes::{ApiError, call},
    lifecycle::Site,
    scope::Scope,
};

const LOG_OUT_PATIENCE: Duration = Duration::from_secs(5);

struct Context {
    attachments: attachments::Memory,
    baseline: baseline::Memory,
    companions: companions::Companions,
    firmware: firmware::Memory,
    client: kube::Client,
    scope: Scope,
    fleet: Fleet,
    intake: Arc<intake::Intake>,
    secrets: Secrets,
    pull_secrets: PullSecrets,
    bmcs: Bmcs,
    site: Arc<Site>,
    isos: Isos,
    /// There if the site has a ramdisk.
    boot: Option<Arc<Boot>>,
    /// Every write would be refused.
    dry_run: bool,
}

pub struct Parts {
    pub client: kube::Client,
    pub bmcs: Bmcs,
    pub site: Site,
    pub isos: Isos,
    pub scope: Scope,
}

pub struct Booting {
    pub boot: Boot,
    pub listeners: Listeners,
}

/// Runs until `stop`. It serves from the start, but lists nothing before the gate opens, so a new leader lists afresh.
pub async fn run(
    parts: Parts,
    booting: Option<Booting>,
    readiness: &Readiness,
    stop: impl Future<Output = ()>,
) -> io::Result<()> {
    let (boot, listeners) = booting.map(|booting| (Arc::new(booting.boot), booting.listeners)).unzip();
    let context = Context::new(parts, boot.clone(), false);
    let serve = async {
        let Some((boot, listeners)) = boot.zip(listeners) else { return std::future::pending().await };
        boot::serve(boot, context.clone(), listeners).await
    };
    readiness.waits(Stage::Hosts, "the hosts have not been listed yet");
    readiness.passed(Stage::Listeners);
    let report = async {
        context.fleet.listed().await;
        readiness.passed(Stage::Hosts);
        std::future::pending().await
    };
    let watches = async {
        gate::opened().await;
        tokio::select! {
            () = watch::hosts(&context) => {}
            () = companions::watch(&context) => {}
            () = watch::secrets(&context) => {}
        }
    };
    let result = tokio::select! {
        () = stop => Ok(()),
        () = watches => Ok(()),
        () = report => Ok(()),
        result = serve => result,
    };
    tracing::info!("stopping");
    context.stop().await;
    result
}

impl Context {
    fn new(Parts { client, bmcs, site, isos, scope }: Parts, boot: Option<Arc<Boot>>, dry_run: bool) -> Arc<Self> {
        Arc::new(Self {
            attachments: Default::default(),
            baseline: Default::default(),
            companions: Default::default(),
            firmware: Default::default(),
            client,
            scope,
            fleet: Fleet::default(),
            intake: Arc::default(),
            secrets: Secrets::default(),
            pull_secrets: PullSecrets::default(),
            bmcs,
            site: Arc::new(site),
            isos,
            boot,
            dry_run,
        })
    }

    /// Stopping at any moment is safe; only the BMC sessions need closing.
    async fn stop(&self) {
        let log_out = self.bmcs.log_out();
        self.fleet.stop_workers();
        if tokio::time::timeout(LOG_OUT_PATIENCE, log_out).await.is_err() {
            tracing::warn!("some BMC sessions could not be closed");
        }
    }
}
