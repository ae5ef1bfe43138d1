//! `rackwright run`.

mod dry_run;
mod egress;
mod images;
mod limits;
mod listen;
mod logging;
mod machines;
mod metrics;
mod ramdisk;
mod upkeep;

use std::{env, io, os::unix::process::CommandExt, process::Command};

use clap::builder::BoolishValueParser;
use listen::Listen;
pub use logging::report_fatal;
use tokio::{
    signal::unix::{SignalKind, signal},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;

use crate::{
    bmc::{self, Bmcs},
    controller::{self, Metal3Lease, Parts, Readiness},
    gate, kubernetes,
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
    metrics: metrics::Arguments,
    #[command(flatten)]
    logging: logging::Arguments,
}

/// The flags that say what is done, and not where the process connects or is probed.
struct Work {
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
    #[error("cannot print the report: {0}")]
    Report(io::Error),
    #[error("watching Metal3's Lease has crashed")]
    Lease,
    #[error("cannot start afresh now that Metal3 has stopped: {0}")]
    Restart(io::Error),
}

pub async fn execute(arguments: Arguments) -> Result<(), Error> {
    arguments.logging.set_up();
    let _ = crate::crypto_provider().install_default();

    gate::close();
    let stop = on_signal().map_err(Error::Signals)?;
    let Arguments { dry_run, health_addr, ramdisk, machines, egress, limits, upkeep, metrics, logging: _ } = arguments;
    let (work, ways) = (Work { ramdisk, machines, limits, upkeep }, egress.set_up()?);
    if dry_run {
        return dry_run::execute(work, ways, stop.cancelled()).await;
    }

    let readiness = Readiness::starting();
    let health = Listen::bind_or_default(health_addr, DEFAULT_HEALTH_PORT, "health checks").await;
    if let Some(listener) = health.map_err(Error::Listen)? {
        tokio::spawn(readiness.clone().serve(listener));
    }
    metrics.serve(ways.to_cluster.clone(), &work.ramdisk.ports()).await?;
    // The one client that passes the gate by, for the event that says why it is closed.
    let lease = Metal3Lease::new(kube::Client::try_from(ways.to_cluster.clone())?);
    let halt = stop.child_token();
    let turn = tokio::spawn(take_a_turn(lease, readiness.clone(), halt.clone()));
    manage(work, ways, &readiness, &halt).await?;
    tokio::select! {
        biased;
        () = stop.cancelled() => Ok(()),
        ended = turn => Err(ended.map_or(Error::Lease, |()| Error::Restart(start_afresh()))),
    }
}

/// Holds the gate open from when Metal3 has gone until it comes back. Ends when it has gone again.
async fn take_a_turn(mut lease: Metal3Lease, readiness: Readiness, halt: CancellationToken) {
    let halt = halt.drop_guard();
    lease.until_free(&readiness).await;
    gate::open();
    lease.until_held().await;
    gate::close();
    drop(halt);
    lease.until_free(&readiness).await;
}

/// Metal3 may have changed any host, so nothing that this process remembers may be used again.
fn start_afresh() -> io::Error {
    let mut words = env::args_os();
    match env::current_exe() {
        Ok(program) => Command::new(program).arg0(words.next().unwrap_or_default()).args(words).exec(),
        Err(error) => error,
    }
}

async fn manage(work: Work, ways: egress::Ways, readiness: &Readiness, halt: &CancellationToken) -> Result<(), Error> {
    let (client, bmcs) = (kubernetes::client(ways.to_cluster.clone())?, Bmcs::new(&ways.to_bmcs)?);
    let set_up = async {
        let set_up = work.ramdisk.set_up(&client, &ways.to_images).await?;
        gate::opened().await;
        Ok::<_, Error>(set_up)
    };
    let Some(set_up) = halt.run_until_cancelled(set_up).await else { return Ok(()) };
    let (mut site, isos, booting) = set_up?;
    work.limits.apply(&mut site);
    work.upkeep.apply(&mut site);
    let mut machines = JoinSet::from_iter(work.machines.set_up(ways.to_cluster)?);
    tokio::select! {
        result = controller::run(Parts { client, bmcs, site, isos }, booting, readiness, halt.cancelled()) => {
            result.map_err(Error::Serve)
        }
        Some(_) = machines.join_next() => Err(Error::Machines),
    }
}

fn on_signal() -> io::Result<CancellationToken> {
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
