//! `/healthz` and `/readyz`.

use std::sync::Arc;

use axum::{Router, http::StatusCode, routing::get};
use tokio::{net::TcpListener, sync::watch};

/// What the controller waits for, if anything.
#[derive(Clone)]
pub struct Readiness(Arc<watch::Sender<Option<String>>>);

impl Readiness {
    pub fn starting() -> Self {
        Self(Arc::new(watch::Sender::new(Some("starting".into()))))
    }

    pub(super) fn waits(&self, reason: impl Into<String>) {
        self.0.send_replace(Some(reason.into()));
    }

    pub(super) fn ready(&self) {
        self.0.send_replace(None);
    }

    pub async fn serve(self, listener: TcpListener) {
        let ready = async move || match self.0.borrow().clone() {
            None => (StatusCode::OK, "ok".to_owned()),
            Some(reason) => (StatusCode::SERVICE_UNAVAILABLE, reason),
        };
        let routes = Router::new().route("/healthz", get("ok")).route("/readyz", get(ready));
        if let Err(error) = async { crate::listener::serve(listener.into_std()?, None, routes).await }.await {
            tracing::error!(%error, "stopped serving health checks");
        }
    }
}
