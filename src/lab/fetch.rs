//! Downloads what servers boot, from loopback only.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::Path,
    time::Duration,
};

use reqwest::{Client, Response, StatusCode, header, redirect::Policy};
use tokio::{fs::File, io::AsyncWriteExt};
use url::{Host, Position, Url};

use super::{Route, cd::Scanner};
use crate::protocol::BootConfig;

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

/// Reads the whole of `url`, into the file `keep` if there is one. Returns the agent's configuration, if it holds one.
pub async fn fetch(url: &str, routes: &[Route], keep: Option<&Path>) -> Result<Option<BootConfig>, Error> {
    let mut response = get(url, routes).await?;
    let mut scanner = Scanner::default();
    let mut file = match keep {
        Some(path) => Some(File::create(path).await?),
        None => None,
    };
    while let Some(chunk) = response.chunk().await? {
        scanner.feed(&chunk);
        if let Some(file) = &mut file {
            file.write_all(&chunk).await?;
        }
    }
    if let Some(file) = &mut file {
        file.flush().await?;
    }
    Ok(scanner.finish())
}

pub async fn text(url: &str) -> Result<String, Error> {
    Ok(get(url, &[]).await?.text().await?)
}

/// Follows redirects itself, because each may lead through another route.
async fn get(url: &str, routes: &[Route]) -> Result<Response, Error> {
    let client = client()?;
    let (mut url, mut redirects) = (Url::parse(url).map_err(|_| Error::NotHttp)?, 0);
    loop {
        let host = &url[Position::BeforeHost..Position::AfterPort];
        let response = client.get(destination(&url, routes)?).header(header::HOST, host).send().await?;
        let location = response.headers().get(header::LOCATION).and_then(|to| url.join(to.to_str().ok()?).ok());
        match location {
            Some(next) if response.status().is_redirection() && redirects < MAX_REDIRECTS => url = next,
            _ if response.status().is_success() => return Ok(response),
            _ => return Err(Error::Status(response.status())),
        }
        redirects += 1;
    }
}

fn destination(url: &Url, routes: &[Route]) -> Result<Url, Error> {
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Error::NotHttp);
    }
    let mut url = url.clone();
    if let (Some(Host::Ipv4(ip)), Some(port)) = (url.host(), url.port_or_known_default())
        && let Some(Route { real, .. }) = routes.iter().find(|route| route.seen == (ip, port).into())
    {
        url.set_ip_host(real.ip()).and_then(|()| url.set_port(Some(real.port()))).map_err(|()| Error::NotHttp)?;
    }
    if is_loopback(&url) { Ok(url) } else { Err(Error::NoRoute) }
}

/// Other names are not looked up, as even the question would leave the machine.
pub fn is_loopback(url: &Url) -> bool {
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
        .redirect(Policy::none())
        // As BMCs ship: they check no certificate of a media server.
        .tls_danger_accept_invalid_certs(true)
        .timeout(TIMEOUT)
        .build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_leads_from_one_address_and_port_and_only_to_loopback() {
        let routes = ["10.0.2.100:443=[::1]:8443", "10.0.2.101:80=192.0.2.1:80"].map(|route| route.parse().unwrap());
        let to = |url: &str| destination(&url.parse().unwrap(), &routes).ok().map(String::from);
        assert_eq!(to("https://10.0.2.100/a.iso?b").as_deref(), Some("https://[::1]:8443/a.iso?b"));
        assert_eq!([to("http://10.0.2.100/a.iso"), to("http://10.0.2.101/a.iso")], [None, None]);
    }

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
