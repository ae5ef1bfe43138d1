//! Requests to the controller, and to nobody else: no proxy, no redirect, no plain HTTP.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{
    RequestBuilder, Response, StatusCode,
    header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue},
    redirect::Policy,
};
use url::Url;

use super::{Error, tls};
use crate::protocol::{Answer, BootConfig, CALL_PATH, Call, IMAGE_PATH, INSTANCE_HEADER, pin::pinned_to};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Well over the time for which the controller holds a call.
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_ANSWER_MIB: usize = 16;

/// Why a request failed.
#[derive(Debug, thiserror::Error)]
pub enum Setback {
    #[error("the controller has ended this boot")]
    Dismissed,
    #[error("{0}")]
    Passing(String),
}

impl From<reqwest::Error> for Setback {
    fn from(error: reqwest::Error) -> Self {
        Self::Passing(crate::text::root_cause(&error.without_url()))
    }
}

pub type Body = BoxStream<'static, Result<Bytes, Setback>>;

/// Uneven, so that a rack of agents does not return to a restarted controller all at once.
pub fn retry_pause() -> Duration {
    Duration::from_millis(fastrand::u64(1000..3000))
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    /// Never empty.
    urls: Arc<[String]>,
    /// Counts the connections that could not be made. Each passes the turn to the next URL.
    turn: Arc<AtomicUsize>,
}

impl Client {
    pub fn new(config: &BootConfig) -> Result<Self, Error> {
        if !config.urls().all(|url| Url::parse(url).is_ok_and(|url| url.scheme() == "https")) {
            return Err(Error::BootConfig("the controller's address is not an https URL"));
        }
        let mut pin = [0; 32];
        hex::decode_to_slice(&config.certificate, &mut pin)
            .map_err(|_| Error::BootConfig("the certificate's digest is not a SHA-256 in hex"))?;
        let instance = tls::random::<32>().ok_or_else(|| Error::Tls("the kernel gave no random numbers".into()))?;
        let headers = HeaderMap::from_iter([
            (AUTHORIZATION, secret(&format!("Bearer {}", config.token))?),
            (HeaderName::from_static(INSTANCE_HEADER), secret(&hex::encode(instance))?),
        ]);
        let http = reqwest::Client::builder()
            .tls_backend_preconfigured(pinned_to(pin).map_err(|error| Error::Tls(error.to_string()))?)
            .https_only(true)
            .no_proxy()
            .redirect(Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .user_agent(concat!("rackwright-agent/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .build()
            .map_err(|error| Error::Tls(Setback::from(error).to_string()))?;
        Ok(Self { http, urls: config.urls().cloned().collect(), turn: Arc::default() })
    }

    pub async fn call(&self, call: &Call) -> Result<Answer, Setback> {
        let request = |url: &str| self.http.post(format!("{url}{CALL_PATH}")).json(call).timeout(CALL_TIMEOUT);
        let mut response = self.send(request).await?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if body.len() + chunk.len() > MAX_ANSWER_MIB << 20 {
                return Err(Setback::Passing(format!("its answer is larger than {MAX_ANSWER_MIB} MiB")));
            }
            body.extend_from_slice(&chunk);
        }
        // serde's own message may quote the answer, and with it user data.
        serde_json::from_slice(&body).map_err(|_| {
            Setback::Passing("its answer is unreadable; is the ramdisk of the controller's version?".into())
        })
    }

    pub async fn image(&self, id: &str, from: u64) -> Result<Body, Setback> {
        let id = utf8_percent_encode(id, NON_ALPHANUMERIC);
        let response = self.send(|url| self.http.get(format!("{url}{IMAGE_PATH}/{id}?from={from}"))).await?;
        Ok(response.bytes_stream().map_err(Setback::from).boxed())
    }

    async fn send(&self, request: impl FnOnce(&str) -> RequestBuilder) -> Result<Response, Setback> {
        let turn = self.turn.load(Ordering::Relaxed);
        let response = request(&self.urls[turn % self.urls.len()]).send().await;
        if response.as_ref().is_err_and(reqwest::Error::is_connect) {
            self.turn.fetch_max(turn + 1, Ordering::Relaxed);
        }
        match response? {
            response if response.status() == StatusCode::OK => Ok(response),
            response if response.status() == StatusCode::UNAUTHORIZED => Err(Setback::Dismissed),
            response => Err(Setback::Passing(format!("it answered {}", response.status()))),
        }
    }
}

fn secret(text: &str) -> Result<HeaderValue, Error> {
    let mut value = HeaderValue::from_str(text).map_err(|_| Error::BootConfig("the token is not printable"))?;
    value.set_sensitive(true);
    Ok(value)
}
