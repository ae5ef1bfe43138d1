//! A throwaway certificate authority, which a client can be told to trust or not.

use std::{fmt, sync::Arc};

use axum_server::tls_rustls::RustlsConfig;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair};
use rustls::ServerConfig;

use super::Result;
use crate::crypto_provider;

/// reqwest cannot build a client in a process that has no provider. One that is already installed stays.
pub fn install_crypto_provider() {
    let _ = crypto_provider().install_default();
}

/// rcgen's default, P-384, takes a client ten times as long to verify, and longer still than the RSA of most BMCs.
fn new_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)
}

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new() -> Result<Self> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        // With a shared name, a client that trusts another lab authority would report a bad signature rather than an
        // unknown issuer.
        params.distinguished_name.push(DnType::CommonName, format!("Rackwright lab CA {:08x}", fastrand::u32(..)));
        Ok(Self(CertifiedIssuer::self_signed(params, new_key()?)?))
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// Issues a server certificate for these DNS names and IP addresses.
    pub fn issue(&self, names: &[&str]) -> Result<Certificate> {
        let mut params = CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>())?;
        params.distinguished_name.push(DnType::CommonName, "Rackwright lab BMC");
        params.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
        let key = new_key()?;
        let certificate = params.signed_by(&key, &self.0)?;
        Certificate::new(&certificate, key)
    }
}

/// A server certificate with its key.
#[derive(Clone)]
pub struct Certificate(Arc<ServerConfig>);

impl Certificate {
    /// As a BMC makes one for itself: marked as a CA, and listing no names. Also gives its PEM.
    pub fn self_signed() -> Result<(Self, String)> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "Rackwright lab BMC");
        let key = new_key()?;
        let certificate = params.self_signed(&key)?;
        Ok((Self::new(&certificate, key)?, certificate.pem()))
    }

    fn new(certificate: &rcgen::Certificate, key: KeyPair) -> Result<Self> {
        let config = ServerConfig::builder_with_provider(Arc::new(crypto_provider()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key.into())?;
        Ok(Self(Arc::new(config)))
    }

    pub fn config(&self) -> RustlsConfig {
        RustlsConfig::from_config(self.0.clone())
    }
}

impl fmt::Debug for Certificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Certificate").finish_non_exhaustive()
    }
}
