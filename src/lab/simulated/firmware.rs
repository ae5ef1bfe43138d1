//! How a simulated server comes by an agent. It runs no kernel, so all that it keeps is the agent's configuration.

use std::{net::SocketAddr, time::Duration};

use url::Url;

use crate::{lab::fetch, protocol::BootConfig};

/// As the shipped `boot.ipxe` does, only sooner.
const TRIES: u32 = 60;
const PAUSE: Duration = Duration::from_millis(500);

pub enum Source {
    /// What the BMC found on the CD.
    Cd(BootConfig),
    /// Each NIC in turn asks the server that DHCP names for a script.
    Ipxe { server: SocketAddr, macs: Vec<String> },
    /// The firmware fetches an ISO.
    Url(String),
}

impl Source {
    pub async fn load(self) -> Option<BootConfig> {
        match self {
            Self::Cd(config) => Some(config),
            Self::Url(url) => fetch::fetch(&url, &[], None).await.inspect_err(complain).ok()?,
            Self::Ipxe { server, macs } => {
                for mac in macs {
                    let url = Url::parse(&format!("http://{server}/ipxe/{}", mac.replace(':', "-"))).ok()?;
                    if let Some(config) = ask(&url).await {
                        return Some(config);
                    }
                }
                None
            }
        }
    }
}

async fn ask(url: &Url) -> Option<BootConfig> {
    for _ in 0..TRIES {
        match follow(url).await.inspect_err(complain) {
            Ok(config) => return config,
            Err(_) => tokio::time::sleep(PAUSE).await,
        }
    }
    None
}

/// Of iPXE's commands, only those that load and start a kernel matter here.
async fn follow(url: &Url) -> Result<Option<BootConfig>, fetch::Error> {
    let script = fetch::text(url.as_str()).await?;
    let (mut has_kernel, mut config) = (false, None);
    for line in script.strip_prefix("#!ipxe\n").unwrap_or_default().lines() {
        let (command, file) = match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["boot", ..] => return Ok(config.filter(|_| has_kernel)),
            ["exit", ..] => break,
            [command @ ("kernel" | "initrd"), "--timeout", _, file, ..]
            | [command @ ("kernel" | "initrd"), file, ..] => (command, file),
            _ => continue,
        };
        let found = fetch::fetch(url.join(file).map_err(|_| fetch::Error::NotHttp)?.as_str(), &[], None).await?;
        if command == "kernel" { has_kernel = true } else { config = found.or(config) }
    }
    Ok(None)
}

fn complain(error: &fetch::Error) {
    tracing::info!(%error, "a simulated server could not boot from the network");
}
