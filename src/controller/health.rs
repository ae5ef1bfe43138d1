//! `/healthz` and `/readyz`.

use std::sync::Arc;

use axum::{Router, http::StatusCode, routing::get};
use tokio::net::TcpListener;

use super::Context;

pub async fn serve(listener: TcpListener, context: Arc<Context>) {
    let ready = async move || match context.fleet.is_listed() {
        true => (StatusCode::OK, "ok"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "the hosts have not been listed yet"),
    };
    let routes = Router::new().route("/healthz", get("ok")).route("/readyz", get(ready));
    if let Err(error) = axum::serve(listener, routes).await {
        tracing::error!(%error, "stopped serving health checks");
    }
}
