//! `/lab/…`: counters and fault injection for scripts. These requests are never logged, counted or faulted.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Bytes,
    extract::State,
    http::StatusCode,
    routing::{get, post},
};
use serde_json::{Value, json};

use super::{Server, lock, service::Service};

pub fn routes() -> Router<Arc<Service>> {
    Router::new().route("/lab/stats", get(stats)).route("/lab/faults", post(inject).delete(clear))
}

async fn stats(State(service): State<Arc<Service>>) -> Json<Value> {
    let describe = |server: &Server| {
        json!({
            "id": server.id(),
            "power": server.power_state(),
            "boots": server.boots(),
            "media": server.media(),
            "resets": server.resets(),
            "writes": server.writes(),
        })
    };
    let servers: Vec<_> = service.servers.iter().map(describe).collect();
    let (requests, writes) = (lock(&service.requests).len(), *lock(&service.writes));
    let account = lock(&service.account);
    Json(json!({
        "requests": requests,
        "writes": writes,
        "logins": account.logins,
        "failed_logins": account.failed_logins,
        "open_sessions": account.sessions.len(),
        "servers": servers,
    }))
}

async fn inject(State(service): State<Arc<Service>>, body: Bytes) -> Result<StatusCode, (StatusCode, String)> {
    let fault =
        serde_json::from_slice(&body).map_err(|error| (StatusCode::BAD_REQUEST, format!("not a fault: {error}\n")))?;
    lock(&service.faults).push(fault);
    Ok(StatusCode::NO_CONTENT)
}

async fn clear(State(service): State<Arc<Service>>) -> StatusCode {
    service.clear_faults();
    StatusCode::NO_CONTENT
}
