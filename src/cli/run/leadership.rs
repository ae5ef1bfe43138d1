//! The flags of `rackwright run` that concern leader election. The three times have Metal3's names.

use std::{
    env,
    net::{IpAddr, SocketAddr},
};

use clap::builder::BoolishValueParser;

use crate::controller::{Candidate, Election, Timing, TimingError};

const LEASE_SECONDS: u16 = 15;
const RENEW_SECONDS: u16 = 10;
const RETRY_SECONDS: u16 = 2;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Leader election")]
pub struct Arguments {
    /// Manage hosts only while holding the Lease rackwright in our own namespace, and stand by otherwise
    #[arg(long, env = "RACKWRIGHT_ENABLE_LEADER_ELECTION", value_parser = BoolishValueParser::new())]
    enable_leader_election: bool,
    /// How long a standby must see the Lease unchanged before it takes over
    #[arg(long, env = "LEASE_DURATION_SECONDS", value_name = "N")]
    #[arg(default_value_t = LEASE_SECONDS, value_parser = seconds::<LEASE_SECONDS>)]
    lease_duration_seconds: u16,
    /// How long after its last renewal the leader may still write
    #[arg(long, env = "RENEW_DEADLINE_SECONDS", value_name = "N")]
    #[arg(default_value_t = RENEW_SECONDS, value_parser = seconds::<RENEW_SECONDS>)]
    renew_deadline_seconds: u16,
    /// How often the leader renews the Lease
    #[arg(long, env = "RETRY_PERIOD_SECONDS", value_name = "N")]
    #[arg(default_value_t = RETRY_SECONDS, value_parser = seconds::<RETRY_SECONDS>)]
    retry_period_seconds: u16,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Timing(#[from] TimingError),
    #[error(
        "a standby could not reach this replica's --listen; set POD_IP to an IP address of this pod or machine, or \
         give --listen one"
    )]
    NoAddress,
    #[error("cannot use the cluster's configuration: {0}")]
    Connect(#[from] kube::Error),
}

impl Arguments {
    /// `None` if there is to be no election.
    pub fn timing(&self) -> Result<Option<Timing>, Error> {
        let timing =
            || Timing::in_seconds(self.lease_duration_seconds, self.renew_deadline_seconds, self.retry_period_seconds);
        Ok(self.enable_leader_election.then(timing).transpose()?)
    }
}

pub fn election(timing: Timing, config: &kube::Config, listener: Option<SocketAddr>) -> Result<Election, Error> {
    let address = listener.map(|listener| reachable(listener, env::var("POD_IP").ok().as_deref())).transpose()?;
    let name = dns_lookup::get_hostname().unwrap_or_else(|_| "rackwright".into());
    Ok(Election::new(config.clone(), Candidate { name, namespace: own_namespace(config), address, timing })?)
}

pub fn own_namespace(config: &kube::Config) -> String {
    env::var("POD_NAMESPACE").ok().filter(|name| !name.is_empty()).unwrap_or_else(|| config.default_namespace.clone())
}

fn reachable(listener: SocketAddr, pod_ip: Option<&str>) -> Result<SocketAddr, Error> {
    let mut ips = [Some(listener.ip()), pod_ip.and_then(|ip| ip.parse().ok())].into_iter().flatten();
    ips.find(|ip: &IpAddr| !ip.is_unspecified()).map(|ip| (ip, listener.port()).into()).ok_or(Error::NoAddress)
}

/// A ConfigMap that was Metal3's may set the variable to nothing.
fn seconds<const USUAL: u16>(text: &str) -> Result<u16, &'static str> {
    match text.trim() {
        "" => Ok(USUAL),
        number => number.parse().map_err(|_| "write a whole number of seconds, up to 65535"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listener_on_every_address_is_reached_at_the_pod_s() {
        for (listener, pod_ip, expected) in [
            ("127.0.0.2:8444", Some("127.0.0.3"), Some("127.0.0.2:8444")),
            ("[::]:8444", Some("::1"), Some("[::1]:8444")),
            ("0.0.0.0:8444", Some(""), None),
            ("[::]:8444", None, None),
        ] {
            let found = reachable(listener.parse().unwrap(), pod_ip).ok().map(|address| address.to_string());
            assert_eq!(found.as_deref(), expected, "{listener}");
        }
    }
}
