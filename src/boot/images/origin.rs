//! HTTP to the servers that hosts name. The proxy variables and the images' CA bundle apply.

use std::{sync::Arc, time::Duration};

use reqwest::{
    Client, ClientBuilder, Response, StatusCode,
    header::{ACCEPT_ENCODING, HeaderMap},
};
use url::Url;

use super::{
    error::{Error, line},
    request::shown,
};
use crate::egress::{Egress, Renewing};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Origins {
    client: Arc<Renewing>,
    stall: Duration,
}

/// Why a request failed, without its URL.
pub struct Cause(pub String);

impl Cause {
    pub fn at(self, url: &Url) -> Error {
        Error::Fetch { url: shown(url), cause: self.0 }
    }

    pub fn of_status(status: StatusCode) -> Self {
        Self(format!("the server answered {status}"))
    }
}

impl Origins {
    pub fn new(egress: &Egress, stall: Duration) -> reqwest::Result<Self> {
        Ok(Self { client: Arc::new(Renewing::new(egress, move || Self::builder(stall), true)?), stall })
    }

    fn builder(stall: Duration) -> ClientBuilder {
        Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(stall)
            .pool_max_idle_per_host(0)
            // `fetch` follows them, under the mirror rules.
            .redirect(reqwest::redirect::Policy::none())
            // Checksums are of the file as it is stored, even if the server calls its `.gz` an encoding.
            .no_gzip()
            .no_zstd()
            .user_agent(concat!("rackwright/", env!("CARGO_PKG_VERSION")))
    }

    pub fn is_direct(&self, url: &Url) -> bool {
        self.client.proxy_for(url).is_none()
    }

    pub async fn get(&self, url: &Url, headers: HeaderMap) -> std::result::Result<Response, Cause> {
        self.client.check_proxy(url).map_err(|fault| Cause(format!("the controller's {fault}")))?;
        let client = self.client.client().map_err(|error| self.cause(error))?;
        let result = client.get(url.clone()).headers(headers).header(ACCEPT_ENCODING, "identity").send().await;
        let proxy_fault = self.client.proxy_for(url).and_then(|proxy| match &result {
            Ok(response) => proxy.fault_in_response(url, response.status(), response.headers()),
            Err(error) => proxy.fault_in_error(url, error),
        });
        match proxy_fault {
            Some(fault) => Err(Cause(fault)),
            None => result.map_err(|error| self.cause(error)),
        }
    }

    pub fn cause(&self, error: reqwest::Error) -> Cause {
        let error = error.without_url();
        let root = crate::text::causes(&error).last().unwrap_or(&error);
        Cause(if error.is_timeout() && error.is_connect() {
            format!("no connection in {} s", CONNECT_TIMEOUT.as_secs())
        } else if error.is_timeout() {
            format!("the server sent nothing for {} s", self.stall.as_secs())
        } else if let Some(rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer)) =
            root.downcast_ref()
        {
            "the server's certificate is from an unknown CA; add that to the controller's --image-ca-bundle".into()
        } else if let Some(rustls::Error::InvalidCertificate(
            rustls::CertificateError::Other(_) | rustls::CertificateError::BadSignature,
        )) = root.downcast_ref()
        {
            "the server's certificate is self-signed or malformed; add it or its CA to the controller's --image-ca-bundle"
                .into()
        } else if error.is_builder() {
            "the URL, or one that it redirects to, cannot be fetched over HTTP".into()
        } else if error.is_body() || error.is_decode() {
            format!("the connection was cut ({})", line(&root.to_string()))
        } else {
            line(&root.to_string())
        })
    }
}
