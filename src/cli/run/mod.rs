//! `rackwright run`.

mod dry_run;
mod egress;
mod images;
mod leadership;
mod limits;
mod listen;
mod logging;
mod machines;
mod metrics;
mod ramdisk;
mod upkeep;

use std::{env, io, os::unix::process::CommandExt, process::Command};

use clap::builder::BoolishValueParser;
use futures::future::OptionFuture;
use listen::Listen;
pub use logging::report_fatal;
use tokio::{
    signal::unix::{SignalKind, signal},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;

use crate::{
    bmc::{self, Bmcs},
    controller::{self, Election, Metal3Lease, Parts, Readiness, Timing, Turn},
    kubernetes,
    scope::Scope,
};

const DEFAULT_HEALTH_PORT: u16 = 9440;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print what would be done to each host, and exit. Nothing is written to the cluster or to a BMC, but for logging
    /// in and out
    #[arg(long, env = "RACKWRIGHT_DRY_RUN", value_parser = BoolishValueParser::new())]
    dry_run: bool,
    /// Where to serve /healthz and /readyz: IP:PORT, :PORT for every address, or 0 for nowhere [default: :9440]
    #[arg(long, env = "RACKWRIGHT_HEALTH_ADDR", value_name = "ADDR")]
    health_addr: Option<Listen>,
    /// Serve only these namespaces, with commas between. Duplicates in others go unnoticed [default: all]
    #[arg(long, env = "WATCH_NAMESPACE", value_name = "LIST")]
    namespace: Option<Scope>,
    #[command(flatten)]
    ramdisk: ramdisk::Arguments,
    #[command(flatten)]
    machines: machines::Arguments,
    #[command(flatten)]
    egress: egress::Arguments,
    #[command(flatten)]
    limits: limits::Arguments,
    #[command(flatten)]
    upkeep: upkeep::Arguments,
    #[command(flatten)]
    leadership: leadership::Arguments,
    #[command(flatten)]
    metrics: metrics::Arguments,
    #[command(flatten)]
    logging: logging::Arguments,
}

/// The flags that say what is done, and not where the process connects or is probed.
struct Work {
    scope: Scope,
    ramdisk: ramdisk::Arguments,
    machines: machines::Arguments,
    limits: limits::Arguments,
    upkeep: upkeep::Arguments,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Egress(#[from] egress::Error),
    #[error("cannot use the cluster's configuration: {0}")]
    Connect(#[from] kube::Error),
    #[error(transparent)]
    Bmc(#[from] bmc::SetupError),
    #[error("cannot listen on --health-addr: {0}")]
    Listen(io::Error),
    #[error(transparent)]
    Metrics(#[from] metrics::Error),
    #[error(transparent)]
    Ramdisk(#[from] ramdisk::Error),
    #[error("cannot serve on --listen any longer: {0}")]
    Serve(io::Error),
    #[error("the Machine controllers have crashed")]
    Machines,
    #[error("cannot catch signals: {0}")]
    Signals(io::Error),
    #[error(transparent)]
    DryRun(#[from] controller::DryRunError),
    #[error(transparent)]
    Report(#[from] super::output::Error),
    #[error(transparent)]
    Leadership(#[from] leadership::Error),
    #[error("following the Leases has crashed")]
    Lease,
    #[error("cannot start afresh now that another has had the hosts: {0}")]
    Restart(io::Error),
}

pub async fn execute(arguments: Arguments) -> Result<(), Error> {
    arguments.logging.set_up();

    if let Err(error) = crate::listener::raise_open_files_limit() {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
    let stop = on_signal().map_err(Error::Signals)?;
    let Arguments {
        dry_run,
        health_addr,
        namespace,
        ramdisk,
        machines,
        egress,
        limits,
        upkeep,
        leadership,
        metrics,
        logging: _,
    } = arguments;
    let timing = leadership.timing()?;
    let (work, ways) =
        (Work { scope: namespace.unwrap_or_default(), ramdisk, machines, limits, upkeep }, egress.set_up()?);
    if dry_run {
        return dry_run::execute(work, ways, stop.cancelled()).await;
    }

    let readiness = Readiness::starting();
    let health = Listen::bind_or_default(health_addr, DEFAULT_HEALTH_PORT, "health checks").await;
    if let Some(listener) = health.map_err(Error::Listen)? {
        tokio::spawn(readiness.clone().serve(listener));
    }
    metrics.serve(ways.to_cluster.clone(), &work.ramdisk.ports()).await?;
    manage(work, ways, timing, &readiness, &stop).await?;
    if stop.is_cancelled() { Ok(()) } else { Err(Error::Restart(start_afresh())) }
}

/// Metal3 or another replica may have changed any host, so nothing that this process remembers may be used again.
fn start_afresh() -> io::Error {
    let mut words = env::args_os();
    match env::current_exe() {
        Ok(program) => Command::new(program).arg0(words.next().unwrap_or_default()).args(words).exec(),
        Err(error) => error,
    }
}

/// Returns when this process's one turn is over. All that the flags can get wrong shows before it stands for election.
async fn manage(
    work: Work,
    ways: egress::Ways,
    timing: Option<Timing>,
    readiness: &Readiness,
    stop: &CancellationToken,
) -> Result<(), Error> {
    let cluster = ways.to_cluster;
    let (client, bmcs) = (kubernetes::client(cluster.clone())?, Bmcs::new(&ways.to_bmcs)?);
    let Some(set_up) = stop.run_until_cancelled(work.ramdisk.set_up(&client, &ways.to_images)).await else {
        return Ok(());
    };
    let (mut site, isos, bound) = set_up?;
    work.limits.apply(&mut site);
    work.upkeep.apply(&mut site);
    let mut machines =
        JoinSet::from_iter(work.machines.set_up(cluster.clone(), work.scope.clone(), readiness.clone())?);

    let listener = bound.as_ref().map(|bound| bound.address);
    let election = timing.map(|timing| leadership::election(timing, &cluster, listener)).transpose()?;
    let (leader, namespace) = (election.as_ref().map(Election::leader), leadership::own_namespace(&cluster));
    // Its client passes the gate by, for the event that says why it is closed.
    let metal3 = Metal3Lease::new(kube::Client::try_from(cluster)?, work.scope.clone());
    let halt = CancellationToken::new();
    let turn = tokio::spawn(Turn { metal3, election, readiness: readiness.clone() }.take(stop.clone(), halt.clone()));

    let result = async {
        let booting = OptionFuture::from(bound.map(|bound| bound.with_keys(&client, &namespace, leader)));
        let Some(booting) = halt.run_until_cancelled(booting).await else { return Ok(()) };
        let (parts, booting) =
            (Parts { client: client.clone(), bmcs, site, isos, scope: work.scope }, booting.transpose()?);
        tokio::select! {
            result = controller::run(parts, booting, readiness, halt.cancelled()) => result.map_err(Error::Serve),
            Some(_) = machines.join_next() => Err(Error::Machines),
        }
    }
    .await;
    drop(machines);
    // A controller that has failed must not keep the Lease.
    if !halt.is_cancelled() {
        stop.cancel();
    }
    result.and(turn.await.map_err(|_| Error::Lease))
}

pub fn on_signal() -> io::Result<CancellationToken> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let stop = CancellationToken::new();
    let stopper = stop.clone();
    tokio::spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        stopper.cancel();
    });
    Ok(stop)
}
