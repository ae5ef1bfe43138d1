//! `/metrics`, over TLS, for callers whom the API server vouches for.

mod access;
mod body;
mod tls;

use std::{io, net::TcpListener, sync::Arc};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use axum_server::tls_rustls::RustlsConfig;
use tokio::sync::Semaphore;

use self::access::{Access, Verdict};
pub use self::tls::{Policy, Tls, TlsError, Version};
use super::{HostLabels, render::CONTENT_TYPE};
use crate::listener::{self, Callers};

const PATH: &str = "/metrics";
/// Each takes a thread, and a copy of the ledger.
const SCRAPES_AT_ONCE: usize = 4;

struct Endpoint {
    access: Access,
    host_labels: HostLabels,
    scrapes: Arc<Semaphore>,
}

/// Returns only if the listener fails. `client` must pass the gate by: reviews are POSTs, though they change nothing.
pub async fn serve(listener: TcpListener, tls: Tls, client: kube::Client, host_labels: HostLabels) -> io::Result<()> {
    let scrapes = Arc::new(Semaphore::new(SCRAPES_AT_ONCE));
    let endpoint = Arc::new(Endpoint { access: Access::new(client), host_labels, scrapes });
    let routes = Router::new().route(PATH, get(scrape)).with_state(endpoint);

    let config = RustlsConfig::from_config(tls.config());
    tokio::select! {
        result = listener::serve(listener, Some(config.clone()), Callers::FEW, routes) => result,
        never = tls.renew(|renewed| config.reload_from_config(renewed)) => match never {},
    }
}

async fn scrape(State(endpoint): State<Arc<Endpoint>>, headers: HeaderMap) -> Response {
    let verdict = match bearer_token(&headers) {
        Some(token) => endpoint.access.verdict(token).await,
        None => Some(Verdict::Stranger),
    };
    match verdict {
        Some(Verdict::Allowed) => {}
        Some(Verdict::Stranger) => {
            let advice = "send a bearer token that the API server knows\n";
            return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], advice).into_response();
        }
        Some(Verdict::Denied) => {
            return (StatusCode::FORBIDDEN, "this user may not get the non-resource URL /metrics\n").into_response();
        }
        None => return (StatusCode::SERVICE_UNAVAILABLE, "the API server did not review the token\n").into_response(),
    }
    let Ok(turn) = endpoint.scrapes.clone().try_acquire_owned() else {
        return (StatusCode::TOO_MANY_REQUESTS, "too many scrapes at once\n").into_response();
    };
    let gzip = accepts_gzip(&headers);
    let encoding = gzip.then_some([(header::CONTENT_ENCODING, "gzip")]);
    ([(header::CONTENT_TYPE, CONTENT_TYPE)], encoding, body::stream(endpoint.host_labels, gzip, turn)).into_response()
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    Some(token.trim()).filter(|token| scheme.eq_ignore_ascii_case("bearer") && !token.is_empty())
}

/// A coding with a weight is passed over, as the weight may be 0.
fn accepts_gzip(headers: &HeaderMap) -> bool {
    let codings = headers.get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok());
    codings.is_some_and(|codings| codings.split(',').any(|coding| coding.trim() == "gzip"))
}
