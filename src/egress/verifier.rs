//! Checks a server's certificate against the system's CAs and one version of a bundle.
//!
//! A certificate that is itself in the bundle needs no issuer. Chain building would refuse most that BMCs make for
//! themselves, because they are marked as CAs or list no names.

use std::sync::{Arc, Mutex, PoisonError};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};
use x509_parser::{parse_x509_certificate, x509::X509Version};

use super::bundle::Bundle;

#[derive(Clone, Debug)]
pub struct Verifier {
    checks: Arc<Checks>,
    config: Arc<ClientConfig>,
}

#[derive(Debug)]
struct Checks {
    bundle: Bundle,
    chains: rustls_platform_verifier::Verifier,
    witness: Option<Witness>,
}

/// Keeps the last certificate that was checked, trusted or not: a handshake that fails leaves no other trace of it.
#[derive(Clone, Debug, Default)]
pub struct Witness(Arc<Mutex<Option<Vec<u8>>>>);

impl Witness {
    /// In DER.
    pub fn certificate(&self) -> Option<Vec<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Verifier {
    pub fn new(bundle: Bundle) -> Result<Self, Error> {
        Self::with_witness(bundle, None)
    }

    pub fn with_witness(bundle: Bundle, witness: Option<Witness>) -> Result<Self, Error> {
        let issuers = bundle.iter().filter(|der| may_issue(der)).map(|der| CertificateDer::from(der.clone()));
        let chains =
            rustls_platform_verifier::Verifier::new_with_extra_roots(issuers, crate::crypto_provider().into())?;
        let checks = Arc::new(Checks { bundle, chains, witness });
        let builder = ClientConfig::builder_with_provider(crate::crypto_provider().into())
            .with_safe_default_protocol_versions()?;
        let mut config = builder.dangerous().with_custom_certificate_verifier(checks.clone()).with_no_client_auth();
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Self { checks, config: Arc::new(config) })
    }

    pub fn bundle(&self) -> &Bundle {
        &self.checks.bundle
    }

    /// Its store of TLS sessions is this verifier's own, so none that an earlier one allowed is resumed.
    pub fn client_config(&self) -> ClientConfig {
        ClientConfig::clone(&self.config)
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.checks, &other.checks)
    }
}

/// rustls lets any root vouch for others, even one that says it is no CA. Version 1 has no way to say.
fn may_issue(der: &[u8]) -> bool {
    parse_x509_certificate(der).is_ok_and(|(_, parsed)| parsed.is_ca() || parsed.version() == X509Version::V1)
}

fn check_listed(certificate: &CertificateDer<'_>, name: &ServerName<'_>, now: UnixTime) -> Result<(), Error> {
    let (_, parsed) = parse_x509_certificate(certificate).map_err(|_| CertificateError::BadEncoding)?;
    let now = i64::try_from(now.as_secs()).unwrap_or(i64::MAX);
    if now < parsed.validity().not_before.timestamp() {
        return Err(CertificateError::NotValidYet.into());
    }
    if now > parsed.validity().not_after.timestamp() {
        return Err(CertificateError::Expired.into());
    }
    match parsed.subject_alternative_name() {
        Ok(None) => Ok(()),
        _ => verify_server_name(&ParsedCertificate::try_from(certificate)?, name),
    }
}

impl ServerCertVerifier for Checks {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(Witness(seen)) = &self.witness {
            *seen.lock().unwrap_or_else(PoisonError::into_inner) = Some(certificate.to_vec());
        }
        if self.bundle.contains::<[u8]>(certificate) {
            return check_listed(certificate, name, now).map(|()| ServerCertVerified::assertion());
        }
        self.chains.verify_server_cert(certificate, intermediates, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair, date_time_ymd};

    use super::*;

    #[test]
    fn a_listed_certificate_keeps_its_dates_and_names_and_vouches_for_others_only_as_a_ca() {
        let params = |name: &str| CertificateParams::new([name.to_owned()]).unwrap();
        let make = |name: &str, is_ca: IsCa, last_year: i32| {
            let mut params = params(name);
            (params.is_ca, params.not_after) = (is_ca, date_time_ymd(last_year, 1, 1));
            CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
        };
        let ca = make("ca.test", IsCa::Ca(BasicConstraints::Unconstrained), 3000);
        let (plain, old) = (make("a.test", IsCa::ExplicitNoCa, 3000), make("a.test", IsCa::NoCa, 2001));
        let verifier = Verifier::new([&ca, &plain, &old].map(|listed| listed.der().to_vec()).into()).unwrap();
        let check = |der: &CertificateDer<'_>, name: &str| {
            verifier
                .checks
                .verify_server_cert(der, &[], &ServerName::try_from(name).unwrap(), &[], UnixTime::now())
                .map(drop)
        };
        assert_eq!((check(ca.der(), "ca.test"), check(plain.der(), "a.test")), (Ok(()), Ok(())));
        assert!(check(plain.der(), "b.test").is_err());
        assert_eq!(check(old.der(), "a.test"), Err(CertificateError::Expired.into()));
        for (issuer, trusted) in [(&ca, true), (&plain, false)] {
            let issued = params("b.test").signed_by(&KeyPair::generate().unwrap(), issuer).unwrap();
            assert_eq!(check(issued.der(), "b.test").is_ok(), trusted);
        }
    }
}
