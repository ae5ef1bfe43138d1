//! `rackwright run`.

use std::{
    io::{self, IsTerminal},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
};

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
    #[arg(long, env = "RACKWRIGHT_HEALTH_ADDR", value_name = "ADDR", value_parser = parse_listen)]
    health_addr: Option<Listen>,
}

/// The first of these that can be bound is used.
#[derive(Clone)]
struct Listen(Vec<SocketAddr>);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot find a cluster; set KUBECONFIG, or run in a pod: {0}")]
    FindCluster(#[from] kube::config::InferConfigError),
    #[error("cannot use the cluster's configuration: {0}")]
    Connect(#[from] kube::Error),
    #[error(transparent)]
    Bmc(#[from] bmc::SetupError),
    #[error("cannot listen on --health-addr: {0}")]
    Listen(io::Error),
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
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with nothing but a C compiler")]
    let _ = rustls::crypto::ring::default_provider().install_default();

    let mut interrupt = signal(SignalKind::interrupt()).map_err(Error::Signals)?;
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::Signals)?;
    let stop = async {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    };
    let client = kube::Client::try_from(kube::Config::infer().await?)?;
    controller::run(client, Bmcs::new()?, health_listener(arguments.health_addr).await?, stop).await;
    Ok(())
}

async fn health_listener(asked: Option<Listen>) -> Result<Option<TcpListener>, Error> {
    match asked {
        Some(Listen(addresses)) if addresses.is_empty() => Ok(None),
        Some(Listen(addresses)) => TcpListener::bind(addresses.as_slice()).await.map(Some).map_err(Error::Listen),
        // Nobody asked for probes, so a port that is taken is no reason not to run.
        None => Ok(TcpListener::bind(everywhere(DEFAULT_HEALTH_PORT).0.as_slice())
            .await
            .inspect_err(|error| tracing::warn!(%error, "not serving health checks on port {DEFAULT_HEALTH_PORT}"))
            .ok()),
    }
}

fn parse_listen(text: &str) -> Result<Listen, String> {
    match text.strip_prefix(':') {
        _ if text == "0" => Ok(Listen(Vec::new())),
        Some(port) => port.parse().map(everywhere).map_err(|error| format!("the port is not valid: {error}")),
        None => text.parse().map(|address| Listen(vec![address])).map_err(|_| "write IP:PORT, :PORT or 0".to_owned()),
    }
}

/// Both IP versions where the host has IPv6, else IPv4.
fn everywhere(port: u16) -> Listen {
    Listen(vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()])
}
