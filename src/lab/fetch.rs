//! Downloads virtual media, from loopback only. This is the one place where the lab opens a connection.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::Path,
    time::Duration,
};

use reqwest::{Client, StatusCode, redirect::Policy};
use tokio::{fs::File, io::AsyncWriteExt};
use url::{Host, Url};

const TIMEOUT: Duration = Duration::from_secs(300);
const MAX_REDIRECTS: usize = 5;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is not an HTTP or HTTPS URL")]
    NotHttp,
    #[error("no route to host")]
    NoRoute,
    #[error("the server answered {0}")]
    Status(StatusCode),
    #[error("the transfer failed")]
    Transfer(#[from] reqwest::Error),
    #[error("the image could not be stored: {0}")]
    Store(#[from] io::Error),
}

/// Reads the whole of `url`, into the file `keep` if there is one.
pub async fn fetch(url: &str, keep: Option<&Path>) -> Result<(), Error> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or(Error::NotHttp)?;
    if !is_loopback(&url) {
        return Err(Error::NoRoute);
    }
    let mut response = client()?.get(url).send().await?;
    if !response.status().is_success() {
        return Err(Error::Status(response.status()));
    }
    let mut file = match keep {
        Some(path) => Some(File::create(path).await?),
        None => None,
    };
    while let Some(chunk) = response.chunk().await? {
        if let Some(file) = &mut file {
            file.write_all(&chunk).await?;
        }
    }
    if let Some(file) = &mut file {
        file.flush().await?;
    }
    Ok(())
}

/// Other names are not looked up, as even the question would leave the machine.
fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

fn client() -> reqwest::Result<Client> {
    super::install_crypto_provider();
    let localhost: [SocketAddr; 2] = [(Ipv4Addr::LOCALHOST, 0).into(), (Ipv6Addr::LOCALHOST, 0).into()];
    Client::builder()
        .no_proxy()
        .resolve_to_addrs("localhost", &localhost)
        .redirect(Policy::custom(|attempt| {
            let allowed = is_loopback(attempt.url()) && attempt.previous().len() <= MAX_REDIRECTS;
            if allowed { attempt.follow() } else { attempt.stop() }
        }))
        // As BMCs ship: they check no certificate of a media server.
        .tls_danger_accept_invalid_certs(true)
        .timeout(TIMEOUT)
        .build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_hosts_may_be_fetched_from() {
        let allowed = |host: &str| is_loopback(&Url::parse(&format!("http://{host}/a.iso")).unwrap());
        for host in ["127.0.0.1", "127.8.9.1:8080", "[::1]", "LOCALHOST"] {
            assert!(allowed(host), "{host}");
        }
        for host in ["192.0.2.1", "0.0.0.0", "[::]", "[2001:db8::1]", "localhost.invalid", "127.0.0.1@a.invalid"] {
            assert!(!allowed(host), "{host}");
        }
    }
}
