//! What every controller needs of an API server: a client that obeys the gate, bounded requests, and events.

use std::{
    task::{Context, Poll},
    time::Duration,
};

use axum::http::{Method, Request, StatusCode};
use futures::{
    FutureExt,
    future::{self, BoxFuture},
};
use jiff::Timestamp;
use k8s_openapi::{
    api::core::v1::{Event, EventSource, ObjectReference},
    apimachinery::pkg::apis::meta::v1::Time,
};
use kube::{
    Api, Client, Config, ResourceExt,
    api::{ObjectMeta, PostParams},
    client::{Body, ClientBuilder},
};
use tower::{BoxError, Service, layer::layer_fn};

use crate::{api::name_rules::MAX_NAME_BYTES, gate, identity::ObjectName, text};

const API_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("the object has changed or gone")]
    Stale,
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Unavailable(String),
}

/// It sends nothing but reads while the gate is closed.
pub fn client(config: Config) -> kube::Result<Client> {
    Ok(ClientBuilder::try_from(config)?.with_layer(&layer_fn(Gated)).build())
}

struct Gated<S>(S);

impl<S> Service<Request<Body>> for Gated<S>
where
    S: Service<Request<Body>, Response: Send + 'static, Error = BoxError, Future: Send + 'static>,
{
    type Response = S::Response;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<S::Response, BoxError>>;

    fn poll_ready(&mut self, task: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.0.poll_ready(task)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        if request.method() == Method::GET {
            return self.0.call(request).boxed();
        }
        if !gate::is_open() {
            return future::err(gate::Closed.into()).boxed();
        }
        // This covers the client's own retries too, which may come minutes later.
        gate::guard(self.0.call(request)).map(|passed| passed.unwrap_or_else(|closed| Err(closed.into()))).boxed()
    }
}

/// One request to the API server, bounded in time.
pub async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, ApiError> {
    match tokio::time::timeout(API_TIMEOUT, request).await {
        Ok(Ok(answer)) => Ok(answer),
        Ok(Err(kube::Error::Api(status))) => Err(match status.code {
            404 | 409 => ApiError::Stale,
            400 | 403 | 413 | 422 => ApiError::Refused(status.message),
            _ => ApiError::Unavailable(status.message),
        }),
        Ok(Err(kube::Error::Service(error))) if error.is::<gate::Closed>() => Err(ApiError::Refused(error.to_string())),
        // kube's own words for a cluster that is down are "ServiceError: client error (Connect)".
        Ok(Err(kube::Error::Service(error))) => Err(ApiError::Unavailable(text::root_cause(&*error))),
        Ok(Err(error)) => Err(ApiError::Unavailable(error.to_string())),
        Err(_) => Err(ApiError::Unavailable("the API server did not answer".into())),
    }
}

/// By a plain request, because kube's own log each refusal.
pub async fn status_of(client: &Client, path: String) -> Result<StatusCode, ApiError> {
    let request = Request::get(path).body(Body::empty()).map_err(|error| ApiError::Refused(error.to_string()))?;
    // Read to its end, so that the connection can be used again.
    let exchange = async {
        let (head, body) = client.send(request).await?.into_parts();
        body.collect_bytes().await.map(|_| head.status)
    };
    call(exchange).await
}

/// The API server no longer has the version that a watch stood at. That is routine: the watcher lists again.
pub fn has_expired(error: &kube::runtime::watcher::Error) -> bool {
    matches!(error, kube::runtime::watcher::Error::WatchError(status) if status.code == 410)
}

pub fn name_of(object: &impl ResourceExt) -> ObjectName {
    ObjectName { namespace: object.namespace().unwrap_or_default(), name: object.name_any() }
}

/// Whether a Secret could have this name. Any other would change the meaning of a request's URL.
pub fn is_valid_name(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-.".contains(&byte))
}

pub fn event(about: ObjectReference, reason: &str, message: String, warning: bool) -> Event {
    let now = Some(Time(Timestamp::now()));
    Event {
        metadata: ObjectMeta { generate_name: Some(format!("{reason}-")), ..ObjectMeta::default() },
        involved_object: about,
        type_: Some(if warning { "Warning" } else { "Normal" }.into()),
        reason: Some(reason.into()),
        message: Some(message),
        source: Some(EventSource { component: Some("rackwright".into()), host: None }),
        reporting_component: Some("rackwright.dev/controller".into()),
        first_timestamp: now.clone(),
        last_timestamp: now,
        count: Some(1),
        ..Event::default()
    }
}

/// An event that cannot be written is lost: the status is the authority.
pub async fn publish(client: Client, event: Event) {
    let api = Api::<Event>::namespaced(client, event.involved_object.namespace.as_deref().unwrap_or("default"));
    if let Err(error) = call(api.create(&PostParams::default(), &event)).await {
        tracing::warn!(%error, "cannot write an event");
    }
}
