//! A standby hands every request to the leader, and holds it while there is none.
//!
//! It answers nothing itself. Its view of the hosts would lag, and during an update its ramdisk is not the leader's, so
//! a BMC that read its ISO in pieces from both would get neither.

use std::{net::SocketAddr, time::Duration};

use axum::{
    body::Body,
    extract::{Request, State},
    http::{HeaderMap, HeaderName, Method, StatusCode, header, request::Parts},
    middleware::Next,
    response::Response,
};
use futures::{StreamExt, stream};
use reqwest::redirect::Policy;
use sha2::{Digest, Sha256};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use url::Url;

use super::{Keys, Routes};
use crate::{
    protocol::{INSTANCE_HEADER, pin},
    text,
};

/// Marks a request as relayed, which it is only once, and proves that a replica sent it.
const RELAYED: &str = "rackwright-relay";
const PASSED_ON: [HeaderName; 5] = [
    header::AUTHORIZATION,
    header::CONTENT_LENGTH,
    header::CONTENT_TYPE,
    header::RANGE,
    HeaderName::from_static(INSTANCE_HEADER),
];
/// Longer than a takeover, and shorter than an agent waits for an image.
const HOLD: Duration = Duration::from_secs(25);
const PAUSE: Duration = Duration::from_millis(250);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// Well over the time for which the leader holds a call.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(45);
/// Less than the leader lets a connection sit idle.
const IDLE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Leader {
    Unknown,
    Here,
    /// Its TLS listener.
    At(SocketAddr),
}

pub struct Relay {
    leader: watch::Receiver<Leader>,
    client: reqwest::Client,
    secret: String,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot set up TLS to the other replicas: {0}")]
pub struct RelayError(String);

impl Relay {
    /// It talks only to a listener with our own certificate, whatever address the Lease may name.
    pub fn new(leader: watch::Receiver<Leader>, keys: &Keys) -> Result<Self, RelayError> {
        let mut digest = [0; 32];
        hex::decode_to_slice(&keys.certificate_digest, &mut digest).map_err(|error| RelayError(error.to_string()))?;
        let client = reqwest::Client::builder()
            .tls_backend_preconfigured(pin::pinned_to(digest).map_err(|error| RelayError(error.to_string()))?)
            .no_proxy()
            .redirect(Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .build()
            .map_err(|error| RelayError(text::root_cause(&error)))?;
        Ok(Self { leader, client, secret: keys.relay_secret() })
    }

    /// `None` if that leader did not answer.
    async fn ask(&self, leader: SocketAddr, url: Url, head: &Parts, body: Option<Body>) -> Option<Response> {
        let headers = PASSED_ON.into_iter().filter(|name| body.is_some() || name != header::CONTENT_LENGTH);
        let headers: HeaderMap =
            headers.filter_map(|name| Some((name.clone(), head.headers.get(name)?.clone()))).collect();
        let mut request = self.client.request(head.method.clone(), url).headers(headers).header(RELAYED, &self.secret);
        if let Some(body) = body {
            request = request.body(reqwest::Body::wrap_stream(body.into_data_stream()));
        }
        let mut answer = tokio::select! {
            answer = timeout(ANSWER_TIMEOUT, request.send()) => answer.ok()?,
            () = self.deposed(leader) => return None,
        }
        .map_err(|error| tracing::debug!(%leader, error = text::root_cause(&error.without_url()), "cannot relay"))
        .ok()?;

        let (status, mut headers) = (answer.status(), std::mem::take(answer.headers_mut()));
        headers.remove(header::CONNECTION);
        headers.remove(header::TRANSFER_ENCODING);
        // A leader that is frozen, or whose node is gone, never closes its connections.
        let body = stream::unfold(Some((answer, Box::pin(self.deposed(leader)))), async |state| {
            let (mut answer, mut deposed) = state?;
            let chunk = tokio::select! {
                chunk = answer.chunk() => chunk.map_err(|_| "the leader broke off").transpose()?,
                () = &mut deposed => Err("the leader has changed"),
            };
            let state = chunk.is_ok().then_some((answer, deposed));
            Some((chunk, state))
        });
        let mut response = Response::new(Body::from_stream(body.fuse()));
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Some(response)
    }

    fn deposed(&self, leader: SocketAddr) -> impl Future<Output = ()> + Send + use<> {
        let mut known = self.leader.clone();
        async move {
            let _ = known.wait_for(|known| *known != Leader::At(leader)).await;
        }
    }
}

/// Stands in front of every route.
pub async fn to_the_leader(State(routes): State<Routes>, request: Request, next: Next) -> Result<Response, StatusCode> {
    let Some(relay) = &routes.boot.relay else { return Ok(next.run(request).await) };
    let ((head, mut body), deadline) = (request.into_parts(), Instant::now() + HOLD);
    while Instant::now() < deadline {
        let leader = *relay.leader.borrow();
        match leader {
            Leader::Here if routes.hosts.are_listed() => return Ok(next.run(Request::from_parts(head, body)).await),
            Leader::At(leader) if !head.headers.contains_key(RELAYED) => {
                let url = url_at(leader, &head).ok_or(StatusCode::NOT_FOUND)?;
                let call = (head.method == Method::POST).then(|| std::mem::take(&mut body));
                match relay.ask(leader, url, &head, call).await {
                    Some(response) => return Ok(response),
                    // Its body is spent, and an agent calls again by itself.
                    None if head.method == Method::POST => break,
                    None => {}
                }
            }
            _ => {}
        }
        sleep(PAUSE).await;
    }
    Err(StatusCode::SERVICE_UNAVAILABLE)
}

/// For the routes that the TLS listener has only so that a standby can relay them from its plain one.
pub async fn from_a_replica(
    State(routes): State<Routes>,
    request: Request,
    next: Next,
) -> Result<Response, StatusCode> {
    // Digests, so that the time which this takes says nothing of the secret.
    let shown = request.headers().get(RELAYED).map(Sha256::digest);
    match &routes.boot.relay {
        Some(relay) if shown == Some(Sha256::digest(&relay.secret)) => Ok(next.run(request).await),
        _ => Err(StatusCode::NOT_FOUND),
    }
}

/// `None` for a path that a URL would turn into another, which could be a route that its listener does not have.
fn url_at(leader: SocketAddr, head: &Parts) -> Option<Url> {
    let url = Url::parse(&format!("https://{leader}{}", head.uri.path_and_query()?)).ok()?;
    (url.path() == head.uri.path()).then_some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_relayed_as_it_came_or_not_at_all() {
        let relayed = |path: &str| {
            let (head, ()) = axum::http::Request::get(path).body(()).unwrap().into_parts();
            url_at("[::1]:8444".parse().unwrap(), &head).map(String::from)
        };
        assert_eq!(relayed("/agent/v1/images/a?from=7").unwrap(), "https://[::1]:8444/agent/v1/images/a?from=7");
        for path in ["/media/../ipxe\\52-54-00-00-00-01\\initrd", "/media/%2e%2e/x"] {
            assert_eq!(relayed(path), None, "{path}");
        }
    }
}
