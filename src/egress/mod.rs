//! How connections leave the controller: through which proxy, and trusting whom.
//!
//! BMCs and images each have an [`Egress`] of their own, so that neither gets the other's proxy or CAs.

mod blame;
mod bundle;
mod cluster;
mod no_proxy;
mod proxy;
mod trust;
mod verifier;

use std::sync::{Arc, Mutex, PoisonError};

use reqwest::{Client, ClientBuilder};
use url::Url;

use self::verifier::Verifier;
pub use self::{
    bundle::BrokenBundle,
    cluster::{ClusterError, cluster_config},
    proxy::{MalformedProxy, Proxies, Proxy},
    trust::Trust,
    verifier::Witness,
};

/// By default direct, and trusting the system's CAs.
#[derive(Clone, Debug, Default)]
pub struct Egress {
    proxies: Arc<Proxies>,
    trust: Option<Arc<Trust>>,
    /// Used in place of the trust's own.
    witnessed: Option<Verifier>,
}

impl Egress {
    pub fn new(proxies: Proxies, trust: Option<Arc<Trust>>) -> Self {
        Self { proxies: Arc::new(proxies), trust, witnessed: None }
    }

    /// The same way out, with the bundle as it is now, that shows `witness` each certificate it checks.
    pub fn with_witness(&self, witness: Witness) -> Result<Self, rustls::Error> {
        let bundle = self.verifier(true).map(|verifier| verifier.bundle().clone()).unwrap_or_default();
        Ok(Self { witnessed: Some(Verifier::with_witness(bundle, Some(witness))?), ..self.clone() })
    }

    /// It trusts the bundle as that is now.
    fn client(&self, builder: ClientBuilder, verify: bool) -> reqwest::Result<Client> {
        let mut builder = builder.no_proxy().tls_danger_accept_invalid_certs(!verify);
        if !self.proxies.is_empty() {
            let proxies = self.proxies.clone();
            let choose = move |url: &Url| Some(proxies.for_url(url).ok()??.expose_url().clone());
            builder = builder.proxy(reqwest::Proxy::custom(choose));
        }
        match self.verifier(verify) {
            Some(verifier) => builder.tls_backend_preconfigured(verifier.client_config()).build(),
            None => builder.build(),
        }
    }

    fn verifier(&self, verify: bool) -> Option<Verifier> {
        if !verify {
            return None;
        }
        self.witnessed.clone().or_else(|| self.trust.as_ref().map(|trust| trust.verifier()))
    }
}

/// A client that is replaced when the bundle changes. Its open connections and TLS sessions go with it: they would
/// carry on with a server whose CA has been removed.
pub struct Renewing {
    egress: Egress,
    builder: Box<dyn Fn() -> ClientBuilder + Send + Sync>,
    verify: bool,
    /// With a verifier that is no newer than the client's.
    made: Mutex<(Option<Verifier>, Client)>,
}

impl Renewing {
    pub fn new(
        egress: &Egress,
        builder: impl Fn() -> ClientBuilder + Send + Sync + 'static,
        verify: bool,
    ) -> reqwest::Result<Self> {
        let made = Mutex::new((egress.verifier(verify), egress.client(builder(), verify)?));
        Ok(Self { egress: egress.clone(), builder: Box::new(builder), verify, made })
    }

    /// For one request.
    pub fn client(&self) -> reqwest::Result<Client> {
        let mut made = self.made.lock().unwrap_or_else(PoisonError::into_inner);
        let verifier = self.egress.verifier(self.verify);
        if verifier.as_ref().zip(made.0.as_ref()).is_some_and(|(now, then)| !now.is(then)) {
            *made = (verifier, self.egress.client((self.builder)(), self.verify)?);
        }
        Ok(made.1.clone())
    }

    pub fn proxy_for(&self, url: &Url) -> Option<&Proxy> {
        self.egress.proxies.for_url(url).ok()?
    }

    /// Before a request whose proxy the environment names.
    pub fn check_proxy(&self, url: &Url) -> Result<(), &MalformedProxy> {
        self.egress.proxies.for_url(url).map(drop)
    }
}
