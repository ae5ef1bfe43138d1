//! Plays the controller.

use std::{
    collections::{HashMap, VecDeque},
    io,
    ops::Deref,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Json, Router,
    body::Body,
    extract::{Query, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use axum_server::{accept::NoDelayAcceptor, tls_rustls::RustlsAcceptor, tls_rustls::RustlsConfig};
use futures::{StreamExt, stream};
use rackwright::protocol::{Answer, BootConfig, CALL_PATH, Call, IMAGE_PATH, Order};
use rcgen::{CertificateParams, KeyPair};
use rustls::{
    ServerConfig, SupportedProtocolVersion,
    pki_types::PrivateKeyDer,
    sign::{CertifiedKey, SingleCertAndKey},
};
use sha2::{Digest, Sha256};
use tokio::sync::watch;

use super::image::Extent;

pub const TOKEN: &str = "a-token-for-one-boot";

pub struct Controller {
    pub config: BootConfig,
    desk: Arc<Desk>,
}

#[derive(Default)]
pub struct Desk {
    pub order: watch::Sender<Option<Order>>,
    pub calls: Mutex<Vec<Call>>,
    pub headers: Mutex<Vec<HeaderMap>>,
    /// Given at once to every call, with no body.
    pub call_status: Mutex<Option<StatusCode>>,
    /// Never holds a call.
    pub hasty: Mutex<bool>,
    pub extents: Mutex<Vec<Extent>>,
    /// One for each of the next requests for the image.
    pub mishaps: Mutex<VecDeque<Mishap>>,
    /// The `from` of each request for the image.
    pub resumptions: Mutex<Vec<u64>>,
}

/// The numbers are of bytes sent before it happens.
#[derive(Clone, Copy, Debug)]
pub enum Mishap {
    Status(StatusCode),
    Cut(usize),
    EarlyEnd(usize),
    Hang(usize),
}

impl Controller {
    pub fn start() -> Self {
        Self::with_tls(&rustls::version::TLS13, true)
    }

    /// Its certificate has long expired, and is for another name.
    pub fn with_tls(version: &'static SupportedProtocolVersion, has_the_key: bool) -> Self {
        let mut params = CertificateParams::new(["elsewhere.example".to_owned()]).unwrap();
        params.not_after = rcgen::date_time_ymd(1999, 1, 1);
        let key = KeyPair::generate().unwrap();
        let certificate = params.self_signed(&key).unwrap().der().clone();
        let key = if has_the_key { key } else { KeyPair::generate().unwrap() };
        #[allow(deprecated)]
        let provider = rustls::crypto::ring::default_provider();
        let key = provider.key_provider.load_private_key(PrivateKeyDer::from(key)).unwrap();
        let resolver = SingleCertAndKey::from(CertifiedKey::new(vec![certificate.clone()], key));
        let tls = ServerConfig::builder_with_provider(Arc::new(provider))
            .with_protocol_versions(&[version])
            .unwrap()
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(resolver));

        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let config = BootConfig {
            url: format!("https://{}", listener.local_addr().unwrap()),
            certificate: hex::encode(Sha256::digest(&certificate)),
            token: TOKEN.into(),
            other_urls: Vec::new(),
            network: None,
        };
        let desk = Arc::new(Desk::default());
        let router = Router::new().route(CALL_PATH, post(call)).route(&format!("{IMAGE_PATH}/{{id}}"), get(image));
        let acceptor = RustlsAcceptor::new(RustlsConfig::from_config(Arc::new(tls))).acceptor(NoDelayAcceptor);
        let server = axum_server::from_tcp(listener).unwrap().acceptor(acceptor);
        tokio::spawn(server.serve(router.with_state(desk.clone()).into_make_service()));
        Self { config, desk }
    }

    pub fn answer_calls_with(&self, status: Option<StatusCode>) {
        *self.call_status.lock().unwrap() = status;
        self.order.send_modify(|_| {});
    }
}

impl Deref for Controller {
    type Target = Desk;

    fn deref(&self) -> &Desk {
        &self.desk
    }
}

async fn call(State(desk): State<Arc<Desk>>, headers: HeaderMap, Json(call): Json<Call>) -> Response {
    let taken = call.job.as_ref().map(|job| job.number);
    desk.headers.lock().unwrap().push(headers);
    desk.calls.lock().unwrap().push(call);
    let status = || *desk.call_status.lock().unwrap();
    let has_news = |order: &Option<Order>| {
        order.as_ref().map(|order| order.number) > taken || status().is_some() || *desk.hasty.lock().unwrap()
    };
    let _ = tokio::time::timeout(Duration::from_secs(600), desk.order.subscribe().wait_for(has_news)).await;
    match status() {
        Some(status) => status.into_response(),
        None => Json(Answer { order: desk.order.borrow().clone() }).into_response(),
    }
}

async fn image(State(desk): State<Arc<Desk>>, Query(query): Query<HashMap<String, u64>>) -> Response {
    let from = query["from"];
    desk.resumptions.lock().unwrap().push(from);
    let mut bytes = Vec::new();
    for Extent { header, payload } in desk.extents.lock().unwrap().iter() {
        if header.is_end() || header.offset + u64::from(header.length) > from {
            bytes.extend_from_slice(&header.to_bytes());
            bytes.extend_from_slice(payload);
        }
    }
    let (length, ending) = match desk.mishaps.lock().unwrap().pop_front() {
        None => return bytes.into_response(),
        Some(Mishap::Status(status)) => return status.into_response(),
        Some(Mishap::EarlyEnd(length)) => (length, stream::empty().boxed()),
        Some(Mishap::Hang(length)) => (length, stream::pending().boxed()),
        Some(Mishap::Cut(length)) => {
            let after_a_flush = stream::once(tokio::time::sleep(Duration::from_millis(50)));
            (length, after_a_flush.map(|()| Err(io::Error::other("cut"))).boxed())
        }
    };
    bytes.truncate(length);
    Body::from_stream(stream::iter([Ok(bytes)]).chain(ending)).into_response()
}
