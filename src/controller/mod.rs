//! The controller: watches feed the fleet and its claims index, and each host has one task that runs its passes.

mod custody;
mod events;
mod fleet;
mod health;
mod pass;
mod secrets;
mod store;
mod watch;
mod worker;

use std::{sync::Arc, time::Duration};

use fleet::Fleet;
use secrets::Secrets;
use tokio::net::TcpListener;

use crate::bmc::Bmcs;

const API_TIMEOUT: Duration = Duration::from_secs(20);
const LOG_OUT_PATIENCE: Duration = Duration::from_secs(5);

struct Context {
    client: kube::Client,
    fleet: Fleet,
    secrets: Secrets,
    bmcs: Bmcs,
}

#[derive(Debug, thiserror::Error)]
enum ApiError {
    #[error("the object has changed or gone")]
    Stale,
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Unavailable(String),
}

/// Runs until `stop`. Stopping at any moment is safe; only the BMC sessions need closing.
pub async fn run(client: kube::Client, bmcs: Bmcs, health: Option<TcpListener>, stop: impl Future<Output = ()>) {
    let context = Arc::new(Context { client, fleet: Fleet::default(), secrets: Secrets::default(), bmcs });
    if let Some(listener) = health {
        tokio::spawn(health::serve(listener, context.clone()));
    }
    tokio::select! {
        () = watch::hosts(&context) => {}
        () = watch::secrets(&context) => {}
        () = stop => tracing::info!("stopping"),
    }
    let log_out = context.bmcs.log_out();
    context.fleet.stop_workers();
    if tokio::time::timeout(LOG_OUT_PATIENCE, log_out).await.is_err() {
        tracing::warn!("some BMC sessions could not be closed");
    }
}

/// One request to the API server, bounded in time.
async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, ApiError> {
    match tokio::time::timeout(API_TIMEOUT, request).await {
        Ok(Ok(answer)) => Ok(answer),
        Ok(Err(kube::Error::Api(status))) => Err(match status.code {
            404 | 409 => ApiError::Stale,
            400 | 403 | 413 | 422 => ApiError::Refused(status.message),
            _ => ApiError::Unavailable(status.message),
        }),
        Ok(Err(error)) => Err(ApiError::Unavailable(error.to_string())),
        Err(_) => Err(ApiError::Unavailable("the API server did not answer".into())),
    }
}
