//! The listener's certificate, and the secrets that are derived from its key, so that none need be stored.

use std::sync::Arc;

use hmac::{Hmac, KeyInit, Mac};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use sha2::{Digest, Sha256};

use crate::{identity::Uid, lifecycle::Ticket};

/// Short enough for a BMC's limit on a URL.
const SECRET_BYTES: usize = 16;

pub struct Pem {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

pub struct Keys {
    pub(super) tls: Arc<ServerConfig>,
    /// What agents pin.
    pub(super) certificate_digest: String,
    signer: Hmac<Sha256>,
}

#[derive(Clone, Copy)]
pub(super) enum Purpose<'a> {
    Media,
    Agent,
    /// With its id in the cache.
    Image(&'a str),
}

#[derive(Debug, thiserror::Error)]
pub enum KeysError {
    #[error("cannot make a certificate: {0}")]
    Generate(#[from] rcgen::Error),
    #[error("its tls.crt is not a PEM certificate")]
    Certificate,
    #[error("its tls.key is not a PEM private key")]
    Key,
    #[error("its certificate and key cannot be used: {0}")]
    Unusable(#[from] rustls::Error),
}

impl Pem {
    /// Self-signed, and valid for centuries either way, as the clocks of BMCs are anybody's guess.
    pub fn generate(hosts: &[&str]) -> Result<Self, KeysError> {
        let key = rcgen::KeyPair::generate()?;
        let names: Vec<_> = hosts.iter().map(|host| host.trim_matches(['[', ']']).to_owned()).collect();
        let mut parameters = rcgen::CertificateParams::new(names)?;
        parameters.distinguished_name.push(rcgen::DnType::CommonName, "Rackwright");
        Ok(Self { certificate: parameters.self_signed(&key)?.pem().into(), key: key.serialize_pem().into() })
    }
}

impl Keys {
    pub fn new(pem: &Pem) -> Result<Self, KeysError> {
        let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&pem.certificate).collect();
        let chain = chain.map_err(|_| KeysError::Certificate)?;
        let certificate_digest = hex::encode(Sha256::digest(chain.first().ok_or(KeysError::Certificate)?));
        let key = PrivateKeyDer::from_pem_slice(&pem.key).map_err(|_| KeysError::Key)?;
        let signer = Hmac::new_from_slice(key.secret_der()).map_err(|_| KeysError::Key)?;
        let tls = ServerConfig::builder_with_provider(Arc::new(crate::crypto_provider()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)?;
        Ok(Self { tls: Arc::new(tls), certificate_digest, signer })
    }

    /// Good for one purpose, one host and one boot.
    pub(super) fn secret(&self, purpose: Purpose, host: &Uid, ticket: &Ticket) -> String {
        hex::encode(&self.signing(purpose, host, ticket).finalize().into_bytes()[..SECRET_BYTES])
    }

    pub(super) fn accepts(&self, purpose: Purpose, host: &Uid, ticket: &Ticket, secret: &str) -> bool {
        let mut bytes = [0; SECRET_BYTES];
        hex::decode_to_slice(secret, &mut bytes).is_ok()
            && self.signing(purpose, host, ticket).verify_truncated_left(&bytes).is_ok()
    }

    /// What replicas show each other.
    pub(super) fn relay_secret(&self) -> String {
        hex::encode(self.signer.clone().chain_update("relay").finalize().into_bytes())
    }

    fn signing(&self, purpose: Purpose, host: &Uid, ticket: &Ticket) -> Hmac<Sha256> {
        let purpose = match purpose {
            Purpose::Media => "media",
            Purpose::Agent => "agent",
            Purpose::Image(id) => &format!("image {id}"),
        };
        self.signer.clone().chain_update(format!("{purpose} {} {}", ticket.boot.as_nanosecond(), host.0))
    }
}
