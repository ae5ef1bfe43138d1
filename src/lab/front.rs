//! What happens to a request before the Redfish service sees it: it is logged, counted and perhaps struck by a fault.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::{
    Extension,
    body::{Body, Bytes},
    extract::State,
    http::{StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use axum_server::ConnectionShutdown;
use futures::StreamExt;
use jiff::Timestamp;

use super::{
    Effect, LoggedRequest, fault, lock,
    redfish::{self, Reply, Request},
    service::Service,
};

pub async fn receive(
    State(service): State<Arc<Service>>,
    Extension(connection): Extension<ConnectionShutdown>,
    head: Parts,
    body: Bytes,
) -> Response {
    let request = Request::new(head, &body);
    let (entry, effect, cleared) = {
        // One lock over all three: a test that sees the request in the log and then clears the faults finds it struck.
        let mut faults = lock(&service.faults);
        let effect = fault::strike(&mut faults, request.method.as_str(), &request.target());
        *lock(&service.strikes) += usize::from(effect.is_some());
        (record(&service, &request), effect, service.faults_cleared.notified())
    };
    let act = |delay| perform(service.clone(), request, entry, delay);
    let response = match effect {
        None => act(Duration::ZERO).await,
        Some(Effect::Delay(delay)) => act(delay).await,
        Some(Effect::Hang) => {
            cleared.await;
            return cut(&connection).await;
        }
        Some(Effect::ActThenHang) => {
            act(Duration::ZERO).await;
            cleared.await;
            return cut(&connection).await;
        }
        Some(Effect::ActThenDrop) => {
            act(Duration::ZERO).await;
            return cut(&connection).await;
        }
        Some(Effect::Status { code, retry_after }) => {
            let reply = Reply::error(code, "GeneralError", "The request could not be completed.");
            retry_after.into_iter().fold(reply, |reply, seconds| reply.header("retry-after", seconds)).into_response()
        }
        Some(Effect::Redirect(url)) => Reply::empty(307).header("location", url).into_response(),
        Some(Effect::Body { status, content_type, body }) => {
            (redfish::status_code(status), [(header::CONTENT_TYPE, content_type)], body).into_response()
        }
        Some(Effect::Endless) => endless(),
        Some(Effect::Stall(bytes)) => stalling(bytes),
        Some(Effect::Gzipped(body)) => ([(header::CONTENT_ENCODING, "gzip")], body).into_response(),
    };
    let logged = &mut lock(&service.requests)[entry];
    (logged.status, logged.answered) = (Some(response.status().as_u16()), Some(Timestamp::now()));
    response
}

/// Returns the request's place in the log.
fn record(service: &Service, request: &Request) -> usize {
    if request.is_write() {
        *lock(&service.writes) += 1;
        if let Some(server) = redfish::target_server(service, request) {
            server.machine().writes += 1;
        }
    }
    let mut requests = lock(&service.requests);
    requests.push(LoggedRequest {
        method: request.method.to_string(),
        path: request.target(),
        status: None,
        received: Timestamp::now(),
        answered: None,
        credentials: request.header("authorization").is_some() || request.body.get("Password").is_some(),
        token: request.header("x-auth-token").is_some(),
        handled: false,
    });
    requests.len() - 1
}

/// Runs in a task of its own because a BMC finishes what it was asked to do even when the client hangs up.
async fn perform(service: Arc<Service>, request: Request, entry: usize, delay: Duration) -> Response {
    let task = tokio::spawn(async move {
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        let reply = redfish::answer(&service, &request).await;
        lock(&service.requests)[entry].handled = true;
        reply
    });
    task.await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR).into_response()
}

async fn cut(connection: &ConnectionShutdown) -> Response {
    connection.shutdown();
    // Closing the connection drops this future. Returning instead could let an answer out first.
    std::future::pending().await
}

fn endless() -> Response {
    const CHUNK: usize = 64 << 10;
    const TOTAL: usize = 256 << 20;
    let padding = std::iter::repeat_n(Bytes::from(vec![b'x'; CHUNK]), TOTAL / CHUNK);
    let chunks = std::iter::once(Bytes::from_static(br#"{"Name":""#)).chain(padding).map(Ok::<_, Infallible>);
    ([(header::CONTENT_TYPE, "application/json")], Body::from_stream(futures::stream::iter(chunks))).into_response()
}

fn stalling(bytes: usize) -> Response {
    let start = futures::stream::iter([Ok::<_, Infallible>(Bytes::from(vec![b' '; bytes]))]);
    Body::from_stream(start.chain(futures::stream::pending())).into_response()
}
