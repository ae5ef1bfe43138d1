//! `/healthz` and `/readyz`.

use std::{collections::BTreeMap, sync::Arc};

use axum::{Router, http::StatusCode, routing::get};
use tokio::{net::TcpListener, sync::watch};

use crate::listener::{self, Callers};

/// What can keep the controller from being ready. Of several, the first is shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Metal3's Lease, and ours.
    Turn,
    Listeners,
    Hosts,
    Machines,
}

struct State {
    waits: BTreeMap<Stage, String>,
    is_standby: bool,
}

#[derive(Clone)]
pub struct Readiness(Arc<watch::Sender<State>>);

impl Readiness {
    pub fn starting() -> Self {
        let waits = [Stage::Turn, Stage::Listeners].map(|stage| (stage, "starting".to_owned())).into();
        Self(Arc::new(watch::Sender::new(State { waits, is_standby: false })))
    }

    pub fn waits(&self, stage: Stage, reason: impl Into<String>) {
        self.0.send_modify(|state| drop(state.waits.insert(stage, reason.into())));
    }

    pub fn passed(&self, stage: Stage) {
        self.0.send_modify(|state| drop(state.waits.remove(&stage)));
    }

    /// A standby lists nothing, and is ready as soon as it can relay.
    pub(super) fn stands_by(&self) {
        self.0.send_modify(|state| state.is_standby = true);
        self.passed(Stage::Turn);
    }

    pub(super) fn leads(&self) {
        self.0.send_modify(|state| state.is_standby = false);
        self.passed(Stage::Turn);
    }

    fn obstacle(&self) -> Option<String> {
        let state = self.0.borrow();
        let (stage, reason) = state.waits.first_key_value()?;
        (!state.is_standby || *stage <= Stage::Listeners).then(|| reason.clone())
    }

    pub async fn serve(self, listener: TcpListener) {
        let ready = async move || match self.obstacle() {
            None => (StatusCode::OK, "ok".to_owned()),
            Some(reason) => (StatusCode::SERVICE_UNAVAILABLE, reason),
        };
        let routes = Router::new().route("/healthz", get("ok")).route("/readyz", get(ready));
        if let Err(error) = async { listener::serve(listener.into_std()?, None, Callers::MANY, routes).await }.await {
            tracing::error!(%error, "stopped serving health checks");
        }
    }
}
