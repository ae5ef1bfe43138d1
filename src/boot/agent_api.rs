//! The routes that an agent calls. They are served over TLS only.

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::Body,
    extract::{FromRequestParts, Path, Query, State},
    http::{StatusCode, header::AUTHORIZATION, request::Parts},
    routing::{get, post},
};
use jiff::Timestamp;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::{Routes, keys::Purpose, refusal, report::Report, sessions::Heard};
use crate::{
    gate,
    identity::Uid,
    lifecycle::{Contact, Ticket},
    protocol::{Answer, CALL_PATH, IMAGE_PATH, INSTANCE_HEADER, JobState},
};

/// An agent at work reports its progress this often.
const WORKING_HOLD: Duration = Duration::from_secs(2);

pub fn routes() -> Router<Routes> {
    Router::new().route(CALL_PATH, post(call)).route(&format!("{IMAGE_PATH}/{{id}}"), get(image))
}

pub fn token(routes: &Routes, host: &Uid, ticket: &Ticket) -> String {
    format!("{}.{}", host.0, routes.boot.keys.secret(Purpose::Agent, host, ticket))
}

/// The bearer of a good token. It is checked before any of the body is read.
struct Caller {
    host: Uid,
    ticket: Ticket,
    instance: String,
}

impl FromRequestParts<Routes> for Caller {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, routes: &Routes) -> Result<Self, StatusCode> {
        // An agent takes 401 as final.
        if !routes.hosts.are_listed() {
            return Err(StatusCode::SERVICE_UNAVAILABLE);
        }
        let caller = || {
            let token = parts.headers.get(AUTHORIZATION)?.to_str().ok()?.strip_prefix("Bearer ")?;
            let (host, secret) = token.rsplit_once('.')?;
            let host = Uid(host.to_owned());
            let ticket = routes.hosts.ticket(&host)?;
            // Hashed, because it goes into the record, which more people can read.
            let instance = hex::encode(&Sha256::digest(parts.headers.get(INSTANCE_HEADER)?)[..16]);
            routes.boot.keys.accepts(Purpose::Agent, &host, &ticket, secret).then_some(Self { host, ticket, instance })
        };
        caller().ok_or_else(|| refusal(StatusCode::UNAUTHORIZED))
    }
}

async fn call(State(routes): State<Routes>, caller: Caller, Report(call): Report) -> Result<Json<Answer>, StatusCode> {
    let (Caller { host, ticket, instance }, sessions) = (caller, &routes.boot.sessions);
    let ticket = routes.renewed(&host, &ticket).ok_or_else(|| refusal(StatusCode::UNAUTHORIZED))?;
    let taken = call.job.as_ref().map_or(0, |job| job.number);
    let working = call.job.as_ref().is_some_and(|job| matches!(job.state, JobState::Running { .. }));
    match sessions.hear(&host, &ticket, Contact { instance, at: Timestamp::now(), call: Arc::new(call) }) {
        Heard::Latecomer => return Err(refusal(StatusCode::UNAUTHORIZED)),
        Heard::News => routes.hosts.wake(&host),
        Heard::Routine => {}
    }
    let hold = routes.boot.settings.hold.min(if working { WORKING_HOLD } else { Duration::MAX });
    let order = tokio::time::timeout(hold, sessions.order_after(&host, &ticket, taken)).await.ok();
    if order.is_some() && !gate::is_clear() {
        return Err(StatusCode::SERVICE_UNAVAILABLE);
    }
    routes.renewed(&host, &ticket).ok_or_else(|| refusal(StatusCode::UNAUTHORIZED))?;
    Ok(Json(Answer { order }))
}

#[derive(Deserialize)]
struct Resume {
    #[serde(default)]
    from: u64,
}

async fn image(
    State(routes): State<Routes>,
    Caller { host, ticket, instance }: Caller,
    Path(named): Path<String>,
    Query(Resume { from }): Query<Resume>,
) -> Result<Body, StatusCode> {
    if ticket.instance != Some(instance) {
        return Err(refusal(StatusCode::UNAUTHORIZED));
    }
    let id = routes.granted_image(&host, &ticket, &named)?;
    let image = ticket.image.clone();
    let is_still_meant = move |current: &Ticket| current.image == image;
    match routes.boot.images().stream(id, from).await {
        Ok(Some(extents)) => {
            if from > 0 {
                tracing::info!(uid = %host.0, from, "resuming an image for an agent");
            }
            Ok(Body::from_stream(routes.while_allowed(host, ticket, is_still_meant, extents)))
        }
        // The cache was lost in a restart or a takeover, and the host's pass is filling it again.
        Ok(None) => Err(StatusCode::SERVICE_UNAVAILABLE),
        Err(error) => {
            tracing::warn!(%error, "cannot read an image from the cache");
            Err(StatusCode::INTERNAL_SERVER_ERROR)
        }
    }
}
