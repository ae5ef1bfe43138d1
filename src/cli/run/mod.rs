//! `rackwright run`.

mod egress;
mod images;
mod limits;
mod listen;
mod machines;
mod ramdisk;
mod upkeep;

use std::{
    io::{self, IsTerminal},
    pin::pin,
};

use futures::future::OptionFuture;
use listen::Listen;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tracing_subscriber::EnvFilter;

use crate::{
    bmc::{self, Bmcs},
    controller,
};

const DEFAULT_HEALTH_PORT: u16 = 9440;

#[derive(clap::Args)]
pub struct Arguments {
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
    Ramdisk(#[from] ramdisk::Error),
    #[error("cannot serve on --listen any longer: {0}")]
    Serve(io::Error),
    #[error("the Machine controllers have crashed")]
    Machines,
    #[error("cannot catch signals: {0}")]
    Signals(io::Error),
}

pub async fn execute(arguments: Arguments) -> Result<(), Error> {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("warn,rackwright=info"));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_ansi(io::stderr().is_terminal())
        .with_writer(io::stderr)
        .init();
    let _ = crate::crypto_provider().install_default();

    let mut interrupt = signal(SignalKind::interrupt()).map_err(Error::Signals)?;
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::Signals)?;
    let mut stop = pin!(async {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    });
    let egress::Ways { to_bmcs, to_images, to_cluster: config } = arguments.egress.set_up()?;
    let client = kube::Client::try_from(config.clone())?;
    let (bmcs, health) = (Bmcs::new(&to_bmcs)?, health_listener(arguments.health_addr).await?);
    let (mut site, isos, booting) = tokio::select! {
        set_up = arguments.ramdisk.set_up(&client, &to_images) => set_up?,
        () = &mut stop => return Ok(()),
    };
    arguments.limits.apply(&mut site);
    arguments.upkeep.apply(&mut site);
    let machines = arguments.machines.set_up(config)?;
    tokio::select! {
        result = controller::run(controller::Parts { client, bmcs, health, site, isos, booting }, stop) => {
            result.map_err(Error::Serve)
        }
        Some(_) = OptionFuture::from(machines.map(tokio::spawn)) => Err(Error::Machines),
    }
}

async fn health_listener(asked: Option<Listen>) -> Result<Option<TcpListener>, Error> {
    match asked {
        Some(listen) if listen.is_nowhere() => Ok(None),
        Some(listen) => listen.bind().await.map(Some).map_err(Error::Listen),
        // Nobody asked for probes, so a port that is taken is no reason not to run.
        None => Ok(Listen::everywhere(DEFAULT_HEALTH_PORT)
            .bind()
            .await
            .inspect_err(|error| tracing::warn!(%error, "not serving health checks on port {DEFAULT_HEALTH_PORT}"))
            .ok()),
    }
}
