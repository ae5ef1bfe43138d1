//! Asks the system's resolver. A failure is an empty answer.

use std::{net::ToSocketAddrs, time::Duration};

use tokio::sync::Semaphore;

use super::view::{Identity, Query};

const PATIENCE: Duration = Duration::from_secs(3);
/// A lookup cannot be stopped, so it keeps its turn after we have given up on it.
static TURNS: Semaphore = Semaphore::const_new(16);

pub async fn look_up(query: Query) -> Identity {
    let ask = async {
        let turn = TURNS.acquire().await.ok()?;
        let lookup = move || {
            let _turn = turn;
            match query {
                Query::AddressesOf(name) => {
                    Some((name.as_str(), 0).to_socket_addrs().ok()?.map(|found| found.ip().to_string()).collect())
                }
                Query::NameOf(ip) => Some(vec![dns_lookup::lookup_addr(&ip).ok()?]),
            }
        };
        tokio::task::spawn_blocking(lookup).await.ok()?
    };
    let found: Vec<String> = tokio::time::timeout(PATIENCE, ask).await.ok().flatten().unwrap_or_default();
    Identity::of(found.iter().map(String::as_str))
}
