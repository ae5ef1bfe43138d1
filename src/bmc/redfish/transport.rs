//! HTTP to one origin and no other, with a time limit and a size limit on every request.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use reqwest::{
    Client, ClientBuilder, Method,
    header::{ACCEPT, HeaderMap, HeaderName, HeaderValue},
    redirect::Policy,
};
use serde_json::Value;
use tokio::{net::TcpStream, sync::Semaphore, time::Instant};
use url::Url;

use super::{
    Error, Result,
    body::{self, Class},
    reply::Reply,
};
use crate::{egress::Renewing, gate, text};

pub const TIMEOUT: Duration = Duration::from_secs(20);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub const MAX_REPLY_MIB: usize = 4;
const MAX_REDIRECTS: usize = 5;
const REQUESTS_AT_ONCE: usize = 4;

pub fn builder() -> ClientBuilder {
    let headers = [(ACCEPT, "application/json"), (HeaderName::from_static("odata-version"), "4.0")];
    Client::builder()
        .redirect(Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        // BMCs drop idle connections without a word, and each takes a descriptor and 45 KiB.
        .pool_idle_timeout(Duration::from_millis(1500))
        .http1_title_case_headers()
        .user_agent(concat!("rackwright/", env!("CARGO_PKG_VERSION")))
        .default_headers(headers.into_iter().map(|(name, value)| (name, HeaderValue::from_static(value))).collect())
}

pub struct Request<'a> {
    pub method: Method,
    pub link: &'a str,
    pub body: Option<&'a Value>,
    pub if_match: Option<&'a str>,
    pub timeout: Duration,
    pub reply_class: Class,
    /// When the caller began to wait, queues included.
    asked_at: Instant,
    /// All writes are, but logging in and out.
    gated: bool,
}

impl<'a> Request<'a> {
    pub fn new(method: Method, link: &'a str, body: Option<&'a Value>) -> Self {
        Self {
            gated: method != Method::GET,
            method,
            link,
            body,
            if_match: None,
            timeout: TIMEOUT,
            reply_class: Class::Ordinary,
            asked_at: Instant::now(),
        }
    }

    pub fn logout(session: &'a str) -> Self {
        Self { gated: false, ..Self::new(Method::DELETE, session, None) }
    }

    /// A request that has to come before this one, and so has been waiting as long.
    pub fn prelude<'b>(&self, method: Method, link: &'b str, body: Option<&'b Value>) -> Request<'b> {
        Request { asked_at: self.asked_at, gated: false, ..Request::new(method, link, body) }
    }
}

#[derive(Clone)]
pub struct Transport {
    client: Arc<Renewing>,
    origin: Url,
    authority: String,
    slots: Arc<Semaphore>,
    pulse: Arc<Mutex<Pulse>>,
}

/// Lets the requests queued behind a dead BMC fail with the first, rather than one timeout after another.
#[derive(Default)]
struct Pulse {
    last_answer: Option<Instant>,
    silence: Option<(Instant, Error)>,
}

impl Transport {
    pub fn new(client: Arc<Renewing>, origin: Url, authority: String) -> Self {
        Self { client, origin, authority, slots: Arc::new(Semaphore::new(REQUESTS_AT_ONCE)), pulse: Arc::default() }
    }

    pub fn authority(&self) -> &str {
        &self.authority
    }

    /// The path and query of a `Location`, which BMCs write with their own idea of their name.
    pub fn local_part(&self, location: &str) -> Option<String> {
        let url = self.origin.join(location).ok()?;
        Some(format!("/{}", url[url::Position::BeforePath..url::Position::AfterQuery].trim_start_matches('/')))
    }

    pub fn still_worth_sending(&self, request: &Request<'_>) -> Result<()> {
        match &self.pulse().silence {
            Some((since, error)) if *since > request.asked_at => Err(error.clone()),
            _ => Ok(()),
        }
    }

    pub async fn send(&self, request: &Request<'_>, auth: &HeaderMap) -> Result<Reply> {
        let _slot = self.slots.acquire().await;
        self.still_worth_sending(request)?;
        let started = Instant::now();
        let exchange = async { tokio::time::timeout(request.timeout, self.follow_redirects(request, auth)).await };
        let result = match request.gated {
            true => {
                Box::pin(gate::guard(exchange)).await.map_err(|why| Error::Unable(format!("was left, as {why}")))?
            }
            false => exchange.await,
        };
        let result = result.unwrap_or(Err(Error::Silent(request.timeout)));
        let answered = result.as_ref().is_ok_and(|reply| reply.status < 500);
        crate::metrics::bmc_request(crate::metrics::Protocol::Redfish, answered, started.elapsed());
        let mut pulse = self.pulse();
        match &result {
            Ok(_) => *pulse = Pulse { last_answer: Some(Instant::now()), silence: None },
            Err(error @ (Error::Silent(_) | Error::Unreachable(_)))
                if pulse.last_answer.is_none_or(|at| at <= started) =>
            {
                pulse.silence = Some((Instant::now(), error.clone()));
            }
            Err(_) => {}
        }
        result
    }

    async fn follow_redirects(&self, request: &Request<'_>, auth: &HeaderMap) -> Result<Reply> {
        let mut url = self.on_origin(&self.origin, request.link)?;
        for _ in 0..=MAX_REDIRECTS {
            let reply = self.exchange(url.clone(), request, auth).await?;
            // Only 307 and 308 say that a write has not been done and should go elsewhere.
            let repeat = matches!(reply.status, 307 | 308)
                || (matches!(reply.status, 301..=303) && request.method == Method::GET);
            match reply.header("location").filter(|_| repeat) {
                Some(location) => url = self.on_origin(&url, location)?,
                None => return Ok(reply),
            }
        }
        Err(Error::TooMuch(format!("more than {MAX_REDIRECTS} redirects")))
    }

    fn on_origin(&self, base: &Url, link: &str) -> Result<Url> {
        let url = base.join(link).map_err(|_| Error::Malformed(text::line(link, 100)))?;
        if url.origin() == self.origin.origin() {
            Ok(url)
        } else if url.host() == self.origin.host() && (self.origin.scheme(), url.scheme()) == ("http", "https") {
            Err(Error::WantsTls)
        } else {
            Err(Error::OtherOrigin(text::line(&url.origin().ascii_serialization(), 100)))
        }
    }

    async fn exchange(&self, url: Url, request: &Request<'_>, auth: &HeaderMap) -> Result<Reply> {
        let failed = |error: reqwest::Error| Error::of_request(&error, request.timeout);
        let proxy = self.client.proxy_for(&self.origin);
        let mut builder =
            self.client.client().map_err(failed)?.request(request.method.clone(), url).headers(auth.clone());
        if let Some(body) = request.body {
            builder = builder.json(body);
        }
        if let Some(tag) = request.if_match.and_then(|tag| HeaderValue::from_str(tag).ok()) {
            builder = builder.header("if-match", tag);
        }
        let result = builder.send().await;
        let proxy_fault = proxy.and_then(|proxy| match &result {
            Ok(response) => proxy.fault_in_response(&self.origin, response.status(), response.headers()),
            Err(error) => proxy.fault_in_error(&self.origin, error),
        });
        // Neither a refusal by the BMC nor a doubt about its password. It covers every failure to connect in time, so
        // no BMC is probed behind its proxy's back.
        if let Some(fault) = proxy_fault {
            return Err(Error::Unreachable(fault));
        }
        let response = match result {
            // The time to connect includes the TLS handshake, which a hanging BMC never finishes.
            Err(error) if error.is_connect() && error.is_timeout() && self.accepts_connections().await => {
                return Err(Error::Silent(CONNECT_TIMEOUT));
            }
            result => result.map_err(failed)?,
        };
        body::read(response, request.reply_class, request.timeout).await
    }

    async fn accepts_connections(&self) -> bool {
        matches!(tokio::time::timeout(CONNECT_TIMEOUT / 2, TcpStream::connect(&self.authority)).await, Ok(Ok(_)))
    }

    fn pulse(&self) -> MutexGuard<'_, Pulse> {
        self.pulse.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
