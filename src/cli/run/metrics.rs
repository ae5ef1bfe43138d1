//! The flags of `rackwright run` that serve metrics.

use std::{io, path::PathBuf};

use clap::{ArgAction, builder::BoolishValueParser};
use tokio::net::TcpListener;

use super::listen::Listen;
use crate::metrics::{
    HostLabels,
    endpoint::{self, Policy, Tls, TlsError, Version},
};

const DEFAULT_PORT: u16 = 8443;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Metrics")]
pub struct Arguments {
    /// Where to serve /metrics over TLS: IP:PORT, :PORT for every address, or 0 for nowhere [default: :8443]
    #[arg(long, env = "RACKWRIGHT_METRICS_ADDR", value_name = "ADDR")]
    metrics_addr: Option<Listen>,
    /// Whether each host has series of its own. With false, one series stands for all hosts
    #[arg(long, env = "RACKWRIGHT_METRICS_HOST_LABELS", value_name = "BOOL", default_value_t = true)]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    metrics_host_labels: bool,
    /// A folder with the tls.crt and tls.key for --metrics-addr [default: a self-signed certificate]
    #[arg(long, env = "RACKWRIGHT_METRICS_CERT_DIR", value_name = "DIR")]
    metrics_cert_dir: Option<PathBuf>,
    /// The oldest TLS that --metrics-addr speaks
    #[arg(long, env = "RACKWRIGHT_TLS_MIN_VERSION", value_name = "VERSION", default_value = "TLS12")]
    tls_min_version: Version,
    /// The newest TLS that --metrics-addr speaks
    #[arg(long, env = "RACKWRIGHT_TLS_MAX_VERSION", value_name = "VERSION", default_value = "TLS13")]
    tls_max_version: Version,
    /// Its cipher suites for TLS 1.2, by their IANA names, with commas between
    #[arg(long, env = "RACKWRIGHT_TLS_CIPHER_SUITES", value_name = "NAMES", value_delimiter = ',')]
    tls_cipher_suites: Vec<String>,
    /// Its curves, with commas between: X25519, CurveP256, CurveP384
    #[arg(long, env = "RACKWRIGHT_TLS_CURVE_PREFERENCES", value_name = "NAMES", value_delimiter = ',')]
    tls_curve_preferences: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot listen on --metrics-addr: {0}")]
    Listen(#[from] io::Error),
    #[error(transparent)]
    Tls(#[from] TlsError),
    #[error("cannot use the cluster's configuration: {0}")]
    Connect(#[from] Box<kube::Error>),
}

impl Arguments {
    /// Serves in the background. `spoken_for` are the ports that other flags name, and that may not be bound yet.
    pub async fn serve(self, cluster: kube::Config, spoken_for: &[u16]) -> Result<(), Error> {
        let Some(listener) = listener(self.metrics_addr, spoken_for).await? else { return Ok(()) };
        let policy = Policy {
            min: self.tls_min_version,
            max: self.tls_max_version,
            suites: self.tls_cipher_suites,
            curves: self.tls_curve_preferences,
        };
        let tls = Tls::new(&policy, self.metrics_cert_dir)?;
        let ungated = kube::Client::try_from(cluster).map_err(Box::new)?;
        let labels = if self.metrics_host_labels { HostLabels::Shown } else { HostLabels::Summed };
        let (address, listener) = (listener.local_addr()?, listener.into_std()?);
        tracing::info!(%address, "serving metrics");
        tokio::spawn(async move {
            if let Err(error) = endpoint::serve(listener, tls, ungated, labels).await {
                tracing::error!(%error, "stopped serving metrics");
            }
        });
        Ok(())
    }
}

async fn listener(asked: Option<Listen>, spoken_for: &[u16]) -> io::Result<Option<TcpListener>> {
    if asked.is_none() && spoken_for.contains(&DEFAULT_PORT) {
        tracing::warn!("not serving metrics on port {DEFAULT_PORT}, which another flag names; set --metrics-addr");
        return Ok(None);
    }
    Listen::bind_or_default(asked, DEFAULT_PORT, "metrics").await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_default_port_is_left_to_a_flag_that_names_it() {
        assert!(listener(None, &[DEFAULT_PORT]).await.unwrap().is_none());
        assert!(listener("127.0.0.1:0".parse().ok(), &[DEFAULT_PORT]).await.unwrap().is_some());
    }
}
