//! The endpoint's certificate, and the versions, suites and curves that it offers. Those have Go's names, as in Metal3.

use std::{
    convert::Infallible,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use rustls::{
    NamedGroup, ServerConfig, SupportedCipherSuite,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    version::{TLS12, TLS13},
};

const RENEWAL_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
#[value(rename_all = "UPPER")]
pub enum Version {
    Tls12,
    Tls13,
}

/// An empty list allows all that we have.
pub struct Policy {
    pub min: Version,
    pub max: Version,
    pub suites: Vec<String>,
    pub curves: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("--tls-min-version is above --tls-max-version")]
    Versions,
    #[error("{flag} names none of those that are supported: {supported}")]
    NoneSupported { flag: &'static str, supported: String },
    #[error("cannot use --metrics-cert-dir: {}: {cause}", file.display())]
    File { file: PathBuf, cause: String },
    #[error("cannot make a certificate for the metrics: {0}")]
    Generate(#[from] rcgen::Error),
    #[error("cannot use the certificate and key for the metrics: {0}")]
    Unusable(#[from] rustls::Error),
}

#[derive(PartialEq)]
struct Identity {
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
}

pub struct Tls {
    offer: Offer,
    dir: Option<PathBuf>,
    identity: Identity,
    config: Arc<ServerConfig>,
}

struct Offer {
    provider: Arc<CryptoProvider>,
    versions: Vec<&'static rustls::SupportedProtocolVersion>,
}

impl Tls {
    /// With no `dir`, the certificate is self-signed.
    pub fn new(policy: &Policy, dir: Option<PathBuf>) -> Result<Self, TlsError> {
        let offer = Offer::of(policy)?;
        let identity = dir.as_deref().map_or_else(Identity::generate, Identity::read)?;
        Ok(Self { config: offer.with(&identity)?, offer, dir, identity })
    }

    pub(super) fn config(&self) -> Arc<ServerConfig> {
        self.config.clone()
    }

    /// Follows the files.
    pub(super) async fn renew(mut self, install: impl Fn(Arc<ServerConfig>)) -> Infallible {
        let Some(dir) = self.dir else { return std::future::pending().await };
        let mut complained = false;
        loop {
            tokio::time::sleep(RENEWAL_INTERVAL).await;
            let renewed = Identity::read(&dir).and_then(|identity| {
                if identity != self.identity {
                    install(self.offer.with(&identity)?);
                    self.identity = identity;
                }
                Ok(())
            });
            if let Some(error) = renewed.as_ref().err().filter(|_| !complained) {
                tracing::warn!(%error, "keeping the last good certificate for the metrics");
            }
            complained = renewed.is_err();
        }
    }
}

impl Identity {
    fn generate() -> Result<Self, TlsError> {
        let made = rcgen::generate_simple_self_signed(["localhost".to_owned()])?;
        Ok(Self {
            chain: vec![made.cert.der().clone()],
            key: PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into()),
        })
    }

    fn read(dir: &Path) -> Result<Self, TlsError> {
        let fault = |name: &str, cause: String| TlsError::File { file: dir.join(name), cause };
        let read = |name: &str| fs::read(dir.join(name)).map_err(|error| fault(name, error.to_string()));
        let chain: Option<Vec<_>> = CertificateDer::pem_slice_iter(&read("tls.crt")?).map(Result::ok).collect();
        let chain = chain.filter(|chain| !chain.is_empty());
        let key = PrivateKeyDer::from_pem_slice(&read("tls.key")?);
        Ok(Self {
            chain: chain.ok_or_else(|| fault("tls.crt", "it is not a PEM certificate".into()))?,
            key: key.map_err(|_| fault("tls.key", "it is not a PEM private key".into()))?,
        })
    }
}

impl Offer {
    fn of(policy: &Policy) -> Result<Self, TlsError> {
        let versions = [(Version::Tls12, &TLS12), (Version::Tls13, &TLS13)].into_iter();
        let versions: Vec<_> =
            versions.filter(|(version, _)| (policy.min..=policy.max).contains(version)).map(|(_, it)| it).collect();
        if versions.is_empty() {
            return Err(TlsError::Versions);
        }

        let mut provider = crate::crypto_provider();
        // As in Go, the suites of TLS 1.3 are not a matter of choice.
        if policy.min == Version::Tls12 {
            let (mut suites, older): (Vec<_>, Vec<_>) =
                provider.cipher_suites.into_iter().partition(|suite| suite.tls13().is_some());
            let name = |suite: &SupportedCipherSuite| suite.suite().as_str().unwrap_or_default();
            suites.extend(choose("--tls-cipher-suites", &policy.suites, older, name)?);
            provider.cipher_suites = suites;
        }
        provider.kx_groups =
            choose("--tls-curve-preferences", &policy.curves, provider.kx_groups, |group| curve_name(group.name()))?;
        Ok(Self { provider: Arc::new(provider), versions })
    }

    fn with(&self, identity: &Identity) -> Result<Arc<ServerConfig>, rustls::Error> {
        ServerConfig::builder_with_provider(self.provider.clone())
            .with_protocol_versions(&self.versions)?
            .with_no_client_auth()
            .with_single_cert(identity.chain.clone(), identity.key.clone_key())
            .map(Arc::new)
    }
}

/// A cluster's TLS profile lists more than any one program has, so a name that we lack is only passed over.
fn choose<T: Copy>(
    flag: &'static str,
    asked: &[String],
    ours: Vec<T>,
    name: impl Fn(&T) -> &'static str,
) -> Result<Vec<T>, TlsError> {
    let asked: Vec<_> = asked.iter().map(|word| word.trim()).filter(|word| !word.is_empty()).collect();
    if asked.is_empty() {
        return Ok(ours);
    }
    let mut chosen = Vec::new();
    for word in asked {
        match ours.iter().find(|item| name(item) == word) {
            Some(item) => chosen.push(*item),
            None => tracing::warn!("ignoring {word:?} in {flag}: it is not supported"),
        }
    }
    if chosen.is_empty() {
        return Err(TlsError::NoneSupported { flag, supported: ours.iter().map(name).collect::<Vec<_>>().join(", ") });
    }
    Ok(chosen)
}

fn curve_name(group: NamedGroup) -> &'static str {
    match group {
        NamedGroup::secp256r1 => "CurveP256",
        NamedGroup::secp384r1 => "CurveP384",
        other => other.as_str().unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(suites: &[&str], curves: &[&str]) -> Policy {
        let owned = |words: &[&str]| words.iter().map(|word| word.to_string()).collect();
        Policy { min: Version::Tls12, max: Version::Tls13, suites: owned(suites), curves: owned(curves) }
    }

    #[test]
    fn lists_narrow_the_offer_and_one_that_leaves_nothing_is_an_error() {
        let wanted = "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256";
        let offer = Offer::of(&policy(&["TLS_RSA_WITH_AES_128_CBC_SHA", wanted], &["CurveP384", "X25519"])).unwrap();
        let older = offer.provider.cipher_suites.iter().filter(|suite| suite.tls13().is_none());
        assert_eq!(older.map(|suite| suite.suite().as_str()).collect::<Vec<_>>(), [Some(wanted)]);
        let curves: Vec<_> = offer.provider.kx_groups.iter().map(|group| group.name()).collect();
        assert_eq!(curves, [NamedGroup::secp384r1, NamedGroup::X25519]);

        let refusal = |policy: Policy| Offer::of(&policy).err().unwrap().to_string();
        assert!(refusal(policy(&["RC4"], &[])).contains(wanted));
        assert!(refusal(policy(&[], &["CurveP521"])).contains("CurveP256"));
        assert!(refusal(Policy { min: Version::Tls13, max: Version::Tls12, ..policy(&[], &[]) }).contains("is above"));
    }
}
